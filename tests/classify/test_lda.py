import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as SklearnLDA

from covary import LinearDiscriminantAnalysis as LDA
from covary import NotFittedError, RankWarning
from helpers import assert_same_scores, assert_same_up_to_sign, blobs, scores


def pooled(X, y):
    means = np.array([X[y == label].mean(axis=0) for label in np.unique(y)])
    return means, (X - means[y]).T @ (X - means[y]) / (len(X) - len(means))


def assert_is_the_bayes_rule(model, X, y, covariance):
    squares = cdist(X, pooled(X, y)[0], "mahalanobis", VI=np.linalg.inv(covariance)) ** 2
    expected = softmax(np.log(np.bincount(y)) - squares / 2, axis=1)
    assert_allclose(model.covariance_, covariance, atol=1e-11)
    assert_allclose(model.mahalanobis(X), squares, 1e-8, 1e-10)
    assert_allclose(model.predict_proba(X), expected, atol=1e-9)
    assert_array_equal(model.predict(X), expected.argmax(axis=1))
    identity = np.eye(model.scalings_.shape[1])
    assert_allclose(model.scalings_.T @ covariance @ model.scalings_, identity, atol=1e-8)


@pytest.mark.parametrize(("cost", "errors"), [(1, (18, 2)), (2, (16, 2))])
def test_breast_cancer_costs(cancer, cost, errors):
    X, y = cancer
    found = LDA(costs=[[0, cost], [1, 0]]).fit(X, y).predict(X)
    assert ((found[y == 0] == 1).sum(), (found[y == 1] == 0).sum()) == errors


@pytest.mark.parametrize("name", ["lda_landsat", "lda_landsat_priors"])
def test_equals_mass(landsat, landsat_test, from_r, name):
    expected, (X, y) = from_r[name], landsat_test
    model = LDA(priors=expected["prior"] if "priors" in name else None).fit(*landsat)
    assert (model.predict(X) != y).sum() == expected["errors"]
    assert_allclose(model.predict_proba(X[:5]), expected["posterior"], rtol=1e-9)
    assert_same_up_to_sign(model.scalings_.T, expected["scaling"], 1e-11)
    assert_allclose(model.explained_variance_ratio_, expected["trace"], rtol=1e-10)


@pytest.mark.parametrize("classes", [2, 4])
def test_coefficients_are_centred_as_sklearns(classes):
    X, y = blobs(200, 6, classes, spread=1)
    ours, theirs = LDA().fit(X, y), SklearnLDA(store_covariance=True).fit(X, y)
    ratio = np.trace(theirs.covariance_) / np.trace(ours.covariance_)
    assert ratio == pytest.approx((200 - classes) / 200)
    assert_allclose(
        ours.coef_ / np.abs(ours.coef_).max(), theirs.coef_ / np.abs(theirs.coef_).max()
    )
    assert_allclose(ours.xbar_, theirs.xbar_)
    assert_allclose(ours.decision_function(X), (X @ ours.coef_.T + ours.intercept_).squeeze())
    assert_allclose(ours.transform(X), (X - ours.xbar_) @ ours.scalings_)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


@given(
    st.integers(1, 60), st.integers(2, 12), st.sampled_from([None, 0.3, 1]), st.sampled_from("CF")
)
def test_is_the_bayes_rule(cols, classes, shrinkage, order):
    X, y = blobs(150, cols, classes, seed=cols, spread=0.5)
    covariance, amount = pooled(X, y)[1], shrinkage or 0
    covariance = (1 - amount) * covariance + amount * np.trace(covariance) / cols * np.eye(cols)
    model = LDA(shrinkage=shrinkage).fit(np.asarray(X, order=order), y)
    assert_is_the_bayes_rule(model, X, y, covariance)


