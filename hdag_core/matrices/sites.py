"""The choice between this machine's threads and a cluster."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from hdag_core.engine.tiles import Banded, Site, Threads


def site_for(work: Banded, scheduler: str | None) -> AbstractContextManager[Site[Any]]:
    if scheduler is None:
        return nullcontext(Threads(work.band, *work.cost()))
    from hdag_core.matrices.cluster import cluster_site  # Dask is optional, and slow to import

    return cluster_site(work, scheduler)
