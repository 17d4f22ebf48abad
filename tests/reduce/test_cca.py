import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats
from sklearn import cross_decomposition
from sklearn.linear_model import LinearRegression

import covary
from covary import CCA
from helpers import assert_same_up_to_sign, factor_data


def blocks(rows=200, first=5, second=4, seed=0):
    return np.hsplit(factor_data(rows, first + second, seed=seed), [first])


def cosines(X, Y):
    bases = (linalg.orth(stats.zscore(block), 1e-13) for block in (X, Y))
    return linalg.svdvals(next(bases).T @ next(bases))


def test_matches_r(cancer, from_r):
    X, Y, expected = cancer[0][:, :4], cancer[0][:, 24:], from_r["cancor"]
    model = CCA().fit(X, Y)
    assert_allclose(model.correlations_, expected["correlations"], rtol=1e-9)
    found = np.r_[model.x_coefficients_, model.y_coefficients_] / np.sqrt(len(X) - 1)
    assert_same_up_to_sign(found.T, np.r_[expected["x"], expected["y"]].T, 1e-8)
    assert_allclose(model.summary()["Pairs"].values[0, 1:6], expected["wilks"], rtol=1e-7)


def test_each_pairs_test_holds_its_level(rng):
    found = []
    for _ in range(500):
        X, Y = rng.normal(size=(60, 4)), rng.normal(size=(60, 3))
        Y[:, 0] += 5 * X[:, 0]
        found.append(CCA().fit(X, Y).p_values_)
    assert np.max(found, axis=0)[0] < 1e-10
    assert stats.kstest(np.array(found)[:, 1], "uniform").pvalue > 0.01


@given(st.integers(0, 10**6), st.integers(1, 20), st.integers(1, 20))
def test_definitions(seed, first, second):
    X, Y = blocks(100, first, second, seed)
    model, count = CCA(), min(first, second)
    U, V = model.fit_transform(X, Y)
    assert_allclose(model.correlations_, cosines(X, Y), atol=1e-10)
    eye, pairs = np.eye(count), np.diag(model.correlations_)
    assert_allclose(np.cov(U.T, V.T), np.block([[eye, pairs], [pairs, eye]]), atol=1e-9)
    for name, block, own, other in ("x", X, U, V), ("y", Y, V, U):
        standard = stats.zscore(block, ddof=1)
        assert_allclose(standard @ getattr(model, f"{name}_weights_"), own, atol=1e-9)
        assert_allclose(getattr(model, f"{name}_loadings_"), standard.T @ own / 99, atol=1e-9)
        cross = standard.T @ other / 99
        assert_allclose(getattr(model, f"{name}_cross_loadings_"), cross, atol=1e-9)
        assert_allclose(getattr(model, f"{name}_redundancy_"), (cross**2).mean(axis=0), atol=1e-9)
    assert_allclose(model.wilks_lambda_, np.cumprod(1 - model.correlations_[::-1] ** 2)[::-1])
    regression = LinearRegression().fit(X, Y)
    assert_allclose(model.predict(X), regression.predict(X), atol=1e-8)
    assert_allclose(X @ model.coef_.T + model.intercept_, model.predict(X), atol=1e-8)
    assert model.score(X, Y) == pytest.approx(regression.score(X, Y))
    narrow = int(second < first)
    assert_allclose(model.inverse_transform(U, V)[narrow], (X, Y)[narrow], atol=1e-8)


def test_variates_are_scikit_learns_up_to_scale():
    X, Y = blocks()
    theirs = cross_decomposition.CCA(2, tol=1e-20, max_iter=10**4).fit_transform(X, Y)
    for ours, other in zip(CCA(2).fit_transform(X, Y), theirs, strict=True):
        assert_same_up_to_sign(ours.T, stats.zscore(other, ddof=1).T, 1e-6)


def test_pairs_come_in_falling_order():
    basis = linalg.hadamard(8)[:, 1:5]
    Y = basis[:, :2] * [0.3, 0.9] + basis[:, 2:] * np.sqrt([0.91, 0.19])
    assert_allclose(CCA().fit(basis[:, :2], Y).correlations_, [0.9, 0.3])


