"""The training methods. Each does its work on the inputs once, and then gives a model for any labels or C."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, offsets_of
from hdag_core.engine.features.vectors import Features
from hdag_core.kernels.base import Kernel
from hdag_core.learning.methods.listing import Listing
from hdag_core.learning.methods.nystrom import Projection
from hdag_core.learning.model import Model
from hdag_core.learning.solvers.linear import Vectors, announce_training
from hdag_core.learning.solvers.matrix import Solution
from hdag_core.learning.tasks.base import Goal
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
        by_key, of_projection, biases = [], [], []
        announce_training(vectors, goal.outputs)
        for weights, bias in goal.task.machines(goal, vectors):
            sparse, dense = np.split(weights, [vectors.sparse.shape[1]])
            if listing:
                by_key.append(listing.by_key(sparse))
            of_projection.append(dense.copy())  # a view would keep all the weights alive
            biases.append(bias)
        solution = Solution(np.zeros((len(goal), goal.outputs)), np.array(biases))
        support, table = np.zeros(0, np.int64), None
        if projection:
            support = np.sort(projection.landmarks)
            coefficients, shift = projection.by_landmark(np.stack(of_projection, axis=1))
            solution.coefficients[projection.landmarks] = coefficients
            solution.bias[:] += shift
        if listing:
            keys, values = zip(*by_key, strict=True)
            table = Features(offsets_of(list(map(len, keys))), np.concatenate(keys), np.concatenate(values))
            # Keys are hashes. Only an input that holds a feature can give it a name.
            support = np.union1d(support, listing.holders(table))
        return self._model(goal, support, solution, weights=table, listed_terms=self.listed_terms)
