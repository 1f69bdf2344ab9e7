"""JSON Lines, and JSON that holds a list of the same records."""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from hdag_core.errors import InputError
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
from hdag_core.formats.rasa import rasa_records
from hdag_core.formats.records import record_example
from hdag_core.structures.nested import DEEPEST

_RECORD_START = re.compile(r"[^\s,]")
_TOO_DEEP = f"the JSON is nested too deeply; use a flatter layout. A nested tree may have {DEEPEST} levels"


def read_json_lines(text: str, options: ReadOptions) -> Iterator[Found]:
    for line, record in json_records(text):
        if isinstance(record, DataFileError):
            yield record
        elif isinstance(record, dict) and is_propbank(record) and not options.text_column:
            yield from _arguments(record, line)
        elif (examples := rasa_records(record)) is not None:
            yield from (tried(record_example, one, line, options) for one in examples)
        else:
            yield tried(record_example, record, line, options)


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
    # Comments above, and the fence that is copied with a block of Markdown, give way to as many empty lines.
    text = re.sub(
        r"\A(?:\s*+(?:#|//|```).*)+|^```\s*\Z",
        lambda found: "\n" * found[0].count("\n"),
        text,
        flags=re.MULTILINE,
    )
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
