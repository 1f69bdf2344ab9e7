"""Which nodes each tree kernel compares, and what a match is worth before the children are looked at.

Two nodes can match only within a group. Their value is then Δ(x, y) = base(x) + excess(x, y), and the excess
is 0 unless a child of x and a child of y have the same link, or x is a word with a similarity.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hdag_core.engine.arrays import Flags, Floats, Ints, Keys
from hdag_core.engine.trees.brackets import key_of
from hdag_core.engine.trees.forest import Forest, paired

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SUBSET, PARTIAL, DEPENDENCY = range(3)
UNLIMITED = 1 << 30
ROUNDING = 1e-12  # a cosine this far under the threshold is taken to be at it


class Rule(NamedTuple):
    """How a node's value follows from its children's."""

    kind: int
    decay: float
    mu: float = 1.0
    leaf_weight: float = 1.0
    limit: int = UNLIMITED  # PARTIAL: children in a subsequence. DEPENDENCY: edges in a piece


@dataclass(frozen=True)
class Words:
    """The labels of a forest that a similarity knows."""

    numbers: Ints  # for each of the forest's names: its row below, or -1
    kinds: Keys  # for each of the forest's names; only words of one kind are compared
    vectors: "Floats | csr_array"  # of length 1
    threshold: float | None

    def cosines(self, mine: Ints, other: "Words", theirs: Ints | None = None) -> Floats:
        """Of these words with those of `other`, by default all."""
        if not len(mine) or not other.vectors.shape[0]:
            return np.zeros((len(mine), 0))
        products = self.vectors[mine] @ (other.vectors if theirs is None else other.vectors[theirs]).T
        cosines: Floats = products if isinstance(products, np.ndarray) else products.toarray(order="C")
        if self.threshold is not None:
            cosines *= cosines >= self.threshold - ROUNDING
        return cosines


@dataclass(frozen=True)
class Matching:
    """The arrays have one entry for each node of the forest."""

    forest: Forest
    rule: Rule
    groups: Keys
    bases: Floats
    links: Keys  # equal for two nodes whose match adds to their parents' match
    linked: Flags  # false where a node never adds to its parent
    word_of: Ints  # the node's row in `words`, or -1
    words: Words | None = None


def subset_matching(
    forest: Forest, decay: float, leaves: bool, null_label: str | None, words: Words | None
) -> Matching:
    groups, linked = forest.productions, (forest.arities > 0) & (forest.parents >= 0)
    bases = np.where(forest.arities > 0, decay, decay * leaves)
    word_of = np.full(len(groups), -1)
    if null_label is not None or words:
        groups = paired(groups, forest.inner == 1)  # a pre-terminal then matches only pre-terminals
    tags = np.flatnonzero(forest.over_one_leaf)
    if null_label is not None:
        empty = forest.labels[tags + 1] == key_of(null_label)
        bases[forest.inner > 1] = bases[tags[empty]] = 0.0
        linked[tags[empty]] = False
        tags = tags[~empty]
    if words:
        tags = tags[words.numbers[forest.name_of[tags + 1]] >= 0]
        names = forest.name_of[tags + 1]
        word_of[tags], bases[tags] = words.numbers[names], 0.0
        groups[tags] = paired(forest.labels[tags], words.kinds[names])
    links = paired(paired(groups[forest.parents], forest.later), groups)
    return Matching(forest, Rule(SUBSET, decay), groups, bases, links, linked, word_of, words)


def partial_matching(forest: Forest, rule: Rule, words: Words | None) -> Matching:
    groups, word_of = forest.labels, np.full(len(forest.labels), -1)
    bases = rule.mu * rule.decay**2 * np.where(forest.arities > 0, 1.0, rule.leaf_weight)
    if words:
        word_of = words.numbers[forest.name_of]
        groups = np.where(word_of >= 0, words.kinds[forest.name_of], groups)
        bases[word_of >= 0] = 0.0
    links = paired(groups[forest.parents], groups)
    return Matching(forest, rule, groups, bases, links, forest.parents >= 0, word_of, words)


def dependency_matching(forest: Forest, decay: float, max_size: int | None) -> Matching:
    groups, nodes = forest.labels, len(forest.labels)
    rule = Rule(DEPENDENCY, decay, limit=UNLIMITED if max_size is None else max_size - 1)
    links = paired(groups[forest.parents], groups)
    return Matching(forest, rule, groups, np.zeros(nodes), links, forest.parents >= 0, np.full(nodes, -1))
