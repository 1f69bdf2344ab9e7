"""Where a request's work runs: on the event loop while it is tiny, and otherwise in a thread.

The trip to a thread and back would cost more than tiny work does. So a small request starts on the loop, on
trial. As soon as it proves to be more than tiny, it is begun again in a thread, under the limits.
"""

import asyncio
import contextvars
import gc
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from numba.core import event

from hdag_core.runtime import Cost, SelfKernelCache, current, running
from hdag_core.specs import Spec
from service.execution.admission import LARGE_SECONDS, Capacity, Work
from service.execution.refusals import CLIENT_GONE, SHUTTING_DOWN, Refusal
from service.settings import Settings

TRIAL_BODY_BYTES = 16_384  # a larger body is not tried on the loop
TRIAL_SECONDS = 0.002  # of announced work
TRIAL_MEMORY = 4 << 20
SMALL_REQUEST_THREADS = 8  # which large requests can never take
SWITCH_SECONDS = 0.001  # a probe needs the GIL several times, and each time waits this long for a busy thread


class Reply(Protocol):
    status_code: int

    @property
    def headers(self) -> Any: ...

    @property
    def body(self) -> bytes | memoryview: ...


Step = Callable[[bytes, Work | None], Reply]  # from a body to its reply; the Work is None on the event loop


class Client(Protocol):
    length: int  # of the body, or -1 if it is not known

    async def body(self, work: Work | None) -> bytes: ...

    async def gone(self) -> object:
        """Ends when the client hangs up."""


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        capacity: Capacity,
        cache: SelfKernelCache,
        failed: Callable[[Exception], Reply],
    ) -> None:
        self.settings, self.capacity, self.cache, self.failed = settings, capacity, cache, failed
        self.cache_on_loop = _WriteOnly(cache) if settings.redis_url else None
        self.threads = ThreadPoolExecutor(settings.max_large_requests + SMALL_REQUEST_THREADS, "request")
        self.ready = asyncio.Event()  # requests wait for it

    async def answer(self, client: Client, step: Step, needs_thread: bool) -> Reply:
        """Unless it `needs_thread`, the step may be started twice."""
        if needs_thread or not self.ready.is_set() or not 0 <= client.length <= TRIAL_BODY_BYTES:
            return await self._in_thread(client, step, None)
        content = await client.body(None)
        try:
            with running(admit=_Trial(), workers=1, cache=self.cache_on_loop):
                return step(content, None)
        except _NeedsThread:
            pass
        return await self._in_thread(client, step, content)

    def run(self, step: Step, content: bytes, work: Work) -> Reply:
        """In a thread. An error becomes a reply here, so that its traceback lets go of the arrays at once."""
        try:
            with running(admit=work.admit, watch=work.watch, cache=self.cache, workers=self.settings.threads):
                work.check()
                return step(content, work)
        except Exception as error:
            return self.failed(error)
        finally:
            if work.seconds > LARGE_SECONDS:
                gc.collect(1)  # a cycle may hold arrays, whose size the collector does not see
            self.capacity.close(work)

    async def _in_thread(self, client: Client, step: Step, content: bytes | None) -> Reply:
        work = Work(self.capacity)
        self.capacity.open(work)
        try:
            async with asyncio.timeout(self.settings.deadline_seconds):
                content = await client.body(work) if content is None else content
                await self.ready.wait()
        except BaseException as error:
            self.capacity.close(work)
            if isinstance(error, TimeoutError):
                raise Refusal(*work.too_late()) from None
            raise
        answer = self.threads.submit(contextvars.copy_context().run, self.run, step, content, work)
        return await _unless_stopped(asyncio.wrap_future(answer), client, work)


async def _unless_stopped(answer: "asyncio.Future[Reply]", client: Client, work: Work) -> Reply:
    """The answer, or at once a refusal at the deadline, when the client has gone, or at shutdown."""
    gone = asyncio.ensure_future(client.gone())
    either: list[asyncio.Future[Any]] = [answer, gone]
    try:
        await asyncio.wait(either, timeout=work.seconds_left, return_when=asyncio.FIRST_COMPLETED)
        cause = CLIENT_GONE if gone.done() else work.too_late()
    except asyncio.CancelledError:
        cause = SHUTTING_DOWN
    finally:
        gone.cancel()
    if not answer.done():
        work.stop(*cause)
        if work.stopped:
            raise Refusal(*work.stopped)
    return await answer


class _NeedsThread(BaseException):
    """Not an Exception, so that no handler on the way takes it for a failure."""


class _Trial:
    """The Runtime's `admit` on the event loop."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def __call__(self, cost: Cost) -> None:
        self.seconds += cost.seconds
        if self.seconds > TRIAL_SECONDS or cost.memory > TRIAL_MEMORY:
            raise _NeedsThread


class _WriteOnly:
    """The cache, for the event loop. A value that is worth waiting for ends the trial by its cost."""

    def __init__(self, cache: SelfKernelCache) -> None:
        self.set_many = cache.set_many

    def lookup_seconds(self, count: int) -> float:
        return math.inf

    def get_many(self, keys: Sequence[str]) -> list[float | None]:
        raise _NeedsThread


def leave_event_loop() -> None:
    """Call before anything that may wait, or that takes a time which nothing announces."""
    if isinstance(current().admit, _Trial):
        raise _NeedsThread


def is_predictable(spec: Spec) -> bool:
    """Whether all its time is announced, as that of language models and of users' own code is not."""
    return all(
        type(part).__module__.startswith("hdag_core.") and not part.reads_resources for part in spec.walk()
    )


class _BeforeCompiling(event.Listener):
    def on_start(self, _event: object) -> None:
        leave_event_loop()

    def on_end(self, _event: object) -> None:
        pass


event.register("numba:compiler_lock", _BeforeCompiling())
