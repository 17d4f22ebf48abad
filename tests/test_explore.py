import numpy as np
import pandas as pd
import polars as pl
import pytest

from covary import GaussianMixture, adjusted_rand_score, explore
from helpers import blobs, hidden_ring, mixed_table


@pytest.mark.parametrize("shape", [(30, 3), (500, 8), (1500, 25), (40, 100)])
def test_noise_yields_nothing(shape, rng):
    report = explore(rng.normal(size=shape), rng.integers(2, size=shape[0]))
    assert (report.n_clusters, report.interesting_views, len(report.outliers)) == (0, [], 0)
    assert "No classifier clearly beats" in report.summary()


@pytest.mark.parametrize("kind", ["uniform", "lognormal", "poisson"])
def test_one_cloud_of_any_shape_is_no_clusters(kind, rng):
    assert explore(getattr(rng, kind)(size=(1500, 3))).n_clusters == 0


def test_components_on_one_hill_count_once(rng):
    X = np.r_[rng.normal(size=500), 1.5 + rng.normal(size=500), 12 + rng.normal(size=500)][:, None]
    model = GaussianMixture(3, init_params=np.arange(1500) // 500, max_iter=0).fit(X)
    assert model._model.hills(X).tolist() == [0, 0, 1]


def test_planted_structure_is_found(rng):
    X, y = blobs(800, 12, 4)
    X[[5, 77], 2] += 25
    report = explore(X)
    assert (report.n_dimensions, report.n_clusters, sorted(report.outliers)) == (3, 4, [5, 77])
    assert adjusted_rand_score(y, report.cluster_labels) > 0.98
    ring = explore(hidden_ring()[0])
    assert (ring.n_clusters, ring.interesting_views) == (0, ["holes", "hermite"])


def test_clusters_in_one_uncorrelated_column_are_found_and_it_is_named(rng):
    X = rng.normal(size=(900, 15))
    X[:450, 7] += 7
    assert "told apart most by x7" in explore(X).summary()


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_a_table_of_every_kind_of_column(library, tmp_path):
    X, y = mixed_table()
    X = X.assign(id=[f"u{i}" for i in range(400)], y=y, when=pd.date_range("2020", periods=400))
    report = explore(library(X), "y")
    page = report.to_html(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_bytes() == page.encode()
    for words in "of the rows: city", "median: age (", "single rows: same, id", "categories: when":
        assert words in page
    assert (report.n_dimensions, report.n_clusters) == (1, 3)
    assert min(report.accuracies.values()) > 0.6
    for name in "kernel SVM", "rules":
        assert report.models[name].score(X.drop(columns=["y", "when"]), y) > 0.97


def test_a_large_table_is_sampled_and_says_so():
    report = explore(blobs(60_000, 4, 2, spread=9)[0])
    assert len(report.cluster_labels) == 60_000
    assert "a sample of 5,000 of the 60,000 rows" in report.to_html()


def test_one_column_and_too_few_rows():
    X, y = blobs(100, 1, 2, spread=40)
    assert "2 clusters" in explore(X, y).to_html()
    with pytest.raises(ValueError, match="at least 10 rows"):
        explore(X[:9])
