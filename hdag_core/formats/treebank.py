"""Bracketed trees, each over any number of lines and with or without a label in front."""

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

_BRACKET = re.compile(r"[()]")
_COMMENT = ("#", "*x*", ";;")  # the second starts the header of a Penn Treebank file


def read_treebank(text: str, _options: ReadOptions) -> Iterator[Found]:
    lines = text.split("\n")
    depth, label, first, offset = 0, "", 0, 0
    for number, line in numbered_lines(text):
        if not depth and line.lstrip().startswith(_COMMENT):
            continue
        done = 0
        for bracket in _BRACKET.finditer(line):
            if depth:
                depth += 1 if bracket[0] == "(" else -1
                if not depth:
                    done = bracket.end()
                    if number == first:
                        source = line[offset:done]
                    else:
                        source = "\n".join(
                            [lines[first - 1][offset:], *lines[first : number - 1], line[:done]]
                        )
                    yield tried(_example, source, label, first, offset + 1)
            elif bracket[0] == ")":
                fault = "this bracket closes nothing; inside a word, write ) as -RRB-"
                raise DataFileError(fault, number, bracket.end())
            else:
                depth, first, offset = 1, number, bracket.start()
                label = line[done:offset].strip()
                if label and (done or ("\t" not in line[:offset] and len(label.split()) > 1)):
                    raise _stray(line, done, number)
        if not depth and line[done:].strip():
            raise _stray(line, done, number)
    if depth:
        fault = "this bracket is never closed; inside a word, write ( as -LRB-"
        raise DataFileError(fault, first, offset + 1)


def _example(source: str, label: str, line: int, column: int) -> Example:
    return Example(input_at({"tree": source}, line, column), label or None, line=line)


def _stray(line: str, start: int, number: int) -> DataFileError:
    rest = line[start:].lstrip()
    return DataFileError(
        f"{quoted(rest, 30)} is outside any tree; check the brackets before it. Only a label may stand in "
        "front of a tree, on the same line",
        number,
        len(line) - len(rest) + 1,
    )
