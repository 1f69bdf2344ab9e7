"""GraKeL's half of `benchmarks.graphs`, which runs it in GraKeL's own environment.

python grakel_side.py GRAPHS.json KERNEL MATRIX.npy
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from grakel.kernels import ShortestPath, WeisfeilerLehman, WeisfeilerLehmanOptimalAssignment

KERNELS = {
    "wl": lambda: WeisfeilerLehman(n_iter=5, normalize=True),
    "shortest-path": lambda: ShortestPath(normalize=True),
    "assignment": lambda: WeisfeilerLehmanOptimalAssignment(n_iter=5, normalize=True),
}


def as_grakel_takes_it(graph, kernel):
    labels = {node["id"]: int(node["attributes"][0]) for node in graph["nodes"]}
    if kernel == "shortest-path":  # it fails on a node without edges, which is on no path anyway
        labels = {end: labels[end] for edge in graph.get("edges", []) for end in edge}
    neighbours = {node: [] for node in labels}
    for source, target in graph.get("edges", []):
        neighbours[source].append(target)
        neighbours[target].append(source)
    return [neighbours, labels]


if __name__ == "__main__":
    source, kernel, target = sys.argv[1:]
    graphs = [as_grakel_takes_it(graph, kernel) for graph in json.loads(Path(source).read_text())]
    start = time.process_time()
    matrix = KERNELS[kernel]().fit_transform(graphs)
    print(time.process_time() - start)
    np.save(target, matrix)