@pytest.mark.parametrize("shape", [(200, 5, 4), (20, 60, 3), (15, 40, 50)])
@pytest.mark.parametrize("scale", [True, False])
def test_ridge(shape, scale):
    X, Y = blocks(*shape)
    model, roots = CCA(3, ridge=(0.5, 0.02), scale=scale).fit(X, Y), []
    for block, ridge in (X, 0.5), (Y, 0.02):
        block = stats.zscore(block, ddof=1) if scale else block - block.mean(axis=0)
        inner = np.cov(block.T)
        inner += ridge * np.diag(inner).mean() * np.eye(len(inner))
        roots.append(block @ np.linalg.inv(np.linalg.cholesky(inner)).T)
    left, values, right = np.linalg.svd(roots[0].T @ roots[1] / (len(X) - 1))
    assert_allclose(model.correlations_, values[:3])
    U, V = model.transform(X, Y)
    assert_same_up_to_sign(U.T, stats.zscore(roots[0] @ left[:, :3], ddof=1).T, 1e-8)
    assert_same_up_to_sign(V.T, stats.zscore(roots[1] @ right[:3].T, ddof=1).T, 1e-8)
    assert_allclose(model.predict(X), LinearRegression().fit(U, Y).predict(U), atol=1e-8)
    assert not hasattr(model, "p_values_")
    assert "rules out Wilks" in str(model.summary())


@pytest.mark.parametrize("shape", [(200, 5, 4), (30000, 3, 2), (9000, 40, 30), (3000, 150, 100)])
def test_chunks_weights_units_and_offsets(shape, rng):
    (X, Y), weights = blocks(*shape), rng.integers(0, 3, shape[0])
    expected = CCA(2).fit(X.repeat(weights, axis=0), Y.repeat(weights, axis=0))
    units = 10 ** rng.uniform(-50, 50, shape[1])
    X, model = (X + 1e5) * units, CCA(2)
    for part in np.split(np.arange(len(X)), [1, 2, 9, 150]):
        model.partial_fit(X[part], Y[part], weights[part])
    for found in model, CCA(2).fit(X, Y, weights):
        assert_allclose(found.correlations_, expected.correlations_, rtol=1e-9)
        assert_allclose(found.x_weights_, expected.x_weights_, atol=1e-7)
        assert_allclose(found.wilks_lambda_, expected.wilks_lambda_, rtol=1e-7)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dependent_and_constant_columns_add_nothing(method, dtype):
    X, Y = (block.astype(dtype) for block in blocks(200, 2, 4))
    wider = np.c_[X, X.sum(axis=1), np.ones(200, dtype)]
    model, expected = getattr(CCA(), method)(wider, Y), CCA().fit(X, Y)
    assert_allclose(model.correlations_, expected.correlations_, rtol=1e-5)
    assert_allclose(model.p_values_, expected.p_values_, rtol=1e-3)
    standard = stats.zscore(np.c_[X, X.sum(axis=1, dtype=float)], ddof=1)
    shortest = np.linalg.pinv(standard, 1e-5) @ model.transform(wider)
    assert_allclose(model.x_weights_, np.r_[shortest, [[0, 0]]], atol=1e-5)
    with pytest.raises(ValueError, match="too many for blocks of rank 2 and 4"):
        CCA(3).fit(wider, Y)


def test_ill_conditioned_blocks_keep_their_digits(rng):
    X = np.vander(np.linspace(0, 1, 500), 13)[:, :-1]
    Y = rng.normal(size=(500, 3))
    assert_allclose(CCA().fit(X, Y).correlations_, cosines(X, Y), rtol=1e-6)
    a, b = rng.normal(size=(2, 500))
    assert CCA().fit(np.c_[a, a + 1e-9 * b], b).correlations_[0] == pytest.approx(1)


def test_y_keeps_its_shape_and_names(tmp_path):
    X, Y = blocks()
    frame = pd.DataFrame(Y, columns=list("abcd"))
    CCA().fit(X, frame).save(tmp_path / "named")
    CCA().fit(X, frame["a"]).save(tmp_path / "flat")
    assert covary.load(tmp_path / "flat").predict(X).shape == (200,)
    model = covary.load(tmp_path / "named")
    assert model.summary()["y weights"].rows == list("abcd")
    for method in model.transform, model.partial_fit, model.score:
        with pytest.raises(ValueError, match="same order"):
            method(X, frame[list("bacd")])
        with pytest.raises(ValueError, match="y contains NaN at row 0, position 1"):
            method(X, frame.assign(b=np.nan))
        with pytest.raises(ValueError, match=r"y has shape \(200, 3\)"):
            method(X, Y[:, :3])


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        (*blocks(6, 6, 3), "all of the correlations are trivially 1.*ridge"),
        (*blocks(8, 5, 4), "2 of the correlations are trivially 1"),
        (blocks()[0], np.ones(200), "y is constant"),
        (blocks()[0], np.ones(199), "inconsistent numbers of samples: 200 and 199"),
        (blocks()[0], blocks()[1] * 1e200, "rescale y"),
        (blocks()[0], None, "requires y"),
    ],
)
def test_refusals(X, Y, message):
    with pytest.raises(ValueError, match=message):
        CCA().fit(X, Y)
