"""Reads valid trees into arrays, with no Python object for a node. `Tree` defines the notation."""

import numpy as np

from hdag_core.engine.arrays import Ints, Keys, Records, compiled, inner
from hdag_core.engine.features.vectors import mix

OPEN, CLOSE, SPACE, LETTER = range(4)
KINDS = np.full(256, LETTER, np.uint8)
KINDS[ord("(")], KINDS[ord(")")], KINDS[list(b" \t\n\r\f\v")] = OPEN, CLOSE, SPACE


def scan(text: bytes, offsets: Ints) -> tuple[Ints, Ints, Ints, Keys]:
    """Each tree's first node; and each node's parent, its label's place in the text, and its label's key."""
    data = np.frombuffer(text, np.uint8)
    most = 2 * len(text) // 3 + 1  # nodes are densest as in "()a()b"
    starts, parents = np.zeros(len(offsets), np.int64), np.empty(most, np.int64)
    spans, keys = np.empty((most, 2), np.int64), np.empty(most, np.uint64)
    _scan(data, KINDS, offsets, starts, parents, spans, keys)
    return starts, parents[: starts[-1]], spans[: starts[-1]], keys[: starts[-1]]


def key_of(label: str) -> np.uint64:
    """The key that `scan` gives a node with this label."""
    data = label.encode()
    if (KINDS[np.frombuffer(data, np.uint8)] != LETTER).any():
        return np.uint64(0)  # no node has it
    return np.uint64(scan(b"(%s)" % data, np.array([0, len(data) + 2]))[3][0])


@inner
def _key(data: Records, start: int, stop: int) -> np.uint64:
    """Stored models depend on it."""
    key = word = np.uint64(0)
    for place in range(start, stop):
        word = word << np.uint64(8) | np.uint64(data[place])
        if (place - start) & 7 == 7:
            key, word = mix(key + word), np.uint64(0)
    return mix(mix(key + word) + np.uint64(stop - start + 1))


@compiled
def _scan(
    data: Records, kinds: Records, offsets: Ints, starts: Ints, parents: Ints, spans: Ints, keys: Keys
) -> None:
    node = 0
    for tree in range(len(offsets) - 1):
        root, inside, root_children = node, -1, 0
        place, end = offsets[tree], offsets[tree + 1]
        while place < end:
            kind = kinds[data[place]]
            if kind in (CLOSE, SPACE):
                inside = parents[inside] if kind == CLOSE else inside
                place += 1
                continue
            parents[node] = inside
            root_children += inside == root
            if kind == OPEN:
                inside = node
                place += 1
                while kinds[data[place]] == SPACE:
                    place += 1
            start = place
            while kinds[data[place]] == LETTER:  # a tree ends in a bracket
                place += 1
            spans[node, 0], spans[node, 1], keys[node] = start, place, _key(data, start, place)
            node += 1
        if root_children == 1 and spans[root, 0] == spans[root, 1]:  # a treebank's outer brackets
            node -= 1
            for kept in range(root, node):
                parents[kept], keys[kept] = parents[kept + 1] - 1 if kept > root else -1, keys[kept + 1]
                spans[kept, 0], spans[kept, 1] = spans[kept + 1, 0], spans[kept + 1, 1]
        starts[tree + 1] = node
