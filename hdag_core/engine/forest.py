"""A list of trees as flat arrays, with one entry for each node in reading order."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np
from xxhash import xxh3_64_intdigest

from hdag_core.engine.arrays import Flags, Floats, Int32s, Ints, Keys, compiled, offsets_of
from hdag_core.engine.features import Features, joined
from hdag_core.engine.vocabulary import Vocabulary
from hdag_core.lazy import lazy
from hdag_core.runtime import announce

NODE_SECONDS = 1e-7
NODE_BYTES = 100
# Kinds of key. Stored models depend on these.
SUBTREE, PRODUCTION, PAIR = 21, 22, 23


class Forest:
    def __init__(self, labels: Sequence[Sequence[str]], parents: Sequence[Sequence[int]]) -> None:
        """From each tree's labels, and its nodes' parents (-1 for the root)."""
        self.size = len(labels)
        self.lengths = np.fromiter(map(len, labels), np.int64, self.size)
        self.starts = offsets_of(self.lengths)
        nodes = int(self.starts[-1])
        announce("reading trees", NODE_SECONDS * nodes, NODE_BYTES * nodes)
        self.trees = np.repeat(np.arange(self.size), self.lengths)

        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self.name_of = np.fromiter(map(numbers.__getitem__, chain.from_iterable(labels)), np.int64, nodes)
        self.names = list(numbers)  # the distinct labels
        self.labels = keys_of(self.names)[self.name_of]

        within = np.fromiter(chain.from_iterable(parents), np.int64, nodes)
        self.parents = np.where(within < 0, -1, within + self.starts[self.trees])
        self.arities = np.zeros(nodes, np.int64)
        self.later = np.zeros(nodes, np.int64)  # how many siblings follow the node
        self.inner = np.zeros(nodes, np.int64)  # how many nodes of its subtree are not leaves
        self.subtrees, self.productions = self.labels.copy(), self.labels.copy()
        _describe(
            self.labels, self.parents, self.arities, self.later, self.inner, self.subtrees, self.productions
        )

    @lazy
    def child_starts(self) -> Ints:
        return offsets_of(self.arities)

    @lazy
    def children(self) -> Ints:
        """All nodes but the roots, ordered by parent and then from left to right."""
        nodes = np.flatnonzero(self.parents >= 0)
        children = np.empty_like(nodes)
        children[self.child_starts[self.parents[nodes] + 1] - 1 - self.later[nodes]] = nodes
        return children

    @lazy
    def over_one_leaf(self) -> Flags:
        """Such a node's leaf is the next node."""
        return np.asarray((self.inner == 1) & (self.arities == 1))


def keys_of(labels: Sequence[str]) -> Keys:
    """Each label's `label_key`."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, labels)), np.uint64, len(labels))


def tallied(offsets: Ints, keys: Keys, weights: Floats) -> Features:
    """Features from rows in which a key may repeat. Its weights add up, and a weight of 0 is left out."""
    vocabulary = Vocabulary.of(keys)
    places = vocabulary.find_here(keys)
    ends, kept, sums = np.zeros_like(offsets), np.empty_like(keys), np.empty_like(weights)
    _tally(offsets, keys, places, weights, np.full(len(vocabulary.keys), -1), ends, kept, sums)
    return Features(ends, kept[: ends[-1]], sums[: ends[-1]])


def paired(keys: Keys, others: Keys | Ints | Flags) -> Keys:
    """One key for each key and what stands beside it."""
    pairs = others.astype(np.uint64)
    _pair(keys, pairs)
    return pairs


@compiled
def _pair(keys: Keys, others: Keys) -> None:
    for index in range(len(keys)):
        others[index] = joined(PAIR, keys[index], others[index])


@compiled
def _describe(
    labels: Keys, parents: Ints, arities: Ints, later: Ints, inner: Ints, subtrees: Keys, productions: Keys
) -> None:
    # Backwards, so that a node is complete before it is added to its parent.
    for node in range(len(labels) - 1, -1, -1):
        inner[node] += arities[node] > 0
        parent = parents[node]
        if parent >= 0:
            later[node] = arities[parent]
            arities[parent] += 1
            inner[parent] += inner[node]
            subtrees[parent] = joined(SUBTREE, subtrees[parent], subtrees[node])
            productions[parent] = joined(PRODUCTION, productions[parent], labels[node])


@compiled
def _tally(
    offsets: Ints,
    keys: Keys,
    places: Int32s,
    weights: Floats,
    latest: Ints,
    ends: Ints,
    kept: Keys,
    sums: Floats,
) -> None:
    end = 0
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            if weights[entry] == 0:
                continue
            if latest[places[entry]] < ends[row]:
                latest[places[entry]], kept[end], sums[end] = end, keys[entry], 0.0
                end += 1
            sums[latest[places[entry]]] += weights[entry]
        ends[row + 1] = end
