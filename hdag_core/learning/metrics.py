"""How well decision values agree with the true labels."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError, quoted
from hdag_core.learning.labels import Label, members_of
from hdag_core.learning.seeds import shuffler

ERRORS = ("rmse", "mae")  # the metrics of which less is better
RESAMPLES = 2000
ACCURACIES, Z = (0.7, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99), 1.96
_DIRECTED = re.compile(r"(.+)\((?:e1, ?e2|e2, ?e1)\)")


@dataclass(frozen=True)
class ClassMetrics:
    precision: float
    recall: float
    f1: float
    examples: int

    @classmethod
    def of(cls, hits: int, called: int, true: int) -> Self:
        return cls(hits / max(called, 1), hits / max(true, 1), 2 * hits / max(called + true, 1), true)


@dataclass(frozen=True)
class Mistake:
    index: int  # the example's place, as it was given
    label: Any
    predicted: Any
    margin: float  # how sure the model was of its wrong answer


@dataclass(frozen=True)
class Measures:
    """What a task finds. The mean of each of `samples` is a metric too."""

    metrics: dict[str, float]
    samples: dict[str, Floats]
    classes: dict[Label, ClassMetrics] = field(default_factory=dict)
    confusion: Ints | None = None
    min_scores: list[dict[str, float]] = field(default_factory=list)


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
    errors: list[Mistake] = field(default_factory=list, repr=False)  # the surest first: likely wrong labels
    # For some values of `min_score`: the share of examples that is `answered`, and the `accuracy` on those.
    min_scores: list[dict[str, float]] = field(default_factory=list, repr=False)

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
        if self.classes:
            document["classes"] = [{"label": label, **asdict(of)} for label, of in self.classes.items()]
        if self.min_scores:
            document["min_scores"] = self.min_scores
        if self.confusion is not None:
            document["confusion"] = self.confusion.tolist()
        if self.search:
            document["search"] = [{"C": C, **metrics} for C, metrics in self.search.items()]
        return document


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


def without_class(confusion: Ints, ignored: int) -> dict[str, float]:
    """The F1 figures of the other classes. An example that is taken for the ignored one is still missed."""
    hits, counts = confusion.diagonal(), confusion.sum(axis=0) + confusion.sum(axis=1)
    kept = (counts > 0) & (np.arange(len(counts)) != ignored)
    return {
        "macro_f1": float((2 * hits[kept] / counts[kept]).sum() / max(kept.sum(), 1)),
        "micro_f1": float(2 * hits[kept].sum() / max(counts[kept].sum(), 1)),
    }


def directed_f1(classes: Sequence[Label], confusion: Ints) -> dict[str, float]:
    """The mean F1 of the directed relations. Both directions count towards one, and a wrong one is a miss."""
    relations: dict[str, list[int]] = {}
    for index, label in enumerate(classes):
        if directed := _DIRECTED.fullmatch(str(label)):
            relations.setdefault(directed[1], []).append(index)
    hits, counts = confusion.diagonal(), confusion.sum(axis=0) + confusion.sum(axis=1)
    scores = [2 * hits[both].sum() / counts[both].sum() for both in relations.values() if counts[both].any()]
    return {"directed_f1": float(np.mean(scores or 0))} if relations else {}


def min_scores(top_scores: Floats, is_right: Floats) -> list[dict[str, float]]:
    """A row for answering everything, and the lowest `min_score` that safely gives each of some accuracies.

    The lowest that merely reaches one on these examples would fall short of it on new ones.
    """
    floors = np.floor(top_scores * 1000) / 1000  # as they are printed and typed
    order = np.argsort(-floors, kind="stable")
    ends = np.flatnonzero(np.append(np.diff(floors[order]) < 0, True))  # equal scores are answered together
    counts, hits = ends + 1, np.cumsum(is_right[order])[ends]
    # The lower end of Wilson's 95% interval.
    bounds = (hits + Z**2 / 2 - Z * np.sqrt(hits * (counts - hits) / counts + Z**2 / 4)) / (counts + Z**2)
    reaching = (np.flatnonzero(bounds >= accuracy) for accuracy in ACCURACIES)
    rows = sorted({len(ends) - 1, *(int(found[-1]) for found in reaching if len(found))}, reverse=True)
    columns = {
        "min_score": floors[order][ends],
        "answered": counts / len(order),
        "accuracy": hits / counts,
        "at_least": bounds,
    }
    return [{name: float(values[row]) for name, values in columns.items()} for row in rows]
