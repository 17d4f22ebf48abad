from typing import Any, ClassVar, Self

import numpy as np

from covary._base.estimator import Fitted
from covary._base.exceptions import ConvergenceWarning, warn
from covary._base.inputs import check_order, read_numbers, read_weights
from covary._base.parameters import (
    ARRAY,
    BOOLEAN,
    CALLABLE,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    one_of,
    real,
    seed_from,
)
from covary._base.runtime import observed
from covary._base.summary import Summary, Table, numbered
from covary._base.types import Doubles, Floats
from covary._native import core
from covary.cluster._prototypes import Prototypes

_RANDOM_STARTS = 10  # What n_init="auto" means for starts that are cheap but poor.


class KMeans(Prototypes[core.KMeans]):
    """k-means: the centres that minimise the squared distances of the rows to the nearest.

    The result is exactly that of Lloyd's iteration in double precision. Clusters keep the order
    of their starting centres, a tie goes to the lower cluster, and no cluster is left empty.

    Parameters
    ----------
    n_clusters : int, default=8
    init : "k-means++", "random", array of shape (n_clusters, n_features) or callable
        Greedy k-means++ (the default), distinct rows at random, the centres themselves, or a
        function of `(X, n_clusters, random_state)` that returns them.
    n_init : int or "auto", default="auto"
        Independent starts; the lowest inertia wins. "auto" is 10 for "random" and for a
        function, else 1.
    max_iter : int, default=300
    tol : float, default=1e-4
        Stop when the centres' squared shifts sum to at most `tol` times the mean variance of the
        columns. The iteration also stops when no row changes cluster.
    verbose : bool or int, default=0
        Show a progress bar.
    random_state : int, RandomState, Generator or None, default=None
    copy_x, algorithm
        Accepted for scikit-learn's sake. They only pick a route to the answer, and have no effect.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The weighted squared distances to the centres: the sum of `within_ss_`.
    within_ss_, cluster_sizes_ : ndarray of shape (n_clusters,)
        Each cluster's sum of squares, and its total weight.
    between_ss_, total_ss_ : float
    n_iter_, converged_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import KMeans
    >>> model = KMeans(2, random_state=0).fit([[0], [1], [10], [11]])
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.inertia_
    ([0.5, 10.5], 1.0)
    """

    _model_type = core.KMeans
    _rules: ClassVar[dict[str, Rule]] = {
        "n_clusters": integer(1),
        "init": one_of("k-means++", "random") | ARRAY | CALLABLE,
        "n_init": integer(1) | one_of("auto"),
        "max_iter": integer(1),
        "tol": real(0),
        "verbose": VERBOSE,
        "random_state": RANDOM_STATE,
        "copy_x": BOOLEAN,
        "algorithm": one_of("lloyd", "elkan"),
    }

    cluster_centers_ = Fitted[Doubles]("centers")
    within_ss_ = Fitted[Doubles]()
    between_ss_ = Fitted[float]()
    total_ss_ = Fitted[float]()

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight counts copies of its row."""
        return self._fit_rows(X, sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster a chunk, from the centres so far. Earlier rows stay in their clusters.

        The first chunk needs `n_clusters` rows. `labels_` is of the latest chunk, and the
        sums of squares are of all the rows.
        """
        return self._fit_rows(X, sample_weight, partial=True)

    def summary(self) -> Summary:
        """The sizes, sums of squares and centres, as from R's `kmeans`."""
        names = numbered("cluster ", self._n_outputs(), first=0)
        share = self.between_ss_ / self.total_ss_ if self.total_ss_ else 0
        outcome = "converged" if self.converged_ else "did not converge"
        lines = [
            f"k-means with {len(names)} clusters: {outcome} in {self.n_iter_} iterations",
            f"Sums of squares: within {self.inertia_:,.10g}, between {self.between_ss_:,.10g} "
            f"({share:.1%} of the total)",
        ]
        sums = np.column_stack([self.cluster_sizes_, self.within_ss_])
        clusters = Table("Clusters", names, ["Size", "Within SS"], sums)
        centers = Table("Centres", self._column_names(), names, self.cluster_centers_.T)
        return Summary(lines, [clusters, centers])

    def _given_starts(self, rows: Floats, n_init: int, seed: int) -> list[Doubles]:
        if not callable(self.init):
            return [read_numbers(self.init, "init", 2)]
        state = np.random.RandomState(seed % 2**32)
        frozen = rows.view()
        frozen.flags.writeable = False
        starts = (self.init(frozen, self.n_clusters, random_state=state) for _ in range(n_init))
        return [read_numbers(start, "init", 2) for start in starts]

    def _fit_rows(self, X: Any, sample_weight: Any, partial: bool) -> Self:
        def fit(earlier: core.KMeans | None, rows: Floats) -> core.KMeans:
            seeded = isinstance(self.init, str)
            if not seeded:
                check_order(self.init, "init", getattr(X, "columns", ()))
            at_random = seeded and self.init == "random"
            n_init = self.n_init
            if isinstance(n_init, str):
                n_init = _RANDOM_STARTS if at_random or callable(self.init) else 1
            seed = seed_from(self.random_state)
            continued = partial and self._model is not None
            starts = [] if seeded or continued else self._given_starts(rows, n_init, seed)
            weights = read_weights(sample_weight, len(rows))
            options = self.n_clusters, at_random, starts, n_init, self.max_iter, self.tol, seed
            return observed(self.verbose, core.fit_kmeans, earlier, rows, weights, *options)

        model = self._fit(X, fit, partial)._started()
        if (distinct := model.field("distinct_centers")) < self.n_clusters:
            warn(
                ConvergenceWarning,
                f"X has only {distinct} distinct rows, fewer than n_clusters={self.n_clusters}, "
                "so some centres coincide",
            )
        if not model.field("convergence.converged"):
            warn(ConvergenceWarning, f"k-means did not converge in max_iter={self.max_iter} steps")
        return self
