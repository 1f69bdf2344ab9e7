"""Array types, and the decorator that compiles a function over them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from hdag_core.engine.compiled_cache import SourceCache

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Int32s = NDArray[np.int32]
Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]
Singles = NDArray[np.float32]
Bytes = NDArray[np.uint8]
Records = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with Numba, free of the GIL.

    Never `parallel`, which aborts under concurrent calls without OpenMP, nor `fastmath`, which hides
    overflow.
    """
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder that Numba could cache in is writable
        # This is what cache=True does, with Numba's own class.
        dispatcher._cache = SourceCache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """For a function that only compiled code calls, and that makes no array.

    It compiles faster, and counts no references to its arguments, which costs more than a short loop does.
    """
    return register_jitable(_nrt=False, error_model="numpy")(function)


def inner_allocating(function: Function) -> Function:
    """As `inner`, for a function that makes arrays or returns views."""
    return register_jitable(error_model="numpy")(function)


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        item = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [builder.bitcast(item, cgutils.voidptr_t), word(0), word(3), word(1)])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


# In compiled code, prefetch(array, index) starts to load an item that will soon be read. Any index is safe.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))


def offsets_of(lengths: Any) -> Ints:
    """Where each of some consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets
