"""One class for each input, by a machine for each class against the rest."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError, quoted
from hdag_core.learning.calibration import Calibration
from hdag_core.learning.labels import Label, class_weights, numbered, positive_class
from hdag_core.learning.metrics import (
    ClassMetrics,
    Measures,
    Mistake,
    directed_f1,
    min_scores,
    ranking_samples,
)
from hdag_core.learning.model_data import ModelData
from hdag_core.learning.predictions import Cut, Prediction
from hdag_core.learning.solvers import linear, matrix
from hdag_core.learning.tasks.base import Answer, Goal, Task
from hdag_core.runtime import announce, report


class Classification(Task):
    name = "classification"
    has_classes = exclusive = True

    def targets(self, labels: Sequence[Any], known: Sequence[Label] = ()) -> tuple[tuple[Label, ...], Ints]:
        return numbered(labels, known)

    def labels(self, classes: Sequence[Label], targets: np.ndarray) -> list[Any]:
        return [classes[target] for target in targets.tolist()]

    def check(self, goal: Goal) -> None:
        if len(goal.classes) < 2:
            found = f"every example has the label {quoted(goal.classes[0])}"
            raise InputError(f"{found}; give examples of at least two classes", ("labels",))
        class_weights(goal.class_weight, goal.classes, goal.targets)

    def strata(self, goal: Goal) -> Ints:
        return goal.targets

    def solve(self, goal: Goal, gram: Floats) -> matrix.Solution:
        return matrix.one_vs_rest(gram, goal.targets, len(goal.classes), goal.costs)

    def machines(self, goal: Goal, vectors: linear.Vectors) -> Iterator[linear.Machine]:
        if goal.outputs == 2:
            weights, bias = linear.binary(vectors, goal.targets == 1, goal.costs)
            yield from ((-weights, -bias), (weights, bias))
            return
        for positive in range(goal.outputs):
            report("training", positive, goal.outputs)
            yield linear.binary(vectors, goal.targets == positive, goal.costs)

    def aims(self, goal: Goal) -> Floats:
        return np.where(goal.targets[:, None] == np.arange(goal.outputs), 1.0, -1.0)

    def loss(self, goal: Goal, scores: Floats) -> tuple[float, Floats]:
        """Of the softmax, at the sharpness that suits the scores best."""
        from scipy.optimize import minimize_scalar
        from scipy.special import log_softmax

        right, weights = (np.arange(len(goal)), goal.targets), goal.weights / goal.weights.mean()

        def total(scale: float) -> float:
            return float(-weights @ log_softmax(scale * scores, axis=1)[right])

        best = minimize_scalar(total, bounds=(0.1, 30), method="bounded", options={"xatol": 0.01})
        slopes = np.exp(log_softmax(best.x * scores, axis=1))
        slopes[right] -= 1
        return float(best.fun), best.x * weights[:, None] * slopes

    def cost(self, goal: Goal, ridge: float) -> float:
        return 1 / ridge

    def fits(self, classes: Sequence[Label], outputs: int, calibration: Calibration | None) -> bool:
        calibrated = len(calibration.offsets if calibration else classes)
        return len(classes) == len(set(classes)) == outputs == calibrated > 1

    def predictions(self, model: ModelData, scores: Floats, cut: Cut) -> list[Prediction]:
        def by_class(values: Floats) -> list[dict[Label, float]]:
            return [dict(zip(model.classes, row, strict=True)) for row in values.tolist()]

        labels = [model.classes[best] for best in scores.argmax(axis=1).tolist()]
        likelihoods = by_class(model.calibration.probabilities(scores)) if model.calibration else repeat(None)
        return [
            Prediction(
                label if cut.min_score is None or own[label] >= cut.min_score else None,
                own,
                likely,
                top=cut.top(own),
            )
            for label, own, likely in zip(labels, by_class(scores), likelihoods, strict=False)
        ]

    def columns(self, answer: Answer) -> Answer:
        cells = {"label": answer["label"]}
        for name, prefix in (("scores", "score"), ("probabilities", "probability")):
            cells |= {f"{prefix} {label}": number for label, number in answer.get(name, {}).items()}
        for place, scored in enumerate(answer.get("top", ()), 1):
            cells |= {f"top {place}": scored["label"], f"top {place} score": scored["score"]}
        return cells

    def mistakes(self, truth: Goal, scores: Floats) -> list[Mistake]:
        """The margin is over the label's own score or, if the model lacks that class, over the lowest."""
        known = np.column_stack([scores, scores.min(axis=1)])
        margins = (
            scores.max(axis=1) - known[np.arange(len(scores)), np.minimum(truth.targets, scores.shape[1])]
        )
        predicted = scores.argmax(axis=1)
        return [
            Mistake(
                index,
                truth.classes[truth.targets[index]],
                truth.classes[predicted[index]],
                float(margins[index]),
            )
            for index in np.flatnonzero(predicted != truth.targets).tolist()
        ]

    def measure(self, truth: Goal, scores: Floats, seed: int, positive: Label | None) -> Measures:
        """`truth` may have more classes than `scores` has columns: those that training never saw."""
        predicted = scores.argmax(axis=1)
        confusion = _confusion(truth.targets, predicted, len(truth.classes))
        classes = _class_metrics(truth.classes, confusion)
        samples = {"accuracy": (predicted == truth.targets).astype(np.float64)}
        present = np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))
        metrics = {"macro_f1": float(np.mean([classes[truth.classes[index]].f1 for index in present]))}
        metrics |= directed_f1(truth.classes, confusion)
        right = positive_class(truth.classes[: scores.shape[1]], positive)
        if right is not None:
            metrics["f1"] = classes[truth.classes[right]].f1
            samples |= ranking_samples(truth.targets == right, scores[:, right], truth.groups, seed)
        return Measures(
            metrics, samples, classes, confusion, min_scores(scores.max(axis=1), samples["accuracy"])
        )


def _confusion(true: Ints, predicted: Ints, classes: int) -> Ints:
    announce("counting errors", 1e-8 * classes**2, 8.0 * classes**2)
    return np.bincount(true * classes + predicted, minlength=classes**2).reshape(classes, classes)


def _class_metrics(classes: Sequence[Label], confusion: Ints) -> dict[Label, ClassMetrics]:
    counts = confusion.diagonal().tolist(), confusion.sum(axis=0).tolist(), confusion.sum(axis=1).tolist()
    return dict(zip(classes, map(ClassMetrics.of, *counts), strict=True))
