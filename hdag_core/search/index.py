"""One process's segments of a collection, brought up to the file's state at each call."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from sqlite3 import Connection

import numpy as np

from hdag_core.engine.arrays import Flags, Ints, offsets_of
from hdag_core.errors import InputError
from hdag_core.kernels.base import Kernel, kernel_from_spec
from hdag_core.lazy import lazy
from hdag_core.runtime import in_turn
from hdag_core.search import segments
from hdag_core.search.database import Counters, Database, damaged, read_counters, read_setting
from hdag_core.search.segments import Segment
from hdag_core.search.vectors import Vectors

LEAST_ALIVE = 0.5  # a segment with a smaller share of its items left is built again


def stored_kernel(connection: Connection) -> Kernel:
    spec = read_setting(connection, "kernel")
    try:
        return kernel_from_spec(spec)
    except InputError as error:
        raise damaged(f"its kernel cannot be used: {error}") from None


@dataclass(frozen=True)
class Snapshot:
    """The collection at one moment. Its arrays have the segments' items one after another."""

    counters: Counters
    vectors: Vectors
    forms: dict[str, str]  # as `Batch.forms` gives them
    alive: dict[Segment, Flags]  # in the order of their serials

    @property
    def memory(self) -> float:
        return sum(segment.memory for segment in self.alive)

    @lazy
    def starts(self) -> list[int]:
        starts: list[int] = offsets_of([len(segment.serials) for segment in self.alive]).tolist()
        return starts

    @lazy
    def serials(self) -> Ints:
        return np.concatenate([np.zeros(0, np.int64), *(segment.serials for segment in self.alive)])

    @lazy
    def places(self) -> Ints:
        return np.concatenate([np.zeros(0, np.int64), *(segment.places for segment in self.alive)])

    @lazy
    def live(self) -> Flags:
        return np.concatenate([np.zeros(0, np.bool_), *self.alive.values()])

    @lazy
    def is_listed(self) -> Flags:
        parts = (np.arange(len(segment.serials)) < len(segment.listed) for segment in self.alive)
        return np.concatenate([np.zeros(0, np.bool_), *parts])

    @lazy
    def due_for_merging(self) -> list[Segment]:
        """Neighbours of like size that fit in one segment, so that an item is merged only log(n) times."""
        parts = list(self.alive)
        shares = [
            np.count_nonzero(alive) / len(alive) if len(alive) else 1.0 for alive in self.alive.values()
        ]
        sizes = [segment.fullness * share for segment, share in zip(parts, shares, strict=True)]
        for last in reversed(range(len(parts))):
            first, total = last, sizes[last]
            while first and sizes[first - 1] <= 2 * total and total + sizes[first - 1] < 0.9:
                first -= 1
                total += sizes[first]
            if first < last or shares[last] < LEAST_ALIVE:
                return parts[first : last + 1]
        return []


class Index:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.latest: Snapshot | None = None
        self._vectors: Vectors | None = None
        self._offered: list[Segment] = []
        self._catching_up, self._merging = threading.Lock(), threading.Lock()

    def vectors(self, connection: Connection) -> Vectors:
        """Of the stored kernel, which changes only when it has learned from the first batch."""
        if self._vectors is None or self._vectors.kernel.learns:
            self._vectors = Vectors(self.database, stored_kernel(connection))
        return self._vectors

    @contextmanager
    def reading(self) -> Iterator[tuple[Connection, Snapshot]]:
        with self.database.reading() as connection:
            # The first read is inside the lock, so that no snapshot is older than the segments it is made of.
            with in_turn(self._catching_up, "opening the collection"):
                offered = self._offered[:]
                counters = read_counters(connection)
                if self.latest is None or self.latest.counters != counters or offered:
                    self.latest = self._caught_up(connection, counters, offered)
                    del self._offered[: len(offered)]
                snapshot = self.latest
            yield connection, snapshot

    def offer(self, built: Sequence[Segment]) -> None:
        """Segments of items that are committed, to save the next call from building them."""
        self._offered += built

    def merge(self) -> None:
        """Keep the segments few. Searches and writes go on meanwhile."""
        if self._merging.acquire(blocking=False):
            try:
                while self._merged_some():
                    pass
            finally:
                self._merging.release()

    def _merged_some(self) -> bool:
        with self.reading() as (connection, snapshot):
            if not (due := snapshot.due_for_merging):
                return False
            self.offer(self._built(connection, snapshot.vectors, due[0].start, due[-1].stop))
        return True

    def _built(self, connection: Connection, vectors: Vectors, start: int, stop: int) -> list[Segment]:
        built = []
        saved = any(first < stop and end > start for first, end, _ in segments.saved_ranges(connection))
        for segment in segments.build(connection, vectors, start, stop):
            built.append(segment)
            if saved or segment.entries >= segments.SAVED_FROM:
                self.database.try_to(partial(segments.save, vectors=vectors, segment=segment))
        return built

    def _caught_up(self, connection: Connection, counters: Counters, offered: list[Segment]) -> Snapshot:
        vectors, before = self.vectors(connection), self.latest.alive if self.latest else {}
        removed = self._removed_since(connection, counters)
        alive = {}
        for segment in self._cover(connection, vectors, counters.serial, [*before, *offered]):
            if segment not in before or removed is None:
                there = segments.serials_between(connection, segment.start, segment.stop)
                alive[segment] = np.isin(segment.serials, there)
            elif gone := [serial for serial in removed if segment.start < serial <= segment.stop]:
                alive[segment] = before[segment] & ~np.isin(segment.serials, gone)
            else:
                alive[segment] = before[segment]
        if sum(map(np.count_nonzero, alive.values())) != counters.items:
            raise damaged("it has another number of items than it should")
        return Snapshot(counters, vectors, read_setting(connection, "forms"), alive)

    def _removed_since(self, connection: Connection, counters: Counters) -> list[int] | None:
        """None if the file no longer tells."""
        seen = self.latest.counters.removals if self.latest else counters.removals
        removed = [
            serial
            for (serial,) in connection.execute("SELECT serial FROM removals WHERE number > ?", (seen,))
        ]
        return removed if len(removed) == counters.removals - seen else None

    def _cover(
        self, connection: Connection, vectors: Vectors, last: int, held: list[Segment]
    ) -> list[Segment]:
        """Segments for all serials: at each point the one that reaches furthest, whoever has built it."""
        choices: dict[tuple[int, int, int], Segment | None] = dict.fromkeys(segments.saved_ranges(connection))
        choices |= {(segment.start, segment.stop, len(segment.serials)): segment for segment in held}
        cover: list[Segment] = []
        while (reached := cover[-1].stop if cover else 0) < last:
            if here := [span for span in choices if span[0] == reached and span[1] <= last]:
                best = max(here, key=lambda span: (span[1], -span[2]))
                if segment := choices.pop(best) or segments.load(connection, vectors, *best[:2]):
                    cover.append(segment)
            else:
                stop = min([last, *(span[0] for span in choices if span[0] > reached)])
                cover += self._built(connection, vectors, reached, stop)
        return cover
