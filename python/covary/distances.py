"""Distances between rows, and exact nearest neighbours."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from covary._base.exceptions import naming_columns
from covary._base.metrics import METRIC, count_objects, read_objects, read_others
from covary._base.parameters import BOOLEAN, NONE, check_arguments, integer
from covary._base.types import Codes, Doubles, Floats, Names
from covary._native import core

if TYPE_CHECKING:
    from covary._native._covary_core import _Metric

_RULES = {
    "metric": METRIC,
    "condensed": BOOLEAN,
    "n_jobs": integer(-(2**31)) | NONE,
    "n_neighbors": integer(1),
}


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: str = "euclidean",
    *,
    condensed: bool = False,
    n_jobs: int | None = None,
    **metric_params: Any,
) -> Floats:
    """The distance of each row of X to each row of Y, or of X.

    Parameters
    ----------
    X, Y : arrays or data frames with the same columns
    metric : str, default="euclidean"
        "euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski" (with `p`), "cosine",
        "correlation", "mahalanobis" (with `VI`, by default from Y), "hamming", "jaccard",
        "braycurtis", or "gower" for frames with categorical columns and missing cells.
    condensed : bool, default=False
        Without Y: return only the upper triangle, flat, as SciPy's `pdist` does.
    n_jobs
        Accepted for scikit-learn's sake, and has no effect.

    Examples
    --------
    >>> from covary import pairwise_distances
    >>> pairwise_distances([[0, 0], [3, 4], [3, 0]], condensed=True)
    array([5., 3., 4.])
    """
    settings = {"metric": metric, "condensed": condensed, "n_jobs": n_jobs}
    check_arguments("pairwise_distances", _RULES, settings)
    if condensed and Y is not None:
        raise ValueError("condensed=True is for the distances among the rows of X; omit Y")
    rows, reference, measure, labels = _read(X, Y, metric, metric_params)
    count = count_objects(rows, measure) if Y is None else len(rows)
    others = rows if reference is None else reference
    shape = (1, math.comb(count, 2)) if condensed else (count, count if Y is None else len(others))
    in_float = rows.dtype == others.dtype == np.float32
    with naming_columns(labels):
        found = core.pairwise_distances(rows, reference, measure, *shape, in_float)
    return found[0] if condensed else found


def nearest_neighbors(
    X: Any, Y: Any = None, n_neighbors: int = 5, metric: str = "euclidean", **metric_params: Any
) -> tuple[Doubles, Codes]:
    """The distances and indices of each row's nearest rows of Y, or its nearest other rows of X.

    Both have shape (len(X), n_neighbors). The nearest comes first, and of equals the earliest.
    `metric` is as in `pairwise_distances`.

    Examples
    --------
    >>> from covary import nearest_neighbors
    >>> nearest_neighbors([[0], [1], [5]], n_neighbors=1)[1].ravel().tolist()
    [1, 0, 1]
    """
    check_arguments("nearest_neighbors", _RULES, {"metric": metric, "n_neighbors": n_neighbors})
    rows, reference, measure, labels = _read(X, Y, metric, metric_params)
    with naming_columns(labels):
        distances, indices = core.nearest_neighbors(rows, reference, measure, n_neighbors)
    return distances.reshape(-1, n_neighbors), indices.reshape(-1, n_neighbors)


def _read(
    X: Any, Y: Any, metric: str, parameters: dict[str, Any]
) -> tuple[Floats, Floats | None, _Metric, Names]:
    if Y is None:
        cells, measure, _ = read_objects(X, metric, parameters)
        return cells.rows, None, measure, cells.labels
    reference, measure, levels = read_objects(Y, metric, parameters, "Y")
    cells = read_others(X, metric, levels, reference.labels)
    return cells.rows, reference.rows, measure, cells.labels
