from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, squareform

from covary import ConvergenceWarning, KMedoids, adjusted_rand_score, datasets, silhouette_score
from helpers import blobs


def test_classic_pam_is_rs(cancer, from_r):
    X, expected = cancer[0][:, [0, 1, 4, 7]] * [1, 1, 100, 100], from_r["pam"]
    model = KMedoids(4, metric="manhattan", method="pam").fit(X)
    assert model.medoid_indices_.tolist() == expected["medoids"]
    assert model.inertia_ / len(X) == pytest.approx(expected["mean"])
    width = silhouette_score(X, model.labels_, metric="manhattan")
    assert width == pytest.approx(expected["silhouette"])


@given(st.integers(0, 999), st.integers(1, 9), st.sampled_from(["fasterpam", "pam"]))
def test_no_swap_helps_on_any_dissimilarities(seed, count, method):
    rng = np.random.default_rng(seed)
    size = rng.integers(10, 80)
    pairs = rng.exponential(size=size * (size - 1) // 2) ** 3
    pairs = np.ceil(pairs) if seed % 2 else pairs
    D, weights = squareform(pairs), rng.integers(1, 4, size)
    model = KMedoids(count, metric="precomputed", method=method, random_state=seed)
    medoids = model.fit(D if seed % 3 else pairs, sample_weight=weights).medoid_indices_
    assert model.inertia_ == pytest.approx(weights @ D[medoids].min(axis=0))
    assert_array_equal(model.predict(D), D[medoids].argmin(axis=0))
    for place in range(count):
        rest = D[np.delete(medoids, place)].min(axis=0, initial=np.inf)
        assert (np.minimum(D, rest) @ weights).min() > model.inertia_ * (1 - 1e-12)


def test_restarts_find_the_optimum(rng):
    X = rng.random((24, 2))
    D = cdist(X, X)
    best = min(D[list(chosen)].min(axis=0).sum() for chosen in combinations(range(24), 4))
    assert KMedoids(4, n_init=30, random_state=0).fit(X).inertia_ == pytest.approx(best)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "chebyshev"])
def test_rows_give_what_their_distances_give(metric):
    X = blobs(700, 9, 6, spread=1)[0]
    D = cdist(X, X, metric)
    model = KMedoids(6, metric=metric, random_state=0).fit(X)
    given = KMedoids(6, metric="precomputed", random_state=0).fit(D)
    assert_array_equal(model.medoid_indices_, given.medoid_indices_)
    assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])
    assert_allclose(model.transform(X), D[:, model.medoid_indices_], atol=1e-12)
    assert model.score(X) == pytest.approx(-given.inertia_)


def test_the_sampled_mode_takes_more_rows_than_a_matrix_could():
    X, y = blobs(400_000, 3, 4, spread=30)
    model = KMedoids(4, method="clara", random_state=0).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.inertia_ == pytest.approx(cdist(X, X[model.medoid_indices_]).min(axis=1).sum())
    with pytest.raises((ValueError, MemoryError), match="clara"):
        KMedoids(4).fit(X)


def test_mixed_columns():
    frame = pd.DataFrame({"size": [1, 2, np.nan, 9, 8, 9.5], "colour": list("rrrbbb")})
    model = KMedoids(2, metric="gower", random_state=0).fit(frame)
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1]
    assert model.predict(frame[3:]).tolist() == [1, 1, 1]


def test_duplicates_leave_no_cluster_empty():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        model = KMedoids(3).fit(np.c_[[0, 0, 0, 5]])
    assert sorted(set(model.labels_)) == [0, 1, 2]


def test_medoids_that_differ_only_in_their_gaps_draw_no_warning():
    X = [[0, np.nan, 0], [np.nan, 5, 0], [1, 0, 1]]
    assert sorted(KMedoids(3, metric="gower").fit_predict(X)) == [0, 1, 2]


def test_every_seed_finds_the_best_medoids_of_landsat():
    X, _ = datasets.load_landsat(subset="train", return_X_y=True)
    table = cdist(X, X)
    for seed in range(6):
        model = KMedoids(6, metric="precomputed", random_state=seed).fit(table)
        assert model.inertia_ / len(X) == pytest.approx(47.52292)  # From the kmedoids package.
