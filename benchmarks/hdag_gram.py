"""The HDAG Gram matrix of the TREC training graphs, beside a plain pair-by-pair recursion.

    python -m benchmarks.hdag_gram [--every 100]

Pair-by-pair times are taken on every nth row and scaled to the whole triangle. `--every 1` takes all.
The methods take turns, so that a slow spell of the machine meets them all.
"""

import argparse
import multiprocessing
import time

import numba
import numpy as np

from benchmarks.common import met, peak_bytes, trec
from hdag_core import Graph, HDAGKernel
from hdag_core.engine.batch import matrix
from hdag_core.engine.hdag.tables import graph_at
from hdag_core.runtime import running

TARGETS = {2: 120, 3: 40}
SKIP = 0.5


@numba.njit(_nrt=False)
def plain_pair(x, y, size, ends, u, v):
    """The textbook recursion for DAGs. It ignores containers, so it does less than our kernel."""
    (nodes, attributes, slots, links), (others, other_attributes, other_slots, other_links) = x, y
    total = 0.0
    for q in range(len(nodes)):
        for r in range(len(others)):
            match = 0.0
            for i in range(nodes[q].first_attribute, nodes[q].end_attribute):
                for j in range(others[r].first_attribute, others[r].end_attribute):
                    if attributes[i].key == other_attributes[j].key:
                        match += attributes[i].weight * other_attributes[j].weight
            ends[q, r, 0] = match
            total += match
            for k in range(size - 1):
                along_y = along_x = 0.0
                for i in range(other_slots[r].first_link, other_slots[r].end_link):
                    t = other_links[i].source
                    along_y += other_links[i].weight * (others[t].passing * u[q, t, k] + ends[q, t, k])
                u[q, r, k] = along_y
                for i in range(slots[q].first_link, slots[q].end_link):
                    s = links[i].source
                    along_x += links[i].weight * (nodes[s].passing * v[s, r, k] + u[s, r, k])
                v[q, r, k] = along_x
                ends[q, r, k + 1] = along_x * match
                total += along_x * match
    return total


@numba.njit
def plain_row(tables, row, size, scratch):
    values = np.empty(row + 1)
    x = graph_at(row, *tables)
    for column in range(row + 1):
        values[column] = plain_pair(x, graph_at(column, *tables), size, scratch[0], scratch[1], scratch[2])
    return values


def plain_rows(graphs, size):
    tables = HDAGKernel(skip=SKIP).encode(graphs).arrays
    most = max(len(graph.nodes) for graph in graphs)
    scratch = np.zeros((3, most, most, size))
    return lambda row: plain_row(tables, row, size, scratch)


def check_plain_recursion(graphs, size):
    """Without containers, it must give our values."""
    flat = [graph.to_json() for graph in graphs[:50]]
    flat = [
        Graph(**graph | {"nodes": [node | {"contains": []} for node in graph["nodes"]]}) for graph in flat
    ]
    expected = HDAGKernel(max_size=size, skip=SKIP, normalize=False).gram(flat)[-1]
    np.testing.assert_allclose(plain_rows(flat, size)(len(flat) - 1), expected, rtol=1e-9)


def our_pairwise_seconds(graphs, size, every):
    kernel = HDAGKernel(max_size=size, skip=SKIP)
    rows, columns = (kernel.encode(part, route="pairwise") for part in (graphs[every // 2 :: every], graphs))
    with running(workers=1):
        matrix(rows, rows)
        return seconds(lambda: matrix(rows, columns)) * (columns.size + 1) / 2 / rows.size


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def triangle_seconds(row_values, count, every):
    row_values(0)
    rows = range(every // 2, count, every)
    pairs = sum(row + 1 for row in rows)
    return seconds(lambda: [row_values(row) for row in rows]) * count * (count + 1) / 2 / pairs


def peak_memory(size):
    """Of a new process that reads the graphs and computes the matrix, less the matrix."""
    gram = HDAGKernel(max_size=size).gram([Graph.model_validate(record["input"]) for record in trec("train")])
    return peak_bytes() - gram.nbytes


def measure(graphs, size, every):
    kernel = HDAGKernel(max_size=size, skip=SKIP)
    check_plain_recursion(graphs, size)
    works = [
        lambda: triangle_seconds(plain_rows(graphs, size), len(graphs), every),
        lambda: our_pairwise_seconds(graphs, size, every),
        lambda: our_pairwise_seconds(graphs, None, every),
        lambda: seconds(lambda: kernel.gram(graphs, workers=1)),
        lambda: seconds(lambda: kernel.gram(graphs, workers=2)),
    ]
    plain, pairwise, unlimited, one, two = np.min([[work() for work in works] for _ in range(5)], axis=0)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        memory = pool.apply(peak_memory, [size])
    pairs = len(graphs) * (len(graphs) + 1) / 2
    return {
        "Plain recursion, containers ignored": f"{plain:.0f} s ({plain / pairs * 1e6:.1f} µs a pair)",
        "Our pairwise route": f"{pairwise:.0f} s ({pairwise / pairs * 1e6:.1f} µs a pair)",
        "The same with no size limit": f"{unlimited:.0f} s ({plain / unlimited:.1f}× the plain one's speed)",
        "`gram`, one thread": f"{one:.2f} s",
        "Against the plain recursion": judged(
            f"{plain / one:.0f}×", plain / one >= TARGETS[size], f"{TARGETS[size]}×"
        ),
        "`gram`, two threads": f"{two:.2f} s",
        "Against one thread": judged(f"{one / two:.2f}×", one / two >= 1.6, "1.6×"),
        "Peak memory beside the matrix": judged(f"{memory / 1e6:.0f} MB", memory < 1e9, "1 GB"),
    }


def judged(figure, reached, target):
    return f"{figure} (target {target}: {met(reached)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--every", type=int, default=100)
    every = parser.parse_args().every
    read, graphs = [record["input"] for record in trec("train")], []
    validation = seconds(lambda: graphs.extend(map(Graph.model_validate, read)))
    columns = [measure(graphs, size, every) for size in TARGETS]
    print(f"{len(graphs):,} graphs, validated in {validation:.2f} s. Each time is the best of five.\n")
    print("| | " + " | ".join(f"`max_size` {size}" for size in TARGETS) + " |\n|---|---|---|")
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(column[name] for column in columns) + " |")


if __name__ == "__main__":
    main()
