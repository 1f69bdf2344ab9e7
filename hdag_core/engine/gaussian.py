"""The batch of the rbf kernel."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from hdag_core.engine.arrays import Flags, Floats, Int32s, Ints, compiled
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.engine.listed import FeatureBatch
from hdag_core.engine.tiles import Tiles
from hdag_core.lazy import lazy

SAFE = 1e5  # for gamma * (|u|² + |v|²); rounding then moves a value by about 1e-11 of itself
ROUNDING = 1e-10  # of |u|² + |v|², at the very most
VANISHED = 750.0  # exp(-this) is 0
SAMPLE_ROWS = 4
ENTRY_SECONDS = 3e-9


class Gaussian(Batch):
    """exp(-gamma * |u - v|²).

    The distance comes fastest as |u|² + |v|² - 2 u · v, but that cancels for near neighbours far from the
    origin, and overflows sooner. Such pairs are subtracted feature by feature.
    """

    def __init__(self, inner: FeatureBatch, gamma: float) -> None:
        self.inner = inner
        self.gamma = gamma
        self.size = inner.size

    def parts(self) -> Sequence[Batch]:
        return [self.inner]

    def self_kernels(self) -> Floats:
        return np.ones(self.size)

    def refuse_underflow(self, diag: Floats) -> None:
        """No gamma is large enough to magnify what a tiny distance has lost."""

    @lazy
    def longest(self) -> float:
        """The largest squared length."""
        return float(self.inner.squares.max(initial=0))

    @lazy
    def numbered(self) -> tuple[Vocabulary, Int32s]:
        """Its features, and the number of each entry's."""
        vocabulary = Vocabulary.of(self.inner.listed.keys)
        return vocabulary, vocabulary.find(self.inner.listed.keys)

    def against(self, columns: Self) -> Tiles:
        inner = self.inner.against(columns.inner)
        row_squares, column_squares = self.inner.squares, columns.inner.squares
        seconds = inner.seconds + 8e-9 * self.size * columns.size

        def rough(start: int, stop: int, width: int) -> Floats:
            products = inner.compute(start, stop, width)
            squares = (row_squares[start:stop, None] - products) + (column_squares[:width] - products)
            return self.gamma * np.maximum(squares, 0.0)

        # However small gamma is, the squares must stay far from overflow.
        if max(self.gamma, 1e-300) * (self.longest + columns.longest) <= SAFE:
            return Tiles(lambda *area: _falling(rough(*area)), seconds, inner.memory)

        mine, theirs, (vocabulary, their_places) = self.inner.listed, columns.inner.listed, columns.numbered
        places, features = vocabulary.find(mine.keys), len(vocabulary.keys)

        def compute(start: int, stop: int, width: int) -> Floats:
            exponents = rough(start, stop, width)
            _subtract(
                (mine.offsets[start : stop + 1], places, mine.weights),
                (theirs.offsets, their_places, theirs.weights),
                features,
                self.gamma,
                _doubtful(exponents, row_squares[start:stop], column_squares, self.gamma),
                exponents,
            )
            return _falling(exponents)

        share = 1.0
        if self.size > SAMPLE_ROWS and columns.size:
            with np.errstate(all="ignore"):
                sample = rough(0, SAMPLE_ROWS, columns.size)
            share = float(_doubtful(sample, row_squares, column_squares, self.gamma).mean())
        entries = len(mine.keys) * columns.size + len(theirs.keys) * self.size
        return Tiles(compute, seconds + ENTRY_SECONDS * share * entries, inner.memory + 8.0 * features)


def _falling(exponents: Floats) -> Floats:
    return np.exp(np.negative(exponents, out=exponents), out=exponents)


@compiled
def _doubtful(exponents: Floats, row_squares: Floats, column_squares: Floats, gamma: float) -> Flags:
    """The cells in which rounding or overflow may have changed the value."""
    doubtful = np.empty(exponents.shape, np.bool_)
    for row in range(exponents.shape[0]):
        for column in range(exponents.shape[1]):
            exponent, size = exponents[row, column], gamma * (row_squares[row] + column_squares[column])
            sure = (size <= SAFE) | (exponent - ROUNDING * size > VANISHED)
            doubtful[row, column] = not (sure & (exponent < np.inf))
    return doubtful


@compiled
def _subtract(
    rows: tuple[Ints, Int32s, Floats],
    columns: tuple[Ints, Int32s, Floats],
    features: int,
    gamma: float,
    doubtful: Flags,
    exponents: Floats,
) -> None:
    """Set the doubtful cells to gamma * |u - v|². A place of -1 is a feature that no column has."""
    (offsets, places, weights), (their_offsets, their_places, their_weights) = rows, columns
    root, spread = np.sqrt(gamma), np.zeros(features + 1)  # the last is for place -1, and stays 0
    for row in range(len(exponents)):
        for column in range(exponents.shape[1]):
            if not doubtful[row, column]:
                continue
            total, theirs = 0.0, range(their_offsets[column], their_offsets[column + 1])
            for entry in theirs:
                spread[their_places[entry]] = their_weights[entry]
            for entry in range(offsets[row], offsets[row + 1]):
                total += (root * (weights[entry] - spread[places[entry]])) ** 2
                spread[places[entry]] = 0.0
            for entry in theirs:  # what the row lacks
                total += (root * spread[their_places[entry]]) ** 2
                spread[their_places[entry]] = 0.0
            exponents[row, column] = total
