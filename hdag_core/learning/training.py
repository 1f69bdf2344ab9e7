"""From labelled inputs to a model."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from hdag_core.errors import InputError, located
from hdag_core.kernels.base import KernelLike, kernel_from_spec
from hdag_core.learning.auto.trainer import goal_for, trainer_for
from hdag_core.learning.calibration import Calibration
from hdag_core.learning.class_notes import class_notes
from hdag_core.learning.folds import splits
from hdag_core.learning.measuring import FOLDS, HeldOut
from hdag_core.learning.methods.trainer import Trainer
from hdag_core.learning.model import Model
from hdag_core.learning.options import TrainingOptions
from hdag_core.learning.tasks.base import Goal
from hdag_core.options import takes
from hdag_core.runtime import note, with_workers
from hdag_core.structures.inputs import InputLike, parse_inputs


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

    The kernel "auto" chooses its terms and, unless one is given, C. With it or with `folds`, the model's
    `training["quality"]` says how well it did on examples that were held out.
    """
    with located("kernel"):
        kernel = kernel_from_spec(kernel)
    with located("inputs"):
        structures = parse_inputs(inputs)
    goal = Goal.of(labels, options["task"], options["C"], options["class_weight"], groups, options["epsilon"])
    goal.check_count(len(structures))
    goal = goal_for(kernel, goal, options["epsilon"])
    for remark in class_notes(goal):
        note(remark)
    trainer = trainer_for(kernel, structures, options, options["C"])
    with with_workers(options["workers"]):
        return finished_model(trainer, goal, options["probabilities"], options["folds"])


def finished_model(
    trainer: Trainer, goal: Goal, probabilities: bool = False, folds: int | None = None
) -> Model:
    """With all that comes from held-out scores: its thresholds, its probabilities and its quality."""
    if probabilities and not goal.task.exclusive:
        message = f"probabilities are for classification, not {goal.task.name}; leave them out"
        raise InputError(message, ("probabilities",))
    if (probabilities or goal.task.has_thresholds) and not goal.groups.any():
        found = f"{'probabilities' if probabilities else 'thresholds'} come from groups that are held out"
        raise InputError(
            f"{found}, and there is only one; leave groups out",
            ("probabilities" if probabilities else "groups",),
        )
    if folds is not None:
        splits(goal, folds, seed=0)  # a wrong number is refused before the work
    settled, goal = trainer.settled(goal)
    is_measured = folds is not None or (settled is not trainer and len(np.unique(goal.groups)) >= FOLDS)
    if not (is_measured or probabilities or goal.task.has_thresholds):
        return settled.model(goal)
    held = HeldOut.of(settled.fold_scores, goal, folds)
    model = settled.model(goal)
    # Class weights move the boundary on purpose, and offsets take that out of the probabilities again.
    with_offsets = goal.class_weight is not None
    return replace(
        model,
        bias=model.bias - held.thresholds(),
        calibration=Calibration.fit(held.scores, held.truth.targets, with_offsets) if probabilities else None,
        training={**model.training, **({"quality": held.quality(trainer.inputs)} if is_measured else {})},
    )
