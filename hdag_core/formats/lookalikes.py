"""Files of no known format that have a structure, which reading them as lines of text would pass over."""

import csv
import re
from collections.abc import Sequence
from statistics import fmean

from hdag_core.formats.examples import DataFileError
from hdag_core.structures.base import NUMBER

_FORCE = "If each line is an example after all, give --format text or --format labelled"
_CONVERT = "convert it to CSV or JSON Lines"
_MARKUP = {
    r"\s*<(?:[?!]\w|!--|(?!e\d+>)[A-Za-z][\w:.-]*(?:\s[^<>]*)?>\s*(?:\n|<))": "XML or HTML",
    r"\s*(?:%YAML|---[ \t]*\n[\w-]+[: ]"
    r"|(?:#.*\n|[\w-]+: .*\n|\n){0,50}[\w-]+:[ \t]*[|>]?\n+(?: +\S|- )"
    r"|- [\w-]+: .*\n +[\w-]+:)": "YAML",
    r"(?:%.*\n|\s)*+@(?i:relation)\s": "Weka's ARFF",
    r"(?:.*\n){3}.* V[23]000\s": "a file of molecules, in the format MOL or SDF",
    r"\s*\*(?i:vertices|network)\s": "a graph in Pajek's format",
    r"\s*(?:strict )?(?:di)?graph\b[^\n{]*\{": "a graph in the language DOT",
    r"\s*## ?intent:": "Rasa's old Markdown",
    r"(?:[#;].*\n|\s)*+\[+[\w. -]+\]+\n+[\w.-]+ *=": "a file of settings",
    r"\s*(?:\S.*\n+)?\|.*\|\n\|? *:?-{3}": "a table in Markdown",
}


def refuse_markup(text: str, lines: Sequence[str]) -> None:
    kinds = [kind for start, kind in _MARKUP.items() if re.match(start, text[:20_000])]
    if lines and all(re.match(r"<(?!e\d+>)[A-Za-z].*>$", line) for line in lines):
        kinds.append("XML or HTML")
    if kinds:
        raise DataFileError(f"this seems to be {kinds[0]}, which is not read; {_CONVERT}. {_FORCE}")


def refuse_columns(text: str, lines: Sequence[str], labelled: bool) -> None:
    """`lines` are the first that are not blank."""
    if len(lines) > 1 and (found := _blocks(text) or _numbers(lines) or _delimited(lines, labelled)):
        raise DataFileError(f"this seems to be {found}. {_FORCE}")


def _blocks(text: str) -> str | None:
    blocks = [block.split("\n") for block in re.split(r"\n\s*\n", text[:20_000].strip())[:-1] or [""]]
    rows = [line.split() for block in blocks for line in block if not line.startswith(("#", "-DOCSTART-"))]
    is_even = len({len(row) for row in rows}) == 1 and len(rows[0]) > 1
    is_tagged = is_even and all(re.fullmatch(r"O|[BIESLU]-\S+", row[-1]) for row in rows)
    if text.lstrip().startswith("-DOCSTART-") or is_tagged or (is_even and len(rows) > len(blocks) > 1):
        return "columns with a word on each line, as CoNLL's files are; convert it to CoNLL-U"
    return None


def _numbers(lines: Sequence[str]) -> str | None:
    if all(re.fullmatch(r"\d+ \d+(?: \{.*\})?", line) for line in lines):
        return "a list of edges; convert it to GraphML or JSON Lines"
    rows = [re.split(r"[\s,;]+", line) for line in lines[1:]]
    if all(len(row) > 2 and sum(map(bool, map(NUMBER.fullmatch, row))) >= len(row) - 1 for row in rows):
        return 'a matrix of numbers; give each row in JSON Lines, as in {"vector": [0.5, 1], "label": "a"}'
    return None


def _delimited(lines: Sequence[str], labelled: bool) -> str | None:
    rows = [line.split("\t") for line in lines]
    if min(map(len, rows)) > 1:
        # A label and then a text is the one layout that needs no header.
        first, second = (fmean(len(row[column].split()) for row in rows) for column in (0, 1))
        is_labelled = labelled and min(map(len, rows)) == 2 and first <= second
        return None if is_labelled else f"a table with tabs and no known header; {_by_number(rows)}"
    for delimiter in ",;|":
        rows = [next(csv.reader([line], delimiter=delimiter)) for line in lines]
        widths = set(map(len, rows))
        # Prose has a space after a comma, and a number has digits on both sides of one.
        is_tight = all(
            re.search(rf"(?<!\d)[{delimiter}]\S|[{delimiter}][^\s\d]|^\d+[{delimiter}]", line)
            for line in lines
        )
        if len(widths) == 1 and widths != {1} and is_tight:
            return f"a table with {delimiter!r} between its columns and no known header; {_by_number(rows)}"
    return None


def _by_number(rows: list[list[str]]) -> str:
    """The text is likely in the longest column, and the label in the one that repeats itself most."""
    columns = dict(enumerate(zip(*rows, strict=False), 1))
    text = max(columns, key=lambda number: sum(map(len, columns[number])))
    label = min(sorted(columns.keys() - {text}), key=lambda number: len(set(columns[number])))
    return f"name its columns, as in --text-column {text} --label-column {label}"
