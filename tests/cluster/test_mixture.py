import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn import mixture

from covary import (
    CollapseWarning,
    ConvergenceWarning,
    GaussianMixture,
    ModelBasedClustering,
    RankWarning,
    adjusted_rand_score,
)
from helpers import blobs

MODELS = ["EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE"]
MODELS += ["VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"]
few_steps = pytest.mark.filterwarnings(
    "ignore::covary.ConvergenceWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)


@pytest.fixture
def tumours(cancer):
    X = cancer[0][:, [0, 1, 4, 7]] * [1, 1, 100, 100]
    return X, 1 * (X[:, 0] > 12) + (X[:, 0] > 16)


def log_terms(X, weights, means, covariances):
    """Rows x components, from each row's observed cells."""
    terms = np.zeros((len(X), len(means)))
    for pattern in np.unique(~np.isnan(X), axis=0):
        rows = (~np.isnan(X) == pattern).all(axis=1)
        for k, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
            if pattern.any():
                normal = multivariate_normal(mean[pattern], covariance[np.ix_(pattern, pattern)])
                terms[rows, k] = normal.logpdf(X[rows][:, pattern])
    return terms + np.log(weights)


def terms_of(model, X):
    return log_terms(X, model.weights_, model.means_, model.covariances_)


@pytest.mark.parametrize("name", MODELS)
def test_m_step_and_optimum_are_mclusts(name, tumours, from_r):
    (X, groups), expected = tumours, from_r["mclust"][name]
    model = GaussianMixture(3, covariance_type=name, init_params=groups, max_iter=0).fit(X)
    theirs = np.reshape(expected["covariances"], (3, 4, 4))
    assert model.n_parameters_ == expected["parameters"]
    model_of_r = log_terms(X, model.weights_, model.means_, theirs)
    gain = (terms_of(model, X) - model_of_r)[np.arange(len(X)), groups].sum()
    assert gain > -1e-7
    if name != "VVE":  # There mclust's own iteration stops short of the maximum.
        assert_allclose(model.covariances_, theirs, rtol=1e-5, atol=1e-5)
    model.set_params(max_iter=10_000, tol=1e-13).fit(X)
    assert model.log_likelihood_ > expected["log_likelihood"] - 1e-5
    assert name == "VVE" or model.log_likelihood_ < expected["log_likelihood"] + 1e-5


@few_steps
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("algorithm", "gaps"), [("em", 0), ("em", 0.2), ("cem", 0)])
def test_the_objective_never_falls_and_the_constraints_hold(name, algorithm, gaps, rng):
    X = blobs(400, 5, spread=0.7)[0] @ rng.normal(size=(5, 5))
    X[rng.random(X.shape) < gaps] = np.nan
    options = {"covariance_type": name, "algorithm": algorithm, "tol": 0, "max_iter": 25}
    model = GaussianMixture(3, random_state=0, **options).fit(X)
    assert np.diff(model.lower_bounds_).min() > -1e-12
    covariances = model.covariances_
    values = np.linalg.eigvalsh(covariances)
    volumes = np.exp(np.log(values).mean(axis=1, keepdims=True))
    shapes, product = np.sort(values / volumes), covariances[0] @ covariances[1]
    assert np.allclose(volumes, volumes[0]) == (name[0] == "E")
    assert np.allclose(shapes, shapes[0]) == (name[1] != "V")
    assert np.allclose(product, product.T) == (name[2] != "V")
    assert_allclose(model.score_samples(X), logsumexp(terms_of(model, X), axis=1), atol=1e-10)


@few_steps
@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("cols", [1, 2, 4, 5, 8, 16, 27, 70])
def test_steps_and_scores_are_scikit_learns(kind, cols):
    X = blobs(1001, cols, spread=1.5 / cols**0.5)[0]
    start = mixture.GaussianMixture(3, covariance_type=kind, max_iter=1, random_state=0).fit(X)
    options = {f"{name}_init": getattr(start, f"{name}_") for name in ("weights", "means")}
    options |= {"precisions_init": start.precisions_, "covariance_type": kind, "reg_covar": 1e-3}
    ours, theirs = (
        library(3, max_iter=5, tol=0, **options).fit(X)
        for library in (GaussianMixture, mixture.GaussianMixture)
    )
    for name in "weights_", "means_", "covariances_", "precisions_cholesky_", "lower_bounds_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-8, 1e-9, err_msg=name)
    for name in "predict", "predict_proba", "score_samples", "score", "bic", "aic":
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), 1e-8, 1e-9, err_msg=name)


