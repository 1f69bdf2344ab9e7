"""The top of a file that is a table, for someone who has yet to choose its columns."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

from hdag_core.errors import InputError, LimitError
from hdag_core.formats.examples import ReadOptions
from hdag_core.formats.guessing import binary_format, format_of
from hdag_core.formats.json_lines import json_records
from hdag_core.formats.source import decoded, unpacked
from hdag_core.formats.tables import cell_text, top_rows
from hdag_core.formats.workbooks import BINARY_TABLES
from hdag_core.runtime import noting


def table_top(content: bytes, name: str, options: ReadOptions, count: int) -> list[list[str]]:
    """Its first rows, with the header if it has one. JSON records are rows too. Other files give none."""
    try:
        with noting():
            return _rows(unpacked(content), name, options, count)[:count]
    except LimitError:
        raise
    except InputError:  # reading the file says why
        return []


def _rows(content: bytes, name: str, options: ReadOptions, count: int) -> list[list[str]]:
    if (format := options.format or binary_format(name, content)) in BINARY_TABLES:
        return top_rows(BINARY_TABLES[format](content, options), options)
    text = decoded(content, options.encoding)
    if format is None:
        format = "csv"  # for columns that have no known header, which are refused until they are named
        with suppress(InputError):
            format = format_of(name, text, options, labelled=True)
    if format == "jsonl":
        records = [record for _, record in islice(json_records(text), count) if isinstance(record, dict)]
        keys = list(dict.fromkeys(key for record in records for key in record))
        return (
            [keys, *([cell_text(record.get(key, "")) for key in keys] for record in records)] if keys else []
        )
    return top_rows(text, replace(options, format=format)) if format in ("csv", "tsv") else []