@pytest.mark.parametrize(("rows", "cols"), [(300, 10), (60, 40), (30, 100)])
def test_automatic_shrinkage_is_ledoit_wolf_within_each_class(rng, rows, cols):
    X, y = blobs(rows, cols, spread=0.3)
    X = (X + rng.normal(size=(rows, 1))) * np.arange(1, cols + 1)
    scatter, amounts = 0, []
    for part in (X[y == label] for label in range(3)):
        shrunk, amount = ledoit_wolf(part / part.std(axis=0))
        scatter += len(part) * shrunk * np.outer(part.std(axis=0), part.std(axis=0))
        amounts.append(amount)
    model = LDA(shrinkage="auto").fit(X, y)
    assert_allclose(model.shrinkage_, amounts)
    assert_is_the_bayes_rule(model, X, y, scatter / (rows - 3))


def test_more_columns_than_rows():
    X, y = blobs(30, 200, spread=0.3)
    with pytest.warns(RankWarning, match="rank 27"):
        model = LDA().fit(X, y)
    theirs = SklearnLDA().fit(X, y)
    assert_allclose(model.coef_ / model.coef_.max(), theirs.coef_ / theirs.coef_.max(), atol=1e-9)
    covariance = pooled(X, y)[1]
    covariance = 0.8 * covariance + 0.2 * np.trace(covariance) / 200 * np.eye(200)
    assert_is_the_bayes_rule(LDA(shrinkage=0.2).fit(X, y), X, y, covariance)


def test_harmless_singularity_changes_nothing():
    X, y = blobs(spread=1)
    padded = np.column_stack([X, X[:, 0] - 2 * X[:, 1], np.full(len(X), 0.1)])
    model = LDA().fit(padded, y)
    assert model.rank_ == 5
    assert_allclose(model.predict_proba(padded), LDA().fit(X, y).predict_proba(X), atol=1e-11)
    X, y = load_digits(return_X_y=True)
    assert_array_equal(LDA().fit(X, y).predict(X), SklearnLDA().fit(X, y).predict(X))


def test_a_perfect_separator_is_never_dropped():
    X, y = pd.DataFrame([[0, 1], [0, 2], [1, 1], [1, 2]], columns=["age", "x"]), [0, 0, 1, 1]
    with pytest.warns(RankWarning, match="column 'age', alone or with others, is constant"):
        assert LDA().fit(X, y).score(X, y) == 1
    assert LDA(shrinkage=0.1).fit(X, y).score(X, y) == 1
    X, y = blobs(spread=0)
    for separator, shrinkage in [(y, "auto"), (y * 1e-9, None), (X[:, 0] + y, None)]:
        leaky = np.c_[X, separator]
        with pytest.warns(RankWarning, match="column [05], alone"):
            assert LDA(shrinkage=shrinkage).fit(leaky, y).score(leaky, y) == 1


def test_priors_move_only_the_intercept():
    X, y = np.array([[0], [2], [4], [6], [8], [10]]), [0, 0, 1, 1, 1, 1]
    plain, changed = LDA().fit(X, y), LDA(priors=[0.9, 0.1]).fit(X, y)
    assert_allclose(changed.coef_, plain.coef_)
    assert_allclose(changed.intercept_ - plain.intercept_, np.log(1 / 9) - np.log(2))


@given(st.integers(0, 1000))
def test_predicts_the_class_of_least_expected_cost(seed):
    X, y = blobs(200, 3, 4, spread=1)
    costs = np.random.default_rng(seed).uniform(-1, 5, (4, 4))
    model = LDA(costs=costs).fit(X, y)
    assert_array_equal(model.predict(X), (model.predict_proba(X) @ costs).argmin(axis=1))
    assert_array_equal(model.predict_proba(X), LDA().fit(X, y).predict_proba(X))


def test_log_probabilities_do_not_underflow():
    X, y = blobs(groups=2)
    model = LDA().fit(X, y)
    assert_allclose(model.predict_log_proba(X * 1e4) @ [-1, 1], model.decision_function(X * 1e4))


def test_a_class_without_weight_is_never_predicted():
    X, y = np.array([[0], [1], [10], [11], [20], [21]]), [0, 0, 1, 1, 2, 2]
    model = LDA().fit(X, y, sample_weight=[0, 0, 1, 1, 1, 1])
    assert_array_equal(model.predict(X), [1, 1, 1, 1, 2, 2])
    assert_array_equal(model.predict_proba(X)[:, 0], 0)


