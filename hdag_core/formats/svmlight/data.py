"""Data files: `target |BT| tree |BT| tree |ET| 1:0.5 7:1 |BV| 2:1 |EV|`.

An example is read as the views `trees` and `vectors`, each a list.
"""

import re
from collections.abc import Iterator

from hdag_core.errors import quoted
from hdag_core.formats.examples import (
    DataFileError,
    Example,
    Found,
    ReadOptions,
    input_at,
    number_at,
    numbered_lines,
    tried,
)
from hdag_core.structures.base import Structure
from hdag_core.structures.tree import Tree, empty_labels_allowed
from hdag_core.structures.vector import Vector

# In this format `(A a b)` has one leaf and `( (S a))` has a root. Our trees show both with this sign.
BLANK = "\N{OPEN BOX}"
_NO_LABEL = re.compile(r"\((?=\s*+[()])", re.ASCII)
_SEVERAL_WORDS = re.compile(r"(\(\s*+[^\s()]*+\s++|\)\s*+)([^\s()]++(?:\s++[^\s()]++)++)", re.ASCII)
_SPACE = re.compile(r"\s", re.ASCII)
_MARKER = re.compile(r"\|[BE][A-Z]\|", re.IGNORECASE)
_TARGET = re.compile(r"\s*([^\s|]*)")
_VECTOR_PIECE = re.compile(r"\|[BE]V\||#|[^\s|#]+|\|\S*")
_TREE_PIECE = re.compile(r"\(\s*[^\s()]*|\)|[^\s()]+", re.ASCII)
_QUERY = re.compile(r"\s+qid:([^\s|]+)")


def read_svmlight(text: str, _options: ReadOptions) -> Iterator[Found]:
    for number, line in numbered_lines(text):
        if not line.lstrip().startswith("#"):
            yield tried(read_example, line, number)


def read_example(line: str, number: int) -> Example:
    head = _TARGET.match(line)
    assert head is not None
    # Several classes are whole numbers with commas between them.
    targets = head[1].split(",") if re.fullmatch(r"\d+(,\d+)+", head[1]) else [head[1]]
    labels = [_target(written, number, head.start(1) + 1) for written in targets]
    query = _QUERY.match(line, head.end())
    at = (query or head).end()
    trees: list[Structure] = []
    forest = line.find("|BT|", at)
    if forest >= 0 and "#" not in line[at:forest]:
        _refuse_markers(line, at, forest, number, "before the first |BT|")
        trees, at = _forest(line, forest, number)
    views = input_at({"views": {"trees": trees, "vectors": _vectors(line, at, number)}}, number)
    return Example(views, labels if len(labels) > 1 else labels[0], query[1] if query else None, number)


def _target(written: str, line: int, column: int) -> int | float:
    target = number_at(written, "the target", line, column)
    return int(target) if target.is_integer() and abs(target) < 2**53 else target


def as_the_tool_reads(example: Example) -> Example:
    """Refuses what other programs write in this format, and SVM-light-TK does not take."""
    if isinstance(example.label, list):
        raise example.fault(
            "the target is no one number; write a decimal point, or use hdag train --task multilabel"
        )
    if any("0" in vector for vector in vectors_of(example.input)):
        raise example.fault("features are numbered from 1; add 1 to every index, or use hdag train")
    return example


def _forest(line: str, start: int, number: int) -> tuple[list[Structure], int]:
    """The trees, and where the text after them starts."""
    stop = line.find("|ET|", start + 4)
    _refuse_markers(line, start, len(line) if stop < 0 else stop, number, "among the trees", allowed="|BT|")
    if stop < 0:
        raise DataFileError("|BT| is never closed; add |ET| after the last tree", number, start + 1)
    trees = []
    for source in line[start + 4 : stop].split("|BT|"):
        trees.append(_tree(source, number, start + 5))
        start += 4 + len(source)
    return trees, stop + 4


def _refuse_markers(line: str, start: int, stop: int, number: int, where: str, allowed: str = "") -> None:
    for marker in _MARKER.finditer(line, start, stop):
        if marker[0] != allowed:
            raise DataFileError(
                f"the marker {marker[0]} cannot stand {where}; a line is: target |BT| tree |BT| tree |ET| "
                "vector |BV| vector |EV|",
                number,
                marker.start() + 1,
            )


def _tree(source: str, line: int, column: int) -> Structure:
    marked = _NO_LABEL.sub("(" + BLANK, source)
    marked = _SEVERAL_WORDS.sub(lambda words: words[1] + _SPACE.sub(BLANK, words[2]), marked)
    with empty_labels_allowed():
        if marked != source:
            input_at({"tree": source}, line, column)  # so that a fault has its column in the file
        try:
            return input_at({"tree": marked.strip()}, line)
        except DataFileError:
            return input_at({"tree": source}, line, column)


def _vectors(line: str, start: int, number: int) -> list[Structure]:
    vectors: list[dict[str, float]] = []
    for piece in _VECTOR_PIECE.finditer(line, start):
        if piece[0] == "#":
            break
        vectors = vectors or [{}]
        if piece[0] == "|EV|":
            break
        if piece[0] == "|BV|":
            vectors.append({})
            continue
        index, colon, value = piece[0].partition(":")
        column = piece.start() + 1
        if not (colon and index.isascii() and index.isdigit()):
            remedy = "; trees go between |BT| and |ET|" if "(" in line[start:] else ""
            fault = f"expected index:value, |BV| or |EV|, and found {quoted(piece[0])}{remedy}"
            raise DataFileError(fault, number, column)
        name = index.lstrip("0") or "0"  # scikit-learn counts from 0
        if name in vectors[-1]:
            raise DataFileError(f"one vector has the feature {name[:20]} twice; keep one", number, column)
        vectors[-1][name] = number_at(value, "the value", number, column + len(index) + 1)
    return [input_at({"vector": vector}, number) for vector in vectors]


def trees_of(example: Structure) -> list[Tree]:
    return example.parts(Tree)


def vectors_of(example: Structure) -> list[dict[str, float]]:
    vectors = (part.vector for part in example.parts(Vector))
    return [vector for vector in vectors if isinstance(vector, dict)]


def write_example(target: float, example: Structure) -> str:
    """The line of an example that was read from this format, spelled as version 1.5 needs it."""
    line = repr(target)
    if trees := trees_of(example):
        line += "".join(f" |BT| {_written(tree)}" for tree in trees) + " |ET|"
    if vectors := vectors_of(example):
        in_order = (sorted(vector.items(), key=lambda pair: (len(pair[0]), pair[0])) for vector in vectors)
        line += " |BV|".join("".join(f" {name}:{value!r}" for name, value in v) for v in in_order) + " |EV|"
    return line


def _written(tree: Tree) -> str:
    pieces = []
    for piece in _TREE_PIECE.findall(tree.tree):  # the text as it came: the tool does not normalise Unicode
        if piece == ")":
            pieces.append(piece)
        elif piece[0] == "(":
            label = piece[1:].lstrip(" \t\n\r\f\v")
            pieces.append(" (" if label == BLANK else f" ({label}")
        else:
            pieces.append(f" {piece.replace(BLANK, ' ')}" if BLANK in piece else f" ({piece})")
    return "".join(pieces).replace(") (", ")(")[1:]
