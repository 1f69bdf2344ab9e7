"""All pairs whose inner product reaches a threshold, by prefix filtering (after Bayardo et al. 2007).

Features fall into levels, from rare to common. A row's prefix is its lowest levels, up to where the rest is
too short to reach the threshold with any row. So two rows that reach it share a feature of both prefixes, and
only prefixes are indexed. What the prefixes share, and the lengths of the other levels, bound each pair.

A feature is known here by its bucket, the leading bits of its key. Sharing a bucket only raises a bound.
"""

import numpy as np

from hdag_core.engine.arrays import (
    Bytes,
    Floats,
    Ints,
    Keys,
    Records,
    Singles,
    compiled,
    inner,
    inner_allocating,
    prefetch,
)
from hdag_core.engine.features.products import products_with
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.features.vocabulary import AHEAD
from hdag_core.runtime import announce, report

Pairs = tuple[Ints, Ints, Floats]  # rows, columns and values

LEVELS = 64
MOST_COUNT = 65_535
# Each count's level, four to a doubling. Level 0 is a feature of one row, which is in no pair.
LEVEL_OF = np.minimum(4 * np.log2(np.maximum(np.arange(MOST_COUNT + 1), 1)), LEVELS - 1).astype(np.uint8)
REST = 0.95  # the share of the threshold that the rest may reach; with less, prefixes and bounds are dearer
SLACK = 1e-6  # for rounding, in 32 bits
FAINTEST = 1e-18
ENTRY_SECONDS, ENTRY_BYTES, VISIT_SECONDS = 3e-8, 10, 4e-9

POSTING = np.dtype([("row", "u4"), ("weight", "f4")])
Side = tuple[Ints, Keys, Floats, Bytes, Singles, Bytes]  # features, their levels, lengths by level, and cuts


