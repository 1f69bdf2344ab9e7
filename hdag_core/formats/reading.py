"""One way in for all data files."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar, get_args

from hdag_core.errors import InputError, quoted
from hdag_core.formats.annotations import about_spans
from hdag_core.formats.brat import read_brat
from hdag_core.formats.code import read_code
from hdag_core.formats.conllu import read_conllu
from hdag_core.formats.documents import read_documents
from hdag_core.formats.examples import (
    DataFileError,
    Example,
    Format,
    Found,
    ReadOptions,
    described,
    tally,
    tried,
)
from hdag_core.formats.folders import Files, files_in
from hdag_core.formats.guessing import binary_format, folder_format, format_by_name, format_of, suffix_of
from hdag_core.formats.json_lines import read_json_lines
from hdag_core.formats.kelp import read_kelp
from hdag_core.formats.labels import (
    ROOT_LABELS,
    is_sentiment_treebank,
    labelled_by_root,
    split_labels,
    with_labels,
)
from hdag_core.formats.lines import read_labelled_lines, read_text_lines
from hdag_core.formats.networkx import read_gml, read_graphml
from hdag_core.formats.penman import read_penman
from hdag_core.formats.rasa import read_rasa
from hdag_core.formats.records import Declined
from hdag_core.formats.semeval import read_semeval
from hdag_core.formats.source import decoded, unpacked, without_fence
from hdag_core.formats.svmlight.data import read_svmlight
from hdag_core.formats.tables import read_rows, read_table
from hdag_core.formats.treebank import read_treebank
from hdag_core.formats.tu import read_tu
from hdag_core.formats.workbooks import BINARY_TABLES
from hdag_core.kernels.auto import AutoKernel
from hdag_core.kernels.base import Kernel, KernelLike, kernel_from_spec
from hdag_core.kernels.combinations import ManyTerms, OneTerm
from hdag_core.learning.tasks.base import task_named
from hdag_core.mappings.spans.base import reads_marks, roles_read, spans_in, usual_roles
from hdag_core.options import takes
from hdag_core.runtime import note, report
from hdag_core.signatures import seems_to_be
from hdag_core.structures.base import Structure
from hdag_core.structures.inputs import MOST_NOTES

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
    "graphml": read_graphml,
    "gml": read_gml,
    "penman": read_penman,
    "semeval": read_semeval,
    "rasa": read_rasa,
}
_SEVERAL_FILES: dict[Format | None, Callable[[Files, ReadOptions], Iterator[Found]]] = {
    "tu": read_tu,
    "brat": read_brat,
    "documents": read_documents,
}
_IN_FOLDERS: tuple[Format, ...] = ("tu", "code", "graphml", "gml", "penman", "jsonl", "brat", "documents")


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

    With a `format`, it may also be a folder or a ZIP of graphs or source files.

    With a `task`, each example must have a label: a number, for regression and ranking. With a `kernel`, each
    must have the views that it names; if it names none, views that hold just one input become that input. The
    options are `format`, `encoding`, `text_column`, `label_column`, `group_column`, `pair_columns`,
    `node_attributes`, `edge_label`, `label_separator`, `label_from`, `unrelated` and `sheet`.

    Examples that cannot be used raise an error or, with `on_invalid`, are left out and given to it.
    """
    if not isinstance(source, bytes):
        name, source = name or fspath(source), Path(source)
    return examples_in(source, name, ReadOptions(**options), task, kernel, on_invalid)


def examples_in(
    source: bytes | Path | list[Found],
    name: str,
    options: ReadOptions,
    task: str | None,
    kernel: KernelLike,
    on_invalid: Callable[[list[DataFileError]], None] | None = None,
) -> list[Example]:
    """As `read_examples`. The source may also be examples that come from no file."""
    found, format = (
        (source, None)
        if isinstance(source, list)
        else read_found(content_of(source), name, options, task is not None)
    )
    kernel = None if kernel is None else kernel_from_spec(kernel)
    if task is not None and (declined := sum(isinstance(item, Declined) for item in found)):
        note(f"left out {declined:,} records whose `answer` is reject or ignore, as their labels do not hold")
        found = [item for item in found if not isinstance(item, Declined)]
    if options.label_from == "root":
        found = labelled_by_root(found)
    elif format == "treebank" and task is None and is_sentiment_treebank(found):
        note(f"the nodes of these trees have numbers as labels, and are read so. {ROOT_LABELS}")
    found = about_spans(found, options, task is not None, roles_read(kernel) if kernel else ())
    if options.label_separator is not None:
        found = split_labels(found, options.label_separator)
    if task is not None:
        found = with_labels(found, task_named(task), format)
    if kernel is not None:
        found = suited_to(kernel, found)
    return usable(found, name, on_invalid)


def content_of(source: bytes | Path) -> bytes | Path:
    """A file's bytes. A folder stays a path, and so does an .ann file, whose text is beside it."""
    if isinstance(source, bytes) or source.is_dir() or (source.suffix == ".ann" and source.is_file()):
        return source
    return source.read_bytes()