def test_criteria_and_uncertainty(tumours):
    X = tumours[0]
    model = GaussianMixture(3, covariance_type="VEV", random_state=0).fit(X)
    terms, penalty = terms_of(model, X), model.n_parameters_ * np.log(len(X))
    assert model.bic_ == model.bic(X) == pytest.approx(penalty - 2 * logsumexp(terms, 1).sum())
    assert model.icl_ == model.icl(X) == pytest.approx(penalty - 2 * terms.max(axis=1).sum())
    assert_allclose(model.uncertainty(X), 1 - model.predict_proba(X).max(axis=1))
    assert_array_equal(model.labels_, terms.argmax(axis=1))


@pytest.mark.parametrize("name", ["VVV", "VVI"])
def test_missing_cells_get_the_maximum_of_the_observed_likelihood(name, rng):
    X = blobs(150, 3, 2, spread=2)[0] @ rng.normal(size=(3, 3))
    X[rng.random(X.shape) < 0.2] = np.nan
    model = GaussianMixture(2, covariance_type=name, tol=1e-13, max_iter=5000, random_state=0)
    model.fit(X)

    def loss(step):
        roots = np.eye(3) + step[6:].reshape(2, 3, 3) * (1 if name == "VVV" else np.eye(3))
        covariances = roots @ model.covariances_ @ roots.mT
        terms = log_terms(X, model.weights_, model.means_ + step[:6].reshape(2, 3), covariances)
        return -logsumexp(terms, axis=1).sum()

    assert -loss(np.zeros(24)) == pytest.approx(model.log_likelihood_)
    assert -minimize(loss, np.zeros(24), options={"maxiter": 1}).fun < model.log_likelihood_ + 1e-7


@pytest.mark.parametrize("proportions", ["auto", "free"])
def test_cem_ends_at_a_partition_that_is_its_own_best(proportions, tumours):
    X = tumours[0]
    model = GaussianMixture(3, algorithm="cem", proportions=proportions, random_state=0).fit(X)
    groups = [X[model.labels_ == k] for k in range(3)]
    covariances = [np.cov(rows.T, bias=True) for rows in groups]
    assert_allclose(model.covariances_, covariances)
    weights = np.bincount(model.labels_) / len(X) if proportions == "free" else np.ones(3)
    terms = log_terms(X, weights, [rows.mean(axis=0) for rows in groups], covariances)
    assert_array_equal(terms.argmax(axis=1), model.labels_)
    assert model.classification_log_likelihood_ == pytest.approx(terms.max(axis=1).sum())


def test_landsat_reaches_the_known_likelihoods(landsat):
    em = GaussianMixture(3, tol=1e-7, max_iter=500, random_state=0).fit(landsat[0])
    assert em.log_likelihood_ > -436_744.75
    for count, known in (3, -432_111.28), (6, -421_442.94):
        model = GaussianMixture(count, algorithm="genetic", random_state=count).fit(landsat[0])
        assert model.classification_log_likelihood_ > known


def test_genetic_search_of_many_rows_finds_groups_that_one_start_misses():
    X, y = blobs(30_000, 2, 12, spread=40)
    options = {"init_params": "random_from_data", "random_state": 0}
    assert (
        adjusted_rand_score(y, GaussianMixture(12, algorithm="cem", **options).fit_predict(X))
        < 0.95
    )
    model = GaussianMixture(12, algorithm="genetic", **options)
    assert adjusted_rand_score(y, model.fit_predict(X)) > 0.98


@pytest.mark.parametrize(
    "start", ["kmeans", "k-means++", "random", "random_from_data", "agglomerative"]
)
def test_every_start_finds_clear_groups(start):
    X, y = blobs(600, 4, spread=6)
    model = GaussianMixture(3, init_params=start, n_init=8, random_state=0)
    assert adjusted_rand_score(y, model.fit_predict(X)) == 1


def test_a_large_offset_costs_no_digits():
    model = GaussianMixture(covariance_type="diag").fit(1e9 + np.c_[[0, 1, 2]])
    assert model.covariances_ == pytest.approx(2 / 3, rel=1e-12)


