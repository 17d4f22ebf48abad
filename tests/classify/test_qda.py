import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import multivariate_normal

from covary import LinearDiscriminantAnalysis
from covary import QuadraticDiscriminantAnalysis as QDA
from helpers import blobs

shares = st.sampled_from([0.0, 0.3, 1.0])


def test_landsat_errors(landsat, landsat_test):
    assert (QDA().fit(*landsat).predict(landsat_test[0]) != landsat_test[1]).sum() == 304


def test_posteriors_and_leave_one_out_are_rs(cancer, from_r):
    X, y = cancer[0][:, :6], cancer[1]
    assert_allclose(QDA(priors=[0.3, 0.7]).fit(X, y).predict_proba(X)[::40, 0], from_r["qda"], 1e-7)
    assert_allclose(QDA().leave_one_out(X, y).probabilities[::40, 0], from_r["qda_left_out"], 1e-7)


@given(shares, shares, shares, st.integers(1, 20))
def test_regularisation_follows_its_formula(pooling, shrinkage, ridge, cols):
    X, y = blobs(100, cols, spread=1)
    model = QDA(pooling=pooling, shrinkage=shrinkage, reg_param=ridge).fit(X, y)
    groups = [X[y == k] for k in range(3)]
    own = [np.atleast_2d(np.cov(rows.T)) for rows in groups]
    pooled = sum((len(rows) - 1) * S for rows, S in zip(groups, own, strict=True)) / 97
    logs = []
    for k, rows in enumerate(groups):
        S = (1 - pooling) * own[k] + pooling * pooled
        S = (1 - shrinkage) * S + shrinkage * np.trace(S) / cols * np.eye(cols)
        S = (1 - ridge) * S + ridge * np.eye(cols)
        assert_allclose(
            model.rotations_[k] * model.scalings_[k] @ model.rotations_[k].T, S, atol=1e-12
        )
        logs.append(multivariate_normal(rows.mean(axis=0), S).logpdf(X) + np.log(len(rows) / 100))
    assert_allclose(model.predict_proba(X), softmax(logs, axis=0).T, atol=1e-10)
    assert_allclose(model.decision_function(X), np.transpose(logs) + cols * np.log(2 * np.pi) / 2)


def test_whole_pooling_is_linear_analysis():
    X, y = blobs(spread=1)
    expected = LinearDiscriminantAnalysis().fit(X, y).predict_proba(X)
    assert_allclose(QDA(pooling=1).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("options", [{}, {"pooling": 0.4}, {"pooling": 0.9, "reg_param": 0.2}])
def test_leave_one_out_equals_refits(options, rng):
    X, y = blobs(45, 3, spread=1)
    weights = rng.integers(1, 4, 45)
    model = QDA(priors=[0.2, 0.3, 0.5], costs=[[0, 5, 1], [1, 0, 1], [1, 1, 0]], **options)
    found = model.leave_one_out(X, y, weights)
    for row in range(45):
        model.fit(X, y, weights - (np.arange(45) == row))
        assert_allclose(found.probabilities[row], model.predict_proba(X[[row]])[0], atol=1e-10)
        assert found.predictions[row] == model.predict(X[[row]])[0]


def test_chunks_that_lack_classes_equal_one_fit():
    X, y = blobs()
    X, model = X + 1e6, QDA()
    for chunk in np.array_split(np.argsort(y), 11):
        model.partial_fit(X[chunk], y[chunk], classes=[0, 1, 2])
    assert_allclose(model.covariance_, QDA().fit(X, y).covariance_, atol=1e-8)


def test_automatic_shrinkage_is_ldas_and_does_not_depend_on_the_units():
    X, y = blobs(30, 20)
    units, model = 10.0 ** np.arange(-10, 10), QDA(shrinkage="auto")
    expected = model.fit(X, y).predict_log_proba(X)
    assert_allclose(
        model.shrinkage_, LinearDiscriminantAnalysis(shrinkage="auto").fit(X, y).shrinkage_
    )
    assert_allclose(model.fit(X * units, y).predict_log_proba(X * units), expected, atol=1e-8)


def test_a_singular_class_is_named():
    X, y = blobs()
    frame, labels = pd.DataFrame(X, columns=list("abcde")), np.array(["x", "y", "z"])[y]
    for column, cause in (0.0, "is constant"), (frame.a - frame.b, "follows"):
        with pytest.raises(ValueError, match=f"class 'y' is singular: column 'd' {cause}"):
            QDA().fit(frame.assign(d=frame.d.mask(y == 1, column)), labels)
    with pytest.raises(ValueError, match=r"class 'x' is singular: it has \d sample"):
        QDA().fit(frame[:9], labels[:9])


def test_a_zero_prior_is_never_predicted():
    X, y = blobs()
    model = QDA(priors=[0, 1, 1]).fit(X, y)
    assert_array_equal(model.predict_proba(X)[:, 0], 0)
    assert 0 not in model.predict(X)
