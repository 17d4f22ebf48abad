import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA as SklearnPCA

from covary import PCA, NotFittedError, RankWarning
from helpers import assert_same_up_to_sign


def svd(X):
    X = np.asarray(X, dtype=float)
    _, values, vectors = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return values**2 / (len(X) - 1), vectors


def with_singular_values(rng, rows, cols, values):
    left = rng.normal(size=(rows, len(values)))
    left = np.linalg.qr(left - left.mean(axis=0))[0]
    return left * values @ np.linalg.qr(rng.normal(size=(cols, len(values))))[0].T


def assert_orthonormal(rows, atol=1e-13):
    assert_allclose(rows @ rows.T, np.eye(len(rows)), rtol=0, atol=atol)


def test_landsat_cumulative_variance(landsat):
    ratios = PCA(3).fit(landsat[0]).explained_variance_ratio_
    assert_allclose(ratios.cumsum(), [0.47952828, 0.86076442, 0.89513900], atol=5e-9)


@pytest.mark.parametrize(
    ("name", "scale"), [("pca_landsat", False), ("pca_cancer", False), ("pca_cancer_scaled", True)]
)
def test_equals_prcomp(from_r, landsat, cancer, name, scale):
    X, expected = (landsat if "landsat" in name else cancer)[0], from_r[name]
    model = PCA(scale=scale).fit(X)
    assert_allclose(np.sqrt(model.explained_variance_), expected["sdev"], rtol=1e-10)
    assert_same_up_to_sign(model.components_[:3], expected["rotation"], 1e-11)
    assert_same_up_to_sign(model.transform(X[:5]).T[:3], np.transpose(expected["scores"]), 1e-9)


@pytest.mark.parametrize("wanted", [None, 1, 5, 0.5, 0.97, "mle"])
@pytest.mark.parametrize("whiten", [False, True])
def test_equals_sklearn(landsat, wanted, whiten):
    X = landsat[0][:500]
    ours = PCA(wanted, whiten=whiten).fit(X)
    theirs = SklearnPCA(wanted, whiten=whiten, svd_solver="full").fit(X)
    for name in vars(theirs):
        if name.endswith("_"):
            assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-9, 1e-9, err_msg=name)
    scores = theirs.transform(X)
    assert_allclose(ours.transform(X), scores, atol=1e-8)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))
    if not whiten:
        assert_allclose(ours.get_covariance(), theirs.get_covariance())
        assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-10)
        assert ours.score(X) == pytest.approx(theirs.score(X))


@given(st.integers(2, 70), st.integers(1, 70), st.integers(0, 99), st.sampled_from("CF"), st.data())
def test_equals_the_svd_on_any_shape(rows, cols, seed, order, data):
    count = data.draw(st.integers(0, min(rows, cols)))
    X = np.asarray(np.random.default_rng(seed).normal(size=(rows, cols)) + 5, order=order)
    model, (variances, vectors) = PCA(count).fit(X), svd(X)
    assert_allclose(model.explained_variance_, variances[:count], 1e-10, 1e-26)
    assert_orthonormal(model.components_)
    varying = min(count, rows - 1)
    assert model.rank_ == varying
    assert_same_up_to_sign(model.components_[:varying], vectors[:varying], 1e-9)
    assert_allclose(model.noise_variance_ * (cols - count), variances[count:].sum(), 1e-9, 1e-26)
    assert_array_equal(model.components_.max(axis=1) >= -model.components_.min(axis=1) - 1e-6, True)


