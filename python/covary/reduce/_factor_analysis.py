import math
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from covary._base.estimator import Fitted
from covary._base.exceptions import (
    ConvergenceWarning,
    HeywoodWarning,
    IdentificationWarning,
    RankWarning,
    warn,
)
from covary._base.inputs import read_numbers, read_weights
from covary._base.levels import read_coded, read_ranked
from covary._base.parameters import (
    ARRAY,
    BOOLEAN,
    DICT,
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
from covary._base.summary import Summary, Table, numbered
from covary._base.types import Codes, Doubles, Floats
from covary._native import core
from covary.reduce import _rotation
from covary.reduce._factor_model import FactorModel

if TYPE_CHECKING:
    from covary._native._covary_core import _FactorOptions

_METHODS = ("ml", "minres", "pa")  # In the core's order.
_LOOSEST_TOL = 1e-7


class FactorAnalysis(FactorModel[core.FactorAnalysis]):
    """Exploratory factor analysis: a few common factors, plus noise of each column's own.

    Factors come in order of falling explained variance, each with a positive sum of loadings.
    If cells are NaN, each correlation is taken over the rows that have both columns.

    Parameters
    ----------
    n_components : int or None, default=None
        None is min(n_samples, n_features), which no data can identify; `parallel_analysis`
        suggests a count.
    method : {"ml", "minres", "pa"}, default="ml"
        Maximum likelihood, minimum residual or iterated principal axes.
    rotation : {"varimax", "quartimax", "promax", "oblimin", "geomin"} or None, default=None
    rotation_options : dict or None, default=None
        Other arguments of `rotate`.
    scores : {"regression", "bartlett"}, default="regression"
        What `transform` returns.
    correlation : {"pearson", "polychoric"}, default="pearson"
        The second is for rating scales.
    min_uniqueness : float, default=1e-6
        The bound at which Heywood cases are held. R's `factanal` has 0.005.
    n_init : int or "auto", default="auto"
        Starts of the search. "auto" makes more than one if the first may be a local optimum.
    tol : float, default=0.01
        Of the gradient. Anything above 1e-7 counts as 1e-7.
    max_iter : int, default=1000
    noise_variance_init : array of shape (n_features,) or None, default=None
    random_state : int, RandomState, Generator or None, default=0
        For the random starts of the search and of the rotation.
    verbose : bool, default=False
    copy, svd_method, iterated_power
        Accepted for scikit-learn's sake. They only pick a route to the answer, and have no effect.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
    noise_variance_ : ndarray of shape (n_features,)
        These two are in the data's units; the rest are for standardised columns.
    loadings_, structure_ : ndarray of shape (n_features, n_components)
        The factors' coefficients, and their correlations with the columns.
    uniquenesses_, communalities_ : ndarray of shape (n_features,)
    factor_correlation_, rotation_matrix_ : ndarray of shape (n_components, n_components)
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components,)
    correlation_ : ndarray of shape (n_features, n_features)
        The matrix that was fitted. A fit of wide data never forms it.
    heywood_ : ndarray of int
        The columns whose uniqueness is at the bound.
    statistics_ : dict
        "chi_square", "df", "p_value", "rmsea", "tli", "bic", "rmsr", "kmo", "column_kmo",
        "bartlett_chi_square", "bartlett_df" and "bartlett_p_value"; NaN where not defined.
    mean_, loglike_, n_iter_, converged_, n_components_, n_samples_, n_features_in_

    Examples
    --------
    >>> from covary import FactorAnalysis
    >>> correlation = [[1, 0.72, 0.63], [0.72, 1, 0.56], [0.63, 0.56, 1]]
    >>> FactorAnalysis(1).fit_covariance(correlation, n_samples=100).loadings_.round(3).T
    array([[0.9, 0.8, 0.7]])
    """

    _model_type = core.FactorAnalysis
    _rules: ClassVar[dict[str, Rule]] = {
        "n_components": integer(0) | NONE,
        "method": one_of(*_METHODS),
        "rotation": one_of(*_rotation.METHODS) | NONE,
        "rotation_options": DICT | NONE,
        "scores": one_of("regression", "bartlett"),
        "correlation": one_of("pearson", "polychoric"),
        "min_uniqueness": real(1e-7, 0.5),
        "n_init": integer(1) | one_of("auto"),
        "tol": real(0),
        "copy": BOOLEAN,
        "max_iter": integer(1),
        "noise_variance_init": ARRAY | NONE,
        "svd_method": one_of("randomized", "lapack"),
        "iterated_power": integer(0),
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
    }

    noise_variance_ = Fitted[Doubles]()
    loadings_ = Fitted[Doubles]()
    structure_ = Fitted[Doubles]()
    uniquenesses_ = Fitted[Doubles]()
    communalities_ = Fitted[Doubles]()
    factor_correlation_ = Fitted[Doubles]()
    rotation_matrix_ = Fitted[Doubles]("rotation")
    heywood_ = Fitted[Codes]()
    statistics_ = Fitted[dict[str, Any]]()

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "ml",
        rotation: str | None = None,
        rotation_options: dict[str, Any] | None = None,
        scores: str = "regression",
        correlation: str = "pearson",
        min_uniqueness: float = 1e-6,
        n_init: int | str = "auto",
        tol: float = 1e-2,
        copy: bool = True,
        max_iter: int = 1000,
        noise_variance_init: Any = None,
        svd_method: str = "randomized",
        iterated_power: int = 3,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.rotation = rotation
        self.rotation_options = rotation_options
        self.scores = scores
        self.correlation = correlation
        self.min_uniqueness = min_uniqueness
        self.n_init = n_init
        self.tol = tol
        self.copy = copy
        self.max_iter = max_iter
        self.noise_variance_init = noise_variance_init
        self.svd_method = svd_method
        self.iterated_power = iterated_power
        self.random_state = random_state
        self.verbose = verbose

    @property
    def explained_variance_ratio_(self) -> Doubles:
        varying = np.count_nonzero(self.noise_variance_)
        return self.explained_variance_ / float(varying)

    @property
    def correlation_(self) -> Doubles:
        matrix = self._fitted().correlation()
        if not matrix.size:
            raise AttributeError("correlation_ was never formed, because the data is wide")
        return matrix

    def fit_covariance(
        self, covariance: Any, mean: Any = None, n_samples: float | None = None
    ) -> Self:
        """Fit to a covariance or correlation matrix. The tests of fit need `n_samples`."""

        def fit(cells: Floats, center: Doubles | None) -> core.FactorAnalysis:
            arguments = cells, self._options(covariance), center, n_samples or 0
            return observed(self.verbose, core.fit_factor_analysis_from_covariance, *arguments)

        self._fit_covariance(covariance, mean, fit)._levels = None
        return self._warn()

    def summary(self) -> Summary:
        """The loadings, the variance explained, and the tests, as from R's `factanal` and `fa`."""
        names, found = numbered("Factor", self.n_components_), self.statistics_
        ratios, columns = self.explained_variance_ratio_, self._column_names()
        lines = [
            f"Factor analysis by {self._fitted().field('method')}: {len(names)} factor(s) of "
            f"{len(columns)} columns"
            + (f", from {self.n_samples_:,.0f} rows" if self.n_samples_ else ""),
            *_statistics_lines(found),
            *(f"Note: {note}." for _, note in self._notes()),
        ]
        if self._fitted().field("polychoric"):
            lines.append("Note: with polychoric correlations, the tests reject too readily.")
        cells = [self.loadings_, self.communalities_, self.uniquenesses_, found["column_kmo"]]
        heads = [*names, "Communality", "Uniqueness", "KMO"]
        rows = ["SS loadings", "Proportion of variance", "Cumulative proportion"]
        shares = [self.explained_variance_, ratios, ratios.cumsum()]
        tables = [
            Table("Loadings", columns, heads, np.column_stack(cells), decimals=3),
            Table("Variance explained", rows, names, shares, decimals=3),
        ]
        if np.count_nonzero(self.factor_correlation_) > len(names):
            tables.append(
                Table("Factor correlations", names, names, self.factor_correlation_, decimals=3)
            )
        return Summary(lines, tables)

    def _options(self, X: Any) -> _FactorOptions:
        seed, rotation = seed_from(self.random_state), None
        if self.rotation is not None:
            settings = {"random_state": seed, **(self.rotation_options or {})}
            rotation = _rotation.core_options(settings | {"method": self.rotation})
        start = []
        if self.noise_variance_init is not None:
            labels = getattr(X, "columns", ())
            start = read_numbers(
                self.noise_variance_init, "noise_variance_init", 1, labels
            ).tolist()
        return (
            -1 if self.n_components is None else self.n_components,
            _METHODS.index(self.method),
            self.correlation == "polychoric",
            rotation,
            self.scores == "bartlett",
            self.min_uniqueness,
            0 if isinstance(self.n_init, str) else self.n_init,
            start,
            self.max_iter,
            min(self.tol, _LOOSEST_TOL),
            seed,
        )

    def _fit_rows(self, X: Any, weights: Any, partial: bool) -> Self:
        def fit(earlier: core.FactorAnalysis | None, rows: Floats) -> core.FactorAnalysis:
            arguments = earlier, rows, self._options(X), read_weights(weights, len(rows))
            return observed(self.verbose, core.fit_factor_analysis, *arguments)

        if partial:
            return self._fit(X, fit, partial)
        cells, levels = read_ranked(X) if self.correlation == "polychoric" else (X, None)
        self._fit(cells, fit)._levels = levels
        return self

    def _read(self, X: Any) -> Floats:
        return super()._read(read_coded(X, self._levels, self._columns) if self._levels else X)

    def _notes(self) -> list[tuple[type[Warning], str]]:
        """What a reader of the model must know, for warnings and for the summary."""
        model, notes = self._fitted(), list[tuple[type[Warning], str]]()
        if not (noise := model.field("noise_variance")).all():
            constant = self._name_columns(np.flatnonzero(noise == 0))
            notes.append((RankWarning, f"the model leaves out the constant {constant}"))
        if model.degrees_of_freedom() < 0:
            message = (
                f"{self.n_components_} factor(s) are not identified, so other loadings fit as "
                f"well: {np.count_nonzero(noise)} columns determine at most {model.most_factors()}"
            )
            notes.append((IdentificationWarning, message))
        if len(heywood := model.field("heywood")):
            message = (
                f"Heywood case: the factors explain all the variance of "
                f"{self._name_columns(heywood)}, so the uniqueness is held at its bound; look for "
                "near-duplicate columns, or use fewer factors"
            )
            notes.append((HeywoodWarning, message))
        if model.field("smoothed"):
            message = "the pairs' correlations contradict each other, so they were smoothed"
            notes.append((RankWarning, f"{message}: negative eigenvalues were set to 0"))
        if not model.field("convergence.converged"):
            notes.append((ConvergenceWarning, f"the fit did not converge in {self.n_iter_} steps"))
        if not model.field("rotation_converged"):
            notes.append((ConvergenceWarning, "the rotation did not converge"))
        return notes

    def _warn(self) -> Self:
        for kind, message in self._notes():
            warn(kind, message)
        return self


def _statistics_lines(found: dict[str, Any]) -> list[str]:
    templates = {
        "chi_square": "Test that the factors suffice: chi-square {chi_square:.4f} on {df:.0f} df, "
        "p-value {p_value:.3g}",
        "rmsea": "RMSEA {rmsea:.4f}, TLI {tli:.4f}, BIC {bic:.2f}",
        "rmsr": "Root mean square of the residual correlations {rmsr:.4f}",
        "kmo": "KMO sampling adequacy {kmo:.4f}",
        "bartlett_chi_square": "Bartlett's test of no correlation: chi-square "
        "{bartlett_chi_square:.2f} on {bartlett_df:.0f} df, p-value {bartlett_p_value:.3g}",
    }
    lines = [text.format(**found) for key, text in templates.items() if not math.isnan(found[key])]
    if math.isnan(found["chi_square"]):
        lines.append(
            f"No chi-square test ({found['df']:.0f} df): it needs degrees of freedom, the number "
            "of rows, and a correlation matrix that is not singular"
        )
    return lines
