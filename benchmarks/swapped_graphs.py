"""As many graphs as wanted, made from the TREC questions by swapping words."""

import random
from collections import defaultdict

from benchmarks.common import trec
from hdag_core import Graph

SWAPPED_SHARE = 0.3


def swapped(count, seed=0):
    """`count` distinct graphs and their labels. Each word may give way to another of the same tag."""
    records, words = trec("train"), defaultdict(list)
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
