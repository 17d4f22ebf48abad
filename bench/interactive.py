"""Times what a user waits for besides fits: the import, summaries, and plots drawn to a PNG."""

import io
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt

import covary
from bench import data
from bench.report import duration
from covary import plot

SIZES = 1000, 100_000
#: A model, and a plot of it.
CASES: dict[str, tuple[Any, Callable[..., Any]]] = {
    "biplot": (covary.PCA(), lambda model, X, y: plot.biplot(model, X)),
    "loadings": (covary.FactorAnalysis(4), lambda model, X, y: plot.loadings(model)),
    "curve": (covary.PrincipalCurve(), lambda model, X, y: plot.curve(model, X)),
    "embedding": (covary.ClassicalMDS(), lambda model, X, y: plot.embedding(model, y)),
    "view": (covary.ProjectionPursuit("lda"), plot.view),
    "clusters": (covary.KMeans(4), lambda model, X, y: plot.clusters(model, X)),
    "uncertainty": (covary.GaussianMixture(4), lambda model, X, y: plot.uncertainty(model, X)),
    "dendrogram": (
        covary.AgglomerativeClustering(linkage="single"),
        lambda model, X, y: plot.dendrogram(model),
    ),
    "decision_regions": (covary.LinearDiscriminantAnalysis(), plot.decision_regions),
    "confusion_matrix": (covary.QuadraticDiscriminantAnalysis(), plot.confusion_matrix),
    "tree": (covary.DecisionTreeClassifier(), lambda model, X, y: plot.tree(model)),
}


def median_time(call: Callable[..., Any], *arguments: Any) -> str:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        call(*arguments)
        times.append(time.perf_counter() - start)
    return duration(statistics.median(times))


def import_time(module: str) -> str:
    code = f"import numpy, time; t = time.time(); import {module}; print(time.time() - t)"
    runs = (subprocess.check_output([sys.executable, "-c", code]) for _ in range(5))
    return duration(statistics.median(map(float, runs)))


def render(draw: Callable[..., Any], *arguments: Any) -> None:
    draw(*arguments).figure.savefig(io.BytesIO())
    plt.close("all")


def main() -> None:
    warnings.simplefilter("ignore")
    plt.switch_backend("Agg")
    for module in "covary", "sklearn.cluster":
        print(f"import {module}, after NumPy: {import_time(module)}")
    print(f"Empty axes: {median_time(render, lambda: plt.subplots(layout='constrained')[1])}\n")
    print("| Model | Summary: 1,000 rows | 100,000 | Plot | 1,000 rows | 100,000 |")
    print("| --- " * 6 + "|")
    tables = [data.make(f"overlap {rows}x10", 4) for rows in SIZES]
    for name, (model, draw) in CASES.items():
        summaries, plots = [], []
        for table in tables:
            model.fit(table.X, table.y)
            summaries.append(median_time(lambda own: str(own.summary()), model))
            plots.append(median_time(render, draw, model, table.X, table.y))
        print(f"| {' | '.join([type(model).__name__, *summaries, f'`{name}`', *plots])} |")


main()
