"""CSV and TSV, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import Literal

import orjson

from hdag_core.errors import quoted
from hdag_core.formats.examples import DataFileError, Example, Found, ReadOptions, input_at, tried
from hdag_core.runtime import note, report
from hdag_core.structures.base import NUMBER, nfc

Row = tuple[int, list[str]]  # its first line, and its cells

# The first name wins. Of the others, a header may have only one.
TEXT_NAMES = ("text", "tree", "sentence", "input", "question", "utterance")
LABEL_NAMES = ("label", "class", "category", "target", "intent", "score")
GROUP_NAMES = ("group", "qid")
PAIR_NAMES = ("question", "answer")
TITLE_ROWS = 30  # how far down the header is looked for


@dataclass(frozen=True)
class _Layout:
    header: Row | None
    inputs: tuple[int, ...]  # the text's columns, or the question's and the answer's
    is_pair: bool
    label: int | None
    group: int | None


def read_table(text: str, options: ReadOptions) -> Iterator[Found]:
    delimiter, first, named = _find_header(_heads(text, options), options)
    layout = _layout(first, options, named)
    rows = _rows(text, delimiter, layout.header[0] if layout.header else 0)
    return _examples(rows, layout, options, f"put text that holds {delimiter!r} in double quotes")


def read_rows(rows: list[Row], options: ReadOptions) -> Iterator[Found]:
    """Of a table whose cells are apart already, as a workbook's are. None of the rows is empty."""
    _, first, named = _find_header({",": rows[:TITLE_ROWS]}, options)
    layout = _layout(first, options, named)
    below = [row for row in rows if not layout.header or row[0] > layout.header[0]]
    return _examples(below, layout, options, "give each column a name")


def top_rows(table: str | list[Row], options: ReadOptions) -> list[list[str]]:
    """The header, or what would be taken for it, and the rows below. No column need be known yet."""
    heads = _heads(table, options) if isinstance(table, str) else {",": table[:TITLE_ROWS]}
    delimiter, (first, _), _ = _find_header(heads, options)
    rows = _rows(table, delimiter, first - 1) if isinstance(table, str) else table
    return [cells for line, cells in rows[: 2 * TITLE_ROWS] if line >= first]


def _heads(text: str, options: ReadOptions) -> dict[str, list[Row]]:
    """The first rows, under each delimiter."""
    top = "".join(islice(io.StringIO(text), TITLE_ROWS * 2))
    delimiters = "\t,;|" if options.format == "tsv" else ",;\t|"
    return {delimiter: list(islice(_leniently(top, delimiter), TITLE_ROWS)) for delimiter in delimiters}


def _examples(rows: list[Row], layout: _Layout, options: ReadOptions, remedy: str) -> Iterator[Found]:
    header = layout.header[1] if layout.header else []
    names, width = [column_name(cell) for cell in header], len(header)
    if (
        not header
        and rows
        and (first := list(filter(None, rows[0][1])))[1:]
        and first == list(map(str, range(len(first))))
    ):
        note("the first row only numbers the columns from 0, as pandas does, so it is no example")
        rows = rows[1:]
    for count, (line, cells) in enumerate(rows, 1):
        if count % 1000 == 0:
            report("reading", count, len(rows))
        if (
            header
            and [column_name(cell) for cell in cells[:1]] == names[:1]
            and list(map(column_name, cells)) == names
        ):
            continue  # files that were joined repeat the header
        width = width or len(cells)
        if any(cells[width:]):
            yield DataFileError(f"this row has {len(cells)} cells, and the first has {width}; {remedy}", line)
            continue
        found = tried(_example, cells, line, layout, names)
        if options.keeps_fields and isinstance(found, Example):
            found = replace(found, fields=_other_cells(cells, header, layout))
        yield found


