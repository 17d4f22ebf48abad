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
Index = Callable[[np.ndarray], tuple[float, Any]]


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


def friedman_tukey(points: np.ndarray) -> tuple[float, np.ndarray]:
    variance, squares = 2 * max(0.17, len(points) ** (-1 / 6) / 2) ** 2, (points**2).sum(axis=1)
    bells = np.exp((points @ points.T - (squares[:, None] + squares) / 2) / variance)
    sums, unit = bells.sum(axis=1), 1 / (2 * np.pi * variance * len(points) ** 2)
    return unit * sums.sum(), 2 * unit / variance * (bells @ points - sums[:, None] * points)


def posse(points: np.ndarray) -> tuple[float, None]:
    edges = np.arange(6) * np.sqrt(2 * np.log(6)) / 5
    expected = np.repeat(-np.diff(np.exp(-(edges**2) / 2), append=0) / 8, 8)
    rings = np.minimum(np.hypot(*points.T) / edges[1], 5).astype(int)
    steps = (np.arctan2(points[:, 1], points[:, 0]) / np.pi * 36 + 72).astype(int) % 72
    counts = np.bincount(72 * rings + steps, minlength=432).reshape(6, 72) / len(points)
    shares = counts[:, np.arange(72) - np.arange(9)[:, None]].reshape(6, 9, 8, 9).sum(axis=3)
    return np.sum((shares.swapaxes(0, 1).reshape(9, 48) - expected) ** 2 / expected) / 9, None


def lda(labels: np.ndarray, points: np.ndarray) -> tuple[float, np.ndarray]:
    sizes = np.bincount(labels)
    means = np.transpose([np.bincount(labels, axis) / sizes for axis in points.T])
    within = np.eye(2) - (means.T * sizes) @ means / len(points)
    wilks = np.linalg.det(within)
    return 1 - wilks, (means @ np.linalg.inv(within))[labels] * (2 * wilks / len(points))


def index_named(name: str, given: Data) -> Index:
    return partial(lda, given.y) if name == "lda" else globals()[name]


def random_search(index: Index, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Posse's, for an index with no gradient: the step halves after 30 failures."""
    basis = np.linalg.qr(rng.normal(size=(rows.shape[1], 2)))[0]
    best, step, failures = index(rows @ basis)[0], np.tan(np.radians(80)), 0
    while step > 0.01:
        move = rng.normal(size=basis.shape)
        move *= step / np.linalg.norm(move)
        tries = [np.linalg.qr(basis + sign * move)[0] for sign in (1, -1)]
        value, place = max((index(rows @ own)[0], place) for place, own in enumerate(tries))
        best, basis, failures = (
            (value, tries[place], 0) if value > best else (best, basis, failures + 1)
        )
        if failures == 30:
            step, failures = step / 2, 0
    return rows @ basis


def sphered(X: np.ndarray) -> np.ndarray:
    return np.linalg.qr(X - X.mean(axis=0))[0] * np.sqrt(len(X))


def baseline(name: str, given: Data) -> Any:
    from scipy.optimize import minimize

    index = index_named(name, given)

    def run(seed: int) -> np.ndarray:
        rows, rng = sphered(given.X), np.random.default_rng(seed)
        if name == "posse":
            views = (random_search(index, rows, rng) for _ in range(STARTS))
            return max(views, key=lambda view: index(view)[0])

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


def ours(name: str, given: Data) -> Any:
    from covary import ProjectionPursuit

    return lambda seed: ProjectionPursuit(name, random_state=seed).fit_transform(given.X, given.y)


def loss(name: str, given: Data, points: np.ndarray) -> float:
    return -index_named(name, given)(points / points.std(axis=0))[0]


RECIPES = "overlap 300x6", "overlap 10000x10", "landsat"
CASES = [
    Case(
        f"ProjectionPursuit({name}) fit, {recipe}",
        partial(data.make, recipe),
        {"covary": partial(ours, name), "numpy": partial(baseline, name)},
        partial(loss, name),
        goal=10,
    )
    for name in ("holes", "hermite", "kurtosis", "lda", "friedman_tukey", "posse")
    for recipe in (RECIPES[:1] if name in ("friedman_tukey", "posse") else RECIPES)
]
