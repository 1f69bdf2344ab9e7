"""The graph kernels on NCI1: their time beside GraKeL 0.1.11 on one thread, their growth, and their accuracy.

python -m benchmarks.graphs speed PYTHON_WITH_GRAKEL
python -m benchmarks.graphs growth
python -m benchmarks.graphs accuracy
"""

import argparse
import os
import random
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
from threadpoolctl import threadpool_limits

from benchmarks.common import met, print_header, print_row, shared_data
from benchmarks.svmlight_tk import ONE_THREAD
from hdag_core import Graph, LimitError, evaluate, kernel_from_spec, read_examples

WL = {"type": "wl", "depth": 5}
RACES = {  # the kernel, how many graphs, and the target
    "wl": (WL, 4110, 15),
    "shortest-path": ("shortest-path", 4110, 30),
    "assignment": (WL | {"assignment": True}, 500, 100),
}
REPEATS = 3


def molecules():
    return read_examples(shared_data("molecules/NCI1.zip"), "classification", format="tu")


def seconds(work, *arguments):
    """The processor's, as the median of some runs."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return float(np.median(times))


def grakel(python, name, documents):
    """Its seconds and its matrix."""
    with TemporaryDirectory() as folder:
        graphs, matrix = Path(folder, "graphs.json"), Path(folder, "matrix.npy")
        graphs.write_bytes(orjson.dumps(documents))
        command = [python, "-P", Path(__file__).with_name("grakel_side.py"), graphs, name, matrix]
        return float(subprocess.check_output(command, env=os.environ | ONE_THREAD)), np.load(matrix)


def speed(python):
    graphs = [example.input for example in molecules()]
    print_header(
        "kernel", "graphs", "GraKeL", "hdag", "ratio", "target", "with validation", "largest difference"
    )
    for name, (spec, count, target) in RACES.items():
        kernel, documents = kernel_from_spec(spec), [graph.to_json() for graph in graphs[:count]]
        theirs, expected = grakel(python, name, documents)
        differences = np.abs(kernel.gram(graphs[:count], workers=1) - expected)  # this also compiles
        # GraKeL's assignment kernel leaves out a node that has no edges.
        linked = [len({end for edge in d["edges"] for end in edge}) == len(d["nodes"]) for d in documents]
        difference = (differences[linked][:, linked] if name == "assignment" else differences).max()
        ours, from_json = (seconds(kernel.gram, inputs, None, 1) for inputs in (graphs[:count], documents))
        print_row(
            *(name, count, f"{theirs:.1f} s", f"{ours:.3f} s", f"{theirs / ours:.0f}"),
            f"{target}: {met(theirs / ours >= target)}",
            f"{from_json:.2f} s, {theirs / from_json:.0f} times",
            f"{difference:.0e}",
        )


def random_graph(nodes, edges):
    shuffler = random.Random(0)
    return Graph(
        nodes=[{"id": index, "attributes": [shuffler.choice("CNOS")]} for index in range(nodes)],
        edges=[shuffler.sample(range(nodes), 2) for _ in range(edges)],
        directed=False,
    )


def growth():
    wl, paths = kernel_from_spec(WL | {"normalize": False}), kernel_from_spec("shortest-path")
    print_header("edges among 20,000 nodes", "wl", "an edge", "shortest-path refuses in")
    for edges in (20_000, 80_000, 320_000, 1_280_000):
        graph = [random_graph(20_000, edges)]

        def refused(graph=graph):
            try:
                paths.diag(graph)
            except LimitError:
                return
            raise AssertionError("it was not refused")

        taken = seconds(wl.diag, graph)
        print_row(
            f"{edges:,}",
            f"{1e3 * taken:.1f} ms",
            f"{1e9 * taken / edges:.0f} ns",
            f"{seconds(refused):.2f} s",
        )


def accuracy():
    examples = molecules()
    inputs, labels = [example.input for example in examples], [example.label for example in examples]
    print_header("kernel", "accuracy on 10 folds", "95% interval")
    for name, spec in {"bag": "bag", **{name: race[0] for name, race in RACES.items()}}.items():
        result = evaluate(inputs, labels, spec, folds=10, workers=1)
        print_row(
            name, f"{result.metrics['accuracy']:.1%}", "{:.1%} to {:.1%}".format(*result.interval("accuracy"))
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(required=True)
    for part in speed, growth, accuracy:
        parts.add_parser(part.__name__).set_defaults(run=part)
    parts.choices["speed"].add_argument("python", help="the Python of an environment with grakel and numpy<2")
    arguments = vars(parser.parse_args())
    with threadpool_limits(1):
        arguments.pop("run")(**arguments)
