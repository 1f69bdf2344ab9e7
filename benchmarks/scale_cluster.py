"""One Dask worker against one local thread, and the rates behind the estimate for a million graphs.

The first table is in wall time, so run it on an idle machine. An argument sets the job's seconds (60).
"""

import pickle
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import met
from benchmarks.swapped_graphs import swapped
from hdag_core import HDAGKernel
from hdag_core.matrices.in_memory import gram, neighbors
from hdag_core.matrices.on_disk import write_gram
from tests.support.cluster import running_cluster

LISTED, PAIRWISE = HDAGKernel(max_size=2), HDAGKernel(max_size=20)
MOST_RATIO = 1.3
GRAPHS = 12_000


def timed(call, *arguments, clock=time.perf_counter, **options):
    start = clock()
    return call(*arguments, **options), clock() - start


def against_local(graphs, seconds, folder):
    PAIRWISE.gram(graphs[:20])
    _, trial = timed(PAIRWISE.gram, graphs[:500], workers=1)
    graphs = graphs[: int(500 * (seconds / trial) ** 0.5)]
    local, local_seconds = timed(PAIRWISE.gram, graphs, workers=1)
    with running_cluster(folder, workers=1) as cluster:
        gram(PAIRWISE, graphs[:20], scheduler=cluster.address)  # the worker's imports
        remote, remote_seconds = timed(gram, PAIRWISE, graphs, scheduler=cluster.address)
    ratio, difference = remote_seconds / local_seconds, np.abs(local - remote).max()
    verdict = met(ratio <= MOST_RATIO and difference < 1e-12)
    print(f"| Graphs | Local seconds | One worker | Ratio | Largest difference | At most {MOST_RATIO} |")
    print("|---|---|---|---|---|---|")
    times = f"{local_seconds:.1f} | {remote_seconds:.1f} | {ratio:.2f}"
    print(f"| {len(graphs):,} | {times} | {difference:.1g} | {verdict} |")


def rates(graphs, folder):
    neighbors(LISTED, graphs[:500], top_k=10)
    options = {"clock": time.process_time, "workers": 1}
    _, to_disk = timed(write_gram, folder / "matrix.npy", LISTED, graphs, **options)
    _, nearest = timed(neighbors, LISTED, graphs, top_k=10, **options)
    print(
        f"\n| {len(graphs):,} graphs, max_size 2 | CPU ns a cell | Core hours for a million |\n|---|---|---|"
    )
    for name, seconds in (("matrix on disk", to_disk), ("10 nearest neighbours", nearest)):
        cell = seconds / len(graphs) ** 2
        print(f"| {name} | {cell * 1e9:.1f} | {cell * 1e12 / 3600:.1f} |")
    print(f"\nEach worker is sent {len(pickle.dumps(graphs)) / len(graphs):,.0f} bytes a graph.")


def main():
    graphs, _ = swapped(GRAPHS)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        against_local(graphs, float(sys.argv[1]) if sys.argv[1:] else 60, Path(folder))
        rates(graphs, Path(folder))


if __name__ == "__main__":
    main()
