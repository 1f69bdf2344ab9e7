"""Matrices and nearest neighbours, from this machine or from a cluster."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.engine.batch import matrix
from hdag_core.errors import InputError, quoted
from hdag_core.kernels.base import Kernel, KernelLike
from hdag_core.matrices.comparison import Comparison, mirror
from hdag_core.runtime import announce, with_workers
from hdag_core.structures.base import Structure
from hdag_core.structures.inputs import InputLike
from hdag_core.workers.arrays import shareable


def gram(
    kernel: KernelLike,
    rows: Iterable[InputLike],
    columns: Iterable[InputLike] | None = None,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Floats:
    """As `Kernel.gram`, but on the workers of the Dask scheduler at this address, if one is given."""
    with with_workers(workers):
        return _filled(Comparison.of(kernel, rows, columns), scheduler, np.empty)


def training_gram(kernel: Kernel, inputs: Sequence[Structure], scheduler: str | None = None) -> Floats:
    """The Gram matrix, in memory that a solver's worker process can read."""
    return _filled(Comparison(kernel, inputs), scheduler, shareable)


def _filled(
    comparison: Comparison, scheduler: str | None, empty: Callable[[tuple[int, int]], Floats]
) -> Floats:
    if scheduler is None:
        return matrix(*comparison.kernel.read_sides(comparison.rows, comparison.columns), empty)
    cells = comparison.shape[0] * comparison.shape[1]
    announce("holding the matrix", 2e-9 * cells, 8.0 * cells)
    values = empty(comparison.shape)
    for start, stop, band in comparison.bands(scheduler=scheduler):
        values[start:stop, : band.shape[1]] = band
    if comparison.triangle:
        mirror(values)
    return values


def neighbors(
    kernel: KernelLike,
    rows: Iterable[InputLike],
    columns: Iterable[InputLike] | None = None,
    *,
    top_k: int,
    scheduler: str | None = None,
    workers: int | None = None,
) -> tuple[Ints, Floats]:
    """The columns and values of each row's `top_k` largest cells, in order. It never holds the matrix."""
    if not (isinstance(top_k, int | np.integer) and top_k >= 1):
        raise InputError(f"top_k is {quoted(top_k)}; give a whole number from 1 up", ("top_k",))
    comparison = Comparison.of(kernel, rows, columns)
    shape = comparison.shape[0], min(top_k, comparison.shape[1])
    announce("holding the neighbours", 0.0, 16.0 * shape[0] * shape[1])
    indexes, values = np.empty(shape, np.int64), np.empty(shape)
    with with_workers(workers):
        for start, stop, largest in replace(comparison, top_k=shape[1]).bands(scheduler=scheduler):
            indexes[start:stop], values[start:stop] = largest
    return indexes, values
