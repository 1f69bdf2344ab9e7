"""The items that are most like a query: bounds for all of them, and exact values for the contenders."""

import sys
from collections.abc import Iterator, Sequence
from itertools import repeat
from sqlite3 import Connection

import numpy as np

from hdag_core.engine.arrays import Flags, Floats, Ints
from hdag_core.engine.batch import Batch, matrix
from hdag_core.engine.features.bounds import Probe
from hdag_core.engine.features.products import products_with
from hdag_core.engine.tiles import TILE_CELLS, checked
from hdag_core.errors import renumbered
from hdag_core.kernels.vectors import check_fit
from hdag_core.runtime import announce, report, spans
from hdag_core.search.database import damaged
from hdag_core.search.index import Snapshot
from hdag_core.search.items import inputs_at
from hdag_core.search.vectors import INPUTS_AT_ONCE, joined, unpacked
from hdag_core.structures.base import Structure

DIGITS = 13  # the last few depend on the order of a sum, and would decide ties
NEARLY = 1 - 10.0 ** (1 - DIGITS)
QUERY_SECONDS, ENTRY_SECONDS, CONTENDER_SECONDS = 3e-4, 3e-11, 1e-5
QUERIES_AT_ONCE, MOST_CONTENDERS = 128, 4096
LIKELIEST = 4  # fine bounds for each exact value, in the first round

Found = list[tuple[int, float]]  # serials and values, best first


def rounded(values: Floats) -> Floats:
    return np.array([float(f"{value:.{DIGITS}g}") for value in values.tolist()])


def floor_of(min_value: float | None) -> float:
    """The least value that can be rounded to a hit's."""
    return max((min_value or 0.0) * NEARLY, sys.float_info.min)


