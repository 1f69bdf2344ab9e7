"""JSON Lines, and JSON that holds a list of the same records."""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from hdag_core.errors import InputError, quoted
from hdag_core.formats.annotations import Document
from hdag_core.formats.examples import (
    DataFileError,
    Example,
    Found,
    ReadOptions,
    described,
    numbered_lines,
    tried,
)
from hdag_core.formats.propbank import is_propbank, propbank_examples
from hdag_core.formats.span_records import spanned
from hdag_core.structures.graph import Graph
from hdag_core.structures.inputs import input_in, parse_input
from hdag_core.structures.nested import DEEPEST
from hdag_core.structures.properties import NODE_LINK_KEYS, PropertyGraph, is_node_link

_RECORD_START = re.compile(r"[^\s,]")
_TOO_DEEP = f"the JSON is nested too deeply; use a flatter layout. A nested tree may have {DEEPEST} levels"


def read_json_lines(text: str, options: ReadOptions) -> Iterator[Found]:
    for line, record in json_records(text):
        if isinstance(record, DataFileError):
            yield record
        elif isinstance(record, dict) and is_propbank(record) and not options.text_column:
            yield from _arguments(record, line)
        else:
            yield tried(_example, record if isinstance(record, dict) else {"input": record}, line, options)


def json_records(text: str) -> Iterator[tuple[int, Any]]:
    """Each record's first line, and its value or its DataFileError."""
    for line, source in _records(text):
        try:
            yield line, orjson.loads(source)
        except orjson.JSONDecodeError as error:
            yield line, _not_json(error, line - 1)


def _arguments(record: dict[str, Any], line: int) -> Iterator[Found]:
    try:
        for found in propbank_examples(record, line):
            yield found if isinstance(found, Example) else DataFileError(described(found), line)
    except InputError as error:
        yield DataFileError(described(error), line)


def _records(text: str) -> Iterator[tuple[int, str]]:
    """Each record's first line and its text."""
    opening = re.match(r"\s*(?:(\[)|(?=\{[ \t]*\n))", text)
    if not opening:
        yield from (found for found in numbered_lines(text) if not found[1].startswith(("#", "//")))
        return
    # Records over several lines. Only the standard decoder says where one ends.
    decoder, at, line, counted = json.JSONDecoder(parse_int=str), opening.end(), 1, 0
    closed = not opening[1]
    while start := _RECORD_START.search(text, at):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        if start[0] == "]" and not closed:
            at, closed = start.end(), True
            continue
        try:
            at = decoder.raw_decode(text, counted)[1]
        except json.JSONDecodeError as error:
            raise _not_json(error, 0) from None
        except RecursionError:
            raise DataFileError(_TOO_DEEP, line) from None
        yield line, text[counted:at]
    if not closed:
        raise DataFileError("the list is never closed; the file may be cut short", line)


def _not_json(error: json.JSONDecodeError, lines_above: int) -> DataFileError:
    if "depth" in error.msg or "recursion" in error.msg:
        return DataFileError(_TOO_DEEP, lines_above + error.lineno)
    return DataFileError(
        f'not JSON ({error.msg}); expected one object a line, as in {{"input": "Who?", "label": "person"}}',
        lines_above + error.lineno,
        error.colno,
    )


def _example(record: dict[str, Any], line: int, options: ReadOptions) -> Example:
    def required(key: str) -> Any:
        if key not in record:
            keys = ", ".join(quoted(known) for known in list(record)[:20]) or "none"
            raise DataFileError(f"there is no key {quoted(key)}; this record has: {keys}", line)
        return record[key]

    try:
        is_plain = options.pair_columns or ("input" in record and not options.text_column)
        marked = None if is_plain else spanned(record, options.text_column or "text", line)
    except InputError as error:
        raise DataFileError(described(error), line) from None
    if marked:
        document: Any = marked.document
    elif options.pair_columns:
        question, answer = map(required, options.pair_columns)
        document = {"views": {"question": question, "answer": answer}}
    elif options.text_column or "input" in record:
        document = required(options.text_column or "input")
    else:  # the record is itself the input
        document = _node_link_in(record) or input_in(record) or required("input")
    if is_node_link(document) and isinstance(document.get("graph"), dict):
        record = document["graph"] | record  # networkx keeps a graph's own properties there
    label = record.get(options.label_column or _label_key(record, marked is not None))
    group = required(options.group_column) if options.group_column else record.get("group")
    fields = None
    if options.keeps_fields:
        named = options.pair_columns or [options.text_column or "input"]
        used = marked.keys if marked else named if named[0] in record else document
        fields = {key: record[key] for key in record if key not in used}
    if not options.reads_labels:
        label = group = None
    if isinstance(label, bool | dict):
        raise DataFileError(f"the label is {quoted(label)}; give one string or number", line)
    if isinstance(group, bool | float | list | dict):
        raise DataFileError(f"the group is {quoted(group)}; give a string or an integer", line)
    try:
        if is_node_link(document):
            document = Graph.from_properties(
                PropertyGraph.of(document), options.node_attributes, options.edge_label
            )
        if marked:
            return Document(parse_input(document), label, group, line, fields, relations=marked.relations)
        return Example(parse_input(document), label, group, line, fields)
    except InputError as error:
        raise DataFileError(described(error), line) from None


def _label_key(record: dict[str, Any], has_spans: bool) -> str:
    if "label" not in record and isinstance(record.get("labels"), list):
        return "labels"
    return "relation" if has_spans and "label" not in record else "label"


def _node_link_in(record: dict[str, Any]) -> dict[str, Any]:
    keys = NODE_LINK_KEYS if is_node_link(record) else ()
    return {key: record[key] for key in keys if key in record}
