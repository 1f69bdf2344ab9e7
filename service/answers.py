"""A model's answers as JSON data, for the route and the command that classify."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import StrictBool

from hdag_core import Model
from hdag_core.learning.pairs import for_all_pairs
from hdag_core.learning.predictions import Cut
from hdag_core.learning.tasks.base import Answer
from hdag_core.options import Option
from hdag_core.structures.base import Count, Structure
from service.explanations import evidence_json


@dataclass(frozen=True, kw_only=True)
class AnswerOptions(Cut):
    explain: Annotated[StrictBool, Option("Add the evidence for and against each answer.")] = False
    shares: Annotated[StrictBool, Option("Explain, and add each node's part of the score.")] = False
    min_size: Annotated[
        Count, Option("An explanation lists no features of fewer nodes.", metavar="N", least=1)
    ] = 1
    all_pairs: Annotated[StrictBool, Option("Answer for each ordered pair of an input's spans.")] = False


def answers_json(
    model: Model, inputs: Sequence[Structure], options: AnswerOptions, groups: Sequence[Any] = ()
) -> list[Answer]:
    def answer(asked: Sequence[Structure]) -> list[Answer]:
        explanations = (
            evidence_json(model, asked, min_size=options.min_size, shares=options.shares)
            if options.explain or options.shares
            else []
        )
        answers = model.answers(asked, () if options.all_pairs else groups, options)
        for own, explanation in zip(answers, explanations, strict=False):
            own["explanation"] = explanation
        return answers

    if not options.all_pairs:
        return answer(inputs)
    return [
        {"pairs": [{"e1": first, "e2": second, **own} for (first, second), own in found.items()]}
        for found in for_all_pairs(model, inputs, answer)
    ]
