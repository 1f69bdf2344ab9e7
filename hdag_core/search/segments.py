"""A segment indexes the items of one range of serials. It never changes, and later removals are masked."""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any

import numpy as np

from hdag_core.engine.arrays import Ints
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.bounds import BoundedIndex
from hdag_core.errors import LimitError
from hdag_core.runtime import announce, report, tallying
from hdag_core.search.items import inputs_at
from hdag_core.search.vectors import ENTRY_BYTES, Vector, Vectors, joined

# A full segment. Larger ones would answer a little sooner, and take longer and more memory to merge.
MOST_ITEMS, MOST_ENTRIES = 65_536, 20_000_000
SAVED_FROM = 200_000  # entries; a smaller segment is built again in a few milliseconds
ITEMS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Segment:
    """First come the items in `listed`. The others have no listed features, and are in `scanned`."""

    start: int  # its serials are above this
    stop: int  # and up to this
    serials: Ints
    places: Ints
    entries: int
    listed: BoundedIndex
    scanned: Batch | None
    memory: float
    columns: dict[str, Any] = field(default_factory=dict)  # what filters have read of the items' data

    @property
    def fullness(self) -> float:
        return max(len(self.serials) / MOST_ITEMS, self.entries / MOST_ENTRIES)


def serials_between(connection: Connection, start: int, stop: int) -> Ints:
    query = "SELECT group_concat(serial) FROM items WHERE serial > ? AND serial <= ?"
    return np.fromstring(connection.execute(query, (start, stop)).fetchone()[0] or "", np.int64, sep=",")


def build(connection: Connection, vectors: Vectors, start: int, stop: int) -> Iterator[Segment]:
    """Segments that cover the range."""
    query = "SELECT serial, place FROM items WHERE serial > ? AND serial <= ? ORDER BY serial LIMIT ?"
    first = start
    while start < stop:
        rows: list[tuple[int, int]] = []
        found: list[Vector] = []
        entries, reached = 0, start
        while reached < stop and len(rows) < MOST_ITEMS and entries < MOST_ENTRIES:
            report("indexing", reached - first, stop - first)
            some = connection.execute(
                query, (reached, stop, min(ITEMS_AT_ONCE, MOST_ITEMS - len(rows)))
            ).fetchall()
            read = vectors.read(connection, [serial for serial, _ in some])
            rows, found = rows + some, found + read
            entries += sum(len(vector) for vector in read if vector) // ENTRY_BYTES
            announce("reading features", 0.0, 2.0 * ENTRY_BYTES * entries)
            reached = some[-1][0] if some else stop
        order = np.argsort([vector is None for vector in found], kind="stable")
        serials, places = np.array(rows, np.int64).reshape(-1, 2)[order].T.copy()
        features = joined([vector for vector in found if vector is not None])
        del found
        yield _completed(
            connection, vectors, start, reached, serials, places, entries, BoundedIndex.of(features)
        )
        start = reached


def _completed(
    connection: Connection,
    vectors: Vectors,
    start: int,
    stop: int,
    serials: Ints,
    places: Ints,
    entries: int,
    listed: BoundedIndex,
) -> Segment:
    scanned, memory = None, sum(array.nbytes for array in listed.arrays()) + 40.0 * len(serials)
    if len(serials) > len(listed):
        kept = np.isin(serials, serials_between(connection, start, stop))
        kept[: len(listed)] = True
        serials, places = serials[kept], places[kept]
    if len(serials) > len(listed):
        with tallying() as tally:
            inputs = inputs_at(connection, serials[len(listed) :].tolist())
            scanned = vectors.kernel.read(inputs)
            vectors.kernel.read(inputs[:1]).against(scanned)  # builds the index that `scanned` then keeps
        memory += tally.total
    return Segment(start, stop, serials, places, entries, listed, scanned, memory)


def saved_ranges(connection: Connection) -> list[tuple[int, int, int]]:
    """Each saved segment's start, stop and number of items."""
    with suppress(sqlite3.DatabaseError):
        rows = connection.execute("SELECT start, stop, size FROM segments").fetchall()
        return [row for row in rows if all(type(number) is int for number in row) and row[0] < row[1]]
    return []


def save(connection: Connection, vectors: Vectors, segment: Segment) -> None:
    """In place of those that it overlaps. What those covered beyond it is built again when it is needed."""
    span = segment.start, segment.stop
    replaced = connection.execute("DELETE FROM segments WHERE stop > ? AND start < ?", span).rowcount
    if segment.entries >= SAVED_FROM or (replaced and len(segment.listed)):
        file = io.BytesIO()
        for array in (
            np.array([*span, segment.entries]),
            segment.serials,
            segment.places,
            *segment.listed.arrays(),
        ):
            np.save(file, array, allow_pickle=False)
        content = file.getvalue()
        row = *span, len(segment.serials), vectors.checksum(segment.start, content), content
        connection.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?)", row)


def load(connection: Connection, vectors: Vectors, start: int, stop: int) -> Segment | None:
    """None if it is damaged, or another engine's."""
    try:
        query = "SELECT checksum, arrays FROM segments WHERE start = ?"
        stored, content = connection.execute(query, (start,)).fetchone()
        announce("opening the collection", 2e-9 * len(content), 2.0 * len(content))
        if vectors.checksum(start, content) != stored:
            return None
        file, arrays = io.BytesIO(content), []
        while file.tell() < len(content):
            arrays.append(np.ascontiguousarray(np.load(file, allow_pickle=False)))
        (*span, entries), serials, places = (array.astype(np.int64).ravel() for array in arrays[:3])
        listed = BoundedIndex.from_arrays(arrays[3:])
    except LimitError:
        raise
    except (sqlite3.DatabaseError, ValueError, TypeError, EOFError):
        return None
    if span != [start, stop] or not len(listed) <= len(serials) == len(places):
        return None
    return _completed(connection, vectors, start, stop, serials, places, int(entries), listed)
