"""CoNLL-U files, cut into examples. Comments such as `# label = x` give labels and groups."""

import re
from collections.abc import Iterator
from itertools import takewhile

from hdag_core.errors import quoted
from hdag_core.formats.examples import (
    DataFileError,
    Example,
    Found,
    ReadOptions,
    input_at,
    numbered_lines,
    tried,
)
from hdag_core.runtime import note
from hdag_core.structures.conllu_lines import ConlluError, in_ten_columns, unread_columns

Lines = list[tuple[int, str]]
_NEW_DOCUMENT = re.compile(r"\s*#\s*newdoc\b")


def read_conllu(text: str, options: ReadOptions) -> Iterator[Found]:
    """An example for each sentence or, in the format conllu-documents, for each `# newdoc`."""
    try:
        text, unread = in_ten_columns(text)
    except ConlluError as error:
        raise DataFileError(error.fault, error.line) from None
    for remark in unread_columns(unread):
        note(remark)
    lines = text.split("\n")
    for block in _blocks(text, by_document=options.format == "conllu-documents"):
        yield tried(_example, block, lines, options)


def _example(block: Lines, lines: list[str], options: ReadOptions) -> Example:
    first, last = block[0][0], block[-1][0]
    return Example(
        input_at({"conllu": "\n".join(lines[first - 1 : last]) + "\n"}, first),
        _comment(block, options.label_column or "label"),
        _comment(block, options.group_column or "group"),
        first,
        _comments(block) if options.keeps_fields else None,
    )


def _blocks(text: str, by_document: bool) -> Iterator[Lines]:
    block: Lines = []
    has_words = False  # comments belong to the words that follow them, even after a blank line
    for number, line in numbered_lines(text):
        if has_words and (_NEW_DOCUMENT.match(line) if by_document else number > block[-1][0] + 1):
            yield block
            block, has_words = [], False
        block.append((number, line))
        has_words = has_words or not line.lstrip().startswith("#")
    if has_words:
        yield block


def _comments(block: Lines) -> dict[str, str]:
    """Those of the form `# name = value`, before the first word."""
    opening = takewhile(lambda line: line.startswith("#"), (line.strip() for _, line in block))
    pairs = (line[1:].partition("=") for line in opening)
    return {name.strip(): value.strip() for name, equals, value in pairs if equals}


def _comment(block: Lines, key: str) -> str | None:
    found = None
    for number, line in block:
        name, _, value = (part.strip() for part in line.partition("="))
        if name.startswith("#") and name[1:].strip().casefold() == key.casefold() and value:
            if found not in (None, value):
                raise DataFileError(f"one example has the {key} {quoted(found)} and {quoted(value)}", number)
            found = value
    return found
