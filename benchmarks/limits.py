"""How soon each default limit refuses, under a 2 GB cap; and how a pair's cost grows with tenfold graphs.

python -m benchmarks.limits
"""

import statistics
import time
import tracemalloc

import orjson

from benchmarks.common import met, trec
from benchmarks.serving import Connection, encoded, serving
from hdag_core import Graph, HDAGKernel
from tests.support.excess import REQUESTS, chain, request

DOCUMENTED_GROWTH = 100  # the product of the two graphs' sizes
TOO_MUCH = {
    ("work", "max_work_seconds"): {"rows": [chain(5000)] * 4, "kernel": {"type": "hdag", "max_size": 300}},
    ("memory", "max_memory_bytes"): {"rows": ["a"] * 7000, "top_k": 7000},
}


def refusals():
    print("| Past the limit on | Limit | Refused in, ms | Within 1 s |\n|---|---|---|---|")
    with serving(prefix=["prlimit", f"--data={2 << 30}"]) as server:
        limits, connection = server.client.get("/info").json()["limits"], Connection(server)
        for case in [*REQUESTS, *TOO_MUCH]:
            limit = limits[case[1]]
            path, content = (
                request(case, limit + 1) if case in REQUESTS else ("/gram", orjson.dumps(TOO_MUCH[case]))
            )
            seconds = connection.timed(encoded(path, content), 413 if case[0] == "body" else 422)
            print(f"| {case[0]} | {limit:,.0f} | {1e3 * seconds:,.1f} | {met(seconds < 1)} |")


def joined(graphs):
    """One graph of several, each one's last word leading to the next one's first."""
    nodes, edges, last = [], [], None
    for graph in graphs:
        shift = len(nodes)
        words = [node["id"] + shift for node in graph["nodes"] if "contains" not in node]
        for node in graph["nodes"]:
            inside = [member + shift for member in node.get("contains", ())]
            nodes.append({**node, "id": node["id"] + shift, "contains": inside})
        edges += [[source + shift, target + shift] for source, target in graph["edges"]]
        edges += [] if last is None else [[last, words[0]]]
        last = words[-1]
    return Graph.model_validate({"nodes": nodes, "edges": edges})


def cost(kernel, a, b):
    """Median CPU seconds, and the peak of the bytes allocated."""
    times = []
    for _ in range(5):
        started = time.process_time()
        kernel(a, b)
        times.append(time.process_time() - started)
    tracemalloc.start()
    kernel(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return statistics.median(times), peak


def growth():
    graphs = [example["input"] for example in trec("train")]
    print(f"\n| Nodes | ms | Peak, kB | Growth of each | At most {DOCUMENTED_GROWTH} |")
    print("|---|---|---|---|---|")
    before = None
    for count in 1, 10, 100:
        a, b = joined(graphs[:count]), joined(graphs[count : 2 * count])
        seconds, peak = cost(HDAGKernel(), a, b)
        grown = " | "
        if before:
            slower, larger = seconds / before[0], peak / before[1]
            grown = f"{slower:.1f}, {larger:.1f} | {met(max(slower, larger) <= DOCUMENTED_GROWTH)}"
        print(f"| {len(a.nodes):,} × {len(b.nodes):,} | {1e3 * seconds:.2f} | {peak / 1e3:,.0f} | {grown} |")
        before = seconds, peak


if __name__ == "__main__":
    refusals()
    growth()