class Search:
    def __init__(
        self, connection: Connection, snapshot: Snapshot, allowed: Flags, top_k: int, min_value: float | None
    ) -> None:
        self.connection, self.snapshot, self.allowed = connection, snapshot, allowed
        self.top_k, self.min_value = min(top_k, len(allowed)), min_value
        self.vectors, self.kernel = snapshot.vectors, snapshot.vectors.kernel

    def run(self, queries: Sequence[Structure], own_serials: Sequence[int] = ()) -> Iterator[Found]:
        """For each query. One that is an item itself does not find its own serial."""
        size, entries = len(self.allowed), sum(segment.entries for segment in self.snapshot.alive)
        each = QUERY_SECONDS + ENTRY_SECONDS * entries + CONTENDER_SECONDS * self.top_k
        at_once = max(1, min(QUERIES_AT_ONCE, TILE_CELLS // size))
        announce("searching", each * len(queries), 24.0 * size)
        for start, stop in spans(len(queries), at_once):
            with renumbered(range(start, stop)):
                batch = self.kernel.read(queries[start:stop])
                check_fit(batch, self.snapshot.forms)
                listed = self.vectors.listed(queries[start:stop], batch)
            lacking = [at for at, vector in enumerate(listed) if vector is None and entries]
            known = self._scanned(batch, [queries[start + at] for at in lacking], lacking)
            for at, vector in enumerate(listed):
                report("searching", start + at, len(queries))
                yield self._best(vector, *known[at], own_serials[start + at] if own_serials else None)

    def _scanned(
        self, batch: Batch, lacking: Sequence[Structure], rows: list[int]
    ) -> list[tuple[Ints, Floats]]:
        """For each query, the items that the kernel itself has to compare it with, and their values.

        Those are the items without listed features. A query that is `lacking` them meets the others too.
        """
        items, values = [np.zeros(0, np.int64)], [np.zeros((batch.size, 0))]
        for segment, stop in zip(self.snapshot.alive, self.snapshot.starts[1:], strict=True):
            if segment.scanned is not None and self.allowed[stop - segment.scanned.size : stop].any():
                items.append(np.arange(stop - segment.scanned.size, stop))
                values.append(matrix(batch, segment.scanned) * self.allowed[items[-1]])
        if lacking:
            queries, others = (
                self.kernel.read(lacking),
                np.flatnonzero(self.allowed & self.snapshot.is_listed),
            )
            for start, stop in spans(len(others), INPUTS_AT_ONCE):
                items.append(others[start:stop])
                inputs = inputs_at(self.connection, self.snapshot.serials[items[-1]].tolist())
                values.append(np.zeros((batch.size, len(inputs))))
                values[-1][rows] = matrix(queries, self.kernel.read(inputs))
        return list(zip(repeat(np.concatenate(items)), np.concatenate(values, axis=1)))

    def _best(self, vector: bytes | None, items: Ints, values: Floats, own_serial: int | None) -> Found:
        """`items` and `values` are those that are known already."""
        snapshot, best = self.snapshot, _Best(self.snapshot, self.top_k, self.min_value, own_serial)
        best.consider(items, values)
        if vector is None:
            return best.found()
        keys, weights = unpacked(vector)
        probes = [
            (start, Probe(segment.listed, keys, weights, self.allowed[start : start + len(segment.listed)]))
            for segment, start in zip(snapshot.alive, snapshot.starts, strict=False)
        ]

        def taken(count: int) -> Iterator[tuple[Ints, Floats]]:
            for start, probe in probes:
                rows, bounds = probe.take(best.floor, count)
                yield rows + start, bounds

        # The exact values of the likeliest few raise the floor, which most other items then cannot reach.
        count = self.top_k + 2
        items, bounds = map(np.concatenate, zip(*taken(LIKELIEST * count), strict=True))
        order = np.argsort(-bounds)
        best.consider(items[order[:count]], self._products(keys, weights, items[order[:count]]))
        rest = items[order[count:]], bounds[order[count:]]
        items, bounds = map(np.concatenate, zip(rest, *taken(0), strict=True))
        order = np.argsort(-bounds)
        while len(contenders := order[:count][bounds[order[:count]] >= best.floor]):
            announce("searching", CONTENDER_SECONDS * len(contenders))
            best.consider(items[contenders], self._products(keys, weights, items[contenders]))
            order, count = order[count:], min(2 * count, MOST_CONTENDERS)
        return best.found()

    def _products(self, keys: np.ndarray, weights: Floats, items: Ints) -> Floats:
        vectors = self.vectors.read(self.connection, self.snapshot.serials[items].tolist())
        stored = joined([vector for vector in vectors if vector is not None])
        if len(stored) < len(items):
            raise damaged("its index does not agree with its items")
        return checked(
            products_with(keys, weights, stored.offsets, stored.keys, stored.weights, np.arange(len(items)))
        )


class _Best:
    """The best items so far, and the value that another must reach to join them."""

    def __init__(
        self, snapshot: Snapshot, top_k: int, min_value: float | None, own_serial: int | None
    ) -> None:
        self.snapshot, self.top_k, self.own_serial = snapshot, top_k, own_serial
        self.items, self.values, self.floor = np.zeros(0, np.int64), np.zeros(0), floor_of(min_value)

    def consider(self, items: Ints, values: Floats) -> None:
        if not len(items):
            return
        kept = values >= self.floor
        if self.own_serial is not None:
            kept &= self.snapshot.serials[items] != self.own_serial
        if np.count_nonzero(kept) > 4 * self.top_k:
            kept &= values >= floor_of(np.partition(values[kept], -self.top_k)[-self.top_k])
        items, values = (
            np.concatenate([self.items, items[kept]]),
            np.concatenate([self.values, rounded(values[kept])]),
        )
        order = np.lexsort((self.snapshot.places[items], -values))[: self.top_k]
        self.items, self.values = items[order], values[order]
        if len(order) == self.top_k:
            self.floor = max(self.floor, floor_of(self.values[-1]))

    def found(self) -> Found:
        return list(zip(self.snapshot.serials[self.items].tolist(), self.values.tolist(), strict=True))
