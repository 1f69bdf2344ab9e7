"""Batches made of other batches: normalised, summed, multiplied, and passed through a function."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Self

import numpy as np

from hdag_core.engine.arrays import Floats, compiled
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.vectors import Features, side_by_side
from hdag_core.engine.tiles import Tiles
from hdag_core.lazy import lazy

ROUNDING = 1e-14  # so that equal inputs give 1, and not 1.0000000000000002


class Normalized(Batch):
    """k(a, b) / (sqrt(k(a, a)) * sqrt(k(b, b))), and 0 where a self-kernel is 0."""

    def __init__(self, raw: Batch, raw_diag: Callable[[], Floats]) -> None:
        self.raw = raw
        self.raw_diag = raw_diag
        self.size = raw.size

    @lazy
    def scales(self) -> Floats:
        return inverse_roots(self.raw_diag())

    def parts(self) -> Sequence[Batch]:
        return [self.raw]

    def self_kernels(self) -> Floats:
        return (self.scales > 0).astype(np.float64)

    def against(self, columns: Self) -> Tiles:
        raw = self.raw.against(columns.raw)
        row_scales, column_scales = self.scales, columns.scales

        def compute(start: int, stop: int, width: int) -> Floats:
            tile = raw.compute(start, stop, width)
            _scale(tile, row_scales[start:stop], column_scales)
            if columns is self:  # exactly 1, whatever the rounding
                np.fill_diagonal(tile[:, start:], row_scales[start:stop] > 0)
            return tile

        return Tiles(compute, raw.seconds, raw.memory)

    def scale(self, raw: Floats, columns: Self) -> None:
        """Normalise, in place, the raw matrix of these rows and those columns."""
        _scale(raw, self.scales, columns.scales)

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        raw = self.raw.scorer(coefficients * self.scales[:, None])
        return lambda rows: raw(rows.raw) * rows.scales[:, None]

    def features(self) -> Features | None:
        raw = self.raw.features()
        return None if raw is None else raw.scaled(self.scales)


class Summed(Batch):
    def __init__(self, terms: Sequence[Batch], weights: Sequence[float]) -> None:
        self.terms = terms
        self.weights = weights
        self.size = terms[0].size

    def _total(self, values: Callable[[int], Floats]) -> Floats:
        total = self.weights[0] * values(0)
        for index in range(1, len(self.terms)):
            total += self.weights[index] * values(index)
        return total

    def parts(self) -> Sequence[Batch]:
        return self.terms

    def self_kernels(self) -> Floats:
        return self._total(lambda index: self.terms[index].diag)

    def against(self, columns: Self) -> Tiles:
        terms = [mine.against(theirs) for mine, theirs in zip(self.terms, columns.terms, strict=True)]
        return merged(lambda *area: self._total(lambda index: terms[index].compute(*area)), terms)

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        scorers = [term.scorer(coefficients) for term in self.terms]
        return lambda rows: self._total(lambda index: scorers[index](rows.terms[index]))

    def features(self) -> Features | None:
        parts = []
        for term, weight in zip(self.terms, self.weights, strict=True):
            if (listed := term.features()) is None:
                return None
            parts.append(listed.scaled(np.full(self.size, weight**0.5)))
        return side_by_side(parts)


class Multiplied(Batch):
    def __init__(self, terms: Sequence[Batch]) -> None:
        self.terms = terms
        self.size = terms[0].size

    def parts(self) -> Sequence[Batch]:
        return self.terms

    def self_kernels(self) -> Floats:
        return reduce(np.multiply, (term.diag for term in self.terms))

    def against(self, columns: Self) -> Tiles:
        terms = [mine.against(theirs) for mine, theirs in zip(self.terms, columns.terms, strict=True)]
        return merged(lambda *area: reduce(np.multiply, (term.compute(*area) for term in terms)), terms)


class Transformed(Batch):
    """f(k(a, b)), cell by cell."""

    def __init__(self, inner: Batch, function: Callable[[Floats], Floats]) -> None:
        self.inner = inner
        self.function = function
        self.size = inner.size

    def parts(self) -> Sequence[Batch]:
        return [self.inner]

    def self_kernels(self) -> Floats:
        return self.function(self.inner.diag)

    def against(self, columns: Self) -> Tiles:
        inner = self.inner.against(columns.inner)
        seconds = inner.seconds + 5e-9 * self.size * columns.size
        return Tiles(lambda *area: self.function(inner.compute(*area)), seconds, inner.memory)


class Gaussian(Batch):
    """exp(-gamma * d²), where d is the distance in the inner kernel's feature space."""

    def __init__(self, inner: Batch, gamma: float) -> None:
        self.inner = inner
        self.gamma = gamma
        self.size = inner.size

    def parts(self) -> Sequence[Batch]:
        return [self.inner]

    def self_kernels(self) -> Floats:
        return np.ones(self.size)

    def against(self, columns: Self) -> Tiles:
        inner = self.inner.against(columns.inner)
        row_squares, column_squares = self.inner.diag, columns.inner.diag

        def compute(start: int, stop: int, width: int) -> Floats:
            products = inner.compute(start, stop, width)
            squares = (row_squares[start:stop, None] - products) + (column_squares[:width] - products)
            return np.exp(-self.gamma * np.maximum(squares, 0.0))

        return Tiles(compute, inner.seconds + 8e-9 * self.size * columns.size, inner.memory)


def merged(compute: Callable[[int, int, int], Floats], parts: Sequence[Tiles]) -> Tiles:
    """Tiles that are computed from several others, one after another."""
    return Tiles(
        compute, sum(part.seconds for part in parts), max((part.memory for part in parts), default=0)
    )


@compiled
def inverse_roots(diag: Floats) -> Floats:
    scales = np.zeros(len(diag))
    for index in range(len(diag)):
        if diag[index] > 0:
            scales[index] = 1 / np.sqrt(diag[index])
    return scales


@compiled
def _scale(tile: Floats, row_scales: Floats, column_scales: Floats) -> None:
    for row in range(tile.shape[0]):
        for column in range(tile.shape[1]):
            value = tile[row, column] * row_scales[row] * column_scales[column]
            tile[row, column] = 1.0 if abs(value - 1) < ROUNDING else value
