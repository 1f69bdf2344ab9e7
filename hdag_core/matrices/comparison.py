"""A matrix that is yet to be computed, and its rows band by band."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.engine.batch import TILE_CELLS, TILE_ROWS, Tiles, checked, largest
from hdag_core.errors import ResourceError, located
from hdag_core.kernels.base import Kernel, KernelLike, kernel_from_spec
from hdag_core.lazy import lazy
from hdag_core.runtime import announce, current, report, run_all, running, spans
from hdag_core.structures.base import Structure
from hdag_core.structures.inputs import InputLike, parse_inputs

Band = tuple[int, int, Any]  # the first row, the row after the last, and what `Comparison.band` gave
BAND_SECONDS = 0.1
BANDS_A_THREAD = 4


class ClusterError(ResourceError):
    """The Dask cluster cannot be reached, has no workers, or failed midway."""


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

    def band(self, start: int, stop: int) -> Floats | tuple[Ints, Floats]:
        """These rows' values or, with `top_k`, the columns and values of their largest."""
        width = stop if self.triangle else self.shape[1]
        values = np.empty((stop - start, width))
        with np.errstate(all="ignore"):
            for first, last in spans(stop - start, TILE_ROWS):
                reach = start + last if self.triangle else width
                values[first:last, :reach] = checked(self.tiles.compute(start + first, start + last, reach))
                values[first:last, reach:] = 0
        return values if self.top_k is None else largest(values, self.top_k)

    def plan(self, first: int, seconds: float, band_seconds: float, at_once: int) -> list[tuple[int, int]]:
        """The bands from row `first` on, if the whole rectangle takes `seconds`."""
        rows, columns = self.shape
        height = max(1, min(int(rows * band_seconds / max(seconds, 1e-9)), TILE_CELLS // columns))
        height = min(height, -(-rows // at_once))
        left = (1 - (first / rows) ** 2) / 2 if self.triangle else 1 - first / rows
        announce("comparing", seconds * left, 8.0 * height * (self.top_k or columns) * at_once)
        return [(first + start, first + stop) for start, stop in spans(rows - first, height)]

    def bands(self, first: int = 0, scheduler: str | None = None) -> Iterator[Band]:
        """The bands from row `first` on, in order. Only a few are held at a time."""
        if first >= self.shape[0] or not self.shape[1]:
            return
        if scheduler is None:
            bands = self._local_bands(first)
        else:
            from hdag_core.matrices.cluster import cluster_bands

            bands = cluster_bands(self, first, scheduler)
        for band in bands:
            yield band
            report("comparing", band[1], self.shape[0])

    def _local_bands(self, first: int) -> Iterator[Band]:
        at_once = BANDS_A_THREAD * current().threads
        announce("comparing", 0.0, self.tiles.memory * current().threads)
        runs = self.plan(first, self.tiles.seconds, BAND_SECONDS, at_once)
        for start, stop in spans(len(runs), at_once):
            yield from self._together(runs[start:stop])

    def _together(self, runs: Sequence[tuple[int, int]]) -> list[Band]:
        # The caller may stop after any band, and hears of progress in rows of the whole matrix.
        watch = current().watch
        with running(watch=watch and (lambda step, *_: watch(step, runs[0][0], self.shape[0]))):
            return run_all("comparing", lambda run: (*run, self.band(*run)), runs)


def mirror(values: Floats, side: int = 1024) -> None:
    """Copy the lower triangle over the upper, in squares, which suit the cache and the disk."""
    blocks = spans(len(values), side)
    for done, (start, stop) in enumerate(blocks):
        report("mirroring", done, len(blocks))
        square = values[start:stop, start:stop]
        square[:] = np.where(np.tri(stop - start, dtype=np.bool_), square, square.T)
        for first, last in blocks[done + 1 :]:
            values[start:stop, first:last] = values[first:last, start:stop].T
