"""What is to be learned: checked labels, costs and groups, whatever the kernel and the method."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError, quoted
from hdag_core.learning import solvers
from hdag_core.learning.labels import ClassWeight as ClassWeight
from hdag_core.learning.labels import Label as Label
from hdag_core.learning.labels import (
    class_weights,
    group_numbers,
    is_number,
    members_of,
    numbered,
    numbers,
    plain,
)
from hdag_core.runtime import announce

Task = Literal["classification", "regression", "ranking"]


@dataclass(frozen=True)
class Goal:
    task: Task
    classes: tuple[Label, ...]  # empty unless the task is classification
    targets: np.ndarray  # indexes into `classes`, or numbers
    groups: Ints
    C: float
    class_weight: ClassWeight
    epsilon: float

    @classmethod
    def of(
        cls,
        labels: Iterable[Any],
        task: Task = "classification",
        C: float = 10.0,
        class_weight: ClassWeight = None,
        groups: Iterable[Any] | None = None,
        epsilon: float = 0.1,
    ) -> Self:
        """An InputError about one example has the location ("labels", index) or ("groups", index)."""
        if task not in get_args(Task):
            message = f"unknown task {quoted(task)}; choose from: {', '.join(get_args(Task))}"
            raise InputError(message, ("task",))
        if not (is_number(epsilon) and epsilon >= 0):
            message = f"epsilon is {quoted(epsilon)}; give a number that is not negative"
            raise InputError(message, ("epsilon",))
        labels = plain(labels, "labels")
        if not labels:
            raise InputError("there are no examples to train on", ("labels",))
        grouped = group_numbers(groups, len(labels), required=task == "ranking")
        if task != "classification":
            if class_weight is not None:
                message = f"class_weight is for classification, not {task}; leave it out"
                raise InputError(message, ("class_weight",))
            return cls(task, (), numbers(labels, task), grouped, checked_cost(C), None, float(epsilon))
        classes, targets = numbered(labels)
        if len(classes) < 2:
            found = f"every example has the label {quoted(labels[0])}"
            raise InputError(f"{found}; give examples of at least two classes", ("labels",))
        class_weights(class_weight, classes, targets)  # refuses bad ones before any work is done
        return cls(task, classes, targets, grouped, checked_cost(C), class_weight, float(epsilon))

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
        targets = self.targets[indexes].tolist()
        return tuple([self.classes[target] for target in targets] if self.classes else targets)

    def check_count(self, inputs: int) -> None:
        if inputs != len(self):
            raise InputError(f"{len(self)} labels for {inputs} inputs; give one for each", ("labels",))

    def subset(self, indexes: Ints) -> Self:
        """Some of the examples, with the same classes."""
        return replace(self, targets=self.targets[indexes], groups=self.groups[indexes])

    def preferences(self) -> tuple[Ints, Ints]:
        """Each two examples of one group with different labels: the better ones, and the worse."""
        groups = members_of(self.groups)
        candidates = sum(len(members) ** 2 for members in groups)
        announce("pairing examples", 1e-8 * candidates, 20.0 * candidates)
        better, worse = [], []
        for members in groups:
            high, low = np.nonzero(self.targets[members, None] > self.targets[members])
            better.append(members[high])
            worse.append(members[low])
        if not any(len(part) for part in better):
            found = "no group has two different labels, so there is no preference to learn"
            raise InputError(f"{found}; check the groups", ("labels",))
        return np.concatenate(better), np.concatenate(worse)

    def solve(self, gram: Floats) -> solvers.Solution:
        if self.task == "classification":
            return solvers.one_vs_rest(gram, self.targets, len(self.classes), self.costs)
        if self.task == "regression":
            return solvers.regression(gram, self.targets, self.costs, self.epsilon)
        better, worse = self.preferences()
        return solvers.without_bias(gram, better, worse, np.full(len(better), self.C))


def checked_cost(C: Any) -> float:
    if not (is_number(C) and 1e-12 <= C <= 1e12):
        raise InputError(f"C is {quoted(C)}; give a number from 1e-12 to 1e12, such as 10", ("C",))
    return float(C)
