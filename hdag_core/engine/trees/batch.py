"""Trees under the subset tree, partial tree and dependency kernels.

K sums base + excess over all pairs of nodes in one group. The bases are an inner product of counts, which
goes through BLAS for the common groups. The excess is computed once for each distinct subtree of the columns.
"""

from collections.abc import Callable
from typing import Self

import numpy as np

from hdag_core.engine.arrays import Flags, Floats, Int32s, Ints
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.index import FeatureIndex, WeightTable
from hdag_core.engine.features.vectors import Features, tallied
from hdag_core.engine.tiles import TILE_SECONDS, Tiles, checked
from hdag_core.engine.trees.index import WIDE, SubtreeIndex
from hdag_core.engine.trees.matching import DEPENDENCY, PARTIAL, Matching
from hdag_core.engine.trees.rows import ROW_NODE, add_excess
from hdag_core.engine.trees.rules import CHILD, FAINTEST_GAP
from hdag_core.engine.trees.tables import CELL_SECONDS, LARGEST_TABLE, small_self_kernels
from hdag_core.lazy import lazy
from hdag_core.runtime import announce, check_stop, current, run_all

NODE_SECONDS = 1e-7
LINK_SECONDS = 2.5e-9
MEMBER_SECONDS = 1e-9
TABLE_SECONDS = 2.5e-9  # a cell
COSINE_CELLS = 4_000_000
OWN_WORDS = 256  # self-kernels take trees together until they have about this many words
NOT_FOLDED = np.zeros((0, 0))
NO_WORDS = (np.zeros((0, 0)), np.zeros(0, np.int64), np.zeros(0, np.int64))


class Meeting:
    """Some rows, looked up in an index: the excess between them, and what it costs."""

    def __init__(self, rows: Matching, columns: Matching, index: SubtreeIndex) -> None:
        self.rows, self.columns, self.index = rows, columns, index
        forest, rule = rows.forest, rows.rule
        groups, runs = index.find(rows)
        nodes = np.empty(len(groups), ROW_NODE)
        nodes["base"], nodes["group"], nodes["run"], nodes["word"] = rows.bases, groups, runs, rows.word_of
        nodes["arity"], nodes["first_child"] = forest.arities, forest.child_starts[:-1]
        children = forest.children
        if rule.kind == DEPENDENCY:
            children = children[np.lexsort((rows.links[children], forest.parents[children]))]
        self.arrays = (forest.starts, nodes, children)

        self.longest = int(forest.lengths.max(initial=0))
        self.step = int(rule.kind == DEPENDENCY and rule.limit < self.longest)
        self.planes = rule.limit if self.step else 1
        sizes, links, slots = index.sizes[groups], index.run_lengths[runs], index.slots_past(0)[groups]
        self.arity, self.slots = int(forest.arities.max(initial=0)), int(slots.max(initial=0))
        self.largest = self.planes * int(sizes.max(initial=0))
        levels = rule.limit if rule.limit < min(self.arity, index.widest) else 1
        self.table = levels * index.widest if rule.kind == PARTIAL else self.planes

        # A node's excess stays on the stack until its parent has been reached.
        freed = np.bincount(forest.parents + 1, sizes, len(sizes) + 1)[1:]
        kept = np.cumsum((np.where(forest.parents >= 0, sizes, 0) - freed)[::-1])
        self.height = self.planes * int(kept.max(initial=0)) + 2 * self.largest

        seconds = NODE_SECONDS + self.planes * (MEMBER_SECONDS * sizes + LINK_SECONDS * self.planes * links)
        if rule.kind == PARTIAL:
            seconds += TABLE_SECONDS * self._table_cells(groups, slots)
        self.row_seconds = np.bincount(forest.trees, seconds, forest.size)
        self.memory = 8.0 * (self.height + self.largest + len(index.members) + self.slots + self.table)
        self.row_words = np.bincount(forest.trees[rows.word_of >= 0], minlength=forest.size)
        if rows.words and columns.words:
            across = self.row_words + OWN_WORDS if index.apart else columns.words.vectors.shape[0]
            cells = self.row_words * across
            depth = rows.words.vectors.size / max(rows.words.vectors.shape[0], 1)
            self.row_seconds = self.row_seconds + cells * (2e-9 + 4e-11 * depth)
            self.memory += 16.0 * min(cells.sum(), COSINE_CELLS + cells.max(initial=0))

    def _table_cells(self, groups: Int32s, slots: Ints) -> Floats:
        """For each node, the work on the members that the links do not serve."""
        arities, rule, index = self.rows.forest.arities, self.rows.rule, self.index
        too_faint = arities * np.log(rule.decay) < np.log(FAINTEST_GAP)
        cells = np.where(too_faint, slots, index.slots_past(WIDE)[groups])
        if rule.limit < self.arity:
            cells = cells + (arities > rule.limit) * rule.limit * index.slots_past(rule.limit)[groups]
        return np.multiply(arities, cells, dtype=np.float64)

    def add(self, start: int, reach: int, folded: Floats, tile: Floats) -> None:
        """Add the excess of the rows from `start` with the first `reach` columns; see `add_excess`."""
        index, groups = self.index, len(self.index.groups)
        arrays = (
            index.groups, index.members, index.first_trees, index.slots, index.link_starts, index.links,
            index.occurrences, index.holder_starts, index.holders,
        )  # fmt: skip
        stack = np.empty(self.height)
        stack[: self.largest] = 0.0
        counters = (self.arity, self.longest, groups, len(index.link_starts), groups, self.longest)
        scratch = (
            stack,
            *map(np.zeros, (self.largest, len(index.members), self.slots + 2, self.table)),
            np.empty(self.arity, CHILD),
            *(np.zeros(length, np.int64) for length in counters),
        )
        stop = current().stop
        for first, end in self._pieces(start, start + len(tile)):
            add_excess(
                self.rows.rule[:], self.arrays, arrays, self._cosines(first, end), scratch,
                self.planes, self.step, first, reach, folded, tile[first - start : end - start], stop,
            )  # fmt: skip
            check_stop()

    def _pieces(self, start: int, stop: int) -> list[tuple[int, int]]:
        """Runs of rows whose words' cosines fit in memory."""
        if not self.columns.words:
            return [(start, stop)]
        most = OWN_WORDS if self.index.apart else COSINE_CELLS / (self.columns.words.vectors.shape[0] + 1)
        return _runs(self.row_words[start:stop], most, start)

    def _cosines(self, start: int, stop: int) -> tuple[Floats, Ints, Ints]:
        """Of the words of these rows with the columns', and each word's row and column among them."""
        mine, theirs, starts = self.rows.words, self.columns.words, self.rows.forest.starts
        if not mine or not theirs:
            return NO_WORDS
        used = np.unique(self.rows.word_of[starts[start] : starts[stop]])
        used = used[used >= 0]
        places = np.zeros(mine.vectors.shape[0], np.int64)
        places[used] = np.arange(len(used))
        if self.index.apart:
            return mine.cosines(used, theirs, used), places, places
        return mine.cosines(used, theirs), places, np.arange(theirs.vectors.shape[0])

    def add_all(self, step: str, folded: Floats, sums: Floats) -> None:
        """Add each row's excess, weighted by `folded`."""
        if not len(folded):
            return
        announce(step, float(self.row_seconds.sum()), self.memory)

        def work(run: tuple[int, int]) -> None:
            self.add(run[0], self.columns.forest.size, folded, sums[run[0] : run[1]])

        run_all(step, work, _runs(self.row_seconds, TILE_SECONDS), self.row_seconds.sum())


