"""Text with one example a line, with or without a label in front."""

from collections.abc import Iterator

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


def read_text_lines(text: str, _options: ReadOptions) -> Iterator[Found]:
    for number, line in numbered_lines(text):
        yield Example(input_at(line.strip(), number), line=number)


def read_labelled_lines(text: str, _options: ReadOptions) -> Iterator[Found]:
    """`LABEL text`. If every line has a tab, the label ends there, and so may hold spaces."""
    separator = "\t" if all("\t" in line.strip() for _, line in numbered_lines(text)) else None
    for number, line in numbered_lines(text):
        yield tried(_labelled, line, number, separator)


def _labelled(line: str, number: int, separator: str | None) -> Example:
    parts = [part.strip() for part in line.strip().split(separator, 1)]
    if len(parts) < 2 or line.startswith("\t"):
        raise DataFileError("expected a label, a space and then the text; one of them is missing", number)
    label, words = parts
    if words.startswith(FASTTEXT_PREFIX):
        raise DataFileError("this line has several labels; keep one", number)
    return Example(input_at(words, number), label.removeprefix(FASTTEXT_PREFIX), line=number)