def has_header(lines: Sequence[str]) -> bool:
    """Whether one of these first lines of a file names the columns of a table."""
    rows = [{column_name(cell.strip(' "')) for cell in re.split(r"[,;\t]", line)} for line in lines]
    return rows[:1] == [{"text"}] or any(
        not row.isdisjoint(TEXT_NAMES) and not row.isdisjoint((*LABEL_NAMES, "answer", "id")) for row in rows
    )


def _example(cells: list[str], line: int, layout: _Layout, names: list[str]) -> Example:
    def cell(column: int | None) -> str | None:
        return cells[column] or None if column is not None and column < len(cells) else None

    def document(column: int) -> object:
        if not cell(column):
            name = quoted(names[column]) if names else column + 1
            raise DataFileError(f"the column {name} is empty; fill it in, or remove the row", line)
        return {"tree": cells[column]} if names and names[column] == "tree" else cells[column]

    if len(layout.inputs) > 1 and not layout.is_pair:
        documents = ["\n".join(filter(None, map(cell, layout.inputs))) or document(layout.inputs[0])]
    else:
        documents = [document(column) for column in layout.inputs]
    label, group = cell(layout.label), cell(layout.group)
    if len(documents) == 1:
        try:
            return Example(input_at(documents[0], line), label, group, line)
        except DataFileError as error:  # its column counts from the start of the cell
            within = f"at character {error.column} of the cell, " if error.column else ""
            raise DataFileError(within + error.fault, error.line) from None
    views = input_at({"views": dict(zip(PAIR_NAMES, documents, strict=True))}, line)
    return Example(views, label, cells[layout.inputs[0]] if layout.group is None else group, line)


def _other_cells(cells: list[str], header: list[str], layout: _Layout) -> dict[str, str]:
    """By the column's name. One with no name of its own is known by its number."""
    fields: dict[str, str] = {}
    for column, (name, cell) in enumerate(zip_longest(header, cells, fillvalue="")):
        if column not in layout.inputs and (name or cell):
            while not name or name in fields:
                name = f"{name} {column + 1}".strip()
            fields[name] = cell
    return fields


