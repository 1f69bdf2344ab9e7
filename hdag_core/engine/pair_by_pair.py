"""The batch of a kernel that is only a Python function of two inputs."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.engine.batch import Batch
from hdag_core.engine.tiles import Tiles
from hdag_core.errors import InputError
from hdag_core.runtime import keep_going

CALL_SECONDS = 5e-6  # a guess: nothing is known of the function


class PairByPair(Batch):
    def __init__(self, pair: Callable[[Any, Any], float], inputs: Sequence[Any]) -> None:
        self.pair = pair
        self.inputs = inputs
        self.size = len(inputs)

    def _value(self, a: Any, b: Any) -> float:
        keep_going()  # nothing is known of how long the function takes
        value = float(self.pair(a, b))
        if math.isnan(value):
            raise InputError(f"{self.pair.__qualname__} returned NaN; it must return a number for every pair")
        return value

    def self_kernels(self) -> Floats:
        return np.array([self._value(item, item) for item in self.inputs], np.float64)

    def against(self, columns: Self) -> Tiles:
        def compute(start: int, stop: int, width: int) -> Floats:
            return np.array(
                [[self._value(a, b) for b in columns.inputs[:width]] for a in self.inputs[start:stop]]
            )

        return Tiles(compute, CALL_SECONDS * self.size * columns.size)
