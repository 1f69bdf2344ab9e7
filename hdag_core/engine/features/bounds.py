"""An index of features that can be kept, and that bounds a query's inner product with every row from above.

Each weight is rounded up to one byte, on a scale for its feature. Rare features have postings, and common
ones are the columns of a dense table. A row's coarse bound is the sum over the postings, plus the length of
its common part times the query's (Cauchy and Schwarz). Only where that is high is the row of the table read,
for a fine bound. And only where that is high does the caller need the exact value.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hdag_core.engine.arrays import (
    Bytes,
    Flags,
    Floats,
    Int32s,
    Ints,
    Keys,
    Records,
    Singles,
    compiled,
    inner,
    inner_allocating,
    offsets_of,
    prefetch,
)
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.features.vocabulary import AHEAD, Vocabulary
from hdag_core.runtime import announce

MOST_ROWS = 1 << 16  # a posting has two bytes for its row
DENSE_SHARE = 1 / 8  # with a larger share the postings are long, and with a smaller the coarse bound is loose
DENSE_FROM = 64  # rows
BUILD_SECONDS, BUILD_BYTES = 5e-8, 24  # for each feature of each row
FAINTEST = 1e-18  # smaller numbers are raised to this, so that 32 bits round no product to 0
BLOCK = 64
ROUNDING = 1.2e-7  # of one operation in 32 bits

FEATURE = np.dtype([("start", "u4"), ("step", "f4"), ("mark", "u2")])
DENSE = np.dtype([("key", "u8"), ("low", "f8"), ("step", "f8")])


@dataclass(frozen=True)
class BoundedIndex:
    """A weight is at most unit * (low + step * its byte), where low is 0 for postings.

    A feature is known by the leading bits of its key, through `directory`, and by the last 16, its `mark`.
    Postings hold the sizes of weights, so taking one feature for another only raises a bound. A negative step
    is ~the number of the feature's column, for which `dense` has the whole key.
    """

    unit: Floats  # one number: the largest size of a weight
    directory: Int32s
    features: Records  # and one more, for the end of the last postings
    holders: Records
    codes: Bytes
    dense: Records
    table: Bytes
    lengths: Singles  # of each row's common part

    @classmethod
    def of(cls, listed: Features) -> Self:
        count, entries = len(listed), len(listed.keys)
        assert count <= MOST_ROWS
        announce("indexing", BUILD_SECONDS * entries, BUILD_BYTES * entries)
        vocabulary = Vocabulary.of(listed.keys)
        places = vocabulary.find(listed.keys)
        unit = float(max(listed.weights.max(initial=0), -listed.weights.min(initial=0))) or 1.0
        ranges = np.zeros((len(vocabulary.keys), 2))
        _find_ranges(places, listed.weights, unit, ranges)
        lengths = vocabulary.counts.copy()
        common = np.flatnonzero(lengths > (DENSE_SHARE * count if count >= DENSE_FROM else count))
        lengths[common] = 0
        features = np.zeros(len(lengths) + 1, FEATURE)
        features["start"] = offsets_of(lengths)
        features["mark"][:-1] = vocabulary.keys.astype(np.uint16)
        features["step"][:-1] = _step(np.maximum(ranges[:, 1], -ranges[:, 0]))
        features["step"][common] = ~np.arange(len(common))
        dense = np.empty(len(common), DENSE)
        dense["key"], dense["low"] = vocabulary.keys[common], ranges[common, 0]
        dense["step"] = _step(ranges[common, 1] - ranges[common, 0])
        table = np.tile(np.ceil(-dense["low"] / dense["step"]).astype(np.uint8), (count, 1))
        row_lengths = np.zeros(count, np.float32)
        holders, codes = (np.empty(features["start"][-1], kind) for kind in (np.uint16, np.uint8))
        _fill(
            listed.offsets,
            places,
            listed.weights,
            unit,
            features.copy(),
            holders,
            codes,
            dense,
            table,
            row_lengths,
        )
        directory = vocabulary.directory[:: 4 if len(vocabulary.directory) > 8 else 1].copy()
        return cls(np.array([unit]), directory, features, holders, codes, dense, table, row_lengths)

    @classmethod
    def from_arrays(cls, arrays: list[Any]) -> Self:
        """Raises ValueError for arrays that would lead compiled code astray."""
        kinds = [
            (1, np.float64),
            (1, np.int32),
            (1, FEATURE),
            (1, np.uint16),
            (1, np.uint8),
            (1, DENSE),
            (2, np.uint8),
            (1, np.float32),
        ]
        if [(array.ndim, array.dtype) for array in arrays] != kinds:
            raise ValueError("its arrays are of other kinds")
        index = cls(*arrays)
        cells, features = len(index.directory) - 1, index.features
        if not (
            cells >= 2
            and cells.bit_count() == len(index.unit) == 1
            and _ascends(index.directory, len(features) - 1)
            and _ascends(features["start"], len(index.holders))
            and len(index.codes) == len(index.holders)
            and (not len(index.holders) or index.holders.max() < len(index))
            and features["step"].min() >= -len(index.dense)
            and index.table.shape == (len(index.lengths), len(index.dense))
        ):
            raise ValueError("its arrays do not agree")
        return index

    def arrays(self) -> list[Any]:
        return list(vars(self).values())

    def __len__(self) -> int:
        return len(self.lengths)


class Probe:
    """One query in one index. Each allowed row is handed out once, with its fine bound."""

    def __init__(self, index: BoundedIndex, keys: Keys, weights: Floats, allowed: Flags) -> None:
        self.table, shift = index.table, np.uint64(65 - (len(index.directory) - 1).bit_length())
        self.state = _coarse(
            keys, weights, index.unit[0], shift, index.directory, index.features, index.holders, index.codes,
            index.dense, index.lengths, allowed,
        )  # fmt: skip

    def take(self, floor: float, count: int = 0) -> tuple[Ints, Floats]:
        """The rows that may reach the floor or, with a count, only so many of the likeliest."""
        return _take(*self.state, self.table, floor, count)


def _step(span: Floats) -> Floats:
    """A little more than a 255th, so that no rounding leads past the last byte."""
    return np.maximum(span / 254.99, FAINTEST)


def _ascends(offsets: Any, end: int) -> bool:
    return bool(
        len(offsets) and offsets[0] == 0 and offsets[-1] == end and (offsets[1:] >= offsets[:-1]).all()
    )


@compiled
def _find_ranges(places: Int32s, weights: Floats, unit: float, ranges: Floats) -> None:
    flat = ranges.reshape(-1)
    for entry in range(len(places)):
        prefetch(flat, 2 * places[min(entry + AHEAD, len(places) - 1)])
        place, weight = places[entry], weights[entry] / unit
        ranges[place, 0], ranges[place, 1] = min(ranges[place, 0], weight), max(ranges[place, 1], weight)


@compiled
def _fill(
    offsets: Ints,
    places: Int32s,
    weights: Floats,
    unit: float,
    features: Records,
    holders: Records,
    codes: Bytes,
    dense: Records,
    table: Bytes,
    lengths: Singles,
) -> None:
    """Moves each feature's start to its end."""
    for row in range(len(offsets) - 1):
        square = 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            prefetch(features, places[min(entry + AHEAD, len(places) - 1)])
            feature, weight = features[places[entry]], weights[entry] / unit
            if feature.step < 0:
                column = ~int(feature.step)
                table[row, column] = max(
                    np.ceil((weight - dense[column].low) / dense[column].step), int(weights[entry] > 0)
                )
                square += max(weight * weight, FAINTEST**2)
            else:
                holders[feature.start], codes[feature.start] = (
                    row,
                    max(np.ceil(abs(weight) / feature.step), 1),
                )
                feature.start += 1
        lengths[row] = np.sqrt(square)


