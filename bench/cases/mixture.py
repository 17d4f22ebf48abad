from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data
from bench.r import RCall

ITERATIONS = 20


def by_em(module: str, count: int, kind: str) -> Contender:
    def prepare(given: Data) -> Any:
        options = {"covariance_type": kind, "tol": 0, "max_iter": ITERATIONS, "reg_covar": 1e-6}
        make = import_module(module).GaussianMixture
        return lambda seed: make(count, random_state=seed, **options).fit(given.X)

    return prepare


def deviance(given: Data, model: Any) -> float:
    X, terms = np.asarray(given.X, float), []
    for k, mean in enumerate(model.means_):
        spread = model.covariances_ if model.covariance_type == "tied" else model.covariances_[k]
        spread = np.asarray(spread, float) if spread.ndim == 2 else spread * np.eye(len(mean))
        squares = np.sum((X - mean) @ np.linalg.inv(spread) * (X - mean), axis=1)
        terms.append(
            np.log(model.weights_[k]) - (squares + np.linalg.slogdet(2 * np.pi * spread)[1]) / 2
        )
    return -float(np.logaddexp.reduce(terms).mean())


def em_case(recipe: str, count: int, kind: str = "full") -> Case:
    modules = {"covary": "covary", "sklearn": "sklearn.mixture"}
    return Case(
        f"GaussianMixture({count}, {kind}) fit, {recipe}",
        partial(data.make, recipe, count),
        {name: by_em(module, count, kind) for name, module in modules.items()},
        deviance,
        20 if kind in ("full", "tied") else 10,
    )


def search(given: Data) -> Any:
    from covary import ModelBasedClustering

    return lambda seed: ModelBasedClustering().fit(given.X)


def mclust(given: Data) -> RCall:
    return RCall(given.X, "mclust", "Mclust(X, verbose = FALSE)", "list(bic_ = -fit$bic)")


def search_case(recipe: str) -> Case:
    return Case(
        f"ModelBasedClustering fit, {recipe}",
        partial(data.make, recipe, 4),
        {"covary": search, "R": mclust},
        lambda given, model: float(model.bic_),
        10,
    )


CASES = [
    em_case("overlap 300x2", 3),
    em_case("cancer", 2),
    em_case("landsat", 6),
    em_case("landsat", 6, "tied"),
    em_case("overlap 200000x3", 8),
    em_case("overlap 30000x20 f32", 10),
    em_case("overlap 10000x100", 5),
    em_case("overlap 5000x400", 3),
    em_case("overlap 300x2", 3, "diag"),
    em_case("landsat", 6, "diag"),
    em_case("digits", 10, "diag"),
    em_case("overlap 200000x8", 5, "diag"),
    em_case("overlap 30000x20 f32", 10, "diag"),
    em_case("overlap 10000x300 F", 5, "spherical"),
    search_case("overlap 200x2"),
    search_case("survey 500x6"),
    search_case("roll 3000x3"),
]
