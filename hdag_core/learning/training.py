"""From labelled inputs to a model."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from hdag_core.errors import InputError, located
from hdag_core.kernels.base import KernelLike, kernel_from_spec
from hdag_core.learning.calibration import Calibration
from hdag_core.learning.folds import splits
from hdag_core.learning.methods.trainer import Trainer
from hdag_core.learning.model import Model
from hdag_core.learning.options import TrainingOptions
from hdag_core.learning.tasks.base import Goal
from hdag_core.options import takes
from hdag_core.runtime import with_workers
from hdag_core.structures.inputs import InputLike, parse_inputs

CALIBRATION_FOLDS = 5
ENOUGH_HELD_OUT = 2000


@takes(TrainingOptions)
def train(
    inputs: Iterable[InputLike],
    labels: Iterable[Any],
    kernel: KernelLike = None,
    *,
    groups: Iterable[Any] | None = None,
    **options: Unpack[TrainingOptions],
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
    goal = Goal.of(labels, options["task"], options["C"], options["class_weight"], groups, options["epsilon"])
    goal.check_count(len(structures))
    trainer = Trainer.of(kernel, structures, options)
    with with_workers(options["workers"]):
        calibration = _calibration(trainer, goal) if options["probabilities"] else None
        return replace(trainer.model(goal), calibration=calibration)


def _calibration(trainer: Trainer, goal: Goal) -> Calibration:
    """From held-out scores: a model is far too sure of the examples that it was trained on."""
    if not goal.classes:
        message = f"probabilities are for classification, not {goal.task.name}; leave them out"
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
