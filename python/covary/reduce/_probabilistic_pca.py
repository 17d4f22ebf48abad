from typing import Any, ClassVar, Self

from covary._base.estimator import Fitted
from covary._base.exceptions import RankWarning, warn, warn_unless_converged
from covary._base.inputs import read_weights
from covary._base.parameters import VERBOSE, Rule, integer, real
from covary._base.runtime import observed
from covary._base.summary import Summary, Table, importance_table, numbered
from covary._base.types import Doubles, Floats
from covary._native import core
from covary.reduce._factor_model import FactorModel


class ProbabilisticPCA(FactorModel[core.ProbabilisticPca]):
    """The factor model with one noise variance for all columns, by maximum likelihood.

    The fit is in closed form, or by EM if cells are NaN. Components are orthogonal and come in
    order of falling variance, each with its largest entry positive. Variances are over n.

    Parameters
    ----------
    n_components : int, default=2
    max_iter : int, default=1000
        The most passes of EM.
    tol : float, default=1e-8
        EM stops when three passes raise the log-likelihood of a row by less than this.
    verbose : bool, default=False
        Show EM's progress.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        In the data's units, as `FactorAnalysis` has them: not of unit length, as `PCA` has.
    loadings_ : ndarray of shape (n_features, n_components)
        The same, transposed.
    noise_variance_ : float
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components,)
        The model's variance along each component, noise included.
    loglike_ : ndarray
        The log-likelihood of the training rows, as the fit went on.
    mean_, n_iter_, converged_, n_components_, n_samples_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> from covary import ProbabilisticPCA
    >>> X = [[1, 2.1, 3], [2, 3.9, 6], [3, 6.1, 9], [4, np.nan, 12], [5, 10, 15]]
    >>> ProbabilisticPCA(1).fit(X).impute(X)[3].round(1)
    array([ 4.,  8., 12.])
    """

    _model_type = core.ProbabilisticPca
    _rules: ClassVar[dict[str, Rule]] = {
        "n_components": integer(0),
        "max_iter": integer(1),
        "tol": real(0),
        "verbose": VERBOSE,
    }

    explained_variance_ratio_ = Fitted[Doubles]()

    def __init__(
        self, n_components: int = 2, *, max_iter: int = 1000, tol: float = 1e-8, verbose: int = 0
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose

    @property
    def noise_variance_(self) -> float:
        return float(self._fitted().field("noise_variance")[0])

    @property
    def loadings_(self) -> Doubles:
        return self.components_.T

    def summary(self) -> Summary:
        """The likelihood, the importance of the components, and their loadings."""
        names, ratios = numbered("PC", self.n_components_), self.explained_variance_ratio_
        lines = [
            f"Probabilistic PCA: {self.n_components_} of {self.n_features_in_} columns, "
            f"from {self.n_samples_:,.10g} rows",
            f"Noise variance {self.noise_variance_:.6g}, log-likelihood {self.loglike_[-1]:,.10g}",
        ]
        if not self.converged_:
            lines.append(f"EM did not converge in {self.n_iter_} passes.")
        importance = importance_table(names, self.explained_variance_, ratios)
        loadings = Table("Loadings", self._column_names(), names, self.loadings_)
        return Summary(lines, [importance, loadings])

    def _fit_rows(self, X: Any, weights: Any, partial: bool) -> Self:
        def fit(earlier: core.ProbabilisticPca | None, rows: Floats) -> core.ProbabilisticPca:
            options = self.n_components, self.max_iter, self.tol
            each = read_weights(weights, len(rows))
            return observed(self.verbose, core.fit_probabilistic_pca, earlier, rows, *options, each)

        return self._fit(X, fit, partial)

    def _warn(self) -> Self:
        warn_unless_converged(self.converged_, "EM", self.max_iter)
        if self._fitted().field("noise_at_bound"):
            warn(
                RankWarning,
                f"{self.n_components_} components fit the rows exactly, so the likelihood has no "
                "maximum and the noise variance is held just above 0; use fewer",
            )
        return self
