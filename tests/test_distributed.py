"""Fits on Dask against fits in memory."""

import os
import pickle
import signal
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import covary
from covary import distributed
from helpers import any_factors, assert_same_scores, blobs, mixed_table, scores

pytestmark = any_factors
X, Y = blobs(20_000, 6, spread=1)
X, Y = X[np.argsort(Y, kind="stable")], np.sort(Y)  # So most chunks lack a class.
START = X[[0, 1, -1]]
SIZES = (0, 1, 2, 5000, 0, 4, 9000, 3, 2990, 1500, 1500, 0)
MODELS = [volume + shape + axes for volume in "EV" for shape in "EV" for axes in "IEV"]
MODELS += ["EII", "VII"]
ONE_PASS = {
    "scaler": covary.StandardScaler,
    "pca": lambda: covary.PCA(3, scale=True),
    "probabilistic": lambda: covary.ProbabilisticPCA(2),
    "factors": lambda: covary.FactorAnalysis(1, random_state=0),
    "cca": covary.CCA,
    "lda": lambda: covary.LinearDiscriminantAnalysis(costs=1 - np.eye(3)),
    "qda": lambda: covary.QuadraticDiscriminantAnalysis(pooling=0.2),
}
MAKERS = ONE_PASS | {
    "kmeans": lambda: covary.KMeans(3, init=START, tol=0),
    "mixture": lambda: covary.GaussianMixture(3, means_init=START),
    "pipeline": lambda: covary.make_pipeline(
        covary.StandardScaler(), covary.PCA(4), covary.LinearDiscriminantAnalysis()
    ),
}


def lazy(values, sizes=SIZES):
    return da.from_array(values, (sizes, *values.shape[1:]))


def assert_same_fit(found, expected, rows=X[::500], tol=1e-8):
    assert_same_scores(scores(found, rows), scores(expected, rows), tol)
    if isinstance(expected, covary.KMeans | covary.GaussianMixture):
        assert found.n_iter_ == expected.n_iter_
        for name in "inertia_", "total_ss_", "bic_", "icl_":
            assert_allclose(getattr(found, name, 0), getattr(expected, name, 0), tol)


@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.parametrize("most_weight", [None, 0.01, 3])
def test_uneven_and_empty_chunks_give_the_fit_in_memory(name, most_weight, rng, tmp_path):
    weights = most_weight and most_weight * rng.integers(3, size=len(X)) * (np.arange(len(X)) > 2)
    found = distributed.fit(MAKERS[name](), lazy(X), lazy(Y), weights)
    assert_same_fit(found, MAKERS[name]().fit(X, Y, sample_weight=weights))
    found.save(tmp_path / "model")
    assert_same_fit(covary.load(tmp_path / "model"), found, tol=0)
    assert str(found.summary())


@settings(max_examples=15)
@given(st.lists(st.integers(0, 60), max_size=12), st.sampled_from(list(ONE_PASS)))
def test_any_chunking_of_few_rows(cuts, name):
    rows, labels = blobs(60, 6, spread=1)
    sizes = tuple(np.diff([0, *sorted(cuts), 60]).tolist())
    found = distributed.fit(ONE_PASS[name](), lazy(rows, sizes), da.from_array(labels, 7))
    assert_same_fit(found, ONE_PASS[name]().fit(rows, labels), rows, 1e-6)


@pytest.mark.parametrize("name", MAKERS)
def test_rows_far_from_the_origin(name):
    model = MAKERS[name]()
    model.set_params(
        **dict.fromkeys({"init", "means_init"} & {*model.get_params()}, START + 100000000.0)
    )
    expected = pickle.loads(pickle.dumps(model)).fit(X + 1e8, Y)
    assert_same_fit(distributed.fit(model, lazy(X + 1e8), Y), expected, X[::500] + 1e8, 1e-5)


@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_other_types_and_chunks_of_columns(name, dtype):
    rows = (4 * X).astype(dtype)
    with dask.config.set(scheduler="synchronous"):
        found = distributed.fit(MAKERS[name](), da.from_array(rows, (6000, 4)), lazy(Y))
    assert_same_fit(found, MAKERS[name]().fit(rows.astype(float), Y), tol=1e-4)


def test_a_pipeline_of_scikit_learns():
    model = make_pipeline(covary.StandardScaler(), covary.PCA(2))
    found = distributed.transform(distributed.fit(model, lazy(X)), lazy(X)).compute()
    assert_allclose(found, model.fit_transform(X), atol=1e-9)


def test_a_start_with_reordered_columns_is_refused():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    with pytest.raises(ValueError, match="must be in the order"):
        distributed.fit(covary.KMeans(3, init=frame.iloc[:3, ::-1]), dd.from_pandas(frame, 2))


