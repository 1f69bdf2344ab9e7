"""The JSON records in which other tools give spans: TACRED's, spaCy's and Prodigy's."""

from itertools import accumulate
from typing import Any, NamedTuple

from hdag_core.errors import InputError, quoted
from hdag_core.formats.annotations import Relation
from hdag_core.structures.spans import PAIR

Record = dict[str, Any]

_SIDES = dict(zip(PAIR, ("subj", "obj"), strict=True))
_TACRED_KEYS = (
    "token",
    "tokens",
    *(f"{side}_{part}" for side in _SIDES.values() for part in ("start", "end", "type")),
)
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}


class Spanned(NamedTuple):
    document: Record  # the input's JSON form
    keys: tuple[str, ...]  # those of the record that it was made from
    relations: tuple[Relation, ...] = ()


def spanned(record: Record, text_key: str, line: int) -> Spanned | None:
    """None unless the record has spans in a form that is known."""
    if "subj_start" in record and not record.keys().isdisjoint(("token", "tokens")):
        return _tacred(record)
    if not isinstance(text := record.get(text_key), str):
        return None
    key = next((key for key in ("spans", "ents", "entities") if _listed(record.get(key))), "spans")
    spans = [_span(span, text, key, index) for index, span in enumerate(_listed(record.get(key)))]
    relations = _relations(record.get("relations"), spans, line)
    if not spans:
        return None
    return Spanned({"text": text, "spans": spans}, (text_key, key, "relations", "tokens"), relations)


def _tacred(record: Record) -> Spanned:
    key = "token" if "token" in record else "tokens"
    if not (isinstance(record[key], list) and all(isinstance(token, str) for token in record[key])):
        raise InputError("expected a list of strings", (key,))
    tokens = [_BRACKETS.get(token, token) for token in record[key]]
    starts, spans = list(accumulate((len(token) + 1 for token in tokens), initial=0)), []
    for role, side in _SIDES.items():
        first, last = record.get(f"{side}_start"), record.get(f"{side}_end")
        if not (type(first) is int and type(last) is int and 0 <= first <= last < len(tokens)):
            raise InputError(
                f"{side}_start is {quoted(first)} and {side}_end is {quoted(last)}, in {len(tokens)} "
                "tokens; give the first and the last token, counted from 0"
            )
        ends = {"start": starts[first], "end": starts[last + 1] - 1}
        spans.append({"role": role, **ends, "type": record.get(f"{side}_type")})
    return Spanned({"text": " ".join(tokens), "spans": spans}, _TACRED_KEYS)


def _listed(value: Any) -> list[Record]:
    """Objects with offsets, from a list of such or of [start, end, label], or from spaCy's groups of them."""
    if isinstance(value, dict) and all(isinstance(group, list) for group in value.values()):
        value = [span for group in value.values() for span in group]
    spans = [
        dict(zip(("start", "end", "label"), span, strict=True))
        if isinstance(span, list) and list(map(type, span)) == [int, int, str]
        else span
        for span in (value if isinstance(value, list) else ())
    ]
    return (
        spans if all(isinstance(span, dict) and "start" in span and "end" in span for span in spans) else []
    )


def _span(span: Record, text: str, *location: str | int) -> Record:
    start, end, words = span["start"], span["end"], span.get("text")
    if (
        isinstance(words, str)
        and type(start) is type(end) is int
        and text[start:end].split() != words.split()
    ):
        found = f"the text has {quoted(text[start:end], 40)} at these offsets, and not {quoted(words, 40)}"
        raise InputError(f"{found}; count code points from 0", location)
    kind = span.get("type", span.get("label"))
    return {
        "role": span.get("role"),
        "start": start,
        "end": end,
        "type": str(kind) if type(kind) is int else kind,
    }


def _relations(listed: Any, spans: list[Record], line: int) -> tuple[Relation, ...]:
    """Prodigy's. An end that is a lone token is not among the record's spans, and is added to them."""

    def place(end: Any, *location: str | int) -> int:
        if not _listed([end]):
            raise InputError("expected an object with `start` and `end`", location)
        for index, span in enumerate(spans):
            if (span["start"], span["end"]) == (end["start"], end["end"]):
                return index
        spans.append({"start": end["start"], "end": end["end"], "type": end.get("label")})
        return len(spans) - 1

    if not (
        isinstance(listed, list) and any(isinstance(item, dict) and "head_span" in item for item in listed)
    ):
        return ()
    relations = []
    for index, relation in enumerate(listed):
        if not (isinstance(relation, dict) and isinstance(relation.get("label"), str)):
            raise InputError(
                "expected an object with `head_span`, `child_span` and `label`", ("relations", index)
            )
        head, child = (
            place(relation.get(end), "relations", index, end) for end in ("head_span", "child_span")
        )
        relations.append(Relation(head, child, relation["label"], line))
    return tuple(relations)
