"""Projection pursuit, against the same index in NumPy under SciPy's L-BFGS, from as many starts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Data

STARTS = 32
DEGREE = 6

#: Of projected rows: the value, and its gradient by each of their cells.
Index = Callable[[np.ndarray], tuple[float, np.ndarray]]


def holes(points: np.ndarray) -> tuple[float, np.ndarray]:
    bells, span = np.exp(-np.einsum("ij,ij->i", points, points) / 2), 1 - np.exp(-1)
    return (1 - bells.mean()) / span, points * bells[:, None] / (span * len(points))


def kurtosis(points: np.ndarray) -> tuple[float, np.ndarray]:
    squares = np.einsum("ij,ij->i", points, points)
    excess = np.mean(squares**2) - 8
    return abs(excess), points * squares[:, None] * (4 * np.sign(excess) / len(points))


def hermite(points: np.ndarray) -> tuple[float, np.ndarray]:
    axes, orders = points.T.copy(), np.arange(DEGREE + 1)
    terms = np.zeros((DEGREE + 2, *axes.shape))  # The last stays zero, for the order before 0.
    terms[0] = np.pi**-0.25 * np.exp(-(axes**2) / 2)
    for i in orders[1:]:
        terms[i] = np.sqrt(2 / i) * axes * terms[i - 1] - np.sqrt((i - 1) / i) * terms[i - 2]
    slopes = np.sqrt(2 * orders)[:, None, None] * terms[orders - 1] - axes * terms[:-1]
    across, up = terms[:-1, 0], terms[:-1, 1]
    gaps = across @ up.T / len(points) * (orders[:, None] + orders <= DEGREE)
    gaps[0, 0] -= 0.5 / np.sqrt(np.pi)
    pulls = [(slopes[:, 0] * (gaps @ up)).sum(0), (slopes[:, 1] * (gaps.T @ across)).sum(0)]
    return np.sum(gaps**2), np.transpose(pulls) * (2 / len(points))


def sphered(X: np.ndarray) -> np.ndarray:
    return np.linalg.qr(X - X.mean(axis=0))[0] * np.sqrt(len(X))


def baseline(index: Index, given: Data) -> Any:
    from scipy.optimize import minimize

    def run(seed: int) -> np.ndarray:
        rows, rng = sphered(given.X), np.random.default_rng(seed)

        def loss(cells: np.ndarray) -> tuple[float, np.ndarray]:
            left, sizes, right = np.linalg.svd(cells.reshape(-1, 2), full_matrices=False)
            value, pulls = index(rows @ (left @ right))
            # The gradient through the nearest orthonormal frame.
            turned = rows.T @ pulls @ right.T
            inner = left.T @ turned
            within = left @ ((inner - inner.T) / (sizes[:, None] + sizes))
            return -value, -((within + (turned - left @ inner) / sizes) @ right).ravel()

        starts = rng.normal(size=(STARTS, 2 * rows.shape[1])) / np.sqrt(rows.shape[1])
        best = min(
            (minimize(loss, x, jac=True, method="L-BFGS-B") for x in starts), key=lambda r: r.fun
        )
        left, _, right = np.linalg.svd(best.x.reshape(-1, 2), full_matrices=False)
        return rows @ left @ right

    return run


def ours(index: Index, given: Data) -> Any:
    from covary import ProjectionPursuit

    return lambda seed: ProjectionPursuit(index.__name__, random_state=seed).fit_transform(given.X)


CASES = [
    Case(
        f"ProjectionPursuit({index.__name__}) fit, {recipe}",
        partial(data.make, recipe),
        {"covary": partial(ours, index), "numpy": partial(baseline, index)},
        lambda _, points, index=index: -index(points / points.std(axis=0))[0],
        goal=10,
    )
    for index in (holes, hermite, kurtosis)
    for recipe in ("overlap 300x6", "overlap 10000x10", "landsat")
]
