import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import covary
from covary import rotate
from helpers import assert_same_factors, factor_data

METHODS = ["varimax", "quartimax", "promax", "oblimin", "geomin"]


@pytest.mark.parametrize("method", METHODS)
def test_matches_r(method, from_r):
    found = rotate(from_r["rotations"]["given"], method)
    assert_same_factors(found.loadings, from_r["rotations"][method], 1e-6)


def test_options_match_r(from_r):
    found = rotate(from_r["rotations"]["given"], "oblimin", gamma=-0.5, normalize=True)
    assert_same_factors(found.loadings, from_r["rotations"]["oblimin_options"], 1e-6)


@given(st.integers(0, 10**6), st.sampled_from(METHODS), st.integers(1, 7), st.integers(0, 30))
def test_the_implied_covariance_never_changes(seed, method, factors, more):
    given = np.random.default_rng(seed).normal(size=(factors + 2 + more, factors)) / 3
    loadings, matrix, correlation = rotate(given, method)
    assert_allclose(loadings @ correlation @ loadings.T, given @ given.T, atol=1e-10)
    assert_allclose(given @ matrix, loadings, atol=1e-12)
    assert_allclose(np.linalg.inv(matrix.T @ matrix), correlation, atol=1e-10)
    if method in METHODS[:2]:
        assert (correlation == np.eye(factors)).all()


@pytest.mark.parametrize("method", METHODS)
def test_random_starts_leave_a_stationary_start(method):
    given = np.kron([[1, 1], [1, -1]], np.full((3, 1), 0.5))
    assert_same_factors(rotate(given, method).loadings, np.kron(np.eye(2), [[0.5**0.5]] * 3), 0.01)


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(method, unit):
    given = covary.PCA(3).fit(factor_data()).loadings_
    expected = rotate(given, method).loadings
    assert_allclose(rotate(given * unit, method).loadings / unit, expected, atol=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_rows_and_factors_of_zeros_stay_zero(method, from_r):
    loadings = rotate(np.pad(from_r["rotations"]["given"], (1, 0)), method).loadings
    assert not loadings[0].any()
    assert not loadings[:, -1].any()
    assert np.isfinite(loadings).all()


def test_refusals():
    with pytest.raises(ValueError, match="Transpose components_"):
        rotate(np.ones((2, 5)))
    with pytest.raises(ValueError, match="loadings contains NaN at row 1"):
        rotate([[1], [np.nan]])
    with pytest.raises(ValueError, match="'method' parameter of rotate must be"):
        rotate([[1]], "best")
    with pytest.raises(ValueError, match="factors coincide"):
        rotate([[1, 1], [2, 2], [3, 3]], "promax")
    with pytest.warns(covary.ConvergenceWarning, match="max_iter=2"):
        rotate(factor_data(9, 3), max_iter=2)
