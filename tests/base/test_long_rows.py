"""Scoring rows of many columns by a few vectors, which has a kernel of its own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less
from scipy.spatial.distance import cdist

from covary import PCA, KMeans

types = st.sampled_from([np.float32, np.float64])
widths = st.integers(60, 900) | st.sampled_from([1024, 2048, 2049, 4500])


def rows_of(count, cols, dtype, offset=0.0):
    rng = np.random.default_rng(cols)
    return (rng.normal(size=(count, cols)) * rng.uniform(0.5, 2, cols) + offset).astype(dtype)


@given(widths, st.integers(1, 13), st.integers(1, 70), types)
def test_scores_match_numpy_with_the_same_bits_in_any_batch_and_layout(cols, count, rows, dtype):
    X = rows_of(rows + 30, cols, dtype, offset=1000)
    model = PCA(count, scale=True).fit(X[:30])
    X = X[30:]
    scores = model.transform(X)
    scaled, weights = (X - model.mean_) / model.scale_, model.components_.T
    rounding = 4 * np.finfo(dtype).eps * (abs(scaled) @ abs(weights))
    assert_array_less(abs(scores - scaled @ weights), rounding)
    assert_array_equal(model.transform(np.asfortranarray(X)), scores)
    assert_array_equal(model.transform(X[-1:]), scores[-1:])
    between_gaps = np.pad(X, [(0, 0), (1, 20)], constant_values=np.nan)[:, 1:-20]
    assert_array_equal(model.transform(between_gaps), scores)


@given(widths, st.integers(2, 13), types)
def test_the_nearest_centre_is_exact_on_the_border_between_two(cols, count, dtype):
    model = KMeans(count, random_state=0).fit(rows_of(30, cols, dtype, offset=10))
    first, second = model.cluster_centers_[:2]
    nudges = np.geomspace(1e-10, 0.1, 25) * np.resize([1, -1], 25)
    X = (first + np.outer(0.5 + nudges, second - first)).astype(dtype)
    distances = cdist(X, model.cluster_centers_)
    chosen = distances[np.arange(len(X)), model.predict(X)]
    assert_allclose(chosen, distances.min(axis=1), rtol=1e-14)


@pytest.mark.parametrize("col", [0, 150, 302])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bad_cell_is_named_wherever_it_lies(col, dtype):
    X = rows_of(40, 303, dtype)
    calls = PCA(2).fit(X).transform, KMeans(2, random_state=0).fit(X).predict
    X[37, col] = np.inf
    for call in calls:
        with pytest.raises(ValueError, match=f"row 37, column {col}"):
            call(X)
