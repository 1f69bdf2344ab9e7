"""The files that commands write."""

import codecs
import gzip
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import orjson

from hdag_core.errors import InputError
from hdag_core.files import written_atomically
from hdag_core.formats.tables import cell_text, table_bytes

DELIMITERS = {".csv": ",", ".tsv": "\t"}
WORKBOOKS = (".xlsx", ".xls", ".ods")


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Find out before the work, and not after it, that the result cannot go there."""
    if output is None or (output.exists() and not output.is_file() and not output.is_dir()):
        return  # standard output, a device or a pipe
    folder = output.resolve().parent
    if output.is_dir():
        raise InputError(f"{output} is a folder; name a file to write")
    if kind_of(output) in WORKBOOKS:
        raise InputError(f"{output}: hdag writes no workbooks; for a table, name a .csv file")
    if not folder.is_dir():
        raise InputError(f"{output}: there is no folder {folder}; make it first")
    if not os.access(folder, os.W_OK):
        raise InputError(f"{output}: its folder cannot be written to; choose another")
    if output.exists() and any(path and path.exists() and path.samefile(output) for path in inputs):
        raise InputError(f"{output} is also read by this command, and would be lost; name another output")


@contextmanager
def output_file(path: Path | None) -> Iterator[BinaryIO]:
    """A file that is written whole or not at all, and gzipped if its name says so; or standard output."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.suffix.lower() == ".gz":
        with written_atomically(path) as file, gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
            yield cast(BinaryIO, packed)
    else:
        with written_atomically(path) as file:
            yield file


def kind_of(path: Path | None) -> str:
    """The suffix that says what a file holds, such as .csv for Answers.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix if path else ""


def write_rows(path: Path | None, rows: Sequence[dict[str, Any]], header: Sequence[str]) -> None:
    """A table for a spreadsheet. It has the columns of the header, and then any others that the rows have."""
    names = list(dict.fromkeys([*header, *(name for row in rows for name in row)]))
    cells = ([cell_text(row.get(name, "")) for name in names] for row in rows)
    with output_file(path) as stream:
        stream.write(codecs.BOM_UTF8)  # without it, Excel garbles whatever is not ASCII
        stream.write(table_bytes([names, *cells], DELIMITERS[kind_of(path)]))


def write_json_lines(path: Path | None, records: Iterable[object]) -> None:
    with output_file(path) as stream:
        stream.writelines(
            orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS)
            for record in records
        )
