"""Any number of classes for each input, by a machine and a threshold for each class."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from hdag_core.engine.arrays import Flags, Floats, Ints
from hdag_core.errors import InputError, located, quoted, renumbered
from hdag_core.learning.calibration import Calibration
from hdag_core.learning.labels import Label, class_weights, numbered
from hdag_core.learning.metrics import ClassMetrics, Measures, Mistake
from hdag_core.learning.model_data import ModelData
from hdag_core.learning.predictions import Cut, Prediction, best_first
from hdag_core.learning.solvers import linear, matrix
from hdag_core.learning.tasks.base import Answer, Goal, Task
from hdag_core.learning.tasks.classification import Classification
from hdag_core.runtime import announce, report

FEWEST = 5  # held-out examples of a class; with fewer, it takes the threshold that suits all classes together


class Multilabel(Task):
    """Its targets are flags, with a column for each class."""

    name = "multilabel"
    has_classes = has_thresholds = has_label_lists = True

    def targets(self, labels: Sequence[Any], known: Sequence[Label] = ()) -> tuple[tuple[Label, ...], Flags]:
        for index, label in enumerate(labels):
            if not isinstance(label, list | tuple | set | frozenset):
                message = (
                    f"the label is {quoted(label)}; multilabel needs a list of classes, which may be empty"
                )
                raise InputError(message, ("labels", index))
        owners = [index for index, own in enumerate(labels) for _ in own]
        every = [label.item() if isinstance(label, np.generic) else label for own in labels for label in own]
        if not (every or known):
            raise InputError("no example has a class; give some", ("labels",))
        with located("labels"), renumbered(owners, "labels"):
            classes, places = numbered(every, known)
        announce("holding the labels", 0.0, 2.0 * len(labels) * len(classes))
        flags = np.zeros((len(labels), len(classes)), np.bool_)
        flags[owners, places.astype(np.int64)] = True
        return classes, flags

    def labels(self, classes: Sequence[Label], targets: np.ndarray) -> list[Any]:
        return [list(compress(classes, flags)) for flags in targets.tolist()]

    def check(self, goal: Goal) -> None:
        class_weights(goal.class_weight, goal.classes, goal.targets.nonzero()[1])

    def strata(self, goal: Goal) -> Ints:
        """Each example's rarest class."""
        return np.asarray(np.where(goal.targets, goal.targets.sum(axis=0), np.inf).argmin(axis=1))

    def _costs(self, goal: Goal) -> list[Floats]:
        """For each class. Its weight is a factor on the examples that have it."""
        weights = class_weights(goal.class_weight, goal.classes, goal.targets.nonzero()[1])
        return [
            goal.C * np.where(has, weight, 1.0) for has, weight in zip(goal.targets.T, weights, strict=True)
        ]

    def solve(self, goal: Goal, gram: Floats) -> matrix.Solution:
        return matrix.binaries(gram, goal.targets.T, self._costs(goal))

    def machines(self, goal: Goal, vectors: linear.Vectors) -> Iterator[linear.Machine]:
        for output, costs in enumerate(self._costs(goal)):
            report("training", output, goal.outputs)
            yield linear.binary(vectors, goal.targets[:, output], costs)

    def thresholds(self, truth: Goal, scores: Floats) -> Floats:
        common = _best_threshold(truth.targets.ravel(), scores.ravel())
        columns = zip(truth.targets.T, scores.T, strict=True)
        return np.array(
            [_best_threshold(has, own) if has.sum() >= FEWEST else common for has, own in columns]
        )

    def aims(self, goal: Goal) -> Floats:
        return np.where(goal.targets, 1.0, -1.0)

    def cost(self, goal: Goal, ridge: float) -> float:
        return 1 / ridge

    def fits(self, classes: Sequence[Label], outputs: int, calibration: Calibration | None) -> bool:
        return len(classes) == len(set(classes)) == outputs > 0 and calibration is None

    def predictions(self, model: ModelData, scores: Floats, cut: Cut) -> list[Prediction]:
        """The thresholds are part of the bias, so a class holds from a score of 0 on."""
        predictions = []
        for row in scores.tolist():
            own = dict(zip(model.classes, row, strict=True))
            labels = [label for label in best_first(own) if own[label] >= (cut.min_score or 0)]
            predictions.append(Prediction(next(iter(labels), None), own, labels=labels, top=cut.top(own)))
        return predictions

    def columns(self, answer: Answer) -> Answer:
        cells = Classification().columns(answer)
        del cells["label"]
        return {"labels": ", ".join(map(str, answer["labels"])), **cells}

    def measure(self, truth: Goal, scores: Floats, seed: int, positive: Label | None) -> Measures:
        true, called = truth.targets, _called(truth, scores)
        hits, calls, examples = ((flags.sum(axis=0)).tolist() for flags in (true & called, called, true))
        classes = dict(zip(truth.classes, map(ClassMetrics.of, hits, calls, examples), strict=True))
        present = [
            found.f1 for found, count in zip(classes.values(), calls, strict=True) if found.examples or count
        ]
        metrics = {
            "macro_f1": float(np.mean(present or 0)),
            "micro_f1": ClassMetrics.of(sum(hits), sum(calls), sum(examples)).f1,
        }
        return Measures(metrics, {"exact_match": (true == called).all(axis=1).astype(np.float64)}, classes)

    def mistakes(self, truth: Goal, scores: Floats) -> list[Mistake]:
        """The margin is how far the worst class's score is on the wrong side of 0."""
        called = _called(truth, scores)
        wrong = truth.targets != called
        margins = np.where(wrong[:, : scores.shape[1]], np.abs(scores), 0.0).max(axis=1)
        indexes = np.flatnonzero(wrong.any(axis=1))
        labels = (self.labels(truth.classes, flags[indexes]) for flags in (truth.targets, called))
        return list(map(Mistake, indexes.tolist(), *labels, margins[indexes].tolist()))


def _called(truth: Goal, scores: Floats) -> Flags:
    """`truth` may have more classes than `scores` has columns: those that training never saw."""
    return np.pad(scores >= 0, [(0, 0), (0, len(truth.classes) - scores.shape[1])])


def _best_threshold(has: Flags, scores: Floats) -> float:
    """Midway between the two scores at which a cut gives the highest F1."""
    order = np.argsort(-scores, kind="stable")
    cuts = np.flatnonzero(np.diff(scores[order]) < 0)
    if not (len(cuts) and has.any()):
        return 0.0
    best = cuts[np.argmax(np.cumsum(has[order])[cuts] / (cuts + 1 + has.sum()))]
    return float(scores[order[best : best + 2]].mean())