@pytest.mark.parametrize(
    ("rows", "cols"),
    [(20000, 3), (3000, 150), (900, 600), (300, 2500), (1500, 1400), (1300, 1600), (1800, 1600)],
)
@pytest.mark.parametrize("signal", [0, 12])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_route_is_as_accurate_as_the_svd(rng, rows, cols, signal, dtype):
    X = rng.normal(size=(rows, signal)) @ rng.normal(size=(signal, cols))
    X = (X + rng.normal(size=(rows, cols)) + 100).astype(dtype)
    model, (variances, vectors) = PCA(3).fit(X), svd(X)
    assert_allclose(
        model.explained_variance_, variances[:3], 1e-12 if dtype == np.float64 else 2e-6
    )
    assert_same_up_to_sign(model.components_, vectors[:3], 1e-10 if dtype == np.float64 else 1e-4)
    assert_orthonormal(model.components_)


@pytest.mark.parametrize(("rows", "cols"), [(500, 400), (1400, 1300), (60, 900)])
def test_repeated_variances_are_all_found(rng, rows, cols):
    values = np.r_[np.full(19, 10.0), 6, 5, np.full(20, 1.0)]
    model = PCA(21).fit(with_singular_values(rng, rows, cols, values))
    assert_allclose(model.singular_values_, values[:21], rtol=1e-12)
    assert_orthonormal(model.components_)


@pytest.mark.parametrize(("rows", "cols"), [(400, 40), (41, 400)])
@pytest.mark.parametrize("count", [25, 40])
def test_singular_values_over_twelve_decades(rng, rows, cols, count):
    values = np.logspace(0, -12, 40)
    model = PCA(count).fit(with_singular_values(rng, rows, cols, values))
    assert_allclose(model.singular_values_, values[:count], rtol=1e-9, atol=5e-16)
    assert_orthonormal(model.components_)


@given(
    st.integers(0, 1000), st.sampled_from([(17, 7), (130, 65), (20, 90), (3000, 40)]), st.booleans()
)
def test_degenerate_data_far_from_the_origin(seed, shape, single):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1])) + 10.0 ** rng.integers(5)
    X = X.astype(np.float32 if single else np.float64)
    model, expected = PCA().fit(X), np.sqrt(svd(X)[0] * (len(X) - 1))
    assert_orthonormal(model.components_)
    assert_allclose(model.singular_values_, expected, 1e-9, 1e-14 * np.linalg.norm(X))
    assert model.rank_ == 3


def test_a_column_at_the_limit_of_its_digits_spoils_no_other(rng):
    X = rng.normal(size=(48, 7)) * [1e6, 1e5, 1e12, 4e4, 2e3, 2e14, 2e12] + 2e18
    weights, model = np.arange(48) % 2, PCA()
    for part in np.split(np.arange(48), 4):
        model.partial_fit(X[part], sample_weight=weights[part])
    assert_allclose(model.explained_variance_[:3], svd(X[1::2] - 2e18)[0][:3], rtol=1e-9)


@pytest.mark.parametrize(("rows", "cols"), [(400, 300), (250, 900), (1400, 1300)])
@pytest.mark.parametrize("decades", [0, 4, 12])
@pytest.mark.parametrize("count", [6, 8, 11])
def test_a_few_components_of_a_large_matrix_of_low_rank(rng, rows, cols, decades, count):
    values = np.r_[np.logspace(0, -decades, 8) * np.linspace(2, 1, 8), 0, 0, 0]
    model = PCA(count).fit(with_singular_values(rng, rows, cols, values[:8]))
    assert_allclose(model.singular_values_, values[:count], rtol=1e-9, atol=5e-16)
    left_out = np.sqrt(model.noise_variance_ * (cols - count) * (rows - 1))
    assert_allclose(left_out, np.linalg.norm(values[count:]), rtol=1e-6, atol=1e-15)
    assert model.rank_ == min(count, 8)
    assert_orthonormal(model.components_)


def test_float32_switches_to_double_when_ill_conditioned(rng):
    X = with_singular_values(rng, 6000, 30, np.logspace(0, -4, 30)).astype(np.float32)
    assert_allclose(PCA().fit(X).explained_variance_, svd(X)[0], rtol=1e-8)


