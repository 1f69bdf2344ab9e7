"""A collection of swapped TREC graphs at max_size 2, on one thread: building, opening, searching, duplicates.

Each size is built by one process and opened by another, so that their memory can be told apart.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import met, peak_bytes, print_header, print_row, trec
from benchmarks.swapped_graphs import endless, swapped
from hdag_core import Collection, Graph, HDAGKernel
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.engine.listed import FeatureBatch
from hdag_core.runtime import running
from hdag_core.search.vectors import joined

KERNEL = HDAGKernel(max_size=2)
BATCH, TOP_K, THRESHOLD = 10_000, 10, 0.8


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def queries():
    return [Graph.model_validate(record["input"]) for record in trec("test")]


def warm_up(folder):
    with Collection.create(folder / f"warm-{time.monotonic_ns()}", KERNEL) as small:
        small.add(queries()[:100])
        small.search(queries()[:1])
        small.duplicates(THRESHOLD)


def build(path, count):
    """From validated graphs, in batches."""
    graphs, spent = endless(), 0.0
    with Collection.create(path, KERNEL) as collection:
        for _ in range(count // BATCH):
            inputs, labels = zip(*islice(graphs, BATCH), strict=True)
            spent += seconds(collection.add, inputs, None, [{"label": label} for label in labels])
    return {"build": spent, "peak while building": peak_bytes(), "file": path.stat().st_size}


def use(path, _count):
    asked, start = queries(), time.perf_counter()
    with Collection.open(path) as collection:
        collection.search(asked[:1])
        opening = time.perf_counter() - start
        searches = [seconds(collection.search, [query]) for query in asked]
        return {"open": opening, "search": np.mean(searches), "peak when open": peak_bytes()}


def compare(path, _count):
    """Searches and SciPy's products take turns, so that both meet the machine in the same state."""
    asked = queries()
    with Collection.open(path) as collection:
        with collection._index.reading() as (connection, snapshot):
            stored = joined(snapshot.vectors.read(connection, snapshot.serials.tolist()))
        vocabulary = Vocabulary.of(stored.keys)
        by_feature, ready = (
            stored.to_sparse(vocabulary).T.tocsr(),
            KERNEL.read(asked).features().to_sparse(vocabulary),
        )

        def by_scipy(row):
            values = (row @ by_feature).data
            return np.sort(values[np.argpartition(-values, TOP_K)[:TOP_K]])[::-1]

        ours, theirs = [], []
        for first in range(0, len(asked), 50):
            ours += [seconds(collection.search, [query]) for query in asked[first : first + 50]]
            theirs += [seconds(by_scipy, ready[[row]]) for row in range(first, first + 50)]
        for row, hits in enumerate(collection.search(asked)):
            np.testing.assert_allclose([hit.value for hit in hits], by_scipy(ready[[row]]), rtol=1e-9)

        start = time.perf_counter()
        pairs = len(collection.duplicates(THRESHOLD))
        pruned = time.perf_counter() - start
        whole = whole_triangle(stored, pairs)
        adding = [seconds(collection.add, [graph]) for graph in swapped(1000, seed=1)[0]]
    return np.mean(ours), np.mean(theirs), pruned, whole, pairs, np.mean(adding), max(adding)


def whole_triangle(stored, pairs):
    """From ready features, tile by tile, keeping nothing."""
    start, batch, reaching = time.perf_counter(), FeatureBatch(stored), 0
    tiles = batch.against(batch)
    for first in range(0, batch.size, 40):
        stop = min(first + 40, batch.size)
        reaching += np.count_nonzero(
            (tile := tiles.compute(first, stop, stop))[:, :first] >= THRESHOLD - 1e-12
        )
        reaching += np.count_nonzero(np.tril(tile[:, first:], -1) >= THRESHOLD - 1e-12)
    assert reaching == pairs
    return time.perf_counter() - start


def on_one_thread(step, path, count):
    with threadpool_limits(1), running(workers=1):
        warm_up(path.parent)
        return step(path, count)


def in_a_new_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(on_one_thread, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--tenfold", action="store_true", help="also ten times as many; needs 10 GB of disk")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, count = Path(folder, "first"), arguments.items
        first = in_a_new_process(build, path, count) | in_a_new_process(use, path, count)
        search, scipy, pruned, whole, pairs, adding, slowest = in_a_new_process(compare, path, count)
        print_header(f"{count:,} items", "Measured", "Beside", "Ratio", "Target")
        for name, ours, other, theirs, least in [
            ("One top-10 search", search, "SciPy's product", scipy, 5),
            (f"Duplicates at {THRESHOLD}, {pairs:,} pairs", pruned, "the whole matrix", whole, 10),
            (f"Adding one item (the slowest took {slowest:.2f} s)", adding, "20 searches", 20 * search, 1),
            ("Opening, and the first search", first["open"], "building", first["build"], 10),
        ]:
            ratio = theirs / ours
            print_row(
                name,
                f"{ours:.3g} s",
                f"{other}, {theirs:.3g} s",
                f"{ratio:.1f}",
                f"{least}: {met(ratio >= least)}",
            )
        memory = first["peak when open"]
        print_row(
            "The process, with it open", f"{memory / 1e6:.0f} MB", "", "", f"500 MB: {met(memory < 5e8)}"
        )
        if arguments.tenfold:
            path = Path(folder, "second")
            second = in_a_new_process(build, path, 10 * count) | in_a_new_process(use, path, 10 * count)
            print()
            print_header("Seconds or bytes", f"{count:,}", f"{10 * count:,}", "Ratio", "Target: 12")
            for name, small in first.items():
                ratio = second[name] / small
                print_row(name, f"{small:.3g}", f"{second[name]:.3g}", f"{ratio:.1f}", met(ratio <= 12))


if __name__ == "__main__":
    main()
