"""Inputs whose kernel is the sum, over their features f, of factor(f) * min(w_a(f), w_b(f)).

A weight w is cut into units (f, 1), (f, 2), ... of 1 each, and a last one for any fraction. The minimum of
two weights is the sum of their units' minimums, and the minimum of a unit and a 1 is their product. So whole
weights can be listed, and meet in the shared-feature engine.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from hdag_core.engine.arrays import Floats, Int32s, Ints, Keys, compiled, offsets_of
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.index import INDEX_BYTES, INDEX_SECONDS
from hdag_core.engine.features.vectors import Features, joined
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.engine.listed import FeatureBatch
from hdag_core.engine.tiles import Tiles
from hdag_core.lazy import lazy
from hdag_core.runtime import announce

UNIT = 22  # stored models depend on it, through the keys


class Units(NamedTuple):
    features: Features  # a unit weighs its size times the root of its factor
    firsts: Ints  # where the units of each of the amounts start


class Postings(NamedTuple):
    vocabulary: Vocabulary
    starts: Ints
    columns: Ints
    weights: Floats


class AssignmentBatch(Batch):
    def __init__(self, amounts: Features, factors: Floats, most_units: float) -> None:
        self.amounts, self.factors, self.most_units = amounts, factors, most_units
        self.size = len(amounts)

    @lazy
    def units(self) -> Units | None:
        """None if the weights are too large to cut up."""
        amounts, counts = self.amounts, np.ceil(self.amounts.weights)
        with np.errstate(over="ignore"):
            if not (total := counts.sum()) <= self.most_units:
                return None
        announce("listing features", 1e-8 * total, 16.0 * total)
        firsts = offsets_of(counts.astype(np.int64))
        keys, weights = np.empty(firsts[-1], np.uint64), np.empty(firsts[-1])
        _cut(amounts.keys, amounts.weights, self.factors, firsts, keys, weights)
        return Units(Features(firsts[amounts.offsets], keys, weights), firsts)

    @lazy
    def listed(self) -> FeatureBatch | None:
        is_whole = (self.amounts.weights == np.floor(self.amounts.weights)).all()
        return FeatureBatch(self.units.features) if is_whole and self.units else None

    def features(self) -> Features | None:
        return self.listed.listed if self.listed else None

    @lazy
    def _scaled(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.amounts.weights * self.factors

    @lazy
    def _rows(self) -> Ints:
        return np.repeat(np.arange(self.size), np.diff(self.amounts.offsets))

    def self_kernels(self) -> Floats:
        return np.bincount(self._rows, self._scaled, self.size).astype(np.float64)

    @lazy
    def _postings(self) -> Postings:
        keys = self.amounts.keys
        announce("indexing", 4 * INDEX_SECONDS * len(keys), 2.0 * INDEX_BYTES * len(keys))
        vocabulary = Vocabulary.of(keys)
        order = np.argsort(vocabulary.find(keys), kind="stable")
        return Postings(vocabulary, offsets_of(vocabulary.counts), self._rows[order], self._scaled[order])

    def against(self, columns: Self) -> Tiles:
        if self.listed and columns.listed:
            return self.listed.against(columns.listed)
        vocabulary, starts, holders, their_weights = columns._postings
        places, weights = vocabulary.find(self.amounts.keys), self._scaled

        def compute(start: int, stop: int, width: int) -> Floats:
            tile = np.zeros((stop - start, width))
            offsets = self.amounts.offsets[start : stop + 1]
            _add_minimums(offsets, places, weights, starts, holders, their_weights, tile)
            return tile

        visits = float(vocabulary.counts[places[places >= 0]].sum())
        return Tiles(compute, 2e-9 * (visits + self.size * columns.size))

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        by_minimums = super().scorer(coefficients)
        if self.listed is None:
            return by_minimums
        folded = self.listed.scorer(coefficients)  # only one side has to be whole
        return lambda rows: folded(FeatureBatch(rows.units.features)) if rows.units else by_minimums(rows)


@compiled
def _cut(keys: Keys, weights: Floats, factors: Floats, firsts: Ints, unit_keys: Keys, units: Floats) -> None:
    for entry in range(len(keys)):
        root = np.sqrt(factors[entry])
        for unit in range(firsts[entry + 1] - firsts[entry]):
            unit_keys[firsts[entry] + unit] = joined(UNIT, keys[entry], np.uint64(unit))
            units[firsts[entry] + unit] = root * min(1.0, weights[entry] - unit)


@compiled
def _add_minimums(
    offsets: Ints,
    places: Int32s,
    weights: Floats,
    starts: Ints,
    columns: Ints,
    their_weights: Floats,
    tile: Floats,
) -> None:
    for row in range(len(tile)):
        for entry in range(offsets[row], offsets[row + 1]):
            if places[entry] < 0:
                continue
            for posting in range(starts[places[entry]], starts[places[entry] + 1]):
                if columns[posting] >= tile.shape[1]:
                    break
                tile[row, columns[posting]] += min(weights[entry], their_weights[posting])
