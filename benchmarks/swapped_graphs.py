"""As many graphs as wanted, made from the TREC questions by swapping words."""

import random
from collections import defaultdict
from itertools import islice

from benchmarks.common import trec
from hdag_core import Graph

SWAPPED_SHARE = 0.3


def swapped(count, seed=0):
    """`count` distinct graphs and their labels."""
    return [list(column) for column in zip(*islice(endless(seed), count), strict=True)]


def endless(seed=0):
    """Distinct graphs, each with its label. Each word may give way to another of the same tag."""
    records, words = trec("train"), defaultdict(list)
    for record in records:
        for node in record["input"]["nodes"]:
            words[_tag(node)].append(node["attributes"])
    draw, seen = random.Random(seed), set()
    while True:
        record = draw.choice(records)
        nodes = [
            {**node, "attributes": draw.choice(words[tag])}
            if (tag := _tag(node)) and draw.random() < SWAPPED_SHARE
            else node
            for node in record["input"]["nodes"]
        ]
        graph = Graph.model_validate({**record["input"], "nodes": nodes})
        if graph.digest not in seen:
            seen.add(graph.digest)
            yield graph, record["label"]


def _tag(node):
    return next((label for label in node["attributes"] if label.startswith("tag:")), None)
