"""Judging a clustering."""

from typing import Any, NamedTuple

import numpy as np

from covary._base.exceptions import naming_columns
from covary._base.inputs import read_places, read_table
from covary._base.labels import encode_labels, labels_for
from covary._base.metrics import METRIC, count_objects, read_objects
from covary._base.parameters import (
    ARRAY,
    NONE,
    RANDOM_STATE,
    check_arguments,
    integer,
    seed_from,
)
from covary._base.summary import Summary, Table
from covary._base.types import Codes, Doubles
from covary._native import core

_RULES = {
    "metric": METRIC,
    "sample_size": integer(1) | NONE,
    "random_state": RANDOM_STATE,
    "n_clusters": ARRAY,
    "n_references": integer(2),
    "n_init": integer(1),
}


def silhouette_samples(X: Any, labels: Any, *, metric: str = "euclidean", **kwds: Any) -> Doubles:
    """How much nearer each object is to its own cluster than to the next, from -1 to 1.

    `metric` and its parameters are as in `pairwise_distances`. No n x n matrix is formed.

    Examples
    --------
    >>> from covary import silhouette_samples
    >>> silhouette_samples([[0], [1], [5]], ["a", "a", "b"]).tolist()
    [0.8, 0.75, 0.0]
    """
    return _silhouettes(X, labels, metric, kwds, None, None)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: str = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **kwds: Any,
) -> float:
    """The mean of `silhouette_samples`, among `sample_size` random objects if that is given."""
    return float(_silhouettes(X, labels, metric, kwds, sample_size, random_state).mean())


def _silhouettes(
    X: Any, labels: Any, metric: str, parameters: dict[str, Any], size: int | None, state: Any
) -> Doubles:
    settings = {"metric": metric, "sample_size": size, "random_state": state}
    check_arguments("silhouette_score", _RULES, settings)
    parameters.pop("n_jobs", None)
    (rows, names), measure, _ = read_objects(X, metric, parameters)
    labels = labels_for(labels, count_objects(rows, measure))
    if size is not None and size < len(labels):
        if len(rows) != len(labels):
            raise ValueError("sample_size needs rows, or a square matrix of dissimilarities")
        if not hasattr(state, "permutation"):
            state = np.random if state is None else np.random.RandomState(state % 2**32)
        chosen = state.permutation(len(labels))[:size]
        rows = rows[np.ix_(chosen, chosen)] if metric == "precomputed" else rows[chosen]
        labels = labels[chosen]
    with naming_columns(names):
        return core.silhouettes(rows, encode_labels(labels, name="labels")[0], measure)


def adjusted_rand_score(labels_true: Any, labels_pred: Any) -> float:
    """How well two partitions agree: 1 if they are the same, and about 0 by chance."""
    first = encode_labels(labels_true, name="labels_true")[0]
    return core.adjusted_rand_index(first, encode_labels(labels_pred, name="labels_pred")[0])


class GapStatistic(NamedTuple):
    """What `gap_statistic` returns. Each array has an entry for each of `counts`."""

    n_clusters: int  #: The first count whose gap is within a standard error of the next one's.
    counts: Codes
    gap: Doubles
    standard_error: Doubles
    log_inertia: Doubles

    def summary(self) -> Summary:
        """The table of R's `clusGap`."""
        cells = np.column_stack([self.log_inertia, self.gap, self.standard_error])
        columns = ["Log inertia", "Gap", "Standard error"]
        table = Table("Gap statistic", [*map(str, self.counts)], columns, cells)
        return Summary([f"The gap statistic finds {self.n_clusters} cluster(s)"], [table])


def gap_statistic(
    X: Any,
    n_clusters: Any = range(1, 11),
    *,
    n_references: int = 50,
    n_init: int = 3,
    random_state: Any = None,
) -> GapStatistic:
    """How many clusters k-means finds in X, beyond what it finds in uniform noise. It may be one.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
    n_clusters : rising counts to compare, default=range(1, 11)
    n_references : int, default=50
        Tables of noise, each drawn in the box of the principal components of X.
    n_init : int, default=3
        Starts for each k-means fit.
    random_state : int, RandomState, Generator or None, default=None
    """
    settings = {"n_references": n_references, "n_init": n_init, "random_state": random_state}
    check_arguments("gap_statistic", _RULES, {"n_clusters": n_clusters, **settings})
    (rows, labels), counts = read_table(X), read_places(n_clusters, "n_clusters")
    options = counts.tolist(), n_references, n_init, seed_from(random_state)
    with naming_columns(labels):
        chosen, gap, errors, log_inertia = core.gap_statistic(rows, *options)
    return GapStatistic(chosen, counts, gap, errors, log_inertia)
