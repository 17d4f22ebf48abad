import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

import covary
from covary._native import usable_levels
from helpers import (
    affordable,
    any_factors,
    assert_same_scores,
    blobs,
    each_estimator,
    run_python,
    scores,
)

pytestmark = any_factors
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals or /proc")


@each_estimator
@pytest.mark.parametrize("shape", [(30000, 7), (4000, 130), (900, 500), (90, 1500), (1500, 1300)])
@pytest.mark.filterwarnings("ignore::covary.RankWarning")
@pytest.mark.usefixtures("restore_threads")
def test_any_number_of_threads_gives_the_same_bits(make, shape):
    X, y = affordable(make, *blobs(*shape, spread=0.5))
    results = []
    for threads in (1, 2, 5):
        covary.set_num_threads(threads)
        results.append(scores(make().fit(X, y), X[:500]))
    assert_same_scores(results[0], results[1])
    assert_same_scores(results[0], results[2])


@each_estimator
def test_calls_from_several_threads_at_once(make):
    X, y = affordable(make, *blobs(20000, 20))
    shared, expected = make().fit(X, y), scores(make().fit(X, y), X)

    def work(index):
        return scores(make().fit(X, y) if index % 2 else shared, X)

    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(work, range(12)):
            assert_same_scores(found, expected)


@pytest.mark.usefixtures("restore_threads")
@linux_only
@each_estimator
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_fits_the_same_model(make):
    X, y = affordable(make, *blobs(5000, 20))
    expected = scores(make().fit(X, y), X)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_same_scores(scores(make().fit(X, y), X), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_thread_count_settings():
    covary.set_num_threads(3)
    assert covary.get_num_threads() == covary.build_info()["num_threads"] == 3
    with threadpoolctl.threadpool_limits(1):
        assert covary.get_num_threads() == 1
    assert covary.get_num_threads() == 3
    with pytest.raises(ValueError, match="at least 1"):
        covary.set_num_threads(0)


def test_thread_count_from_the_environment():
    code = "import covary; print(covary.get_num_threads())"
    assert run_python(code, COVARY_NUM_THREADS="7").stdout.strip() == "7"
    assert run_python(code, COVARY_NUM_THREADS="", OMP_NUM_THREADS="1").stdout.strip() == "1"
    assert "not 'many'" in run_python(code, check=False, COVARY_NUM_THREADS="many").stderr


@linux_only
def test_thread_count_follows_affinity():
    code = """
        import os, covary
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(covary.get_num_threads())
    """
    assert run_python(code, COVARY_NUM_THREADS="").stdout.strip() == "1"


@linux_only
def test_a_forked_child_can_fit_even_if_the_parent_was_busy():
    run_python(
        """
        import os, threading, numpy as np, covary
        X = np.random.default_rng(0).normal(size=(50000, 30))
        fit = lambda: covary.KMeans(5, random_state=0).fit(X).inertia_
        expected = fit()
        threading.Thread(target=lambda: [fit() for _ in range(10)]).start()
        for _ in range(5):
            if (child := os.fork()) == 0:
                os._exit(fit() != expected or len(os.listdir("/proc/self/task")) < 3)
            assert os.waitpid(child, 0)[1] == 0
        """,
        COVARY_NUM_THREADS="3",
    )


@linux_only
@pytest.mark.parametrize(("name", "count", "cols"), [("KMeans", 2000, 50), ("PCA", None, 4000)])
def test_ctrl_c_stops_a_fit_and_keeps_the_earlier_model(name, count, cols):
    run_python(f"""
        import signal, numpy as np, covary
        cells = np.random.default_rng(0).normal(size=2_000_000)
        X = np.lib.stride_tricks.sliding_window_view(cells, {cols})  # Minutes of work.
        model = covary.{name}({count}).fit(X[:2000, :3])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            model.fit(X)
        except KeyboardInterrupt:
            assert model.n_features_in_ == 3
        else:
            raise SystemExit("the fit was not interrupted")
    """)


def test_exit_is_clean_while_daemon_threads_are_in_the_core():
    run_python("""
        import threading, time, numpy as np, covary
        X = np.random.default_rng(0).normal(size=(5000, 20))
        def work():
            while True:
                covary.PCA().fit(X)
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.05)
    """)


@pytest.mark.parametrize(
    "model",
    [
        covary.PCA(),
        covary.KMeans(10**5),
        covary.LinearDiscriminantAnalysis(),
        covary.FactorAnalysis(),
        covary.CCA(),
        covary.DecisionTreeClassifier(),
        covary.MDS(),
        covary.AgglomerativeClustering(),
    ],
    ids=repr,
)
def test_a_model_too_large_for_memory_is_refused(model):
    X = np.broadcast_to(np.zeros(1), (10**6, 10**6))
    with pytest.raises(MemoryError, match=r"needs [\d.e+]+ GB of memory.*; \w+"):
        model.fit(X, np.arange(10**6) % 3)


@linux_only
@pytest.mark.parametrize("name", ["PCA", "LinearDiscriminantAnalysis"])
@pytest.mark.parametrize("layout", ["np.float64, 'C', 5", "np.float32, 'F', 40", "float, 'C', 250"])
def test_tall_fits_need_under_a_tenth_of_the_input(name, layout):
    run_python(f"""
        import numpy as np, covary
        def peak():
            return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        dtype, order, cols = {layout}
        X = np.empty((30_000_000 // cols, cols), dtype, order)
        np.random.default_rng(0).random(out=X, dtype=dtype)
        y = np.zeros(len(X), int)
        y[::3], y[1::3], y[2::3] = 0, 1, 2
        before = peak()
        covary.{name}().fit(X, y)
        assert peak() - before < 0.1 * X.nbytes, (peak() - before) / X.nbytes
    """)


@pytest.mark.parametrize("level", usable_levels())
def test_each_cpu_level_can_be_chosen(level):
    code = "import covary; print(covary.build_info()['cpu_level'])"
    assert run_python(code, COVARY_CPU_LEVEL=level).stdout.strip() == level


def test_an_unknown_cpu_level_is_refused():
    assert "allow only" in run_python("import covary", check=False, COVARY_CPU_LEVEL="v9").stderr


def test_import_and_use_load_no_heavy_package():
    run_python("""
        import sys, covary
        covary.PCA().fit([[1, 2], [3, 5]]).transform([[1, 1]])
        heavy = {"sklearn", "scipy", "pandas", "narwhals", "matplotlib", "tqdm"} & set(sys.modules)
        assert not heavy, heavy
    """)