class PrefixIndex:
    def __init__(self, rows: Features, columns: Features | None, threshold: float) -> None:
        """Without columns, each row meets the rows before it."""
        sides = [rows] if columns is None else [rows, columns]
        entries = sum(len(side.keys) for side in sides)
        announce("indexing", ENTRY_SECONDS * entries, ENTRY_BYTES * entries)
        self.triangle, self.threshold, self.memory = columns is None, threshold, 16.0 * len(sides[-1])
        bits = min(max((entries // 4).bit_length(), 8), 26)
        self.shift, counts = np.uint64(64 - bits), np.zeros(1 << bits, np.uint16)
        for side in sides:
            _count(side.keys, self.shift, counts)
        # In this unit no row is longer than 1.
        self.unit = float(np.sqrt(max(side.squares().max(initial=0) for side in sides))) or 1.0
        self.least = threshold / self.unit / self.unit * (1 - SLACK)
        self.sides = [self._side(side, LEVEL_OF[counts]) for side in sides]
        report("indexing", 1, 2)
        self.starts = np.zeros(len(counts) + 2, np.uint32)
        _post(self.sides[-1], self.shift, self.unit, self.starts, np.zeros(0, POSTING))
        lengths = self.starts[2:].astype(np.float32)
        self.seconds = VISIT_SECONDS * float(lengths @ lengths) * len(rows) / max(len(sides[-1]), 1)
        np.cumsum(self.starts, out=self.starts)
        self.postings = np.empty(self.starts[-1], POSTING)
        _post(self.sides[-1], self.shift, self.unit, self.starts, self.postings)

    def _side(self, side: Features, level_of: Bytes) -> Side:
        levels, cuts = np.empty(len(side.keys), np.uint8), np.empty(len(side), np.uint8)
        lengths = np.empty((len(side), LEVELS), np.float32)
        measured = side.offsets, side.keys, side.weights, levels, lengths, cuts
        _measure(measured, self.shift, level_of, self.unit, REST * self.least)
        return measured

    def pairs(self, start: int, stop: int) -> Pairs:
        """Of these rows."""
        columns = self.sides[-1]
        limits = self.unit, self.least, REST * self.least, self.threshold
        found = _pairs(
            start, stop, self.triangle, self.sides[0], columns, self.shift, limits, self.starts, self.postings
        )
        return found[0].astype(np.int64), found[1].astype(np.int64), found[2]


@compiled
def _count(keys: Keys, shift: np.uint64, counts: Records) -> None:
    for entry in range(len(keys)):
        prefetch(counts, np.int64(keys[min(entry + 2 * AHEAD, len(keys) - 1)] >> shift))
        counts[keys[entry] >> shift] += counts[keys[entry] >> shift] < MOST_COUNT


@compiled
def _measure(side: Side, shift: np.uint64, level_of: Bytes, unit: float, rest: float) -> None:
    offsets, keys, weights, levels, lengths, cuts = side
    squares = np.empty(LEVELS)
    for row in range(len(cuts)):
        squares[:] = 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            prefetch(level_of, np.int64(keys[min(entry + 2 * AHEAD, len(keys) - 1)] >> shift))
            levels[entry] = level_of[keys[entry] >> shift]
            squares[levels[entry]] += max(abs(weights[entry]) / unit, FAINTEST) ** 2
        cut, behind = LEVELS, 0.0
        while cut > 1 and behind + squares[cut - 1] < rest * rest:
            cut -= 1
            behind += squares[cut]
        cuts[row] = cut
        for level in range(LEVELS):
            lengths[row, level] = np.sqrt(squares[level])


@compiled
def _post(side: Side, shift: np.uint64, unit: float, starts: Records, postings: Records) -> None:
    """Without room for postings, count each bucket's at its place + 2. With room, fill them in."""
    offsets, keys, weights, levels, _, cuts = side
    prefix = np.empty(np.diff(offsets).max() + 1 if len(cuts) else 0, np.int64)
    for row in range(len(cuts)):
        count = 0
        for entry in range(offsets[row], offsets[row + 1]):
            prefix[count] = entry
            count += (levels[entry] > 0) & (levels[entry] < cuts[row])
        for entry in prefix[:count]:
            prefetch(starts, np.int64(keys[entry] >> shift) + 1)
        for entry in prefix[:count]:
            bucket = np.int64(keys[entry] >> shift)
            if len(postings):
                posting = postings[starts[bucket + 1]]
                posting.row, posting.weight = row, max(abs(weights[entry]) / unit, FAINTEST)
            starts[bucket + (1 if len(postings) else 2)] += 1


@compiled
def _pairs(
    start: int,
    stop: int,
    triangle: bool,
    rows: Side,
    columns: Side,
    shift: np.uint64,
    limits: tuple[float, float, float, float],
    starts: Records,
    postings: Records,
) -> Floats:
    """Three rows: the pairs' rows, columns and values."""
    (offsets, keys, weights, _, lengths, cuts), (unit, least, rest, threshold) = rows, limits
    sums, met = np.zeros(len(columns[5])), np.empty(len(columns[5]) + 1, np.int64)
    found, count = np.empty((1024, 3)), 0
    for row in range(start, stop):
        sharing = _add_prefix(
            row, row if triangle else len(sums), rows, shift, unit, starts, postings, sums, met
        )
        near = met[
            : _keep_near(lengths[row], cuts[row], columns[4], columns[5], least, rest, sums, met[:sharing])
        ]
        if len(near):
            own = slice(offsets[row], offsets[row + 1])
            values = products_with(keys[own], weights[own], columns[0], columns[1], columns[2], near)
            if count + len(near) > len(found):
                found = np.concatenate((found, np.empty((count + len(near), 3))))
            for at in range(len(near)):
                found[count, 0], found[count, 1], found[count, 2] = row, near[at], values[at]
                count += values[at] >= threshold
    return found[:count].T


@inner
def _add_prefix(
    row: int,
    width: int,
    side: Side,
    shift: np.uint64,
    unit: float,
    starts: Records,
    postings: Records,
    sums: Floats,
    met: Ints,
) -> int:
    """Add up what the row's prefix shares with each of the first `width` columns, and list those in `met`."""
    offsets, keys, weights, levels, _, cuts = side
    cut, count = cuts[row], 0
    for entry in range(offsets[row], offsets[row + 1]):
        prefetch(starts, np.int64(keys[entry] >> shift) * (levels[entry] < cut))
    for entry in range(offsets[row], offsets[row + 1]):
        if 0 < levels[entry] < cut:
            prefetch(postings, starts[keys[entry] >> shift])
    for entry in range(offsets[row], offsets[row + 1]):
        if 0 < levels[entry] < cut:
            bucket, weight = np.int64(keys[entry] >> shift), max(abs(weights[entry]) / unit, FAINTEST)
            for place in range(np.uint64(starts[bucket]), np.uint64(starts[bucket + 1])):
                other = postings[place].row
                if other >= width:
                    break
                met[np.uint64(count)] = other
                count += sums[other] == 0
                sums[other] += weight * postings[place].weight
    return count


@inner_allocating
def _keep_near(
    own: Singles, cut: int, lengths: Singles, cuts: Bytes, least: float, rest: float, sums: Floats, met: Ints
) -> int:
    """Move the columns whose bound reaches `least` to the front of `met`, and count them. Clears `sums`."""
    hopeful = kept = 0
    for other in met:
        met[hopeful], may_reach = other, sums[other] >= least - rest
        sums[other] *= may_reach
        hopeful += may_reach
    flat = lengths.reshape(-1)
    for at in range(hopeful):
        for line in range(0, LEVELS, 16):
            prefetch(flat, met[min(at + 8, hopeful - 1)] * LEVELS + line)
        other = met[at]
        bound, sums[other] = sums[other], 0.0
        for level in range(np.uint64(min(cut, cuts[other])), np.uint64(LEVELS)):
            bound += own[level] * lengths[np.uint64(other), level]
        met[kept] = other
        kept += bound >= least
    return kept
