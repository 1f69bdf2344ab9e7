"""Which work may start, and when it has to stop.

The engine announces each step's estimated seconds and bytes before it starts. A request's `Work` adds them
up, and asks the process's `Capacity` for room.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from hdag_core.errors import LimitError
from hdag_core.runtime import Cost, MemoryTally, running
from service import metrics
from service.execution.refusals import Refusal, busy
from service.settings import Limits

LARGE_SECONDS = 0.5


def size(count: float) -> str:
    return f"{count / 2**30:,.2f} GiB" if count >= 2**30 else f"{count / 2**20:,.1f} MiB"


class Work:
    """One request's computation: what it has been granted, and whether it should go on."""

    def __init__(self, capacity: "Capacity") -> None:
        self.capacity = capacity
        self.limits = capacity.limits
        self.started = monotonic()
        self.seconds = 0.0
        self.memory = MemoryTally()
        self.stopped: tuple[int, str] | None = None
        self.committed = False
        self._deciding = threading.Lock()

    @property
    def seconds_left(self) -> float:
        return self.started + self.limits.deadline_seconds - monotonic()

    def too_late(self) -> tuple[int, str]:
        return 504, (
            f"the request was stopped at the deadline of {self.limits.deadline_seconds:g} s; send less at "
            "once, or ask for a job with the header Prefer: respond-async"
        )

    def check_seconds(self, step: str, seconds: float) -> None:
        if seconds > self.limits.max_work_seconds:
            raise LimitError(
                f"{step} brings the work to about {seconds:,.4g} s, and the limit is "
                f"{self.limits.max_work_seconds:g} s (max_work_seconds); send fewer or smaller inputs, lower "
                "max_size, or, where the route allows, ask for a job with the header Prefer: respond-async"
            )

    def admit(self, cost: Cost) -> None:
        self.check()
        self.check_seconds(cost.step, self.seconds + cost.seconds)
        memory = self.memory.total_with(cost)
        if memory > self.limits.max_memory_bytes:
            raise LimitError(
                f"{cost.step} brings the memory to about {size(memory)}, and the limit is "
                f"{size(self.limits.max_memory_bytes)} (max_memory_bytes); send fewer or smaller inputs, or "
                "lower max_size"
            )
        self.capacity.grant(self, cost)

    def watch(self, step: str, done: int, total: int) -> None:
        self.check()

    def check(self) -> None:
        if self.seconds_left < 0:
            self.stop(*self.too_late())
        if self.stopped:
            raise Refusal(*self.stopped)

    def stop(self, status: int, detail: str) -> None:
        """From any thread. The work ends at its next step or tile, unless it has committed."""
        with self._deciding:
            if not self.committed:
                self.stopped = self.stopped or (status, detail)

    def commit(self) -> None:
        """Call before storing anything, so that a request that was told it failed has changed nothing."""
        self.check()
        with self._deciding:
            self.committed = not self.stopped
        self.check()


class Capacity:
    """What one process has granted to the work that is running or waiting, and to replies on their way."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._open: set[Work] = set()
        self._memory = 0.0
        self._reply_memory = 0
        self._lock = threading.Lock()

    def open(self, work: Work, counted: bool = True) -> None:
        with self._lock:
            if counted and len(self._open) >= self.limits.max_requests:
                raise busy(f"{len(self._open)} requests are running or waiting (max_requests)", 1)
            self._open.add(work)
        metrics.OPEN_WORK.inc()

    def close(self, work: Work) -> None:
        with self._lock:
            self._open.remove(work)
            self._memory = self._memory - work.memory.total if self._open else 0.0
        metrics.OPEN_WORK.dec()

    def grant(self, work: Work, cost: Cost) -> None:
        with self._lock:
            memory = self._memory + work.memory.total_with(cost) - work.memory.total
            if memory + self._reply_memory > self.limits.max_memory_bytes:
                raise busy("other requests hold the memory that this one needs", self._wait(work))
            if work.seconds <= LARGE_SECONDS < work.seconds + cost.seconds:
                large = sum(other.seconds > LARGE_SECONDS for other in self._open)
                if large >= self.limits.max_large_requests:
                    raise busy(f"{large} large requests are running (max_large_requests)", self._wait(work))
            self._memory = memory
            work.memory.add(cost)
            work.seconds += cost.seconds

    @contextmanager
    def admitting(self) -> Iterator[None]:
        """Put what is done inside under the limits, for a request that has a thread already."""
        work = Work(self)
        self.open(work)
        try:
            with running(admit=work.admit, watch=work.watch):
                yield
        finally:
            self.close(work)

    @contextmanager
    def sending(self, memory: int, always: bool = False) -> Iterator[None]:
        """Count a reply's memory until it has been read. Without room it is refused, unless `always`."""
        limit = self.limits.max_memory_bytes
        if memory > limit and not always:
            found = f"the reply takes {size(memory)}, and the limit is {size(limit)}"
            raise LimitError(f"{found} (max_memory_bytes); ask for less at once")
        with self._lock:
            if self._memory + self._reply_memory + memory > limit and not always:
                raise busy("other requests hold the memory that this reply needs", 1)
            self._reply_memory += memory
        metrics.REPLY_BYTES.inc(memory)
        try:
            yield
        finally:
            with self._lock:
                self._reply_memory -= memory
            metrics.REPLY_BYTES.dec(memory)

    def stop_all(self, status: int, detail: str) -> None:
        with self._lock:
            for work in self._open:
                work.stop(status, detail)

    def _wait(self, work: Work) -> float:
        """Until the first of the other large requests should end."""
        large = [other for other in self._open if other is not work and other.seconds > LARGE_SECONDS]
        return min((other.started + other.seconds - monotonic() for other in large), default=1.0)
