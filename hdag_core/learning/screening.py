"""The exact kernel on more examples than a matrix can hold, by solving only on those near each margin."""

from dataclasses import dataclass

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError, located
from hdag_core.learning.folds import shuffler
from hdag_core.learning.labels import members_of
from hdag_core.learning.learners import Learner
from hdag_core.learning.listing import renumbered
from hdag_core.learning.model import Model
from hdag_core.learning.problem import Problem
from hdag_core.learning.solvers import Solution, one_vs_rest
from hdag_core.matrices.comparison import Comparison
from hdag_core.matrices.in_memory import gram
from hdag_core.runtime import report

FIRST_SAMPLE = 12_000
OF_EACH_CLASS = 50  # at least, in the sample and on each side of a margin


@dataclass(frozen=True)
class ScreeningLearner(Learner):
    """A model of a sample scores all examples. Each class is then trained on those that it found hard."""

    most: int  # examples in one matrix
    scheduler: str | None

    def model(self, problem: Problem) -> Model:
        if problem.task != "classification":
            message = f"the method 'screened' is for classification, not {problem.task}; choose another"
            raise InputError(message, ("method",))
        classes, costs = problem.targets, problem.costs
        sample = _some(classes, min(self.most, FIRST_SAMPLE))
        first = one_vs_rest(self._gram(sample), classes[sample], problem.outputs, costs[sample])
        scores = self._scores(sample, first)
        solution = Solution(np.zeros(scores.shape), np.zeros(problem.outputs))
        for output in [1] if problem.outputs == 2 else range(problem.outputs):
            report("training", output, problem.outputs)
            sides = (classes == output).astype(np.int64)
            # Support vectors grow more slowly than the examples do, so this leaves room to spare.
            expected = np.count_nonzero(first.coefficients[:, output]) * len(problem) // len(sample)
            hard = _some(sides, expected, np.argsort((2 * sides - 1) * scores[:, output], kind="stable"))
            # If they do not fit, a fair share of them: the very hardest are often wrongly labelled.
            chosen = hard[_some(sides[hard], self.most)]
            solved = one_vs_rest(self._gram(chosen), sides[chosen], 2, costs[chosen])
            columns, side = ([0, 1], [0, 1]) if problem.outputs == 2 else ([output], [1])
            solution.coefficients[np.ix_(chosen, columns)] = solved.coefficients[:, side]
            solution.bias[columns] = solved.bias[side]
        return self._support_model(problem, solution)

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


def _some(classes: Ints, count: int, order: Ints | None = None) -> Ints:
    """The first `count` examples in this order or a random one, but with a few of every class among them."""
    order = shuffler(0).permutation(len(classes)) if order is None else order
    groups = members_of(classes[order])
    each = min(OF_EACH_CLASS, max(1, count // (2 * len(groups))))
    later = np.ones(len(order), np.bool_)
    later[np.concatenate([members[:each] for members in groups])] = False
    return np.sort(order[np.argsort(later, kind="stable")[: max(count, len(groups))]])
