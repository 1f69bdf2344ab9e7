"""A list of hierarchical graphs as flat tables, which both HDAG routes read.

A scope is a whole graph, or one container's direct members. A slot is a node's place in one scope. A graph's
first slots are its nodes in the whole graph, in order; each container's slots follow. A link is an edge
between two slots of one scope, kept at its target. All indexes count from the graph's own start.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Keys, Records, compiled, inner, inner_allocating
from hdag_core.engine.tiles import weighted
from hdag_core.runtime import announce

NODE = np.dtype(
    [
        ("skip", "f8"),  # Λ
        ("passing", "f8"),  # Λ', the cost of passing over the node and its members
        ("contains_weight", "f8"),
        ("first_attribute", "i4"),
        ("end_attribute", "i4"),
        ("first_member", "i4"),  # a slot
        ("end_member", "i4"),
    ],
    align=True,
)
ATTRIBUTE = np.dtype([("key", "u8"), ("weight", "f8"), ("node", "i8")], align=True)
SLOT = np.dtype([("node", "i4"), ("first_link", "i4"), ("end_link", "i4")], align=True)
LINK = np.dtype([("weight", "f8"), ("source", "i8")], align=True)
NODES, ATTRIBUTES, SLOTS, LINKS = range(4)


class Tables(NamedTuple):
    starts: Ints  # for each graph, and after the last: its first row in each of the four tables
    nodes: Records
    attributes: Records
    slots: Records
    links: Records


AllGraphs = tuple[
    Ints, Records, Records, Records, Records
]  # Tables as a plain tuple, which Numba takes faster
OneGraph = tuple[Records, Records, Records, Records]


def build_tables(packed: Sequence[bytes], skip: float, attribute_weights: dict[int, float]) -> Tables:
    """From `Graph.packed`. `skip` is for nodes that have attributes and no skip of their own."""
    words = np.frombuffer(b"".join(packed), np.int64)
    starts = measure_tables(words, len(packed))
    nodes, attributes, slots, links = starts[-1].tolist()
    announce("reading graphs", 1e-8 * links, 16.0 * links)  # overlapping containers multiply the links
    tables = Tables(
        starts,
        np.empty(nodes, NODE),
        np.empty(attributes, ATTRIBUTE),
        np.empty(slots, SLOT),
        np.empty(links, LINK),
    )
    fill_tables(words, words.view(np.float64), skip, *tables)
    if attribute_weights:
        keys = np.array(sorted(attribute_weights), np.uint64)
        _reweigh(tables.attributes, keys, np.array([attribute_weights[key] for key in keys.tolist()]))
    return tables


@inner_allocating
def graph_at(
    index: int, starts: Ints, nodes: Records, attributes: Records, slots: Records, links: Records
) -> OneGraph:
    first, end = starts[index], starts[index + 1]
    return (
        nodes[first[NODES] : end[NODES]],
        attributes[first[ATTRIBUTES] : end[ATTRIBUTES]],
        slots[first[SLOTS] : end[SLOTS]],
        links[first[LINKS] : end[LINKS]],
    )


@inner
def _sections(words: Ints, at: int) -> tuple[int, int, int, int, int]:
    """Where the graph's nodes, attributes, members and edges start, and where it ends."""
    attributes = at + 4 + 4 * words[at]
    members = attributes + 2 * words[at + 1]
    edges = members + words[at + 2]
    return at + 4, attributes, members, edges, edges + 3 * words[at + 3]


@inner
def _find_edges_into(words: Ints, edge: int, end: int, first: Ints) -> None:
    """Note where the edges into each node start. They come ordered by target."""
    for node in range(len(first)):
        while edge < end and words[edge + 1] < node:
            edge += 3
        first[node] = edge


@compiled
def measure_tables(words: Ints, graphs: int) -> Ints:
    starts = np.zeros((graphs + 1, 4), np.int64)
    at = 0
    for graph in range(graphs):
        count, links = words[at], words[at + 3]
        nodes, _, member, edges, end = _sections(words, at)
        into = np.zeros(count + 1, np.int64)
        _find_edges_into(words, edges, end, into)
        last_container = np.zeros(count, np.int64)  # node 0 contains nothing, so 0 means none
        for node in range(count):
            for _ in range(words[nodes + 4 * node + 1]):
                last_container[words[member]] = node
                for edge in range(into[words[member]], into[words[member] + 1], 3):
                    links += last_container[words[edge]] == node
                member += 1
        starts[graph + 1, NODES] = starts[graph, NODES] + count
        starts[graph + 1, ATTRIBUTES] = starts[graph, ATTRIBUTES] + words[at + 1]
        starts[graph + 1, SLOTS] = starts[graph, SLOTS] + count + words[at + 2]
        starts[graph + 1, LINKS] = starts[graph, LINKS] + links
        at = end
    return starts


@compiled
def fill_tables(
    words: Ints,
    numbers: Floats,
    default_skip: float,
    starts: Ints,
    all_nodes: Records,
    all_attributes: Records,
    all_slots: Records,
    all_links: Records,
) -> None:
    at = 0
    for graph in range(len(starts) - 1):
        nodes, attributes, slots, links = graph_at(
            graph, starts, all_nodes, all_attributes, all_slots, all_links
        )
        node_words, attribute_words, member_words, edges, at = _sections(words, at)
        count = len(nodes)
        attribute, slot = 0, count
        for index in range(count):
            node, word = nodes[index], node_words + 4 * index
            node.first_attribute, node.end_attribute = attribute, attribute + words[word]
            node.first_member, node.end_member = slot, slot + words[word + 1]
            node.skip = numbers[word + 2] if numbers[word + 2] >= 0 else default_skip if words[word] else 1.0
            node.contains_weight, node.passing = numbers[word + 3], node.skip
            slots[index].node = index
            while attribute < node.end_attribute:
                attributes[attribute].key = np.uint64(words[attribute_words + 2 * attribute])
                attributes[attribute].weight = numbers[attribute_words + 2 * attribute + 1]
                attributes[attribute].node = index
                attribute += 1
            while slot < node.end_member:
                slots[slot].node = words[member_words + slot - count]
                node.passing *= nodes[slots[slot].node].skip
                slot += 1

        into = np.zeros(count + 1, np.int64)
        _find_edges_into(words, edges, at, into)
        latest_slot = np.zeros(count, np.int64)
        link = 0
        for scope in range(count + 1):
            first, end = (nodes[scope - 1].first_member, nodes[scope - 1].end_member) if scope else (0, count)
            for slot in range(first, end):
                target = slots[slot].node
                latest_slot[target] = slot
                slots[slot].first_link = link
                for edge in range(into[target], into[target + 1], 3):
                    if latest_slot[words[edge]] >= first:
                        links[link].source, links[link].weight = latest_slot[words[edge]], numbers[edge + 2]
                        link += 1
                slots[slot].end_link = link


def _reweigh(attributes: Records, keys: Keys, factors: Floats) -> None:
    places = np.minimum(np.searchsorted(keys, attributes["key"]), len(keys) - 1)
    named = keys[places] == attributes["key"]
    attributes["weight"] = weighted(attributes["weight"], np.where(named, factors[places], 1.0))
