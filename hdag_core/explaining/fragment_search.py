"""A best-first search for the fragments of some trees that weigh most in others."""

import heapq
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Keys, compiled
from hdag_core.engine.trees.matching import Matching
from hdag_core.explaining.substructures import Wanted
from hdag_core.kernels.naming.fragments import Shapes, Step
from hdag_core.runtime import announce, report

# The search ends after this much work, in nodes of the others visited; about half a second.
BUDGET = 100_000_000
STEP_WORK = 3000  # for a fragment
OWN_NODE_WORK = 100
KEPT_WORK = 20  # for an occurrence that is kept, which bounds the memory too
NO_COSINES = np.zeros(0)


class Others:
    """Trees, arranged to follow the occurrences of a fragment."""

    def __init__(self, matching: Matching) -> None:
        self.matching, forest = matching, matching.forest
        self.by_group = np.argsort(matching.groups, kind="stable")
        self.groups = matching.groups[self.by_group]
        self.arrays = (
            forest.parents, forest.later, forest.child_starts, forest.children,
            matching.groups, matching.word_of,
        )  # fmt: skip


@dataclass(slots=True)
class Fragment:
    before: "Fragment | None"
    step: Step
    size: int  # its steps
    written: int  # its nodes, of which one step may bring several
    siblings: tuple[int, ...]  # going up from the newest node: how many children each node has so far
    scale: float  # the part of the weight that all occurrences have in common
    mine: dict[int, float]  # the weight of the occurrences that end at each node
    theirs: Ints
    their_weights: Floats  # times their tree's coefficient
    value: float = 0.0

    def history(self) -> list["Fragment"]:
        """From the root's fragment to this one."""
        history = [self]
        while before := history[-1].before:
            history.append(before)
        return history[::-1]


class Search:
    """A fragment's value is its part of Σ coefficient · k(tree, other).

    With `unit`, it is its weight in that sum instead: its value to a tree that had one unit of it.
    """

    def __init__(
        self, shapes: Shapes, others: Others, coefficients: Floats, wanted: Wanted, unit: bool
    ) -> None:
        self.shapes, self.others, self.coefficients, self.unit = shapes, others, coefficients, unit
        self.top, self.min_size = wanted.top, wanted.min_size
        mine, theirs = shapes.matching.words, others.matching.words
        cells = mine.vectors.shape[0] * theirs.vectors.shape[0] if mine and theirs else 0
        announce("explaining", 5e-9 * BUDGET + 2e-8 * cells, 16.0 * BUDGET / KEPT_WORK + 8.0 * cells)
        self.cosines = (
            mine.cosines(np.arange(mine.vectors.shape[0]), theirs) if mine and theirs else NO_COSINES
        )
        self.signs_change = bool((self.cosines < 0).any())
        self.sums = np.full(len(others.groups), np.nan)
        self.reached = np.empty(len(others.groups), np.int64)
        self.work = 0
        self.numbers = count()
        self.waiting: list[tuple[float, int, float, float, Fragment]] = []
        self.positive: list[tuple[float, int, Fragment]] = []
        self.negative: list[tuple[float, int, Fragment]] = []

    def run(self) -> list[Fragment]:
        """The `top` most positive and the `top` most negative, by falling size of value."""
        roots: dict[Hashable, dict[int, float]] = {}
        for node, key in enumerate(self.shapes.keys if self.top > 0 else ()):
            if key is not None:
                roots.setdefault(key, {})[node] = 1.0
        for mine in roots.values():
            self._try(None, -1, mine)
        while self.waiting and self.work < BUDGET:
            report("explaining", self.work, BUDGET)
            *_, gain, loss, fragment = heapq.heappop(self.waiting)
            if self._worthwhile(gain, loss):
                for up, mine in self._steps(fragment):
                    if self.work < BUDGET:
                        self._try(fragment, up, mine)
        return [fragment for *_, fragment in sorted(self.positive + self.negative, reverse=True)]

    def _worthwhile(self, gain: float, loss: float) -> bool:
        return gain > self._least(self.positive) or (loss > self._least(self.negative) and not self.unit)

    def _least(self, best: list[tuple[float, int, Fragment]]) -> float:
        return best[0][0] if len(best) == self.top else 0.0

    def _steps(self, fragment: Fragment) -> Iterator[tuple[int, dict[int, float]]]:
        """Each way to grow the fragment, with its occurrences in our trees."""
        shapes = self.shapes
        places: list[tuple[int, int | None, float]] = [(node, None, w) for node, w in fragment.mine.items()]
        for up, siblings in enumerate(fragment.siblings):
            if up:
                if not shapes.ending(fragment.step.node)[0]:
                    return
                places = [(shapes.parents[node], node, weight) for node, _, weight in places]
            self.work += OWN_NODE_WORK * len(places)
            if not shapes.may_add(fragment.size, siblings):
                continue
            grown: dict[Hashable, dict[int, float]] = {}
            for parent, after, weight in places:
                self.work += OWN_NODE_WORK * len(shapes.children[parent])
                if self.work >= BUDGET:
                    return
                for child, key, gap in shapes.following(parent, after):
                    mine = grown.setdefault(key, {})
                    mine[child] = mine.get(child, 0.0) + weight * gap
            for mine in grown.values():
                yield up, mine

    def _try(self, before: Fragment | None, up: int, mine: dict[int, float]) -> None:
        shapes, others, step = self.shapes, self.others, Step(up, next(iter(mine)))
        group, word = shapes.matching.groups[step.node], shapes.matching.word_of[step.node]
        scale, left_at_leaf = shapes.entering(step), 1.0
        if before is None:
            nodes = others.by_group[
                others.groups.searchsorted(group) : others.groups.searchsorted(group, "right")
            ]
            weights, size = self.coefficients[others.matching.forest.trees[nodes]], 1
        else:
            nodes, weights, size = before.theirs, before.their_weights, before.size + 1
            scale *= before.scale
            if up:
                left, left_at_leaf = shapes.ending(before.step.node)
                scale *= left
        ending, at_leaf = shapes.ending(step.node)
        place = shapes.later[step.node] if shapes.placed else -1
        cosines = self.cosines[word] if word >= 0 else NO_COSINES
        nodes, weights, gain, loss, total, visits = _follow(
            others.arrays, nodes, weights, up, shapes.ordered, place, group, cosines,
            shapes.gap(), left_at_leaf, at_leaf, self.sums, self.reached,
        )  # fmt: skip
        self.work += STEP_WORK + visits + (KEPT_WORK + 1) * len(nodes) + KEPT_WORK * size
        if not len(nodes):
            return
        path = (0, before.siblings[up] + 1, *before.siblings[up + 1 :]) if before else (0,)
        written = shapes.nodes_after(before.written if before else 0, step)
        fragment, own = (
            Fragment(before, step, size, written, path, scale, mine, nodes, weights),
            sum(mine.values()),
        )

        def weighed(factor: float) -> float:
            return float((scale * factor) ** 0.5 if self.unit else scale * factor * own)

        fragment.value = weighed(ending) * total if shapes.counts(size) and written >= self.min_size else 0.0
        if fragment.value > 0 or (fragment.value < 0 and not self.unit):
            best = self.positive if fragment.value > 0 else self.negative
            push = heapq.heappush if len(best) < self.top else heapq.heappushpop
            push(best, (abs(fragment.value), -next(self.numbers), fragment))
        if self.signs_change:
            gain = loss = gain + loss
        promise = shapes.slack * weighed(shapes.promise(step.node))
        if self._worthwhile(promise * gain, promise * loss):
            entry = (-promise * (gain + loss), next(self.numbers), promise * gain, promise * loss, fragment)
            heapq.heappush(self.waiting, entry)


