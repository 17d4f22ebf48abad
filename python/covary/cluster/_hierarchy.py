"""Trees of clusters, as SciPy's linkage matrices."""

from typing import Any

import numpy as np

from covary._base.exceptions import naming_columns
from covary._base.inputs import read_numbers
from covary._base.metrics import METRIC, flat_as_precomputed, read_objects
from covary._base.parameters import check_arguments, integer, one_of, real
from covary._base.types import Codes, Doubles
from covary._native import core

#: In the order of the core's enum.
LINKAGES = ("single", "complete", "average", "weighted", "ward", "centroid", "median")
_RULES = {
    "method": one_of(*LINKAGES),
    "metric": METRIC,
    "n_clusters": integer(1),
    "height": real(0),
}


def linkage(
    X: Any, method: str = "single", metric: str = "euclidean", **metric_params: Any
) -> Doubles:
    """Merge the two nearest clusters until one is left.

    Parameters
    ----------
    X : array or data frame of rows, or flat condensed distances
        A square matrix of distances needs `metric="precomputed"`.
    method : str, default="single"
        "single", "complete", "average", "weighted", "ward", "centroid" or "median". The last
        three need Euclidean distances.
    metric : str, default="euclidean"
        As in `pairwise_distances`.

    Returns
    -------
    ndarray of shape (n_samples - 1, 4)
        SciPy's linkage matrix. Row i holds two clusters, their distance and the size of their
        union, which becomes cluster n_samples + i.

    Examples
    --------
    >>> from covary import cut_tree, linkage
    >>> Z = linkage([[0], [1], [5]], "average")
    >>> Z.tolist(), cut_tree(Z, 2).tolist()
    ([[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 4.5, 3.0]], [0, 0, 1])
    """
    check_arguments("linkage", _RULES, {"method": method, "metric": metric})
    cells, measure, _ = read_objects(X, *flat_as_precomputed(X, metric, metric_params))
    with naming_columns(cells.labels):
        return core.linkage(cells.rows, LINKAGES.index(method), measure)


def cut_tree(Z: Any, n_clusters: Any = None, height: Any = None) -> Codes:
    """Each object's cluster, numbered in order of first appearance.

    Give `n_clusters` to undo the last merges, or `height` for the largest clusters within which no
    merge is higher. A list of either gives a column for each.
    """
    if (n_clusters is None) == (height is None):
        raise ValueError("cut_tree needs exactly one of n_clusters and height")
    name, given = ("n_clusters", n_clusters) if height is None else ("height", height)
    tree, values = read_numbers(Z, "Z", 2), np.ravel(given).tolist()
    for value in values or [given]:
        check_arguments("cut_tree", _RULES, {name: value})
    cuts = [(core.cut_tree if height is None else core.cut_tree_at)(tree, at) for at in values]
    return np.column_stack(cuts) if np.ndim(given) else cuts[0]


def cophenetic_correlation(
    Z: Any, X: Any, metric: str = "euclidean", **metric_params: Any
) -> float:
    """How well a tree keeps the distances: their correlation with the heights where pairs join.

    `X` and `metric` are as in `linkage`. No n x n matrix is formed.
    """
    check_arguments("cophenetic_correlation", _RULES, {"metric": metric})
    cells, measure, _ = read_objects(X, *flat_as_precomputed(X, metric, metric_params))
    with naming_columns(cells.labels):
        return core.cophenetic_correlation(read_numbers(Z, "Z", 2), cells.rows, measure)
