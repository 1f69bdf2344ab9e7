"""Tiny work is done on the event loop, because the trip to a thread and back would cost more than the work.

It starts there on trial. As soon as it proves to be more than tiny, it is begun again in a thread.
"""

from numba.core import event

from hdag_core.runtime import Cost, current
from hdag_core.specs import Spec

MOST_BODY_BYTES = 16_384
MOST_SECONDS = 0.002
MOST_MEMORY = 4 << 20


class NeedsThread(BaseException):
    """Not an Exception, so that no handler on the way takes it for a failure."""


class Trial:
    """The Runtime's `admit` on the event loop."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def __call__(self, cost: Cost) -> None:
        self.seconds += cost.seconds
        if self.seconds > MOST_SECONDS or cost.memory > MOST_MEMORY:
            raise NeedsThread


def leave_event_loop() -> None:
    """Call before anything that may wait, or that takes a time which nothing announces."""
    if isinstance(current().admit, Trial):
        raise NeedsThread


def is_predictable(spec: Spec) -> bool:
    """Whether all its time is announced, as that of language models and of users' own code is not."""
    return all(
        type(part).__module__.startswith("hdag_core.") and not reads_resources(part) for part in spec.walk()
    )


def reads_resources(part: Spec) -> bool:
    return type(part).resources is not Spec.resources


class _BeforeCompiling(event.Listener):
    def on_start(self, _event: object) -> None:
        leave_event_loop()

    def on_end(self, _event: object) -> None:
        pass


event.register("numba:compiler_lock", _BeforeCompiling())
