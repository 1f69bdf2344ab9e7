"""brat's standoff format: each text in a .txt file, and its annotations in an .ann file beside it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from hdag_core.errors import quoted
from hdag_core.formats.annotations import Document, Relation
from hdag_core.formats.examples import DataFileError, Found, ReadOptions, input_at, numbered_lines
from hdag_core.formats.folders import Files
from hdag_core.formats.source import decoded, decoded_as_it_is
from hdag_core.runtime import note, report

_SPAN = re.compile(r"(T\S*)\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s(.*))?")
_RELATION = re.compile(r"R\S*\s+(\S+) +([^\s:]+):(\S+) +([^\s:]+):(\S+)")
_EVENT = re.compile(r"(E\S*)\s+[^\s:]+:(\S+).*")
_UNREAD = {"E": "events", "A": "attributes", "M": "attributes", "N": "normalisations", "*": "equivalences"}


class _Span(NamedTuple):
    line: int
    type: str
    pieces: list[tuple[int, int]]
    words: str | None

    def fits(self, text: str) -> bool:
        found = " ".join(text[start:end] for start, end in self.pieces)
        return self.words is None or found.split() == self.words.split()


def read_brat(files: Files, options: ReadOptions) -> Iterator[Found]:
    names = [name for name in files if name.endswith(".ann")]
    if not names:
        raise DataFileError(f"none of the {len(files)} files here ends in .ann")
    remarks = Counter[str]()
    for index, name in enumerate(names):
        report("reading", index, len(names))
        try:
            if (partner := name.removesuffix("ann") + "txt") not in files:
                raise DataFileError(f"its text, {quoted(partner)}, is not beside it; add that file")
            text = decoded_as_it_is(files[partner](), options.encoding)
            document = _document(text, decoded(files[name](), options.encoding), remarks)
            yield replace(document, file=name, fields={} if options.keeps_fields else None)
        except DataFileError as error:
            yield error.in_member(name)
    if alone := sum(
        name.endswith(".txt") and name.removesuffix("txt") + "ann" not in files for name in files
    ):
        remarks["texts without an .ann file are not read"] = alone
    for remark, count in remarks.items():
        note(f"{remark} ({count:,})")


def _document(text: str, annotations: str, remarks: Counter[str]) -> Document:
    spans: dict[str, _Span] = {}
    triggers, relations = {}, []
    for number, line in numbered_lines(annotations):
        line = line.strip()
        if (span := _SPAN.fullmatch(line)) and span[1] not in spans:
            pieces = [(int(start), int(end)) for start, end in map(str.split, span[3].split(";"))]
            spans[span[1]] = _Span(number, span[2], pieces, span[4])
            remarks.update(
                ["spans in pieces are read from their first word to their last"] * (len(pieces) > 1)
            )
        elif relation := _RELATION.fullmatch(line):
            relations.append((number, relation))
        elif line[0] in _UNREAD:
            remarks[f"brat's {_UNREAD[line[0]]} are not read"] += 1
            if event := _EVENT.fullmatch(line):
                triggers[event[1]] = event[2]
        elif not line.startswith("#"):
            expected = "a span with an id of its own, as in `T1 Person 0 3 Ann`, or `R1 Owns Arg1:T1 Arg2:T2`"
            raise DataFileError(f"expected {expected}", number)
    places = {name: index for index, name in enumerate(spans)}
    places |= {event: places[trigger] for event, trigger in triggers.items() if trigger in places}
    listed = [
        {"start": min(span.pieces)[0], "end": max(span.pieces)[1], "type": span.type}
        for span in spans.values()
    ]
    structure = input_at({"text": _as_counted(text, list(spans.values())), "spans": listed}, 0)
    return Document(structure, line=1, relations=tuple(_relation(*found, places) for found in relations))


def _relation(number: int, written: re.Match[str], places: dict[str, int]) -> Relation:
    ends = (written[5], written[3]) if written.group(2, 4) == ("Arg2", "Arg1") else (written[3], written[5])
    for end in ends:
        if end not in places:
            raise DataFileError(f"no span has the id {quoted(end)}; add it, or remove this relation", number)
    return Relation(places[ends[0]], places[ends[1]], written[1], number)


def _as_counted(text: str, spans: list[_Span]) -> str:
    """The text in which the offsets are right. It may have been saved with other line ends since."""
    unmarked = text.removeprefix("\ufeff")
    plain = unmarked.replace("\r\n", "\n")
    for candidate in unmarked, plain, plain.replace("\n", "\r\n"), text.replace("\ufeff", " "):
        if all(span.fits(candidate) for span in spans):
            return candidate
    wrong = next(span for span in spans if not span.fits(unmarked))
    found = quoted(unmarked[slice(*wrong.pieces[0])], 40)
    fault = f"the text has {found} at these offsets, and not {quoted(wrong.words, 40)}"
    raise DataFileError(f"{fault}; use the text that was annotated", wrong.line)
