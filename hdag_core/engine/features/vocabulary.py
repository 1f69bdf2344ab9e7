"""Numbers for 64-bit keys. The keys must be evenly spread, as hashes are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hdag_core.engine.arrays import Int32s, Ints, Keys, compiled, offsets_of, prefetch
from hdag_core.runtime import run_all, spans

KEYS_A_BUCKET = 1 << 14  # so that its table stays in the processor's cache
KEYS_A_TASK = 1 << 18
AHEAD = 16  # keys between asking for memory and reading it


@dataclass(frozen=True)
class Vocabulary:
    """Distinct keys in the order of their leading bits, with a directory of where each such prefix starts."""

    keys: Keys
    counts: Int32s  # how often each came
    directory: Int32s
    shift: np.uint64

    @classmethod
    def of(cls, keys: Keys, at_least: int = 1) -> Self:
        """Of the keys that come `at_least` times."""
        bucketed, bounds = _in_buckets(keys)

        def count(span: tuple[int, int]) -> tuple[Keys, Int32s]:
            return _count(bucketed, bounds[span[0] : span[1] + 1], at_least)

        counted = run_all("indexing", count, spans(len(bounds) - 1, KEYS_A_TASK // KEYS_A_BUCKET))
        distinct, counts = (np.concatenate(part) for part in zip(*counted, strict=True))
        bits = max(1, len(distinct).bit_length())
        shift = np.uint64(64 - bits)
        return cls(*_arrange(distinct, counts, shift, 1 << bits), shift)

    def find(self, keys: Keys) -> Int32s:
        """Each key's place, or -1."""
        places = np.empty(len(keys), np.int32)

        def work(span: tuple[int, int]) -> None:
            _find(self.keys, self.directory, self.shift, keys[slice(*span)], places[slice(*span)])

        run_all("indexing", work, spans(len(keys), KEYS_A_TASK))
        return places

    def find_here(self, keys: Keys) -> Int32s:
        """As `find`, on the calling thread."""
        places = np.empty(len(keys), np.int32)
        _find(self.keys, self.directory, self.shift, keys, places)
        return places


class Buckets:
    """A plan for grouping keys by their leading bits, in pieces that can be dealt at the same time."""

    def __init__(self, keys: Keys) -> None:
        bits = min(max(1, (len(keys) // KEYS_A_BUCKET).bit_length()), 10)
        self.shift = np.uint64(64 - bits)
        self.pieces = spans(len(keys), KEYS_A_TASK)
        sizes, nowhere = np.zeros((len(self.pieces), 1 << bits), np.int64), np.empty(0, np.uint64)

        def count(piece: int) -> None:
            _deal(keys[slice(*self.pieces[piece])], self.shift, sizes[piece], nowhere)

        run_all("indexing", count, range(len(self.pieces)))
        self.free = offsets_of(sizes.T.ravel())[:-1].reshape(sizes.T.shape).T.copy()  # by piece and bucket
        self.bounds = offsets_of(sizes.sum(axis=0))


def _in_buckets(keys: Keys) -> tuple[Keys, Ints]:
    """The keys grouped by their leading bits, and where each group starts."""
    buckets, bucketed = Buckets(keys), np.empty_like(keys)

    def deal(piece: int) -> None:
        _deal(keys[slice(*buckets.pieces[piece])], buckets.shift, buckets.free[piece], bucketed)

    run_all("indexing", deal, range(len(buckets.pieces)))
    return bucketed, buckets.bounds


@compiled
def _deal(keys: Keys, shift: np.uint64, free: Ints, bucketed: Keys) -> None:
    """Put each key at its bucket's next free place. With an empty `bucketed`, only count."""
    for key in keys:
        if len(bucketed):
            bucketed[free[key >> shift]] = key
        free[key >> shift] += 1


@compiled
def _count(bucketed: Keys, bounds: Ints, at_least: int) -> tuple[Keys, Int32s]:
    """The keys that come often enough in these buckets, and their counts. Overwrites the buckets."""
    keys, counts = bucketed[bounds[0] : bounds[-1]], np.zeros(bounds[-1] - bounds[0], np.int32)
    kept = 0
    for bucket in range(len(bounds) - 1):
        cells = 2
        while cells < 4 * (bounds[bucket + 1] - bounds[bucket]):
            cells *= 2
        table = np.zeros(cells, np.int32)  # places in `keys`, from 1
        first = found = kept
        for index in range(bounds[bucket], bounds[bucket + 1]):
            key = bucketed[index]
            cell = np.int64(key) & (cells - 1)
            while table[cell] and keys[table[cell] - 1] != key:
                cell = (cell + 1) & (cells - 1)
            if not table[cell]:
                keys[found], counts[found], table[cell] = key, 0, found + 1
                found += 1
            counts[table[cell] - 1] += 1
        for index in range(first, found):
            keys[kept], counts[kept] = keys[index], counts[index]
            kept += counts[index] >= at_least
    return keys[:kept], counts[:kept]


@compiled
def _arrange(keys: Keys, counts: Int32s, shift: np.uint64, cells: int) -> tuple[Keys, Int32s, Int32s]:
    directory = np.zeros(cells + 1, np.int32)
    for key in keys:
        directory[key >> shift] += 1
    for cell in range(cells):
        directory[cell + 1] += directory[cell]
    arranged, their_counts = np.empty(len(keys), np.uint64), np.empty(len(keys), np.int32)
    for index in range(len(keys)):
        directory[keys[index] >> shift] -= 1
        place = directory[keys[index] >> shift]
        arranged[place], their_counts[place] = keys[index], counts[index]
    return arranged, their_counts, directory


@compiled
def _find(known: Keys, directory: Int32s, shift: np.uint64, keys: Keys, places: Int32s) -> None:
    for index in range(-2 * AHEAD, len(keys)):
        if index + 2 * AHEAD < len(keys):
            prefetch(directory, np.int64(keys[index + 2 * AHEAD] >> shift))
        if 0 <= index + AHEAD < len(keys):
            prefetch(known, directory[keys[index + AHEAD] >> shift])
        if index >= 0:
            cell, found = np.int64(keys[index] >> shift), -1
            for place in range(directory[cell], directory[cell + 1]):
                if known[place] == keys[index]:
                    found = place
                    break
            places[index] = found
