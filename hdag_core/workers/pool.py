"""Warm worker processes, by loky, which needs no `__main__` guard in the user's program.

It is joblib's copy of loky: a second one would take over the starting of scikit-learn's own workers.
Each worker is an executor of its own, so that ending one harms no other call.
"""

import gc
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from multiprocessing.util import Finalize
from typing import Any, NamedTuple, TypeVar, cast

import psutil

from hdag_core.errors import HDAGError, WorkerError
from hdag_core.lazy import lazy
from hdag_core.runtime import awaited, cores, in_turn, running

Result = TypeVar("Result")

IDLE_SECONDS = 600  # after these a worker gives its memory back, and the next call starts another
PARENT_SECONDS = 0.5  # between a worker's looks at whether its parent still lives
WORKERS_A_CORE = 2  # so that a short call finds one while a long one has all the cores
WORKER_BYTES = 150e6  # before it has loaded anything
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class _Outcome(NamedTuple):
    pid: int
    result: Any
    error: HDAGError | None
    warnings: list[Warning | str]


class Workers:
    """For one kind of step, so that what a worker has loaded is used again."""

    def __init__(self, step: str) -> None:
        self.step = step
        self._forget()
        _kinds.append(self)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._idle: list[tuple[Any, int]] = []
        vars(self).pop("_room", None)

    @lazy
    def _room(self) -> threading.Semaphore:
        # A process that multiprocessing started would wait for its workers before it ends.
        Finalize(None, self._end_idle, exitpriority=20)
        return threading.Semaphore(WORKERS_A_CORE * cores())

    def _end_idle(self) -> None:
        while self._idle:
            self._idle.pop()[0].shutdown(kill_workers=True)
            time.sleep(0.05)  # for its queue's thread to remove a semaphore, or loky warns of a leak

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """If the wait is stopped, by Ctrl-C or by the Runtime's `watch`, the worker is killed."""
        if multiprocessing.current_process().daemon:  # as in a multiprocessing.Pool; it may start no other
            return function(*arguments)
        with in_turn(self._room, self.step):
            worker, is_warm = self._worker(), False
            try:
                outcome: _Outcome = awaited(worker.submit(_run, function, arguments), self.step)
                self._idle.append((worker, outcome.pid))
                is_warm = True
            except BrokenExecutor:
                raise WorkerError(
                    f"the process that was {self.step} has died, perhaps for lack of memory; try again"
                ) from None
            finally:
                if not is_warm:
                    worker.shutdown(kill_workers=True)
        for warning in outcome.warnings:
            warnings.warn(warning, stacklevel=2)
        if outcome.error:
            raise outcome.error
        return cast(Result, outcome.result)

    def _worker(self) -> Any:
        from joblib.externals.loky import ProcessPoolExecutor

        with suppress(IndexError):
            while True:
                worker, pid = self._idle.pop()
                if psutil.pid_exists(pid):
                    return worker
                worker.shutdown(kill_workers=True)
        return ProcessPoolExecutor(
            1, timeout=IDLE_SECONDS, initializer=_start, initargs=(os.getpid(),), env=_ONE_THREAD
        )


_kinds: list[Workers] = []


def end_workers() -> None:
    """For a process that will end by a signal, and so without Python's own clearing up."""
    for kind in _kinds:
        kind._end_idle()
    gc.collect()  # which removes their semaphores


def _start(parent: int) -> None:
    from joblib.externals.loky import process_executor

    # A terminal or a supervisor signals the whole group, and what happens then is for the parent to decide.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # loky would take a loaded model for a leak, and replace the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = 1 << 62
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PARENT_SECONDS)
    os._exit(1)


def _run(function: Callable[..., Any], arguments: tuple[Any, ...]) -> _Outcome:
    """In the worker. An error that we raise on purpose leaves it fit for the next call."""
    result = error = None
    with running(workers=1), warnings.catch_warnings(record=True) as caught:
        try:
            result = function(*arguments)
        except HDAGError as refusal:
            error = refusal
    return _Outcome(os.getpid(), result, error, [warning.message for warning in caught])
