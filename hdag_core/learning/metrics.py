"""How well decision values agree with the true labels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError, quoted
from hdag_core.learning.folds import shuffler
from hdag_core.learning.goal import Goal
from hdag_core.learning.labels import Label, members_of, positive_class
from hdag_core.runtime import announce

ERRORS = ("rmse", "mae")  # the metrics of which less is better
RESAMPLES = 2000


@dataclass(frozen=True)
class ClassMetrics:
    precision: float
    recall: float
    f1: float
    examples: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """Made by `evaluate`. docs/evaluation.md defines each metric."""

    metrics: dict[str, float]
    C: float
    classes: dict[Label, ClassMetrics] = field(default_factory=dict, repr=False)
    # A row for each true class and a column for each predicted one, in the order of `classes`.
    confusion: Ints | None = field(default=None, repr=False)
    scores: Floats = field(repr=False)  # the held-out decision values, a row for each example
    # The values whose mean is a metric: one for each example, or for each group that can be ranked.
    samples: dict[str, Floats] = field(default_factory=dict, repr=False)
    search: dict[float, dict[str, float]] = field(default_factory=dict, repr=False)  # each C's, on the folds
    method: str = "matrix"

    def interval(self, metric: str, against: "Evaluation | None" = None) -> tuple[float, float]:
        """A 95% bootstrap interval of a metric, or of its lead over another run on the same examples."""
        if metric not in self.samples:
            known = ", ".join(self.samples)
            raise InputError(f"there is no interval for {quoted(metric)}; choose from: {known}")
        values = self.samples[metric]
        if against is not None:
            if len(against.samples.get(metric, ())) != len(values):
                raise InputError("the two evaluations are of different examples; run both on the same")
            values = values - against.samples[metric]
        draw = shuffler(0).choice
        low, high = np.quantile([draw(values, len(values)).mean() for _ in range(RESAMPLES)], [0.025, 0.975])
        return float(low), float(high)

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = {**self.metrics, "examples": len(self.scores)}
        document |= {"C": self.C, "method": self.method}
        document["intervals"] = {metric: list(self.interval(metric)) for metric in self.samples}
        if "map" in self.samples:
            document["ranked_groups"] = len(self.samples["map"])
        if self.confusion is not None:
            document["classes"] = [{"label": label, **asdict(of)} for label, of in self.classes.items()]
            document["confusion"] = self.confusion.tolist()
        if self.search:
            document["search"] = [{"C": C, **metrics} for C, metrics in self.search.items()]
        return document


def measure(truth: Goal, scores: Floats, seed: int = 0, positive: Label | None = None) -> Evaluation:
    """`truth` may have more classes than `scores` has columns: those that training never saw."""
    metrics: dict[str, float] = {}
    samples: dict[str, Floats] = {}
    classes: dict[Label, ClassMetrics] = {}
    confusion = None
    if truth.task == "classification":
        predicted = scores.argmax(axis=1)
        confusion = _confusion(truth.targets, predicted, len(truth.classes))
        classes = _class_metrics(truth.classes, confusion)
        samples["accuracy"] = (predicted == truth.targets).astype(np.float64)
        present = np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))
        metrics["macro_f1"] = float(np.mean([classes[truth.classes[index]].f1 for index in present]))
        right = positive_class(truth.classes[: scores.shape[1]], positive)
        if right is not None:
            metrics["f1"] = classes[truth.classes[right]].f1
            samples |= ranking_samples(truth.targets == right, scores[:, right], truth.groups, seed)
    elif positive is not None:
        raise InputError(f"{truth.task} has no classes; leave `positive` out", ("positive",))
    else:
        if truth.task == "regression":
            errors = scores[:, 0] - truth.targets
            samples["mae"] = np.abs(errors)
            metrics["rmse"] = float(np.sqrt(np.mean(errors**2)))
            if truth.targets.var() > 0:
                metrics["r2"] = float(1 - np.mean(errors**2) / truth.targets.var())
        samples |= ranking_samples(truth.targets, scores[:, 0], truth.groups, seed)
        if truth.task == "ranking":
            if not samples:
                found = "no group has two different labels, so there is no order to judge"
                raise InputError(f"{found}; check the groups", ("labels",))
            metrics["f1"] = _f1_of_firsts(truth, samples["precision_at_1"])
    means = {name: float(values.mean()) for name, values in samples.items()}
    return Evaluation(
        metrics=means | metrics,
        C=truth.C,
        classes=classes,
        confusion=confusion,
        scores=scores,
        samples=samples,
    )


def ranking_samples(labels: np.ndarray, scores: Floats, groups: Ints, seed: int = 0) -> dict[str, Floats]:
    """The values of each group that has both right and wrong examples. Right is above its lowest label."""
    # Files often list right answers first, so their order must not decide a tie.
    lots = shuffler(seed).random(len(scores))
    rows = []
    for members in members_of(groups):
        if len(members) > 1:
            ranked = labels[members[np.lexsort((lots[members], -scores[members]))]]
            ranks = np.flatnonzero(ranked > ranked.min()) + 1
            if len(ranks):
                rows.append((np.mean(np.arange(1, len(ranks) + 1) / ranks), 1 / ranks[0], ranks[0] == 1))
    return dict(zip(("map", "mrr", "precision_at_1"), np.array(rows).T, strict=True)) if rows else {}


def _f1_of_firsts(truth: Goal, first_is_right: Floats) -> float:
    """A ranker has no threshold, so it is taken to call each group's first example right."""
    labels = (truth.targets[members] for members in members_of(truth.groups))
    right = sum(np.count_nonzero(group > group.min()) for group in labels)
    return float(2 * first_is_right.sum() / (len(first_is_right) + right))


def _confusion(true: Ints, predicted: Ints, classes: int) -> Ints:
    announce("counting errors", 1e-8 * classes**2, 8.0 * classes**2)
    return np.bincount(true * classes + predicted, minlength=classes**2).reshape(classes, classes)


def _class_metrics(classes: Sequence[Label], confusion: Ints) -> dict[Label, ClassMetrics]:
    counts = confusion.diagonal().tolist(), confusion.sum(axis=0).tolist(), confusion.sum(axis=1).tolist()
    return {
        label: ClassMetrics(
            hits / max(called, 1), hits / max(true, 1), 2 * hits / max(called + true, 1), true
        )
        for label, hits, called, true in zip(classes, *counts, strict=True)
    }
