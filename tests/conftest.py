import json
from pathlib import Path

import hypothesis
import matplotlib
import numpy as np
import pytest

import covary

matplotlib.use("Agg")
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def from_r():
    files = (Path(__file__).parent / "reference").glob("*.json")
    return {name: value for file in files for name, value in json.loads(file.read_text()).items()}


@pytest.fixture(scope="session")
def answers(from_r):
    """Simulated ratings of 12 items from three correlated factors, with NaN for blanks."""
    cells = np.array([list(row) for row in from_r["answers"]], dtype=float).T
    return np.where(cells == 0, np.nan, cells)


@pytest.fixture(scope="session")
def landsat():
    return covary.datasets.load_landsat(subset="train", return_X_y=True)


@pytest.fixture(scope="session")
def landsat_test():
    return covary.datasets.load_landsat(subset="test", return_X_y=True)


@pytest.fixture(scope="session")
def cancer():
    return covary.datasets.load_breast_cancer(return_X_y=True)


@pytest.fixture
def restore_threads():
    yield
    covary.set_num_threads(None)
