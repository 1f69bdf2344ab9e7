"""Asking a model about each ordered pair of an input's spans."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import permutations
from typing import TypeVar

from hdag_core.errors import InputError, located, renumbered
from hdag_core.learning.model_data import ModelData
from hdag_core.mappings.spans.base import roles_read
from hdag_core.runtime import announce, keep_going, note
from hdag_core.structures.base import Structure, convert_each

Result = TypeVar("Result")

PAIR_SECONDS, PAIR_BYTES = 3e-4, 5e3
SAMPLE = 200  # support inputs
ONE_ORDER = (
    "in this model's examples the first role always comes first in the text, so trust it only for the pairs "
    "in that order"
)


def for_all_pairs(
    model: ModelData, inputs: Sequence[Structure], answer: Callable[[list[Structure]], Sequence[Result]]
) -> list[dict[tuple[int, int], Result]]:
    """For each input, from the indexes of two of its spans to the answer for them."""
    if len(roles := roles_read(model.kernel)) != 2:
        message = "this model's kernel reads no pair of spans; train one with a kernel such as `relations`"
        raise InputError(message, ("all_pairs",))
    with located("inputs"):
        plain = convert_each(lambda structure: structure.without_marks(), inputs)
    counts = [len(structure.given_spans()) for structure in plain]
    total = sum(count * (count - 1) for count in counts)
    announce("pairing spans", PAIR_SECONDS * total, (PAIR_BYTES + 150.0 * len(model.bias)) * total)
    if few := sum(count < 2 for count in counts):
        note(f"{few:,} of the {len(counts):,} inputs have fewer than two spans, and so no pairs")
    if _knows_one_order(model, roles):
        note(ONE_ORDER)
    places = [(index, pair) for index, count in enumerate(counts) for pair in permutations(range(count), 2)]
    asked = []
    for index, pair in places:
        keep_going()
        spans = plain[index].given_spans()
        asked.append(
            plain[index].with_spans(
                [replace(spans[at], role=role) for at, role in zip(pair, roles, strict=True)]
            )
        )
    with located("inputs"), renumbered([index for index, _ in places], "inputs"):
        answers = answer(asked)
    found: list[dict[tuple[int, int], Result]] = [{} for _ in inputs]
    for (index, pair), result in zip(places, answers, strict=True):
        found[index][pair] = result
    return found


def _knows_one_order(model: ModelData, roles: Sequence[str]) -> bool:
    sample = model.support[:: len(model.support) // SAMPLE + 1]
    starts = [{span.role: span.start for span in known.without_marks().given_spans()} for known in sample]
    ends = [[own[role] for role in roles] for own in starts if own.keys() >= set(roles)]
    return len(ends) > 1 and all(pair == sorted(pair) for pair in ends)
