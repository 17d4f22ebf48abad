import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special, stats
from scipy.spatial.distance import cdist

import covary
from covary import ProjectionPursuit, plot
from helpers import blobs, hidden_ring


def holes(Y):
    return (1 - np.exp(-(Y**2).sum(axis=1) / 2).mean()) / (1 - np.exp(-Y.shape[1] / 2))


def hermite(Y):
    orders = np.arange(7)[:, None]
    sizes = np.sqrt(2.0**orders * special.factorial(orders) * np.pi**0.5)
    terms = [special.eval_hermite(orders, y) * np.exp(-(y**2) / 2) / sizes for y in Y.T]
    normal = (orders[:, 0] == 0) / (2**0.5 * np.pi**0.25)
    if len(terms) == 1:
        return np.sum((terms[0].mean(axis=1) - normal) ** 2)
    gaps = terms[0] @ terms[1].T / len(Y) - np.outer(normal, normal)
    return np.sum(gaps[orders + orders.T <= 6] ** 2)


def friedman_tukey(Y):
    variance = 2 * max(0.17, len(Y) ** (-1 / 6) / 2) ** 2
    return np.exp(-cdist(Y, Y, "sqeuclidean") / 2 / variance).mean() / (2 * np.pi * variance) ** (
        Y.shape[1] / 2
    )


def posse(Y):
    edges = np.r_[np.arange(6) * np.sqrt(2 * np.log(6)) / 5, np.inf]
    radii, sectors = np.linalg.norm(Y, axis=1), 8 if Y.shape[1] == 2 else 2
    angles = np.arctan2(Y[:, 1], Y[:, 0]) if sectors == 8 else np.pi * (Y[:, 0] < 0) + 0.1
    expected = np.diff(stats.chi.cdf(edges, Y.shape[1]))[:, None] / sectors
    bins = edges, np.linspace(0, 2 * np.pi, sectors + 1)
    turned = ((angles + turn * np.pi / 36) % (2 * np.pi) for turn in range(9))
    shares = np.array([np.histogram2d(radii, own, bins)[0] / len(Y) for own in turned])
    return np.sum((shares - expected) ** 2 / expected) / 9


INDICES = {
    "holes": holes,
    "central_mass": lambda Y: 1 - holes(Y),
    "kurtosis": lambda Y: abs(np.mean((Y**2).sum(axis=1) ** 2) - Y.shape[1] * (Y.shape[1] + 2)),
    "hermite": hermite,
    "friedman_tukey": friedman_tukey,
    "posse": posse,
}


@pytest.mark.parametrize("name", INDICES)
@pytest.mark.parametrize("count", [1, 2])
def test_views_are_distinct_local_maxima_of_the_textbook_index(name, count, rng):
    X = blobs(300, 6, 4, spread=1)[0] * [1, 10, 100, 1, 0.1, 1] + 50
    model = ProjectionPursuit(name, n_components=count, random_state=0).fit(X)
    views = [(X - model.mean_) @ view.T for view in model.views_]
    tol = 3e-3 if name == "friedman_tukey" else 1e-9  # That is taken on a grid.
    assert_allclose([*map(INDICES[name], views)], model.index_values_, tol)
    assert (np.diff(model.index_values_) <= 0).all()
    for place, Y in enumerate(views):
        assert_allclose(model.transform(X, place), Y, atol=1e-10)
        assert_allclose(Y.T @ Y / 300, np.eye(count), atol=1e-10)
        assert_allclose(model.correlations_[place], np.corrcoef(Y.T, X.T)[:count, count:])
        assert all(np.sum((Y.T @ other / 300) ** 2) < count - 0.19 for other in views[:place])
    sphered = np.linalg.qr(X - X.mean(axis=0))[0] * 300**0.5
    for _ in range(20 * (name != "posse")):
        near = np.linalg.qr(views[0] + sphered @ rng.normal(size=(6, count)) * 0.03)[0] * 300**0.5
        assert INDICES[name](near) < INDICES[name](views[0])


def finds(points, target):
    return covary.CCA().fit(points, target).correlations_.min() > 0.95


