"""A list of trees as flat arrays, with one entry for each node in reading order."""

from collections.abc import Sequence

import numpy as np

from hdag_core.engine.arrays import Flags, Int32s, Ints, Keys, compiled, offsets_of
from hdag_core.engine.features.vectors import joined
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.engine.trees.brackets import scan
from hdag_core.lazy import lazy
from hdag_core.runtime import announce

CHARACTER_SECONDS = 2e-8
CHARACTER_BYTES = 30
# Kinds of key. Stored models depend on these.
SUBTREE, PRODUCTION, PAIR = 21, 22, 23


class Forest:
    def __init__(self, texts: Sequence[str]) -> None:
        """From valid trees in bracket notation and NFC."""
        self.size = len(texts)
        characters = sum(map(len, texts))
        announce("reading trees", CHARACTER_SECONDS * characters, CHARACTER_BYTES * characters)
        encoded = [text.encode() for text in texts]
        self.text = b"".join(encoded)
        self.starts, self.parents, self.spans, self.labels = scan(
            self.text, offsets_of(list(map(len, encoded)))
        )
        self.lengths = np.diff(self.starts)
        self.trees = np.repeat(np.arange(self.size), self.lengths)
        nodes = len(self.labels)
        self.arities = np.zeros(nodes, np.int64)
        self.later = np.zeros(nodes, np.int64)  # how many siblings follow the node
        self.inner = np.zeros(nodes, np.int64)  # how many nodes of its subtree are not leaves
        self.subtrees, self.productions = self.labels.copy(), self.labels.copy()
        _describe(
            self.labels, self.parents, self.arities, self.later, self.inner, self.subtrees, self.productions
        )

    @lazy
    def _named(self) -> tuple[list[str], Int32s]:
        vocabulary = Vocabulary.of(self.labels)
        name_of = vocabulary.find_here(self.labels)
        spans = np.empty((len(vocabulary.keys), 2), np.int64)
        spans[name_of] = self.spans
        return [self.text[start:stop].decode() for start, stop in spans.tolist()], name_of

    @property
    def names(self) -> list[str]:
        """The distinct labels."""
        return self._named[0]

    @property
    def name_of(self) -> Int32s:
        return self._named[1]

    @lazy
    def child_starts(self) -> Ints:
        return offsets_of(self.arities)

    @lazy
    def children(self) -> Ints:
        """All nodes but the roots, ordered by parent and then from left to right."""
        children = np.empty(self.child_starts[-1], np.int64)
        _list_children(self.parents, self.later, self.child_starts, children)
        return children

    @lazy
    def over_one_leaf(self) -> Flags:
        """Such a node's leaf is the next node."""
        return np.asarray((self.inner == 1) & (self.arities == 1))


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
def _list_children(parents: Ints, later: Ints, child_starts: Ints, children: Ints) -> None:
    for node in range(len(parents)):
        if parents[node] >= 0:
            children[child_starts[parents[node] + 1] - 1 - later[node]] = node
