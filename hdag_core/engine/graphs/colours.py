"""The Weisfeiler-Lehman colours of nodes.

A colour is a 64-bit hash, so it is the same in every graph and needs no dictionary. A set or a multiset is
the sum of its members' hashes, so nothing is sorted, and a round takes one step for each node and link.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Keys, compiled, inner, offsets_of
from hdag_core.engine.features.vectors import Features, joined, mix, tallied
from hdag_core.engine.graphs.networks import (
    ATTRIBUTES,
    EDGES,
    MEMBERSHIPS,
    NODES,
    Networks,
    OneNetwork,
    network_at,
)
from hdag_core.engine.tiles import TILE_SECONDS
from hdag_core.runtime import announce, run_all

# Stored models depend on these numbers, through the keys.
OUT, IN, BOTH, MEMBER, CONTAINER, COLOUR = range(16, 22)

STEP_SECONDS = 8e-9  # for one node or link in one round
ENTRY_SECONDS, ENTRY_BYTES = 3e-8, 60


class Colours(NamedTuple):
    """A row for each level of each graph. Level 0 has its attributes, and each later one its nodes."""

    offsets: Ints
    keys: Keys
    weights: Floats


def colours_of(networks: Networks, depth: int, edge_labels: bool) -> Colours:
    headers = networks.headers
    lengths = np.repeat(headers[:, NODES, None], depth + 1, axis=1)
    lengths[:, 0] = headers[:, ATTRIBUTES]
    offsets = offsets_of(lengths.ravel())
    steps = depth * (headers[:, NODES] + 2 * headers[:, EDGES] + 2 * headers[:, MEMBERSHIPS])
    announce("colouring nodes", STEP_SECONDS * steps.sum(), 16.0 * offsets[-1])
    colours = Colours(offsets, np.empty(offsets[-1], np.uint64), np.empty(offsets[-1]))

    def work(run: tuple[int, int]) -> None:
        at = offsets[run[0] * (depth + 1)]
        starts = networks.starts[slice(*run)]
        _colour(networks.words, starts, depth, edge_labels, colours.keys[at:], colours.weights[at:])

    run_all("colouring nodes", work, runs_of(STEP_SECONDS * steps))
    return colours


def runs_of(seconds: Floats) -> list[tuple[int, int]]:
    """Cut items that take these times into runs of about a tile's time."""
    firsts = np.flatnonzero(np.diff(np.cumsum(seconds) // TILE_SECONDS, prepend=-1))
    return list(pairwise([*firsts.tolist(), len(seconds)]))


def counted(colours: Colours, depth: int, decay: float) -> tuple[Features, Floats]:
    """Each graph's colours with their total weights, and for each of those decay ** its level."""
    announce("counting colours", ENTRY_SECONDS * len(colours.keys), ENTRY_BYTES * len(colours.keys))
    levels = tallied(*colours)
    with np.errstate(over="ignore"):  # it will show in the kernel's values
        factors = np.resize(decay ** np.arange(depth + 1.0), len(levels))
    by_graph = Features(levels.offsets[:: depth + 1].copy(), levels.keys, levels.weights)
    return by_graph, np.repeat(factors, np.diff(levels.offsets))


@compiled
def _colour(words: Ints, starts: Ints, depth: int, edge_labels: bool, keys: Keys, weights: Floats) -> None:
    at = 0
    for start in starts:
        graph = network_at(words, start)
        nodes = len(graph.weights)
        before, around = np.zeros(nodes, np.uint64), np.zeros(nodes, np.uint64)
        for attribute in range(len(graph.keys)):
            before[graph.holders[attribute]] += mix(graph.keys[attribute])
            keys[at], weights[at] = graph.keys[attribute], graph.attribute_weights[attribute]
            at += 1
        for _ in range(depth):
            _add_links(graph, edge_labels, before, around)
            for node in range(nodes):
                before[node], around[node] = joined(COLOUR, before[node], around[node]), 0
                keys[at], weights[at] = before[node], graph.weights[node]
                at += 1


@inner
def _add_links(graph: OneNetwork, edge_labels: bool, colours: Keys, around: Keys) -> None:
    """Add (kind, label, the other end's colour) to the multiset at each end of each link."""
    none = np.uint64(0)
    forth, back = (OUT, IN) if graph.directed else (BOTH, BOTH)
    for edge in range(len(graph.sources)):
        source, target = graph.sources[edge], graph.targets[edge]
        if (
            not edge_labels
            and edge
            and source == graph.sources[edge - 1]
            and target == graph.targets[edge - 1]
        ):
            continue  # without their labels, the two are one edge
        label = graph.labels[edge] if edge_labels else none
        around[source] += joined(forth, label, colours[target])
        if graph.directed or source != target:
            around[target] += joined(back, label, colours[source])
    for pair in range(len(graph.members)):
        container, member = graph.containers[pair], graph.members[pair]
        around[container] += joined(MEMBER, none, colours[member])
        around[member] += joined(CONTAINER, none, colours[container])