def test_units_and_offsets_change_nothing(cancer):
    X, y = cancer
    changed = (X + 1000 * X.std(axis=0)) * np.logspace(-40, 40, 30)
    assert_same_scores(scores(LDA().fit(changed, y), changed), scores(LDA().fit(X, y), X), 1e-8)


@pytest.mark.parametrize("noise", [1, 1e-3])
def test_float32_keeps_its_accuracy_when_ill_conditioned(rng, noise):
    X, y = blobs(20000, 12, spread=0.3)
    X[:, 0] = X[:, 1] + noise * rng.normal(size=len(X))
    X = X.astype(np.float32)
    expected = LDA().fit(X.astype(float), y).coef_
    assert_allclose(LDA().fit(X, y).coef_, expected, atol=1e-5 * np.abs(expected).max())


def test_leave_one_out_equals_mass(cancer, from_r):
    (X, y), expected = cancer, from_r["lda_cancer_left_out"]
    predictions, probabilities = LDA().leave_one_out(X, y)
    assert (predictions != y).sum() == expected["errors"]
    assert_allclose(probabilities[:60, 0], expected["malignant"], rtol=1e-8)


@pytest.mark.parametrize("case", ["plain", "weights", "lone class", "lone value"])
def test_leave_one_out_equals_refitting(rng, case):
    X, y = blobs(40, 4, spread=0.7)
    weights = rng.integers(0, 4, 40) if case == "weights" else np.ones(40)
    if case == "lone class":
        y[y == 2], y[0] = 1, 2
    if case == "lone value":
        X[1:, 3] = 0
    model = LDA(priors=[0.5, 0.3, 0.2], costs=[[0, 1, 1], [4, 0, 1], [1, 1, 0]])
    predictions, probabilities = model.leave_one_out(X, y, weights)
    for row in range(40):
        model.fit(X, y, np.maximum(0, weights - (np.arange(40) == row)))
        assert_allclose(probabilities[row], model.predict_proba(X[[row]])[0], atol=1e-10)
        assert predictions[row] == model.predict(X[[row]])[0]


@pytest.mark.parametrize(("cols", "shrinkage"), [(5, None), (50, None), (200, 0.4)])
@pytest.mark.parametrize("chunks", [2, 9, 90])
def test_partial_fit_equals_fit_on_chunks_that_lack_classes(cols, shrinkage, chunks):
    X, y = blobs(90, cols, spread=0.3)
    X, model = X + 1e4, LDA(shrinkage=shrinkage)
    for part in np.array_split(np.argsort(y), chunks):
        model.partial_fit(X[part], y[part], classes=[0, 1, 2])
    assert_same_scores(scores(model, X), scores(LDA(shrinkage=shrinkage).fit(X, y), X), 1e-8)


def test_partial_fit_explains_what_it_lacks():
    X, y = blobs()
    model = LDA().partial_fit(X[y == 0], y[y == 0], classes=[0, 1])
    with pytest.raises(NotFittedError, match="at least 2 classes"):
        model.predict(X)
    with pytest.raises(ValueError, match="label 2 at row 0, which is not one of the classes"):
        model.partial_fit(X[y == 2], y[y == 2])
    with pytest.raises(ValueError, match="needs all the rows at once"):
        LDA(shrinkage="auto").partial_fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": [0.5, 0.5]}, "priors has 2 entries, but there are 3 classes"),
        ({"priors": [1, -1, 1]}, "priors must be finite and at least 0"),
        ({"priors": [0, 0, 0]}, "priors are all zero"),
        ({"priors": pd.Series([3, 2, 1], [2, 0, 1])}, r"must be in the order \[0, 1, 2\]"),
        ({"costs": np.eye(2)}, "costs is 2 x 2, but must be 3 x 3"),
        ({"costs": np.full((3, 3), np.inf)}, "costs contains infinity"),
        ({"n_components": 3}, "n_components=3 must be between 1 and"),
        ({"covariance_estimator": object()}, "use shrinkage instead"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        LDA(**options).fit(*blobs())
