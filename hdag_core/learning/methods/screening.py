"""The exact kernel on more examples than a matrix can hold, by solving only on those near each margin."""

from dataclasses import dataclass

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError, located, renumbered
from hdag_core.learning.labels import members_of
from hdag_core.learning.methods.learners import Learner
from hdag_core.learning.model import INPUTS_AT_ONCE, Model
from hdag_core.learning.seeds import shuffler
from hdag_core.learning.solvers.matrix import Solution, one_vs_rest
from hdag_core.learning.tasks.base import Goal
from hdag_core.matrices.comparison import Comparison
from hdag_core.matrices.in_memory import training_gram
from hdag_core.runtime import announce, report, spans

FIRST_SAMPLE = 12_000
OF_EACH_CLASS = 50  # at least, in the sample and on each side of a margin
MOST_ROUNDS = 3
PROBE = 2000  # examples that show whether another round is worth scoring them all
NEGLIGIBLE = 0.02  # the left-out examples' shortfall from the margin, for each support vector


@dataclass(frozen=True)
class ScreeningLearner(Learner):
    """A model of a sample scores all examples. Each class is then trained on those that it found hard.

    A class whose new model fails the examples that were left out is trained again, with those.
    """

    most: int  # examples in one matrix
    scheduler: str | None

    def model(self, goal: Goal) -> Model:
        if not goal.task.exclusive:
            message = f"the method 'screened' is for classification, not {goal.task.name}; choose another"
            raise InputError(message, ("method",))
        count, classes = len(goal), goal.targets
        sample = _some(classes, min(self.most, FIRST_SAMPLE))
        solution = self._of_sample(goal, sample)
        # Support vectors grow more slowly than the examples do, so this leaves room to spare.
        sizes = np.count_nonzero(solution.coefficients, axis=0) * count // len(sample)
        unsettled = np.arange(1 if goal.outputs == 2 else 0, goal.outputs)  # two classes are one problem
        for _ in range(MOST_ROUNDS if len(sample) < count else 0):
            margins = self._margins(solution, classes, np.arange(count), unsettled)
            for done, output in enumerate(unsettled.tolist()):
                report("training", done, len(unsettled))
                self._retrain(goal, solution, output, margins[:, done], sizes[output])
            # A class that has filled the memory can take in no more.
            has_room = np.count_nonzero(solution.coefficients[:, unsettled], axis=0) < 0.95 * self.most
            unsettled = self._failing(solution, classes, unsettled[has_room])
            if not len(unsettled):
                break
        return self._support_model(goal, solution)

    def landmarks(self, goal: Goal) -> Ints:
        """`most` examples for Nyström's method, drawn by how likely each is to be a support vector."""
        count, classes = len(goal), goal.targets
        if not goal.task.exclusive or not goal.outputs < self.most < count:
            return shuffler(0).permutation(count)[: self.most]
        sample = _some(classes, self.most)
        solution = self._of_sample(goal, sample)
        margins = self._margins(solution, classes, np.arange(count), np.arange(goal.outputs))
        odds = np.maximum(1 - margins, 0).sum(axis=1)
        # The sample's own examples were fitted, so their coefficients tell how hard they are.
        pulls = np.abs(solution.coefficients[sample]).sum(axis=1)
        odds[sample] = pulls * np.delete(odds, sample).mean() / (pulls.mean() or 1)
        return np.argsort(shuffler(1).exponential(size=count) / (odds + 1e-3))[: self.most]

    def _of_sample(self, goal: Goal, sample: Ints) -> Solution:
        announce("holding the scores", 0.0, 40.0 * len(goal) * goal.outputs)
        solved = one_vs_rest(self._gram(sample), goal.targets[sample], goal.outputs, goal.costs[sample])
        coefficients = np.zeros((len(goal), goal.outputs))
        coefficients[sample] = solved.coefficients
        return Solution(coefficients, solved.bias)

    def _retrain(self, goal: Goal, solution: Solution, output: int, margins: Floats, size: int) -> None:
        sides = (goal.targets == output).astype(np.int64)
        # Support vectors come first. The other examples that fall short follow in random order, in case not
        # all fit: the very hardest are often wrongly labelled. The rest come by their distance.
        turns = np.where(margins < 1, shuffler(0).random(len(margins)), margins)
        turns[solution.coefficients[:, output] != 0] = -1
        size = min(max(size, int((turns < 1).sum())), self.most)
        chosen = _some(sides, size, np.argsort(turns, kind="stable"))
        solved = one_vs_rest(self._gram(chosen), sides[chosen], 2, goal.costs[chosen])
        columns, side = ([0, 1], [0, 1]) if goal.outputs == 2 else ([output], [1])
        solution.coefficients[:, columns] = 0
        solution.coefficients[chosen[:, None], columns] = solved.coefficients[:, side]
        solution.bias[columns] = solved.bias[side]

    def _failing(self, solution: Solution, classes: Ints, outputs: Ints) -> Ints:
        if not len(outputs):
            return outputs
        probe = np.sort(shuffler(1).permutation(len(classes))[:PROBE])
        supporting = solution.coefficients[:, outputs] != 0
        shortfalls = np.maximum(1 - self._margins(solution, classes, probe, outputs), 0) * ~supporting[probe]
        return outputs.compress(shortfalls.mean(axis=0) > NEGLIGIBLE * supporting.mean(axis=0))

    def _gram(self, chosen: Ints) -> Floats:
        with located("inputs"), renumbered(chosen, "rows"):
            return training_gram(
                self.kernel, [self.inputs[index] for index in chosen], scheduler=self.scheduler
            )

    def _margins(self, solution: Solution, classes: Ints, examples: Ints, outputs: Ints) -> Floats:
        """The examples' scores for these outputs, with the sign that makes a right one positive."""
        kept = np.flatnonzero(solution.coefficients[:, outputs].any(axis=1))
        coefficients = solution.coefficients[np.ix_(kept, outputs)]
        scores = np.tile(solution.bias[outputs], (len(examples), 1))
        rows, columns = ([self.inputs[index] for index in side] for side in (examples, kept))
        with located("inputs"):
            if self.scheduler is None and columns:  # a scorer can fold the sum
                scorer = self.kernel.read(columns).scorer(coefficients)
                for start, stop in spans(len(rows), INPUTS_AT_ONCE):
                    with renumbered(examples[start:stop]):
                        scores[start:stop] += scorer(self.kernel.read(rows[start:stop]))
            else:
                with renumbered(examples, "rows"):
                    for start, stop, band in Comparison(self.kernel, rows, columns).bands(0, self.scheduler):
                        scores[start:stop] += band @ coefficients
        return np.where(classes[examples, None] == outputs, scores, -scores)


def _some(classes: Ints, count: int, order: Ints | None = None) -> Ints:
    """The first `count` examples in this order or a random one, but with a few of every class among them."""
    order = shuffler(0).permutation(len(classes)) if order is None else order
    groups = members_of(classes[order])
    each = min(OF_EACH_CLASS, max(1, count // (2 * len(groups))))
    later = np.ones(len(order), np.bool_)
    later[np.concatenate([members[:each] for members in groups])] = False
    return np.sort(order[np.argsort(later, kind="stable")[: max(count, len(groups))]])
