"""The training methods. Each does its work on the inputs once, and then gives a model for any labels or C."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.kernels.base import Kernel
from hdag_core.learning.methods.listing import Listing
from hdag_core.learning.methods.nystrom import Projection
from hdag_core.learning.model import Model
from hdag_core.learning.model_file import entries_as_large_as
from hdag_core.learning.solvers.linear import Vectors, announce_training
from hdag_core.learning.solvers.matrix import Solution
from hdag_core.learning.tasks.base import Goal
from hdag_core.runtime import announce
from hdag_core.structures.base import Structure


@dataclass(frozen=True)
class Learner(ABC):
    kernel: Kernel
    inputs: Sequence[Structure]
    method: str

    @abstractmethod
    def model(self, goal: Goal) -> Model: ...

    def _model(self, goal: Goal, support: Ints, solution: Solution, **fields: Any) -> Model:
        return Model(
            kernel=self.kernel,
            task=goal.task.name,
            classes=goal.classes,
            bias=solution.bias,
            support=tuple(self.inputs[index] for index in support),
            coefficients=solution.coefficients[support],
            support_labels=goal.labels(support),
            training={
                "method": self.method,
                "examples": len(goal),
                "C": goal.C,
                "resources": self.kernel.all_resources(),
            },
            **fields,
        )

    def _support_model(self, goal: Goal, solution: Solution) -> Model:
        return self._model(goal, np.flatnonzero(solution.coefficients.any(axis=1)), solution)


@dataclass(frozen=True)
class MatrixLearner(Learner):
    gram: Floats

    def model(self, goal: Goal) -> Model:
        return self._support_model(goal, goal.solve(self.gram))


@dataclass(frozen=True)
class LinearLearner(Learner):
    """On listed features, on a projection, or on both: `listed_terms` of a sum, and its other terms."""

    listing: Listing | None = None
    projection: Projection | None = None
    listed_terms: tuple[int, ...] = ()

    def model(self, goal: Goal) -> Model:
        listing, projection = self.listing, self.projection
        vectors = Vectors(listing.matrix if listing else None, projection.vectors if projection else None)
        # Each is held up to three times: as it is solved, for the support, and on the way to a file.
        cells = goal.outputs * (len(goal) + vectors.dense.shape[1])
        announce("holding the coefficients", 0.0, 3 * 8.0 * cells)
        announce_training(vectors, goal.outputs)
        listed = Solution(np.zeros((len(goal), goal.outputs)), np.zeros(goal.outputs))
        projected = np.zeros((vectors.dense.shape[1], goal.outputs))
        for output, (weights, bias) in enumerate(goal.task.machines(goal, vectors)):
            sparse, projected[:, output] = np.split(weights, [vectors.sparse.shape[1]])
            listed.bias[output] = bias
            if listing:
                listed.coefficients[:, output] = listing.coefficients(sparse)
        table = None
        if listing:
            # A model has one set of coefficients, so beside landmarks the listed terms must be a table.
            table = listing.table(listed.coefficients, math.inf if projection else self._worth(listed))
            if table is None:
                return self._support_model(goal, listed)
        solution, support = Solution(np.zeros(listed.coefficients.shape), listed.bias), np.zeros(0, np.int64)
        if projection:
            support = np.sort(projection.landmarks)
            solution.coefficients[projection.landmarks], shift = projection.by_landmark(projected)
            solution.bias[:] += shift
        if listing and table is not None:
            # Keys are hashes. Only an input that holds a feature can give it a name.
            support = np.union1d(support, listing.holders(table))
        return self._model(goal, support, solution, weights=table, listed_terms=self.listed_terms)

    def _worth(self, solution: Solution) -> float:
        """How many entries a table may have, and still be smaller than the support inputs."""
        support = list(compress(self.inputs, np.count_nonzero(solution.coefficients, axis=1)))
        return entries_as_large_as(support, len(solution.bias))