@compiled
def _coarse(
    keys: Keys,
    weights: Floats,
    unit: float,
    shift: np.uint64,
    directory: Int32s,
    features: Records,
    holders: Records,
    codes: Bytes,
    dense: Records,
    lengths: Singles,
    allowed: Flags,
) -> tuple[Singles, Singles, Records, Floats]:
    """The postings' sums, the coarse bounds, the columns' factors, and the scales that `_take` needs."""
    largest = 0.0
    for entry in range(len(keys)):
        largest = max(largest, abs(weights[entry]))
        prefetch(directory, np.int64(keys[entry] >> shift))
    for key in keys:
        prefetch(features, directory[key >> shift])
    sums, common = np.zeros(len(lengths), np.float32), np.zeros(len(dense))
    for entry in range(len(keys)):
        key, size = keys[entry], max(abs(weights[entry]) / largest, FAINTEST)
        for place in range(directory[key >> shift], directory[np.int64(key >> shift) + 1]):
            feature = features[place]
            if feature.mark != np.uint16(key) or weights[entry] == 0:
                continue
            if not feature.step < 0:
                factor = np.float32(size * feature.step)
                for posting in range(np.uint64(feature.start), np.uint64(features[place + 1].start)):
                    sums[holders[posting]] += factor * np.float32(codes[posting])
            elif dense[~int(feature.step)].key == key:
                common[~int(feature.step)] = size if weights[entry] > 0 else -size
    length, coarse = np.float32(np.sqrt((common * common).sum())), np.empty_like(sums)
    for row in range(len(coarse)):
        coarse[row] = (sums[row] + length * lengths[row]) * np.float32(allowed[row])
    factors, step, offset = _whole_factors(common, dense)
    scale = (1 + ROUNDING * (2 * len(keys) + 8)) * largest * unit
    return sums, coarse, factors, np.array([scale, step, offset])


