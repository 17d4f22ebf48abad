import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_softmax
from sklearn import neural_network
from sklearn.linear_model import LogisticRegression

from covary import MLPClassifier
from helpers import blobs

pytestmark = pytest.mark.filterwarnings("ignore::covary.ConvergenceWarning")
ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "logistic": expit,
    "identity": np.array,
}


def log_shares(layers, X, activation):
    for layer in layers[:-1]:
        X = ACTIVATIONS[activation](X @ layer[:-1] + layer[-1])
    scores = X @ layers[-1][:-1] + layers[-1][-1]
    return log_softmax(scores if scores.shape[1] > 1 else np.c_[0 * scores, scores], axis=1)


def layers_of(model):
    return [np.vstack(pair) for pair in zip(model.coefs_, model.intercepts_, strict=True)]


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("classes", [2, 3])
def test_scores_and_a_step_follow_the_loss_by_finite_differences(activation, classes, rng):
    X, y = blobs(150, 3, classes, spread=0.5)
    weights = rng.integers(1, 4, 150)
    X = (X - np.average(X, axis=0, weights=weights)) / 2  # So that no column is moved or scaled.
    options = {"solver": "sgd", "momentum": 0, "learning_rate_init": 0.5, "alpha": 9}
    model = MLPClassifier((5, 18), activation, random_state=0, **options)
    before = layers_of(model.partial_fit(X, y, sample_weight=weights))
    assert_allclose(model.predict_log_proba(X), log_shares(before, X, activation), atol=1e-12)

    def loss():
        entropy = -weights @ log_shares(before, X, activation)[np.arange(150), y]
        return (entropy + 4.5 * sum(np.sum(layer[:-1] ** 2) for layer in before)) / weights.sum()

    after = layers_of(model.partial_fit(X, y, sample_weight=weights))
    assert model.loss_ == pytest.approx(loss(), rel=1e-5)
    for layer, moved in zip(before, after, strict=True):
        for place, value in np.ndenumerate(layer.copy()):
            sides = []
            for step in 1e-7, -1e-7, 0:
                layer[place] = value + step
                sides.append(loss())
            assert (value - moved[place]) / 0.5 == pytest.approx(
                (sides[0] - sides[1]) / 2e-7, abs=2e-6
            )


@pytest.mark.parametrize(
    "options", [{}, {"solver": "sgd"}, {"solver": "sgd", "nesterovs_momentum": False}], ids=str
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_passes_are_scikit_learns_from_the_same_start(options):
    X, y = blobs(450, 6, spread=0.5)
    X = (X - X.mean(axis=0)) / 2
    shared = {"shuffle": False, "warm_start": True, "max_iter": 1, "alpha": 0.1, **options}
    ours = MLPClassifier((30,), "tanh", random_state=0, **shared).fit(X, y)
    theirs = neural_network.MLPClassifier((30,), "tanh", **shared).fit(X, y)
    theirs.coefs_, theirs.intercepts_ = ours.coefs_, ours.intercepts_
    for model in ours, theirs:
        model.set_params(max_iter=8, learning_rate_init=0.02).fit(X, y)
    assert_allclose(ours.loss_curve_[1:], theirs.loss_curve_[1:], rtol=1e-5)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


def test_lbfgs_with_no_hidden_layer_is_logistic_regression_in_the_datas_units():
    X, y = blobs(500, 4, spread=0.5)
    X = X * [1, 5, 0.5, 30] + 100
    model = MLPClassifier((), solver="lbfgs", alpha=20, tol=1e-7, random_state=0).fit(X, y)
    expected = LogisticRegression(alpha=20, tol=1e-10, solver="newton-cholesky").fit(X, y)
    assert model.converged_
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=2e-3)


def test_landsat_is_learnt_unscaled(landsat, landsat_test):
    assert MLPClassifier(random_state=0).fit(*landsat).score(*landsat_test) > 0.89


def test_dropout_curbs_overfitting_and_is_off_in_scoring():
    X, y = blobs(1100, 30, spread=0.2)
    plain, dropped = (
        MLPClassifier(dropout=share, random_state=0).fit(X[:100], y[:100]) for share in (0, 0.9)
    )
    held_out = [
        -model.predict_log_proba(X)[np.arange(1100), y][100:].mean() for model in (plain, dropped)
    ]
    assert held_out[1] < 0.9 * held_out[0]
    assert_allclose(dropped.predict_log_proba(X), log_shares(layers_of(dropped), X, "relu"))


def test_early_stopping_keeps_the_best_pass():
    X, y = blobs(600, 20, spread=0.3)
    options = {"early_stopping": True, "learning_rate_init": 0.01, "random_state": 0}
    model = MLPClassifier(**options).fit(X, y)
    assert model.n_iter_ == np.argmax(model.validation_scores_) + 12
    best = model.n_iter_ - int(np.argmax(model.validation_scores_[::-1]))  # The last of equals.
    assert_array_equal(model.coefs_[0], MLPClassifier(max_iter=best, **options).fit(X, y).coefs_[0])


def test_partial_fits_are_the_passes_of_one_fit():
    X, y = blobs(500)
    model = MLPClassifier(shuffle=False, random_state=0, max_iter=3)
    expected = MLPClassifier(**model.get_params()).fit(X, y)
    assert (
        model.partial_fit(X, y).partial_fit(X, y).partial_fit(X, y).loss_curve_
        == expected.loss_curve_
    )


def test_schedules():
    X, y = blobs(300, spread=1)
    constant, falling, adaptive = (
        MLPClassifier(9, solver="sgd", learning_rate=name, tol=0.01, random_state=0).fit(X, y)
        for name in ("constant", "invscaling", "adaptive")
    )
    assert falling.loss_ > constant.loss_ > adaptive.loss_
    assert adaptive.n_iter_ > constant.n_iter_ + 50


@pytest.mark.parametrize(
    "options", [{"solver": "sgd", "learning_rate_init": 1e3}, {"learning_rate_init": 1e9}]
)
def test_divergence_says_what_to_change_and_loses_nothing(options):
    X, y = blobs(1000, spread=0.3)
    model = MLPClassifier(max_iter=20, random_state=0).fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=r"diverged.*lower learning_rate_init"):
        model.set_params(**options).fit(X, y)
    assert_array_equal(model.predict_proba(X), before)