def read_found(
    source: bytes | Path, name: str, chosen: ReadOptions, labelled: bool
) -> tuple[list[Found], Format]:
    """Each example or its fault, and the format that they were read in."""
    if chosen.format is not None and chosen.format not in get_args(Format):
        message = f"unknown format {quoted(chosen.format)}; choose from: {', '.join(get_args(Format))}"
        raise InputError(message, ("format",))
    if chosen.text_column and chosen.pair_columns:
        raise InputError("--text-column and --pair-columns both name the input; give one of them")
    if isinstance(source, Path) and not source.is_dir():
        source, chosen = (
            (source, replace(chosen, format="brat"))
            if chosen.format in (None, "brat")
            else (source.read_bytes(), chosen)
        )
    try:
        is_open = chosen.format is None and not (isinstance(source, bytes) and binary_format(name, source))
        files = files_in(source) if chosen.format in _IN_FOLDERS or is_open else None
        if files is not None and "model.json" in files and "support.jsonl" in files:
            raise DataFileError("this is a model file, and no data; check the order of the arguments")
        if files is not None and (format := chosen.format or folder_format(files)):
            found = _read_files(files, name, format, chosen)
        elif isinstance(source, Path):
            raise DataFileError(
                f"this is a folder; say what it holds with --format: {', '.join(_IN_FOLDERS)}"
            )
        else:
            found, format = _read_file(source, name, chosen, labelled)
    except DataFileError as error:
        raise error.in_file(name) from None
    _pass_on_notes(found, name)
    return found, format


def _read_file(content: bytes, name: str, chosen: ReadOptions, labelled: bool) -> tuple[list[Found], Format]:
    if (format := chosen.format or format_by_name(name)) in _SEVERAL_FILES:
        raise DataFileError(
            f"a data set in the format {format} is several files; give their folder, or a ZIP of it"
        )
    content = unpacked(content)
    if chosen.format not in ("text", "labelled") and (kind := seems_to_be(content)):
        raise DataFileError(f"this is {kind}; give a data file, such as CSV, .xlsx or JSON Lines")
    if (format := chosen.format or binary_format(name, content)) and format in BINARY_TABLES:
        rows = BINARY_TABLES[format](content, chosen)
        return list(read_rows(rows, chosen)) if rows else [], format
    text = decoded(content, chosen.encoding)
    if chosen.format not in ("text", "code"):
        text = without_fence(text)
    format = chosen.format or format_of(name, text, chosen, labelled)
    if format == "code":
        return list(read_code(text, suffix_of(name))), format
    return list(_READERS[format](text, replace(chosen, format=format))) if text.strip() else [], format


def _read_files(files: Files, folder: str, format: Format, chosen: ReadOptions) -> list[Found]:
    """The files whose names have this format's ending. A subfolder's name is the label of those with none."""
    if format in _SEVERAL_FILES:
        return list(_SEVERAL_FILES[format](files, chosen))
    names = [name for name in files if format_by_name(name) == format]
    if not names:
        raise DataFileError(
            f"none of the {len(files)} files here has a name that ends as the format {format} does"
        )
    if others := [name for name in files if format_by_name(name) != format]:
        note(f"{folder}: passed over {len(others):,} files of other kinds, such as {quoted(others[0])}")
    found: list[Found] = []
    for index, name in enumerate(names):
        report("reading", index, len(names))
        try:
            read = _read_file(files[name](), name, chosen, False)[0] or [
                DataFileError("there is no example here")
            ]
        except DataFileError as error:
            read = [error]
        subfolder = name.partition("/")[0] if "/" in name else None
        for item in read:
            if isinstance(item, DataFileError):
                found.append(item.in_member(name))
            else:
                found.append(replace(item, file=name, label=subfolder if item.label is None else item.label))
    return found


def _pass_on_notes(found: Sequence[Found], file: str) -> None:
    """One for each kind, at the first example that has it."""
    kinds: dict[str, list[DataFileError]] = {}
    for example in found:
        if isinstance(example, Example):
            for remark in example.input.notes:
                kinds.setdefault(re.sub(r"\d+", "", remark), []).append(example.fault(remark))
    for first, *others in list(kinds.values())[:MOST_NOTES]:
        note(f"{first.in_file(file)}" + (f" (and {len(others):,} more like it)" if others else ""))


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
                    placed = examples[rest[0]].fault(described(error, 2)).in_file(file)
                else:
                    placed = DataFileError(described(error, 1), file=file)
                error.detail, error.location = placed.detail, ()  # it keeps its class
        raise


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
    """Each example as this kernel takes it, or the fault that it lacks a view, a span or an order."""
    needed = _views_read(kernel)
    takes_views = any(getattr(part, "view", None) for part in kernel.walk())
    needs_order = any(getattr(part, "needs_order", False) for part in kernel.walk())
    roles, takes_marks = () if takes_views else tuple(roles_read(kernel)), reads_marks(kernel)
    if isinstance(kernel, AutoKernel):
        roles, takes_marks = usual_roles([item.input for item in found if isinstance(item, Example)]), True

    def suited(example: Example) -> Example:
        members = example.input.parts(Structure)
        try:
            example.input.require_views(needed)
            if not takes_views and len(members) == 1 and members[0] is not example.input:
                example = replace(example, input=members[0])
            if roles and example.input.as_text() is not None:
                spans_in(example.input.without_marks() if takes_marks else example.input, roles)
            if needs_order and not all(member.has_order for member in members):
                # Only reading it tells whether the part with the cycle meets the term that refuses one.
                kernel.fit([example.input]).read([example.input])
        except InputError as error:
            raise example.fault(error.detail) from None
        return example

    return [tried(suited, example) if isinstance(example, Example) else example for example in found]


def _views_read(kernel: Kernel) -> list[str]:
    """The views that a kernel takes from its input as it comes, before any mapping."""
    if kernel.view is not None:
        return [kernel.view]
    terms = (
        kernel.terms if isinstance(kernel, ManyTerms) else [kernel.of] if isinstance(kernel, OneTerm) else []
    )
    return [] if kernel.map else [name for term in terms for name in _views_read(term)]
