import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image
from scipy.linalg import subspace_angles

from covary import CCA, PCA, ProjectionPursuit, grand_tour, guided_tour, planned_tour, plot
from helpers import blobs, hidden_ring


def distance(first, second):
    return np.linalg.norm(subspace_angles(first, second))


def steps_of(tour):
    """Checks that the frames are orthonormal and do not spin."""
    before, after = tour.frames[:-1], tour.frames[1:]
    assert_allclose(tour.frames.mT @ tour.frames - np.eye(2), 0, atol=1e-13)
    assert_allclose(before.mT @ after, after.mT @ before, atol=1e-12)
    assert (np.linalg.eigvalsh(before.mT @ after) > 0).all()
    return np.array([*map(distance, before, after, strict=True)])


@given(st.integers(0, 999), st.integers(3, 12), st.sampled_from([0.05, 0.3]))
def test_a_grand_tour_moves_at_constant_speed(seed, cols, step):
    tour = grand_tour(blobs(20, cols)[0], n_frames=50, step=step, random_state=seed)
    assert tour.frames.shape == (50, cols, 2)
    assert_allclose(steps_of(tour), step, 1e-9)


def test_a_grand_tour_favours_no_direction():
    frames = grand_tour(blobs(20, 4)[0], n_frames=20_000, step=0.3, random_state=0).frames
    assert_allclose((frames @ frames.mT).mean(axis=0), np.eye(4) / 2, atol=0.02)


@given(st.integers(0, 999), st.integers(3, 6))
def test_a_planned_tour_takes_the_shortest_way_through_its_views(seed, cols):
    rng = np.random.default_rng(seed)
    axes = np.eye(cols)  # Planes at right angles, sharing an axis, or the same.
    views = [
        axes[:, rng.permutation(cols)[:2]] if seed % 2 else rng.normal(size=(cols, 2))
        for _ in range(4)
    ]
    tour = planned_tour(blobs(20, cols)[0], views)
    steps = steps_of(tour)
    assert max(map(distance, tour.frames[tour.stops], views, strict=True)) < 1e-7
    assert steps.sum() == pytest.approx(
        sum(map(distance, views[:-1], views[1:], strict=True)), abs=1e-6
    )
    assert np.sum(abs(steps - 0.05) > 1e-7) <= 3


@pytest.mark.parametrize(
    "model", [PCA(), PCA(scale=True), ProjectionPursuit(random_state=0)], ids=repr
)
def test_a_tour_of_a_models_views_shows_its_scores(model):
    X = hidden_ring()[0] * np.arange(1, 11) + 7
    tour, scores = planned_tour(X, model.fit(X)), model.transform(X)[:, :2]
    assert_allclose(abs(tour.project(0)), abs(scores), rtol=2e-3, atol=1e-9)


def test_a_guided_tour_climbs_to_the_ring():
    X, ring = hidden_ring()
    tour = guided_tour(X, index="holes", random_state=0)
    assert_allclose(steps_of(tour)[:-1], 0.05)
    agreements = [CCA().fit(tour.project(step), ring).correlations_.min() for step in (0, -1)]
    assert agreements[0] < 0.8 < 0.98 < agreements[1]
    assert_allclose(np.cov(tour.project(3).T), np.eye(2), atol=1e-9)


def test_a_gif_has_every_frame(tmp_path):
    tour = grand_tour(*blobs(), n_frames=6, random_state=0)
    tour.names[0] = r"$\broken{$"
    tour.to_gif(tmp_path / "tour.gif")
    with Image.open(tmp_path / "tour.gif") as gif:
        assert gif.n_frames == 6
    assert_allclose(
        plot.tour_frame(tour, 2).lines[1].get_xydata(), tour.project(2)[tour.labels == 1]
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: grand_tour(X[:, :2]), "at least 3 columns"),
        (lambda X: grand_tour(X * np.nan), "NaN at row 0"),
        (lambda X: grand_tour(X, [1, 2]), "inconsistent"),
        (lambda X: grand_tour(X, step=0), "step"),
        (lambda X: planned_tour(X, np.ones((2, 5, 2))), "span no plane"),
        (lambda X: planned_tour(X, np.ones((2, 4, 2))), "for 4 columns"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(blobs()[0])
