"""A matrix that is yet to be computed, and its rows band by band."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.engine.batch import largest
from hdag_core.engine.tiles import Tiles, schedule
from hdag_core.errors import located
from hdag_core.kernels.base import Kernel, KernelLike, kernel_from_spec
from hdag_core.lazy import lazy
from hdag_core.matrices.sites import site_for
from hdag_core.runtime import report, spans
from hdag_core.structures.base import Structure
from hdag_core.structures.inputs import InputLike, parse_inputs

Band = tuple[int, int, Any]  # the first row, the row after the last, and what `Comparison.band` gave


@dataclass(frozen=True)
class Comparison:
    kernel: Kernel
    rows: Sequence[Structure]
    columns: Sequence[Structure] | None = None  # None: the rows again
    top_k: int | None = None

    @classmethod
    def of(
        cls,
        kernel: KernelLike,
        rows: Iterable[InputLike],
        columns: Iterable[InputLike] | None,
        top_k: int | None = None,
    ) -> Self:
        with located("kernel"):
            kernel = kernel_from_spec(kernel)
        with located("rows"):
            row_inputs = parse_inputs(rows)
        with located("columns"):
            return cls(kernel, row_inputs, None if columns is None else parse_inputs(columns), top_k)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows if self.columns is None else self.columns)

    @property
    def triangle(self) -> bool:
        """Whether each band ends at its last row's column, the rest being a mirror image."""
        return self.columns is None and self.top_k is None

    @lazy
    def tiles(self) -> Tiles:
        rows, columns = self.kernel.read_sides(self.rows, self.columns)
        return rows.against(columns)

    def cost(self) -> tuple[float, float]:
        return self.tiles.seconds, self.tiles.memory

    def band(self, start: int, stop: int) -> Floats | tuple[Ints, Floats]:
        """These rows' values or, with `top_k`, the columns and values of their largest."""
        values = self.tiles.values(start, stop, stop if self.triangle else self.shape[1])
        return values if self.top_k is None else largest(values, self.top_k)

    def bands(self, first: int = 0, scheduler: str | None = None) -> Iterator[Band]:
        """The bands from row `first` on, in order. Only a few are held at a time."""
        if first < self.shape[0] and self.shape[1]:
            with site_for(self, scheduler) as site:
                yield from schedule(
                    site, self.shape, self.triangle, first, 8.0 * (self.top_k or self.shape[1])
                )


def mirror(values: Floats, side: int = 1024) -> None:
    """Copy the lower triangle over the upper, in squares, which suit the cache and the disk."""
    blocks = spans(len(values), side)
    for done, (start, stop) in enumerate(blocks):
        report("mirroring", done, len(blocks))
        square = values[start:stop, start:stop]
        square[:] = np.where(np.tri(stop - start, dtype=np.bool_), square, square.T)
        for first, last in blocks[done + 1 :]:
            values[start:stop, first:last] = values[first:last, start:stop].T
