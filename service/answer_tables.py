"""A model's answers for the examples of a file, as a table."""

import codecs
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from hdag_core.errors import InputError
from hdag_core.formats.annotations import Part
from hdag_core.formats.examples import Example
from hdag_core.formats.tables import cell_text, table_bytes
from hdag_core.learning.tasks.base import Answer, Task
from hdag_core.structures.spans import PAIR

FEATURES_A_CELL = 5


def place_of(example: Example) -> dict[str, Any]:
    return ({"file": example.file} if example.file else {}) | {"line": example.line}


def renamed_fields(kept: Answer, taken: Collection[str]) -> Answer:
    renamed: Answer = {}
    for name, value in kept.items():
        new = name
        while new.casefold() in taken or (new != name and new in kept) or new in renamed:
            new = f"input_{new}"
        renamed[new] = value
    return renamed


def place_of_answer(example: Example) -> Answer:
    """A document gives several examples, which their spans tell apart."""
    spans = zip(example.input.given_spans(), example.input.span_words(), strict=True)
    return place_of(example) | {
        f"{span.role}_text": words for span, words in spans if isinstance(example, Part)
    }


def answer_table(
    task: Task, examples: Sequence[Example], answers: list[Answer], kept: list[Answer], delimiter: str = ","
) -> bytes:
    """`kept` has each example's fields to copy."""
    texts = [example.input.text_columns() for example in examples]
    text_columns = dict.fromkeys((name for found in texts for name in found), "")
    rows = [
        (place_of_answer(example), more, text_columns | own | cells)
        for example, more, own, answer in zip(examples, kept, texts, answers, strict=True)
        for cells in _rows(task, example, answer)
    ]
    places, copied, results = (dict.fromkeys(name for row in rows for name in row[part]) for part in range(3))
    header = [*places, *renamed_fields(copied, {name.casefold() for name in places | results}), *results]
    body = (
        [
            *map(place.get, places),
            *(cell_text(more.get(name, "")) for name in copied),
            *map(cells.get, results),
        ]
        for place, more, cells in rows
    )
    return codecs.BOM_UTF8 + table_bytes(
        [header, *body], delimiter
    )  # without it, Excel garbles all but ASCII


def _rows(task: Task, example: Example, answer: Answer) -> Iterator[Answer]:
    if "pairs" not in answer:
        yield _cells(task, answer)
        return
    words = example.input.without_marks().span_words()
    for pair in answer["pairs"]:
        ends = {role: pair[role] for role in PAIR} | {f"{role}_text": words[pair[role]] for role in PAIR}
        yield ends | _cells(task, pair)


def _cells(task: Task, answer: Answer) -> Answer:
    explanation = answer.pop("explanation", None)
    if explanation and any("shares" in term for term in explanation["terms"]):
        raise InputError("a table has no place for the nodes' shares; leave them out, or ask for JSON")
    cells = task.columns(answer)
    for side in ("for", "against") if explanation else ():
        # Several terms of a sum may hold the same feature.
        names = list(dict.fromkeys(item["feature"] for item in explanation[side]))
        cells[side] = "; ".join(names[:FEATURES_A_CELL])
    return cells | ({"score": max(answer["scores"].values())} if task.exclusive else {})
