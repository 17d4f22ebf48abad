"""The first half of the columns against the second."""

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data
from bench.r import RCall


def halves(given: Data) -> list[np.ndarray]:
    return [half.copy(order="K") for half in np.hsplit(given.X, [given.X.shape[1] // 2])]


def fitter(module: str) -> Contender:
    def prepare(given: Data) -> Any:
        kind, blocks = import_module(module).CCA, halves(given)
        return lambda seed: kind().fit(*blocks)

    return prepare


def in_r(given: Data) -> RCall:
    setup = "first <- seq_len(ncol(X) %/% 2); A <- X[, first]; B <- X[, -first]"
    return RCall(given.X, "stats", "cancor(A, B)", "list(first = fit$cor[1])", setup)


def shortfall(given: Data, model: Any) -> float:
    """One less the first pair's correlation."""
    if hasattr(model, "first"):
        return float(1 - model.first)
    first, second = model.transform(*(block.astype(float) for block in halves(given)))
    return float(1 - np.corrcoef(first[:, 0], second[:, 0])[0, 1])


CONTENDERS = {
    "covary": fitter("covary"),
    "sklearn": fitter("sklearn.cross_decomposition"),
    "R": in_r,
}
CASES = [
    Case(f"CCA fit, {recipe}", partial(data.make, recipe), CONTENDERS, shortfall, 15)
    for recipe in (
        "survey 200x8",
        "cancer",
        "landsat",
        "digits",
        "mnist",
        "survey 1000000x6",
        "survey 100000x40 f32 F",
        "noise 50000x100",
        "survey 10000x600",
    )
]
