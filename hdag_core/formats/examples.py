"""What every reader of data files takes and gives."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from hdag_core.errors import InputError, pointer, quoted
from hdag_core.options import Option
from hdag_core.runtime import note, report
from hdag_core.structures.base import NUMBER, String, Structure
from hdag_core.structures.inputs import parse_input

Format = Literal[
    "jsonl",
    "csv",
    "tsv",
    "labelled",
    "text",
    "treebank",
    "svmlight",
    "klp",
    "conllu",
    "conllu-documents",
    "tu",
    "graphml",
    "gml",
    "penman",
    "code",
    "semeval",
    "brat",
    "rasa",
    "xlsx",
    "parquet",
    "documents",
]


@dataclass(frozen=True)
class Example:
    input: Structure
    label: str | int | float | list[Any] | None = None  # a list of classes, for the task multilabel
    group: str | int | None = None
    line: int = 0  # where it starts in its file, from 1
    # What else its row or record holds, if the reader was asked to keep that.
    fields: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    file: str = ""  # its own, if it comes from a folder or a ZIP

    def fault(self, fault: str) -> "DataFileError":
        """An error at its place."""
        error = DataFileError(fault, self.line)
        return error.in_member(self.file) if self.file else error


def _column(which: str) -> Option:
    return Option(f"{which}, if it has none of the usual names.", metavar="NAME")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a data file. What is left out is told from the file's name and content."""

    format: Annotated[
        Format | None, Option("The data's format; by default, told from its name and content.")
    ] = None
    encoding: Annotated[str, Option("The data's encoding, such as cp1252.", metavar="NAME")] = "utf-8"
    text_column: Annotated[
        String | tuple[String, ...] | None,
        Option(
            "The column, JSON key or KeLP part that holds the input, if it has none of the usual names. "
            "The texts of several are joined.",
            metavar="NAME",
        ),
    ] = None
    label_column: Annotated[
        String | None, _column("The column, JSON key or CoNLL-U comment with the label")
    ] = None
    group_column: Annotated[
        String | None, _column("The column, JSON key or CoNLL-U comment with the group")
    ] = None
    pair_columns: Annotated[
        tuple[String, String] | None,
        Option("Two columns, read as the views question and answer.", metavar="QUESTION,ANSWER"),
    ] = None
    node_attributes: Annotated[
        tuple[String, ...] | None,
        Option(
            "The properties that are the nodes' labels, in GraphML, GML and node-link JSON.", metavar="A,B"
        ),
    ] = None
    edge_label: Annotated[
        String | None, Option("The property that is an edge's label there; '' reads none.", metavar="NAME")
    ] = None
    label_separator: Annotated[
        Annotated[String, Field(min_length=1)] | None,
        Option("What stands between the classes of one label, for the task multilabel.", metavar="TEXT"),
    ] = None
    label_from: Annotated[
        Literal["spans", "relations", "root"] | None,
        Option("Make an example of each span or relation of a document, or take a tree's root as its label."),
    ] = None
    unrelated: Annotated[
        String | None,
        Option("The label of the pairs of spans between which there is no relation.", metavar="LABEL"),
    ] = None
    sheet: Annotated[String | None, Option("A workbook's sheet, if not the first.", metavar="NAME")] = None

    keeps_fields, reads_labels = False, True  # no options: a subclass sets them

    @property
    def text_columns(self) -> tuple[str, ...]:
        return tuple(
            filter(None, [self.text_column] if isinstance(self.text_column, str) else self.text_column or ())
        )


class DataFileError(InputError):
    """A fault in a data file. Lines and columns count from 1, and 0 stands for none."""

    def __init__(self, fault: str, line: int = 0, column: int = 0, file: str = "") -> None:
        places = [(file, file), (line, f"line {line}"), (column, f"column {column}")]
        place = ", ".join(text for known, text in places if known)
        super().__init__(f"{place}: {fault}" if place else fault)
        self.fault, self.line, self.column, self.file = fault, line, column, file

    def in_file(self, file: str) -> "DataFileError":
        return DataFileError(self.fault, self.line, self.column, file)

    def in_member(self, name: str) -> "DataFileError":
        """As a fault of the folder or the ZIP that holds its file."""
        return DataFileError(self.in_file(quoted(name, 200)).detail)


# Readers yield the fault of one example, and raise one after which the file cannot be read on.
Found = Example | DataFileError


def tried(read: Callable[..., Example], *arguments: Any) -> Found:
    try:
        return read(*arguments)
    except DataFileError as error:
        return error.in_file("")  # a copy, which holds no stack frames


def tally(faults: Sequence[DataFileError]) -> str:
    """A line for each kind of fault: how many there are, where, and the first in full."""
    kinds: dict[str, list[DataFileError]] = {}
    for fault in faults:
        kinds.setdefault(re.sub(r"""\d+|'.*'|".*\"""", "", fault.fault), []).append(fault)
    report = []
    for first, *others in sorted(kinds.values(), key=len, reverse=True)[:10]:
        lines = ", ".join(str(fault.line) for fault in others[:5]) + (", ..." if len(others) > 5 else "")
        more = f" ({len(others)} more{f', at line {lines}' if first.line else ''})" if others else ""
        report.append(f"  {first.in_file('')}{more}")
    return "\n".join(report + ([f"  and {len(kinds) - 10} other kinds"] if len(kinds) > 10 else []))


def note_skipped(faults: list[DataFileError]) -> None:
    file = f"{faults[0].file}: " if faults[0].file else ""
    note(f"{file}left out {len(faults)} that cannot be used:\n{tally(faults)}")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank."""
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if number % 1000 == 0:
            report("reading", number, len(lines))
        if line.strip():
            yield number, line


def input_at(document: Any, line: int, column: int = 1) -> Structure:
    """An input from its JSON form, whose text starts at this place in the file."""
    if isinstance(document, dict) and (at := document.get("tree", "").find("\xa0(")) >= 0:
        above = document["tree"][:at].split("\n")
        raise DataFileError(
            "a no-break space, which would become part of a label; replace these by plain spaces",
            line + len(above) - 1,
            len(above[-1]) + (column if len(above) == 1 else 1),
        )
    try:
        return parse_input(document)
    except InputError as error:
        # Brackets and CoNLL-U name a place within their own text.
        if inner := re.match(r"line (\d+)(?:, column (\d+))?: ", error.detail):
            down, across = int(inner[1]) - 1, int(inner[2] or 0)
            across += column - 1 if across and not down else 0
            raise DataFileError(error.detail[inner.end() :], line + down, across) from None
        raise DataFileError(described(error), line) from None


def described(error: InputError, skip: int = 0) -> str:
    """An error's message, without the first steps of its location."""
    within = error.location[skip:]
    return f"{pointer(within)}: {error.detail}" if within else error.detail


def number_at(text: str, what: str, line: int, column: int = 0) -> float:
    if NUMBER.fullmatch(text) and math.isfinite(value := float(text)):
        return value
    raise DataFileError(
        f"{what} is {quoted(text)}; expected a finite number, such as -1 or 0.5", line, column
    )