@given(st.integers(-60, 60), st.sampled_from(["full", "diag", "tied"]))
def test_units_change_only_the_scale(power, kind):
    X, y = blobs(spread=1)
    units = 10.0 ** np.array([power, 0, -power / 2, 3, power])
    plain, scaled = (
        GaussianMixture(3, covariance_type=kind, init_params=y).fit(rows) for rows in (X, X * units)
    )
    assert_allclose(scaled.predict_proba(X * units), plain.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_a_few_tied_rows_never_win(seed):
    X, y = blobs(300, 2, 2, spread=5, seed=1)
    X = np.vstack([X, np.tile(X[0] + 2, (3, 1))])
    options = {"n_init": 20, "init_params": "random_from_data", "tol": 1e-6, "max_iter": 2000}
    model = GaussianMixture(3, random_state=seed, **options).fit(X)
    assert np.linalg.eigvalsh(model.covariances_).min() > 1e-3
    assert adjusted_rand_score(y, ModelBasedClustering(random_state=seed).fit_predict(X)[:300]) == 1


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_an_unavoidable_collapse_is_named_and_bounded_in_any_units(unit, rng):
    X = unit * np.r_[rng.normal(size=100), np.full(100, 50.0)][:, None]
    with pytest.warns(CollapseWarning, match=r"components \[\d\] collapsed"):
        model = GaussianMixture(2, init_params=X[:, 0] > 9 * unit).fit(X)
    assert 1e-3 < model.covariances_.min() / unit**2 < 0.1


def test_a_constant_column_is_named():
    X, y = blobs()
    X[:, 2] = 7
    with pytest.warns(RankWarning, match="constant in column 2"):
        assert adjusted_rand_score(y, GaussianMixture(3, random_state=0).fit_predict(X)) == 1
    with pytest.raises(ValueError, match="column 2 is constant"):
        ModelBasedClustering().fit(X)


@pytest.mark.parametrize("name", ["VVV", "VVI"])
def test_samples_follow_the_model(name, tumours):
    model = GaussianMixture(2, covariance_type=name, random_state=0).fit(tumours[0])
    rows, groups = model.sample(100_000)
    again = GaussianMixture(2, covariance_type=name, init_params=groups, max_iter=0).fit(rows)
    assert_allclose(again.weights_, model.weights_, atol=0.01)
    assert_allclose(again.means_, model.means_, atol=0.1)
    assert_allclose(again.covariances_, model.covariances_, rtol=0.03, atol=0.2)


def test_a_warm_start_continues(tumours):
    X, groups = tumours
    whole, parts = (
        GaussianMixture(3, init_params=groups, tol=0, max_iter=steps, warm_start=True)
        for steps in (6, 3)
    )
    with pytest.warns(ConvergenceWarning):
        assert_allclose(parts.fit(X).fit(X).means_, whole.fit(X).means_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 91}, "n_samples=90"),
        ({"weights_init": [0.5, 0.6]}, "sum to 1"),
        ({"means_init": np.ones((2, 4))}, "must be 2 x 5"),
        ({"precisions_init": np.ones((2, 5, 5))}, "positive definite"),
        ({"init_params": np.arange(90) % 3}, "has 3 groups"),
    ],
)
def test_bad_starts(options, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(2).set_params(**options).fit(blobs()[0])


def test_search_is_no_worse_than_mclust_and_acts_as_its_winner(tumours, from_r):
    X = tumours[0]
    model = ModelBasedClustering().fit(X)
    assert model.bic(X) < from_r["mclust_best_bic"] + 1e-3
    cell = model.n_components_ - 1, MODELS.index(model.covariance_model_)
    assert model.bic(X) == pytest.approx(model.bic_table_[cell])
    assert model.bic_table_[cell] == np.nanmin(model.bic_table_)
    assert_allclose(model.score_samples(X), logsumexp(terms_of(model, X), axis=1))
    by_icl = ModelBasedClustering(criterion="icl").fit(X)
    assert by_icl.icl(X) == pytest.approx(np.nanmin(by_icl.icl_table_))


def test_search_keeps_the_reason_for_each_failure():
    model = ModelBasedClustering([1, 4, 20], covariance_type=["EII", "full"]).fit(blobs(12, 4)[0])
    assert model.covariance_models_ == ["EII", "VVV"]
    assert "collapsed" in model.failures_[4, "VVV"]
    assert "fewer rows" in model.failures_[20, "EII"]
    assert np.isnan(model.bic_table_).tolist() == [[False, False], [False, True], [True, True]]


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("has_start", [False, True])
def test_a_fit_that_comes_to_rest_equals_one_that_takes_every_step(rng, kind, has_start):
    labels = np.arange(300) % 3
    X = rng.normal(size=(300, 20)) + 30 * np.eye(20)[labels]
    options = {"covariance_type": kind, "random_state": 0, "reg_covar": 1e-6}
    if has_start:  # The first E step then gives back the start's moments, but from other means.
        options["means_init"] = 29 * np.eye(20)[:3]
    rested = GaussianMixture(3, **options).fit(X)
    with pytest.warns(ConvergenceWarning):
        whole = GaussianMixture(3, tol=0, max_iter=5, **options).fit(X)
    assert rested.n_iter_ == 2 + has_start
    assert_allclose(rested.means_, whole.means_, atol=1e-12)
    assert_allclose(rested.covariances_, whole.covariances_, atol=1e-12)
    assert rested.lower_bound_ == pytest.approx(whole.lower_bound_, rel=1e-13)
