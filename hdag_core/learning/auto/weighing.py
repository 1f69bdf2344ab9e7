"""Weights for a sum of kernels, by the held-out scores of kernel ridge regression.

One inverse gives the score that each example would get if its group were left out. One more product gives the
slope of a loss on those scores for all the weights. The ridge is the weight of one more term, the identity.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Singles
from hdag_core.learning.labels import members_of
from hdag_core.learning.tasks.base import Goal
from hdag_core.runtime import announce, one_blas_thread, report

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RIDGE, RIDGES = 0.3, (0.02, 10.0)  # the first try, and the range, for terms whose weights add up to 1
ROUNDS, FIRST_STEP = 8, 0.3
EVENNESS = 5.0  # a pull towards equal weights, which a few hundred examples overcome
SLIGHT = 0.04  # a term with less weight is not worth its time
STEP = "weighing the terms"


class Ridge:
    """The model for one sum of matrices. The constant 1 that is added to the sum stands for a bias."""

    def __init__(
        self, grams: Sequence[Singles], weights: Floats, ridge: float, aims: Floats, groups: list[Ints]
    ) -> None:
        from scipy.linalg.lapack import spotrf, spotri

        total = np.ones_like(grams[0])
        for weight, gram in zip(weights, grams, strict=True):
            if weight:
                total += np.float32(weight) * gram
        total.flat[:: len(total) + 1] += ridge
        factor, failed = spotrf(total.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError
        upper = spotri(factor, overwrite_c=True)[0]
        self.inverse: Singles = upper + upper.T
        self.inverse.flat[:: len(total) + 1] /= 2
        self.groups = groups
        self.coefficients = self.inverse @ (aims - aims.mean(axis=0)).astype(np.float32)
        self.blocks = self._by_group(lambda own: np.linalg.inv(self.inverse[own[:, None], own]))
        self.residuals = self.blocks @ self.coefficients
        self.held_out: Floats = aims - self.residuals

    def slopes(self, by_score: Floats) -> Singles:
        """Of a loss for each cell of the sum, given its slopes for the held-out scores."""
        pulls = self.blocks @ by_score.astype(np.float32)
        within = self._by_group(lambda own: pulls[own] @ self.residuals[own].T)
        return np.asarray(self.inverse @ (pulls @ self.coefficients.T - within @ self.inverse))

    def _by_group(self, block: Callable[[Ints], np.ndarray]) -> "csr_array":
        from scipy.sparse import csr_array

        values = np.concatenate([block(own).ravel() for own in self.groups])
        rows = np.concatenate([own.repeat(len(own)) for own in self.groups])
        columns = np.concatenate([own for own in self.groups for _ in own])
        return csr_array((values, (rows, columns)), shape=self.inverse.shape)


class Weighing(NamedTuple):
    weights: Floats  # they add up to 1
    ridge: float
    alone: list[Floats]  # each term's own held-out scores
    together: Floats


class _Enough(Exception):
    """L-BFGS would finish a line search past its own limit."""


def weigh(grams: Sequence[Singles], goal: Goal) -> Weighing:
    """The matrices have a mean diagonal of 1."""
    from scipy.optimize import minimize

    count, terms = len(goal), len(grams)
    each = 1e-11 * count**3 + 2e-9 * count**2 * terms + 3e-5 * count
    announce(STEP, each * (terms + 3 * ROUNDS), 20.0 * count**2 + 60.0 * count * goal.outputs * terms)
    aims, groups = goal.task.aims(goal), members_of(goal.groups)
    groups = groups if len(groups) > 2 else members_of(np.arange(count))
    tried: list[tuple[float, Floats, float, Floats]] = []
    scale = 0.0  # of the loss, since the first step is as long as the slopes are steep

    def loss(parameters: Floats) -> tuple[float, Floats]:
        nonlocal scale
        if len(tried) == ROUNDS:
            raise _Enough
        report(STEP, terms + len(tried), terms + ROUNDS)
        sizes, ridge = parameters[:-1] ** 2 + 1e-9, float(np.exp(4 * parameters[-1]))
        weights = sizes / sizes.sum()
        model = Ridge(grams, weights, ridge, aims, groups)
        value, by_score = goal.task.loss(goal, model.held_out)
        by_cell = model.slopes(by_score)
        value += EVENNESS * float(weights @ weights)
        by_weight = np.array([np.vdot(by_cell, gram) for gram in grams]) + 2 * EVENNESS * weights
        by_size = (by_weight - by_weight @ weights) / sizes.sum()
        tried.append((value, weights, ridge, model.held_out))
        slopes = np.append(2 * parameters[:-1] * by_size, 4 * ridge * by_cell.trace())
        scale = scale or FIRST_STEP / (float(np.linalg.norm(slopes)) or 1.0)
        return scale * value, scale * slopes

    with one_blas_thread():  # or the rounding, and so the model, would depend on the machine's cores
        alone = []
        for index, gram in enumerate(grams):
            report(STEP, index, terms + ROUNDS)
            alone.append(Ridge([gram], np.ones(1), RIDGE, aims, groups).held_out)
        start = np.append(np.full(terms, terms**-0.5), np.log(RIDGE) / 4)
        bounds = [*[(0.0, 2.0)] * terms, tuple(np.log(RIDGES) / 4)]
        with suppress(_Enough):
            minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B")
    _, weights, ridge, together = min(tried, key=lambda found: found[0])
    weights = np.where(weights >= min(SLIGHT, weights.max()), weights, 0.0)
    return Weighing(weights / weights.sum(), ridge, alone, together)
