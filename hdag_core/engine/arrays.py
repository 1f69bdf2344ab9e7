"""Array types, and the decorator that compiles a function over them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Int32s = NDArray[np.int32]
Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with Numba, free of the GIL.

    Never `parallel`, which aborts under concurrent calls without OpenMP, nor `fastmath`, which hides
    overflow. Numba's cache misses edits to a callee in another file: `make clean` after such an edit.
    """
    try:
        return cast(Function, numba.njit(nogil=True, error_model="numpy", cache=True)(function))
    except RuntimeError:  # no folder that Numba could cache in is writable
        return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))


def offsets_of(lengths: Any) -> Ints:
    """Where each of some consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets
