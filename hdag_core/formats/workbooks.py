"""Tables in Excel's workbooks, through openpyxl, and in Parquet files, through PyArrow."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from typing import Any

import orjson

from hdag_core.errors import HDAGError, quoted
from hdag_core.formats.examples import DataFileError, Format, ReadOptions
from hdag_core.formats.tables import Row
from hdag_core.runtime import announce, keep_going, note
from hdag_core.structures.libraries import library

CELL_SECONDS, CELL_BYTES = 1e-6, 100


def workbook_rows(content: bytes, options: ReadOptions) -> list[Row]:
    openpyxl = library("openpyxl", "tables")
    with _as_damage("workbook"):
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    announce("reading the file", 3e-7 * size, 10.0 * size)
    with _as_damage("workbook"), warnings.catch_warnings(action="ignore"):  # they are about styles
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
    if options.sheet is not None and options.sheet not in sheets:
        names = ", ".join(map(quoted, list(sheets)[:20]))
        raise DataFileError(f"--sheet is {quoted(options.sheet)}, and the sheets are: {names}")
    visible = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
    for name in visible if options.sheet is None else [options.sheet]:
        sheets[name].reset_dimensions()  # some programs state them wrongly, which would cut the table short
        if rows := _rows(sheets[name].iter_rows(values_only=True), 1, "workbook"):
            if options.sheet is None and len(sheets) > 1:
                note(f"only the sheet {quoted(name)} is read, of {len(sheets)}; --sheet names another")
            return rows
    return []


def parquet_rows(content: bytes, _options: ReadOptions) -> list[Row]:
    """A row's line is its number, from 1."""
    parquet = library("pyarrow.parquet", "tables")
    with _as_damage("Parquet file"):
        file = parquet.ParquetFile(io.BytesIO(content))
        size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    announce("reading the file", 1e-7 * size, 10.0 * size)

    def values() -> Iterator[Iterable[Any]]:
        yield file.schema_arrow.names
        for batch in file.iter_batches(256, use_threads=False):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    return _rows(values(), 0, "Parquet file")


def _rows(values: Iterator[Iterable[Any]], first: int, noun: str) -> list[Row]:
    """Those that are not empty. A small file can stand for many cells, so they are announced as they come."""
    rows: list[Row] = []
    held = announced = 0
    while True:
        with _as_damage(noun):
            row = next(values, None)
        if row is None:
            return rows
        keep_going("reading")
        cells = list(map(_cell, row))
        if any(cells):
            rows.append((first, cells))
            held += CELL_BYTES * len(cells) + 4 * sum(map(len, cells))
        if held - announced > 1 << 22:
            announce("reading the cells", CELL_SECONDS * (held - announced) / CELL_BYTES, held)
            announced = held
        first += 1


def _cell(value: Any) -> str:
    """As the same table would have it in CSV."""
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else repr(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, list | dict):
        return orjson.dumps(value, default=str).decode()
    return (value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)).strip()


@contextmanager
def _as_damage(noun: str) -> Iterator[None]:
    try:
        yield
    except (HDAGError, MemoryError):
        raise
    except Exception as error:  # the libraries let out errors of many kinds
        raise DataFileError(
            f"this is no {noun} that can be read ({quoted(str(error), 200)}); save it again"
        ) from None


BINARY_TABLES: dict[Format | None, Callable[[bytes, ReadOptions], list[Row]]] = {
    "xlsx": workbook_rows,
    "parquet": parquet_rows,
}
