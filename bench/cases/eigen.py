"""The full symmetric eigen-solve, as `PCA.fit_covariance` reaches it: with its input checks."""

from functools import partial
from typing import Any

import numpy as np

from bench.case import Case, Data


def matrix(kind: str, size: int) -> Data:
    rng = np.random.default_rng(size)
    if kind == "spread":
        return Data(np.cov(rng.normal(size=(size, 2 * size))), np.empty(0))
    basis = np.linalg.qr(rng.normal(size=(size, size)))[0]
    return Data(basis * (1 + np.arange(size) % 4 + 1e-12 * rng.random(size)) @ basis.T, np.empty(0))


def ours(given: Data) -> Any:
    from covary import PCA

    return lambda seed: ((m := PCA().fit_covariance(given.X)).explained_variance_, m.components_.T)


def error(given: Data, pairs: Any) -> float:
    """The larger of the relative residual and the loss of orthogonality."""
    values, vectors = pairs
    residual = np.abs(given.X @ vectors - vectors * values).max() / values.max()
    return float(max(residual, np.abs(vectors.T @ vectors - np.eye(len(values))).max()))


CONTENDERS = {"covary": ours, "numpy": lambda given: lambda seed: np.linalg.eigh(given.X)}
CASES = [
    Case(f"Eigen-solve, {kind} {size}", partial(matrix, kind, size), CONTENDERS, error, goal=1)
    for kind in ("spread", "clustered")
    for size in (50, 784, 2000)
]
