import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans as SklearnKMeans

from covary import ConvergenceWarning, KMeans
from helpers import blobs


def lloyd(X, centers, weights):
    """The textbook iteration. None if a cluster empties, where it says nothing."""
    labels = None
    while True:
        nearest = cdist(X, centers, "sqeuclidean").argmin(axis=1)
        if np.array_equal(nearest, labels):
            return labels, centers
        labels = nearest
        if not np.bincount(labels, weights, len(centers)).all():
            return None
        groups = [labels == j for j in range(len(centers))]
        centers = np.array([np.average(X[g], axis=0, weights=weights[g]) for g in groups])


def assert_consistent(model, X):
    squares = cdist(X, model.cluster_centers_, "sqeuclidean")
    assert_array_equal(model.labels_, squares.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    assert model.inertia_ == pytest.approx(squares.min(axis=1).sum(), rel=1e-11, abs=0)
    assert (model.cluster_sizes_ > 0).all()


def test_landsat_optimum(landsat):
    model = KMeans(3, n_init=500, random_state=0).fit(landsat[0])
    assert model.inertia_ == pytest.approx(17_403_734.05, abs=0.005)
    assert sorted(model.cluster_sizes_) == [422, 1995, 2018]


def test_equals_r_from_the_same_start(landsat, from_r):
    X, expected = landsat[0], from_r["lloyd_landsat"]
    model = KMeans(6, init=X[[0, 499, 1499, 2499, 3499, 4399]], tol=0).fit(X)
    assert_array_equal(model.cluster_sizes_, expected["size"])
    assert_allclose(model.within_ss_, expected["withinss"], rtol=1e-11)
    assert model.between_ss_ == pytest.approx(expected["betweenss"], rel=1e-11)
    assert model.total_ss_ == pytest.approx(expected["totss"], rel=1e-11)
    assert model.n_iter_ == expected["iter"]


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_equals_sklearn_from_the_same_start(tol):
    X, _ = blobs(5000, 7, 4, spread=1)
    ours, theirs = (kind(9, init=X[:9], tol=tol).fit(X) for kind in (KMeans, SklearnKMeans))
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-12)
    assert ours.score(X[:99], sample_weight=X[:99, 0] ** 2) == pytest.approx(
        theirs.score(X[:99], sample_weight=X[:99, 0] ** 2), rel=1e-12
    )
    assert_allclose(ours.transform(X), cdist(X, ours.cluster_centers_), rtol=1e-13)


@given(
    st.sampled_from([20, 300, 4000]),
    st.sampled_from([1, 2, 3, 5, 9, 16, 21, 70, 101, 200]),
    st.sampled_from([1, 2, 7, 20]),
    st.sampled_from([np.float64, np.float32]),
    st.sampled_from("CF"),
    st.booleans(),
)
def test_gives_exactly_lloyds_result(rows, cols, clusters, dtype, order, weighted):
    X = np.asarray(blobs(rows, cols, 4, seed=rows + cols, spread=1)[0] + 50, dtype, order=order)
    weights = np.random.default_rng(0).integers(0, 4, rows) if weighted else np.ones(rows)
    weights[:clusters] = 1
    model = KMeans(clusters, init=X[:clusters], tol=0).fit(X, sample_weight=weights)
    if expected := lloyd(X.astype(float), X[:clusters].astype(float), weights):
        assert_array_equal(model.labels_, expected[0])
        assert_allclose(model.cluster_centers_, expected[1], rtol=1e-13)


@pytest.mark.parametrize(("cols", "clusters"), [(2, 150), (40, 70), (300, 12)])
def test_many_clusters_or_columns_give_lloyds_result(rng, cols, clusters):
    X = rng.normal(size=(6000, cols))
    labels, _ = lloyd(X, X[:clusters], np.ones(len(X)))
    assert_array_equal(KMeans(clusters, init=X[:clusters], tol=0).fit(X).labels_, labels)


