"""An order for the inputs of each group."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError
from hdag_core.learning.labels import Label, members_of
from hdag_core.learning.metrics import Measures, Mistake, ranking_samples
from hdag_core.learning.model_data import ModelData
from hdag_core.learning.solvers import linear, matrix
from hdag_core.learning.tasks.base import Answer, Goal, Task, squared_loss
from hdag_core.runtime import announce


class Ranking(Task):
    name = "ranking"
    needs_groups = True

    def solve(self, goal: Goal, gram: Floats) -> matrix.Solution:
        better, worse = preferences(goal)
        return matrix.without_bias(gram, better, worse, np.full(len(better), goal.C))

    def machines(self, goal: Goal, vectors: linear.Vectors) -> Iterator[linear.Machine]:
        yield linear.ranking(vectors, *preferences(goal), goal.C)

    def loss(self, goal: Goal, scores: Floats) -> tuple[float, Floats]:
        """Only the differences within a group count."""
        errors = scores[:, 0] - goal.targets
        means = np.bincount(goal.groups, errors) / np.maximum(np.bincount(goal.groups), 1)
        return squared_loss((errors - means[goal.groups])[:, None])

    def cost(self, goal: Goal, ridge: float) -> float:
        """An example is in many preferences, and pays for each."""
        return len(goal) / (2 * len(preferences(goal)[0]) * ridge)

    def mistakes(self, truth: Goal, scores: Floats) -> list[Mistake]:
        """Each example that is put above the first of its group's best. What is predicted is its score."""
        found = []
        for members in members_of(truth.groups):
            labels, own = truth.targets[members], scores[members, 0]
            bar = own[labels == labels.max()].max()
            found += [
                Mistake(int(members[at]), float(labels[at]), float(own[at]), float(own[at] - bar))
                for at in np.flatnonzero(own > bar)
            ]
        return found

    def answers(self, model: ModelData, scores: Floats, groups: Sequence[Any]) -> list[Answer]:
        values = self.values(scores).tolist()
        answers: list[Answer] = [{} for _ in values]
        placed: dict[str, int] = defaultdict(int)
        for index in sorted(range(len(values)), key=lambda index: -values[index]):
            group = groups[index]
            placed[str(group)] += 1
            answers[index] = {"score": values[index], "rank": placed[str(group)], "group": group}
        return answers

    def measure(self, truth: Goal, scores: Floats, seed: int, positive: Label | None) -> Measures:
        samples = ranking_samples(truth.targets, scores[:, 0], truth.groups, seed)
        if not samples:
            found = "no group has two different labels, so there is no order to judge"
            raise InputError(f"{found}; check the groups", ("labels",))
        return Measures({"f1": _f1_of_firsts(truth, samples["precision_at_1"])}, samples)


def preferences(goal: Goal) -> tuple[Ints, Ints]:
    """Each two examples of one group with different labels: the better ones, and the worse."""
    groups = members_of(goal.groups)
    candidates = sum(len(members) ** 2 for members in groups)
    announce("pairing examples", 1e-8 * candidates, 20.0 * candidates)
    better, worse = [], []
    for members in groups:
        high, low = np.nonzero(goal.targets[members, None] > goal.targets[members])
        better.append(members[high])
        worse.append(members[low])
    if not any(len(part) for part in better):
        found = "no group has two different labels, so there is no preference to learn"
        raise InputError(f"{found}; check the groups", ("labels",))
    return np.concatenate(better), np.concatenate(worse)


def _f1_of_firsts(truth: Goal, first_is_right: Floats) -> float:
    """A ranker has no threshold, so it is taken to call each group's first example right."""
    labels = (truth.targets[members] for members in members_of(truth.groups))
    right = sum(np.count_nonzero(group > group.min()) for group in labels)
    return float(2 * first_is_right.sum() / (len(first_is_right) + right))