def _runs(costs: Floats | Ints, most: float, start: int = 0) -> list[tuple[int, int]]:
    """Cut consecutive items into runs that each cost about `most`."""
    if costs.sum() <= most:
        return [(start, start + len(costs))]
    cuts = [
        start,
        *(start + 1 + np.flatnonzero(np.diff(np.cumsum(costs, dtype=np.float64) // most))).tolist(),
    ]
    return list(zip(cuts, [*cuts[1:], start + len(costs)], strict=True))


class TreeBatch(Batch):
    def __init__(self, matching: Matching) -> None:
        self.matching = matching
        self.size = matching.forest.size

    @lazy
    def bases(self) -> Features:
        """As rows: the sum of the bases in each group."""
        return tallied(self.matching.forest.starts, self.matching.groups, self.matching.bases)

    @lazy
    def counts(self) -> Features:
        """As columns: the nodes in each group that has bases."""
        matching = self.matching
        counted = matching.word_of < 0 if matching.rule.kind == PARTIAL else matching.bases > 0
        return tallied(matching.forest.starts, matching.groups, counted.astype(np.float64))

    @lazy
    def count_index(self) -> FeatureIndex:
        return FeatureIndex(self.counts)

    @lazy
    def index(self) -> SubtreeIndex:
        return SubtreeIndex(self.matching)

    def self_kernels(self) -> Floats:
        # Each tree's route depends on that tree alone, so a cached value is the value computed anew.
        matching = self.matching
        if matching.words or matching.rule.kind == DEPENDENCY:
            return self._self_kernels_by_index()
        large = matching.forest.lengths > LARGEST_TABLE
        values = small_self_kernels(matching)
        return np.where(large, self._self_kernels_by_index(), values) if large.any() else values

    def self_kernel_seconds(self) -> float:
        lengths = self.matching.forest.lengths
        return CELL_SECONDS * float(lengths @ np.minimum(lengths, LARGEST_TABLE))

    def has_length(self) -> Flags:
        rule, nodes = self.matching.rule, self.matching.forest.lengths
        if rule.kind == PARTIAL:  # its values begin at mu * decay², which can round to 0
            return nodes > (0 if rule.leaf_weight else 1)
        return super().has_length()

    def _self_kernels_by_index(self) -> Floats:
        matching, index = self.matching, SubtreeIndex(self.matching, apart=True)
        peers = np.diff(index.groups["first_occurrence"])[index.group_of]
        values = np.bincount(matching.forest.trees, matching.bases * peers, self.size).astype(np.float64)
        occurrences = np.diff(index.holder_starts).astype(np.float64)
        Meeting(matching, matching, index).add_all("self-kernels", occurrences[:, None], values[:, None])
        return values

    def against(self, columns: Self) -> Tiles:
        meeting = Meeting(self.matching, columns.matching, columns.index)
        bases, count_index = self.bases, columns.count_index

        def compute(start: int, stop: int, width: int) -> Floats:
            tile = count_index.products(bases, start, stop, width)
            meeting.add(start, width, NOT_FOLDED, tile)
            return tile

        return Tiles(compute, meeting.row_seconds.sum() + count_index.row_seconds * self.size, meeting.memory)

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        index = self.index
        # With many outputs it is cheaper to hand each subtree's value to its holders, and weigh those.
        if len(index.members) * coefficients.shape[1] >= len(index.holders):
            return super().scorer(coefficients)
        table, folded = WeightTable(self.counts.folded(coefficients)), index.folded(coefficients)

        def scores(rows: Self) -> Floats:
            sums = table.scores(rows.bases)
            Meeting(rows.matching, self.matching, index).add_all("comparing", folded, sums)
            return checked(sums)

        return scores
