import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, spatial, stats
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import manifold
from sklearn.datasets import load_digits

import covary
from covary import MDS, ClassicalMDS, procrustes, stress_curve
from helpers import assert_same_up_to_sign, factor_data


@pytest.fixture
def blocks(cancer):
    return pdist(stats.zscore(cancer[0][:40, :6], ddof=1), "cityblock")


@pytest.mark.parametrize("add", [False, True])
def test_classical_matches_cmdscale(add, blocks, from_r):
    expected = from_r["cmdscale_added" if add else "cmdscale"]
    for pairs in blocks, squareform(blocks):
        model = ClassicalMDS(3, metric="precomputed", add_constant=add).fit(pairs)
        assert model.additive_constant_ == pytest.approx(expected["constant"])
        assert_same_up_to_sign(model.embedding_.T, np.transpose(expected["points"]), 1e-8)
        assert_allclose(model.spectrum_, expected["eigenvalues"], atol=1e-7)
        assert_allclose(model.goodness_of_fit_, expected["fit"])
        assert_allclose(model.transform(squareform(blocks)), model.embedding_, atol=1e-9)
        assert ("negative eigenvalue" in str(model.summary())) != add


def test_the_additive_constant_of_many_objects_is_the_least():
    pairs = pdist(factor_data(300, 4), "cityblock")
    constant = ClassicalMDS(metric="precomputed", add_constant=True).fit(pairs).additive_constant_
    model = ClassicalMDS(metric="precomputed")
    assert len(model.fit(pairs + constant * 1.000001).negative_eigenvalues_) == 0
    assert len(model.fit(pairs + constant * 0.9999).negative_eigenvalues_) == 1


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
@pytest.mark.parametrize("rows", [20, 129, 700])
def test_classical_matches_scikit_learn(metric, rows):
    X = factor_data(rows)
    model, theirs = (
        ClassicalMDS(3, metric=metric).fit(X),
        manifold.ClassicalMDS(3, metric=metric).fit(X),
    )
    assert_allclose(model.embedding_, theirs.embedding_, atol=1e-7)
    assert_allclose(model.eigenvalues_, theirs.eigenvalues_)
    assert_allclose(model.dissimilarity_matrix_, theirs.dissimilarity_matrix_, atol=1e-9)


def test_dissimilarities_that_are_not_euclidean():
    with pytest.warns(covary.RankWarning, match="last 1 of the axes"):
        model = ClassicalMDS(metric="precomputed").fit([1, 1, 3])
    assert_allclose(model.embedding_, [[0, 0], [1.5, 0], [-1.5, 0]], atol=1e-12)
    assert_allclose(model.negative_eigenvalues_, [-5 / 6])


@pytest.mark.parametrize("landmarks", [None, 10])
def test_euclidean_distances_give_pca_and_place_new_rows(landmarks):
    X, new = np.split(factor_data(320, 3), [300])
    expected = ClassicalMDS(3).fit(X)
    model = ClassicalMDS(3, metric="precomputed", n_landmarks=landmarks).fit(pdist(X))
    assert_allclose(model.embedding_, expected.embedding_, atol=1e-8)
    assert_allclose(model.transform(cdist(new, X)), expected.transform(new), atol=1e-8)
    assert_same_up_to_sign(expected.embedding_.T, covary.PCA().fit_transform(X).T, 1e-10)


@pytest.mark.parametrize("add", [False, True])
def test_landmarks_place_training_objects_as_transform_does(add, blocks):
    model = ClassicalMDS(metric="precomputed", n_landmarks=9, add_constant=add).fit(blocks)
    assert_allclose(model.transform(squareform(blocks)), model.embedding_, atol=1e-9)


def test_many_rows_need_no_matrix():
    X = factor_data(200_000, 3)
    assert ClassicalMDS().fit(X).goodness_of_fit_[0] == pytest.approx(
        covary.PCA(2).fit(X).explained_variance_ratio_.sum()
    )
    model = ClassicalMDS(metric="cityblock", n_landmarks=100).fit(X)
    assert_allclose(model.transform(X[:50]), model.embedding_[:50], atol=1e-9)
    for whole in ClassicalMDS(metric="cityblock"), MDS(), MDS(metric_mds=False), covary.Isomap():
        with pytest.raises(MemoryError, match=r"GB of memory.*(landmarks|fewer objects)"):
            whole.fit(np.tile(X, (5, 1)))


def best_disparities(distances, pairs, weights, model):
    if model.metric_mds:
        return pairs * np.sum(weights * pairs * distances) / np.sum(weights * pairs**2)
    if model.ties == "secondary":
        groups = np.unique(pairs, return_inverse=True)[1]
        totals = np.bincount(groups, weights)
        means = np.bincount(groups, weights * distances) / totals
        return optimize.isotonic_regression(means, weights=totals).x[groups]
    order = np.lexsort([distances, pairs])
    return optimize.isotonic_regression(distances[order], weights=weights[order]).x[
        np.argsort(order)
    ]


