"""Batches made of other batches: normalised, summed, multiplied, and passed through a function."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Self

import numpy as np

from hdag_core.engine.arrays import Flags, Floats, compiled
from hdag_core.engine.batch import Batch, matrix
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
    def inner(self) -> Batch:
        """What `scales` belong to. Nearly always, it is `raw` itself."""
        return self.raw.rescaled()

    @lazy
    def scales(self) -> Floats:
        return scales_of(self.inner, self.raw_diag() if self.inner is self.raw else self.inner.diag)

    def refuse_underflow(self, diag: Floats) -> None:
        """`scales` has seen to that."""

    def parts(self) -> Sequence[Batch]:
        return [self.raw]

    def self_kernels(self) -> Floats:
        return (self.scales > 0).astype(np.float64)

    def against(self, columns: Self) -> Tiles:
        raw = self.inner.against(columns.inner)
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
        if self.inner is not self.raw or columns.inner is not columns.raw:
            raw[:] = matrix(self.inner, columns.inner)
        _scale(raw, self.scales, columns.scales)

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        raw = self.inner.scorer(coefficients * self.scales[:, None])
        return lambda rows: raw(rows.inner) * rows.scales[:, None]

    def features(self) -> Features | None:
        raw = self.inner.features()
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

    def has_length(self) -> Flags:
        weighted = zip(self.terms, self.weights, strict=True)
        return reduce(np.logical_or, ((term.diag > 0) & (weight > 0) for term, weight in weighted))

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

    def has_length(self) -> Flags:
        return reduce(np.logical_and, (term.diag > 0 for term in self.terms))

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

    def has_length(self) -> Flags:
        with np.errstate(all="ignore"):
            at_zero, far_out = self.function(np.array([0.0, np.finfo(np.float64).max]))
        return (self.diag > 0) | ((self.inner.diag > 0) & bool(at_zero == 0 < far_out))

    def against(self, columns: Self) -> Tiles:
        inner = self.inner.against(columns.inner)
        seconds = inner.seconds + 5e-9 * self.size * columns.size
        return Tiles(lambda *area: self.function(inner.compute(*area)), seconds, inner.memory)


def merged(compute: Callable[[int, int, int], Floats], parts: Sequence[Tiles]) -> Tiles:
    """Tiles that are computed from several others, one after another."""
    return Tiles(
        compute, sum(part.seconds for part in parts), max((part.memory for part in parts), default=0)
    )


def scales_of(raw: Batch, diag: Floats) -> Floats:
    """The factors that normalise a batch with these self-kernels."""
    raw.refuse_underflow(diag)
    return _inverse_roots(diag)


@compiled
def _inverse_roots(diag: Floats) -> Floats:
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
