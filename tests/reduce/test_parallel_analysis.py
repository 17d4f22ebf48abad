import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covary
from covary import parallel_analysis
from helpers import factor_data


@pytest.mark.parametrize("shape", [(40, 6), (12, 30), (3, 2)])
@pytest.mark.parametrize("scale", [True, False])
def test_thresholds_match_a_plain_simulation(shape, scale, rng):
    X = factor_data(*shape)
    units = np.ones(shape[1]) if scale else X.std(axis=0, ddof=1)

    def spectrum(rows):
        values = np.linalg.eigvalsh(np.corrcoef(rows.T) * np.outer(units, units))
        return values[::-1][: shape[0] - 1]

    draws = np.array([spectrum(rng.normal(size=shape)) for _ in range(3000)])
    found = parallel_analysis(X, n_iter=3000, quantile=0.8, scale=scale)
    assert_allclose(found.eigenvalues, spectrum(X))
    assert_allclose((draws <= found.thresholds).mean(axis=0), 0.8, atol=0.04)


@pytest.mark.parametrize("options", [{}, {"permute": True}, {"correlation": "polychoric"}])
def test_finds_the_factors(options, answers):
    assert parallel_analysis(answers, n_iter=30, **options).n_components == 3
    assert parallel_analysis(np.nan_to_num(answers, nan=3), n_iter=30, **options).n_components == 3


def test_noise_rarely_has_a_factor(rng):
    counts = [parallel_analysis(rng.normal(size=(100, 8))).n_components for _ in range(200)]
    assert 0.88 < np.mean(np.equal(counts, 0)) < 1


@pytest.mark.usefixtures("restore_threads")
def test_covariances_constant_columns_and_threads_change_nothing():
    X = factor_data(cols=40)
    expected = parallel_analysis(X)
    covary.set_num_threads(1)
    assert_array_equal(parallel_analysis(X).thresholds, expected.thresholds)
    for found in (
        parallel_analysis(np.cov(X.T), n_samples=300),
        parallel_analysis(np.pad(X, [(0, 0), (1, 0)])),
    ):
        assert found.n_components == 3
        assert_allclose(found[1:], expected[1:])
    assert "3 component(s)" in str(expected.summary())


def test_refusals():
    with pytest.raises(ValueError, match="need the rows"):
        parallel_analysis(np.eye(3), n_samples=10, permute=True)
    with pytest.raises(ValueError, match="infinity at row 1, column 0"):
        parallel_analysis([[1, 2], [np.inf, 3]])
    with pytest.raises(ValueError, match="'quantile' parameter"):
        parallel_analysis(np.eye(3), quantile=95)
