"""Inner products of listed features: common ones through BLAS, the rest through an inverted index."""

from collections.abc import Callable
from typing import Self

import numpy as np

from hdag_core.engine.arrays import Floats, Int32s, Ints, compiled, offsets_of
from hdag_core.engine.batch import Batch, Tiles
from hdag_core.engine.features import Features, Vocabulary
from hdag_core.lazy import lazy
from hdag_core.runtime import announce, current, run_all

DENSE_SHARE = 0.12  # a feature in more of the columns than this is cheaper in the dense block
DENSE_FROM = 32  # columns; with fewer, BLAS gains nothing
DENSE_CELLS = 32_000_000
INDEX_SECONDS = 25e-9  # for each feature of each input
INDEX_BYTES = 28


class FeatureIndex:
    """Columns, arranged by feature."""

    def __init__(self, columns: Features, at_least: int = 1, dense: bool = True) -> None:
        announce("indexing", INDEX_SECONDS * len(columns.keys), INDEX_BYTES * len(columns.keys))
        self.size = len(columns)
        self.vocabulary = Vocabulary.of(columns.keys, at_least)
        counts = self.vocabulary.counts
        common = np.flatnonzero(counts > DENSE_SHARE * self.size if dense and self.size >= DENSE_FROM else [])
        common = common[np.argsort(-counts[common], kind="stable")[: DENSE_CELLS // max(self.size, 1)]]
        self.dense_place = np.full(len(counts), -1, np.int32)
        self.dense_place[common] = np.arange(len(common))
        self.block = np.zeros((self.size, len(common)))
        lengths = counts.copy()
        lengths[common] = 0
        self.starts = offsets_of(lengths)
        self.holders = np.empty(self.starts[-1], np.uint32)
        self.weights = np.empty(self.starts[-1])
        # What a row like the columns costs: a visit to each holder of each of its features.
        visits = float(np.square(lengths, dtype=np.float64).sum()) / max(self.size, 1)
        self.row_seconds = 1e-9 * (visits + self.size * (1 + 0.05 * len(common)))
        self._fill(columns)

    def _fill(self, columns: Features) -> None:
        places, free = self.vocabulary.find(columns.keys), self.starts.copy()
        shares = min(current().threads, 4) if len(places) > 200_000 else 1
        bounds = [len(self.dense_place) * share // shares for share in range(shares + 1)]

        def work(share: int) -> None:
            _scatter(
                columns.offsets, places, columns.weights, bounds[share], bounds[share + 1],
                self.dense_place, self.block, free, self.holders, self.weights,
            )  # fmt: skip

        run_all("indexing", work, range(shares))

    def products(self, rows: Features, start: int, stop: int, width: int) -> Floats:
        """Rows start to stop, against the first `width` columns."""
        offsets = rows.offsets[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        places, weights = self.vocabulary.find_here(rows.keys[entries]), rows.weights[entries]
        if self.block.size:
            tile = (
                _dense_rows(offsets, places, weights, self.dense_place, self.block.shape[1])
                @ self.block[:width].T
            )
        else:
            tile = np.zeros((stop - start, width))
        _add_sparse(offsets, places, weights, self.starts, self.holders, self.weights, tile)
        return tile


class FeatureBatch(Batch):
    """Inputs whose kernel is the inner product of their features."""

    def __init__(self, listed: Features) -> None:
        self.listed = listed
        self.size = len(listed)

    def self_kernels(self) -> Floats:
        return self.listed.squares()

    def features(self) -> Features:
        return self.listed

    @lazy
    def index(self) -> FeatureIndex:
        return FeatureIndex(self.listed)

    def against(self, columns: Self) -> Tiles:
        # Most features belong to one input, and in a Gram matrix those count on the diagonal alone.
        index = FeatureIndex(self.listed, at_least=2) if columns is self else columns.index
        diag = self.diag if columns is self else None

        def compute(start: int, stop: int, width: int) -> Floats:
            tile = index.products(self.listed, start, stop, width)
            if diag is not None:
                np.fill_diagonal(tile[:, start:], diag[start:stop])
            return tile

        return Tiles(compute, index.row_seconds * self.size + 1e-8 * len(self.listed.keys))

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        announce("folding", 2 * INDEX_SECONDS * len(self.listed.keys), INDEX_BYTES * len(self.listed.keys))
        table = WeightTable(self.listed.combined(coefficients.T))
        return lambda rows: table.scores(rows.listed)


class WeightTable:
    """One weight vector for each output. Scoring costs the same however many inputs were folded into them."""

    def __init__(self, weights: Features) -> None:
        self.index = FeatureIndex(weights, dense=False)

    def scores(self, rows: Features) -> Floats:
        return self.index.products(rows, 0, len(rows), self.index.size)


@compiled
def _scatter(
    offsets: Ints,
    places: Int32s,
    weights: Floats,
    first: int,
    last: int,
    dense_place: Int32s,
    block: Floats,
    free: Ints,
    holders: np.ndarray,
    held_weights: Floats,
) -> None:
    """File the entries of the features from `first` to `last`. Each feature's holders end up in order."""
    for column in range(len(offsets) - 1):
        for entry in range(offsets[column], offsets[column + 1]):
            place = places[entry]
            if not first <= place < last:
                continue
            if dense_place[place] >= 0:
                block[column, dense_place[place]] = weights[entry]
            else:
                holders[free[place]] = column
                held_weights[free[place]] = weights[entry]
                free[place] += 1


@compiled
def _dense_rows(offsets: Ints, places: Int32s, weights: Floats, dense_place: Int32s, width: int) -> Floats:
    block = np.zeros((len(offsets) - 1, width))
    for row in range(len(block)):
        for entry in range(offsets[row] - offsets[0], offsets[row + 1] - offsets[0]):
            if places[entry] >= 0 and dense_place[places[entry]] >= 0:
                block[row, dense_place[places[entry]]] = weights[entry]
    return block


@compiled
def _add_sparse(
    offsets: Ints,
    places: Int32s,
    weights: Floats,
    starts: Ints,
    holders: np.ndarray,
    held_weights: Floats,
    tile: Floats,
) -> None:
    width = tile.shape[1]
    for row in range(len(tile)):
        cells = tile[row]
        for entry in range(offsets[row] - offsets[0], offsets[row + 1] - offsets[0]):
            place, weight = places[entry], weights[entry]
            if place < 0:
                continue
            # Unsigned indexes spare Numba its test for negative ones, in the hottest loop of all.
            for held in range(np.uint64(starts[place]), np.uint64(starts[place + 1])):
                column = holders[held]
                if column >= width:
                    break
                cells[column] += weight * held_weights[held]
