"""From decision values to probabilities."""

from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.structures.base import Number, Weight


class Calibration(BaseModel):
    """The probabilities are softmax(scale * scores + offsets)."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    scale: Weight
    offsets: tuple[Number, ...]

    @classmethod
    def fit(cls, scores: Floats, classes: Ints, with_offsets: bool) -> Self:
        """The likeliest, given held-out scores. Without offsets, the top score has the top probability."""
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        count, outputs = scores.shape
        # As in Platt's method, a little doubt in the labels keeps the scale finite when all are right.
        targets = np.full(scores.shape, 1 / (count + 2) / (outputs - 1))
        targets[np.arange(count), classes] = 1 - 1 / (count + 2)

        def loss(parameters: Floats) -> tuple[float, Floats]:
            scale, offsets = parameters[0], parameters[1:]
            logs = log_softmax(scale * scores + offsets, axis=1)
            slopes = np.exp(logs) - targets
            # The penalty keeps the offsets of rare classes near 0.
            value = offsets @ offsets / 2 - (targets * logs).sum()
            return value, np.append((slopes * scores).sum(), slopes.sum(axis=0) + offsets)

        bounds = [(1e-3, None), *[(None, None) if with_offsets else (0, 0)] * outputs]
        best = minimize(loss, np.append(1.0, np.zeros(outputs)), jac=True, bounds=bounds, method="L-BFGS-B").x
        return cls(scale=float(best[0]), offsets=tuple(best[1:].tolist()))

    def probabilities(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            logits = np.clip(self.scale * scores + self.offsets, -1e300, 1e300)
        powers = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(powers / powers.sum(axis=1, keepdims=True))