@pytest.mark.parametrize("offset", [0, 0.3, 3, 1e4])
@pytest.mark.parametrize("scale", [1, 1e-3, 1e3, 1e-20])
@pytest.mark.parametrize(("cols", "clusters"), [(131, 16), (300, 21), (1100, 24)])
def test_long_float32_rows_near_a_border_get_the_nearest_centre(rng, cols, clusters, scale, offset):
    centers = (rng.normal(size=(clusters, cols)) + offset) * scale
    first, second = centers[rng.integers(clusters, size=(2, 1001))]
    lean = rng.normal(size=(1001, 1)) * 10 ** rng.uniform(-8, -1, (1001, 1))
    X = (first + (0.5 + lean) * (second - first)).astype(np.float32)
    model = KMeans(clusters, init=centers).fit(centers)
    assert_array_equal(model.predict(X), cdist(X, model.cluster_centers_).argmin(axis=1))
    X[500, -1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X)


@pytest.mark.parametrize("spread", [0, 1e-4, 1e-2])
def test_wide_seeds_find_every_tight_group_beside_a_far_one(rng, spread):
    centers = rng.normal(size=(12, 80))
    centers[0] += 1e3
    labels = np.arange(600) % 12
    X = centers[labels] + spread * rng.normal(size=(600, 80))
    found = KMeans(12, max_iter=1, random_state=0).fit(X).labels_
    assert len({*found}) == len({*zip(found, labels, strict=True)}) == 12


@pytest.mark.parametrize("cols", [8, 30, 170])  # Never copied; at once; in mid-run.
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_layout_changes_no_bit(cols, dtype):
    X = np.random.default_rng(0).normal(size=(50000, cols)).astype(dtype)
    X[:, :2] *= 10
    first, second = (KMeans(7, random_state=0).fit(np.asarray(X, order=order)) for order in "CF")
    assert first.n_iter_ > 10
    assert_array_equal(first.cluster_centers_, second.cluster_centers_)


def test_differences_below_float32_are_decided_in_double(rng):
    centers = np.array([[0, 0], [1, 0], [1e6, 0], [1e6 + 1, 0]])
    model = KMeans(4, init=centers).fit(centers)
    X = centers[[0, 2]].repeat(500, axis=0) + np.array([0.5, 0]) + 1e-9 * rng.normal(size=(1000, 2))
    assert_array_equal(model.predict(X), cdist(X, centers, "sqeuclidean").argmin(axis=1))
    assert_array_equal(model.predict([[0.5, 3], [1e6 + 0.5, 0]]), [0, 2])


def test_large_offset():
    X = np.array([[0], [1], [10], [11]]) + 1e10
    model = KMeans(2, random_state=0).fit(X)
    assert model.inertia_ == 1
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**-100, 2.0**100, 2.0**400])
def test_units_change_nothing(unit):
    X, _ = blobs(2000, 3, 5, spread=1)
    plain, changed = (KMeans(5, n_init=3, random_state=0).fit(X * u) for u in (1, unit))
    assert_array_equal(changed.labels_, plain.labels_)
    assert_array_equal(changed.cluster_centers_, plain.cluster_centers_ * unit)
    assert_allclose(changed.transform(X * unit), plain.transform(X) * unit)


def test_overflow_is_named():
    with pytest.raises(ValueError, match="overflows"):
        KMeans(2).fit([[1e200], [2e200], [8e200], [9e200]])


@pytest.mark.parametrize("far", [1e6, 1e12, 1e40])
def test_distant_starts_and_outliers_lose_no_digits(rng, far):
    X = rng.normal(size=(3000, 3))
    assert_consistent(KMeans(3, init=X[:3] + far, tol=0).fit(X), X)
    X[7] = far
    for init in ["k-means++", X[:4]]:
        model = KMeans(4, init=init, tol=0, random_state=0).fit(X)
        assert_consistent(model, X)
        assert model.inertia_ < 7000


