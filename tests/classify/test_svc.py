import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear, minimize
from sklearn import svm
from sklearn.metrics.pairwise import pairwise_kernels

from covary import SVC, ConvergenceWarning, LinearSVC
from helpers import blobs


def violation(model, K, y, prices):
    """Of the optimality conditions, recomputed."""
    signs, multipliers = 2.0 * y - 1, np.zeros(len(y))
    multipliers[model.support_] = model.dual_coef_[0]
    assert abs(multipliers.sum()) < 1e-9 * np.max(prices)
    assert ((multipliers * signs >= 0) & (multipliers * signs <= prices)).all()
    gradient = signs - K @ multipliers
    rises, falls = multipliers < prices * y, multipliers > prices * (y - 1)
    return gradient[rises].max() - gradient[falls].min()


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid", "precomputed"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("cols", [3, 70])
def test_solutions_are_libsvms(kernel, classes, cols):
    X, y = blobs(700, cols, classes, spread=1.2 / cols**0.5)
    X = pairwise_kernels(X, metric="laplacian") if kernel == "precomputed" else X + 0.3
    options = {"kernel": kernel, "C": 0.3, "tol": 1e-7, "class_weight": {0: 2}}
    if kernel == "sigmoid":  # Small enough that the problem is all but convex.
        options |= {"gamma": 0.03 / cols, "coef0": -0.5, "C": 9}
    ours, theirs = SVC(**options).fit(X, y), svm.SVC(**options).fit(X, y)
    for shape in "ovo", "ovr":
        ours.decision_function_shape = theirs.decision_function_shape = shape
        assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.support_, theirs.support_)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)
    if kernel == "linear":
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
        assert_allclose(ours.margin_, 2 / np.linalg.norm(ours.coef_, axis=1))


@given(st.integers(0, 999), st.sampled_from([0.01, 1, 300, 1e6]), st.sampled_from([2, 9, 60]))
def test_optimality_holds_in_double_precision(seed, C, cols):
    rng = np.random.default_rng(seed)
    X, y = blobs(rng.integers(4, 150 if C > 300 else 1500), cols, 2, seed, spread=cols**-0.5)
    weights = rng.integers(1, 4, len(y))
    options = {"gamma": (20 if C > 300 else 1) / cols, "shrinking": seed % 4 > 0}
    model = SVC(C=C, cache_size=[200, 0.1][seed % 2], **options)
    model.fit(X.astype([np.float32, float][seed % 3 > 0]), y, weights)
    X = X.astype([np.float32, float][seed % 3 > 0]).astype(float)
    found = violation(model, pairwise_kernels(X, metric="rbf", gamma=model.gamma_), y, C * weights)
    assert found <= 1e-3 + 1e-7
    assert model.violation_ == pytest.approx(max(found, 0), abs=1e-7)


@pytest.mark.parametrize("cols", [4, 80])
def test_a_large_problem_has_libsvms_dual_objective(cols):
    X, y = blobs(4000, cols, 2, spread=1.5 / cols**0.5)

    def objective(model):
        K = pairwise_kernels(model.support_vectors_, metric="rbf", gamma=1 / cols)
        return (
            np.abs(model.dual_coef_).sum() - (model.dual_coef_ @ K @ model.dual_coef_.T).item() / 2
        )

    ours, theirs = (objective(kind(C=5, gamma="auto").fit(X, y)) for kind in (SVC, svm.SVC))
    assert ours == pytest.approx(theirs, rel=1e-6)


def test_probabilities_are_calibrated(rng):
    y = rng.integers(0, 3, 6000)
    X = rng.normal(size=(6000, 3)) + 1.5 * np.eye(3)[y]
    model = SVC(kernel="linear", probability=True, random_state=0).fit(X[:3000], y[:3000])
    truth = np.exp(1.5 * X) / np.exp(1.5 * X).sum(axis=1, keepdims=True)
    assert np.abs(model.predict_proba(X) - truth).mean() < 0.02
    assert not hasattr(SVC().fit(X[:99], y[:99]), "predict_proba")
    with pytest.raises(ValueError, match="probability=True"):
        SVC(costs=1 - np.eye(3)).fit(X, y)


def test_tiny_classes_are_not_calibrated_upside_down():
    X, y = np.c_[[0, 1, 10, 11]], [0, 0, 1, 1]
    assert SVC(probability=True).fit(X, y).predict(X).tolist() == y


def test_an_endless_problem_ends_with_a_status():
    with pytest.warns(ConvergenceWarning, match="standardise"):
        assert SVC(kernel="linear").fit(np.c_[[0, 1e6, 2e6, 3e6]], [0, 1, 0, 1]).fit_status_ == 1


@pytest.mark.parametrize("probability", [False, True])
def test_a_class_of_zero_weight(probability):
    X = np.c_[[0, 1, 10, 11, 20, 21]]
    model = SVC(kernel="linear", probability=probability)
    model.fit(X, [0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 1, 1])
    assert model.predict(X).tolist() == [1, 1, 1, 1, 2, 2]
    assert model.support_.tolist() == [3, 4]


