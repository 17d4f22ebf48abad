from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data


def fitter(module: str, **options: Any) -> Contender:
    def prepare(given: Data) -> Any:
        kind = import_module(module).LinearDiscriminantAnalysis
        return lambda seed: kind(**options).fit(given.X, given.y)

    return prepare


def error_rate(given: Data, model: Any) -> float:
    scores = np.asarray(given.X, float) @ model.coef_.T + model.intercept_
    choices = scores.argmax(axis=1) if scores.shape[1] > 1 else 1 * (scores[:, 0] > 0)
    return float(np.mean(choices != given.y))


def case(recipe: str, classes: int = 3, shrinkage: str | None = None) -> Case:
    sklearn = partial(fitter, "sklearn.discriminant_analysis", shrinkage=shrinkage)
    contenders = {
        "covary": fitter("covary", shrinkage=shrinkage),
        "sklearn lsqr": sklearn(solver="lsqr"),
    }
    if shrinkage is None:
        contenders["sklearn svd"] = sklearn()
    name = f"LDA{f'({shrinkage})' if shrinkage else ''} fit, {recipe}"
    return Case(name, partial(data.make, recipe, classes), contenders, error_rate, goal=8)


CASES = [
    case("overlap 200x4"),
    case("cancer"),
    case("digits"),
    case("landsat"),
    case("landsat frame"),
    case("landsat", shrinkage="auto"),
    case("mnist"),
    case("mnist f32"),
    case("overlap 1000000x4", 2),
    case("overlap 500000x50", 10),
    case("overlap 500000x50 f32 F", 10),
    case("overlap 50000x300", 5),
    case("overlap 20000x784", 10),
    case("overlap 8000x1500", 20),
    case("overlap 200x2000"),
]
