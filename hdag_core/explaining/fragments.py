"""The fragments behind the values of the tree kernels."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeGuard

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.explaining.fragment_search import Fragment, Others, Search
from hdag_core.explaining.substructures import Shared, Wanted
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.naming.fragments import Shapes
from hdag_core.kernels.trees import (
    TreeKernel,
)
from hdag_core.lazy import lazy
from hdag_core.structures.base import Structure

SEARCHED_NODES = 5000  # `strongest` starts from the trees with the largest coefficients, up to this size


def has_fragments(kernel: Kernel) -> TypeGuard[TreeKernel]:
    return isinstance(kernel, TreeKernel)


class Fragments:
    """The fragments that a tree shares with some others. All are already mapped, and values are raw."""

    def __init__(self, kernel: TreeKernel, others: Sequence[Structure]) -> None:
        self.kernel, self.inputs = kernel, others
        self.others = Others(kernel.matching(others))

    @lazy
    def _their_shapes(self) -> Shapes:
        return self.kernel.fragment_rules(self.others.matching)

    def shared(self, tree: Structure, coefficients: Floats, wanted: Wanted) -> list[Shared]:
        """The `top` largest parts of Σ coefficient · k(tree, other) of each sign."""
        shapes = self.kernel.fragments_of([tree])
        shared = []
        for fragment in Search(shapes, self.others, coefficients, wanted, unit=False).run():
            history = fragment.history()
            nodes, other_nodes = _covered(shapes, history, lambda step: step.mine), []
            if len(self.inputs) == 1:
                other_nodes = _covered(self._their_shapes, history, lambda step: step.theirs.tolist())
            shared.append(Shared(_text(shapes, fragment), fragment.value, nodes, other_nodes))
        return shared

    def strongest(self, coefficients: Floats, wanted: Wanted) -> list[tuple[str, float]]:
        """The fragments with the largest Σ coefficient · (weighted count in that tree)."""
        order = np.argsort(-coefficients, kind="stable")[: np.count_nonzero(coefficients > 0)]
        fitting = np.searchsorted(np.cumsum(self.others.matching.forest.lengths[order]), SEARCHED_NODES)
        shapes = self.kernel.fragments_of([self.inputs[index] for index in order[: fitting + 1]])
        found = Search(shapes, self.others, coefficients, wanted, unit=True).run()
        return [(_text(shapes, fragment), fragment.value) for fragment in found]


def _text(shapes: Shapes, fragment: Fragment) -> str:
    return shapes.text([earlier.step for earlier in fragment.history()])


def _covered(shapes: Shapes, history: list[Fragment], ends: Callable[[Fragment], Iterable[int]]) -> list[str]:
    """The nodes of all whole occurrences: going back, those of each step that led on to the next."""
    alive = list(ends(history[-1]))
    covered = set(alive)
    for index in range(len(history) - 1, 0, -1):
        rightmost = {shapes.parents[node]: node for node in sorted(alive)}
        alive = []
        for node in ends(history[index - 1]):
            parent = after = node
            for _ in range(history[index].step.up):
                after, parent = parent, shapes.parents[parent]
            if parent in rightmost and (after < rightmost[parent] or not shapes.ordered):
                alive.append(node)
        covered.update(alive)
    return [str(node) for node in sorted({shown for node in covered for shown in shapes.shown(node)})]
