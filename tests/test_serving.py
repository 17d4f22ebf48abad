"""Models under load, and across the languages."""

import json
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covary
from helpers import any_factors, blobs, each_estimator, mixed_table, run_python

PROGRAM = os.environ.get("COVARY_EXCHANGE")
with_program = pytest.mark.skipif(not PROGRAM, reason="set COVARY_EXCHANGE to tests/cpp's exchange")


def scored_in_cpp(model, rows, folder):
    model.save(folder / "model")
    rows.tofile(folder / "rows")
    command = [PROGRAM, "score", folder / "model", folder / "rows", str(rows.itemsize)]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def assert_same_answers(found, model, X, tol):
    assert found.pop("allocations") == 0
    names = "predict", "transform", "predict_proba", "predict_log_proba", "decision_function"
    assert found.keys() == {name for name in (*names, "score_samples") if hasattr(model, name)}
    for name, values in found.items():
        expected = getattr(model, name)(X)
        if expected.dtype.kind == "f":
            assert_allclose(np.reshape(values, expected.shape), expected, tol, tol, err_msg=name)
        else:
            assert_array_equal(np.array(values).astype(str), expected.astype(str))


@with_program
@any_factors
@each_estimator
@pytest.mark.parametrize(("dtype", "tol"), [(np.float64, 1e-9), (np.float32, 1e-4)])
def test_cpp_gives_the_same_answers_and_allocates_nothing(make, dtype, tol, tmp_path):
    X, y = blobs(200, spread=1)
    model, X = make().fit(X[:120], 10 * y[:120]), X.astype(dtype)
    assert_same_answers(scored_in_cpp(model, X, tmp_path), model, X, tol)


@with_program
def test_cpp_scores_a_pipeline_of_a_mixed_table(tmp_path):
    X, y = mixed_table()
    steps = covary.TableEncoder(), covary.StandardScaler(), covary.SVC(probability=True)
    model = covary.make_pipeline(*steps).fit(X, y)
    rows = np.ascontiguousarray(model[0]._read(X))
    assert_same_answers(scored_in_cpp(model, rows, tmp_path), model, X, 1e-9)


@with_program
def test_python_scores_what_cpp_has_fitted(tmp_path):
    X, y = blobs()
    np.c_[X, y].tofile(tmp_path / "rows")
    subprocess.run([PROGRAM, "fit", tmp_path / "rows", "6", tmp_path], check=True)
    labels = np.array(["a", "b", "c"])[y]
    steps = covary.StandardScaler(), covary.PCA(2), covary.QuadraticDiscriminantAnalysis()
    for name, model, method in [
        ("tree", covary.DecisionTreeClassifier(), "apply"),
        ("svc", covary.SVC(tol=1e-9), "decision_function"),
        ("pipeline", covary.make_pipeline(*steps), "predict_proba"),
    ]:
        loaded, expected = covary.load(tmp_path / name), getattr(model.fit(X, labels), method)(X)
        assert_allclose(getattr(loaded, method)(X), expected, atol=1e-7)
        assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.fixture(scope="module")
def served():
    X, y = blobs(20_000, 12, spread=1)
    steps = covary.StandardScaler(), covary.PCA(6), covary.SVC()
    return covary.make_pipeline(*steps).fit(X[:800], y[:800]), X, y


def test_threads_score_one_pipeline_while_another_model_is_fitted(served):
    model, X, y = served
    with ThreadPoolExecutor(5) as pool:
        fitting = pool.submit(covary.DecisionTreeClassifier().fit, X, y)
        parts = list(pool.map(model.decision_function, np.array_split(X, 37)))
    assert fitting.result().score(X, y) == 1
    assert_array_equal(np.vstack(parts), model.decision_function(X))


def test_joblibs_workers_share_the_cores(served):
    model, X, _ = served
    jobs = (joblib.delayed(lambda: (model.predict(X), covary.get_num_threads()))() for _ in "ab")
    for found, threads in joblib.Parallel(2)(jobs):
        assert_array_equal(found, model.predict(X))
        assert threads == max(1, joblib.cpu_count() // 2)


START_METHODS = sorted({"fork", "forkserver", "spawn"} & {*multiprocessing.get_all_start_methods()})


@pytest.mark.parametrize("method", START_METHODS)
def test_the_workers_of_multiprocessing_score(method):
    code = f"""
        import multiprocessing, numpy as np, covary
        X = np.random.default_rng(0).normal(size=(50_000, 9))
        model = covary.make_pipeline(covary.StandardScaler(), covary.KMeans()).fit(X)
        expected = model.predict(X)
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            print((pool.apply(covary.Pipeline.predict, [model, X]) == expected).all())
    """
    assert run_python(code).stdout.split() == ["True"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_calls_leave_memory_flat(served, tmp_path):
    """In a process of its own, where nothing that other tests left can move the size."""
    served[0].save(tmp_path / "model")
    run_python(f"""
        import numpy as np, covary
        model, X, sizes = covary.load({str(tmp_path / "model")!r}), np.ones((2, 12)), []
        for _ in range(3):
            for _ in range(50_000):
                model.predict(X[:1])
            sizes.append(4096 * int(open("/proc/self/statm").read().split()[1]))
        assert sizes[2] - sizes[1] < 200_000, sizes
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals")
def test_a_killed_save_leaves_the_earlier_file_whole(tmp_path):
    (tmp_path / "model").write_bytes(b"earlier")
    code = f"""
        import resource, signal, covary
        model = covary.PCA().fit(covary.datasets.load_landsat().data)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # It dies in the middle of the write.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        model.save({str(tmp_path / "model")!r})
    """
    assert run_python(code, check=False).returncode < 0
    assert (tmp_path / "model").read_bytes() == b"earlier"