def _rows(text: str, delimiter: str, header_line: int) -> list[Row]:
    """The rows below the header that are not empty."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text) + 1, 2**31 - 1)))
    # Spaces after a line's last quote are no fault.
    lines = [f"{line.rstrip(' ')}\n" for line in text.split("\n")[header_line:]]
    if delimiter != "\t":
        return list(_parse(lines, delimiter, header_line))
    # Spreadsheets quote the cells of a TSV file. Most programs do not, and their text may start with a quote.
    with suppress(DataFileError):
        rows = list(_parse(lines, delimiter, header_line))
        if not any("\t" in cell and "\n" in cell for _, cells in rows for cell in cells):
            return rows
    return list(_parse(lines, delimiter, header_line, quotes=False))


def _parse(lines: list[str], delimiter: str, lines_above: int, quotes: bool = True) -> Iterator[Row]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    line = lines_above + 1
    try:
        for written in reader:
            if any(cells := [cell.strip() for cell in written]):
                yield line, cells
            line = lines_above + reader.line_num + 1
    except csv.Error:
        fault = 'a cell that starts with a double quote must end with one; inside it, write " as ""'
        raise DataFileError(fault, line) from None


def column_name(cell: str) -> str:
    return " ".join(nfc(cell).casefold().replace("_", " ").split())


def _find_header(heads: dict[str, list[Row]], options: ReadOptions) -> tuple[str, Row, bool]:
    """The delimiter, the row near the top that names the most wanted columns, and whether it is a header."""
    chosen = [
        *options.text_columns,
        options.label_column,
        options.group_column,
        *(options.pair_columns or ()),
    ]
    given = [{column_name(name)} for name in chosen if name and not name.isdecimal()]
    wanted = [*given, set(TEXT_NAMES), set(LABEL_NAMES), {"answer"}]
    candidates: list[tuple[int, int, int, int, str, list[str]]] = []
    for delimiter, rows in heads.items():
        widest = 0
        for line, cells in rows:
            names, width = set(map(column_name, cells)), sum(map(bool, cells))
            score = sum(not names.isdisjoint(sought) for sought in wanted)
            # A cell of data may say "question". One such word makes a header only under a narrower title.
            if score > 1 or (score and (width > widest or widest < 2 or any(names & name for name in given))):
                candidates.append((-min(score, 2), line, -score, len(candidates), delimiter, cells))
            widest = max(widest, width)
    by_number = "".join(options.text_columns or options.pair_columns or ()).isdecimal()
    if candidates:
        rank, line, _, _, delimiter, cells = min(candidates)
        if not by_number or rank == -2 or column_name(cells[0]) == "text":
            # One column has no delimiter, so its commas need no quotes.
            return "\t" if len(cells) == 1 else delimiter, (line, cells), True
    delimiter = max(heads, key=lambda d: min((len(cells) for _, cells in heads[d]), default=0))
    return delimiter, next(iter(heads[delimiter]), (1, [])), not by_number


def _leniently(text: str, delimiter: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
        if any(cell.strip() for cell in cells):
            yield number, [cell.strip() for cell in cells]


def _layout(row: Row, options: ReadOptions, named: bool) -> _Layout:
    line, cells = row
    names = [column_name(cell) for cell in cells] if named else []
    listed = ", ".join(quoted(cell, 30) for cell in cells[:20])

    def column(given: str | None, usual: Sequence[str], option: str) -> int | None:
        if (
            given
            and given.isdecimal()
            and len(given) < 9
            and given not in names
            and 0 < int(given) <= len(cells)
        ):
            return int(given) - 1
        sought = [column_name(given)] if given else usual[:1] if usual[0] in names else usual
        found = [index for index, name in enumerate(names) if name in sought]
        if len(found) > 1:
            both = " and ".join(f"{index + 1} ({quoted(cells[index])})" for index in found[:2])
            raise DataFileError(f"the columns {both} could both be meant; choose one with {option}", line)
        if given and not found:
            raise DataFileError(f"{option} is {quoted(given)}, and the columns are: {listed}", line)
        return found[0] if found else None

    pair = options.pair_columns
    unclaimed = set(names) - {column_name(options.label_column or "")}
    if not (pair or options.text_column) and "text" not in names and set(PAIR_NAMES) <= unclaimed:
        pair = PAIR_NAMES
    found = [column(name, (), "--pair-columns") for name in pair] if pair else []
    inputs = found or [column(name, TEXT_NAMES, "--text-column") for name in options.text_columns or [""]]
    if None in inputs:
        raise DataFileError(
            f"no column is called 'text'; the first row has: {listed}. Name it with --text-column or, "
            "if there is no header, give numbers, as in --label-column 1 --text-column 2",
            line,
        )
    if not options.reads_labels:
        return _Layout(
            row if named else None, tuple(at for at in inputs if at is not None), bool(pair), None, None
        )
    label = column(options.label_column, LABEL_NAMES, "--label-column")
    if label in inputs:
        raise DataFileError("one column is both the text and the label; check --label-column", line)
    if label is not None and not options.label_column and names[label] != LABEL_NAMES[0]:
        note(f"the column {quoted(cells[label])} is taken for the label; --label-column names another")
    group = column(options.group_column, GROUP_NAMES, "--group-column")
    return _Layout(
        row if named else None, tuple(at for at in inputs if at is not None), bool(pair), label, group
    )


def cell_text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def table_bytes(rows: Iterable[Sequence[object]], delimiter: str = ",") -> bytes:
    """CSV in which text stays text: a cell that a spreadsheet would run gets a ' in front."""
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows(map(_inert, row) for row in rows)
    return table.getvalue().encode()


def _inert(cell: object) -> object:
    if not isinstance(cell, str) or NUMBER.fullmatch(cell):
        return cell
    return (
        "'" + cell
        if cell.lstrip().startswith(tuple("=+-@＝＋－＠")) or cell.startswith(("\t", "\r"))
        else cell
    )
