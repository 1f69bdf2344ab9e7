"""The exact kernel on more examples than a matrix can hold, by solving only on those near each margin."""

from dataclasses import dataclass

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError, located
from hdag_core.learning.folds import shuffler
from hdag_core.learning.learners import Learner
from hdag_core.learning.listing import renumbered
from hdag_core.learning.model import Model
from hdag_core.learning.problem import Problem
from hdag_core.learning.solvers import Solution, binary, one_vs_rest
from hdag_core.matrices.comparison import Comparison
from hdag_core.matrices.in_memory import gram
from hdag_core.runtime import report

FIRST_SAMPLE = 12_000
NEAR = 0.25  # how far beyond the first model's margin an example may still become a support vector


@dataclass(frozen=True)
class WorkingSetLearner(Learner):
    """A model of a sample scores all examples. Each class is then trained on those that it found hard."""

    most: int  # examples in one matrix
    scheduler: str | None

    def model(self, problem: Problem) -> Model:
        if problem.task != "classification":
            message = f"the method 'screened' is for classification, not {problem.task}; choose another"
            raise InputError(message, ("method",))
        classes, costs = problem.targets, problem.costs
        sample = _sample(classes, min(self.most, max(FIRST_SAMPLE, len(problem) // 8)))
        first = one_vs_rest(self._gram(sample), classes[sample], problem.outputs, costs[sample])
        scores = self._scores(sample, first)
        solution = Solution(np.zeros(scores.shape), np.zeros(problem.outputs))
        for output in [1] if problem.outputs == 2 else range(problem.outputs):
            report("training", output, problem.outputs)
            positive = classes == output
            chosen = self._hard(np.where(positive, 1, -1) * scores[:, output], positive)
            solved = binary(self._gram(chosen), positive[chosen], costs[chosen])
            solution.coefficients[chosen, output], solution.bias[output] = solved
        if problem.outputs == 2:
            solution = Solution(solution.coefficients[:, 1:] * [-1, 1], solution.bias[1] * np.array([-1, 1]))
        return self._support_model(problem, solution)

    def _hard(self, margins: Floats, positive: np.ndarray) -> Ints:
        hard = np.flatnonzero(margins < 1 + NEAR)
        return np.sort(hard[np.argsort(margins[hard], kind="stable")[: self.most]])

    def _gram(self, chosen: Ints) -> Floats:
        with located("inputs"), renumbered(chosen, "rows"):
            return gram(self.kernel, [self.inputs[index] for index in chosen], scheduler=self.scheduler)

    def _scores(self, chosen: Ints, solution: Solution) -> Floats:
        kept = np.flatnonzero(solution.coefficients.any(axis=1))
        comparison = Comparison(self.kernel, self.inputs, [self.inputs[index] for index in chosen[kept]])
        coefficients, scores = solution.coefficients[kept], np.tile(solution.bias, (len(self.inputs), 1))
        with located("inputs"), renumbered(range(len(self.inputs)), "rows"):
            for start, stop, band in comparison.bands(scheduler=self.scheduler):
                scores[start:stop] += band @ coefficients
        return scores


def _sample(classes: Ints, size: int) -> Ints:
    return np.sort(shuffler(0).permutation(len(classes))[:size])
