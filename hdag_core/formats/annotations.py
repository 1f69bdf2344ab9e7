"""From documents with many spans to examples, each about one span or one pair."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

from hdag_core.formats.examples import Example, Found, ReadOptions
from hdag_core.runtime import announce, keep_going, note
from hdag_core.structures.spans import PAIR, Span

EXAMPLE_SECONDS, EXAMPLE_BYTES = 5e-5, 2e3


class Relation(NamedTuple):
    first: int  # an index into the document's spans
    second: int
    label: str
    line: int


@dataclass(frozen=True)
class Document(Example):
    relations: tuple[Relation, ...] = ()


@dataclass(frozen=True)
class Part(Example):
    """One of the examples that a document gave."""

    number: int = 1


def about_spans(
    found: Sequence[Found], options: ReadOptions, labelled: bool, roles: Sequence[str]
) -> list[Found]:
    """`roles` are those that the kernel reads. Spans that have roles stay as they are."""
    documents = [item for item in found if isinstance(item, Example) and _lacks_roles(item)]
    source = options.label_from or ("relations" if options.unrelated else None)
    if source is None and documents and (labelled or roles) and all(item.label is None for item in documents):
        if len(roles) != 1 and any(map(_relations, documents)):
            source = "relations"
        elif len(roles) < 2:
            source = "spans"
    if source not in ("relations", "spans"):
        return _with_roles(found, roles) if documents else list(found)
    examples: list[Found] = []
    empty = 0
    for item in found:
        if not isinstance(item, Example) or (item.input.given_spans() and not _lacks_roles(item)):
            examples.append(item)
            continue
        parts = _of_spans(item) if source == "spans" else _of_relations(item, options.unrelated)
        before = len(examples)
        examples += [_part(item, number, *part) for number, part in enumerate(parts, 1)]
        empty += len(examples) == before
        announce(
            "splitting documents", EXAMPLE_SECONDS * (len(examples) - before), EXAMPLE_BYTES * len(examples)
        )
    passed = f"; {empty:,} documents have none" if empty else ""
    unrelated = ". To learn from unrelated pairs too, give them a label with --unrelated"
    advice = unrelated if source == "relations" and labelled and not options.unrelated else ""
    note(f"each of the {source} is one example{passed}{advice}")
    return examples


def _lacks_roles(example: Example) -> bool:
    spans = example.input.given_spans()
    return bool(spans) and not any(span.role for span in spans)


def _relations(example: Example) -> tuple[Relation, ...]:
    return example.relations if isinstance(example, Document) else ()


def _with_roles(found: Sequence[Found], roles: Sequence[str]) -> list[Found]:
    """Where there are as many spans as roles, it is plain which is which."""
    examples = list(found)
    for index, item in enumerate(found):
        if isinstance(item, Example) and _lacks_roles(item) and len(item.input.given_spans()) == len(roles):
            spans = zip(item.input.given_spans(), roles, strict=True)
            examples[index] = replace(
                item, input=item.input.with_spans([replace(s, role=r) for s, r in spans])
            )
    if any(old is not new for old, new in zip(found, examples, strict=True)):
        note(f"spans without roles are read as {' and '.join(roles)}, in the order in which they are listed")
    return examples


def _of_spans(document: Example) -> Iterator[tuple[list[Span], str | None, int]]:
    for span in document.input.given_spans():
        yield [replace(span, role=PAIR[0], type=None)], span.type, document.line  # its type is the answer


def _of_relations(document: Example, unrelated: str | None) -> Iterator[tuple[list[Span], str | None, int]]:
    spans, relations = document.input.given_spans(), list(_relations(document))
    if unrelated:
        related = {relation[:2] for relation in relations}
        passages = [document.input.passage_of(span) for span in spans]
        pairs = sum(count**2 for count in Counter(passages).values())
        announce("splitting documents", EXAMPLE_SECONDS * pairs, EXAMPLE_BYTES * pairs)
        for passage in dict.fromkeys(passages):
            together = [index for index, own in enumerate(passages) if own == passage]
            relations += [
                Relation(*pair, unrelated, document.line)
                for pair in permutations(together, 2)
                if pair not in related
            ]
    for first, second, label, line in relations:
        yield [replace(spans[first], role=PAIR[0]), replace(spans[second], role=PAIR[1])], label, line


def _part(document: Example, number: int, spans: list[Span], label: str | None, line: int) -> Part:
    """Those of one document are one group, so that no fold is tested on the text that it was trained on."""
    keep_going()
    group = f"{document.file}:{document.line}" if document.group is None else document.group
    fields = None if document.fields is None else document.fields | ({"label": label} if label else {})
    return Part(document.input.passage_with(spans), label, group, line, fields, document.file, number)
