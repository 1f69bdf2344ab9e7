"""Bands of a matrix, computed by the workers of a Dask scheduler."""

import pickle
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

from hdag_core.engine.tiles import Banded, Pace, Run
from hdag_core.errors import ClusterError, InputError, ResourceError, install_advice, quoted
from hdag_core.runtime import keep_going

try:
    import cloudpickle
    import dask
    import distributed
except ImportError:
    raise ResourceError("a scheduler needs Dask; " + install_advice("pip install distributed")) from None

CONNECT_SECONDS = 10.0
WORKERLESS_SECONDS = 60.0  # long enough for a killed worker to be restarted
BAND_SECONDS = 1.0  # a task costs the scheduler a few milliseconds
BANDS_A_THREAD = 3


class Shipment:
    """Work on its way to the workers. Each gets it once, and prepares it once for all its bands."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled
        self._lock = threading.Lock()
        self._work: Banded | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Shipment, (self.pickled,)

    def __sizeof__(self) -> int:
        return len(self.pickled)

    def opened(self) -> Banded:
        with self._lock:
            if self._work is None:
                work = pickle.loads(self.pickled)
                work.cost()
                self._work = work
            return self._work


def _estimate(shipment: Shipment) -> float:
    return shipment.opened().cost()[0]


def _band(shipment: Shipment, start: int, stop: int) -> Any:
    return shipment.opened().band(start, stop)


class Cluster:
    """The workers, as a site. The scheduler hands a lost worker's bands to the others."""

    def __init__(self, client: Any, work: Banded) -> None:
        self.client, self.rows = client, work.shape[0]
        # A task, not scattered data: the scheduler can then make it again if every worker that had it dies.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            self.shipment = client.submit(Shipment, cloudpickle.dumps(work), pure=False)
        self._result(client.submit(id, self.shipment))  # there are workers from here on
        self.threads = [worker for worker, count in client.nthreads().items() for _ in range(count)] or [None]
        self.turns = cycle(self.threads)

    def pace(self) -> Pace:
        estimates = [self._submit(_estimate) for _ in self.threads]  # so that all prepare at the same time
        tallest = -(-self.rows // (BANDS_A_THREAD * len(self.threads)))
        return Pace(self._result(estimates[0]), BAND_SECONDS, tallest, len(self.threads))

    def results(self, runs: Sequence[Run]) -> Iterator[Any]:
        unsent, pending = deque(runs), deque[Any]()
        for _ in runs:
            while unsent and len(pending) < BANDS_A_THREAD * len(self.threads):
                pending.append(self._submit(_band, *unsent.popleft()))
            yield self._result(pending.popleft())

    def _submit(self, work: Any, *arguments: int) -> Any:
        # Left alone, the scheduler would keep the tasks on the worker that had the inputs first.
        worker = next(self.turns)
        return self.client.submit(
            work, self.shipment, *arguments, workers=worker, allow_other_workers=bool(worker), pure=False
        )

    def _result(self, future: Any) -> Any:
        """Wait in short turns, so that the caller can stop, and not for ever on an empty cluster."""
        worker_seen_at = time.monotonic()
        while True:
            try:
                return future.result(timeout=0.5)
            except TimeoutError:
                keep_going("comparing")
            if self.client.nthreads():
                worker_seen_at = time.monotonic()
            elif time.monotonic() - worker_seen_at > WORKERLESS_SECONDS:
                raise ClusterError("the Dask scheduler has no workers; start some with `dask worker ADDRESS`")


@contextmanager
def cluster_site(work: Banded, scheduler: str) -> Iterator[Cluster]:
    expected = "give the address of a Dask scheduler, such as tcp://127.0.0.1:8786"
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise InputError(f"the scheduler is {quoted(scheduler)}; {expected}", ("scheduler",))
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        raise InputError(f"{quoted(scheduler)} is no address; {expected}", ("scheduler",)) from None
    except OSError:
        found = f"no Dask scheduler answers at {quoted(scheduler)}"
        raise ClusterError(f"{found}; start one with `dask scheduler`, or correct the address") from None
    try:
        yield Cluster(client, work)
    except distributed.KilledWorker:
        found = "every worker that tried a part of the matrix died"
        raise ClusterError(f"{found}; give the workers more memory, and read their logs") from None
    except (OSError, distributed.CancelledError, distributed.client.ClosedClientError) as error:
        raise ClusterError(f"the work on the Dask cluster was cut off ({error}); try again") from None
    finally:
        client.close()
