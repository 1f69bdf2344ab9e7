"""One way in for all data files."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar

from hdag_core.errors import InputError, quoted
from hdag_core.formats.conllu import read_conllu
from hdag_core.formats.examples import (
    DataFileError,
    Example,
    Format,
    Found,
    ReadOptions,
    described,
    number_at,
    tally,
    tried,
)
from hdag_core.formats.guessing import format_of
from hdag_core.formats.json_lines import read_json_lines
from hdag_core.formats.kelp import read_kelp
from hdag_core.formats.lines import read_labelled_lines, read_text_lines
from hdag_core.formats.source import decoded
from hdag_core.formats.svmlight.data import read_svmlight
from hdag_core.formats.tables import read_table
from hdag_core.formats.treebank import read_treebank
from hdag_core.kernels.base import Kernel, KernelLike, kernel_from_spec
from hdag_core.kernels.combinations import ManyTerms, OneTerm
from hdag_core.learning.tasks.base import Task, task_named
from hdag_core.options import takes
from hdag_core.structures.base import Structure

Item = TypeVar("Item")

_READERS: dict[Format, Callable[[str, ReadOptions], Iterator[Found]]] = {
    "jsonl": read_json_lines,
    "csv": read_table,
    "tsv": read_table,
    "labelled": read_labelled_lines,
    "text": read_text_lines,
    "treebank": read_treebank,
    "svmlight": read_svmlight,
    "klp": read_kelp,
    "conllu": read_conllu,
    "conllu-documents": read_conllu,
}
_WHERE_LABELS_GO: dict[Format | None, str] = {
    "jsonl": 'give it a "label", or name another key with --label-column',
    "csv": "fill it in or remove the row, or name the column with --label-column",
    "tsv": "fill it in or remove the row, or name the column with --label-column",
    "text": "put one in front of each line, and give --format labelled",
    "conllu": "add the comment `# label = x` or, for one label a document, give --format conllu-documents",
    "conllu-documents": "add a comment such as `# label = x`",
}


@takes(ReadOptions)
def read_examples(
    source: str | PathLike[str] | bytes,
    task: str | None = None,
    *,
    kernel: KernelLike = None,
    name: str = "",
    on_invalid: Callable[[list[DataFileError]], None] | None = None,
    **options: Any,
) -> list[Example]:
    """The examples in a data file, given by its path or as bytes with a `name`. It may be gzipped.

    With a `task`, each example must have a label: a number, for regression and ranking. With a `kernel`, each
    must have the views that it names; if it names none, views that hold just one input become that input. The
    options are `format`, `encoding`, `text_column`, `label_column`, `group_column` and `pair_columns`.

    Examples that cannot be used raise an error or, with `on_invalid`, are left out and given to it.
    """
    chosen = ReadOptions(**options)
    if not isinstance(source, bytes):
        name, source = name or fspath(source), Path(source).read_bytes()
    found, format = read_found(source, name, chosen, labelled=task is not None)
    if task is not None:
        found = _with_labels(found, task_named(task), format)
    if kernel is not None:
        found = suited_to(kernel_from_spec(kernel), found)
    return usable(found, name, on_invalid)


def read_found(source: bytes, name: str, chosen: ReadOptions, labelled: bool) -> tuple[list[Found], Format]:
    """Each example or its fault, and the format that they were read in."""
    if chosen.format is not None and chosen.format not in _READERS:
        message = f"unknown format {quoted(chosen.format)}; choose from: {', '.join(_READERS)}"
        raise InputError(message, ("format",))
    if chosen.text_column and chosen.pair_columns:
        raise InputError("--text-column and --pair-columns both name the input; give one of them")
    try:
        text = decoded(source, chosen.encoding)
        format = chosen.format or format_of(name, text, chosen, labelled)
        found = list(_READERS[format](text, replace(chosen, format=format))) if text.strip() else []
    except DataFileError as error:
        raise error.in_file(name) from None
    return found, format


@contextmanager
def by_line(examples: Sequence[Example], file: str, *lists: str) -> Iterator[None]:
    """Give an InputError at `(list, index)` the file and line of that example.

    The lists are `inputs`, `labels`, `groups`, `rows`, `ids` and `data`, unless others are named.
    """
    try:
        yield
    except InputError as error:
        match error.location:
            case (name, *rest) if name in (lists or ("inputs", "labels", "groups", "rows", "ids", "data")):
                if rest and isinstance(rest[0], int) and rest[0] < len(examples):
                    placed = DataFileError(described(error, 2), examples[rest[0]].line, file=file)
                else:
                    placed = DataFileError(described(error, 1), file=file)
                error.detail, error.location = placed.detail, ()  # it keeps its class
        raise


def _with_labels(found: list[Found], task: Task, format: Format) -> list[Found]:
    written = [e.label for e in found if isinstance(e, Example) and isinstance(e.label, str)]
    # 0,5 shows that the comma is a decimal one. 1,500 alone does not.
    decimal_comma = not any("." in label for label in written) and any(
        "," in label and not re.fullmatch(r"[-+−]?[1-9]\d{0,2}(,\d{3})+", label) for label in written
    )

    def labelled(example: Example) -> Example:
        label, line = example.label, example.line
        if label in (None, ""):
            remedy = _WHERE_LABELS_GO.get(format, "put one in front of it, on the same line")
            raise DataFileError(f"this example has no label; {remedy}", line)
        if task.has_classes or not isinstance(label, str):
            return example
        if "," in label and not decimal_comma:
            fault = f"the label {quoted(label)} is no plain number; write numbers as 1500 or 1.5"
            raise DataFileError(fault, line)
        plain = label.strip().replace("\N{MINUS SIGN}", "-").replace(",", ".")
        return replace(example, label=number_at(plain, "the label", line))

    return [tried(labelled, example) if isinstance(example, Example) else example for example in found]


def usable(
    found: Sequence[Item | DataFileError], file: str, on_invalid: Callable[[list[DataFileError]], None] | None
) -> list[Item]:
    """What is no fault. Faults go to `on_invalid` if there is one, and are otherwise raised as one error."""
    faults = [item.in_file(file) for item in found if isinstance(item, DataFileError)]
    if not found:
        raise DataFileError("there are no examples in this file", file=file)
    if faults and (on_invalid is None or len(faults) == len(found)):
        first = faults[0]
        if len(faults) == len(found):
            rest = f"\nNone of the {len(found)} examples can be used." if len(found) > 1 else ""
        else:
            rest = f"\n{len(faults)} of {len(found)} cannot be used; --skip-invalid goes on without them"
            rest += f":\n{tally(faults)}" if len(faults) > 1 else "."
        raise DataFileError(first.fault + rest, first.line, first.column, file)
    if faults and on_invalid:
        on_invalid(faults)
    return [item for item in found if not isinstance(item, DataFileError)]


def suited_to(kernel: Kernel, found: Sequence[Found]) -> list[Found]:
    """Each example as this kernel takes it, or the fault that it lacks a view."""
    needed = _views_read(kernel)
    takes_views = any(getattr(part, "view", None) for part in kernel.walk())

    def suited(example: Example) -> Example:
        try:
            example.input.require_views(needed)
        except InputError as error:
            raise DataFileError(error.detail, example.line) from None
        members = [] if takes_views else example.input.parts(Structure)
        return replace(example, input=members[0]) if len(members) == 1 else example

    return [tried(suited, example) if isinstance(example, Example) else example for example in found]


def _views_read(kernel: Kernel) -> list[str]:
    """The views that a kernel takes from its input as it comes, before any mapping."""
    if kernel.view is not None:
        return [kernel.view]
    terms = (
        kernel.terms if isinstance(kernel, ManyTerms) else [kernel.of] if isinstance(kernel, OneTerm) else []
    )
    return [] if kernel.map else [name for term in terms for name in _views_read(term)]
