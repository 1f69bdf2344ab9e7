"""Worker processes: what they share, where they can be started, and what they leave unchanged."""

import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hdag_core import InputError, explain, train
from hdag_core.learning.solvers import matrix
from hdag_core.runtime import run_all
from hdag_core.workers import arrays
from hdag_core.workers.arrays import Lent, shareable
from hdag_core.workers.pool import Workers
from tests.support.examples import sentences, task_examples
from tests.support.outside import ROOT

WORKERS = Workers("testing")


@pytest.mark.parametrize("has_memfd", [True, False])
def test_a_worker_reads_a_large_array_in_place(has_memfd, monkeypatch):
    if not has_memfd:
        monkeypatch.delattr(os, "memfd_create", raising=False)
    values = shareable((4000, 4000))  # twice a container's /dev/shm
    lent, path = Lent(values), Path(values.base.path)
    values[-1, -1] = 7  # after it was lent
    assert WORKERS.call(np.sum, lent) == 7 and "/dev/shm" not in str(path.resolve())
    assert WORKERS.call(np.sum, Lent(values[::-1, 1:])) == 7 and WORKERS.call(np.sum, Lent(values[:1])) == 0
    del values, lent
    assert not path.exists()


def test_a_worker_stays_warm_also_after_an_error():
    first = WORKERS.call(os.getpid)
    with pytest.raises(InputError, match="/top: top is -1"):
        WORKERS.call(explain, "a", "b", None, -1)
    assert WORKERS.call(os.getpid) == first != os.getpid()
    with pytest.raises(ValueError, match="invalid literal"):
        WORKERS.call(int, "x")
    with pytest.warns(UserWarning, match="passed on"):
        WORKERS.call(warnings.warn, "passed on")


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("trial_cells", [0, 400 * 400])
def test_libsvm_gives_the_same_model_in_a_worker_and_is_lent_the_matrix(task, trial_cells, monkeypatch):
    texts, labels, options = task_examples(task, 400)
    expected, calls, call = train(texts, labels, **options), [], matrix.SOLVERS.call
    monkeypatch.setattr(matrix, "TRIAL_CELLS", trial_cells)
    monkeypatch.setattr(matrix.SOLVERS, "call", lambda *given: calls.append(1) or call(*given))
    monkeypatch.setattr(arrays, "shareable", None)  # which a copy would need
    np.testing.assert_array_equal(train(texts, labels, **options).coefficients, expected.coefficients)
    assert calls


@pytest.mark.parametrize("method", ["matrix", "linear"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_trainings_share_no_random_generator(method, task):
    texts, labels, options = task_examples(task, 1500)

    def scores(_):
        return train(texts, labels, method=method, **options).scores(texts[:20]).tolist()

    before = np.random.get_state()[1:3]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(scores, range(3))) == [scores(0)] * 3
    np.testing.assert_equal(np.random.get_state()[1:3], before)


def test_a_program_without_a_main_guard_and_other_pools_of_processes(tmp_path):
    (program := tmp_path / "plain.py").write_text(f"""
import multiprocessing
from sklearn.model_selection import cross_val_score
from hdag_core import train
from hdag_core.sklearn import KernelClassifier
texts, labels = {sentences(30)}
def fit(_=None):
    return len(train(texts, labels, method="linear").classes)
print(fit())
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map(fit, [0]))
estimator = KernelClassifier(method="linear")
print(len(cross_val_score(estimator, texts, labels, cv=2, n_jobs=2, error_score="raise")))
""")
    run = subprocess.run(
        [sys.executable, program],
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert (run.stdout.split(), run.stderr) == (["3", "3", "2"], "")


def test_calls_that_overlap_leave_blas_as_it_was():
    inside, first_ended = threading.Barrier(2), threading.Event()

    def first():
        run_all("first", lambda wait: wait and inside.wait(), [True, False])
        first_ended.set()

    def second(piece):
        if piece:
            inside.wait()
            first_ended.wait()

    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        (thread := threading.Thread(target=first)).start()
        while not inside.n_waiting:
            first_ended.wait(0.01)
        run_all("second", second, [True, False])
        thread.join()
        assert threadpool_info() == before
