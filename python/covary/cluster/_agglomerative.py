import os
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from covary._base.estimator import Fitted
from covary._base.exceptions import ParameterError
from covary._base.objects import OnObjects
from covary._base.parameters import BOOLEAN, NONE, Rule, integer, one_of, real
from covary._base.summary import Summary, Table, numbered
from covary._base.types import Array, Codes, Doubles, Floats
from covary._native import core
from covary.cluster._hierarchy import LINKAGES

if TYPE_CHECKING:
    from covary._native._covary_core import _Metric

_LAST_MERGES = 10


class AgglomerativeClustering(OnObjects[core.Agglomerative]):
    """Hierarchical clustering, cut into flat clusters that are numbered by first appearance.

    Parameters
    ----------
    n_clusters : int or None, default=2
    metric : str, default="euclidean"
        As in `pairwise_distances`; or "precomputed", for square or condensed dissimilarities.
    metric_params : dict or None, default=None
    linkage : str, default="ward"
        As `method` in `covary.linkage`.
    distance_threshold : float or None, default=None
        With `n_clusters=None`: merge only below this distance.
    connectivity : None
        Constraints on the merges are not supported.
    memory, compute_full_tree, compute_distances
        Accepted for scikit-learn's sake. The whole tree and its distances are always there.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        As from `covary.linkage`. `children_` and `distances_` are its first three columns.
    n_clusters_, n_leaves_, n_connected_components_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import AgglomerativeClustering
    >>> AgglomerativeClustering(2).fit_predict([[0], [10], [1], [11]]).tolist()
    [0, 1, 0, 1]
    """

    _model_type = core.Agglomerative
    _estimator_kind = "clusterer"
    _rules: ClassVar[dict[str, Rule]] = OnObjects._rules | {
        "n_clusters": integer(1) | NONE,
        "memory": NONE
        | Rule(
            "a path or a joblib.Memory",
            lambda value: isinstance(value, str | os.PathLike) or hasattr(value, "cache"),
        ),
        "connectivity": Rule("None, since constraints are not supported", NONE.accepts),
        "compute_full_tree": one_of("auto") | BOOLEAN,
        "linkage": one_of(*LINKAGES),
        "distance_threshold": real(0) | NONE,
        "compute_distances": BOOLEAN,
    }

    labels_ = Fitted[Codes]()
    linkage_matrix_ = Fitted[Doubles]("tree")

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        memory: Any = None,
        connectivity: None = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances

    @property
    def children_(self) -> Array:
        return self.linkage_matrix_[:, :2].astype(np.intp)

    @property
    def distances_(self) -> Doubles:
        return self.linkage_matrix_[:, 2]

    @property
    def n_clusters_(self) -> int:
        return int(self.labels_.max()) + 1

    @property
    def n_leaves_(self) -> int:
        return len(self.labels_)

    @property
    def n_connected_components_(self) -> int:
        self._fitted()
        return 1

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to rows; or with metric="precomputed", to square or condensed dissimilarities."""

        def solve(rows: Floats, metric: _Metric) -> core.Agglomerative:
            if (self.n_clusters is None) == (self.distance_threshold is None):
                raise ParameterError(
                    "Exactly one of n_clusters and distance_threshold has to be set, and the other "
                    "needs to be None"
                )
            method, threshold = LINKAGES.index(self.linkage), self.distance_threshold or 0
            return core.fit_agglomerative(rows, self.n_clusters or 0, method, metric, threshold)

        return self._fit_objects(X, solve)

    def fit_predict(self, X: Any, y: Any = None) -> Codes:
        """Fit, and return a copy of `labels_`."""
        return self.fit(X).labels_.copy()

    def summary(self) -> Summary:
        """The sizes of the clusters, and the heights of the last merges."""
        sizes, last = np.bincount(self.labels_), self.linkage_matrix_[::-1][:_LAST_MERGES, 2:]
        line = f"Hierarchical clustering of {self.n_leaves_:,} objects, cut into {len(sizes)}"
        clusters = Table("Clusters", numbered("cluster ", len(sizes), first=0), ["Size"], sizes)
        merges = Table("Last merges", numbered("down to ", len(last)), ["Height", "Size"], last)
        return Summary([line], [clusters, merges])
