"""The inner products of some inputs with one another, from the features that two or more of them have.

Unlike `FeatureIndex`, it looks nothing up: sorting the entries by feature finds each row's postings too.
"""

from typing import NamedTuple

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Keys, Records, compiled, prefetch
from hdag_core.engine.features.index import POSTING, dense_from, row_seconds
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.features.vocabulary import KEYS_A_BUCKET, KEYS_A_TASK, Buckets
from hdag_core.engine.tiles import mirrored
from hdag_core.runtime import announce, run_all, spans

SORTING_SECONDS = 30e-9  # for each feature of each input
SORTING_BYTES = 32
BAND_CELLS, BAND_ROWS = 1_000_000, 128  # a band's rows are filled together, so they should fit in the cache
AHEAD = 12  # visits between asking for memory and reading it

ENTRY = np.dtype([("key", "u8"), ("weight", "f8"), ("row", "u4")])
VISIT = np.dtype([("start", "u4"), ("own", "u4"), ("end", "u4")])  # a feature's postings, and one of them


class _Part(NamedTuple):
    """Some of the sparse features."""

    postings: Records
    visits: Records  # by band, and within a band in the order of the postings
    bands: Ints  # where each band's visits start


class SharedFeatures:
    def __init__(self, features: Features) -> None:
        announce("indexing", SORTING_SECONDS * len(features.keys), SORTING_BYTES * len(features.keys))
        self.size = size = len(features)
        self.shift = min(BAND_ROWS, max(1, BAND_CELLS // max(size, 1))).bit_length() - 1
        grouped = _grouped(features)
        lengths = [np.diff(starts) for _, starts in grouped]
        every = np.concatenate(lengths)
        least = dense_from(every, size)
        common = np.cumsum([0] + [np.count_nonzero(part >= least) for part in lengths])
        self.block = np.zeros((common[-1], size))

        def arrange(index: int) -> _Part:
            postings, starts = grouped[index]
            return _Part(postings, *_visits(postings, starts, least, self.shift, self.block[common[index] :]))

        self.parts = run_all("indexing", arrange, range(len(grouped)))
        self.row_seconds = row_seconds(every[every < least], len(self.block), size)

    def products(self, start: int, stop: int, width: int) -> Floats:
        """Rows start to stop, against the first `width` columns. The diagonal is not to be trusted."""
        lower = width <= stop
        tile: Floats = self.block[:, start:stop].T @ self.block[:, : stop if lower else self.size]
        first, end = start >> self.shift, ((stop - 1) >> self.shift) + 1
        for postings, visits, bands in self.parts:
            _add_visits(postings, visits[bands[first] : bands[end]], lower, start, tile)
        return np.ascontiguousarray((mirrored(tile, start) if lower else tile)[:, :width])


def _grouped(features: Features) -> list[tuple[Records, Ints]]:
    """In parts: the postings of the shared features, and where each feature's start."""
    buckets, entries = Buckets(features.keys), np.empty(len(features.keys), ENTRY)

    def deal(piece: int) -> None:
        rows = (features.offsets, features.keys, features.weights)
        _deal(*rows, *buckets.pieces[piece], buckets.shift, buckets.free[piece], entries)

    run_all("indexing", deal, range(len(buckets.pieces)))
    bounds = buckets.bounds
    tasks = spans(len(bounds) - 1, KEYS_A_TASK // KEYS_A_BUCKET)
    return run_all("indexing", lambda span: _group(entries, bounds[span[0] : span[1] + 1]), tasks)


@compiled
def _deal(
    offsets: Ints,
    keys: Keys,
    weights: Floats,
    start: int,
    stop: int,
    shift: np.uint64,
    free: Ints,
    entries: Records,
) -> None:
    row = 0
    for index in range(start, stop):
        while index >= offsets[row + 1]:
            row += 1
        bucket = keys[index] >> shift
        entry = entries[np.uint64(free[bucket])]
        entry.key, entry.weight, entry.row = keys[index], weights[index], row
        free[bucket] += 1
        prefetch(entries, free[bucket] + 6)


@compiled
def _group(entries: Records, bounds: Ints) -> tuple[Records, Ints]:
    largest = 0
    for bucket in range(len(bounds) - 1):
        largest = max(largest, bounds[bucket + 1] - bounds[bucket])
    cells = 2
    while cells < 2 * largest:
        cells *= 2
    # A feature is known by its first entry in the bucket. These are counted from 1.
    table, first_of, free = (
        np.empty(cells, np.uint32),
        np.empty(largest, np.uint32),
        np.empty(largest, np.uint32),
    )
    total, last = bounds[-1] - bounds[0], np.uint64(cells - 1)
    postings, starts = np.empty(total + 1, POSTING), np.empty(total // 2 + 2, np.int64)
    used = found = 0
    for bucket in range(len(bounds) - 1):
        mine = entries[bounds[bucket] : bounds[bucket + 1]]
        table.fill(0)
        free.fill(0)
        for index in range(len(mine)):
            key = mine[index].key
            cell = key & last
            while table[cell] and mine[np.uint32(table[cell] - 1)].key != key:
                cell = (cell + np.uint64(1)) & last
            table[cell] = table[cell] or index + 1
            first_of[index] = table[cell] - 1
            free[first_of[index]] += 1
        # A lone feature's posting goes to a spare place, which is cheaper than a mispredicted branch.
        for index in range(len(mine)):
            count, is_shared = np.int64(free[index]), free[index] > 1
            starts[found], free[index] = used, used if is_shared else total
            used, found = used + count * is_shared, found + is_shared
        for index in range(len(mine)):
            posting = postings[free[first_of[index]]]
            posting.column, posting.weight = mine[index].row, mine[index].weight
            free[first_of[index]] += 1
    starts[found] = used
    return postings[:used], starts[: found + 1]


@compiled
def _visits(postings: Records, starts: Ints, least: int, shift: int, block: Floats) -> tuple[Records, Ints]:
    """A feature with `least` postings or more goes to the next row of the block instead."""
    bands, row = np.zeros((block.shape[1] >> shift) + 3, np.int64), 0
    for place in range(len(postings)):
        bands[np.uint64((postings[place].column >> shift) + 2)] += 1
    for feature in range(len(starts) - 1):
        if starts[feature + 1] - starts[feature] >= least:
            for place in range(starts[feature], starts[feature + 1]):
                block[row, postings[place].column] = postings[place].weight
                bands[(postings[place].column >> shift) + 2] -= 1
            row += 1
    for band in range(1, len(bands)):
        bands[band] += bands[band - 1]
    visits = np.empty(bands[-1], VISIT)
    for feature in range(len(starts) - 1):
        start, end = np.uint64(starts[feature]), np.uint64(starts[feature + 1])
        for place in range(start, end if np.int64(end - start) < least else start):
            own_band = np.uint64((postings[place].column >> shift) + 1)
            visit = visits[np.uint64(bands[own_band])]
            visit.start, visit.own, visit.end = start, place, end
            bands[own_band] += 1
    return visits, bands


@compiled
def _add_visits(postings: Records, visits: Records, lower: bool, first_row: int, tile: Floats) -> None:
    """With `lower`, only below the diagonal."""
    (height, width), cells = tile.shape, tile.reshape(-1)
    one, four = np.uint64(1), np.uint64(4)  # unsigned indexes spare Numba its test for negative ones
    for index in range(len(visits)):
        visit, soon = visits[index], visits[min(index + AHEAD, len(visits) - 1)]
        prefetch(postings, np.int64(soon.start))
        prefetch(postings, np.int64(soon.start) + 5)
        prefetch(postings, np.int64(soon.own))
        row, weight = postings[visit.own].column - first_row, postings[visit.own].weight
        if not 0 <= row < height:
            continue
        at, place, stop = np.uint64(row * width), np.uint64(visit.start), visit.own if lower else visit.end
        # Four at a time, which the compiler would not dare, as it cannot know that their cells differ.
        while place + four <= stop:
            a, b = postings[place], postings[place + one]
            c, d = postings[place + one + one], postings[place + four - one]
            cells[at + a.column], cells[at + b.column], cells[at + c.column], cells[at + d.column] = (
                cells[at + a.column] + weight * a.weight, cells[at + b.column] + weight * b.weight,
                cells[at + c.column] + weight * c.weight, cells[at + d.column] + weight * d.weight,
            )  # fmt: skip
            place += four
        for rest in range(place, np.uint64(stop)):
            cells[at + postings[rest].column] += weight * postings[rest].weight
