"""A task is a kind of thing to learn. A goal is a task with the labels, costs and groups to learn from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError, quoted
from hdag_core.learning.calibration import Calibration
from hdag_core.learning.labels import (
    ClassWeight,
    Label,
    class_weights,
    group_numbers,
    is_number,
    numbers,
    plain,
)
from hdag_core.learning.metrics import Measures, Mistake
from hdag_core.learning.model_data import ModelData
from hdag_core.learning.predictions import Cut, Prediction
from hdag_core.learning.solvers.linear import Machine, Vectors
from hdag_core.learning.solvers.matrix import Solution

Answer = dict[str, Any]  # about one input, as JSON data


class Task(ABC):
    """What is said here holds for a task whose labels are numbers, and whose models give one score."""

    name: ClassVar[str]
    has_classes: ClassVar[bool] = False
    exclusive: ClassVar[bool] = False  # whether each input is of exactly one class
    has_label_lists: ClassVar[bool] = False
    has_thresholds: ClassVar[bool] = False
    reads_epsilon: ClassVar[bool] = False
    needs_groups: ClassVar[bool] = False

    # Its labels

    def targets(
        self, labels: Sequence[Any], known: Sequence[Label] = ()
    ) -> tuple[tuple[Label, ...], np.ndarray]:
        """The classes, which follow the `known` ones, and what the solver aims at for each label."""
        return (), numbers(labels, self.name)

    def labels(self, classes: Sequence[Label], targets: np.ndarray) -> list[Any]:
        """The way back from `targets`."""
        return list(self.values(targets[:, None]).tolist())

    def check(self, goal: "Goal") -> None:
        """Refuse what cannot be learned, before any work is done."""
        if goal.class_weight is not None:
            message = f"class_weight is for classification, not {self.name}; leave it out"
            raise InputError(message, ("class_weight",))

    def strata(self, goal: "Goal") -> Ints:
        """Each of these numbers is spread evenly over the folds."""
        return np.zeros(len(goal), np.int64)

    # Its solvers

    @abstractmethod
    def solve(self, goal: "Goal", gram: Floats) -> Solution: ...

    @abstractmethod
    def machines(self, goal: "Goal", vectors: Vectors) -> Iterator[Machine]:
        """On explicit vectors: one for each output, in turn."""

    def thresholds(self, truth: "Goal", scores: Floats) -> Floats:
        """What to take off each output's bias, given held-out scores."""
        return np.zeros(scores.shape[1])

    # What the kernel `auto` goes by

    def aims(self, goal: "Goal") -> Floats:
        """The scores that a perfect model would give."""
        return goal.targets[:, None].astype(np.float64)

    def loss(self, goal: "Goal", scores: Floats) -> tuple[float, Floats]:
        """Minus the log likelihood of the labels, and its slope for each score."""
        return squared_loss(scores - self.aims(goal))

    def cost(self, goal: "Goal", ridge: float) -> float:
        """The C that is about as smooth as this ridge."""
        return float(goal.targets.std() or 1.0) / ridge

    # Its predictions

    def fits(self, classes: Sequence[Label], outputs: int, calibration: Calibration | None) -> bool:
        """Whether a model file with these can be of this task."""
        return (len(classes), outputs, calibration) == (0, 1, None)

    def values(self, scores: Floats) -> Floats:
        return scores[:, 0]

    def predictions(self, model: ModelData, scores: Floats, cut: Cut) -> list[Prediction]:
        raise InputError(f"this is a {self.name} model, which has no classes; ask it to predict")

    def answers(self, model: ModelData, scores: Floats, groups: Sequence[Any]) -> list[Answer]:
        """What the command prints for each input, if the task has no classes."""
        return [{"value": value} for value in self.values(scores).tolist()]

    def columns(self, answer: Answer) -> Answer:
        """An answer as the cells of a table."""
        return answer

    # Its metrics

    @abstractmethod
    def measure(self, truth: "Goal", scores: Floats, seed: int, positive: Label | None) -> Measures: ...

    def mistakes(self, truth: "Goal", scores: Floats) -> list[Mistake]:
        pairs = zip(self.labels((), truth.targets), self.values(scores).tolist(), strict=True)
        return [
            Mistake(index, true, value, abs(value - true))
            for index, (true, value) in enumerate(pairs)
            if value != true
        ]


def squared_loss(errors: Floats) -> tuple[float, Floats]:
    """For Gaussian errors, of whatever spread fits them best."""
    variance = float(np.mean(errors**2)) + 1e-300
    return len(errors) * float(np.log(variance)) / 2, errors / variance / errors.shape[1]


TASKS: dict[str, Task] = {}  # by name


def task_named(name: object) -> Task:
    if not isinstance(name, str) or name not in TASKS:
        raise InputError(f"unknown task {quoted(name)}; choose from: {', '.join(TASKS)}", ("task",))
    return TASKS[name]


@dataclass(frozen=True)
class Goal:
    task: Task
    classes: tuple[Label, ...]  # empty unless the task has classes
    targets: np.ndarray  # indexes into `classes`, or numbers
    groups: Ints
    C: float
    class_weight: ClassWeight
    epsilon: float

    @classmethod
    def of(
        cls,
        labels: Iterable[Any],
        task: str = "classification",
        C: float = 10.0,
        class_weight: ClassWeight = None,
        groups: Iterable[Any] | None = None,
        epsilon: float = 0.1,
    ) -> Self:
        """An InputError about one example has the location ("labels", index) or ("groups", index)."""
        chosen = task_named(task)
        if not (is_number(epsilon) and epsilon >= 0):
            message = f"epsilon is {quoted(epsilon)}; give a number that is not negative"
            raise InputError(message, ("epsilon",))
        labels = plain(labels, "labels")
        if not labels:
            raise InputError("there are no examples to train on", ("labels",))
        grouped = group_numbers(groups, len(labels), chosen.needs_groups)
        goal = cls(chosen, *chosen.targets(labels), grouped, checked_cost(C), class_weight, float(epsilon))
        chosen.check(goal)
        return goal

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    @property
    def weights(self) -> Floats:
        """Each example's factor on C."""
        if not self.classes:
            return np.ones(len(self))
        return class_weights(self.class_weight, self.classes, self.targets).take(self.targets)

    @property
    def costs(self) -> Floats:
        return self.C * self.weights

    def labels(self, indexes: Ints) -> tuple[Label | float, ...]:
        return tuple(self.task.labels(self.classes, self.targets[indexes]))

    def check_count(self, inputs: int) -> None:
        if inputs != len(self):
            raise InputError(f"{len(self)} labels for {inputs} inputs; give one for each", ("labels",))

    def subset(self, indexes: Ints) -> Self:
        """Some of the examples, with the same classes."""
        return replace(self, targets=self.targets[indexes], groups=self.groups[indexes])

    def solve(self, gram: Floats) -> Solution:
        return self.task.solve(self, gram)


def checked_cost(C: Any) -> float:
    if not (is_number(C) and 1e-12 <= C <= 1e12):
        raise InputError(f"C is {quoted(C)}; give a number from 1e-12 to 1e12, such as 10", ("C",))
    return float(C)
