import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics

from covary import adjusted_rand_score, gap_statistic, silhouette_samples, silhouette_score
from helpers import blobs


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
@pytest.mark.parametrize(("shape", "groups"), [((9, 2), 6), ((700, 5), 3), ((500, 130), 200)])
def test_silhouettes_are_scikit_learns(metric, shape, groups, rng):
    X, labels = blobs(*shape)[0], rng.integers(groups, size=shape[0])
    pairs = pdist(X, metric)
    expected = metrics.silhouette_samples(squareform(pairs), labels, metric="precomputed")
    assert_allclose(silhouette_samples(X, labels.astype(str), metric=metric), expected, atol=1e-12)
    for given_form in pairs, squareform(pairs):
        found = silhouette_samples(given_form, labels, metric="precomputed")
        assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("groups", [3, 100])
def test_silhouettes_of_wide_noise_are_those_of_its_distances(groups, rng):
    X, labels = rng.normal(size=(301, 150)), rng.integers(groups, size=301)
    expected = metrics.silhouette_samples(squareform(pdist(X)), labels, metric="precomputed")
    assert_allclose(silhouette_samples(X, labels), expected, atol=1e-13)


def test_a_sampled_silhouette_is_scikit_learns():
    X, y = blobs(500)
    options = {"sample_size": 100, "random_state": 3}
    expected = metrics.silhouette_score(X, y, **options)
    assert silhouette_score(X, y, **options) == pytest.approx(expected)
    with pytest.raises(ValueError, match="2"):
        silhouette_score(X, np.zeros(500))


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 40)), min_size=1, max_size=60))
def test_rand_index_is_scikit_learns(pairs):
    first, second = zip(*pairs, strict=True)
    expected = metrics.adjusted_rand_score(first, second)
    assert adjusted_rand_score(first, second) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("groups", [1, 2, 4])
def test_gap_finds_the_count(groups):
    X = blobs(300, 4, groups, spread=8)[0]
    found = gap_statistic(X, range(1, 7), random_state=0)
    assert found.n_clusters == groups
    assert found.log_inertia[0] == pytest.approx(np.log(X.var(axis=0).sum() * 300))


def test_gap_of_one_cluster_is_its_variance_against_the_boxs(rng):
    X = rng.normal(size=(2000, 1))
    expected = np.log(np.ptp(X) ** 2 / 12 / X.var())
    assert gap_statistic(X, [1, 2], random_state=0).gap[0] == pytest.approx(expected, abs=0.01)
