"""From labelled inputs to a model."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from hdag_core.errors import InputError, located
from hdag_core.kernels.base import KernelLike, kernel_from_spec
from hdag_core.learning.calibration import Calibration
from hdag_core.learning.folds import splits
from hdag_core.learning.goal import Goal, Task
from hdag_core.learning.labels import ClassWeight
from hdag_core.learning.methods.trainer import Method, Trainer
from hdag_core.learning.model import Model
from hdag_core.runtime import with_workers
from hdag_core.structures.inputs import InputLike, parse_inputs

CALIBRATION_FOLDS = 5
ENOUGH_HELD_OUT = 2000


def train(
    inputs: Iterable[InputLike],
    labels: Iterable[Any],
    kernel: KernelLike = None,
    *,
    C: float = 10.0,
    class_weight: ClassWeight = None,
    task: Task = "classification",
    groups: Iterable[Any] | None = None,
    epsilon: float = 0.1,
    probabilities: bool = False,
    method: Method = "auto",
    memory: float | str | None = None,
    landmarks: int | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Model:
    """Train a support vector machine.

    >>> texts = ["who is it", "who was she", "where is it", "where was she"]
    >>> model = train(texts, ["who", "who", "where", "where"])
    >>> model.classify(["who is she"])[0].label
    'who'

    `class_weight` is "balanced", or each label's factor on C. Regression ignores errors up to `epsilon`.
    Ranking learns to put the higher labels of each group first. `memory` ("4GB") decides the method;
    docs/scale.md describes each. `scheduler` is the address of a Dask cluster for the kernel's values.
    """
    with located("kernel"):
        kernel = kernel_from_spec(kernel)
    with located("inputs"):
        structures = parse_inputs(inputs)
    goal = Goal.of(labels, task, C, class_weight, groups, epsilon)
    goal.check_count(len(structures))
    trainer = Trainer.of(kernel, structures, method, memory, landmarks, scheduler)
    with with_workers(workers):
        calibration = _calibration(trainer, goal) if probabilities else None
        return replace(trainer.model(goal), calibration=calibration)


def _calibration(trainer: Trainer, goal: Goal) -> Calibration:
    """From held-out scores: a model is far too sure of the examples that it was trained on."""
    if goal.task != "classification":
        message = f"probabilities are for classification, not {goal.task}; leave them out"
        raise InputError(message, ("probabilities",))
    groups = int(goal.groups.max()) + 1
    if groups < 2:
        message = "probabilities come from groups that are held out, and there is only one; leave groups out"
        raise InputError(message, ("probabilities",))
    folds = splits(goal, min(CALIBRATION_FOLDS, groups), seed=0)
    folds = folds[: np.searchsorted(np.cumsum([len(held) for _, held in folds]), ENOUGH_HELD_OUT) + 1]
    held = np.concatenate([held for _, held in folds])
    scores, _ = trainer.fold_scores([goal], folds)
    # Class weights move the boundary on purpose, and offsets take that out of the probabilities again.
    return Calibration.fit(scores[0, held], goal.targets[held], goal.class_weight is not None)
