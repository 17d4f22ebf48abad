import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import manifold
from sklearn.datasets import make_swiss_roll

import covary
from covary import Isomap, LocallyLinearEmbedding, procrustes
from helpers import assert_same_up_to_sign, blobs, factor_data


def roll(rows, seed=0):
    return make_swiss_roll(rows, noise=0.05, random_state=seed)[0]


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (roll(900), {"n_neighbors": 8}),
        (roll(900), {"n_neighbors": None, "radius": 4.5}),
        (roll(330), {"n_neighbors": 9, "p": 1}),
        (factor_data(500, 80), {"n_components": 4}),
        (factor_data(60), {"metric": "cosine"}),
    ],
)
def test_isomap_matches_scikit_learn(X, options):
    X, new = X[:-30], X[-30:]
    model, theirs = Isomap(**options).fit(X), manifold.Isomap(**options).fit(X)
    assert_allclose(model.dist_matrix_, theirs.dist_matrix_, atol=1e-9)
    assert_allclose(model.embedding_, theirs.embedding_, atol=1e-6)
    assert_allclose(model.transform(new), theirs.transform(new), atol=1e-6)
    assert_allclose(model.transform(X), model.embedding_, atol=1e-7)
    assert model.reconstruction_error() == pytest.approx(theirs.reconstruction_error())
    geodesics = squareform(theirs.dist_matrix_, checks=False)
    for axes, found in enumerate(model.residual_variance_, 1):
        correlation = np.corrcoef(geodesics, pdist(model.embedding_[:, :axes]))[0, 1]
        assert found == pytest.approx(1 - correlation**2)


@given(st.integers(0, 10**6), st.integers(10, 400), st.sampled_from([2, 30]), st.integers(1, 3))
@pytest.mark.filterwarnings("ignore::covary.DisconnectedWarning", "ignore::covary.RankWarning")
def test_pieces_are_joined_by_their_shortest_links(seed, rows, cols, count):
    X = blobs(rows, cols, 5, seed, spread=6)[0]
    table = squareform(pdist(X))
    graph = np.zeros(table.shape, bool)
    np.put_along_axis(graph, table.argsort()[:, 1 : count + 1], True, 1)
    graph |= graph.T
    graph |= csgraph.minimum_spanning_tree(np.where(graph, 1e-6, table)).toarray() > 0
    model = Isomap(n_neighbors=count).fit(X)
    assert_allclose(model.dist_matrix_, csgraph.shortest_path(graph * table, directed=False))
    assert len(model.edges_) == np.triu(graph | graph.T).sum()


def test_a_split_graph_says_so():
    with pytest.warns(covary.DisconnectedWarning, match="2 connected components"):
        model = Isomap(n_neighbors=1, n_components=1).fit([[0], [1], [10], [11]])
    assert_allclose(pdist(model.embedding_), pdist([[0], [1], [10], [11]]))


def test_landmarks_give_nearly_the_whole_map():
    X, new = np.split(roll(2100), [2000])
    whole, model = Isomap(n_neighbors=10).fit(X), Isomap(n_neighbors=10, n_landmarks=100).fit(X)
    maps = [np.r_[fit.embedding_, fit.transform(new)] for fit in (whole, model)]
    assert procrustes(*maps, scaling=False).disparity < 1e-3
    assert_allclose(model.transform(X[:200]), model.embedding_[:200], atol=1e-6)
    assert model.residual_variance_[1] < 0.002 < model.residual_variance_[0]


def test_a_new_object_beyond_the_radius_enters_at_its_nearest():
    model = Isomap(n_neighbors=None, radius=1, n_components=1).fit([[0], [1], [2], [3]])
    assert_allclose(np.abs(model.transform([[10]])), [[8.5]])


@pytest.mark.parametrize("method", ["standard", "modified"])
@pytest.mark.parametrize(
    "X", [roll(1200), factor_data(600, 40), factor_data(46)], ids=["roll", "wide", "few"]
)
def test_lle_matches_scikit_learn(method, X):
    X, new, options = X[:-20], X[-20:], {"n_neighbors": 12, "method": method}
    theirs = manifold.LocallyLinearEmbedding(**options, eigen_solver="dense").fit(X)
    model = LocallyLinearEmbedding(**options).fit(X)
    found = np.r_[model.embedding_, model.transform(new)]
    assert_same_up_to_sign(found.T, np.r_[theirs.embedding_, theirs.transform(new)].T, 1e-5)
    assert model.reconstruction_error_ == pytest.approx(theirs.reconstruction_error_, rel=1e-5)
    assert_allclose(model.embedding_.T @ model.embedding_, np.eye(2), atol=1e-10)


def test_modified_lle_unrolls_a_large_sheet():
    X, turns = make_swiss_roll(20_000, random_state=0)
    found = LocallyLinearEmbedding(n_neighbors=10, method="modified").fit_transform(X)
    assert abs(stats.spearmanr(found[:, 0], turns)[0]) > 0.999
    assert abs(stats.spearmanr(found[:, 1], X[:, 1])[0]) > 0.99


@pytest.mark.parametrize("kind", [Isomap, LocallyLinearEmbedding])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_dissimilarities_give_what_rows_give(kind, metric):
    X, new = np.split(factor_data(220, 4), [200])
    X[7] = X[3]
    expected = kind(n_neighbors=9, metric=metric).fit(X)
    for pairs in pdist(X, metric), cdist(X, X, metric):
        model = kind(n_neighbors=9, metric="precomputed").fit(pairs)
        assert_allclose(model.embedding_, expected.embedding_, atol=1e-6)
        assert_allclose(model.transform(cdist(new, X, metric)), expected.transform(new), atol=1e-6)


def test_copies_count_once_in_lle(rng):
    X = rng.normal(size=(50, 3))
    model = LocallyLinearEmbedding(n_neighbors=4)
    expected = model.fit_transform(X)
    assert_array_equal(model.fit_transform(X.repeat(5, axis=0)), expected.repeat(5, axis=0))
    assert_array_equal(model.transform(X), expected)
    with pytest.raises(ValueError, match="without their duplicates there are only 4 distinct"):
        model.fit(X[:4].repeat(5, axis=0))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Isomap(radius=1), "one of n_neighbors and radius"),
        (Isomap(n_neighbors=30), "below n_samples=30"),
        (Isomap(n_landmarks=2), "n_landmarks=2 must be more than n_components=2"),
        (Isomap(metric_params={"w": 1}), "has no parameter 'w'"),
        (LocallyLinearEmbedding(method="ltsa"), "'method' parameter"),
        (
            LocallyLinearEmbedding(method="modified", n_neighbors=2),
            "n_neighbors above n_components",
        ),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(roll(30))


def test_lle_has_enough_neighbours_by_default():
    X = make_swiss_roll(2000, noise=0.05, random_state=0)[0]
    assert manifold.trustworthiness(X, LocallyLinearEmbedding().fit_transform(X)) > 0.98
