"""Sparse feature vectors whose features are known by 64-bit keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from xxhash import xxh3_64_intdigest

from hdag_core.engine.arrays import Flags, Floats, Int32s, Ints, Keys, compiled, inner, offsets_of
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.runtime import keep_going

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Features:
    """Row i has the keys and weights from offsets[i] to offsets[i + 1], each key once.

    Keys must be evenly spread, as hashes are.
    """

    offsets: Ints
    keys: Keys
    weights: Floats

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def row(self, index: int) -> tuple[Keys, Floats]:
        entries = slice(self.offsets[index], self.offsets[index + 1])
        return self.keys[entries], self.weights[entries]

    def only(self, kept: Flags) -> "Features":
        """The same rows, with only some entries."""
        entries = np.flatnonzero(kept)
        return Features(np.searchsorted(entries, self.offsets), self.keys[entries], self.weights[entries])

    def squares(self) -> Floats:
        return row_squares(self.offsets, self.weights)

    def scaled(self, factors: Floats) -> "Features":
        """Each row times its factor."""
        return Features(self.offsets, self.keys, self.weights * np.repeat(factors, np.diff(self.offsets)))

    def peaks(self) -> Floats:
        """The largest size of a weight in each row."""
        return _peaks(self.offsets, self.weights)

    def shifted(self, exponents: Ints) -> "Features":
        """Each row times a power of 2, which need not itself be in range."""
        weights = np.ldexp(self.weights, np.repeat(exponents, np.diff(self.offsets)))
        return Features(self.offsets, self.keys, weights)

    def salted(self, salt: int) -> "Features":
        """The same under other keys, so that two terms of a sum share none. Stored models depend on these."""
        return Features(self.offsets, _salted(self.keys, np.uint64(salt)), self.weights)

    def weights_of(self, keys: Keys) -> Floats:
        """In a single row, the weight of each of these keys, or 0."""
        vocabulary = Vocabulary.of(self.keys)
        weights = np.zeros(len(self.keys) + 1)  # the last is for place -1
        weights[vocabulary.find(self.keys)] = self.weights
        return weights[vocabulary.find(keys)]

    def to_sparse(self, vocabulary: Vocabulary) -> "csr_array":
        """A matrix with a column for each key of the vocabulary. Other keys are left out."""
        from scipy.sparse import csr_array

        columns, weights, offsets = vocabulary.find(self.keys), self.weights, self.offsets
        if (columns < 0).any():
            known = np.flatnonzero(columns >= 0)
            columns, weights, offsets = columns[known], weights[known], np.searchsorted(known, offsets)
        return csr_array(
            (weights, columns, offsets.astype(np.int32)), shape=(len(self), len(vocabulary.keys))
        )

    def combined(self, mixing: "csr_array") -> "Features":
        """Row i of the result is the sum over j of mixing[i, j] times row j."""
        vocabulary = Vocabulary.of(self.keys)
        rows = mixing @ self.to_sparse(vocabulary)
        return Features(rows.indptr.astype(np.int64), vocabulary.keys[rows.indices], rows.data)

    def folded(self, coefficients: Floats) -> "Features":
        """Row i of the result is the sum over j of coefficients[j, i] times row j."""
        vocabulary = Vocabulary.of(self.keys)
        places, sums = vocabulary.find(self.keys), np.empty(len(vocabulary.keys))
        keys, weights = [], []
        for column in coefficients.T:
            keep_going()
            _add_up(self.offsets, places, self.weights, column.copy(), sums)
            used = np.flatnonzero(sums)
            keys.append(vocabulary.keys[used])
            weights.append(sums[used])
        return Features(offsets_of(list(map(len, keys))), np.concatenate(keys), np.concatenate(weights))


def keys_of(labels: Sequence[str]) -> Keys:
    """Each label's `label_key`."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, labels)), np.uint64, len(labels))


def tallied(offsets: Ints, keys: Keys, weights: Floats) -> Features:
    """Features from rows in which a key may repeat. Its weights add up, and a weight of 0 is left out."""
    vocabulary = Vocabulary.of(keys)
    places = vocabulary.find_here(keys)
    ends, kept, sums = np.zeros_like(offsets), np.empty_like(keys), np.empty_like(weights)
    _tally(offsets, keys, places, weights, np.full(len(vocabulary.keys), -1), ends, kept, sums)
    return Features(ends, kept[: ends[-1]], sums[: ends[-1]])


def side_by_side(parts: Sequence[Features]) -> Features:
    """Each row with its features from all the parts, kept apart."""
    offsets = np.sum([part.offsets for part in parts], axis=0)
    keys, weights = np.empty(offsets[-1], np.uint64), np.empty(offsets[-1])
    free = offsets[:-1].copy()
    for salt, part in enumerate(parts):
        lengths = np.diff(part.offsets)
        places = np.repeat(free - part.offsets[:-1], lengths) + np.arange(len(part.keys))
        keys[places], weights[places] = part.salted(salt).keys, part.weights
        free += lengths
    return Features(offsets, keys, weights)


@inner
def mix(key: np.uint64) -> np.uint64:
    """A bijection that spreads every bit over all 64 (the SplitMix64 finaliser's constants)."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@inner
def joined(kind: int, left: np.uint64, right: np.uint64) -> np.uint64:
    """The key of a feature made of two others. Stored models depend on it."""
    return mix(mix(left + np.uint64(kind) * np.uint64(0x9E3779B97F4A7C15)) + right)


@compiled
def _salted(keys: Keys, salt: np.uint64) -> Keys:
    salted = np.empty_like(keys)
    for index in range(len(keys)):
        salted[index] = joined(-1, salt, keys[index])
    return salted


@compiled
def _add_up(offsets: Ints, places: Int32s, weights: Floats, factors: Floats, sums: Floats) -> None:
    for place in range(len(sums)):
        sums[place] = 0.0
    for row in range(len(factors)):
        for entry in range(offsets[row], offsets[row + 1] if factors[row] else 0):
            sums[places[entry]] += factors[row] * weights[entry]


@compiled
def row_squares(offsets: Ints, weights: Floats) -> Floats:
    squares = np.empty(len(offsets) - 1)
    for row in range(len(squares)):
        total = 0.0
        for weight in weights[offsets[row] : offsets[row + 1]]:
            total += weight * weight
        squares[row] = total
    return squares


@compiled
def _peaks(offsets: Ints, weights: Floats) -> Floats:
    peaks = np.zeros(len(offsets) - 1)
    for row in range(len(peaks)):
        for weight in weights[offsets[row] : offsets[row + 1]]:
            peaks[row] = max(peaks[row], abs(weight))
    return peaks


@compiled
def _tally(
    offsets: Ints,
    keys: Keys,
    places: Int32s,
    weights: Floats,
    latest: Ints,
    ends: Ints,
    kept: Keys,
    sums: Floats,
) -> None:
    end = 0
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            if weights[entry] == 0:
                continue
            if latest[places[entry]] < ends[row]:
                latest[places[entry]], kept[end], sums[end] = end, keys[entry], 0.0
                end += 1
            sums[latest[places[entry]]] += weights[entry]
        ends[row + 1] = end
