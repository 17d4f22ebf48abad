import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster

from covary import (
    AgglomerativeClustering,
    adjusted_rand_score,
    cophenetic_correlation,
    cut_tree,
    linkage,
)
from helpers import blobs

METHODS = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
each_method = pytest.mark.parametrize("method", METHODS)


@each_method
@pytest.mark.parametrize("shape", [(2, 1), (9, 40), (70, 3), (900, 12), (4000, 2), (300, 200)])
def test_rows_and_distances_give_scipys_matrix(method, shape):
    X = blobs(*shape)[0]
    expected, pairs = hierarchy.linkage(X, method), pdist(X)
    assert_allclose(linkage(X, method), expected, rtol=1e-9)
    assert_allclose(linkage(pairs, method), expected, rtol=1e-9)
    assert_array_equal(pairs, pdist(X))


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("metric", ["cityblock", "cosine", "chebyshev", "mahalanobis"])
def test_other_metrics(method, metric):
    X = blobs(600, 3)[0]
    expected = hierarchy.linkage(X, method, metric)
    assert_allclose(linkage(X, method, metric), expected, rtol=1e-7, atol=1e-14)
    assert_allclose(linkage(squareform(pdist(X, metric)), method, "precomputed"), expected)


def distance_between(first, second, method):
    pairs = np.linalg.norm(first[:, None] - second, axis=2)
    gap = np.linalg.norm(first.mean(axis=0) - second.mean(axis=0))
    ward = gap * np.sqrt(2 * pairs.size / (len(first) + len(second)))
    return {"single": pairs.min(), "complete": pairs.max(), "average": pairs.mean()}.get(
        method, ward if method == "ward" else gap
    )


@given(st.integers(0, 999), st.sampled_from(["single", "complete", "average", "ward", "centroid"]))
def test_among_ties_each_merge_is_of_a_nearest_pair(seed, method):
    X = np.random.default_rng(seed).integers(0, 4, (18, 2)).astype(float)
    groups = dict(enumerate(X[:, None]))
    for node, (a, b, height, _) in enumerate(linkage(X if seed % 2 else pdist(X), method), len(X)):
        first, second = groups.pop(a), groups.pop(b)
        assert height == pytest.approx(distance_between(first, second, method), abs=1e-7)
        others = [distance_between(first, other, method) for other in groups.values()]
        assert height <= min(others, default=np.inf) + 1e-7
        groups[node] = np.vstack([first, second])


@each_method
def test_many_copies_and_a_large_offset(method):
    X = np.round(blobs(50, 2)[0] * 1024).repeat(60, axis=0)
    Z = linkage(X + 2**40, method)
    assert hierarchy.is_valid_linkage(Z)
    assert_array_equal(cut_tree(Z, height=0), np.arange(50).repeat(60))
    assert_allclose(Z[:, 2], linkage(X, method)[:, 2])


@given(st.integers(0, 999), st.integers(2, 150), st.sampled_from([3, 30, 3000]))
def test_single_linkage_of_any_table_with_ties(seed, count, levels):
    pairs = np.random.default_rng(seed).integers(0, levels, count * (count - 1) // 2).astype(float)
    found = linkage(pairs)
    assert_array_equal(hierarchy.cophenet(found), hierarchy.cophenet(hierarchy.linkage(pairs)))
    assert_array_equal(linkage(squareform(pairs), metric="precomputed"), found)
    assert_array_equal(linkage(np.repeat(pairs.astype(np.float32), 2)[::2]), found)


@pytest.mark.parametrize("place", [0, 7, 4095, 4096, 4949])
@pytest.mark.parametrize("cell", [np.nan, np.inf, -np.inf, -1e-30])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bad_distance_is_found_anywhere(place, cell, dtype):
    pairs = np.ones(4950, dtype)
    pairs[place] = cell
    first, second = np.transpose(np.triu_indices(100, 1))[place]
    with pytest.raises(ValueError, match=rf"pair \({first}, {second}\)"):
        linkage(pairs)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "hamming"])
@pytest.mark.parametrize(("rows", "cols", "levels"), [(900, 2, 20), (400, 5, 3), (50, 3, 1)])
def test_single_linkage_of_repeated_rows_matches_scipy(rows, cols, levels, metric):
    X = np.random.default_rng(0).integers(0, levels, (rows, cols)) ** 1.5
    Z = linkage(X, "single", metric=metric)
    assert_allclose(hierarchy.cophenet(Z), hierarchy.cophenet(hierarchy.single(pdist(X, metric))))


@each_method
def test_huge_values(method):
    Z = linkage(np.c_[[1e200, 2e200, 8e200, 9e200]], method)
    assert cut_tree(Z, 2).tolist() == [0, 0, 1, 1]
    assert Z[0, 2] == pytest.approx(1e200)


def test_cuts(rng):
    X = rng.normal(size=(200, 3))
    Z = linkage(X, "average")
    assert_array_equal(cut_tree(Z, [1, 7, 200]), hierarchy.cut_tree(Z)[:, [199, 193, 0]])
    assert adjusted_rand_score(cut_tree(Z, height=1), hierarchy.fcluster(Z, 1, "distance")) == 1
    assert cophenetic_correlation(Z, X) == pytest.approx(hierarchy.cophenet(Z, pdist(X))[0])


def test_an_inversion_is_cut_by_the_order_of_merging():
    Z = linkage([[0, 0], [2, 0], [1, 1.8]], "centroid")
    assert cut_tree(Z, 2).tolist() == [0, 0, 1]
    assert cut_tree(Z, height=1.9).tolist() == [0, 1, 2]


@pytest.mark.parametrize("method", ["ward", "average", "complete", "single"])
@pytest.mark.parametrize("cut", [{"n_clusters": 5}, {"n_clusters": None, "distance_threshold": 2}])
def test_the_estimator_is_scikit_learns(method, cut):
    X, options = blobs(200)[0], {"linkage": method, "compute_distances": True, **cut}
    ours = AgglomerativeClustering(**options).fit(X)
    theirs = cluster.AgglomerativeClustering(**options).fit(X)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert_allclose(ours.distances_, theirs.distances_)
    assert_array_equal(ours.children_, np.sort(theirs.children_))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: linkage([[1.0]]), "at least 2"),
        (lambda: linkage(np.eye(3), "ward", "cityblock"), "need Euclidean"),
        (lambda: linkage([1, np.nan, 2]), "NaN"),
        (lambda: linkage([1, -1, 2], "average"), "Negative"),
        (lambda: cut_tree([[0, 1, 1, 2], [0, 2, 2, 3]], 2), "row 1"),
        (lambda: cut_tree([[0, 1, 1, 2]], 3), "n_clusters"),
        (lambda: cut_tree([[0, 1, 1, 2]]), "exactly one"),
        (lambda: linkage(np.zeros((2_000_000, 1)), "average"), "GB.*ward"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, MemoryError), match=message):
        call()