@settings(max_examples=25)
@pytest.mark.parametrize(
    "options", [{}, {"metric_mds": False}, {"metric_mds": False, "ties": "secondary"}], ids=str
)
@pytest.mark.parametrize("weighting", ["none", "gaps", "own", "sammon"])
@given(st.integers(0, 10**6), st.integers(20, 200), st.integers(1, 4), st.sampled_from([0, 1, 9]))
@pytest.mark.filterwarnings("ignore::covary.ConvergenceWarning")
def test_the_stress_is_as_defined_and_never_rises(options, weighting, seed, rows, axes, digits):
    rng = np.random.default_rng(seed)
    pairs = 1 + np.round(pdist(factor_data(rows, seed=seed), "cityblock") / 5, digits)
    own = rng.integers(0, 5, len(pairs)) * 10.0 if weighting == "own" else None
    weights = {"own": own, "sammon": 1 / pairs}.get(weighting, np.ones(len(pairs)))
    if weighting == "gaps":
        pairs[rng.random(len(pairs)) < 0.2] = np.nan
    sammon = "sammon" if weighting == "sammon" else None
    model = MDS(axes, metric="precomputed", weights=sammon, max_iter=40, **options)
    model.fit(pairs, pair_weights=own)

    used = (weights > 0) & ~np.isnan(pairs)
    distances, pairs, weights = pdist(model.embedding_)[used], pairs[used], weights[used]
    disparities, squares = best_disparities(distances, pairs, weights, model), np.zeros(len(used))
    squares[used] = weights * (distances - disparities) ** 2
    stress = np.sqrt(squares.sum() / np.sum(weights * distances**2))
    assert model.kruskal_stress_ == pytest.approx(stress, rel=1e-8)
    assert_allclose(
        squareform(model.disparities_, checks=False)[used], disparities, rtol=1e-8, atol=1e-9
    )
    assert_allclose(model.point_stress_, squareform(squares).sum(0) / squares.sum() / 2, atol=1e-9)
    raw = np.sum(weights * (distances - pairs) ** 2)
    assert model.stress_ == pytest.approx(raw if model.metric_mds else stress, rel=1e-8)
    assert np.all(np.diff(model.stress_history_) <= 0)
    assert model.stress_history_[-1] == pytest.approx(stress, rel=1e-3)


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_the_history_of_an_unfinished_search_ends_at_the_stress_of_its_map(steps):
    pairs = pdist(factor_data(30, seed=0), "cityblock")
    with pytest.warns(covary.ConvergenceWarning):
        model = MDS(metric="precomputed", max_iter=steps).fit(pairs)
    distances = pdist(model.embedding_)
    cosine = distances @ pairs / np.linalg.norm(distances) / np.linalg.norm(pairs)
    assert model.stress_history_[-1] == pytest.approx(np.sqrt(1 - cosine**2), rel=1e-9)


@pytest.mark.parametrize("ties", ["primary", "secondary"])
def test_ordinal_matches_monomds(ties, blocks, from_r):
    model = MDS(metric="precomputed", metric_mds=False, ties=ties).fit(np.round(blocks))
    assert model.kruskal_stress_ == pytest.approx(from_r["monomds"][ties], rel=1e-4)


def test_sammon_matches_mass(blocks, from_r):
    model = MDS(metric="precomputed", weights="sammon").fit(blocks)
    assert model.stress_ / blocks.sum() <= from_r["sammon"] * (1 + 1e-5)
    with np.errstate(divide="ignore"):
        weights = 1 / squareform(blocks)  # The diagonal does not count.
    assert MDS(metric="precomputed").fit(blocks, pair_weights=weights).stress_ == pytest.approx(
        model.stress_
    )


@pytest.mark.parametrize("rows", [60, 300])
def test_the_map_is_a_fixed_point_of_smacof(rows):
    X = factor_data(rows)
    model = MDS().fit(X)
    stress = manifold.smacof(
        squareform(pdist(X)), init=model.embedding_.copy(), n_init=1, eps=1e-12
    )[1]
    assert model.stress_ == pytest.approx(stress, rel=1e-4)


@pytest.mark.parametrize("rows", [30, 300])
def test_a_flat_configuration_is_recovered_through_gaps(rows, rng):
    X, new = np.split(rng.normal(size=(rows + 20, 2)), [rows])
    assert MDS().fit(X).kruskal_stress_ < 1e-13
    pairs, others = pdist(X), cdist(new, X)
    for cells in pairs, others:
        cells[rng.random(cells.shape) < 0.3] = np.nan
    model = MDS(metric="precomputed").fit(pairs)
    assert (
        procrustes(
            np.r_[X, new], np.r_[model.embedding_, model.transform(others)], scaling=False
        ).disparity
        < 1e-9
    )


