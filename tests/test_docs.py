import doctest
import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import covary
from helpers import MAKERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def test_python_m_covary(tmp_path):
    command = [sys.executable, "-m", "covary"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "3 principal components above noise" in output
    assert "cotton crop" in (tmp_path / "covary.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "script", sorted((ROOT / "docs/examples").glob("*.py")), ids=lambda p: p.name
)
def test_example_saves_its_figure(script, tmp_path):
    runpy.run_path(str(script))
    assert plt.imread(tmp_path / f"{script.stem}.png").std() > 0
    assert (ROOT / f"docs/images/{script.stem}.png").exists()  # For the gallery.


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run_and_links_lead_somewhere(page):
    text, names = page.read_text(encoding="utf-8"), {}
    for snippet in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(snippet, names)
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_cpp_and_cmake_snippets_come_from_the_programs_that_ci_builds(page):
    built = "".join(file.read_text() for file in (ROOT / "docs/examples/embed").iterdir())
    for snippet in re.findall(r"```(?:cpp|c|cmake)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        assert [line for line in snippet.splitlines() if line not in built] == []


@pytest.mark.parametrize(
    "kind",
    [type(make()) for make in MAKERS.values()]
    + [covary.rotate, covary.parallel_analysis, covary.procrustes, covary.pairwise_distances]
    + [covary.linkage, covary.silhouette_score, covary.Pipeline, covary.Tour, covary.explore]
    + [covary.distributed.fit, covary.mean_cost],
)
def test_docstring_examples(kind):
    results = doctest.testmod(sys.modules[kind.__module__])
    assert results.attempted > 0
    assert results.failed == 0
