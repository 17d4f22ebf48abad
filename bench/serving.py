"""Races the scoring of every model at four batch sizes: python -m bench.serving [PATTERN]"""

import json
import re
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.case import ready
from bench.cases import scoring
from bench.report import duration

SIZES = (1, 100, 10_000, 1_000_000)
COLUMNS = 20
TRAINING_ROWS = 1000
SECONDS = 0.06  # Of timing for each size, or one call if that takes longer.
LONGEST = 2  # A size is skipped if the one before foretells more seconds for a call.
LIBRARIES = ("covary", "sklearn", "intelex", "aoclda", "onnxruntime")

Fit = Callable[[str, np.ndarray, np.ndarray], Any]


def namesake(module: str, kind: str, *arguments: Any, **options: Any) -> Fit:
    def fit(library: str, X: np.ndarray, y: np.ndarray) -> Any:
        if library == "aoclda":
            name = "svm.SVC" if kind == "SVC" else "decision_tree.decision_tree"
            model = getattr(import_module(f"aoclda.{name.split('.')[0]}"), name.split(".")[1])()
            model.fit(X, y.astype(X.dtype if kind == "SVC" else np.int32))
            return model
        package = {"sklearn": f"sklearn.{module}", "intelex": f"sklearnex.{module}"}
        make = getattr(import_module(package.get(library, "covary")), kind)
        return make(*arguments, **options).fit(X, y)

    return fit


def pipeline(library: str, X: np.ndarray, y: np.ndarray) -> Any:
    steps = [
        namesake("preprocessing", "StandardScaler"),
        namesake("decomposition", "PCA", 8),
        namesake("discriminant_analysis", "LinearDiscriminantAnalysis"),
    ]
    module = import_module("covary" if library == "covary" else "sklearn.pipeline")
    return module.make_pipeline(*(step(library, X, y) for step in steps)).fit(X, y)


PLAIN = "covary sklearn onnxruntime"
MODELS: dict[str, tuple[Fit, str, str]] = {
    "StandardScaler": (namesake("preprocessing", "StandardScaler"), "transform", PLAIN),
    "PCA": (scoring.fit_pca, "transform", f"{PLAIN} intelex aoclda"),
    "FactorAnalysis": (scoring.fit_factors, "transform", "covary sklearn"),
    "CCA": (scoring.fit_cca, "transform", "covary sklearn"),
    "Isomap": (namesake("manifold", "Isomap"), "transform", "covary sklearn"),
    "LLE": (namesake("manifold", "LocallyLinearEmbedding"), "transform", "covary sklearn"),
    "KMeans": (scoring.fit_kmeans, "predict", f"{PLAIN} intelex aoclda"),
    "GaussianMixture": (scoring.fit_mixture, "predict", PLAIN),
    "LDA": (scoring.fit_lda, "predict", PLAIN),
    "QDA": (namesake("discriminant_analysis", "QuadraticDiscriminantAnalysis"), "predict", PLAIN),
    "Tree": (namesake("tree", "DecisionTreeClassifier"), "predict", f"{PLAIN} aoclda"),
    "SVC": (namesake("svm", "SVC"), "predict", f"{PLAIN} intelex aoclda"),
    "LinearSVC": (namesake("svm", "LinearSVC"), "predict", PLAIN),
    "MLP": (namesake("neural_network", "MLPClassifier", max_iter=20), "predict", PLAIN),
    "Scaler, PCA, LDA": (pipeline, "predict", PLAIN),
    "ProbabilisticPCA": (namesake("", "ProbabilisticPCA", 6), "transform", "covary"),
    "PrincipalCurve": (namesake("", "PrincipalCurve"), "transform", "covary"),
    "PrincipalSurface": (namesake("", "PrincipalSurface"), "transform", "covary"),
    "ClassicalMDS": (namesake("", "ClassicalMDS"), "transform", "covary"),
    "MDS": (namesake("", "MDS"), "transform", "covary"),
    "KMedoids": (namesake("", "KMedoids"), "predict", "covary"),
    "ProjectionPursuit": (namesake("", "ProjectionPursuit"), "transform", "covary"),
    "TableEncoder": (namesake("", "TableEncoder"), "transform", "covary"),
}


def latencies(score: Callable[[Any], Any], batch: Any) -> list[float]:
    """The median and the 99th percentile of single calls."""
    times, deadline = [], time.perf_counter() + SECONDS
    while (
        not times or (times[-1] < 5 * SECONDS and len(times) < 3) or time.perf_counter() < deadline
    ):
        start = time.perf_counter()
        score(batch)
        times.append(time.perf_counter() - start)
    return np.quantile(times, [0.5, 0.99]).tolist()


def time_model(library: str, name: str, X: np.ndarray, y: np.ndarray) -> Iterator[tuple[str, Any]]:
    import pandas as pd

    (fit, method, _), rows, labels = MODELS[name], X[-TRAINING_ROWS:].copy(), y[-TRAINING_ROWS:]
    if library == "onnxruntime":
        score = scoring.onnx_scorer(fit("sklearn", rows, labels), method, X[:1])
    else:
        score = getattr(fit(library, rows, labels), method)
    for size in SIZES:
        yield str(size), (found := latencies(score, X[:size]))
        if size > 100 and found[0] * 100 > LONGEST:
            break
    if library in ("covary", "sklearn"):
        frame = pd.DataFrame(rows).add_prefix("c")
        yield (
            "frame",
            latencies(
                getattr(fit(library, frame, labels), method),
                pd.DataFrame(X[:1], columns=frame.columns),
            ),
        )


def time_library(library: str, pattern: str) -> dict[str, Any]:
    ready(library)
    found: dict[str, Any] = {}
    for kind in "f32", "f64":
        given = data.make(f"overlap {SIZES[-1]}x{COLUMNS} {kind}", scoring.GROUPS)
        for name, (_, _, libraries) in MODELS.items():
            if library in libraries.split() and re.search(pattern, name):
                try:
                    found[f"{name}, {kind}"] = dict(time_model(library, name, given.X, given.y))
                except Exception as error:
                    print(f"{library} fails {name}, {kind}: {error!s:.100}", file=sys.stderr)
    return found


def main(pattern: str = "") -> None:
    results = {}
    for library in LIBRARIES:
        command = [sys.executable, "-m", "bench.serving", pattern, library]
        results[library] = json.loads(subprocess.check_output(command).splitlines()[-1])
    ours = results.pop("covary")
    print("| Model | 1 row | 99th percentile | 100 | 10,000 | 1,000,000 | One-row frame |")
    print("| --- " * 7 + "|")
    for name in sorted(ours, key=lambda name: list(MODELS).index(name.rpartition(",")[0])):
        cells = []
        for size in *map(str, SIZES), "frame":
            times = [peer[name][size][0] for peer in results.values() if size in peer.get(name, {})]
            own = ours[name].get(size)
            ratio = f", {min(times) / own[0]:.1f}x" if own and times else ""
            cells.append(duration(own[0]) + ratio if own else "")
        cells.insert(1, duration(ours[name]["1"][1]))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) > 2:
        print(json.dumps(time_library(sys.argv[2], sys.argv[1])))
    else:
        main(*sys.argv[1:])
