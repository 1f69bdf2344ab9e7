"""What a classifier says of one input."""

from dataclasses import dataclass
from typing import Annotated, Any

from hdag_core.errors import InputError, quoted
from hdag_core.learning.labels import Label, is_number
from hdag_core.options import Option
from hdag_core.structures.base import Count, Number


@dataclass(frozen=True)
class Scored:
    label: Label
    score: float


@dataclass(frozen=True)
class Prediction:
    label: Label | None  # None if no class reaches `min_score`
    scores: dict[Label, float]  # each class's decision value
    probabilities: dict[Label, float] | None = None  # if the model was trained with them
    labels: list[Label] | None = None  # from a multilabel model: all that hold, best first
    top: list[Scored] | None = None  # with `top_k`

    def to_json(self) -> dict[str, Any]:
        document = {name: value for name, value in vars(self).items() if value is not None or name == "label"}
        return document if self.top is None else document | {"top": list(map(vars, self.top))}


@dataclass(frozen=True, kw_only=True)
class Cut:
    """Which classes a prediction names."""

    min_score: Annotated[
        Number | None, Option("Give no label whose score is below this.", metavar="SCORE")
    ] = None
    top_k: Annotated[Count | None, Option("Also list this many best classes.", metavar="N", least=1)] = None

    def __post_init__(self) -> None:
        if not (self.min_score is None or is_number(self.min_score)):
            raise InputError(f"min_score is {quoted(self.min_score)}; give a number", ("min_score",))
        if not (self.top_k is None or (is_number(self.top_k) and self.top_k >= 1 and self.top_k % 1 == 0)):
            raise InputError(f"top_k is {quoted(self.top_k)}; give a whole number from 1 up", ("top_k",))

    def top(self, scores: dict[Label, float]) -> list[Scored] | None:
        if self.top_k is None:
            return None
        return [Scored(label, scores[label]) for label in best_first(scores)[: int(self.top_k)]]


def best_first(scores: dict[Label, float]) -> list[Label]:
    return sorted(scores, key=lambda label: -scores[label])