def test_small_components_keep_their_digits():
    rows = np.vander(np.linspace(0, 1, 500), 14)[:, :-1]
    expected = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False) ** 2 / 499
    found = distributed.fit(covary.PCA(), da.from_array(rows, (37, 5)))
    assert_allclose(found.explained_variance_, expected, 1e-4)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("algorithm", ["em", "cem"])
def test_every_mixture(model, algorithm):
    options = {"covariance_type": model, "algorithm": algorithm, "means_init": X[[0, 10_000, -1]]}
    options["max_iter"] = 500
    found = distributed.fit(covary.GaussianMixture(3, **options), lazy(X, (7000, 0, 13_000)))
    assert_same_fit(found, covary.GaussianMixture(3, **options).fit(X))


@pytest.mark.parametrize("name", ["scaler", "mixture"])
def test_missing_cells(name, rng):
    rows = np.where(rng.random(X.shape) < 0.05, np.nan, X)
    assert_same_fit(distributed.fit(MAKERS[name](), lazy(rows)), MAKERS[name]().fit(rows))


@pytest.mark.parametrize("kind", [covary.KMeans, covary.GaussianMixture])
@pytest.mark.parametrize("step", [1, 10])
def test_a_seeded_start_does_not_depend_on_the_chunks(kind, step):
    rows, options = X[::step], {"n_init": 2, "tol": 1e-6, "max_iter": 500, "random_state": 0}
    found = [
        distributed.fit(kind(3, **options), da.from_array(rows, (size, 6)))
        for size in (len(rows), 1700)
    ]
    assert_same_fit(*found)
    assert_allclose(found[0].score(rows), kind(3, **options).fit(rows).score(rows), 1e-4)


def test_seeding_finds_a_few_far_rows(rng):
    rows = rng.normal(size=(400_000, 2))
    rows[:200_000] += 10
    rows[[77, 250_001]] += 1e4
    model = distributed.fit(covary.KMeans(3, random_state=0), da.from_array(rows, (50_000, 2)))
    assert sorted(np.bincount(model.predict(rows))) == [2, 199_999, 199_999]


def test_empty_clusters_restart_as_in_memory():
    model = covary.KMeans(4, init=np.vstack([START[:2], START[:2] + 1e3]))
    assert_same_fit(distributed.fit(covary.KMeans(**model.get_params()), lazy(X)), model.fit(X))
    with pytest.raises(ValueError, match="fewer distinct rows than n_clusters=4"):
        distributed.fit(model, lazy(X[Y * 9000]))


def test_an_overflow_names_no_row_of_the_sample():
    with pytest.raises(ValueError, match="overflows; rescale the data"):
        distributed.fit(covary.KMeans(3), lazy(X * 1e200))


def test_a_parquet_folder_with_names_and_text_labels(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(kind=np.array(["p", "q", "r"])[Y])
    dd.from_pandas(frame, 12).to_parquet(tmp_path)
    table, kept = dd.read_parquet(tmp_path).query("a > 0"), frame.query("a > 0")
    rows, names = table.drop(columns="kind"), list("abcdef")
    expected = MAKERS["pipeline"]().fit(kept[names], kept["kind"])
    for labels in table["kind"], kept["kind"], table["kind"].repartition(npartitions=2):
        model = distributed.fit(MAKERS["pipeline"](), rows, labels)
        assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-9)
    assert model.feature_names_in_.tolist() == names
    found = distributed.predict(model, rows).compute()
    assert (found.tolist(), found.index.tolist()) == ([*model.predict(kept[names])], [*kept.index])
    assert distributed.predict_proba(model, rows).compute().columns.tolist() == ["p", "q", "r"]
    pairs = distributed.fit(covary.CCA(), table[["a", "b"]], table[["c", "d"]])
    assert_allclose(pairs.coef_, covary.CCA().fit(kept[["a", "b"]], kept[["c", "d"]]).coef_)
    assert distributed.predict(pairs, table[["a", "b"]]).compute().columns.tolist() == ["c", "d"]
    single = distributed.fit(covary.CCA(), table[["a", "b"]], table["c"], sample_weight=2)
    assert_allclose(single.coef_, covary.CCA().fit(kept[["a", "b"]], kept["c"]).coef_)
    with pytest.raises(ValueError, match="order"):
        distributed.predict(model, rows[names[::-1]])


@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scoring_is_lazy_and_equal(name, dtype):
    model, rows = MAKERS[name]().fit(X, Y), X.astype(dtype)
    for method in {"predict", "predict_proba", "transform"}:
        if hasattr(model, method):
            found, expected = (
                getattr(distributed, method)(model, lazy(rows)),
                getattr(model, method),
            )
            assert (found.shape, found.dtype) == (expected(rows).shape, expected(rows).dtype)
            assert_array_equal(found.compute(), expected(rows))


def test_any_model_scores_a_frame_and_a_later_fit_changes_nothing():
    frame, labels = mixed_table()
    model = covary.make_pipeline(covary.TableEncoder(), covary.SVC()).fit(frame, labels)
    found, expected = distributed.predict(model, dd.from_pandas(frame, 3)), model.predict(frame)
    model.fit(frame, labels[::-1])
    assert_array_equal(found.compute(), expected)