@pytest.mark.parametrize("index", ["holes", "posse", "hermite", "friedman_tukey", holes])
@pytest.mark.parametrize("seed", range(3))
def test_a_hidden_ring_is_found(index, seed):
    X, ring = hidden_ring(300 + 200 * seed, seed)
    assert finds(ProjectionPursuit(index, random_state=seed).fit_transform(X), ring)


@pytest.mark.parametrize("name", ["holes", "hermite"])
def test_the_reference_tells_a_ring_from_noise(name, rng):
    assert ProjectionPursuit(name, random_state=0).fit(hidden_ring()[0]).is_interesting_[0]
    fits = [
        ProjectionPursuit(name, random_state=0).fit(rng.normal(size=(200, 5))) for _ in range(25)
    ]
    assert not any(fit.is_interesting_.any() for fit in fits)
    assert 0.25 < np.mean([fit.p_values_[0] for fit in fits]) < 0.75


def test_removing_one_structure_reveals_the_next(rng):
    X, ring = hidden_ring(1000)
    corners = rng.choice([-1, 1], (1000, 2)) + 0.1 * rng.normal(size=(1000, 2))
    X = np.c_[X, corners]
    first = ProjectionPursuit("hermite", random_state=0).fit(X)
    rest = first.remove_structure(X)
    assert finds(first.transform(X), corners)
    assert finds(ProjectionPursuit("hermite", random_state=0).fit_transform(rest), ring)
    assert np.linalg.matrix_rank(rest - X, 1e-8) == 2
    assert stats.normaltest(first.transform(rest)).pvalue.min() > 0.1


@pytest.mark.parametrize(
    ("name", "penalty", "cols"), [("lda", 0, 6), ("pda", 0.4, 6), ("pda", 0.4, 80)]
)
def test_class_indices_reach_the_generalised_eigenvalues(name, penalty, cols):
    X, y = blobs(60, cols, 4, spread=0.5)
    Z = stats.zscore(X)
    means = np.array([Z[y == k].mean(axis=0) for k in range(4)])[y]
    between = (1 - penalty) * means.T @ means
    total = (1 - penalty) * Z.T @ Z + penalty * 60 * np.eye(cols)
    shares, vectors = linalg.eigh(between, total)
    model = ProjectionPursuit(name, penalty=penalty).fit(X, y)
    assert model.index_value_ == pytest.approx(1 - np.prod(1 - shares[-2:]))
    assert finds(model.transform(X), Z @ vectors[:, -2:])
    with pytest.raises(ValueError, match="requires y"):
        model.fit(X)


@pytest.mark.usefixtures("restore_threads")
def test_units_weights_redundant_columns_and_threads_change_nothing(rng):
    X, weights = hidden_ring()[0], rng.integers(0, 3, 500)
    model = ProjectionPursuit("hermite", random_state=0)
    expected = model.fit(X, sample_weight=weights).transform(X)
    covary.set_num_threads(1)
    assert_array_equal(model.fit(X, sample_weight=weights).transform(X), expected)
    other = np.c_[X * 10.0 ** np.arange(10) + 1e3, np.ones(500)]
    assert_allclose(model.fit(other.repeat(weights, axis=0)).transform(other), expected, atol=1e-5)
    assert finds(model.fit_transform(np.c_[X, X[:, 0] + X[:, 1]]), expected)


def test_many_rows_are_sampled():
    X, ring = hidden_ring(200_000)
    assert finds(ProjectionPursuit(random_state=0).fit_transform(X), ring)


def test_a_functions_faults_come_back():
    X = blobs()[0]
    with pytest.raises(ZeroDivisionError):
        ProjectionPursuit(lambda Y: 1 // 0).fit(X)
    with pytest.raises(ValueError, match="returned nan"):
        ProjectionPursuit(lambda Y: np.nan).fit(X)


@pytest.mark.parametrize("count", [1, 2])
def test_the_plot_names_the_columns(count):
    X, y = blobs()
    model = ProjectionPursuit(n_components=count, random_state=0).fit(X)
    assert (
        plot.view(model, X, y)
        .get_xlabel()
        .startswith(f"x{abs(model.correlations_[0, 0]).argmax()}")
    )