def test_flattening_a_roomier_map_finds_less_stress():
    X = load_digits().data
    plain = MDS().fit(X, init=ClassicalMDS().fit_transform(X))
    assert MDS().fit(X).kruskal_stress_ < plain.kruskal_stress_ - 2e-4


def test_ordinal_recovers_a_configuration_from_its_ranks(rng):
    X, new = np.split(rng.normal(size=(120, 2)), [100])
    model = MDS(metric="precomputed", metric_mds=False).fit(pdist(X) ** 3)
    assert model.kruskal_stress_ < 1e-3
    assert (
        procrustes(
            np.r_[X, new], np.r_[model.embedding_, model.transform(cdist(new, X) ** 3)]
        ).disparity
        < 1e-3
    )


def test_zero_is_a_dissimilarity_like_any_other():
    model = MDS(1, metric="precomputed", metric_mds=False)
    stresses = [model.fit([least, 1, 2, 3, 4, 5]).kruskal_stress_ for least in (0, 1e-9)]
    assert stresses[0] == pytest.approx(stresses[1], abs=1e-7)
    assert not np.isnan(model.fit([0, 1, 2, 3, 4, 5]).disparities_).any()


def test_objects_that_start_together_can_part():
    model = MDS(metric="precomputed").fit(np.ones(45))
    assert pdist(model.embedding_).min() > 0.2


@pytest.mark.parametrize("unit", [1e-100, 1e100])
@pytest.mark.parametrize("metric_mds", [True, False])
def test_units_do_not_matter(unit, metric_mds, blocks):
    model = MDS(metric="precomputed", metric_mds=metric_mds)
    expected = model.fit(blocks).embedding_
    assert_allclose(model.fit(blocks * unit).embedding_ / unit, expected, atol=1e-6)


def test_starts(blocks):
    model = MDS(1, metric="precomputed", init="random", random_state=0)
    once = model.fit(blocks).kruskal_stress_
    best = model.set_params(n_init=30).fit(blocks)
    assert best.kruskal_stress_ < once
    again = MDS(1, metric="precomputed").fit(blocks, init=7 * best.embedding_)
    assert again.stress_history_[0] == pytest.approx(best.kruskal_stress_)


@pytest.mark.parametrize("metric_mds", [True, False])
def test_the_stress_curve_bends_at_the_true_dimension(metric_mds, rng):
    X = rng.normal(size=(60, 3))
    pairs = pdist(X) * rng.normal(1, 0.02, 1770)
    curve = stress_curve(pairs, 5, metric="precomputed", metric_mds=metric_mds, max_iter=3000)
    assert_array_equal(curve.dimensions, [1, 2, 3, 4, 5])
    assert np.all(np.diff(curve.stress) <= 0)
    assert curve.stress[1] > 0.1 > 0.025 > curve.stress[2] > curve.stress[4] > 0.01
    assert procrustes(X, curve.embeddings[2]).disparity < 1e-3


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_procrustes_matches_scipy(seed, cols):
    target, source = np.random.default_rng(seed).normal(size=(2, 12, cols))
    found = procrustes(target, source)
    assert found.disparity == pytest.approx(spatial.procrustes(target, source)[2])
    assert_allclose(
        found.aligned, found.scale * source @ found.rotation + found.translation, atol=1e-12
    )
    rigid = procrustes(target, source, scaling=False, reflection=False)
    assert np.linalg.det(rigid.rotation) == pytest.approx(1)
    assert_allclose(pdist(rigid.aligned), pdist(source))
    assert procrustes(np.pad(source, [(0, 0), (1, 0)]), source).disparity < 1e-20


@pytest.mark.parametrize(
    ("pairs", "arguments", "message"),
    [
        ([1, np.nan, np.nan, np.nan, np.nan, 1], {}, "from object 0 to object 2"),
        ([0, 0, 0], {}, "every dissimilarity is 0"),
        ([0], {}, "1 sample"),
        ([1, 2, 3], {"pair_weights": [1, -1, 1]}, r"weight of the pair \(0, 2\) is -1"),
        ([1, 2, 3], {"pair_weights": np.ones(6)}, "is for 4 objects, but there are 3"),
        ([1, 2, 3], {"init": np.ones((3, 3))}, "init must be 3 x 2"),
        ([1, 2, 3], {"init": np.ones((3, 2))}, "all equal"),
    ],
)
def test_refusals(pairs, arguments, message):
    with pytest.raises(ValueError, match=message):
        MDS(metric="precomputed").fit(pairs, **arguments)
