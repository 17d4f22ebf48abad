"""Fitting: an estimator's own `fit`, given a stand-in for rows that stay where they are."""

from typing import Any

import numpy as np

import covary
from covary._base.inputs import Cells
from covary.distributed._parts import Partitions, as_pipeline, labels_of
from covary.distributed._passes import Reader, find_classes, remote_cells

_DISTRIBUTED = (
    covary.StandardScaler,
    covary.PCA,
    covary.ProbabilisticPCA,
    covary.FactorAnalysis,
    covary.CCA,
    covary.LinearDiscriminantAnalysis,
    covary.QuadraticDiscriminantAnalysis,
    covary.KMeans,
    covary.GaussianMixture,
)


def fit[E](estimator: E, X: Any, y: Any = None, sample_weight: Any = None) -> E:
    """Fit `estimator` to all the rows of a Dask collection, and return it.

    It runs on the current `Client`, or else on Dask's local scheduler. The result equals a fit in
    memory from the same start, but has no `labels_`.

    Parameters
    ----------
    estimator : StandardScaler, PCA, ProbabilisticPCA, FactorAnalysis, CCA, LDA, QDA, KMeans,
        GaussianMixture, or a Pipeline of these
    X : Dask array or data frame of shape (n_samples, n_features)
    y, sample_weight : Dask collections or arrays in memory, default=None
        Their rows go with those of X by position.

    Examples
    --------
    >>> import dask.array as da
    >>> from covary import StandardScaler, distributed
    >>> distributed.fit(StandardScaler(), da.arange(101.0, chunks=10)[:, None]).mean_.round(9)
    array([50.])
    """
    pipeline = as_pipeline(estimator)
    for step in pipeline._active():
        _check_distributed(step)

    if np.isscalar(y):
        raise TypeError(f"y must have an entry for each row, as X[name] has; got {y!r}")
    partitions, labels, width = Partitions(X), labels_of(X), X.shape[1]
    columns = labels and [str(label) for label in labels]
    weights = partitions.beside(sample_weight, "sample_weight")
    sizes = partitions.known_sizes if sample_weight is None else None
    fitted: list[tuple[str, Any]] = []
    for name, step in pipeline._drafts():
        if fitted:
            labels = fitted[-1][1].get_feature_names_out().tolist()
            width = len(labels)
        reader = Reader(
            columns, covary.Pipeline(fitted[:]) if fitted else None, step._takes_missing
        )
        is_supervised = step._estimator_kind in ("classifier", "regressor") and y is not None
        targets = partitions.beside(y if is_supervised else None, "y")
        stand_in = None
        if is_supervised and step._estimator_kind == "classifier":
            stand_in = reader.classes = find_classes(targets)
        elif is_supervised:
            stand_in, reader.has_targets = _one_row_like(y), True
        parts = list(zip(partitions.parts, targets, weights, strict=True))
        step.fit(remote_cells(reader, parts, width, labels, sizes), stand_in)
        fitted.append((name, step))
    return estimator


def _check_distributed(step: Any) -> None:
    if not isinstance(step, _DISTRIBUTED):
        raise TypeError(
            f"{type(step).__name__} cannot be fitted a partition at a time. Fit it to a sample in "
            "memory, and apply it with covary.distributed.predict or transform. Those that can are "
            f"covary's {', '.join(kind.__name__ for kind in _DISTRIBUTED)}, and its pipelines"
        )
    if callable(getattr(step, "init", None)) or not isinstance(
        getattr(step, "init_params", ""), str
    ):
        raise ValueError(
            "a start from a function or from labels needs all the rows at once; give the centres"
        )


def _one_row_like(y: Any) -> Any:
    row = np.zeros((1, *np.shape(y)[1:]))
    return row if labels_of(y) is None else Cells(row, labels_of(y))
