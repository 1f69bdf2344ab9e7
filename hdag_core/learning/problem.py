"""What is to be learned: checked labels, costs and groups, whatever the kernel and the method."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, Self, get_args

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError, quoted
from hdag_core.learning import solvers
from hdag_core.runtime import announce
from hdag_core.structures.base import nfc

Task = Literal["classification", "regression", "ranking"]
Label = str | int
ClassWeight = Literal["balanced"] | Mapping[Any, float] | None


@dataclass(frozen=True)
class Problem:
    task: Task
    classes: tuple[Label, ...]  # empty unless the task is classification
    targets: np.ndarray  # indexes into `classes`, or numbers
    weights: Floats  # each example's factor on C
    groups: Ints
    C: float
    epsilon: float

    @classmethod
    def of(
        cls,
        labels: Sequence[Any],
        task: Task = "classification",
        C: float = 10.0,
        class_weight: ClassWeight = None,
        groups: Sequence[Any] | None = None,
        epsilon: float = 0.1,
    ) -> Self:
        """An InputError about one example has the location ("labels", index) or ("groups", index)."""
        if task not in get_args(Task):
            raise InputError(
                f"unknown task {quoted(task)}; choose from: {', '.join(get_args(Task))}", ("task",)
            )
        if not (_is_number(C) and 0 < C <= 1e12):
            raise InputError(f"C is {quoted(C)}; give a number above 0 and up to 1e12, such as 10", ("C",))
        if not (_is_number(epsilon) and epsilon >= 0):
            raise InputError(
                f"epsilon is {quoted(epsilon)}; give a number that is not negative", ("epsilon",)
            )
        labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
        if not labels:
            raise InputError("there are no examples to train on", ("labels",))
        group_numbers = _group_numbers(groups, len(labels), required=task == "ranking")
        if task == "classification":
            classes, targets = _classes(labels)
            weights = _class_weights(class_weight, classes, targets)[targets]
            return cls(task, classes, targets, weights, group_numbers, float(C), float(epsilon))
        if class_weight is not None:
            raise InputError(
                f"class_weight is for classification, not {task}; leave it out", ("class_weight",)
            )
        return cls(
            task, (), _numbers(labels, task), np.ones(len(labels)), group_numbers, float(C), float(epsilon)
        )

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    def subset(self, indexes: Ints) -> Self:
        """Some of the examples, with the same classes."""
        return replace(
            self, targets=self.targets[indexes], weights=self.weights[indexes], groups=self.groups[indexes]
        )

    def preferences(self) -> tuple[Ints, Ints]:
        """Each two examples of one group with different labels: the better ones, and the worse."""
        members = defaultdict(list)
        for index, group in enumerate(self.groups.tolist()):
            members[group].append(index)
        candidates = sum(len(indexes) ** 2 for indexes in members.values())
        announce("pairing examples", 1e-8 * candidates, 20.0 * candidates)
        better, worse = [], []
        for indexes in map(np.array, members.values()):
            high, low = np.nonzero(self.targets[indexes, None] > self.targets[indexes])
            better.append(indexes[high])
            worse.append(indexes[low])
        if not any(len(part) for part in better):
            message = (
                "no group has two different labels, so there is no preference to learn; check the groups"
            )
            raise InputError(message, ("labels",))
        return np.concatenate(better), np.concatenate(worse)

    def solve(self, gram: Floats) -> solvers.Solution:
        if self.task == "classification":
            return solvers.one_vs_rest(gram, self.targets, len(self.classes), self.C * self.weights)
        if self.task == "regression":
            return solvers.regression(gram, self.targets, self.C * self.weights, self.epsilon)
        better, worse = self.preferences()
        return solvers.without_bias(gram, better, worse, np.full(len(better), self.C))


def _is_number(value: Any) -> bool:
    return (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and -math.inf < float(min(abs(value), 1e308)) < 1e100
    )


def _classes(labels: list[Any]) -> tuple[tuple[Label, ...], Ints]:
    kind = str if isinstance(labels[0], str) else int
    for index, label in enumerate(labels):
        if not isinstance(label, kind) or isinstance(label, bool) or (kind is int and abs(label) >= 2**63):
            raise InputError(
                f"the label is {quoted(label)}; classes are all strings or all 64-bit integers, and other "
                "numbers need the task regression",
                ("labels", index),
            )
    # Two Unicode spellings are one class, which keeps the spelling that came first.
    spellings: dict[Label, Label] = {}
    for label in labels:
        spellings.setdefault(_class_key(label), label)
    if len(spellings) < 2:
        message = f"every example has the label {quoted(labels[0])}; give examples of at least two classes"
        raise InputError(message, ("labels",))
    number = {key: index for index, key in enumerate(sorted(spellings))}
    return tuple(spellings[key] for key in number), np.array([number[_class_key(label)] for label in labels])


def _class_key(label: Label) -> Label:
    return nfc(label) if isinstance(label, str) else label


def _class_weights(class_weight: ClassWeight, classes: tuple[Label, ...], targets: Ints) -> Floats:
    if class_weight == "balanced":
        return len(targets) / (len(classes) * np.bincount(targets))
    if not isinstance(class_weight, Mapping | None):
        raise InputError('class_weight is "balanced", or an object from label to weight', ("class_weight",))
    weights = np.ones(len(classes))
    number = {nfc(str(label)): index for index, label in enumerate(classes)}  # JSON's keys are strings
    for label, weight in (class_weight or {}).items():
        location = ("class_weight", str(label))
        if nfc(str(label)) not in number:
            known = ", ".join(quoted(name) for name in classes[:20])
            raise InputError(f"no example has the label {quoted(label)}; the classes are {known}", location)
        if not (_is_number(weight) and 0 < weight <= 1e12):
            raise InputError(
                f"the weight is {quoted(weight)}; give a number above 0 and up to 1e12", location
            )
        weights[number[nfc(str(label))]] = weight
    return weights


def _numbers(labels: list[Any], task: Task) -> Floats:
    for index, label in enumerate(labels):
        if not _is_number(label):
            raise InputError(
                f"the label is {quoted(label)}; {task} needs a number below 1e100", ("labels", index)
            )
    return np.array(labels, np.float64)


def _group_numbers(groups: Sequence[Any] | None, count: int, required: bool) -> Ints:
    """An example without a group is a group of its own."""
    groups = [None] * count if groups is None else list(groups)
    if len(groups) != count:
        raise InputError(f"{len(groups)} groups for {count} labels; give one for each", ("groups",))
    if required and None in groups:
        message = "ranking compares the examples of a group, and this one has none; give each its group"
        raise InputError(message, ("groups", groups.index(None)))
    number: dict[object, int] = {}
    return np.array(
        [number.setdefault((i,) if g is None else str(g), len(number)) for i, g in enumerate(groups)]
    )
