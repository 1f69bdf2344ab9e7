"""From labelled inputs to a model."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hdag_core.engine.batch import matrix
from hdag_core.errors import InputError, located
from hdag_core.kernels.base import Kernel, KernelLike, kernel_from_spec
from hdag_core.learning.model import Model
from hdag_core.learning.problem import ClassWeight, Problem, Task
from hdag_core.learning.solvers import Solution
from hdag_core.runtime import with_workers
from hdag_core.structures.base import Structure
from hdag_core.structures.inputs import InputLike, parse_inputs


def train(
    inputs: Iterable[InputLike],
    labels: Iterable[Any],
    kernel: KernelLike = None,
    *,
    C: float = 10.0,
    class_weight: ClassWeight = None,
    task: Task = "classification",
    groups: Sequence[Any] | None = None,
    epsilon: float = 0.1,
    workers: int | None = None,
) -> Model:
    """Train a support vector machine.

    >>> texts = ["who is it", "who was she", "where is it", "where was she"]
    >>> model = train(texts, ["who", "who", "where", "where"])
    >>> model.classify(["who is she"])[0].label
    'who'

    `class_weight` is "balanced", or each label's factor on C. Regression ignores errors up to `epsilon`.
    Ranking learns to put the higher labels of each group first.
    """
    with located("kernel"):
        kernel = kernel_from_spec(kernel)
    with located("inputs"):
        structures = parse_inputs(inputs)
    problem = Problem.of(list(labels), task, C, class_weight, groups, epsilon)
    if len(structures) != len(problem):
        raise InputError(
            f"{len(problem)} labels for {len(structures)} inputs; give one for each", ("labels",)
        )
    with with_workers(workers):
        with located("inputs"):
            kernel = kernel.fit(structures)
            batch = kernel.read(structures)
        return support_model(kernel, structures, problem, problem.solve(matrix(batch, batch)))


def support_model(kernel: Kernel, inputs: Sequence[Structure], problem: Problem, solution: Solution) -> Model:
    """The model that keeps the inputs whose coefficients are not all zero."""
    kept = np.flatnonzero(solution.coefficients.any(axis=1))
    targets = problem.targets[kept].tolist()
    return Model(
        kernel=kernel,
        task=problem.task,
        classes=problem.classes,
        bias=solution.bias,
        support=tuple(inputs[index] for index in kept),
        coefficients=solution.coefficients[kept],
        support_labels=tuple([problem.classes[target] for target in targets] if problem.classes else targets),
        training=training_record(kernel, problem, "exact"),
    )


def training_record(kernel: Kernel, problem: Problem, method: str) -> dict[str, Any]:
    resources = {name: version for part in kernel.walk() for name, version in part.resources().items()}
    return {"method": method, "examples": len(problem), "C": problem.C, "resources": resources}
