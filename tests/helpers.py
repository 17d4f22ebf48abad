import inspect
import os
import subprocess
import sys
import textwrap
from functools import partial

import numpy as np
import pandas as pd
import pytest

import covary
from covary._base.estimator import Estimator


def with_defaults(kind):
    """And a fixed seed."""
    return kind(random_state=0) if "random_state" in kind().get_params() else kind()


#: Every public estimator but the pipeline, whose steps they are.
KINDS = [
    kind
    for kind in map(vars(covary).get, covary.__all__)
    if isinstance(kind, type) and issubclass(kind, Estimator)
]
#: Options that exercise each. One that is not listed joins the shared tests with its defaults.
MAKERS = {
    "pca": lambda: covary.PCA(3, scale=True, whiten=True),
    "kmeans": lambda: covary.KMeans(3, random_state=0),
    "lda": lambda: covary.LinearDiscriminantAnalysis(costs=[[0, 2, 1], [1, 0, 1], [3, 1, 0]]),
    "probabilistic_pca": lambda: covary.ProbabilisticPCA(2),
    "factor_analysis": lambda: covary.FactorAnalysis(2, rotation="oblimin", min_uniqueness=0.005),
    "cca": lambda: covary.CCA(ridge=0.1),
    "principal_curve": covary.PrincipalCurve,
    "principal_surface": covary.PrincipalSurface,
    "classical_mds": lambda: covary.ClassicalMDS(metric="cityblock"),
    "mds": lambda: covary.MDS(eps=1e-4),
    "isomap": lambda: covary.Isomap(n_neighbors=8),
    "lle": lambda: covary.LocallyLinearEmbedding(n_neighbors=8),
    "gaussian_mixture": lambda: covary.GaussianMixture(3, covariance_type="diag", random_state=0),
    "model_based": lambda: covary.ModelBasedClustering([1, 3], covariance_type=["VII", "EVI"]),
    "kmedoids": lambda: covary.KMedoids(3, random_state=0),
    "agglomerative": lambda: covary.AgglomerativeClustering(3),
    "projection_pursuit": lambda: covary.ProjectionPursuit("pda", random_state=0),
    "standard_scaler": covary.StandardScaler,
    "table_encoder": lambda: covary.TableEncoder(add_indicator=True),
    "qda": lambda: covary.QuadraticDiscriminantAnalysis(pooling=0.3, shrinkage=0.1),
    "tree": lambda: covary.DecisionTreeClassifier(max_depth=6),
    "svc": lambda: covary.SVC(tol=1e-12),
    "svc_probabilities": lambda: covary.SVC(probability=True, tol=1e-5, random_state=0),
    "linear_svc": lambda: covary.LinearSVC(C=0.1, intercept_scaling=np.inf, tol=1e-8),
    "network": lambda: covary.MLPClassifier(
        (20, 7), "tanh", tol=1, n_iter_no_change=2, random_state=0
    ),
}
LISTED = {type(make()) for make in MAKERS.values()}
MAKERS |= {kind.__name__: partial(with_defaults, kind) for kind in KINDS if kind not in LISTED}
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
    "impute",
    "squared_distances",
    "uncertainty",
]


def takes_gaps(model):
    return any(
        hasattr(model, name) for name in ("impute", "uncertainty", "rules", "with_std", "fill")
    )


def is_weighted(model):
    return "sample_weight" in inspect.signature(model.fit).parameters


def each(holds):
    chosen = {name: make for name, make in MAKERS.items() if holds(make())}
    return pytest.mark.parametrize("make", chosen.values(), ids=chosen)


each_estimator = each(lambda model: True)
each_weighted = each(is_weighted)
#: Batches and folds are drawn from the rows, so copies of a row would part company.
each_weighted_exactly = each(
    lambda model: (
        is_weighted(model)
        and not hasattr(model, "dropout")
        and not getattr(model, "probability", False)
    )
)
each_stream = each(lambda model: hasattr(model, "partial_fit"))
each_without_gaps = each(lambda model: not takes_gaps(model))
each_with_gaps = each(takes_gaps)
each_scorer = each(lambda model: any(hasattr(model, name) for name in SCORERS))
#: The shared data has clusters, not factors or one sheet.
any_factors = pytest.mark.filterwarnings(
    "ignore::covary.HeywoodWarning",
    "ignore::covary.IdentificationWarning",
    "ignore::covary.DisconnectedWarning",
    "ignore::covary.CollapseWarning",
)


def affordable(make, X, y):
    """Fewer rows for the methods that work on every pair."""
    most = 700 if hasattr(make(), "metric") or hasattr(make(), "kernel") else None
    return X[:most], y[:most]


def blobs(rows=90, cols=5, groups=3, seed=0, spread=3):
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % groups
    return rng.normal(size=(rows, cols)) + spread * rng.normal(size=(groups, cols))[y], y


def scores(model, X):
    """Or the tree, of a model that scores no new rows."""
    found = {name: getattr(model, name)(X) for name in SCORERS if hasattr(model, name)}
    return found or {"tree": model.linkage_matrix_}


def main_scorer(model):
    names = "transform", "predict_proba", "decision_function", "predict"
    return next(getattr(model, name) for name in names if hasattr(model, name))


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


def factor_data(rows=300, cols=10, factors=3, seed=0, gaps=0.0):
    """Rows from a factor model, in units of each column's own, with a share of NaN."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, factors)) @ rng.normal(size=(factors, cols))
    X += rng.normal(size=X.shape) * rng.uniform(0.7, 1.5, cols)
    X = X * rng.uniform(0.5, 2, cols) + rng.normal(size=cols)
    return np.where(rng.random(X.shape) < gaps, np.nan, X)


def assert_same_factors(loadings, expected, atol):
    """Up to the order and signs of the columns."""
    expected = np.asarray(expected)
    matches = np.abs(np.linalg.pinv(expected) @ loadings).argmax(axis=1)
    assert_same_up_to_sign(loadings[:, matches].T, expected.T, atol)


def hidden_ring(rows=500, seed=0):
    """A ring among 8 columns of noise, rotated; and the ring alone."""
    rng = np.random.default_rng(seed)
    X, angles = rng.normal(size=(rows, 10)), rng.uniform(0, 2 * np.pi, rows)
    X[:, :2] = 2**0.5 * np.c_[np.cos(angles), np.sin(angles)] + 0.1 * X[:, :2]
    return X @ np.linalg.qr(rng.normal(size=(10, 10)))[0], X[:, :2]


def mixed_table(rows=400, seed=0):
    """Columns of every kind, and labels that two of them predict."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    columns = {
        "age": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows) + 6 * y),
        "income": 1e4 * (rng.normal(size=rows) - 6 * y),
        "city": np.array(["Ayr", "Bath", "Cork", None])[rng.integers(4, size=rows)],
        "grade": pd.Categorical.from_codes(rng.integers(3, size=rows), ["low", "mid", "top"], True),
        "member": rng.random(rows) < 0.3,
        "same": 1,
    }
    return pd.DataFrame(columns), np.array(["p", "q", "r"])[y]
