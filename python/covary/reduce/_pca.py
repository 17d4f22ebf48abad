from typing import Any, ClassVar, Self

from covary._base.estimator import Fitted
from covary._base.exceptions import RankWarning, warn
from covary._base.inputs import read_weights
from covary._base.parameters import (
    BOOLEAN,
    NONE,
    RANDOM_STATE,
    Rule,
    integer,
    is_integer,
    one_of,
    real,
)
from covary._base.summary import Summary, Table, importance_table, numbered
from covary._base.transformer import Transformer
from covary._base.types import Doubles, Floats
from covary._native import core


class PCA(Transformer[core.Pca]):
    """Principal component analysis: the orthogonal directions of most variance.

    Components come in order of falling variance, each with its largest entry positive. They are
    as accurate as an SVD's; the route to them is picked by cost and conditioning.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default=None
        A count; a fraction of the variance to exceed, between 0 and 1; "mle" for Minka's
        estimate; or None for min(n_samples, n_features).
    scale : bool, default=False
        Divide each column by its standard deviation (over n - 1). Constant columns are left alone.
    whiten : bool, default=False
        Give the scores unit variance. Scores past `rank_` are then 0.
    copy, svd_solver, tol, iterated_power, n_oversamples, power_iteration_normalizer, random_state
        Accepted for scikit-learn's sake. They only pick a route to the answer, and have no effect.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
    explained_variance_, explained_variance_ratio_, singular_values_ : ndarray (n_components,)
    loadings_ : ndarray of shape (n_features, n_components)
        Components times their standard deviations; with `scale`, the correlations of the columns
        with the scores.
    contributions_ : ndarray of shape (n_features, n_components)
        Each column's share of a component. The shares of a component sum to 1.
    mean_, scale_ : ndarray of shape (n_features,)
    noise_variance_ : float
        The mean variance of the n_features - n_components directions left out.
    rank_ : int
        How many of the components are more than rounding error.
    n_components_, n_samples_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from covary import PCA, datasets
    >>> X, _ = datasets.load_landsat(subset="train", return_X_y=True)
    >>> PCA(3).fit(X).explained_variance_ratio_.cumsum().round(4)
    array([0.4795, 0.8608, 0.8951])
    """

    _model_type = core.Pca
    _rules: ClassVar[dict[str, Rule]] = {
        "n_components": integer(0) | real(0, 1, strict=True) | one_of("mle") | NONE,
        "scale": BOOLEAN,
        "copy": BOOLEAN,
        "whiten": BOOLEAN,
        "svd_solver": one_of("auto", "full", "covariance_eigh", "arpack", "randomized"),
        "tol": real(0),
        "iterated_power": integer(0) | one_of("auto"),
        "n_oversamples": integer(1),
        "power_iteration_normalizer": one_of("auto", "QR", "LU", "none"),
        "random_state": RANDOM_STATE,
    }

    components_ = Fitted[Doubles]()
    explained_variance_ = Fitted[Doubles]()
    explained_variance_ratio_ = Fitted[Doubles]()
    singular_values_ = Fitted[Doubles]()
    loadings_ = Fitted[Doubles]()
    contributions_ = Fitted[Doubles]()
    mean_ = Fitted[Doubles]()
    scale_ = Fitted[Doubles]()
    noise_variance_ = Fitted[float]()
    n_components_ = Fitted[int]()
    rank_ = Fitted[int]()

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        scale: bool = False,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    @property
    def n_samples_(self) -> float:
        count: float = self._fitted().field("n_samples")
        return int(count) if count.is_integer() else count

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features). A weight counts copies of its row."""
        return self._fit_rows(X, sample_weight, partial=False)._warn_of_rank()

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk of any size. The result equals one `fit` of all the rows so far."""
        return self._fit_rows(X, sample_weight, partial=True)

    def fit_covariance(
        self, covariance: Any, mean: Any = None, n_samples: float | None = None
    ) -> Self:
        """Fit to a covariance or correlation matrix. `transform` centres on `mean`, or on 0."""
        return self._fit_covariance(
            covariance,
            mean,
            lambda cells, center: core.fit_pca_from_covariance(
                cells, self._options(), center, n_samples or 0
            ),
        )._warn_of_rank()

    def transform(self, X: Any) -> Any:
        """The scores, of shape (n_samples, n_components)."""
        return self._transform(core.Pca.transform, X)

    def inverse_transform(self, X: Any) -> Floats:
        """The rows that have the scores X, and nothing outside the components."""
        return self._inverse(core.Pca.inverse_transform, X)

    def hotelling_t2(self, X: Any) -> Doubles:
        """Each row's squared Mahalanobis distance from the mean, within the components."""
        return self._score(core.Pca.hotelling_t2, X)

    def residual_q(self, X: Any) -> Doubles:
        """Each row's squared distance from the components' subspace, after any scaling."""
        return self._score(core.Pca.residual_q, X)

    def score_samples(self, X: Any) -> Doubles:
        """Each row's log density under probabilistic PCA, in the data's units."""
        return self._score(core.Pca.log_likelihood, X)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def get_covariance(self) -> Doubles:
        """The covariance that the components and the noise imply, in the data's units."""
        return self._fitted().covariance()

    def get_precision(self) -> Doubles:
        """The inverse of `get_covariance()`."""
        return self._fitted().precision()

    def summary(self) -> Summary:
        """The importance of the components and their weights, as from R's `prcomp`."""
        names, ratios = numbered("PC", self.n_components_), self.explained_variance_ratio_
        lines = [
            f"Principal components: {self.n_components_} of {self.n_features_in_} columns"
            + (f", from {self.n_samples_:,.10g} rows" if self.n_samples_ else "")
        ]
        if self.rank_ < self.n_components_:
            lines.append(f"The data has rank {self.rank_}; later components have no variance.")
        importance = importance_table(names, self.explained_variance_, ratios)
        rotation = Table("Rotation", self._column_names(), names, self.components_.T)
        return Summary(lines, [importance, rotation])

    def _n_outputs(self) -> int:
        return self.n_components_

    def _options(self) -> tuple[int, float, bool, bool, bool]:
        wanted: Any = self.n_components
        if is_integer(wanted):
            return wanted, 0.0, False, self.scale, self.whiten
        minka = isinstance(wanted, str)
        return -1, 0.0 if minka or wanted is None else wanted, minka, self.scale, self.whiten

    def _fit_rows(self, X: Any, weights: Any, partial: bool) -> Self:
        def fit(earlier: core.Pca | None, rows: Floats) -> core.Pca:
            return core.fit_pca(earlier, rows, self._options(), read_weights(weights, len(rows)))

        return self._fit(X, fit, partial)

    def _warn_of_rank(self) -> Self:
        if self.whiten and self.rank_ < self.n_components_:
            warn(
                RankWarning,
                f"the data has rank {self.rank_}, so the whitened scores of the other "
                f"{self.n_components_ - self.rank_} component(s) are 0",
            )
        return self
