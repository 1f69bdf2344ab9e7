"""How the current call runs: its threads, its cache, and who watches or limits it.

A caller sets these once, with `running(...)`, and every layer below finds them here.
"""

import os
from collections import abc, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from threading import Lock
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from hdag_core.errors import InputError

WAIT_SECONDS = 0.1  # between two looks at whether a wait should stop

Piece = TypeVar("Piece")
Result = TypeVar("Result")


class SelfKernelCache(Protocol):
    """Remembers k(x, x). It may forget at any time, and never raises."""

    def get_many(self, keys: Sequence[str]) -> list[float | None]: ...

    def set_many(self, values: abc.Mapping[str, float]) -> None: ...


@dataclass(frozen=True)
class Cost:
    """An estimate for one step, made before it starts: time on one core, and bytes."""

    step: str
    seconds: float
    memory: float = 0.0


class MemoryTally:
    """Different steps' memory may be held together; a step that repeats takes the same memory again."""

    def __init__(self) -> None:
        self.steps: dict[str, float] = {}
        self.total = 0.0

    def total_with(self, cost: Cost) -> float:
        return self.total + max(0.0, cost.memory - self.steps.get(cost.step, 0.0))

    def add(self, cost: Cost) -> None:
        self.total = self.total_with(cost)
        self.steps[cost.step] = max(cost.memory, self.steps.get(cost.step, 0.0))


@dataclass(frozen=True)
class Runtime:
    workers: int | None = None  # None: one thread a core
    cache: SelfKernelCache | None = None
    admit: Callable[[Cost], None] | None = None  # may raise, to refuse the step
    watch: Callable[[str, int, int], None] | None = None  # (step, done, total); may raise, to stop

    @property
    def threads(self) -> int:
        if self.workers is not None:
            return self.workers
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_runtime = ContextVar("runtime", default=Runtime())  # noqa: B039 (it is frozen)
current = _runtime.get


@contextmanager
def running(**changes: Any) -> Iterator[None]:
    """Change fields of the Runtime for the calls made inside."""
    token = _runtime.set(replace(current(), **changes))
    try:
        yield
    finally:
        _runtime.reset(token)


@contextmanager
def with_workers(workers: int | None) -> Iterator[None]:
    """Apply a public function's `workers` argument, where None leaves things as they are."""
    if workers is not None and workers < 1:
        raise InputError(f"workers is {workers}; give 1 or more, or None for one a core")
    with running(workers=workers or current().workers):
        yield


@contextmanager
def tallying() -> Iterator[MemoryTally]:
    """Add up the memory that is announced inside, as an estimate of the size of what is built there."""
    tally, outer = MemoryTally(), current().admit

    def admit(cost: Cost) -> None:
        tally.add(cost)
        if outer:
            outer(cost)

    with running(admit=admit):
        yield tally


def announce(step: str, seconds: float, memory: float = 0.0) -> None:
    """Call before any step that can be slow or large, so that it can be refused in time."""
    if admit := current().admit:
        admit(Cost(step, seconds, memory))


def report(step: str, done: int, total: int) -> None:
    """Call between pieces of a long step, so that it shows progress and can be stopped."""
    if watch := current().watch:
        watch(step, done, total)


@contextmanager
def in_turn(lock: Lock, step: str) -> Iterator[None]:
    """Hold the lock. The wait for it can be stopped."""
    while not lock.acquire(timeout=WAIT_SECONDS):
        report(step, 0, 1)
    try:
        yield
    finally:
        lock.release()


def spans(count: int, length: int) -> list[tuple[int, int]]:
    """Cut range(count) into (start, stop) pieces of at most `length`."""
    return [(start, min(start + length, count)) for start in range(0, count, length)]


def run_all(step: str, work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """Do the pieces on the Runtime's threads. `work` should release the GIL."""
    report(step, 0, len(pieces) or 1)
    if len(pieces) <= 1:
        return [work(piece) for piece in pieces]
    results = []
    for result in in_order(work, pieces, len(pieces)):
        results.append(result)
        report(step, len(results), len(pieces))
    return results


def in_order(work: Callable[[Piece], Result], pieces: Sequence[Piece], ahead: int) -> Iterator[Result]:
    """The results, from threads that are each at most `ahead` pieces past the one that is read."""
    if len(pieces) <= 1:
        yield from map(work, pieces)
        return
    threads = current().threads
    # Our threads already fill the cores; BLAS's own would only fight them.
    with _native_pools().limit(limits=1, user_api="blas"):
        pool = ThreadPoolExecutor(threads)
        pending: deque[Future[Result]] = deque()
        try:
            for piece in pieces:
                pending.append(pool.submit(work, piece))
                if len(pending) >= ahead * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()
