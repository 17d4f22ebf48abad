"""Scoring, which probabilistic PCA and factor analysis share, against the normal distribution."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import covary
from helpers import any_factors, assert_same_scores, each, factor_data, scores

pytestmark = any_factors
each_factor_model = each(lambda model: hasattr(model, "impute"))


@each_factor_model
@given(st.integers(0, 10**6), st.integers(1, 11))
def test_scores_are_the_conditional_normals(make, seed, count):
    model = make().set_params(n_components=count).fit(factor_data(100, 19, count, seed))
    X = factor_data(8, 19, count, seed, gaps=0.4)
    X[0], X[1] = model.mean_ + 1, np.nan
    covariance = model.get_covariance()
    cross = getattr(model, "factor_correlation_", np.eye(count)) @ model.components_
    assert_allclose(model.get_precision() @ covariance, np.eye(19), atol=1e-9)
    found = zip(X, model.transform(X), model.impute(X), model.score_samples(X), strict=True)
    for row, factors, filled, density in found:
        seen = ~np.isnan(row)
        inner = covariance[np.ix_(seen, seen)]
        pull = np.linalg.solve(inner, (row - model.mean_)[seen])
        assert_allclose(factors, cross[:, seen] @ pull, atol=1e-8)
        assert_allclose(filled, model.mean_ + covariance[:, seen] @ pull, atol=1e-8)
        assert_array_equal(filled[seen], row[seen])
        expected = stats.multivariate_normal(model.mean_[seen], inner) if seen.any() else None
        assert density == pytest.approx(expected.logpdf(row[seen]) if expected else 0)


def test_bartlett_scores_of_incomplete_rows_are_weighted_least_squares():
    X = factor_data(gaps=0.15)
    model = covary.FactorAnalysis(3, rotation="promax", scores="bartlett").fit(X)
    X[0] = np.nan
    for row, found in zip(X[:40], model.transform(X), strict=False):
        units = ~np.isnan(row) / np.sqrt(model.noise_variance_)
        cells = np.nan_to_num(row - model.mean_) * units
        assert_allclose(found, np.linalg.lstsq((model.components_ * units).T, cells)[0], atol=1e-6)


@each_factor_model
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_incomplete_row_scores_the_same_in_any_batch(make, dtype):
    X = factor_data(3000, 13, gaps=0.05).astype(dtype)
    model = make().fit(X)
    whole = scores(model, X)
    for part in [slice(row, row + 1) for row in range(10)] + [slice(77, 500)]:
        assert_same_scores(scores(model, X[part]), {k: v[part] for k, v in whole.items()})


@each_factor_model
@pytest.mark.usefixtures("restore_threads")
def test_gaps_and_draws_give_the_same_bits_on_any_number_of_threads(make):
    X, results = factor_data(5000, 30, gaps=0.2), []
    for threads in (1, 3):
        covary.set_num_threads(threads)
        model = make().fit(X)
        results.append(scores(model, X) | {"sample": model.sample(5000, random_state=1)})
    assert_same_scores(*results)


@each_factor_model
def test_draws_follow_the_model(make):
    model = make().fit(factor_data())
    draws = model.sample(200_000, random_state=0)
    white = (draws - model.mean_) @ np.linalg.cholesky(model.get_precision())
    assert_allclose(white.T @ white / len(white), np.eye(10), atol=0.012)
    assert stats.kstest(white.ravel(), "norm").pvalue > 0.01
    assert len(np.unique(draws[:, 0])) == len(draws)
    assert not np.isin(model.sample(100, random_state=1), draws).any()
    with pytest.raises(ValueError, match="'n_samples' parameter"):
        model.sample(0)
