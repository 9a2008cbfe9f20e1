import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import separatrix as sx
from separatrix import progress
from separatrix.matrix import threads
from separatrix.matrix.layouts import is_sparse

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def fitted_bytes(_=None):
    random = np.random.default_rng(0)
    X = random.normal(size=(110_000, 40))
    y = X[:, 0] + random.logistic(size=len(X)) > 0
    models = sx.LogisticRegression(), sx.Perceptron(max_iter=1), sx.MLPClassifier(4, max_iter=1)
    return [model.fit(X, y).decision_function(X[:2000]).tobytes() for model in models]


@pytest.fixture(scope="module")
def expected():
    return fitted_bytes()


@pytest.mark.parametrize("count", ["1", "5"])
def test_the_thread_count_changes_no_bit(count, expected, monkeypatch):
    monkeypatch.setenv("SEPARATRIX_THREADS", count)
    assert fitted_bytes() == expected


def test_calls_from_several_threads_agree_and_leave_blas_as_it_was(expected):
    before = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fitted_bytes, range(3))) == [expected] * 3
    assert [library["num_threads"] for library in threadpool_info()] == before


def blas_threads(_=None):
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def test_a_call_that_outlasts_another_is_limited_and_leaves_blas_as_it_was(monkeypatch):
    monkeypatch.setenv("SEPARATRIX_THREADS", "2")
    before, entered, first_has_left = blas_threads(), threading.Event(), threading.Event()

    def second():
        with threads.serial_blas():
            entered.set()
            first_has_left.wait()
            return [blas_threads(), *threads.in_order(blas_threads, range(4))]

    with ThreadPoolExecutor(1) as pool:
        with threads.serial_blas():
            seen = pool.submit(second)
            entered.wait()
        first_has_left.set()
        assert seen.result() == [[1] * len(before)] * 5
        assert blas_threads() == pool.submit(blas_threads).result() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit(expected):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fitted_bytes).get(timeout=120) == expected


def test_an_interrupted_fit_leaves_the_next_one_unharmed(expected):
    def interrupt(activity, share_done):
        raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        fitted_bytes()
    assert fitted_bytes() == expected


def perceptron_run(cache):
    command = [sys.executable, "-m", "separatrix", "fit", "and", "--model", "perceptron"]
    return subprocess.run(
        command, env=os.environ | {"NUMBA_CACHE_DIR": str(cache)}, capture_output=True, text=True, check=True
    )


def test_only_the_first_process_compiles_and_says_so(tmp_path):
    assert ["Compiling" in perceptron_run(tmp_path).stderr for _ in range(2)] == [True, False]


def test_it_works_where_the_cache_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert "100.00%" in perceptron_run(tmp_path / "file" / "cache").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on the size of a file here")
def test_it_works_when_the_cache_is_full(tmp_path):
    program = """
import resource, separatrix as sx
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
assert sx.Perceptron().fit([[0], [1]], [0, 1]).predict([[1]]) == [1]
"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True)


def test_plain_python_gives_what_the_compiled_kernels_give():
    program = """
import numpy as np, separatrix as sx
from scipy.sparse import csr_array
X = np.random.default_rng(0).normal(size=(60, 3)) + 2
for rows in X, csr_array(X):
    for model in sx.Perceptron(max_iter=3), sx.MLPClassifier(2, solver="sgd", max_iter=3):
        print(*model.fit(rows, X[:, 0] * X[:, 1] > 4).decision_function(rows))
"""
    plain, compiled = (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"NUMBA_DISABLE_JIT": switch}).split()
        for switch in "10"
    )
    np.testing.assert_allclose(np.array(plain, float), np.array(compiled, float), atol=1e-3)


def test_first_use_from_several_threads():
    program = """
import separatrix as sx
from concurrent.futures import ThreadPoolExecutor
X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 30, [0, 1, 1, 0] * 30
jobs = [lambda: sx.LogisticRegression().fit(X, y).summary(), lambda: sx.check(X, y), lambda: sx.analyze(X, y),
        lambda: sx.MLPClassifier(2).fit(X, y), lambda: sx.diagnose([0.7, 0.6], y, X), lambda: sx.plot_boundary]
list(ThreadPoolExecutor(6).map(lambda job: job(), jobs))
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_rows_can_be_read_while_another_thread_is_importing_scipy(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.sparse", ModuleType("scipy.sparse"))
    assert not is_sparse(np.eye(2))
