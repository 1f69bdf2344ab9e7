"""Labels as users give them, checked and numbered."""

import re
from collections import abc
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError, quoted
from hdag_core.structures.base import nfc

Label = str | int
ClassWeight = Literal["balanced"] | abc.Mapping[Any, float] | None

_YES = {"true", "yes", "y", "right", "correct", "relevant", "positive", "pos", "good"}
_NO = {"false", "no", "n", "wrong", "incorrect", "irrelevant", "negative", "neg", "bad"}


def plain(values: Iterable[Any], name: str) -> list[Any]:
    """A list of Python's own values, also from NumPy's."""
    if isinstance(values, str | abc.Mapping) or not isinstance(values, Iterable):
        raise InputError(f"expected a list, not {type(values).__name__}; give one for each input", (name,))
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def is_number(value: Any) -> bool:
    if isinstance(value, np.generic):
        value = value.item()
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e100


def numbered(labels: Sequence[Any], known: Sequence[Label] = ()) -> tuple[tuple[Label, ...], Ints]:
    """The classes, and each label's place among them. New classes follow the `known` ones, in order."""
    kind = str if isinstance((known or labels)[0], str) else int
    for index, label in enumerate(labels):
        if not isinstance(label, kind) or not _fits_json(label):
            raise InputError(
                f"the label is {quoted(label)}; classes are all strings or all 64-bit integers, and other "
                "numbers need the task regression",
                ("labels", index),
            )
    # Two Unicode spellings are one class, which keeps the spelling that came first.
    keys = [_key(label) for label in labels]
    spellings = dict(zip(reversed(keys), reversed(labels), strict=True))
    new = sorted(spellings.keys() - set(map(_key, known)))
    classes = (*known, *(spellings[key] for key in new))
    place = {_key(label): index for index, label in enumerate(classes)}
    return classes, np.array([place[key] for key in keys])


def spelled_as(label: Any, classes: Sequence[Label]) -> Any:
    """A table's "1" and a JSON file's 1 are one class."""
    if isinstance(label, list):
        return [spelled_as(one, classes) for one in label]
    if classes and isinstance(classes[0], str):
        return str(label) if type(label) is int else label
    return (
        int(label)
        if classes and isinstance(label, str) and re.fullmatch(r"[-+]?[0-9]{1,18}", label)
        else label
    )


def _fits_json(label: Any) -> bool:
    if isinstance(label, str):
        return label.isascii() or not any("\ud800" <= letter <= "\udfff" for letter in label)
    return not isinstance(label, bool) and abs(label) < 2**63


def _key(label: Label) -> Label:
    return nfc(label) if isinstance(label, str) else label


def class_named(name: object, classes: Sequence[Label], *location: str) -> int:
    """A class's place. JSON's keys and a command's arguments are strings, so "1" names the class 1."""
    names = [nfc(str(label)) for label in classes]
    if nfc(str(name)) not in names:
        known = ", ".join(quoted(label) for label in classes[:20])
        raise InputError(f"no example has the label {quoted(name)}; the classes are {known}", location)
    return names.index(nfc(str(name)))


def positive_class(classes: Sequence[Label], named: Label | None = None) -> int | None:
    """The place of the class that marks a right answer: the one named, or the plain one of two."""
    if named is not None:
        return class_named(named, classes, "positive")
    if len(classes) != 2:
        return None
    first, second = (_height(label) for label in classes)
    return int(second > first) if second > first or first > second else None


def _height(label: Label) -> float:
    word = str(label).strip().lower()
    try:
        return float(word)
    except ValueError:
        return 1.0 if word in _YES else 0.0 if word in _NO else np.nan


def class_weights(class_weight: ClassWeight, classes: Sequence[Label], targets: Ints) -> Floats:
    """Each class's factor on C."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        counts = np.bincount(targets, minlength=len(classes))
        return len(targets) / (np.count_nonzero(counts) * np.maximum(counts, 1))
    if not isinstance(class_weight, abc.Mapping | None):
        raise InputError('class_weight is "balanced", or an object from label to weight', ("class_weight",))
    weights = np.ones(len(classes))
    for label, weight in (class_weight or {}).items():
        location = ("class_weight", str(label))
        if not (is_number(weight) and 1e-12 <= weight <= 1e12):
            raise InputError(f"the weight is {quoted(weight)}; give a number from 1e-12 to 1e12", location)
        weights[class_named(label, classes, *location)] = weight
    return weights


def numbers(labels: Sequence[Any], task: str) -> Floats:
    for index, label in enumerate(labels):
        if not is_number(label):
            message = f"the label is {quoted(label)}; {task} needs a number below 1e100"
            raise InputError(message, ("labels", index))
    return np.array(labels, np.float64)


def group_numbers(groups: Iterable[Any] | None, count: int, required: bool) -> Ints:
    """Groups numbered as they first come. An example without a group is a group of its own."""
    names = [None] * count if groups is None else plain(groups, "groups")
    if len(names) != count:
        raise InputError(f"{len(names)} groups for {count} labels; give one for each", ("groups",))
    if required and None in names:
        message = "ranking compares the examples of a group, and this one has none; give each its group"
        raise InputError(message, ("groups", names.index(None)))
    number: dict[object, int] = {}
    keys = (index if name is None else nfc(str(name)) for index, name in enumerate(names))
    return np.array([number.setdefault(key, len(number)) for key in keys])


def members_of(groups: Ints) -> list[Ints]:
    """The examples of each group."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
