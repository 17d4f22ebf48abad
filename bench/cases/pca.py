from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data

CLASSES = {
    "covary": "covary",
    "sklearn": "sklearn.decomposition",
    "intelex": "sklearnex.decomposition",
    "aoclda": "aoclda.factorization",
}


def fitter(module: str, count: int) -> Contender:
    def prepare(given: Data) -> Any:
        kind = import_module(module).PCA
        return lambda seed: (model := kind(n_components=count), model.fit(given.X))[0]

    return prepare


def unexplained(given: Data, model: Any) -> float:
    """The share of the variance outside the span of the components."""
    components = getattr(model, "components_", None)
    components = model.principal_components if components is None else components
    centred = np.array(given.X, float)
    centred -= centred.mean(axis=0)
    basis = np.linalg.qr(components.T.astype(float))[0]
    return float(1 - np.sum((centred @ basis) ** 2) / np.sum(centred**2))


def variance_error(given: Data, model: Any) -> float:
    """The largest relative error of a variance, for a fit that leaves nothing unexplained."""
    centred = given.X - given.X.mean(axis=0, dtype=float)
    exact = np.linalg.svdvals(centred) ** 2 / (len(centred) - 1)
    return float(np.abs(model.explained_variance_ / exact - 1).max())


def case(recipe: str, count: int, goal: float = 2) -> Case:
    contenders = {name: fitter(module, count) for name, module in CLASSES.items()}
    return Case(
        f"PCA({count}) fit, {recipe}", partial(data.make, recipe), contenders, unexplained, goal
    )


CASES = [
    case("factors 200x10", 2),
    case("factors 10000000x4 f32", 2),
    case("cancer", 2),
    case("digits", 10),
    case("landsat", 3),
    case("landsat frame", 3),
    case("mnist", 50),
    case("mnist f32", 50),
    case("factors 1000000x4", 2),
    case("factors 1000000x4 f32 F", 2),
    case("factors 500000x50", 5),
    case("factors 500000x50 f32", 5),
    case("factors 500000x50 F", 5),
    case("factors 50000x300", 10),
    case("noise 20000x500 f32", 10),
    case("factors 100000x100 F", 10),
    case("factors 6000x3000", 10),
    case("noise 4000x2000 f32", 10),
    case("factors 100x2000", 5, goal=4),
    case("factors 400x10000", 10, goal=4),
    case("noise 400x10000 f32", 10, goal=4),
    case("factors 2000x20000", 10, goal=4),
    case("noise 2500x8000 f32", 10, goal=4),
]
