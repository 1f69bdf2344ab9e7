"""Sums, products and linear maps of matrices, recorded so that one pass back gives every derivative."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, compiled
from hdag_core.runtime import keep_going

Map = Sequence[Any]  # sparse matrices and closures, which are applied from the first to the last


@dataclass(frozen=True)
class Closure:
    """1 + A + A² + ..., for the links A of a graph. All links into a node come before those out of it."""

    sources: Ints
    targets: Ints
    weights: Floats

    def __matmul__(self, rows: Floats) -> Floats:
        summed = np.array(rows, order="C")
        _follow(self.sources, self.targets, self.weights, summed)
        return summed

    def transpose(self) -> "Closure":
        return Closure(self.targets[::-1].copy(), self.sources[::-1].copy(), self.weights[::-1].copy())


@dataclass(eq=False)
class Value:
    cells: Floats
    slopes: Any = 0.0  # of the result, by each cell


class Tape:
    def __init__(self) -> None:
        self.steps: list[tuple[Value, Value, Callable[[Floats], Floats]]] = []  # result, operand, way back

    def sum(self, first: Value, *others: Value) -> Value:
        if not others:
            return first
        result = Value(sum((other.cells for other in others), first.cells))
        self.steps += [(result, operand, lambda slopes: slopes) for operand in (first, *others)]
        return result

    def product(self, a: Value, b: Value) -> Value:
        keep_going("explaining")
        result = Value(a.cells * b.cells)
        self.steps += [
            (result, a, lambda slopes: slopes * b.cells),
            (result, b, lambda slopes: slopes * a.cells),
        ]
        return result

    def mapped(self, maps: Sequence[Map], value: Value) -> Value:
        """With the first map applied to its rows, and the second to its columns."""

        def back(slopes: Floats) -> Floats:
            undone = ([step.transpose() for step in reversed(steps)] for steps in maps)
            return _applied(np.broadcast_to(slopes, result.cells.shape), *undone)

        result = Value(_applied(value.cells, *maps))
        self.steps.append((result, value, back))
        return result

    def rewind(self) -> None:
        """From the slopes that the results were given, work out those of all operands."""
        while self.steps:
            keep_going("explaining")
            result, operand, back = self.steps.pop()
            if np.ndim(result.slopes):
                operand.slopes = operand.slopes + back(result.slopes)


def _applied(cells: Floats, *maps: Map) -> Floats:
    for steps in maps:
        keep_going("explaining")
        for step in steps:
            cells = step @ cells
        cells = cells.T
    return cells


@compiled
def _follow(sources: Ints, targets: Ints, weights: Floats, rows: Floats) -> None:
    for link in range(len(sources)):
        source, target, weight = rows[sources[link]], rows[targets[link]], weights[link]
        for column in range(len(target)):
            target[column] += weight * source[column]
