"""Noticing classes, and other labels, that are probably not what was meant."""

import re
import unicodedata
from collections.abc import Iterator

from hdag_core.errors import quoted
from hdag_core.learning.tasks.base import Goal
from hdag_core.structures.base import NUMBER

FEWEST = 10  # examples; fewer may well each have a class
MOST_GRADES = 10  # whole numbers, such as stars, that may be classes whatever their values


def class_notes(goal: Goal) -> Iterator[str]:
    classes = list(map(str, goal.classes))
    if goal.task.reads_epsilon and 0 < (spread := float(goal.targets.std())) < 2 * goal.epsilon:
        yield (
            f"errors of up to epsilon, {goal.epsilon:g}, are ignored, and the labels vary by only about "
            f"{spread:.2g}, so little can be learned; lower epsilon, as to {spread / 10:.1g}"
        )
    if len(goal) >= FEWEST and len(classes) > 0.8 * len(goal) and goal.task.exclusive:
        yield (
            f"{len(goal):,} examples have {len(classes):,} classes, so nearly each has its own; the labels "
            "may be ids, texts or measurements, so check which column they come from"
        )
    first: dict[str, str] = {}
    for label in classes:
        key = "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        if (other := first.setdefault(key, label)) != label:
            yield f"{quoted(label)} and {quoted(other)} are two classes; spell them alike for one"
            break
    if remark := list_note(goal):
        yield remark
    elif goal.task.exclusive and _are_measurements(classes):
        yield (
            f"the {len(classes):,} classes are all numbers, such as {quoted(classes[-1])}; to learn a "
            "quantity, give --task regression"
        )


def list_note(goal: Goal) -> str | None:
    if not (listed := _first_list(list(map(str, goal.classes)))):
        return None
    task = "" if goal.task.has_label_lists else "--task multilabel and, for a file, "
    found = f"the class {quoted(listed)} looks like several"
    return f"{found}; for several labels an example, give {task}--label-separator"


def _first_list(classes: list[str]) -> str | None:
    """One that is in brackets, or has parts that are classes themselves."""
    known = set(classes)
    for label in classes:
        parts = [part.strip() for part in re.split(r"[,;|]", label)]
        words = label.split()
        if re.fullmatch(r"\[.*[,'\"].*\]", label) or (len(words) > 1 and known >= set(words)):
            return label
        if len(parts) > 1 and "(" not in label and not known.isdisjoint(parts):
            return label
    return None


def _are_measurements(classes: list[str]) -> bool:
    written = [label.replace(",", ".") for label in classes]
    if len(classes) < 3 or not all(map(NUMBER.fullmatch, written)):
        return False
    values = list(map(float, written))
    is_numbering = max(values) - min(values) < 1.2 * len(values)
    return any(value % 1 for value in values) or (len(values) > MOST_GRADES and not is_numbering)
