"""Prometheus metrics. With several workers, each scrape gives the sum over all of them."""

import os
from pathlib import Path

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

REQUESTS = Counter("hdag_requests", "Requests answered", ["method", "route", "status"])
DURATION = Histogram(
    "hdag_request_duration_seconds",
    "From a request's first byte to its reply's last",
    ["method", "route"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 300),
)
OPEN_WORK = Gauge("hdag_computations", "Requests and jobs that run or wait", multiprocess_mode="livesum")
REPLY_BYTES = Gauge(
    "hdag_waiting_reply_bytes", "Memory of large replies that wait to be read", multiprocess_mode="livesum"
)
CACHE = Counter("hdag_cache_lookups", "Self-kernels looked up", ["result"])
CACHE_ERRORS = Counter("hdag_cache_errors", "Calls to Redis that failed")
MODEL_BYTES = Gauge("hdag_loaded_model_bytes", "Estimated size of loaded models", multiprocess_mode="livesum")
MODEL_LOADS = Counter("hdag_model_loads", "Models read from the model folder")
COLLECTION_BYTES = Gauge(
    "hdag_loaded_collection_bytes", "Estimated size of open collections", multiprocess_mode="livesum"
)
COLLECTION_LOADS = Counter("hdag_collection_loads", "Collections opened")
JOBS = Counter("hdag_jobs", "Jobs that have ended", ["state"])


def exposition() -> bytes:
    if SHARED_FOLDER not in os.environ:
        return generate_latest(REGISTRY)
    for file in Path(os.environ[SHARED_FOLDER]).glob("gauge_livesum_*.db"):
        _forget_if_dead(int(file.stem.rpartition("_")[2]))
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)


def _forget_if_dead(worker: int) -> None:
    """A killed worker cannot take its own gauges away."""
    if os.name == "posix":
        try:
            os.kill(worker, 0)
        except ProcessLookupError:
            multiprocess.mark_process_dead(worker)  # type: ignore[no-untyped-call]
