import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize

import covary
from covary import ProbabilisticPCA
from helpers import assert_same_up_to_sign, factor_data


@given(st.integers(0, 10**6), st.integers(5, 40), st.integers(3, 30))
def test_closed_form(seed, rows, cols):
    X = factor_data(rows, cols, seed=seed)
    values, vectors = np.linalg.eigh(np.cov(X.T, ddof=0))
    noise = values[:-2].mean()  # With the zeros of wide data.
    model = ProbabilisticPCA(2).fit(X)
    assert model.noise_variance_ == pytest.approx(noise)
    assert_allclose(model.explained_variance_, values[:-3:-1])
    assert_allclose(model.explained_variance_ratio_, values[:-3:-1] / values.sum())
    expected = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1] - noise)
    assert_same_up_to_sign(model.components_, expected.T, 1e-9)
    assert model.loglike_[-1] == pytest.approx(model.score_samples(X).sum())


def test_a_component_for_every_column_is_the_full_normal_model():
    X = factor_data(cols=4)
    assert_allclose(ProbabilisticPCA(4).fit(X).get_covariance(), np.cov(X.T, ddof=0))


def test_chunks_equal_one_fit():
    X, model = factor_data(), ProbabilisticPCA(3)
    for chunk in np.split(X, [1, 3, 100]):
        model.partial_fit(chunk)
    assert_allclose(model.components_, ProbabilisticPCA(3).fit(X).components_)
    with pytest.raises(ValueError, match="its rows had missing cells"):
        model.fit(factor_data(gaps=0.1)).partial_fit(X)


def test_em_reaches_the_maximum_that_a_general_optimiser_finds():
    X = factor_data(60, 5, 2, gaps=0.25)
    seen = ~np.isnan(X)

    def loss(theta):
        loadings, total = theta[:10].reshape(2, 5), 0
        covariance = loadings.T @ loadings + np.exp(theta[-1]) * np.eye(5)
        for pattern in np.unique(seen, axis=0):
            gaps = (X[(seen == pattern).all(axis=1)] - theta[10:15])[:, pattern]
            inner = covariance[np.ix_(pattern, pattern)]
            total += len(gaps) * np.linalg.slogdet(2 * np.pi * inner)[1]
            total += np.sum(gaps * np.linalg.solve(inner, gaps.T).T)
        return total / 2

    best = optimize.minimize(loss, np.random.default_rng(0).normal(size=16))
    model = ProbabilisticPCA(2).fit(X)
    assert model.loglike_[-1] == pytest.approx(-best.fun, abs=1e-6)
    assert model.loglike_[-1] == pytest.approx(model.score_samples(X).sum(), rel=1e-12)
    assert model.noise_variance_ == pytest.approx(np.exp(best.x[-1]), rel=1e-4)
    assert_allclose(model.mean_, best.x[10:15], atol=1e-3)
    assert abs(model.components_[0] @ model.components_[1]) < 1e-10


@given(st.integers(0, 10**6), st.sampled_from([(200, 12), (25, 60)]), st.floats(0.02, 0.5))
def test_em_never_loses_likelihood(seed, shape, gaps):
    model = ProbabilisticPCA(3).fit(factor_data(*shape, seed=seed, gaps=gaps))
    assert np.all(np.diff(model.loglike_) > -1e-9)


def test_a_blank_row_gives_the_closed_form():
    X = factor_data()
    model = ProbabilisticPCA(3).fit(np.r_[X, np.full((1, 10), np.nan)])
    assert_allclose(model.components_, ProbabilisticPCA(3).fit(X).components_, atol=1e-4)


def test_em_with_weights_shifts_and_units(rng):
    X, weights = factor_data(gaps=0.2), rng.integers(0, 4, 300)
    expected = ProbabilisticPCA(3).fit(X.repeat(weights, axis=0)).impute(X)
    for unit, shift in [(1, 0), (1e-100, 0), (1e100, 0), (1, 1e9)]:
        model = ProbabilisticPCA(3).fit(X * unit + shift, sample_weight=weights)
        assert_allclose((model.impute(X * unit + shift) - shift) / unit, expected, atol=1e-3)


def test_em_is_quick_when_the_noise_is_small(rng):
    truth = rng.normal(size=(500, 3)) @ rng.normal(size=(3, 20))
    X = np.where(rng.random(truth.shape) < 0.3, np.nan, truth + 1e-3 * rng.normal(size=truth.shape))
    model = ProbabilisticPCA(3).fit(X)
    assert model.n_iter_ < 60
    assert model.noise_variance_ == pytest.approx(1e-6, rel=0.1)
    assert_allclose(model.impute(X), truth, atol=0.01)


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_rows_that_are_fitted_exactly(gaps, rng):
    truth = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 12))
    X = np.where(rng.random(truth.shape) < gaps, np.nan, truth)
    with pytest.warns(covary.RankWarning, match="fit the rows exactly"):
        model = ProbabilisticPCA(2).fit(X)
    assert np.isfinite(model.score(X))
    X[:, 0] = np.nan
    assert_allclose(model.impute(X), truth, atol=1e-6)


def test_em_with_columns_of_very_different_sizes():
    X = factor_data(gaps=0.1)
    fits = [ProbabilisticPCA(3).fit(X * np.r_[unit, np.ones(9)]) for unit in (1e4, 1e10)]
    assert fits[1].noise_variance_ == pytest.approx(fits[0].noise_variance_, rel=1e-4)
    assert_allclose(fits[1].components_[:, 1:], fits[0].components_[:, 1:], atol=5e-3)
    with pytest.raises(ValueError, match="standardise the columns"):
        ProbabilisticPCA(3).fit(X * np.r_[1e10, 1e10, np.ones(8)])


def test_running_out_of_passes_is_reported(capsys):
    with pytest.warns(covary.ConvergenceWarning, match="max_iter=2"):
        model = ProbabilisticPCA(max_iter=2, verbose=True).fit(factor_data(gaps=0.3))
    assert model.n_iter_ == 2
    assert "EM" in capsys.readouterr().err
