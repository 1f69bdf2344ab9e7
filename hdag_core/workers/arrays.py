"""Arrays that a worker reads in place.

On Linux they are in memory that no file system limits, since a container's /dev/shm has only 64 MB.
Elsewhere they are temporary files.
"""

import math
import mmap
import os
import tempfile
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

SHARED_FROM = 1 << 20  # bytes; a smaller array is simply sent


class _Region(mmap.mmap):
    path: str  # by which another process opens it


def shareable(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """As `np.empty`."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < SHARED_FROM:
        return np.empty(shape, dtype)
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("hdag")
        path = f"/proc/{os.getpid()}/fd/{descriptor}"
    else:
        descriptor, path = tempfile.mkstemp(prefix="hdag-")
    try:
        os.ftruncate(descriptor, size)
        region = _Region(descriptor, size)
    except OSError:
        _release(descriptor, path)
        raise
    region.path = path
    weakref.finalize(region, _release, descriptor, path)
    return np.ndarray(shape, dtype, region)


def _release(descriptor: int, path: str) -> None:
    os.close(descriptor)
    if not hasattr(os, "memfd_create"):
        Path(path).unlink()


def _region_of(array: NDArray[Any]) -> _Region | None:
    base: Any = array
    while isinstance(base, np.ndarray):
        base = base.base
    whole = isinstance(base, _Region) and array.nbytes == len(base) and array.flags.c_contiguous
    return base if whole else None


def shared(array: NDArray[Any]) -> NDArray[Any]:
    """The array itself if it is shareable, or else a copy that is."""
    if array.nbytes < SHARED_FROM or _region_of(array) is not None:
        return array
    copy = shareable(array.shape, array.dtype)
    copy[...] = array
    return copy


class Lent:
    """An argument for a worker, which gets the array. A `shared` one is not copied."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = shared(array)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        """For a function that runs in this process after all."""
        return self.array

    def __reduce__(self) -> tuple[Any, ...]:
        if (region := _region_of(self.array)) is None:
            return np.asarray, (self.array,)
        return np.memmap, (region.path, self.array.dtype, "c", 0, self.array.shape)
