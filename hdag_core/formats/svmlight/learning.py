"""Training as `svm_learn` does it."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, compiled
from hdag_core.engine.batch import Batch, matrix
from hdag_core.errors import InputError, LimitError, located
from hdag_core.formats.svmlight.data import trees_of, vectors_of
from hdag_core.formats.svmlight.flags import Flags, kernel_of, reads_trees, reads_vectors
from hdag_core.formats.svmlight.model import SVMLightModel
from hdag_core.kernels.base import Kernel
from hdag_core.learning.solvers.matrix import TOLERANCE, Solution, without_bias
from hdag_core.learning.tasks.base import Goal
from hdag_core.runtime import report
from hdag_core.structures.base import Structure
from hdag_core.structures.views import Views
from hdag_core.workers.arrays import shareable

EXAMPLES_AT_ONCE = 12_000  # a matrix of 1.2 GB
ROUNDS_THAT_DROP = 20


def learn(inputs: Sequence[Structure], targets: Sequence[float], flags: Flags) -> SVMLightModel:
    """The model. Its flags hold the cost that was used."""
    _check_parts(inputs, flags)
    if flags["z"] == "r" and flags["j"] != 1:
        raise InputError("-j weighs the positives of a classification; leave it out under -z r")
    if flags["z"] == "c" and 0 in targets:
        raise InputError(
            "the target is 0, which asks the tool for transduction; write the classes as 1 and -1",
            ("labels", targets.index(0)),
        )
    kernel = kernel_of(flags)
    with located("inputs"):
        batch = kernel.read(inputs)
        cost = flags["c"] or _default_cost(batch, kernel.read([Views(views={})]))
    if flags["z"] == "r":
        goal = Goal.of(targets, "regression", cost, epsilon=flags["w"])
    else:
        goal = Goal.of([1 if target > 0 else -1 for target in targets], C=cost, class_weight={1: flags["j"]})
    chosen, solution = _solve(kernel, inputs, batch, goal, flags)
    kept = np.flatnonzero(solution.coefficients[:, -1])
    return SVMLightModel(
        flags={**flags, "c": cost},
        support=tuple(inputs[index] for index in chosen[kept]),
        coefficients=solution.coefficients[kept, -1],
        threshold=0.0 - float(solution.bias[-1]),
        examples=len(inputs),
    )


def _solve(
    kernel: Kernel, inputs: Sequence[Structure], batch: Batch, goal: Goal, flags: Flags
) -> tuple[Ints, Solution]:
    """Some of the examples, and their solution, which is also that of all.

    A large goal is solved on a sample. Its support vectors then join the examples that it fits worst,
    until it fits all those outside. So the memory follows the support vectors, and the result is exact.
    """

    def read(indexes: Ints) -> Batch:
        return batch if len(indexes) == len(inputs) else kernel.read([inputs[index] for index in indexes])

    chosen = np.sort(np.random.default_rng(0).permutation(len(inputs))[:EXAMPLES_AT_ONCE])
    for done in count():
        part, members = goal.subset(chosen), read(chosen)
        solution = (Goal.solve if flags["b"] else _WITHOUT_BIAS[flags["z"]])(
            part, matrix(members, members, shareable)
        )
        if len(chosen) == len(inputs):
            break
        values = members.scorer(solution.coefficients[:, -1:])(batch)[:, 0] + solution.bias[-1]
        if flags["z"] == "r":
            losses = np.abs(values - goal.targets) - goal.epsilon
        else:
            losses = 1 - np.where(goal.targets == 1, values, -values)
        losses[chosen] = 0
        worst = np.argsort(-losses)[: np.count_nonzero(losses > TOLERANCE)]
        if not len(worst):
            break
        if done < ROUNDS_THAT_DROP:  # after these the set only grows, so the loop must end
            chosen = chosen[solution.coefficients[:, -1] != 0]
        chosen = np.union1d(chosen, worst[: max(EXAMPLES_AT_ONCE - len(chosen), EXAMPLES_AT_ONCE // 4)])
    return chosen, solution


def _check_parts(inputs: Sequence[Structure], flags: Flags) -> None:
    """Refuse flags under which the kernel would see nothing."""
    has_trees = any(tree.labels for example in inputs for tree in trees_of(example))
    has_vectors = any(any(vectors_of(example)) for example in inputs)
    if flags["t"] != 5 and not any(any(vectors_of(example)[:1]) for example in inputs):
        fault = f"-t {flags['t']} reads each example's first vector, and none has one; give -t 5 for trees"
    elif reads_trees(flags) and not has_trees and (flags["C"] != "+" or not has_vectors):
        fault = f"-C {flags['C']} reads trees, and no example has one; give -C V for vectors"
    elif reads_vectors(flags) and not has_vectors and flags["C"] != "+":
        fault = f"-C {flags['C']} reads vectors, and no example has one; give -C T for trees"
    else:
        return
    raise InputError(fault, ("inputs",))


def _default_cost(batch: Batch, empty: Batch) -> float:
    """1 / r², where r is the examples' mean distance from an empty example."""
    squares = batch.diag - 2 * matrix(batch, empty)[:, 0] + empty.diag[0]
    radius = float(np.sqrt(np.maximum(squares, 0)).mean())
    if not 1e-6 <= radius < 1e100:
        raise InputError("these kernel values give no default cost; check the flags, or set one with -c")
    return 1 / radius**2


def _classify_without_bias(goal: Goal, gram: Floats) -> Solution:
    examples, positive = np.arange(len(goal)), goal.targets == 1
    return without_bias(gram, np.where(positive, examples, -1), np.where(positive, -1, examples), goal.costs)


def _regress_without_bias(goal: Goal, gram: Floats) -> Solution:
    costs = goal.costs
    coefficients, errors, rounds = np.zeros(len(gram)), -goal.targets, 10_000
    for done in range(rounds):
        report("training", done, rounds)
        if _descend(gram, costs, goal.epsilon, coefficients, errors) < TOLERANCE / 10:
            return Solution(coefficients[:, None], np.zeros(1))
    raise LimitError("the solver did not converge; lower -c, or normalise with -N 3")


_WITHOUT_BIAS = {"c": _classify_without_bias, "r": _regress_without_bias}


@compiled
def _descend(gram: Floats, costs: Floats, tube: float, coefficients: Floats, errors: Floats) -> float:
    """One round of coordinate descent on β·Kβ / 2 - y·β + tube |β|. Returns the largest move of a value."""
    largest = 0.0
    for index in range(len(gram)):
        curvature = max(gram[index, index], 1e-12)
        free = coefficients[index] - errors[index] / curvature
        size = min(max(abs(free) - tube / curvature, 0.0), costs[index])
        change = (size if free > 0 else -size) - coefficients[index]
        if change != 0:
            coefficients[index] += change
            largest = max(largest, abs(change) * curvature)
            for other in range(len(gram)):
                errors[other] += change * gram[index, other]
    return largest
