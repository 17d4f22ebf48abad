from typing import Any

from covary._base.parameters import RANDOM_STATE, check_arguments
from covary.exploration import _structure as structure
from covary.exploration._classes import compare_classifiers
from covary.exploration._report import Report
from covary.exploration._study import Study


def explore(X: Any, y: Any = None, *, random_state: Any = 0) -> Report:
    """What is in a table: its dimensions, clusters, outliers and views, and what predicts y.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
        It may have text, categories, constant columns and missing cells.
    y : labels, or the name of a column of X, default=None
    random_state : int, RandomState, Generator or None, default=0

    Examples
    --------
    >>> import numpy as np
    >>> from covary import explore
    >>> report = explore(np.random.default_rng(0).normal(size=(300, 4)))
    >>> report.n_clusters, report.interesting_views
    (0, [])
    """
    check_arguments("explore", {"random_state": RANDOM_STATE}, {"random_state": random_state})
    study = Study(X, y, random_state)
    dimensions = structure.find_dimensions(study)
    projections, views = structure.find_views(study)
    study.report.sections = [
        study.describe_columns(),
        dimensions,
        structure.find_clusters(study, views),
        structure.find_outliers(study),
        structure.draw_map(study),
        projections,
    ]
    if study.y is not None:
        study.report.sections.append(compare_classifiers(study, study.y))
    structure.plan_tour(study, views)
    return study.report
