"""Text with one example a line, with or without a label in front."""

import re
from collections.abc import Iterator
from itertools import islice

from hdag_core.formats.examples import (
    DataFileError,
    Example,
    Found,
    ReadOptions,
    input_at,
    numbered_lines,
    tried,
)

FASTTEXT_PREFIX = "__label__"
FASTTEXT_LABEL = re.compile(rf"(?<!\S){FASTTEXT_PREFIX}(\S+)[ \t]*")


def read_text_lines(text: str, _options: ReadOptions) -> Iterator[Found]:
    for number, line in numbered_lines(text):
        yield Example(input_at(line.strip(), number), line=number)


def read_labelled_lines(text: str, _options: ReadOptions) -> Iterator[Found]:
    """`LABEL text`. If every line has a tab, the label ends there, and so may hold spaces."""
    separator = "\t" if all("\t" in line.strip() for _, line in numbered_lines(text)) else None
    lines = [line for _, line in islice(numbered_lines(text), 100)]
    is_fasttext = 2 * sum(map(bool, map(FASTTEXT_LABEL.search, lines))) >= len(lines)
    for number, line in numbered_lines(text):
        yield tried(_fasttext if is_fasttext else _labelled, line, number, separator)


def _labelled(line: str, number: int, separator: str | None) -> Example:
    parts = [part.strip() for part in line.strip().split(separator, 1)]
    if len(parts) < 2 or line.startswith("\t"):
        raise DataFileError("expected a label, a space and then the text; one of them is missing", number)
    return Example(input_at(parts[1], number), parts[0].removeprefix(FASTTEXT_PREFIX), line=number)


def _fasttext(line: str, number: int, separator: str | None) -> Example:
    """Its labels may stand anywhere in the line."""
    labels = list(dict.fromkeys(FASTTEXT_LABEL.findall(line)))
    if separator and len(labels) == 1 and line.lstrip().startswith(FASTTEXT_PREFIX):
        return _labelled(line, number, separator)
    if not (words := FASTTEXT_LABEL.sub("", line).strip()):
        raise DataFileError("expected a label, a space and then the text; one of them is missing", number)
    return Example(
        input_at(words, number), labels if len(labels) > 1 else next(iter(labels), None), line=number
    )
