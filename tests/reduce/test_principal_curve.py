import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import interpolate, spatial, stats
from sklearn.datasets import make_swiss_roll

import covary
from covary import PrincipalCurve, PrincipalSurface
from helpers import run_python


def arc(rows=400, noise=0.1, cols=2, turn=0.75, seed=0):
    rng = np.random.default_rng(seed)
    angles, X = rng.uniform(0, 2 * np.pi * turn, rows), noise * rng.normal(size=(rows, cols))
    X[:, :2] += np.c_[np.cos(angles), np.sin(angles)]
    return X, angles


def saddle(rows=1500, noise=0.05, reach=1, seed=0):
    rng = np.random.default_rng(seed)
    u, v = rng.uniform(-reach, reach, (2, rows))
    return np.c_[u, v, u**2 - v**2] + noise * rng.normal(size=(rows, 3))


@given(st.integers(0, 10**6), st.integers(100, 5000), st.floats(0.02, 0.15), st.integers(2, 10))
def test_follows_three_quarters_of_a_circle(seed, rows, noise, cols):
    X, angles = arc(rows, noise, cols, seed=seed)
    model = PrincipalCurve().fit(X)
    assert abs(np.corrcoef(model.transform(X)[:, 0], angles)[0, 1]) > 0.99
    assert abs(model.length_ - 1.5 * np.pi) < 0.4 + 7 * noise
    assert model.mean_squared_distance_ == pytest.approx(-model.score(X))
    assert model.mean_squared_distance_ < 1.1 * (cols - 1) * noise**2 * (1 + 5 / rows**0.5)


def test_follows_a_spiral_and_does_not_wander_through_a_cloud(rng):
    turns = rng.uniform(1, 5 * np.pi, 1500)
    X = turns[:, None] * np.c_[np.cos(turns), np.sin(turns)] + 0.3 * rng.normal(size=(1500, 2))
    assert abs(stats.spearmanr(PrincipalCurve().fit_transform(X)[:, 0], turns)[0]) > 0.999
    model = PrincipalCurve().fit(rng.normal(size=(3000, 2)) * [3, 1])
    assert model.df_ == pytest.approx(6, abs=0.01)
    assert model.mean_squared_distance_ == pytest.approx(1, rel=0.1)


def test_matches_princurve(cancer, from_r):
    X = stats.zscore(cancer[0][:, [0, 3, 7]], ddof=1)
    model = PrincipalCurve(5, init="pca", tol=1e-7).fit(X)
    assert model.mean_squared_distance_ == pytest.approx(from_r["princurve"]["distance"], rel=2e-3)
    found, expected = model.transform(X[:40])[:, 0], np.array(from_r["princurve"]["lambda"])
    assert min(np.ptp(found - expected), np.ptp(found + expected)) < 0.01 * model.length_


def test_one_step_is_a_smoothing_spline():
    X, angles = arc(120)
    order = np.argsort(angles)
    hat = interpolate.make_smoothing_spline(angles[order], np.eye(120), lam=0.5)(angles[order])
    with pytest.warns(covary.ConvergenceWarning, match="max_iter=1"):
        model = PrincipalCurve(np.trace(hat), init=angles, max_iter=1).fit(X)
    assert model.df_ == pytest.approx(np.trace(hat), rel=1e-3)
    assert model.squared_distances(hat @ X[order])[3:-3].max() < 0.003**2
    assert np.corrcoef(model.transform(X)[:, 0], angles)[0, 1] > 0.99  # It runs as `init` does.


def test_arc_length_does_not_depend_on_the_batch():
    line = np.c_[np.arange(11.0), np.zeros(11)]
    given = PrincipalCurve(init=[[0, 0], [10, 0]], max_iter=0).fit(arc()[0])
    for model in PrincipalCurve().fit(line), given:
        assert_allclose(model.transform([[7, 1]]), [[7]])
        assert_allclose(model.transform([[2, 5], [7, 1], [-3, 0], [99, 1]]), [[2], [7], [0], [10]])
        assert_allclose(model.inverse_transform([[7], [12]]), [[7, 0], [10, 0]], atol=1e-9)


@pytest.mark.parametrize("closed", [False, True])
def test_projection_is_the_nearest_point_of_the_curve(closed, rng):
    model = PrincipalCurve(closed=closed).fit(arc(cols=3, turn=1 if closed else 0.75)[0])
    X = rng.normal(size=(2000, 3))
    start, step = model.curve_[:-1], np.diff(model.curve_, axis=0)
    along = (((X[:, None] - start) * step).sum(axis=2) / (step**2).sum(axis=1)).clip(0, 1)
    expected = ((X[:, None] - start - along[..., None] * step) ** 2).sum(axis=2).min(axis=1)
    assert_allclose(model.squared_distances(X), expected, atol=1e-12)
    nearest = model.inverse_transform(model.transform(X))
    assert_allclose(((X - nearest) ** 2).sum(axis=1), expected, atol=1e-12)
    assert_allclose(model.arc_lengths_[1:], np.linalg.norm(step, axis=1).cumsum())


