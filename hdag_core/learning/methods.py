"""The choice of a training method, and training on folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.engine.batch import matrix
from hdag_core.errors import located
from hdag_core.kernels.base import Kernel
from hdag_core.lazy import lazy
from hdag_core.learning.folds import Split
from hdag_core.learning.model import Model
from hdag_core.learning.problem import Problem
from hdag_core.learning.training import support_model
from hdag_core.structures.base import Structure

Method = Literal["auto", "matrix", "linear", "nystrom"]


@dataclass(frozen=True)
class Trainer:
    kernel: Kernel
    inputs: Sequence[Structure]
    method_used = "matrix"

    @classmethod
    def of(cls, kernel: Kernel, inputs: Sequence[Structure], *_: Any) -> Self:
        return cls(kernel, inputs)

    @lazy
    def fitted(self) -> Kernel:
        with located("inputs"):
            return self.kernel.fit(self.inputs)

    @lazy
    def gram(self) -> Floats:
        fitted = self.fitted
        with located("inputs"):
            batch = fitted.read(self.inputs)
        return matrix(batch, batch)

    def model(self, problem: Problem) -> Model:
        return support_model(self.fitted, self.inputs, problem, problem.solve(self.gram))

    def fold_scores(self, problems: Sequence[Problem], splits: Sequence[Split]) -> Floats:
        if self.fitted is self.kernel:
            return gram_fold_scores(self.gram, problems, splits)
        scores = np.zeros((len(problems), len(self.inputs), problems[0].outputs))
        for split in splits:
            kernel = self.kernel.fit([self.inputs[index] for index in split[0]])
            scores += gram_fold_scores(replace(self, kernel=kernel).gram, problems, [split])
        return scores


def gram_fold_scores(gram: Floats, problems: Sequence[Problem], splits: Sequence[Split]) -> Floats:
    """For each problem, each held-out example's decision values."""
    scores = np.zeros((len(problems), len(gram), problems[0].outputs))
    for training, held in splits:
        inner, cross = gram[np.ix_(training, training)], gram[np.ix_(held, training)]
        for index, problem in enumerate(problems):
            scores[index, held] = problem.subset(training).solve(inner).scores(cross)
    return scores
