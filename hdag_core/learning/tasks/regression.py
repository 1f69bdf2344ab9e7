"""A number for each input."""

from collections.abc import Iterator

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.learning.labels import Label
from hdag_core.learning.metrics import Measures, ranking_samples
from hdag_core.learning.solvers import linear, matrix
from hdag_core.learning.tasks.base import Goal, Task


class Regression(Task):
    name = "regression"
    reads_epsilon = True

    def solve(self, goal: Goal, gram: Floats) -> matrix.Solution:
        return matrix.regression(gram, goal.targets, goal.costs, goal.epsilon)

    def machines(self, goal: Goal, vectors: linear.Vectors) -> Iterator[linear.Machine]:
        yield linear.regression(vectors, goal.targets, goal.costs, goal.epsilon)

    def measure(self, truth: Goal, scores: Floats, seed: int, positive: Label | None) -> Measures:
        errors = scores[:, 0] - truth.targets
        metrics = {"rmse": float(np.sqrt(np.mean(errors**2)))}
        if truth.targets.var() > 0:
            metrics["r2"] = float(1 - np.mean(errors**2) / truth.targets.var())
        ranked = ranking_samples(truth.targets, scores[:, 0], truth.groups, seed)
        return Measures(metrics, {"mae": np.abs(errors), **ranked})
