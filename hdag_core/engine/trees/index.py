"""The distinct subtrees of a list of trees, arranged so that a node visits only those that it adds to.

Each distinct subtree is a member of its root's group. Members, links and occurrences all come in the order
of the trees, so the first trees alone own a prefix of each list: that is how a triangle costs half.
"""

import numpy as np

from hdag_core.engine.arrays import Floats, Int32s, Ints, Keys, Records, compiled, offsets_of
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.engine.trees.forest import paired
from hdag_core.engine.trees.matching import PARTIAL, Matching
from hdag_core.runtime import announce

NODE_SECONDS = 2e-7
NODE_BYTES = 200
WIDE = 32  # children. Links cost their square, so the partial tree kernel has another way past this

GROUP = np.dtype(
    [(name, "i8") for name in ("first", "first_slot", "first_occurrence", "widest", "leaf")], align=True
)
# A slot is one child of a member. Members and slots are counted from their group's first.
LINK = np.dtype([("parent", "u4"), ("child", "u4"), ("slot", "u4"), ("later", "u4")], align=True)
MEMBER = np.dtype([("arity", "i4"), ("word", "i4"), ("first_slot", "i8")], align=True)
OCCURRENCE = np.dtype([("member", "u4"), ("tree", "u4")], align=True)


class SubtreeIndex:
    """With `apart`, no two trees share a group, so each meets only itself."""

    def __init__(self, matching: Matching, apart: bool = False) -> None:
        forest = matching.forest
        announce("indexing", NODE_SECONDS * len(forest.labels), NODE_BYTES * len(forest.labels))
        self.apart = apart
        self.group_keys, self.group_of = _numbered(self._keyed(matching.groups, matching))
        groups = len(self.group_keys.keys)

        # A member is described by the first node at which its subtree occurs.
        distinct, subtree_of = _numbered(self._keyed(forest.subtrees, matching))
        firsts = _first_places(subtree_of, len(distinct.keys))
        group_starts, order = _sorted_by(self.group_of[firsts], groups)
        nodes = firsts[order]
        number = np.empty(len(nodes), np.int32)
        number[subtree_of[nodes]] = np.arange(len(nodes))
        self.member_of = number[subtree_of]
        within = self.member_of - group_starts[self.group_of]

        arities = forest.arities[nodes]
        slot_starts = offsets_of(arities)
        self.first_trees = forest.trees[nodes].astype(np.uint32)
        self.members = _records(MEMBER, arities, matching.word_of[nodes], slot_starts[:-1])
        owners = np.repeat(np.arange(len(nodes)), arities)
        children = forest.children[
            (forest.child_starts[nodes] - slot_starts[:-1])[owners] + np.arange(len(owners))
        ]
        self.slots = self.member_of[children]

        # From right to left within a member, so that a link is read before those on its left add to it.
        slots = slot_starts[owners] + forest.later[children]
        usable = matching.linked[children[slots]]
        if matching.rule.kind == PARTIAL:
            usable &= arities[owners] <= WIDE
        slots = slots[usable]
        self.link_keys, run_of = _numbered(self._keyed(matching.links, matching)[children[slots]])
        self.link_starts, order = _sorted_by(run_of, len(self.link_keys.keys))
        slots = slots[order]
        children = children[slots]
        parents, first_slots = forest.parents[children], slot_starts[group_starts]
        slots -= first_slots[self.group_of[parents]]
        self.links = _records(LINK, within[parents], within[children], slots, forest.later[children])

        occurrence_starts, order = _sorted_by(self.group_of, groups)
        self.occurrences = _records(OCCURRENCE, within[order], forest.trees[order])
        self.holder_starts, order = _sorted_by(self.member_of, len(nodes))
        self.holders = forest.trees[order].astype(np.uint32)

        widest, leaf = np.zeros(groups + 1, np.int64), np.full(groups + 1, -1)
        np.maximum.at(widest, self.group_of[nodes], arities)
        leaves = nodes[arities == 0]
        leaf[self.group_of[leaves]] = within[leaves]
        self.groups = _records(GROUP, group_starts, first_slots, occurrence_starts, widest, leaf)

        # For estimates. Each list ends in a 0, which is what the place -1 of something not found reads.
        self.sizes = np.diff(group_starts, append=len(nodes))
        self.run_lengths = np.diff(self.link_starts, append=len(self.links))
        self.widest = int(widest.max())
        self._slots_past: dict[int, Ints] = {}

    def slots_past(self, width: int) -> Ints:
        """For each group, how many children its members with more than `width` have in all."""
        if width not in self._slots_past:
            sums = offsets_of(np.where(self.members["arity"] > width, self.members["arity"], 0))
            self._slots_past[width] = np.diff(sums[self.groups["first"]], append=sums[-1])
        return self._slots_past[width]

    def _keyed(self, keys: Keys, matching: Matching) -> Keys:
        return paired(keys, matching.forest.trees) if self.apart else keys

    def find(self, rows: Matching) -> tuple[Int32s, Int32s]:
        """For each node of the rows, its group here and its run of links, or -1."""
        runs = self.link_keys.find_here(self._keyed(rows.links, rows))
        runs[~rows.linked] = -1
        return self.group_keys.find_here(self._keyed(rows.groups, rows)), runs

    def folded(self, coefficients: Floats) -> Floats:
        """For each member, the sum of the coefficients (a row for each tree) over its occurrences."""
        sums = np.zeros((len(self.members), coefficients.shape[1]))
        for output in range(coefficients.shape[1] if len(sums) else 0):
            sums[:, output] = np.add.reduceat(coefficients[self.holders, output], self.holder_starts[:-1])
        return sums


def _numbered(keys: Keys) -> tuple[Vocabulary, Int32s]:
    vocabulary = Vocabulary.of(keys)
    return vocabulary, vocabulary.find_here(keys)


def _records(layout: np.dtype, *fields: Records) -> Records:
    records = np.empty(len(fields[0]), layout)
    for name, values in zip(layout.names or (), fields, strict=True):
        records[name] = values
    return records


def _first_places(numbers: Int32s, count: int) -> Ints:
    """Where each number first comes, in order of place."""
    firsts = np.full(count, len(numbers))
    np.minimum.at(firsts, numbers, np.arange(len(numbers)))
    firsts.sort()
    return firsts


def _sorted_by(numbers: Int32s, count: int) -> tuple[Ints, Ints]:
    """A counting sort: where each number's run starts, and the stable order that makes the runs."""
    starts, order = offsets_of(np.bincount(numbers, minlength=count)), np.empty(len(numbers), np.int64)
    _deal(numbers, starts.copy(), order)
    return starts, order


@compiled
def _deal(numbers: Int32s, free: Ints, order: Ints) -> None:
    for place in range(len(numbers)):
        order[free[numbers[place]]] = place
        free[numbers[place]] += 1
