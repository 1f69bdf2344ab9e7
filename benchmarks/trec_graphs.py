"""The TREC question graphs, and as many more as wanted, made from them by swapping words."""

import gzip
import os
import random
import sys
from collections import defaultdict
from pathlib import Path

import orjson

from hdag_core import Graph

SWAPPED_SHARE = 0.3


def read(part):
    """The records of the part `train` or `test`."""
    if "HDAG_SHARED_DIR" not in os.environ:
        sys.exit("set HDAG_SHARED_DIR to the folder that holds data/trec-qc")
    with gzip.open(Path(os.environ["HDAG_SHARED_DIR"], "data/trec-qc", f"{part}.graphs.jsonl.gz")) as file:
        return [orjson.loads(line) for line in file]


def swapped(count, seed=0):
    """`count` distinct graphs and their labels. Each word may give way to another of the same tag."""
    records, words = read("train"), defaultdict(list)
    for record in records:
        for node in record["input"]["nodes"]:
            words[_tag(node)].append(node["attributes"])
    draw, labels = random.Random(seed), {}
    while len(labels) < count:
        record = draw.choice(records)
        nodes = [
            {**node, "attributes": draw.choice(words[tag])}
            if (tag := _tag(node)) and draw.random() < SWAPPED_SHARE
            else node
            for node in record["input"]["nodes"]
        ]
        graph = Graph.model_validate({**record["input"], "nodes": nodes})
        labels.setdefault(graph.digest, (graph, record["label"]))
    return [list(column) for column in zip(*labels.values(), strict=True)]


def _tag(node):
    return next((label for label in node["attributes"] if label.startswith("tag:")), None)
