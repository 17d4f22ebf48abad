from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from covary._base.estimator import Fitted
from covary._base.exceptions import ConvergenceWarning, warn, warn_unless_converged
from covary._base.inputs import read_places, read_weights
from covary._base.metrics import count_objects
from covary._base.objects import OnObjects
from covary._base.parameters import (
    ARRAY,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    one_of,
    seed_from,
)
from covary._base.runtime import observed
from covary._base.summary import Summary, Table, numbered
from covary._base.types import Codes, Doubles, Floats
from covary._native import core
from covary.cluster._prototypes import Prototypes

if TYPE_CHECKING:
    from covary._native._covary_core import _Metric

# In the order of the core's enums.
_METHODS = ("fasterpam", "pam", "clara")
_SEEDINGS = ("auto", "k-medoids++", "random", "build")
_MISSING_CELL = 1e300


class KMedoids(OnObjects[core.KMedoids], Prototypes[core.KMedoids]):
    """k-medoids: the objects that minimise the summed dissimilarity to the nearest of them.

    Clusters are in the order of their medoids, and none is empty.

    Parameters
    ----------
    n_clusters : int, default=8
    metric : str, default="euclidean"
        As in `pairwise_distances`; or "precomputed", for square or condensed dissimilarities,
        which need not obey the triangle inequality.
    metric_params : dict or None, default=None
    method : "fasterpam", "pam" or "clara", default="fasterpam"
        The first two swap until no single swap helps: eagerly, or always the best swap first.
        They take up to 100,000 objects. "clara" runs FasterPAM on five samples, for any number.
    init : "auto", "k-medoids++", "random", "build" or array of row numbers, default="auto"
        The first start. "auto" is "build" for "pam", and otherwise "k-medoids++".
    n_init : int, default=1
        Starts; the lowest inertia wins.
    max_iter : int, default=300
        Passes over the objects; for "pam", swaps.
    sample_size : int or None, default=None
        For "clara". None is 2000 + 20 * n_clusters.
    verbose : bool or int, default=0
    random_state : int, RandomState, Generator or None, default=None

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
    cluster_centers_ : ndarray of shape (n_clusters, n_features), or None if precomputed
        The medoids' rows. A categorical column holds codes.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The weighted sum of the dissimilarities to the medoids.
    cluster_sizes_, n_iter_, converged_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import KMedoids
    >>> model = KMedoids(2).fit([[0], [1], [2], [10], [11], [15]])
    >>> model.medoid_indices_.tolist(), model.inertia_
    ([1, 4], 7.0)
    """

    _model_type = core.KMedoids
    _rules: ClassVar[dict[str, Rule]] = OnObjects._rules | {
        "n_clusters": integer(1),
        "method": one_of(*_METHODS),
        "init": one_of(*_SEEDINGS) | ARRAY,
        "n_init": integer(1),
        "max_iter": integer(0),
        "sample_size": integer(1) | NONE,
        "verbose": VERBOSE,
        "random_state": RANDOM_STATE,
    }

    medoid_indices_ = Fitted[Codes]("medoids")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        method: str = "fasterpam",
        init: Any = "auto",
        n_init: int = 1,
        max_iter: int = 300,
        sample_size: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.method = method
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.sample_size = sample_size
        self.verbose = verbose
        self.random_state = random_state

    @property
    def cluster_centers_(self) -> Doubles | None:
        centers = self._fitted().field("centers")
        return np.where(centers == _MISSING_CELL, np.nan, centers) if centers.size else None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to rows, or to dissimilarities. An object of zero weight is never a medoid."""

        def solve(rows: Floats, metric: _Metric) -> core.KMedoids:
            is_named = isinstance(self.init, str)
            start = [] if is_named else read_places(self.init, "init").tolist()
            seeding = _SEEDINGS.index(self.init) if is_named else 0
            weights = read_weights(sample_weight, count_objects(rows, metric))
            options = self.n_clusters, metric, _METHODS.index(self.method), seeding, start
            limits = self.n_init, self.max_iter, self.sample_size or 0, seed_from(self.random_state)
            return observed(self.verbose, core.fit_kmedoids, rows, weights, *options, *limits)

        return self._fit_objects(X, solve)

    def summary(self) -> Summary:
        """The medoids, and each cluster's size and mean dissimilarity, as from R's `pam`."""
        model, names = self._fitted(), numbered("cluster ", self._n_outputs(), first=0)
        lines = [
            f"k-medoids with {len(names)} clusters, from {model.field('objects.space.metric')} "
            f"distances: {'converged' if self.converged_ else 'did not converge'}",
            f"Total dissimilarity {self.inertia_:,.10g}",
        ]
        sizes = self.cluster_sizes_
        cells = np.column_stack([self.medoid_indices_, sizes, model.field("within") / sizes])
        tables = [Table("Clusters", names, ["Medoid", "Size", "Mean dissimilarity"], cells)]
        if (centers := self.cluster_centers_) is not None:
            known = [levels and levels[1:] for levels in self._levels or []]
            tables.append(
                Table("Medoids", self._column_names(), names, centers.T, categories=known)
            )
        return Summary(lines, tables)

    def _warn(self) -> None:
        # Rows with gaps can be at distance 0 without being copies.
        has_gaps = (self._fitted().field("centers") == _MISSING_CELL).any()
        if (
            distinct := self._fitted().field("distinct_medoids")
        ) < self.n_clusters and not has_gaps:
            warn(
                ConvergenceWarning,
                f"X has only {distinct} distinct rows, fewer than n_clusters={self.n_clusters}, "
                "so some medoids coincide",
            )
        warn_unless_converged(self.converged_, "k-medoids", self.max_iter)
