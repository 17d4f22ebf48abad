"""Every contender scores the same fitted model, as far as its library lets one be set."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import Case, Contender, Data
from bench.cases import pca

TRAINING_ROWS = 5000
GROUPS = 8


def fit_pca(library: str, X: np.ndarray, y: np.ndarray) -> Any:
    model = import_module(pca.CLASSES[library]).PCA(n_components=min(GROUPS, X.shape[1] // 2))
    model.fit(X)
    return model


def fit_kmeans(library: str, X: np.ndarray, y: np.ndarray) -> Any:
    start = np.array([X[y == group].mean(axis=0) for group in range(GROUPS)])
    if library == "aoclda":
        from aoclda.clustering import kmeans

        model = kmeans(GROUPS, "supplied", start, n_init=1, tol=0.0)
    else:
        modules = {"covary": "covary", "sklearn": "sklearn.cluster", "intelex": "sklearnex.cluster"}
        model = import_module(modules[library]).KMeans(GROUPS, init=start, tol=0)
    model.fit(X)
    return model


def fit_lda(library: str, X: np.ndarray, y: np.ndarray) -> Any:
    modules = {"covary": "covary", "sklearn": "sklearn.discriminant_analysis"}
    return import_module(modules[library]).LinearDiscriminantAnalysis().fit(X, y)


def fit_mixture(library: str, X: np.ndarray, y: np.ndarray) -> Any:
    start = np.array([X[y == group].mean(axis=0) for group in range(GROUPS)])
    module = import_module("covary" if library == "covary" else "sklearn.mixture")
    return module.GaussianMixture(GROUPS, means_init=start, random_state=0).fit(X)


def fit_factors(library: str, X: np.ndarray, y: np.ndarray) -> Any:
    return import_module(pca.CLASSES[library]).FactorAnalysis(min(GROUPS, X.shape[1] // 3)).fit(X)


def fit_cca(library: str, X: np.ndarray, y: np.ndarray) -> Any:
    module = import_module("covary" if library == "covary" else "sklearn.cross_decomposition")
    return module.CCA(3).fit(X, np.eye(GROUPS)[y, :3])


def onnx_scorer(model: Any, method: str, example: np.ndarray) -> Callable[[np.ndarray], Any]:
    from onnxruntime import InferenceSession
    from skl2onnx import to_onnx

    has_zipmap = hasattr(model, "classes_") and type(model).__name__ != "LinearSVC"
    options = {"zipmap": False} if has_zipmap else None
    session = InferenceSession(to_onnx(model, example, options=options).SerializeToString())
    output = [session.get_outputs()[method == "predict_proba"].name]
    return lambda X: session.run(output, {"X": X})[0]


def scorer(fit: Callable[..., Any], library: str, method: str, rows: int) -> Contender:
    def prepare(given: Data) -> Any:
        training = given.X[:TRAINING_ROWS].copy(), given.y[:TRAINING_ROWS]
        if library == "onnxruntime":
            score = onnx_scorer(fit("sklearn", *training), method, given.X[:1])
        else:
            score = getattr(fit(library, *training), method)
        batch = given.X[:rows]
        return lambda seed: score(batch)

    return prepare


def loss(given: Data, result: np.ndarray) -> float:
    """The error rate; for scores, the share of the rows' squares that they leave out."""
    rows, truth = given.X[: len(result)], given.y[: len(result)]
    if result.ndim == 1:
        return float(np.mean(result != truth))
    if np.allclose(result.sum(axis=1), 1, atol=1e-4):
        return float(np.mean(result.argmax(axis=1) != truth))
    centred = rows - given.X[:TRAINING_ROWS].mean(axis=0, dtype=float)
    return float(1 - np.sum(result**2, dtype=float) / np.sum(centred**2))


def first_spread(given: Data, result: np.ndarray) -> float:
    """For scores on a scale of the library's own: the mean size of the first, as a rough check."""
    return float(np.abs(result[:, 0]).mean())


ALL = ["covary", "sklearn", "intelex", "aoclda", "onnxruntime"]
METHODS = [
    ("PCA", fit_pca, "transform", ALL),
    ("KMeans", fit_kmeans, "predict", ALL),
    ("GaussianMixture", fit_mixture, "predict_proba", ["covary", "sklearn", "onnxruntime"]),
    ("LDA", fit_lda, "predict", ["covary", "sklearn", "onnxruntime"]),
    ("LDA", fit_lda, "predict_proba", ["covary", "sklearn", "onnxruntime"]),
]
BATCHES = [
    (1, 30, " f32"),
    (1, 1536, " f32"),
    (100, 30, ""),
    (10_000, 300, " f32"),
    (1_000_000, 30, ""),
    (1_000_000, 6, " f32"),
]

CASES = [
    Case(
        f"{name} {method}, {rows}x{cols}{flags}",
        partial(data.make, f"overlap {max(rows, TRAINING_ROWS)}x{cols}{flags}", GROUPS),
        {library: scorer(fit, library, method, rows) for library in libraries},
        loss,
        goal=4 if rows == 1 else 2,
    )
    for name, fit, method, libraries in METHODS
    for rows, cols, flags in BATCHES
] + [
    Case(
        f"{name} transform, {rows}x{cols}{flags}",
        partial(data.make, f"overlap {max(rows, TRAINING_ROWS)}x{cols}{flags}", GROUPS),
        {library: scorer(fit, library, "transform", rows) for library in ("covary", "sklearn")},
        first_spread,
        goal=4 if rows == 1 else 2,
    )
    for name, fit in (("FactorAnalysis", fit_factors), ("CCA", fit_cca))
    for rows, cols, flags in (BATCHES[0], BATCHES[3])
]
