from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data
from bench.r import RCall

MODULES = {"covary": "covary", "sklearn": "sklearn.decomposition"}
#: R's standardised results, in the form of scikit-learn's.
AS_MODEL = (
    "units <- apply(X, 2, sd, na.rm = TRUE) * sqrt(1 - 1 / nrow(X));"
    "root <- if (is.null(fit$Phi)) diag(ncol(fit$loadings)) else chol(fit$Phi);"
    "list(components_ = unname(root %*% t(unclass(fit$loadings) * units)),"
    "noise_variance_ = unname(fit$uniquenesses * units^2))"
)


def fitter(module: str, name: str, count: int, **options: Any) -> Contender:
    def prepare(given: Data) -> Any:
        kind = getattr(import_module(module), name)
        return lambda seed: kind(count, **options).fit(given.X)

    return prepare


def in_r(package: str, call: str) -> Contender:
    return lambda given: RCall(given.X, package, call, AS_MODEL)


def uncorrelated(model: Any) -> np.ndarray:
    components = np.atleast_2d(model.components_)
    correlation = getattr(model, "factor_correlation_", np.eye(len(components)))
    return np.linalg.cholesky(correlation).T @ components


def deviance(given: Data, model: Any) -> float:
    """Minus twice the log-likelihood of a cell, less a constant."""
    units = np.sqrt(model.noise_variance_ * np.ones(given.X.shape[1]))
    rows = np.array(given.X, float)
    rows, loadings = (rows - rows.mean(axis=0)) / units, uncorrelated(model) / units
    inner = np.eye(len(loadings)) + loadings @ loadings.T
    scores = np.linalg.solve(inner, loadings @ rows.T).T
    distance = (np.sum((rows - scores @ loadings) ** 2) + np.sum(scores**2)) / len(rows)
    return float(distance + np.linalg.slogdet(inner)[1] + 2 * np.log(units).sum()) / len(units)


def residual(given: Data, model: Any) -> float:
    """The root mean square of Pearson's correlations that are left unexplained."""
    import pandas as pd

    loadings = uncorrelated(model) / np.nanstd(given.X, axis=0)
    gaps = pd.DataFrame(given.X).corr().to_numpy() - loadings.T @ loadings
    return float(np.sqrt(np.mean(gaps[np.triu_indices_from(gaps, 1)] ** 2)))


def likelihood_case(recipe: str, count: int, goal: float, rotation: str | None = None) -> Case:
    contenders = {
        name: fitter(module, "FactorAnalysis", count, rotation=rotation)
        for name, module in MODULES.items()
    }
    if goal == 10:  # With hundreds of columns R takes minutes.
        contenders["R"] = in_r("stats", f"factanal(X, {count}, rotation = '{rotation or 'none'}')")
    name = f"FactorAnalysis({count}{f', {rotation}' if rotation else ''}) fit, {recipe}"
    return Case(name, partial(data.make, recipe, count), contenders, deviance, goal)


def residual_case(recipe: str, count: int, correlation: str = "pearson") -> Case:
    options = {"method": "minres", "rotation": "oblimin", "correlation": correlation}
    call = (
        f"fa(X, {count}, scores = 'none', cor = '{'cor' if correlation == 'pearson' else 'poly'}')"
    )
    contenders = {
        "covary": fitter("covary", "FactorAnalysis", count, **options),
        "R": in_r("psych", call),
    }
    name = f"FactorAnalysis({count}, minres, oblimin, {correlation}) fit, {recipe}"
    return Case(name, partial(data.make, recipe, count), contenders, residual, 10)


def imputation_case(recipe: str, count: int) -> Case:
    def ours(given: Data) -> Any:
        from covary import ProbabilisticPCA

        return lambda seed: ProbabilisticPCA(count).fit(given.X).impute(given.X)

    def theirs(given: Data) -> Any:
        from statsmodels.multivariate.pca import PCA

        options = {"standardize": False, "missing": "fill-em", "method": "eig"}
        return lambda seed: PCA(given.X, count, **options).projection

    def error(given: Data, filled: np.ndarray) -> float:
        return float(np.mean((filled - given.y)[np.isnan(given.X)] ** 2))

    name = f"ProbabilisticPCA({count}) fit and impute, {recipe}"
    contenders = {"covary": ours, "statsmodels": theirs}
    return Case(name, partial(data.make, recipe, count), contenders, error, 2)


def dimension_case(recipe: str) -> Case:
    def ours(given: Data) -> Any:
        from covary import parallel_analysis

        return lambda seed: parallel_analysis(given.X, n_iter=20)

    call = "fa.parallel(X, fa = 'pc', n.iter = 20, plot = FALSE)"
    contenders = {
        "covary": ours,
        "R": lambda given: RCall(given.X, "psych", call, "list(n_components = fit$ncomp)"),
    }
    return Case(
        f"parallel_analysis, {recipe}",
        partial(data.make, recipe, 5),
        contenders,
        lambda given, found: abs(found.n_components - 5),
        2,
    )


CASES = [
    likelihood_case("survey 200x10", 2, 10),
    likelihood_case("ratings 2000x25", 5, 10, "varimax"),
    likelihood_case("cancer", 4, 10),
    likelihood_case("landsat", 4, 10),
    likelihood_case("digits varying", 10, 10),
    likelihood_case("survey 1000000x8", 2, 10),
    likelihood_case("survey 100000x50 f32 F", 5, 10),
    likelihood_case("noise 20000x40", 3, 10),
    likelihood_case("survey 5000x300", 10, 5),
    likelihood_case("factors 2000x600", 8, 5),
    likelihood_case("noise 3000x400", 5, 5),
    likelihood_case("overlap 215x345 f32", 21, 5),
    likelihood_case("mnist varying", 20, 5),
    likelihood_case("survey 6000x3000", 10, 5),
    likelihood_case("survey 200x5000", 5, 5),
    residual_case("ratings 3000x25 gaps", 5),
    residual_case("ratings 3000x25 gaps", 5, "polychoric"),
    imputation_case("survey 300x12 gaps", 3),
    imputation_case("survey 20000x50 gaps", 5),
    imputation_case("digits gaps", 10),
    dimension_case("survey 2000x30"),
]