def primal(coef, intercept, X, y, model, weights=1):
    slacks = np.maximum(0, 1 - (2 * y - 1) * (X @ coef + intercept))
    penalty = coef @ coef + (intercept / model.intercept_scaling) ** 2
    return penalty / 2 + model.C * np.sum(weights * slacks ** (1 if model.loss == "hinge" else 2))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("shape", [(9, 1), (200, 5), (60, 300), (300, 200), (9000, 6)])
@pytest.mark.parametrize(
    "options", [{}, {"fit_intercept": False, "C": 0.05}, {"intercept_scaling": 5}], ids=str
)
def test_linear_machines_reach_liblinears_objective(loss, shape, options, rng):
    X, y = blobs(*shape, spread=1.5 / shape[1] ** 0.5)
    X, weights = X + 0.5, rng.integers(1, 3, len(y))
    ours = LinearSVC(loss=loss, **options).fit(X, y, weights)
    theirs = svm.LinearSVC(loss=loss, tol=1e-6, max_iter=3000, **options).fit(X, y, weights)
    for k in range(3):
        least = primal(
            theirs.coef_[k], (theirs.intercept_ + np.zeros(3))[k], X, y == k, ours, weights
        )
        found = primal(ours.coef_[k], ours.intercept_[k], X, y == k, ours, weights)
        assert found < least * (1 + (2e-6 if loss == "hinge" else 2e-8))
        assert ours.objective_[k] == pytest.approx(found)
    assert_allclose(ours.decision_function(X), X @ ours.coef_.T + ours.intercept_, atol=1e-9)
    assert_array_equal(ours.predict(X), ours.decision_function(X).argmax(axis=1))


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_linear_machines_converge_on_unscaled_columns(loss, cancer):
    X, y = cancer[0] * 10.0 ** (np.arange(30) % 5), cancer[1]
    model, deviations = LinearSVC(loss=loss).fit(X, y), X.std(axis=0)

    def moved(step):
        coef = model.coef_[0] + step[1:] / deviations
        return primal(
            coef, model.intercept_[0] + step[0] - step[1:] / deviations @ X.mean(0), X, y, model
        )

    assert minimize(moved, np.zeros(31), options={"maxiter": 20}).fun > model.objective_[0] * (
        1 - 2e-6
    )


def test_the_hinge_with_a_free_intercept_is_the_linear_kernels():
    X, y = blobs(300, 4, 2, spread=0.7)
    model = LinearSVC(loss="hinge", intercept_scaling=np.inf, tol=1e-8).fit(X + 1e6, y)
    assert_allclose(model.coef_, SVC(kernel="linear", tol=1e-9).fit(X, y).coef_, atol=1e-5)


def test_the_hinge_takes_few_steps_when_the_margin_holds_a_row_for_each_column(rng):
    X, y = rng.normal(size=(3000, 90)), rng.integers(2, size=3000)
    model = LinearSVC(loss="hinge", max_iter=100).fit(X, y)  # Not converging would warn.
    rows = np.c_[X, np.ones(3000)] * (2 * y - 1)[:, None]
    normal = np.append(model.coef_, model.intercept_)
    slacks = 1 - rows @ normal
    is_near = abs(slacks) < 1e-3
    multipliers = 1.0 * ((slacks > 0) & ~is_near)
    multipliers[is_near] = lsq_linear(rows[is_near].T, normal - multipliers @ rows, (0, 1)).x
    dual = multipliers.sum() - np.sum((multipliers @ rows) ** 2) / 2
    assert normal @ normal / 2 + slacks.clip(0).sum() == pytest.approx(dual, rel=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, float])
def test_wide_rows_are_optimal_in_double_precision(dtype):
    X, y = blobs(1500, 300, 2, spread=0.03)
    X = X.astype(dtype)
    model = SVC(C=3).fit(X, y)
    kernel = pairwise_kernels(X.astype(float), metric="rbf", gamma=model.gamma_)
    assert model.violation_ == pytest.approx(
        violation(model, kernel, y, np.full(1500, 3)), abs=1e-9
    )
    assert model.violation_ <= 1e-3


def test_a_hard_margin_between_classes_that_overlap_warns():
    with pytest.warns(ConvergenceWarning, match="lower C"):
        SVC(kernel="linear", C=np.inf).fit([[0], [1], [2], [3]], [0, 1, 0, 1])


@pytest.mark.parametrize("C", [0.1, 30])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_linear_kernel_converges_on_unscaled_columns(C, weighted, cancer, rng):
    X, y = cancer
    weights = rng.integers(1, 4, len(y)) if weighted else np.ones(len(y))
    model, centred = SVC(kernel="linear", C=C).fit(X, y, weights), X - X.mean(axis=0)
    assert violation(model, centred @ centred.T, y, C * weights) <= 1.001e-3
    assert model.n_iter_[0] < 100_000


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_separable_classes_at_a_high_price_reach_the_hard_margin(loss):
    X, y = blobs(2000, 60, 2)
    model = LinearSVC(loss=loss, C=100, intercept_scaling=np.inf, tol=1e-8).fit(X, y)
    hard = svm.SVC(kernel="linear", C=1e6, tol=1e-8).fit(X, y)
    assert_allclose(model.coef_, hard.coef_, atol=1e-3 * abs(hard.coef_).max())
    assert model.n_iter_ < 100
