"""What every estimator must come with."""

import inspect
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import covary
from covary import plot
from helpers import KINDS, any_factors, blobs, each, with_defaults

ROOT = Path(__file__).parents[2]
pytestmark = [any_factors, pytest.mark.filterwarnings("ignore::covary.ConvergenceWarning")]


def text_of(*patterns):
    files = (file for pattern in patterns for file in ROOT.glob(pattern))
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


@pytest.mark.parametrize("kind", KINDS)
def test_it_has_docs_a_benchmark_and_tests_of_its_own(kind):
    name = rf"\b{kind.__name__}\b"
    assert re.search(name, text_of("docs/choosing.md"))
    assert re.search(name, text_of("bench/cases/*.py"))
    assert re.search(name, text_of("tests/[pcrt]*/test_*.py"))
    assert [key for key in kind().get_params() if not re.search(rf"\b{key}\b", kind.__doc__)] == []


def test_each_has_a_saved_file():
    assert {type(covary.load(file)) for file in ROOT.glob("tests/saved/*.covary")} >= {*KINDS}


#: The first that a model has is the plot to try.
PLOTS = {
    "classes_": plot.decision_regions,
    "labels_": lambda model, X, y, ax: plot.clusters(model, X, ax=ax),
    "embedding_": lambda model, X, y, ax: plot.embedding(model, y, ax=ax),
    "curve_": lambda model, X, y, ax: plot.curve(model, X, ax=ax),
    "df_": lambda model, X, y, ax: plot.surface(model, X, ax=ax),
    "views_": plot.view,
    "correlations_": lambda model, X, y, ax: plot.canonical_pairs(model, X, X[:, :2] ** 2, ax=ax),
    "components_": plot.scores,
}


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "prepare" not in kind.__module__])
def test_it_has_a_plot(kind):
    X, y = blobs()
    model = with_defaults(kind).fit(X, X[:, :2] ** 2 if kind is covary.CCA else y)
    draw = next(draw for name, draw in PLOTS.items() if hasattr(model, name))
    figure, ax = plt.subplots(subplot_kw={"projection": "3d"} if "Surface" in str(kind) else {})
    assert draw(model, X, y, ax=ax) is ax
    assert ax.get_xlabel()
    plt.close(figure)


@each(lambda model: hasattr(type(model), "components_") or hasattr(type(model), "embedding_"))
def test_signs_do_not_depend_on_the_order_of_the_rows(make):
    X, y = blobs(spread=1)
    first, second = (
        make().fit(X[order], y[order]) for order in (slice(None), slice(None, None, -1))
    )
    assert (np.sum(first.transform(X) * second.transform(X), axis=0) > 0).all()


@each(lambda model: True)
def test_a_job_too_large_for_memory_is_refused(make):
    X = np.broadcast_to(np.zeros(1, np.int8), (10**6, 10**6))
    with pytest.raises(MemoryError, match=r"needs [\d.e+]+ GB of memory.*; \w+"):
        make().fit(X, np.arange(10**6) % 3)


@pytest.mark.parametrize("kind", KINDS)
def test_its_signatures_can_be_inspected(kind):
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            assert inspect.signature(method).parameters
