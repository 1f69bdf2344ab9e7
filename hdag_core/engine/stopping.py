"""How a long compiled loop learns that it should stop. Its caller then calls `runtime.check_stop`."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.extending import intrinsic

from hdag_core.runtime import StopFlag


def _is_set(_typing: Any, flag: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        # Atomic, or the compiler could read the flag once, before the loop.
        value = builder.load_atomic(
            context.make_array(flag)(context, builder, arguments[0]).data, "monotonic", 1
        )
        return builder.icmp_unsigned("!=", value, value.type(0))

    return numba.boolean(flag), generate


is_set = cast(Callable[[StopFlag], bool], intrinsic(_is_set))