@pytest.mark.parametrize("chunks", [None, 2, 7, 100])
def test_vandermonde_keeps_its_smallest_variances(chunks):
    X, model = np.vander(np.linspace(0, 1, 500), 14)[:, :-1], PCA()
    for chunk in np.array_split(X, chunks or 1):
        model.partial_fit(chunk) if chunks else model.fit(chunk)
    assert_allclose(model.explained_variance_, svd(X)[0], rtol=1e-5)
    assert model.rank_ == 13


@pytest.mark.parametrize(("offset", "dtype"), [(1e9, np.float64), (1e4, np.float32)])
def test_large_offset(offset, dtype):
    X = (np.tile([[1, -1], [-1, 1]], (10, 1)) + offset).astype(dtype)
    assert_allclose(PCA().fit(X).explained_variance_, [40 / 19, 0], rtol=1e-14)


def test_an_outlying_first_row_of_little_weight_cancels_nothing(rng):
    X, weights = rng.normal(size=(200, 3)), np.full(200, 2.0)
    X[0], weights[0] = 1e12, 1e-30
    expected = np.linalg.eigvalsh(np.cov(X.T, aweights=weights, ddof=0) * 398 / 397)[::-1]
    assert_allclose(PCA().fit(X, sample_weight=weights).explained_variance_, expected, rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("offset", [0, 1000])
def test_whitening_rank_deficient_data(rng, dtype, offset):
    X = (rng.normal(size=(100, 3)) + offset).astype(dtype)
    X[:, 2] = X[:, 0] + X[:, 1]
    with pytest.warns(RankWarning, match="rank 2"):
        model = PCA(whiten=True).fit(X)
    assert model.rank_ == 2
    assert_allclose(model.transform(X).var(axis=0, ddof=1), [1, 1, 0], atol=1e-4)
    assert np.abs(model.transform(X + 1)).max() < 10
    with pytest.raises(ValueError, match="span only 2 of 3"):
        model.score(X)


def test_noise_is_the_mean_of_all_other_eigenvalues(rng):
    X = rng.normal(size=(5, 20))
    assert PCA(2).fit(X).noise_variance_ == pytest.approx(svd(X)[0][2:].sum() / 18)


@pytest.mark.parametrize("scale", [False, True])
def test_constant_data(rng, scale):
    X = rng.normal(size=(30, 4))
    X[:, 1] = 0.1
    assert_array_equal(PCA(3, scale=scale).fit(X).components_[:, 1], 0)
    flat = PCA(scale=scale).fit(np.full((6, 3), 0.1))
    assert flat.rank_ == 0
    assert_array_equal(flat.explained_variance_ratio_, 0)
    assert_orthonormal(flat.components_)


def test_scaling_removes_the_units(cancer):
    X, units = cancer[0], np.logspace(-30, 30, 30)
    plain, changed = PCA(4, scale=True).fit(X), PCA(4, scale=True).fit(X * units)
    assert_allclose(changed.transform(X * units), plain.transform(X), atol=1e-10)


def test_loadings_contributions_and_distances(cancer):
    X = cancer[0]
    model = PCA(4, scale=True).fit(X)
    scores = model.transform(X)
    assert_allclose(model.loadings_, np.corrcoef(X.T, scores.T)[:30, 30:], atol=1e-12)
    assert_allclose(model.contributions_, model.loadings_**2 / model.explained_variance_)
    assert_allclose(model.hotelling_t2(X), (scores**2 / scores.var(axis=0, ddof=1)).sum(axis=1))
    residuals = (X - model.inverse_transform(scores)) / X.std(axis=0, ddof=1)
    assert_allclose(model.residual_q(X), (residuals**2).sum(axis=1))


def test_density_is_in_the_units_of_the_data(rng):
    X = rng.normal(size=(80, 5)) @ rng.normal(size=(5, 5)) * [1, 10, 3, 0.2, 5]
    model = PCA(2, scale=True, whiten=True).fit(X)
    covariance = model.get_covariance()
    assert_allclose(model.score_samples(X), multivariate_normal(X.mean(0), covariance).logpdf(X))
    assert_allclose(model.get_precision() @ covariance, np.eye(5), atol=1e-12)
    assert_allclose(PCA(scale=True).fit(X).get_covariance(), np.cov(X.T))


@pytest.mark.parametrize("scale", [False, True])
def test_fit_covariance(landsat, scale):
    X = landsat[0]
    model = PCA(0.9, scale=scale).fit_covariance(np.cov(X.T), X.mean(axis=0), len(X))
    expected = PCA(0.9, scale=scale).fit(X)
    assert_allclose(model.transform(X), expected.transform(X), atol=1e-9)
    assert_allclose(model.singular_values_, expected.singular_values_)
    assert model.score(X) == pytest.approx(expected.score(X))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 3)), "square"),
        ([[1, 0.5], [0.1, 1]], "not symmetric"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], "negative eigenvalue"),
        ([[-1.0]], "variance of column 0"),
        ([[1, np.nan], [np.nan, 1]], "NaN"),
    ],
)
def test_bad_covariance(matrix, message):
    with pytest.raises(ValueError, match=message):
        PCA().fit_covariance(matrix)


@given(st.integers(1, 30), st.lists(st.integers(1, 40), min_size=2, max_size=6), st.booleans())
def test_partial_fit_equals_fit(cols, sizes, scale):
    rng = np.random.default_rng(cols)
    X, weights = rng.normal(size=(sum(sizes), cols)) + 1e3, rng.integers(1, 4, sum(sizes))
    X[:, 1:2] = 0.1
    model = PCA(scale=scale)
    for part in np.split(np.arange(len(X)), np.cumsum(sizes)[:-1]):
        model.partial_fit(X[part], sample_weight=weights[part])
    expected = PCA(scale=scale).fit(X, sample_weight=weights)
    assert_allclose(model.explained_variance_, expected.explained_variance_, 1e-9, 1e-20)
    assert model.rank_ == expected.rank_
    assert_allclose(model.transform(X), expected.transform(X), atol=1e-7)


@pytest.mark.parametrize(("first", "count"), [(40, 2), (40, None), (5, None)])
def test_partial_fit_continues_a_fit(rng, first, count):
    X = rng.normal(size=(70, 8)) * np.arange(1, 9)
    model = PCA(count, scale=True).fit(X[:first]).partial_fit(X[first:])
    assert_allclose(model.components_, PCA(count, scale=True).fit(X).components_, atol=1e-10)


def test_partial_fit_never_forgets_rows_silently(rng):
    X = rng.normal(size=(6, 20))
    with pytest.raises(ValueError, match="call partial_fit for every chunk"):
        PCA(2).fit(X).partial_fit(X)


def test_partial_fit_waits_for_enough_rows(rng):
    X = rng.normal(size=(4, 5))
    model = PCA(3).partial_fit(X[:2])
    with pytest.raises(NotFittedError, match="n_components=3 must be at most"):
        model.transform(X)
    assert_allclose(model.partial_fit(X[2:]).explained_variance_, svd(X)[0][:3])


@pytest.mark.parametrize("shape", [(30, 4), (4, 30), (9000, 20)])
def test_extreme_scales(rng, shape):
    X = rng.normal(size=shape)
    expected = PCA(2).fit(X).explained_variance_
    for unit, dtype in [(1e140, float), (1e-140, float), (1e30, np.float32), (1e-30, np.float32)]:
        found = PCA(2).fit((X * unit).astype(dtype)).explained_variance_
        assert_allclose(found, expected * unit**2, rtol=1e-6)
    with pytest.raises(ValueError, match="overflows"):
        PCA(2).fit(X * 1e200)
    with pytest.raises(ValueError, match="underflows"):
        PCA(2).fit(X * 1e-200)
