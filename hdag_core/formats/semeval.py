"""The files of SemEval-2010 Task 8: a numbered sentence in quotes, and under it any label and comment."""

import re
from collections.abc import Iterator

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

_SENTENCE = re.compile(r"\s*(\d+)\s+(\S.*)")


def read_semeval(text: str, options: ReadOptions) -> Iterator[Found]:
    block: list[tuple[int, str]] = []
    for number, line in numbered_lines(text):
        if line.lstrip().startswith(("Comment:", "#")):
            continue
        if block and _SENTENCE.match(line):
            yield tried(_example, block, options)
            block = []
        block.append((number, line.strip()))
    if block:
        yield tried(_example, block, options)


def _example(block: list[tuple[int, str]], options: ReadOptions) -> Example:
    (number, first), *rest = block
    sentence = _SENTENCE.match(first)
    if not (sentence and re.fullmatch('".*"', sentence[2])):
        raise DataFileError("expected a number and then a sentence in double quotes, on one line", number)
    if len(rest) > 1:
        line, extra = rest[1]
        raise DataFileError(f"{quoted(extra, 30)} follows the label; start a remark with `Comment:`", line)
    label = rest[0][1] if rest else None
    fields = {"id": sentence[1], **({"label": label} if label else {})} if options.keeps_fields else None
    return Example(input_at(sentence[2][1:-1], number), label, line=number, fields=fields)