@pytest.mark.parametrize("name", [*MAKERS, "seeded"])
def test_a_bad_cell_is_named_with_its_partition_and_the_model_stays(name):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    model = MAKERS.get(name, lambda: covary.KMeans(3))().fit(frame, Y)
    before = scores(model, frame[:5])
    frame.loc[10_003, "c"] = np.inf
    with pytest.raises(ValueError, match=r"partition 2: .*row 3, column 'c'"):
        distributed.fit(model, dd.from_pandas(frame, 4), Y)
    assert_same_scores(scores(model, frame[:5]), before, 0)


@pytest.mark.parametrize(
    ("model", "arguments", "words"),
    [
        (covary.SVC(), [Y], "SVC cannot be fitted a partition at a time. Fit it to a sample"),
        (covary.make_pipeline(covary.TableEncoder(), covary.PCA()), [], "TableEncoder cannot"),
        (covary.GaussianMixture(2, algorithm="genetic"), [], "all the rows at once"),
        (covary.GaussianMixture(3, init_params=Y), [], "all the rows at once"),
        (covary.LinearDiscriminantAnalysis(shrinkage="auto"), [Y], "all the rows at once"),
        (covary.FactorAnalysis(1, correlation="polychoric"), [], "all the rows at once"),
        (covary.LinearDiscriminantAnalysis(), [], "requires y"),
        (covary.LinearDiscriminantAnalysis(), [Y[1:]], "inconsistent numbers"),
        (covary.LinearDiscriminantAnalysis(), [X[:, 0]], "partition .*continuous"),
        (covary.PCA(), [None, 0 * Y], "sample_weight is zero"),
        (covary.PCA(), [None, 1 - Y], "partition .*not negative"),
        (covary.PCA(7), [], "n_components"),
    ],
)
def test_refusals(model, arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        distributed.fit(model, lazy(X), *arguments)


def test_plain_methods_never_compute_a_collection():
    def refuse(*_, **__):
        raise AssertionError("computed")

    frame, model = dd.from_pandas(pd.DataFrame(X), 2), covary.LinearDiscriminantAnalysis().fit(X, Y)
    calls = [
        lambda: covary.PCA().fit(lazy(X)),
        lambda: covary.PCA().partial_fit(frame),
        lambda: covary.DecisionTreeClassifier().fit(frame, Y),
        lambda: covary.PCA().fit(X, sample_weight=lazy(Y)),
        lambda: covary.CCA().fit(X, frame),
        lambda: covary.explore(frame),
        lambda: covary.linkage(lazy(X)),
        lambda: model.fit(X, frame[0]),
        lambda: model.predict(frame),
    ]
    for call in calls:
        with dask.config.set(scheduler=refuse), pytest.raises(TypeError, match=r"\.distributed"):
            call()


@pytest.mark.parametrize("name", ONE_PASS)
def test_a_memory_map_is_read_in_place_and_in_chunks(name, tmp_path):
    np.save(tmp_path / "rows.npy", X)
    rows, streamed = np.load(tmp_path / "rows.npy", mmap_mode="r"), ONE_PASS[name]()
    tracemalloc.start()
    whole = ONE_PASS[name]().fit(rows, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    classes = {"classes": [0, 1, 2]} if name.endswith("da") else {}
    for first in range(0, len(X), 3000):
        streamed.partial_fit(rows[first : first + 3000], Y[first : first + 3000], **classes)
    assert_same_fit(streamed, whole)


@pytest.fixture
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_cluster_survives_the_death_of_a_worker(client, tmp_path):
    def load(block, block_id=None):
        with open(tmp_path / f"reads of {block_id[0]}", "a") as log:
            log.write("x")
            is_third_pass = log.tell() == 3
        if is_third_pass and block_id[0] == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    class Counted(covary.KMeans):
        def __setstate__(self, state):
            super().__setstate__(state)
            with open(tmp_path / f"copies in {os.getpid()}", "a") as log:
                log.write("x")

    assert set(client.run(covary.get_num_threads).values()) == {1}
    workers, rows = set(client.run(os.getpid).values()), lazy(X).map_blocks(load, meta=X[:0])
    model = distributed.fit(Counted(3, init=START, tol=0), rows)
    assert_same_fit(model, MAKERS["kmeans"]().fit(X))
    client.wait_for_workers(2)
    assert len(workers & set(client.run(os.getpid).values())) == 1

    found = distributed.predict(model, da.from_array(X, (500, 6))).compute()
    assert_array_equal(found, model.predict(X))
    copies = [tmp_path / f"copies in {pid}" for pid in client.run(os.getpid).values()]
    assert {file.read_text() for file in copies if file.exists()} == {"x"}
