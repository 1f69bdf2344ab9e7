"""Bands of a matrix, computed by the workers of a Dask scheduler."""

import pickle
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

from hdag_core.errors import InputError, ResourceError, install_advice, quoted
from hdag_core.matrices.comparison import Band, ClusterError, Comparison
from hdag_core.runtime import report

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
    """A comparison on its way to the workers. Each gets it once, and reads it once for all its bands."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled
        self._lock = threading.Lock()
        self._comparison: Comparison | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Shipment, (self.pickled,)

    def __sizeof__(self) -> int:
        return len(self.pickled)

    def opened(self) -> Comparison:
        with self._lock:
            if self._comparison is None:
                comparison = pickle.loads(self.pickled)
                _ = comparison.tiles
                self._comparison = comparison
            return self._comparison


def _estimate(shipment: Shipment) -> float:
    return shipment.opened().tiles.seconds


def _band(shipment: Shipment, start: int, stop: int) -> Band:
    return start, stop, shipment.opened().band(start, stop)


def cluster_bands(comparison: Comparison, first: int, scheduler: str) -> Iterator[Band]:
    """The bands from row `first` on, in order. The scheduler hands a lost worker's bands to the others."""
    with _connected(scheduler) as client:
        # A task, not scattered data: the scheduler can then make it again if every worker that had it dies.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            shipment = client.submit(Shipment, cloudpickle.dumps(comparison), pure=False)
        done = first

        def result(future: Any) -> Any:
            return _result(client, future, (done, comparison.shape[0]))

        result(client.submit(id, shipment))  # there are workers from here on
        threads = [worker for worker, count in client.nthreads().items() for _ in range(count)] or [None]
        turns = cycle(threads)

        def submit(work: Any, *arguments: int) -> Any:
            # Left alone, the scheduler would keep the tasks on the worker that had the inputs first.
            worker = next(turns)
            return client.submit(
                work, shipment, *arguments, workers=worker, allow_other_workers=bool(worker), pure=False
            )

        estimates = [submit(_estimate) for _ in threads]  # so that all read the inputs at the same time
        at_once = BANDS_A_THREAD * len(threads)
        runs = deque(comparison.plan(first, result(estimates[0]), BAND_SECONDS, at_once))
        pending: deque[Any] = deque()
        while runs or pending:
            while runs and len(pending) < at_once:
                pending.append(submit(_band, *runs.popleft()))
            band = result(pending.popleft())
            done = band[1]
            yield band


@contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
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
        yield client
    except distributed.KilledWorker:
        found = "every worker that tried a part of the matrix died"
        raise ClusterError(f"{found}; give the workers more memory, and read their logs") from None
    except (OSError, distributed.CancelledError, distributed.client.ClosedClientError) as error:
        raise ClusterError(f"the work on the Dask cluster was cut off ({error}); try again") from None
    finally:
        client.close()


def _result(client: Any, future: Any, progress: tuple[int, int]) -> Any:
    """Wait in short turns, so that the caller can stop, and not for ever on an empty cluster."""
    worker_seen_at = time.monotonic()
    while True:
        try:
            return future.result(timeout=0.5)
        except TimeoutError:
            report("comparing", *progress)
        if client.nthreads():
            worker_seen_at = time.monotonic()
        elif time.monotonic() - worker_seen_at > WORKERLESS_SECONDS:
            raise ClusterError("the Dask scheduler has no workers; start some with `dask worker ADDRESS`")