@pytest.mark.parametrize("init", ["auto", "pca", [[2, 0], [0, 2], [-2, 0], [0, -2]], "angles"])
def test_closed_curve(init):
    X, angles = arc(1000, turn=1)
    model = PrincipalCurve(closed=True, init=angles if init == "angles" else init).fit(X)
    assert_allclose(np.hypot(*model.curve_.T), 1, atol=0.04)
    assert model.length_ == pytest.approx(2 * np.pi, rel=0.02)
    places = np.array([[1], [1 + model.length_], [1 - 3 * model.length_]])
    assert np.ptp(model.inverse_transform(places), axis=0).max() < 1e-9
    assert_allclose(model.curve_[0], model.curve_[-1])


@pytest.mark.parametrize(("reach", "noise"), [(1, 0.03), (1, 0.15), (2, 0.1)])
@pytest.mark.parametrize("seed", range(3))
def test_error_on_a_saddle_comes_near_the_noise(reach, noise, seed):
    model = PrincipalSurface().fit(saddle(1500, noise, reach, seed))
    assert -model.score(saddle(5000, noise, reach, 99)) == pytest.approx(noise**2, rel=0.15)


def test_surface_unrolls_a_sheet():
    X, turns = make_swiss_roll(3000, noise=0.2, random_state=0)
    for init in "auto", np.c_[turns, X[:, 1] * 1e6]:
        places = PrincipalSurface(init=init).fit_transform(X)
        assert abs(stats.spearmanr(places[:, 0], turns)[0]) > 0.99
        assert abs(stats.spearmanr(places[:, 1], X[:, 1])[0]) > 0.95


@pytest.mark.parametrize(
    "X",
    [
        saddle(reach=2),
        make_swiss_roll(2000, noise=0.2, random_state=0)[0],
        np.random.default_rng(1).normal(size=(300, 3)),
    ],
    ids=["saddle", "roll", "crumpled"],
)
def test_projection_is_the_nearest_point_of_the_surface(X, rng):
    model = PrincipalSurface().fit(X)
    rows = X.mean(axis=0) + 1.5 * X.std(axis=0) * rng.normal(size=(3000, 3))
    grid = np.stack(np.meshgrid(*np.linspace(0, model.extent_, 700).T), -1).reshape(-1, 2)
    by_search = spatial.KDTree(model.inverse_transform(grid)).query(rows)[0] ** 2
    places, found = model.transform(rows), model.squared_distances(rows)
    assert_allclose(((rows - model.inverse_transform(places)) ** 2).sum(axis=1), found, atol=1e-9)
    assert np.all(found <= by_search + 1e-9)
    for step in 1e-4 * np.r_[np.eye(2), -np.eye(2)]:
        assert np.all(((rows - model.inverse_transform(places + step)) ** 2).sum(1) > found - 1e-11)


@pytest.mark.parametrize("kind", [PrincipalCurve, PrincipalSurface])
@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_units_and_the_order_of_the_rows_do_not_matter(kind, unit, rng):
    X = saddle(600) * [1, 0.6, 1]
    found = kind().fit(rng.permutation(X) * unit).transform(X * unit) / unit
    assert_allclose(found, kind().fit(X).transform(X), atol=1e-7)


@pytest.mark.parametrize("kind", [PrincipalCurve, PrincipalSurface])
@pytest.mark.parametrize("rows", [2, 3, 40, 20000])
def test_rows_on_a_line_or_at_two_points_are_fitted_exactly(kind, rows):
    for places in np.arange(rows), np.arange(rows) == 1:
        X = np.outer(places, [1.0, 2, -1])
        assert kind().fit(X).explained_variance_ratio_ == pytest.approx(1, abs=1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("name", ["PrincipalCurve", "PrincipalSurface"])
def test_memory_stays_below_the_inputs(name):
    run_python(f"""
        import numpy as np, covary
        def peak():
            return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        X = np.random.default_rng(0).random((400_000, 10))
        X[:, :2] *= 30, 10
        before = peak()
        covary.{name}().fit(X)
        assert peak() - before < 0.7 * X.nbytes, (peak() - before) / X.nbytes
    """)


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (PrincipalCurve(), np.ones((9, 2)), "2 distinct rows"),
        (PrincipalCurve(closed=True), np.eye(9, 1), "closed curve needs at least 2 columns"),
        (PrincipalSurface(), np.eye(9, 1), "surface needs at least 2 columns"),
        (PrincipalSurface(2), np.eye(9), "df must be between 3 and"),
        (PrincipalCurve(max_iter=0), np.eye(9), "max_iter must be .* at least 1"),
        (PrincipalCurve(init=[[0, 0], [1, 1]]), np.eye(9), "at least 2 points of 9 columns"),
        (PrincipalCurve(init=[[1, 1], [1, 1]]), np.eye(2), "points of init are all equal"),
        (PrincipalCurve(init=[1, 2, np.nan]), np.eye(3), "init contains NaN at row 2"),
        (PrincipalSurface(init=np.eye(2)), np.eye(9), "for each of the 9 rows"),
    ],
)
def test_refusals(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)
