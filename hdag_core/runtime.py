"""How the current call runs: its threads, its cache, and who watches or limits it.

A caller sets these once, with `running(...)`, and every layer below finds them here.
"""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache
from threading import Lock, Semaphore, local
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from hdag_core.errors import HDAGWarning, InputError

WAIT_SECONDS = 0.1  # between two looks at whether a wait should stop

StopFlag = NDArray[np.uint8]
Piece = TypeVar("Piece")
Result = TypeVar("Result")


class SelfKernelCache(Protocol):
    """Remembers k(x, x). It may forget at any time, and never raises."""

    def lookup_seconds(self, count: int) -> float: ...

    def get_many(self, keys: Sequence[str]) -> list[float | None]: ...

    def set_many(self, entries: Iterable[tuple[str, float]]) -> None:
        """It may read them later, in another thread."""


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
    cache_folder: str | None = None  # for analyses of texts. None: HDAG_CACHE_DIR; empty: none
    admit: Callable[[Cost], None] | None = None  # may raise, to refuse the step
    watch: Callable[[str, int, int], None] | None = None  # (step, done, total); may raise, to stop
    listen: Callable[[str], None] | None = None  # takes the notes, which are otherwise warnings
    stop: StopFlag = field(
        default_factory=lambda: np.zeros(1, np.uint8)
    )  # for compiled loops; see `in_order`

    @property
    def threads(self) -> int:
        return self.workers or cores()


_runtime = ContextVar("runtime", default=Runtime())  # noqa: B039 (it is frozen)
current = _runtime.get
_reported = local()
_warned: dict[Any, Any] = {}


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
        _reported.last = step, done, total
        watch(step, done, total)


def note(message: str) -> None:
    """Tell the user of something that is no fault, but may not be what was meant."""
    if listen := current().listen:
        listen(message)
    else:
        # A line of our source would tell nothing. With a registry, a message that repeats is shown once.
        warnings.warn_explicit(message, HDAGWarning, "hdag", 0, registry=_warned)


@contextmanager
def noting() -> Iterator[list[str]]:
    """Collect the notes that are made inside, each once, in place of passing them on."""
    notes: list[str] = []
    with running(listen=lambda message: None if message in notes else notes.append(message)):
        yield notes


def keep_going(step: str | None = None) -> None:
    """Call while waiting, or where there is no progress to tell, so that the work can be stopped."""
    last = getattr(_reported, "last", ("working", 0, 1))
    report(*(last if step in (None, last[0]) else (step, 0, 1)))


@contextmanager
def in_turn(lock: "Lock | Semaphore", step: str) -> Iterator[None]:
    """Hold the lock. The wait for it can be stopped."""
    while not lock.acquire(timeout=WAIT_SECONDS):
        keep_going(step)
    try:
        yield
    finally:
        lock.release()


def spans(count: int, length: int) -> list[tuple[int, int]]:
    """Cut range(count) into (start, stop) pieces of at most `length`."""
    return [(start, min(start + length, count)) for start in range(0, count, length)]


def filled_spans(lengths: Sequence[int], enough: int) -> list[tuple[int, int]]:
    """Cut a list into (start, stop) pieces, each of which ends as soon as its lengths add up to `enough`."""
    pieces, start, filled = [], 0, 0
    for stop, length in enumerate(lengths, 1):
        filled += length
        if filled >= enough or stop == len(lengths):
            pieces.append((start, stop))
            start, filled = stop, 0
    return pieces


def run_all(
    step: str, work: Callable[[Piece], Result], pieces: Sequence[Piece], seconds: float = 0.0
) -> list[Result]:
    """Do the pieces on the Runtime's threads. `work` should release the GIL. See `in_order`."""
    report(step, 0, len(pieces) or 1)
    if len(pieces) <= 1 and seconds < WAIT_SECONDS:
        return [work(piece) for piece in pieces]
    results = []
    for result in in_order(work, pieces, len(pieces), seconds):
        results.append(result)
        report(step, len(results), len(pieces))
    return results


def in_order(
    work: Callable[[Piece], Result],
    pieces: Sequence[Piece],
    ahead: int,
    seconds: float,
) -> Iterator[Result]:
    """The results, from threads that are each at most `ahead` pieces past the one that is read.

    This thread stays free for Ctrl-C, and for a `watch` that raises. Either sets the stop flag.
    So even a lone piece gets a thread, unless the work is estimated to take very few `seconds`.
    """
    if len(pieces) <= 1 and seconds < WAIT_SECONDS:
        yield from map(work, pieces)
        return
    threads, stop = current().threads, np.zeros(1, np.uint8)
    inner = Runtime(stop=stop, watch=lambda *_: check_stop())
    with one_blas_thread():
        pool = ThreadPoolExecutor(threads, initializer=_runtime.set, initargs=(inner,))
        pending: deque[Future[Result]] = deque()
        try:
            for piece in pieces:
                pending.append(pool.submit(work, piece))
                if len(pending) >= ahead * threads:
                    yield awaited(pending.popleft())
            while pending:
                yield awaited(pending.popleft())
        finally:
            stop[0] = 1
            pool.shutdown(cancel_futures=True)


def awaited(future: "Future[Result]", step: str | None = None) -> Result:
    while True:
        try:
            future.exception(WAIT_SECONDS)
        except TimeoutError:
            pass
        else:
            return future.result()
        keep_going(step)


def check_stop() -> None:
    """Call after a compiled loop that reads the stop flag, since its result is then worthless."""
    if current().stop[0]:
        raise CancelledError


class _BlasLimit:
    """Our threads already fill the cores; BLAS's own would only fight them.

    The limit is the whole process's, so the first of several calls sets it and the last lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._users = Lock(), 0
        self._limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit = _native_pools().limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


one_blas_thread = _BlasLimit()


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def cores() -> int:
    """Those that this process may use, by its affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())
