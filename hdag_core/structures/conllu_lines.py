"""From the lines of CoNLL-U to checked sentences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hdag_core.errors import InputError, quoted
from hdag_core.structures.base import nfc
from hdag_core.structures.parse import top_down

COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_HEADER = re.compile(r"^[\ufeff \t]*#[ \t]*global\.columns[ \t]*=(.*)", re.MULTILINE)
_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")


class ConlluError(InputError):
    """A fault at a line, from 1, of the CoNLL-U text."""

    def __init__(self, fault: str, line: int) -> None:
        super().__init__(f"line {line}: {fault}", ("conllu",))
        self.fault, self.line = fault, line


class Row(NamedTuple):
    """One word. A column that holds `_` is empty here, but for the form."""

    line: int
    form: str
    lemma: str
    upos: str
    xpos: str
    head: int | None  # an ID; 0 for a root, None in a sentence that is not parsed
    relation: str
    misc: str


class Written(NamedTuple):
    """A token as the text has it, and how many words it stands for: "don't" stands for two."""

    form: str
    words: int
    space_after: bool


class Sentence(NamedTuple):
    rows: list[Row]
    tokens: list[Written]


def read_sentences(text: str) -> list[Sentence]:
    return [_sentence(block) for block in _blocks(nfc(in_ten_columns(text)[0]))]


def in_ten_columns(text: str) -> tuple[str, list[str]]:
    """CoNLL-U Plus as plain CoNLL-U, line for line, and the names of the columns that this leaves out."""
    if not _HEADER.search(text):
        return text, []
    lines, names, others = re.split(r"\r\n?|\n", text), COLUMNS, dict[str, None]()
    words = 0
    for index, line in enumerate(lines):
        if header := _HEADER.match(line):
            names, lines[index] = header[1].upper().split(), "#"
            others |= dict.fromkeys(name for name in names if name not in COLUMNS)
            if "FORM" not in names or len(set(names)) < len(names):
                raise ConlluError("name each column once, and FORM among them", index + 1)
        elif not line.strip():
            words = 0
        elif not line.lstrip("\ufeff \t").startswith("#"):
            words += 1
            cells = line.strip(" \t").split("\t") if "\t" in line.strip() else line.split()
            if len(cells) != len(names):
                raise ConlluError(
                    f"{len(cells)} columns, where global.columns names {len(names)}; put tabs between them",
                    index + 1,
                )
            row = {"ID": str(words), **dict(zip(names, cells, strict=True))}
            lines[index] = "\t".join(row.get(name, "_") for name in COLUMNS)
    return "\n".join(lines), list(others)


def unread_columns(names: list[str]) -> list[str]:
    return [f"these columns of CoNLL-U Plus are not read: {quoted(' '.join(names), 200)}"] if names else []


def _blocks(text: str) -> Iterator[list[tuple[int, str]]]:
    """Each sentence's numbered lines, without the comments."""
    block: list[tuple[int, str]] = []
    # Not splitlines, which also splits at characters that a word may hold.
    for number, line in enumerate([*re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), ""], 1):
        line = line.strip(" \t")
        if line and line[0] != "#":
            block.append((number, line))
        elif block and not line:
            yield block
            block = []


def _columns(line: str, number: int) -> list[str]:
    # Pasting from a page or a terminal turns tabs into spaces.
    columns = [column.strip(" ") for column in line.split("\t")] if "\t" in line else line.split()
    if len(columns) != 10:
        fault = f"{len(columns)} columns, where CoNLL-U has 10; put tabs between them, and _ in an empty one"
        raise ConlluError(fault, number)
    if not columns[1]:
        raise ConlluError("the word has no form; write it in the second column", number)
    return columns


def _sentence(block: list[tuple[int, str]]) -> Sentence:
    rows: list[Row] = []
    tokens: list[Written] = []
    covered, range_line = 0, 0  # the last word that a token stands for, and the last range's line
    for number, line in block:
        columns = _columns(line, number)
        if not (match := _ID.fullmatch(columns[0])):
            raise ConlluError(f"the ID is {quoted(columns[0])}; expected one such as 3, 3-4 or 3.1", number)
        first, kind, last = int(match[1]), match[2], int(match[3] or match[1])
        if kind == ".":
            continue  # an empty node is in neither the text nor the basic tree
        if first != len(rows) + 1:
            remedy = "put an empty line between sentences" if first == 1 else "number the words in order"
            raise ConlluError(f"the ID is {columns[0]} where {len(rows) + 1} is due; {remedy}", number)
        if kind and (last < first or first <= covered):
            raise ConlluError(f"the range {columns[0]} runs backwards or overlaps another", number)
        if first > covered:
            tokens.append(Written(columns[1], last - first + 1, "SpaceAfter=No" not in columns[9].split("|")))
            covered, range_line = last, number
        if not kind:
            rows.append(_row(columns, number))
    if covered > len(rows):
        raise ConlluError(f"the range ends at {covered}, and the sentence at {len(rows)}", range_line)
    _check_heads(rows)
    return Sentence(rows, tokens)


def _row(columns: list[str], number: int) -> Row:
    lemma, upos, xpos, _, head, relation, _, misc = ["" if cell == "_" else cell for cell in columns[2:]]
    if head and not (head.isascii() and head.isdigit() and len(head) < 10):
        raise ConlluError(f"the head is {quoted(head)}; expected a word's ID, or 0 for a root", number)
    return Row(number, columns[1], lemma, upos, xpos, int(head) if head else None, relation, misc)


def _check_heads(rows: list[Row]) -> None:
    if all(row.head is None for row in rows):
        return
    heads = []
    for row in rows:
        if row.head is None:
            raise ConlluError("this word has no head, and others have; give its ID, or 0", row.line)
        if row.head > len(rows):
            fault = f"the head is {row.head}, and the sentence has {len(rows)} words; give one of them, or 0"
            raise ConlluError(fault, row.line)
        heads.append(row.head - 1)
    if unreached := set(range(len(rows))).difference(top_down(heads)):
        word = min(unreached)
        for _ in rows:  # long enough to get into the cycle
            word = heads[word]
        cycle = [word]
        while heads[cycle[-1]] != word:
            cycle.append(heads[cycle[-1]])
        names = ", ".join(str(member + 1) for member in sorted(cycle)[:12])
        fault = f"the heads form a cycle through the IDs {names}; give one of them another head, or 0"
        raise ConlluError(fault, rows[min(cycle)].line)
