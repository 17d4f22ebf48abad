import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist, squareform

import covary
from covary import nearest_neighbors, pairwise_distances

METRICS = [
    *((name, {}) for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine")),
    *((name, {}) for name in ("correlation", "hamming", "jaccard", "braycurtis")),
    *(("minkowski", {"p": p}) for p in (1.5, 3, 40)),
]


def counts(rng, rows, cols):
    X = np.round(rng.exponential(2, (rows, cols)))
    X[:, :2] = 0, 1
    return X


@pytest.mark.parametrize(("metric", "options"), METRICS)
@given(st.integers(0, 10**6), st.integers(2, 300), st.integers(3, 70))
def test_matches_scipy(metric, options, seed, rows, cols):
    rng = np.random.default_rng(seed)
    X, Y = counts(rng, rows, cols), counts(rng, 37, cols)
    expected = pdist(X, metric, **options)
    found = pairwise_distances(X, metric=metric, **options)
    assert_allclose(squareform(found), expected, 1e-12, 1e-15)  # That also checks the symmetry.
    assert_array_equal(
        pairwise_distances(X, None, metric, condensed=True, **options), squareform(found)
    )
    assert_allclose(
        pairwise_distances(Y, X, metric, **options), cdist(Y, X, metric, **options), 1e-12, 1e-15
    )


def test_mahalanobis(cancer):
    X = cancer[0][:100, :8]
    expected = pdist(X, "mahalanobis")
    for options in {}, {"VI": np.linalg.inv(np.cov(X.T))}:
        found = pairwise_distances(X, metric="mahalanobis", condensed=True, **options)
        assert_allclose(found, expected, rtol=1e-8)
    assert_allclose(pairwise_distances(X[:1], X, "mahalanobis")[0, 1:], expected[:99], rtol=1e-8)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_near_pairs_and_extreme_units_keep_their_digits(unit, rng):
    X = 1e6 + rng.normal(size=(50, 200))
    X[1] = X[0] + 1e-7 * rng.normal(size=200)
    scale = 2.0 ** round(np.log2(unit))
    assert_allclose(pairwise_distances(X * scale, condensed=True) / scale, pdist(X), rtol=1e-13)
    angle = pairwise_distances(np.array([[1, 0], [1, 1e-10]]) * scale, metric="cosine")[0, 1]
    assert angle == pytest.approx(0.5e-20, rel=1e-9, abs=0)


def test_float32_gives_float32(rng):
    X = rng.normal(size=(70, 9)).astype(np.float32)
    found = pairwise_distances(X)
    assert_array_equal(found, pairwise_distances(X.astype(float)).astype(np.float32), strict=True)


def mixed_frames():
    columns = {
        "size": [1.5, None, 4, 9, 2],
        "colour": ["red", "blue", None, "red", "green"],
        "grade": ["low", "high", "mid", None, "low"],
        "member": [True, False, False, True, True],
    }
    grades = ["low", "mid", "high"]
    frame = pd.DataFrame(columns).astype({"grade": pd.CategoricalDtype(grades, ordered=True)})
    yield frame
    yield frame.astype({"colour": "category", "size": "Float64", "member": "boolean"})
    yield frame.astype({"colour": object})
    yield pl.DataFrame(columns, strict=False).cast({"grade": pl.Enum(grades)})


@pytest.mark.parametrize("frame", list(mixed_frames()))
def test_gower_matches_daisy(frame, from_r, tmp_path):
    expected = squareform(from_r["daisy"])
    assert_allclose(pairwise_distances(frame, metric="gower"), expected)
    assert_allclose(pairwise_distances(frame[3:], frame, "gower"), expected[3:])
    covary.ClassicalMDS(metric="gower").fit(frame).save(tmp_path / "model")
    model = covary.load(tmp_path / "model")
    assert_allclose(model.transform(frame[2:]), model.embedding_[2:], atol=1e-12)


def test_gower_codes_and_new_categories():
    assert (
        pairwise_distances([[0, 1], [1, 2], [2, 9]], None, "gower", categorical=[1])[0, 1] == 0.75
    )
    frame = pd.DataFrame({"zip": [10, 20, 90], "age": [0, 1, 2]})
    new = pd.DataFrame({"zip": [20.0, 55, np.nan], "age": 0})
    found = pairwise_distances(new, frame, "gower", categorical=["zip"])
    assert_allclose(found, [[0.5, 0.25, 1], [0.5, 0.75, 1], [0, 0.5, 1]])


@pytest.mark.parametrize(("metric", "options"), [*METRICS[:5], *METRICS[-4:-2]])
@pytest.mark.parametrize("shape", [(40, 3), (1500, 2), (3000, 5), (700, 20), (300, 150)])
@pytest.mark.parametrize("ties", [False, True])
def test_neighbours_match_a_full_sort(metric, options, shape, ties, rng):
    X = rng.exponential(size=shape)
    X = np.ceil(2 * X) if ties and metric not in ("cosine", "minkowski") else X
    for Y, table in (X, pairwise_distances(X[:99] + 1, X, metric, **options)), (None, None):
        if Y is None:
            table = pairwise_distances(X, None, metric, **options)
            np.fill_diagonal(table, np.inf)
        distances, found = nearest_neighbors(
            X if Y is None else X[:99] + 1, Y, 7, metric, **options
        )
        expected = np.argsort(table, axis=1, kind="stable")[:, :7]
        assert_array_equal(found, expected)
        assert_allclose(distances, np.take_along_axis(table, expected, 1), rtol=1e-12)


def test_neighbours_that_float32_cannot_tell_apart(rng):
    X = 1e-9 * rng.normal(size=(400, 80)) + rng.normal(size=(2, 80)).repeat(200, axis=0)
    table = squareform(pdist(X))
    assert_array_equal(nearest_neighbors(X)[1], np.argsort(table)[:, 1:6])
    assert_array_equal(
        nearest_neighbors(pdist(X), metric="precomputed")[1], np.argsort(table)[:, 1:6]
    )


def test_a_large_constant_column_hides_no_neighbour(rng):
    X = rng.normal(size=(100, 20))
    padded = np.c_[X * 1e-60, np.full(100, 3.1)]
    assert_array_equal(nearest_neighbors(padded)[1], nearest_neighbors(X)[1])


def test_many_copies_of_one_row_are_quick():
    assert_array_equal(
        nearest_neighbors(np.ones((200_000, 2)), n_neighbors=2)[1][2:], [[0, 1]] * 199_998
    )


def spoiled(cell, row=70, col=3):
    table = squareform(np.ones(4950))
    table[row, col] = cell
    return table


@pytest.mark.parametrize(
    ("X", "metric", "message"),
    [
        (spoiled(-1), "precomputed", r"pair \(70, 3\) is -1"),
        (spoiled(np.nan), "precomputed", r"pair \(70, 3\) is NaN"),
        (spoiled(np.inf), "precomputed", r"pair \(70, 3\) is infinity"),
        (spoiled(1.01), "precomputed", r"not symmetric: the pair \(3, 70\) has 1 and 1.01"),
        (spoiled(1, 5, 5), "precomputed", "object 5 to itself is 1"),
        ([1, 2, 3, 4, -5, 6], "precomputed", r"pair \(1, 3\) is -5"),
        ([1, 2, 3, 4], "precomputed", "must be square, or"),
        ([[1, 1], [0, 0]], "cosine", "row 1 of X is all zeros"),
        ([[1, 2], [3, 3]], "correlation", "row 1 of X is constant"),
        ([[1, np.nan], [np.nan, 1]], "gower", "row 0 and row 1 have no distance"),
        ([[1, 2], [2, 4], [3, 6]], "mahalanobis", "singular"),
        ([[1, 2], [np.nan, 4]], "hamming", "NaN at row 1, column 0"),
        ([[-1e200], [1e200]], "sqeuclidean", "overflows"),
        ([[1]], "nearest", "'metric' parameter"),
    ],
)
def test_refusals(X, metric, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances(X, metric=metric)


def test_asymmetry_at_rounding_level_is_accepted():
    assert pairwise_distances(spoiled(1 + 1e-7), metric="precomputed").shape == (100, 100)


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
@pytest.mark.parametrize("offset", [0, 30])
def test_wide_float32_angles_keep_the_digits_of_near_pairs(metric, offset, rng):
    X = rng.normal(size=(150, 700)) + offset * rng.random(700)
    X = np.r_[X, X[:9] + 1e-3 * rng.normal(size=(9, 700)), X[:2]].astype(np.float32)
    exact = pairwise_distances(X.astype(float), metric=metric)
    assert_allclose(exact, cdist(X, X, metric), atol=1e-14)
    assert_allclose(pairwise_distances(X, metric=metric), exact, rtol=1e-6)
    assert_allclose(pairwise_distances(X[140:], X, metric), exact[140:], rtol=1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("apart", [0, 4, 1e9])
def test_wide_distances_keep_their_digits_in_groups_far_apart(metric, apart, rng):
    X = rng.normal(size=(300, 203)) + apart * rng.normal(size=(3, 203))[np.arange(300) % 3]
    X = np.r_[X, X[:9] + 1e-5 * rng.normal(size=(9, 203)), X[:2]]
    exact, found = cdist(X, X, metric), pairwise_distances(X, metric=metric)
    assert_allclose(found, exact, rtol=1e-13)
    assert_array_equal(found, found.T)
    assert_allclose(pairwise_distances(X[270:], X, metric), exact[270:], rtol=1e-13)


@pytest.mark.parametrize("offset", [0, 2**40])
def test_wide_whole_numbers_have_exact_distances(offset, rng):
    X = rng.integers(5, size=(201, 131)) + float(offset)
    assert_array_equal(pairwise_distances(X), cdist(X, X))
    assert_array_equal(pairwise_distances(X[:3], X, "sqeuclidean"), cdist(X[:3], X, "sqeuclidean"))


@pytest.mark.parametrize("apart", [1, 3, 5, 7, 9, 12, 1e4])
def test_a_small_group_of_wide_rows_keeps_its_digits_at_any_remove(apart, rng):
    X = rng.normal(size=(260, 1500))
    X[-20:] += apart * rng.normal(size=1500)
    found = pairwise_distances(X, metric="sqeuclidean")
    assert_allclose(found, cdist(X, X, "sqeuclidean"), rtol=1e-13)
    assert_array_equal(pairwise_distances(X[-7:], X, "sqeuclidean"), found[-7:])
    assert_array_equal(
        pairwise_distances(X, metric="sqeuclidean", condensed=True), squareform(found)
    )


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_wide_distances_at_any_scale(scale, rng):
    X = rng.normal(size=(130, 70))
    assert_allclose(pairwise_distances(X * scale) / scale, cdist(X, X), rtol=1e-13)


def test_wide_distances_that_overflow_are_refused(rng):
    with pytest.raises(ValueError, match="overflows"):
        pairwise_distances(1e200 * rng.normal(size=(130, 70)), metric="sqeuclidean")


@pytest.mark.parametrize("count", [1, 40, 699])
@pytest.mark.parametrize("levels", [2, 1000])
def test_long_lists_of_neighbours_match_a_full_sort(count, levels, rng):
    X = rng.integers(levels, size=(700, 70)).astype(float)
    table = cdist(X, X) + np.diag(np.full(700, np.inf))
    expected = table.argsort(axis=1, kind="stable")[:, :count]
    assert_array_equal(nearest_neighbors(X, n_neighbors=count)[1], expected)


@pytest.mark.parametrize("shape", [(513, 130), (1100, 64), (4130, 16), (4400, 17)])
@pytest.mark.parametrize("levels", [2, 1000])
def test_neighbours_found_from_both_ends_of_a_pair_match_a_full_sort(shape, levels, rng):
    X = rng.integers(levels, size=shape).astype(float)
    X[::9] = X[0]  # More copies than a shortlist holds.
    table = cdist(X, X)
    np.fill_diagonal(table, np.inf)
    distances, found = nearest_neighbors(X, n_neighbors=6)
    for rank in range(6):
        nearest = table.argmin(axis=1)
        assert_array_equal(found[:, rank], nearest)
        assert_allclose(distances[:, rank], table.min(axis=1), rtol=1e-14)
        table[np.arange(len(X)), nearest] = np.inf
