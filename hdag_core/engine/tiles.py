"""The one scheduler of matrices. It cuts one into runs of rows, and has a site compute them.

The site is this machine's threads or a cluster. Where the rows go, to memory or to a disk, is the caller's.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from hdag_core.engine.arrays import Floats, compiled
from hdag_core.errors import LimitError
from hdag_core.runtime import announce, current, in_order, report, spans

Run = tuple[int, int]  # the first row, and the row after the last
Result = TypeVar("Result", covariant=True)

TILE_SECONDS = 0.1  # short enough to stop soon and to share among threads
TILE_ROWS = 128  # tall enough for BLAS
TILE_CELLS = 4_000_000
RUNS_A_THREAD = 4  # under way or waiting to be read


@dataclass(frozen=True)
class Tiles:
    """A matrix that is ready to be computed, in any order and on any thread.

    `compute(start, stop, width)` gives a new array: rows start to stop, against the first `width` columns.
    """

    compute: Callable[[int, int, int], Floats]
    seconds: float  # an estimate for the whole rectangle, on one core
    memory: float = 0.0  # bytes that one call needs besides its result

    def values(self, start: int, stop: int, width: int) -> Floats:
        with np.errstate(all="ignore"):
            return checked(self.compute(start, stop, width))


def with_diagonal(tiles: Tiles, diag: Floats) -> Tiles:
    """For a Gram matrix whose tiles are right but for its diagonal."""

    def compute(start: int, stop: int, width: int) -> Floats:
        tile = tiles.compute(start, stop, width)
        np.fill_diagonal(tile[:, start:], diag[start:stop])
        return tile

    return Tiles(compute, tiles.seconds, tiles.memory)


@compiled
def mirrored(tile: Floats, start: int) -> Floats:
    """Fill in what lies above the diagonal, in a Gram matrix's tile that ends where the diagonal does."""
    for row in range(len(tile)):
        for column in range(row):
            tile[column, start + row] = tile[row, start + column]
    return tile


class Banded(Protocol):
    """Work on a matrix that can be pickled, and so sent to any site."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def cost(self) -> tuple[float, float]:
        """Prepare the work. Returns the seconds and the memory, as `Tiles` has them."""

    def band(self, start: int, stop: int) -> Any: ...


class Pace(NamedTuple):
    seconds: float  # for the whole rectangle, on one core
    run_seconds: float  # what one run should take
    tallest: int
    threads: int
    memory: float = 0.0  # what a thread needs here besides its result


class Site(Protocol[Result]):
    """Where runs are computed."""

    def pace(self) -> Pace: ...

    def results(self, runs: Sequence[Run]) -> Iterator[Result]:
        """In order, with only a few held at a time."""


@dataclass(frozen=True)
class Threads(Generic[Result]):
    """The Runtime's threads, as a site."""

    work: Callable[[int, int], Result]
    seconds: float
    memory: float

    def pace(self) -> Pace:
        return Pace(self.seconds, TILE_SECONDS, TILE_ROWS, current().threads, self.memory)

    def results(self, runs: Sequence[Run]) -> Iterator[Result]:
        return in_order(lambda run: self.work(*run), runs, RUNS_A_THREAD, self.seconds)


def schedule(
    site: Site[Result], shape: tuple[int, int], triangle: bool = False, first: int = 0, row_bytes: float = 0.0
) -> Iterator[tuple[int, int, Result]]:
    """Each run from row `first` on, with its result, of which a row takes `row_bytes`."""
    (rows, columns), pace = shape, site.pace()
    by_time = int(rows * pace.run_seconds / max(pace.seconds, 1e-9))
    height = max(1, min(pace.tallest, by_time, TILE_CELLS // columns))
    runs = [(first + start, first + stop) for start, stop in spans(rows - first, height)]
    left = (1 - (first / rows) ** 2) / 2 if triangle and len(runs) > 1 else 1 - first / rows
    held = min(rows, height * RUNS_A_THREAD * pace.threads)
    announce("comparing", pace.seconds * left, pace.memory * min(len(runs), pace.threads) + row_bytes * held)
    report("comparing", first, rows)

    def done() -> Iterator[tuple[int, int, Result]]:
        for result, (start, stop) in zip(site.results(runs), runs, strict=True):
            yield start, stop, result
            report("comparing", stop, rows)

    return done()


def checked(values: Floats) -> Floats:
    if not _all_finite(values.ravel()):
        raise LimitError(
            "a kernel value overflows 64-bit floating point; lower the weights, the decay, the skip or the "
            "degree, or set a smaller max_size"
        )
    return values


def weighted(weights: Floats, factors: Floats | float) -> Floats:
    """Their products. An overflow will show in the kernel's values, but an underflow would pass for 0."""
    try:
        with np.errstate(under="raise", over="ignore"):
            return weights * factors
    except FloatingPointError:
        raise LimitError("a weight underflows 64-bit floating point; raise the attributes' weights") from None


@compiled
def _all_finite(values: Floats) -> bool:
    finite = 0
    for index in range(len(values)):
        finite += abs(values[index]) < np.inf
    return finite == len(values)
