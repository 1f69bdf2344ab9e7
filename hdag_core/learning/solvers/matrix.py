"""Support vector machines on a finished Gram matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from hdag_core.engine.arrays import Flags, Floats, Ints, compiled
from hdag_core.errors import LimitError
from hdag_core.runtime import announce, report, run_all, spans
from hdag_core.workers.arrays import Lent
from hdag_core.workers.pool import Workers

TOLERANCE = 1e-3
LARGEST_VALUE = 1e30  # libsvm holds kernel values in 32 bits
MOST_STEPS = 2_000_000  # of libsvm
TRIAL_CELLS = 100_000_000  # steps times examples, which take libsvm about a second
CELLS_AT_ONCE = 100_000_000  # pairs times examples, between two looks at whether to stop

SOLVERS = Workers("training")
Fitted = tuple[Floats, float]  # coefficients and bias


@dataclass(frozen=True)
class Solution:
    """The scores are k(inputs, examples) @ coefficients + bias, with a column for each output."""

    coefficients: Floats
    bias: Floats

    def scores(self, kernel_values: Floats) -> Floats:
        return kernel_values @ self.coefficients + self.bias


def one_vs_rest(gram: Floats, classes: Ints, class_count: int, costs: Floats) -> Solution:
    """A machine for each class against all the others. `costs` is each example's C."""
    if class_count == 2:  # two classes are one problem
        solved = binaries(gram, [classes == 1], [costs])
        return Solution(solved.coefficients * [-1, 1], solved.bias * [-1, 1])
    return binaries(gram, classes == np.arange(class_count)[:, None], [costs] * class_count)


def binaries(gram: Floats, positives: "Sequence[Flags] | Flags", costs: Sequence[Floats]) -> Solution:
    """A machine for each set of positive examples, with the costs that go with it."""
    _prepare(gram, len(positives))
    lent = cache(lambda: Lent(gram))

    def binary(output: int) -> Fitted:
        sides = positives[output]
        if sides.all() or not sides.any():  # a fold can lack a rare class
            return np.zeros(len(gram)), 1.0 if sides.any() else -1.0
        return _fit(lent, gram, sides, costs[output], None)

    solved = run_all("training", binary, range(len(positives)))
    return Solution(*(np.stack(part, axis=-1) for part in zip(*solved, strict=True)))


def regression(gram: Floats, targets: Floats, costs: Floats, epsilon: float) -> Solution:
    _prepare(gram, 1)
    coefficients, bias = _fit(lambda: Lent(gram), gram, targets, costs, epsilon)
    return Solution(coefficients[:, None], np.array([bias]))


def without_bias(gram: Floats, above: Ints, below: Ints, costs: Floats) -> Solution:
    """Score each example in `above` at least 1 higher than its partner in `below`, where -1 stands for 0.

    This gives preferences, and classification with no bias term. libsvm does neither.
    """
    _prepare(gram, 1)
    # Each change of a pair's weight costs a row of the matrix, and each round a look at every pair.
    changes = 30 * (len(above) * len(gram)) ** 0.5
    announce("training", 1.5e-9 * changes * len(gram) + 3e-7 * len(above), 40.0 * len(above))
    # The last row of each is for "nothing", index -1.
    coefficients, scores, alphas = np.zeros(len(gram) + 1), np.zeros(len(gram) + 1), np.zeros(len(above))
    shuffler, rounds = np.random.default_rng(0), 10_000
    for done in range(rounds):
        order, worst = shuffler.permutation(len(above)), 0.0
        for start, stop in spans(len(order), max(1, CELLS_AT_ONCE // len(gram))):
            report("training", done, rounds)
            worst = max(
                worst, _descend(gram, above, below, costs, order[start:stop], alphas, coefficients, scores)
            )
        if worst < TOLERANCE:
            return Solution(coefficients[:-1, None], np.zeros(1))
    raise _not_converged()


def check_size(values: Floats) -> None:
    largest = max(values.max(initial=0), -values.min(initial=0))
    if not largest <= LARGEST_VALUE:
        raise LimitError(f"kernel values reach {largest:.3g}, too large to train on; set normalize to true")


def _prepare(gram: Floats, problems: int) -> None:
    # Many classes take little longer than a few, as each has fewer support vectors.
    seconds = 2e-8 * gram.size * problems**0.5 + (1e-3 + 1e-6 * len(gram)) * problems
    announce("training", seconds, min(2e8, 4.0 * gram.size) + 24.0 * len(gram) * problems)
    check_size(gram)


def _fit(
    gram: Callable[[], Lent], values: Floats, targets: np.ndarray, costs: Floats, epsilon: float | None
) -> Fitted:
    """Most problems are solved here within a moment. One that is not is begun again in a worker."""
    steps = max(MOST_STEPS, 200 * len(values))
    trial = min(steps, TRIAL_CELLS // max(len(values), 100))
    fitted = _libsvm(values, targets, costs, epsilon, trial, False) if trial >= len(values) else None
    if fitted is None and trial < steps:
        fitted = SOLVERS.call(_libsvm, gram(), targets, costs, epsilon, steps, True)
    if fitted is None:
        raise _not_converged()
    return fitted


def _libsvm(
    gram: Any, targets: np.ndarray, costs: Floats, epsilon: float | None, steps: int, shrinking: bool
) -> Fitted | None:
    """Regression if there is an epsilon. None if the steps did not suffice. `shrinking` pays in long runs."""
    from sklearn import config_context
    from sklearn.svm import SVC, SVR

    machine = SVC() if epsilon is None else SVR(epsilon=epsilon)
    machine.set_params(kernel="precomputed", tol=TOLERANCE, max_iter=steps, shrinking=shrinking)
    machine.random_state = 0  # or it would draw from NumPy's global generator
    machine._warn_from_fit_status = lambda: None  # the caller deals with it
    with config_context(assume_finite=True):
        machine.fit(np.asarray(gram), targets, sample_weight=costs)
    if machine.fit_status_:
        return None
    coefficients = np.zeros(len(costs))
    coefficients[machine.support_] = machine.dual_coef_[0]
    return coefficients, float(machine.intercept_[0])


def _not_converged() -> LimitError:
    return LimitError("the solver did not converge; lower C, or set normalize to true")


@compiled
def _descend(
    gram: Floats,
    above: Ints,
    below: Ints,
    costs: Floats,
    order: Ints,
    alphas: Floats,
    coefficients: Floats,
    scores: Floats,
) -> float:
    """One round of dual coordinate descent. Returns the largest violation that it met."""
    worst = 0.0
    for index in order:
        high, low = above[index], below[index]
        slope = scores[high] - scores[low] - 1
        if (alphas[index] == 0 and slope >= 0) or (alphas[index] == costs[index] and slope <= 0):
            continue
        worst = max(worst, abs(slope))
        if abs(slope) < TOLERANCE / 2:
            continue
        curvature = (gram[high, high] if high >= 0 else 0.0) + (gram[low, low] if low >= 0 else 0.0)
        curvature -= 2 * gram[high, low] if high >= 0 and low >= 0 else 0.0
        alpha = min(max(alphas[index] - slope / max(curvature, 1e-12), 0.0), costs[index])
        change, alphas[index] = alpha - alphas[index], alpha
        for example, amount in ((high, change), (low, -change)):
            if example >= 0:
                coefficients[example] += amount
                for other in range(len(gram)):
                    scores[other] += amount * gram[example, other]
    return worst
