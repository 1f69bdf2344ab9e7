"""A batch is a list of inputs as one kernel has read them. All matrices and scores come from batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from hdag_core.engine.arrays import Flags, Floats, Ints, compiled
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.tiles import Threads, Tiles, checked, schedule
from hdag_core.errors import LimitError
from hdag_core.lazy import lazy
from hdag_core.runtime import announce

SMALLEST_DIVISOR = 1e-290  # a smaller self-kernel may have lost digits to underflow


class Batch(ABC):
    size: int
    form: str | None = None  # of its vectors, if it can meet only vectors of the same form

    @abstractmethod
    def self_kernels(self) -> Floats:
        """k(x, x) for each input. Read it as `diag`, which is computed once."""

    @abstractmethod
    def against(self, columns: Self) -> Tiles:
        """These inputs as rows. `columns` is the same kernel's, and is `self` for a Gram matrix.

        Keep an index of the columns on `columns`: a model meets its support inputs again and again.
        """

    def self_kernel_seconds(self) -> float:
        """What a cache could save of `diag`, if that is known."""
        return np.inf

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        """A function from rows to k(rows, self) @ coefficients. Override it to fold the sum in advance."""
        return lambda rows: weighted_sums(rows, self, coefficients)

    def features(self) -> Features | None:
        """Vectors whose inner products are the kernel's values, if they can be listed."""
        return None

    def rescaled(self) -> Self:
        """For normalising: any input may be multiplied by a factor of its own, to bring it within range."""
        return self

    def has_length(self) -> Flags:
        """Which inputs' self-kernels are above 0 before rounding, given that those of the parts are sound."""
        return self.diag > 0

    def refuse_underflow(self, diag: Floats) -> None:
        """Before `diag`, its self-kernels, is divided by, which would magnify what underflow has lost."""
        if diag.min(initial=1.0) < SMALLEST_DIVISOR and (self.has_length() & (diag < SMALLEST_DIVISOR)).any():
            raise LimitError(
                "a kernel value underflows 64-bit floating point; raise the weights or the decay, lower the "
                "degree, or normalize the inner kernels"
            )
        for part in self.parts():
            part.refuse_underflow(part.diag)

    def parts(self) -> Sequence["Batch"]:
        """The batches that it is made of."""
        return ()

    def forms(self) -> dict[str, str]:
        """The `form` of each part that has one, by the way to that part."""
        found = {"": self.form} if self.form else {}
        for index, part in enumerate(self.parts()):
            found |= {f"/{index}{way}": form for way, form in part.forms().items()}
        return found

    @lazy
    def diag(self) -> Floats:
        with np.errstate(all="ignore"):
            return checked(self.self_kernels())


def each_tile(
    rows: Batch, columns: Batch, use: Callable[[int, int, Floats], None], triangle: bool = False
) -> None:
    """Call `use(start, stop, tile)`, on any thread, for each run of rows.

    With `triangle`, a tile ends at column `stop`.
    """
    if not rows.size or not columns.size:
        return
    tiles = rows.against(columns)

    def work(start: int, stop: int) -> None:
        with np.errstate(all="ignore"):
            use(start, stop, checked(tiles.compute(start, stop, stop if triangle else columns.size)))

    for _ in schedule(Threads(work, tiles.seconds, tiles.memory), (rows.size, columns.size), triangle):
        pass


def matrix(rows: Batch, columns: Batch, empty: Callable[[tuple[int, int]], Floats] = np.empty) -> Floats:
    """All values. A Gram matrix is computed as one triangle, so it is exactly symmetric."""
    announce("holding the matrix", 2e-9 * rows.size * columns.size, 8.0 * rows.size * columns.size)
    values = empty((rows.size, columns.size))

    def place(start: int, stop: int, tile: Floats) -> None:
        if rows is columns:
            _place_mirrored(tile, start, values)
        else:
            values[start:stop] = tile

    each_tile(rows, columns, place, triangle=rows is columns)
    return values


def weighted_sums(rows: Batch, columns: Batch, coefficients: Floats) -> Floats:
    """k(rows, columns) @ coefficients, without holding the matrix."""
    sums = np.zeros((rows.size, coefficients.shape[1]))

    def add(start: int, stop: int, tile: Floats) -> None:
        sums[start:stop] = tile @ coefficients

    each_tile(rows, columns, add)
    return sums


def largest(values: Floats, count: int) -> tuple[Ints, Floats]:
    """The columns and values of each row's `count` largest cells, in order. Ties go to the first."""
    columns = np.empty((len(values), count), np.int64)
    for row, cells in enumerate(values):
        contenders = np.flatnonzero(cells >= np.partition(cells, -count)[-count])
        columns[row] = contenders[np.argsort(-cells[contenders], kind="stable")[:count]]
    return columns, np.take_along_axis(values, columns, axis=1)


def nearest(rows: Batch, columns: Batch, count: int) -> tuple[Ints, Floats]:
    """The `largest` cells, without holding the matrix."""
    count = min(count, columns.size)
    announce("holding the neighbours", 0.0, 16.0 * rows.size * count)
    indexes = np.zeros((rows.size, count), np.int64)
    values = np.zeros((rows.size, count))

    def keep(start: int, stop: int, tile: Floats) -> None:
        indexes[start:stop], values[start:stop] = largest(tile, count)

    each_tile(rows, columns, keep)
    return indexes, values


@compiled
def _place_mirrored(tile: Floats, start: int, values: Floats) -> None:
    height = len(tile)
    for row in range(height):
        for column in range(start + row + 1):
            values[start + row, column] = tile[row, column]
    for column in range(start + height):
        for row in range(max(0, column - start), height):
            values[column, start + row] = tile[row, column]
