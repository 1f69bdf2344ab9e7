"""All pairs of items whose value reaches a threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np

from hdag_core.engine.arrays import Flags, Ints
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.prefixes import Pairs, PrefixIndex
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.listed import FeatureBatch
from hdag_core.engine.tiles import Tiles, schedule
from hdag_core.errors import LimitError
from hdag_core.kernels.base import Kernel
from hdag_core.lazy import lazy
from hdag_core.matrices.sites import site_for
from hdag_core.runtime import announce, report, spans
from hdag_core.search.index import Snapshot
from hdag_core.search.items import Id, entries_at, inputs_at
from hdag_core.search.queries import floor_of, rounded
from hdag_core.search.vectors import ENTRY_BYTES, INPUTS_AT_ONCE, joined
from hdag_core.structures.base import Structure

MOST_PAIRS = 1_000_000
# Items meet block by block, so that the memory does not grow with the collection.
BLOCK_ENTRIES, BLOCK_INPUTS = 50_000_000, 20_000
CELL_SECONDS = 2e-9  # the least that a cell of the whole matrix costs


@dataclass(frozen=True)
class Pair:
    a: Id  # the one that was added first
    b: Id
    value: float


class Duplicates(list[Pair]):
    """The pairs, from the highest value down."""

    @property
    def groups(self) -> list[list[Id]]:
        """The sets of ids that pairs connect, in the order of their best pairs."""
        group_of: dict[Id, list[Id]] = {}
        for pair in self:
            one, other = (group_of.setdefault(id, [id]) for id in (pair.a, pair.b))
            if one is not other:
                large, small = (one, other) if len(one) >= len(other) else (other, one)
                large += small
                group_of.update(dict.fromkeys(small, large))
        return list({id(group): group for group in group_of.values()}.values())


Block = Features | Sequence[Structure]


@dataclass(frozen=True)
class NearPairs:
    """The pairs of two blocks, or of one, as work that a site can do band by band."""

    kernel: Kernel
    rows: Block
    columns: Block | None
    floor: float

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows if self.columns is None else self.columns)

    @lazy
    def _route(self) -> PrefixIndex | Tiles:
        """Pruning, unless the features cannot be listed, or are so common that the matrix is cheaper."""
        rows = self._batch(self.rows)
        columns = rows if self.columns is None else self._batch(self.columns)
        mine = rows.features()
        theirs = None if mine is None or columns is rows else columns.features()
        if mine is None or (theirs is None and columns is not rows):
            return rows.against(columns)
        pruned = PrefixIndex(mine, theirs, self.floor)
        if pruned.seconds < CELL_SECONDS * rows.size * columns.size + 1e-7 * len(mine.keys):
            return pruned
        whole = rows.against(columns)
        return pruned if pruned.seconds < whole.seconds else whole

    def _batch(self, block: Block) -> Batch:
        return FeatureBatch(block) if isinstance(block, Features) else self.kernel.read(block)

    def cost(self) -> tuple[float, float]:
        return self._route.seconds, self._route.memory

    def band(self, start: int, stop: int) -> Pairs:
        if isinstance(self._route, PrefixIndex):
            return self._route.pairs(start, stop)
        values = self._route.values(start, stop, stop if self.columns is None else self.shape[1])
        rows, columns = np.nonzero(values >= self.floor)
        if self.columns is None:
            rows, columns = rows[columns < start + rows], columns[columns < start + rows]
        return start + rows, columns, values[rows, columns]


def find_duplicates(
    connection: Connection,
    snapshot: Snapshot,
    allowed: Flags,
    min_value: float,
    max_pairs: int,
    scheduler: str | None,
) -> Duplicates:
    found, count = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))], 0
    for pairs in _pairs(connection, snapshot, allowed, floor_of(min_value), scheduler):
        found.append(pairs)
        if (count := count + len(pairs[2])) > max_pairs:
            raise LimitError(
                f"more than {max_pairs:,} pairs reach {min_value:g}, which is the limit (max_pairs); give a "
                "higher min_value, or fewer items with `where`",
                ("min_value",),
            )
    announce("naming the pairs", 5e-6 * count, 500.0 * count)
    one, other, values = map(np.concatenate, zip(*found, strict=True))
    places, values = snapshot.places, rounded(values)
    a, b = np.where(places[one] < places[other], [one, other], [other, one])
    order = np.lexsort((places[b], places[a], -values))
    entries = entries_at(connection, snapshot.serials[np.union1d(a, b)].tolist())
    ids = {entry.serial: entry.id for entry in entries}
    firsts, seconds = (map(ids.__getitem__, snapshot.serials[side[order]].tolist()) for side in (a, b))
    return Duplicates(map(Pair, firsts, seconds, values[order].tolist()))


def _pairs(
    connection: Connection, snapshot: Snapshot, allowed: Flags, floor: float, scheduler: str | None
) -> Iterator[Pairs]:
    """Rows and columns are places in the snapshot's arrays."""
    listed, scanned = (np.flatnonzero(allowed & kind) for kind in (snapshot.is_listed, ~snapshot.is_listed))
    each = sum(segment.entries for segment in snapshot.alive) / (int(snapshot.is_listed.sum()) or 1)

    def inputs(items: Ints) -> Block:
        return inputs_at(connection, snapshot.serials[items].tolist())

    def features(items: Ints) -> Block:
        announce("reading features", 2e-8 * each * len(items), 3.0 * ENTRY_BYTES * each * len(items))
        vectors = []
        for start, stop in spans(len(items), INPUTS_AT_ONCE):
            report("reading features", start, len(items))
            vectors += snapshot.vectors.read(connection, snapshot.serials[items[start:stop]].tolist())
        return joined([vector or b"" for vector in vectors])

    # A cluster is sent the inputs, which are far smaller than their features.
    read, size = (inputs, BLOCK_INPUTS) if scheduler else (features, 1 + int(BLOCK_ENTRIES / max(each, 1)))
    for rows, columns, reader in (listed, None, read), (scanned, None, inputs), (scanned, listed, inputs):
        height = size if reader is features else BLOCK_INPUTS
        for start, stop in spans(len(rows), height):
            mine = rows[start:stop]
            others = rows[:start] if columns is None else columns
            blocks: list[Ints | None] = [others[first:end] for first, end in spans(len(others), height)]
            blocks += [None] * (columns is None)
            block = reader(mine) if blocks else []
            for theirs in blocks:
                work = NearPairs(
                    snapshot.vectors.kernel, block, None if theirs is None else reader(theirs), floor
                )
                with site_for(work, scheduler) as site:
                    for *_, (row, column, values) in schedule(site, work.shape, triangle=theirs is None):
                        yield mine[row], (mine if theirs is None else theirs)[column], values
                del work, site  # before the next are made
