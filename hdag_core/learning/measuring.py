"""From scores to an evaluation, and the held-out scores that finish a model."""

from collections import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError
from hdag_core.learning.folds import Split, splits
from hdag_core.learning.labels import Label, class_named
from hdag_core.learning.metrics import Evaluation, without_class
from hdag_core.learning.tasks.base import Goal
from hdag_core.structures.base import Structure

FoldScores = Callable[[Sequence[Goal], Sequence[Split]], tuple[Floats, str]]

FOLDS = 5
ENOUGH_HELD_OUT = 2000
KEPT_ERRORS = 20  # the surest, as those are the likely wrong labels
MOST_CONFUSED = 50  # classes whose confusion matrix is stored with a model


def measure(
    truth: Goal, scores: Floats, seed: int = 0, positive: Label | None = None, ignore: Label | None = None
) -> Evaluation:
    for name, given in ("positive", positive), ("ignore", ignore):
        if given is not None and not truth.task.exclusive:
            lacks = "no one class for each input" if truth.classes else "no classes"
            raise InputError(f"{truth.task.name} has {lacks}; leave `{name}` out", (name,))
    found = truth.task.measure(truth, scores, seed, positive)
    if ignore is not None and found.confusion is not None:
        found.metrics.update(without_class(found.confusion, class_named(ignore, truth.classes, "ignore")))
    means = {name: float(values.mean()) for name, values in found.samples.items()}
    errors = sorted(truth.task.mistakes(truth, scores), key=lambda mistake: -mistake.margin)
    return Evaluation(
        **{**vars(found), "metrics": means | found.metrics}, C=truth.C, scores=scores, errors=errors
    )


def main_metric(metrics: abc.Mapping[str, float]) -> str:
    return next(name for name in ("rmse", "map", "accuracy", "macro_f1", *metrics) if name in metrics)


def with_thresholds(truth: Goal, scores: Floats) -> Floats:
    """Held-out scores less their thresholds. An example has no say in its own."""
    if not truth.task.has_thresholds:
        return scores
    shifted, parts = scores.copy(), np.unique(truth.groups, return_inverse=True)[1] % FOLDS
    for part in np.unique(parts):
        others = np.flatnonzero(parts != part)
        shifted[parts == part] -= truth.task.thresholds(truth.subset(others), scores[others])
    return shifted


class HeldOut(NamedTuple):
    """Scores from models that had not seen the examples: a model is far too sure of those that it has."""

    indexes: Ints  # of the examples
    truth: Goal
    scores: Floats
    method: str
    folds: int

    @classmethod
    def of(cls, fold_scores: FoldScores, goal: Goal, folds: int | None = None) -> "HeldOut":
        """Unless a number of folds is asked for, it stops once enough examples have been held out."""
        parts = splits(goal, min(FOLDS, len(np.unique(goal.groups))) if folds is None else folds, seed=0)
        count = len(parts)
        if folds is None:
            parts = parts[: np.searchsorted(np.cumsum([len(held) for _, held in parts]), ENOUGH_HELD_OUT) + 1]
        held = np.concatenate([held for _, held in parts])
        scores, method = fold_scores([goal], parts)
        return cls(held, goal.subset(held), scores[0, held], method, count)

    def thresholds(self) -> Floats:
        return self.truth.task.thresholds(self.truth, self.scores)

    def quality(self, inputs: Sequence[Structure]) -> dict[str, Any]:
        result = measure(self.truth, with_thresholds(self.truth, self.scores))
        document: dict[str, Any] = result.to_json() | {"errors": []}
        for mistake in result.errors[:KEPT_ERRORS]:
            index = int(self.indexes[mistake.index])
            document["errors"].append({**vars(mistake), "index": index, "text": inputs[index].glimpse()})
        if len(self.truth.classes) > MOST_CONFUSED:
            document.pop("confusion", None)
        return document | {"method": self.method, "folds": self.folds}