def test_empty_clusters_are_repaired(rng):
    X = rng.normal(size=(200, 2))
    assert_consistent(KMeans(6, init=np.zeros((6, 2))).fit(X), X)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_duplicates(init):
    for X in ([[0], [0], [0], [5]], np.repeat([[0.1], [0.7]], 3000, axis=0)):
        with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
            model = KMeans(3, init=init, random_state=0).fit(X)
        assert set(model.labels_) == {0, 1, 2}
        assert_array_equal(model.cluster_centers_[model.labels_], X)
        assert model.inertia_ == 0
    X = np.r_[np.full(5000, 0.1), 0.7, 0.7 + 1e-13][:, None]
    assert sorted(KMeans(3, init=init, random_state=0).fit(X).cluster_sizes_) == [1, 1, 5000]


def test_seeding_finds_small_distant_clusters_that_a_sample_misses(rng):
    X = rng.normal(size=(100_000, 2))
    for group, rows in enumerate(rng.choice(len(X), (3, 5), replace=False)):
        X[rows] += 1000 * (group + 1)
    for seed in range(5):
        assert sorted(KMeans(4, random_state=seed).fit(X).cluster_sizes_) == [5, 5, 5, 99_985]


def test_seeding_is_as_good_as_sklearns():
    X, _ = blobs(6000, 6, 25, spread=3)
    ours, theirs = (
        np.mean([kind(25, random_state=seed).fit(X).inertia_ for seed in range(12)])
        for kind in (KMeans, SklearnKMeans)
    )
    assert ours <= theirs


def test_restarts_and_random_states():
    X, _ = blobs(500, 2, 12)
    inertias = [
        KMeans(12, init="random", n_init=n, random_state=1).fit(X).inertia_ for n in (1, 40)
    ]
    assert inertias[1] < inertias[0]
    for state in (np.random.RandomState, np.random.default_rng):
        first, second = (KMeans(12, random_state=state(3)).fit(X) for _ in range(2))
        assert_array_equal(first.labels_, second.labels_)


def test_callable_init():
    X, _ = blobs()
    calls = []

    def init(rows, count, random_state):
        calls.append(random_state.permutation(len(rows))[:count])
        return rows[calls[-1]]

    model = KMeans(3, init=init, random_state=0).fit(X)
    assert len(calls) == 10
    assert model.inertia_ == pytest.approx(min(KMeans(3, init=X[c]).fit(X).inertia_ for c in calls))


def test_running_out_of_iterations_is_reported(rng):
    X = rng.normal(size=(1000, 4))
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = KMeans(10, max_iter=2, random_state=0).fit(X)
    assert (model.n_iter_, model.converged_) == (2, False)
    assert_consistent(model, X)


def test_partial_fit_keeps_the_sums_of_all_rows():
    X, _ = blobs(3000, 4, 5, spread=1.5)
    model, labels = KMeans(5, random_state=0), []
    for chunk in np.split(X, [500, 501, 1400]):
        labels.extend(model.partial_fit(chunk).labels_)
    groups = [X[np.equal(labels, j)] for j in range(5)]
    assert_allclose(model.cluster_centers_, [rows.mean(axis=0) for rows in groups])
    assert_allclose(model.within_ss_, [rows.var(axis=0).sum() * len(rows) for rows in groups])
    assert model.total_ss_ == pytest.approx(X.var(axis=0).sum() * len(X))
    assert -model.score(X) < 1.01 * KMeans(5, n_init=10, random_state=0).fit(X).inertia_


def test_verbose_shows_progress(capsys):
    KMeans(3, verbose=True, random_state=0).fit(blobs()[0])
    assert "k-means" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 91}, "n_samples=90 should be >= n_clusters=91"),
        ({"init": np.zeros((2, 5))}, "init is 2 x 5"),
        ({"init": np.full((8, 5), np.nan)}, "init contains NaN"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**options).fit(blobs()[0])