@inner_allocating
def _whole_factors(common: Floats, dense: Records) -> tuple[Records, float, float]:
    """A row's common part gives at most offset + step * (factors @ its bytes), and 32 bits hold that sum."""
    exact, offset = np.empty(len(dense)), 0.0
    largest = total = 0.0
    for column in range(len(dense)):
        weight, scale = common[column], dense[column]
        exact[column] = weight * scale.step
        largest, total = max(largest, abs(exact[column])), total + abs(exact[column])
        # A weight is also more than one step below its byte's value, which a negative factor needs.
        offset += (
            weight * (scale.low - (scale.step if weight < 0 else 0.0)) - ROUNDING * abs(weight) * scale.low
        )
    step, factors = max(largest / 32_000, total / 4e6), np.zeros(len(dense), np.int16)
    for column in range(len(dense) if step else 0):
        factors[column] = np.ceil(exact[column] / step)
    return factors, step, offset


@compiled
def _take(
    sums: Singles, coarse: Singles, factors: Records, scales: Floats, table: Bytes, floor: float, count: int
) -> tuple[Ints, Floats]:
    scale, step, offset = scales
    least = np.float32(max(min(floor / scale, 1e38) * (1 - ROUNDING), FAINTEST**2 / 2))
    rows = _likeliest(coarse, least, count) if count else _reaching(coarse, least)
    bounds, kept, width, flat = np.empty(len(rows)), 0, len(factors), table.reshape(-1)
    for at in range(len(rows)):
        for line in range(0, width, 64):
            prefetch(flat, rows[min(at + 4, len(rows) - 1)] * width + line)
        row, product = rows[at], np.int32(0)
        codes = table[row]
        for column in range(width):
            product = np.int32(product + np.int32(factors[column]) * np.int32(codes[column]))
        bound = scale * min(coarse[row], sums[row] + offset + step * product)
        rows[kept], bounds[kept], coarse[row] = row, bound, 0
        kept += bound >= floor
    return rows[:kept], bounds[:kept]


@inner
def _any_reaches(values: Singles, first: int, least: np.float32) -> bool:
    """Of the next BLOCK values, in vector registers."""
    found = False
    for at in range(np.uint64(first), np.uint64(min(first + BLOCK, len(values)))):
        found |= values[at] >= least
    return found


@inner_allocating
def _reaching(values: Singles, least: np.float32) -> Ints:
    places, count = np.empty(len(values) + 1, np.int64), 0
    for first in range(0, len(values), BLOCK):
        for place in range(
            first, min(first + BLOCK, len(values)) if _any_reaches(values, first, least) else 0
        ):
            places[count] = place
            count += values[place] >= least
    return places[:count]


@inner_allocating
def _likeliest(values: Singles, least: np.float32, count: int) -> Ints:
    places, heap = np.zeros(count, np.int64), np.zeros(count, np.float32)  # with the smallest first
    for first in range(0, len(values), BLOCK):
        for place in range(
            first, min(first + BLOCK, len(values)) if _any_reaches(values, first, least) else 0
        ):
            if values[place] >= least:
                at = 0
                while 2 * at + 1 < count:
                    child = 2 * at + 1 + (2 * at + 2 < count and heap[2 * at + 2] < heap[2 * at + 1])
                    if heap[child] >= values[place]:
                        break
                    places[at], heap[at], at = places[child], heap[child], child
                places[at], heap[at] = place, values[place]
                least = max(least, heap[0] * np.float32(1 + 2 * ROUNDING))
    return places[np.flatnonzero(heap)]
