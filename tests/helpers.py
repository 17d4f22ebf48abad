import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import covary

#: Every estimator, with options that exercise it. A new one joins the shared tests by being listed.
MAKERS = {
    "pca": lambda: covary.PCA(3, scale=True, whiten=True),
    "kmeans": lambda: covary.KMeans(3, random_state=0),
    "lda": lambda: covary.LinearDiscriminantAnalysis(costs=[[0, 2, 1], [1, 0, 1], [3, 1, 0]]),
}
each_estimator = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)

SCORERS = [
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "transform",
    "mahalanobis",
    "score_samples",
    "hotelling_t2",
    "residual_q",
]


def blobs(rows=90, cols=5, groups=3, seed=0, spread=3):
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % groups
    return rng.normal(size=(rows, cols)) + spread * rng.normal(size=(groups, cols))[y], y


def scores(model, X):
    return {name: getattr(model, name)(X) for name in SCORERS if hasattr(model, name)}


def assert_same_scores(first, second, tol=0.0):
    assert first.keys() == second.keys()
    for name, values in first.items():
        if tol == 0:
            np.testing.assert_array_equal(values, second[name], err_msg=name)
        else:
            np.testing.assert_allclose(values, second[name], tol, tol, err_msg=name)


def assert_same_up_to_sign(rows, expected, atol):
    signs = np.sign(np.sum(rows * np.asarray(expected), axis=1, keepdims=True))
    np.testing.assert_allclose(rows * signs, expected, rtol=0, atol=atol)


def run_python(code, check=True, **environment):
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert not check or result.returncode == 0, result.stderr
    return result
