from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from covary._base.estimator import Fitted
from covary._base.exceptions import naming_columns, warn_unless_converged
from covary._base.inputs import read_numbers
from covary._base.metrics import METRIC, read_objects, read_pairs
from covary._base.parameters import (
    ARRAY,
    BOOLEAN,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    one_of,
    real,
    seed_from,
)
from covary._base.runtime import observed
from covary._base.summary import Summary, Table
from covary._base.types import Doubles, Floats
from covary._native import core
from covary.reduce._map import N_JOBS, Map

if TYPE_CHECKING:
    from covary._native._covary_core import _MdsOptions, _Metric


class MDS(Map[core.Mds]):
    """Metric and non-metric scaling: the map whose distances leave the least stress.

    The map is centred and on its principal axes, each with its largest coordinate positive.

    Parameters
    ----------
    n_components : int, default=2
    metric_mds : bool, default=True
        If False, fit only the order of the dissimilarities.
    ties : {"primary", "secondary"}, default="primary"
        For that: whether equal dissimilarities may get different disparities, or may not.
    weights : "sammon" or None, default=None
        Divide each pair's weight by its dissimilarity. `fit` takes weights of your own.
    init : "classical_mds", "random" or array, default="classical_mds"
    n_init : int, default=1
        Starts, of which all but the first are random. The least stress wins.
    max_iter : int, default=300
    eps : float, default=1e-6
        Stop when two steps in a row each cut the squared stress by less than this share.
    metric : str, default="euclidean"
        As in `pairwise_distances`, or "precomputed", with NaN for a missing pair.
    metric_params : dict or None, default=None
    normalized_stress : bool or "auto", default="auto"
        Whether `stress_` is `kruskal_stress_`; by default only if not `metric_mds`.
    random_state : int, RandomState, Generator or None, default=None
    verbose : bool, default=False
    dissimilarity, n_jobs
        For scikit-learn's sake: its older name for `metric`, and an option with no effect.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    kruskal_stress_ : float
        sqrt(sum w (d - dhat)^2 / sum w d^2), for the distances and their best-fitting disparities.
    stress_ : float
        That, or the weighted squares of the distances less the dissimilarities.
    point_stress_ : ndarray of shape (n_samples,)
        Each object's share of the squared stress.
    disparities_, dissimilarity_matrix_ : ndarray of shape (n_samples, n_samples)
    stress_history_ : ndarray
    n_iter_, converged_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import MDS
    >>> model = MDS(1, metric="precomputed").fit([1, 1, 3])
    >>> round(model.kruskal_stress_, 4)
    0.1741
    """

    _model_type = core.Mds
    _rules: ClassVar[dict[str, Rule]] = Map._rules | {
        "metric": METRIC | BOOLEAN,
        "metric_mds": BOOLEAN,
        "ties": one_of("primary", "secondary"),
        "weights": one_of("sammon") | NONE,
        "n_init": integer(1),
        "init": one_of("classical_mds", "random") | ARRAY,
        "max_iter": integer(1, 2**30),
        "verbose": VERBOSE,
        "eps": real(0),
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
        "dissimilarity": one_of("deprecated", "euclidean", "precomputed"),
        "normalized_stress": BOOLEAN | one_of("auto"),
    }

    kruskal_stress_ = Fitted[float]()
    point_stress_ = Fitted[Doubles]()
    stress_history_ = Fitted[Doubles]()
    n_iter_ = Fitted[int]("convergence.iterations")
    converged_ = Fitted[bool]("convergence.converged")

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric_mds: bool = True,
        ties: str = "primary",
        weights: str | None = None,
        n_init: int = 1,
        init: Any = "classical_mds",
        max_iter: int = 300,
        verbose: int = 0,
        eps: float = 1e-6,
        n_jobs: int | None = None,
        random_state: Any = None,
        dissimilarity: str = "deprecated",
        metric: str | bool = "euclidean",
        metric_params: dict[str, Any] | None = None,
        normalized_stress: bool | str = "auto",
    ) -> None:
        self.n_components = n_components
        self.metric_mds = metric_mds
        self.ties = ties
        self.weights = weights
        self.n_init = n_init
        self.init = init
        self.max_iter = max_iter
        self.verbose = verbose
        self.eps = eps
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.dissimilarity = dissimilarity
        self.metric = metric
        self.metric_params = metric_params
        self.normalized_stress = normalized_stress

    @property
    def stress_(self) -> float:
        model, asked = self._fitted(), self.normalized_stress
        is_normalized = model.field("ordinal") if isinstance(asked, str) else asked
        return float(model.field("kruskal_stress" if is_normalized else "raw_stress"))

    @property
    def dissimilarity_matrix_(self) -> Doubles:
        return self._if_kept("dissimilarity_matrix_", self._fitted().dissimilarities)

    @property
    def disparities_(self) -> Doubles:
        return self._if_kept("disparities_", self._fitted().disparities)

    def fit(self, X: Any, y: Any = None, init: Any = None, pair_weights: Any = None) -> Self:
        """Fit to rows or to dissimilarities. `pair_weights` are square or condensed."""

        def solve(rows: Floats, metric: _Metric) -> core.Mds:
            options = self._options(init, pair_weights)
            return observed(self.verbose, core.fit_mds, rows, metric, options)

        return self._fit_objects(X, solve)

    def summary(self) -> Summary:
        """The stress, and the objects that carry the most of it."""
        model = self._fitted()
        outcome = "converged" if self.converged_ else "did not converge"
        lines = [
            self._headline("Non-metric scaling" if model.field("ordinal") else "Metric scaling"),
            f"Kruskal's stress {self.kruskal_stress_:.6f}: {outcome} in {self.n_iter_} steps",
        ]
        worst = np.argsort(-self.point_stress_, kind="stable")[:20]
        labels = self._columns if model.field("objects.space.metric") == "precomputed" else None
        names = [labels[row] if labels else f"object {row}" for row in worst]
        cells = np.column_stack([self.point_stress_[worst], self.embedding_[worst]])
        return Summary(lines, [Table("Most stress", names, ["Share", *self._axis_names()], cells)])

    def _metric(self) -> tuple[str, dict[str, Any] | None]:
        metric = self.metric if isinstance(self.metric, str) else "euclidean"
        if self.dissimilarity != "deprecated" and metric not in ("euclidean", self.dissimilarity):
            raise ValueError("metric and dissimilarity disagree; set only metric")
        return "precomputed" if self.dissimilarity == "precomputed" else metric, self.metric_params

    def _options(self, init: Any, pair_weights: Any) -> _MdsOptions:
        start = self.init if init is None else init
        is_random = isinstance(start, str) and start == "random"
        return (
            self.n_components,
            not (self.metric_mds and self.metric),  # scikit-learn once took metric=False for this.
            self.ties == "secondary",
            None if pair_weights is None else read_pairs(pair_weights, "pair_weights"),
            self.weights == "sammon",
            None if isinstance(start, str) else read_numbers(start, "init", 2),
            is_random,
            self.n_init,
            self.max_iter,
            self.eps,
            seed_from(self.random_state) if is_random or self.n_init > 1 else 0,
        )

    def _warn(self) -> None:
        warn_unless_converged(self.converged_, "MDS", self.max_iter)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan |= tags.input_tags.pairwise
        return tags


class StressCurve(NamedTuple):
    """What `stress_curve` returns. `plot.stress_curve` draws it."""

    dimensions: Any
    stress: Doubles  #: Kruskal's, which never rises.
    embeddings: list[Doubles]


def stress_curve(
    X: Any, max_components: int = 6, *, pair_weights: Any = None, **options: Any
) -> StressCurve:
    """The stress of maps in 1 to `max_components` dimensions, each started from the one before.

    Take the dimension at the bend. `options` are those of `MDS`, but for `init`.
    """
    model = MDS(max_components, init="classical_mds", **options)
    model._check_parameters()
    cells, metric, _ = read_objects(X, *model._metric())
    with naming_columns(cells.labels):
        stress, maps, converged = observed(
            model.verbose, core.stress_curve, cells.rows, metric, model._options(None, pair_weights)
        )
    warn_unless_converged(converged, "a map of the stress curve", model.max_iter)
    return StressCurve(np.arange(1, len(stress) + 1), stress, maps)
