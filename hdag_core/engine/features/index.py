"""Inner products of listed features: common ones through BLAS, the rest through an inverted index."""

import numpy as np

from hdag_core.engine.arrays import Floats, Int32s, Ints, Records, compiled, offsets_of, prefetch
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.features.vocabulary import AHEAD, KEYS_A_TASK, Vocabulary
from hdag_core.runtime import announce, current, run_all

DENSE_SHARE = 0.15  # a feature in more of the columns than this is cheaper in the dense block
DENSE_FROM = 32  # columns; with fewer, BLAS gains nothing
DENSE_CELLS = 32_000_000
INDEX_SECONDS = 40e-9  # for each feature of each input
LOOKUP_SECONDS = 15e-9  # for each feature of each row
INDEX_BYTES = 28

POSTING = np.dtype([("column", "u4"), ("weight", "f8")])


def dense_from(lengths: Ints | Int32s, columns: int) -> int:
    """The fewest holders of a feature in the dense block. `lengths` are all features' numbers of holders."""
    if columns < DENSE_FROM:
        return columns + 1
    least, most = int(DENSE_SHARE * columns) + 1, DENSE_CELLS // columns
    common = lengths[lengths >= least]
    return least if len(common) <= most else int(np.partition(common, -most - 1)[-most - 1]) + 1


def row_seconds(lengths: Ints | Int32s, dense: int, columns: int) -> float:
    """What a row like the columns costs: a visit to each posting of each of its sparse features."""
    visits = float(np.square(lengths, dtype=np.float64).sum()) / max(columns, 1)
    return 1e-9 * (2 * visits + columns * (2 + 0.05 * dense))


class FeatureIndex:
    """Columns, arranged by feature.

    A feature's row of `homes` is the range of its postings or, with an end below 0, ~its dense column.
    """

    def __init__(self, columns: Features, dense: bool = True) -> None:
        announce("indexing", INDEX_SECONDS * len(columns.keys), INDEX_BYTES * len(columns.keys))
        self.size = len(columns)
        self.vocabulary = Vocabulary.of(columns.keys)
        lengths = self.vocabulary.counts.copy()
        common = np.flatnonzero(lengths >= dense_from(lengths, self.size) if dense else [])
        lengths[common] = 0
        starts = offsets_of(lengths)
        self.homes = np.repeat(starts[:-1], 2).reshape(-1, 2)
        self.homes[common, 1] = ~np.arange(len(common))
        self.block = np.zeros((self.size, len(common)))
        self.postings = np.empty(starts[-1], POSTING)
        self._fill(columns, self.vocabulary.find(columns.keys))
        self.row_seconds = row_seconds(lengths, len(common), self.size)

    def _fill(self, columns: Features, places: Int32s) -> None:
        shares = min(current().threads, 4) if len(places) > KEYS_A_TASK else 1
        bounds = [len(self.homes) * share // shares for share in range(shares + 1)]
        entries, targets = (columns.offsets, places, columns.weights), (self.homes, self.block, self.postings)
        run_all("indexing", lambda i: _scatter(*entries, bounds[i], bounds[i + 1], *targets), range(shares))

    def products(self, rows: Features, start: int, stop: int, width: int) -> Floats:
        """Rows start to stop, against the first `width` columns."""
        offsets = rows.offsets[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        places = self.vocabulary.find_here(rows.keys[entries])
        tile, dense_rows = np.zeros((stop - start, width)), np.zeros((stop - start, self.block.shape[1]))
        _add_sparse(offsets, places, rows.weights[entries], self.homes, self.postings, tile, dense_rows)
        if self.block.size:
            tile += dense_rows @ self.block[:width].T
        return tile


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
    end: int,
    homes: Ints,
    block: Floats,
    postings: Records,
) -> None:
    """File the entries of the features from `first` to `end`. Each feature's postings end up in order."""
    flat_homes, mine = homes.reshape(-1), np.zeros(1024, np.int64)
    column = 0
    for start in range(0, len(places), len(mine)):
        # Picked out first, so that no branch in the loop below is hard to predict.
        count = 0
        for entry in range(start, min(start + len(mine), len(places))):
            mine[count] = entry
            count += (first <= places[entry]) & (places[entry] < end)
        for index in range(count):
            prefetch(flat_homes, 2 * places[mine[min(index + 2 * AHEAD, count - 1)]])
            prefetch(postings, homes[places[mine[min(index + AHEAD, count - 1)]], 1])
            entry = mine[index]
            while entry >= offsets[column + 1]:
                column += 1
            free = homes[places[entry], 1]
            if free < 0:
                block[column, ~free] = weights[entry]
            else:
                postings[free].column, postings[free].weight = column, weights[entry]
                homes[places[entry], 1] = free + 1


@compiled
def _add_sparse(
    offsets: Ints,
    places: Int32s,
    weights: Floats,
    homes: Ints,
    postings: Records,
    tile: Floats,
    dense_rows: Floats,
) -> None:
    """Add the products of the sparse features to `tile`, and put the dense ones' weights in `dense_rows`."""
    flat_homes, width, last = homes.reshape(-1), np.uint32(tile.shape[1]), len(places) - 1
    for row in range(len(tile) if len(homes) else 0):
        cells = tile[row]
        for entry in range(offsets[row] - offsets[0], offsets[row + 1] - offsets[0]):
            prefetch(flat_homes, 2 * places[min(entry + 2 * AHEAD, last)])
            soon = homes[max(places[min(entry + AHEAD // 2, last)], 0), 0]
            prefetch(postings, soon)
            prefetch(postings, soon + 5)
            if places[entry] < 0:
                continue
            start, end, weight = homes[places[entry], 0], homes[places[entry], 1], weights[entry]
            if end < 0:
                dense_rows[row, ~end] = weight
                continue
            # Unsigned indexes spare Numba its test for negative ones, in the hottest loop of all.
            for index in range(np.uint64(start), np.uint64(end)):
                column = postings[index].column
                if column >= width:
                    break
                cells[column] += weight * postings[index].weight