@compiled
def _follow(
    arrays: tuple[Ints, Ints, Ints, Ints, Keys, Ints],
    nodes: Ints,
    weights: Floats,
    up: int,
    ordered: bool,
    place: int,
    group: np.uint64,
    cosines: Floats,
    gap: float,
    left_at_leaf: float,
    at_leaf: float,
    sums: Floats,
    reached: Ints,
) -> tuple[Ints, Floats, float, float, float, int]:
    """The occurrences after a step, merged by their newest node; `sums` is all NaN before and after.

    Also the sums of their positive and negative weights, their total if the fragment ends here, and the work.
    """
    parents, later, child_starts, children, groups, word_of = arrays
    found = visits = 0
    for index in range(len(nodes)):
        parent = after = nodes[index]
        weight = weights[index]
        if child_starts[parent] == child_starts[parent + 1]:
            weight *= left_at_leaf
        for _ in range(up):
            after, parent = parent, parents[parent]
        first, end = child_starts[parent], child_starts[parent + 1]
        if up < 0:
            first, end = 0, 1
        elif place >= 0:
            first, end = end - 1 - place, end - place
        elif up and ordered:
            first = end - later[after]
        visits += up + 2 + end - first
        for slot in range(first, end):
            node = children[slot] if up >= 0 else parent
            if groups[node] == group:
                added = weight * cosines[word_of[node]] if len(cosines) else weight
                if added != 0:
                    if np.isnan(sums[node]) and found < len(reached):
                        reached[found], sums[node] = node, 0.0
                        found += 1
                    sums[node] += added
            if up > 0:
                weight *= gap
    kept, kept_weights = np.empty(found, np.int64), np.empty(found)
    gain = loss = total = 0.0
    for index in range(found):
        node = kept[index] = reached[index]
        weight = kept_weights[index] = sums[node]
        sums[node] = np.nan
        gain += max(weight, 0.0)
        loss += max(-weight, 0.0)
        total += weight * at_leaf if child_starts[node] == child_starts[node + 1] else weight
    return kept, kept_weights, gain, loss, total, visits
