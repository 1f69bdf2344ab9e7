"""KeLP's .klp files: `label |BT:name| (A(B(c))) |ET| |BV:name| word:1 |EV|`, each part a named view."""

import re
from collections.abc import Iterator
from typing import Any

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
from hdag_core.runtime import note
from hdag_core.structures.base import NUMBER, Structure

_OPENING = re.compile(r"\|B([A-Z]+)(?::([^|]*))?\|")
_KINDS = {
    "T": "tree",
    "V": "sparse vector",
    "DV": "dense vector",
    "SQ": "sequence",
    "S": "string",
    "G": "graph",
}
_ELEMENT = re.compile(r"\(([^()]*)\)|\S")


def read_kelp(text: str, options: ReadOptions) -> Iterator[Found]:
    """With `text_column`, only those views are read. One alone is the input."""
    for number, line in numbered_lines(text):
        if not line.lstrip().startswith("#") or _OPENING.search(line):
            yield tried(_example, line, number, options)


def _example(line: str, number: int, options: ReadOptions) -> Example:
    views: dict[str, tuple[str, str, int, int]] = {}
    for opening, stop in _parts(line, number):
        kind, name, start = opening[1], opening[2] or str(len(views)), opening.end()
        if name in views:
            raise DataFileError(
                f"two parts have the name {quoted(name)}; rename one", number, opening.start() + 1
            )
        views[name] = kind, line[start:stop], number, start + 1
    for name in options.text_columns:
        if name not in views:
            names = ", ".join(map(quoted, list(views)[:20]))
            raise DataFileError(f"there is no part {quoted(name)}; this line has: {names}", number)
    parts = {name: _read_part(*views[name]) for name in options.text_columns or views}
    structure = (
        parts[options.text_columns[0]]
        if len(options.text_columns) == 1
        else input_at({"views": parts}, number)
    )
    return Example(
        structure, _label(line[: line.index("|B")].split(), number, options.label_column), line=number
    )


def _label(written: list[str], line: int, chosen: str | None) -> str | float | None:
    """A numeric target is `name:value`. Several classes are one, unless a separator splits them again."""
    pairs = [label.rpartition(":") for label in written]
    targets = {name: value for name, _, value in pairs if name and NUMBER.fullmatch(value)}
    if chosen in targets or (len(written) == len(targets) == 1 and not chosen):
        return number_at(targets[chosen or pairs[0][0]], "the target", line)
    classes = sorted(
        label for label, (name, _, value) in zip(written, pairs, strict=True) if targets.get(name) != value
    )
    if targets and (chosen or not classes):
        names = ", ".join(map(quoted, list(targets)[:20]))
        raise DataFileError(f"this line has the targets {names}; choose one with --label-column", line)
    if targets:
        note("the classes are read, and not the numeric targets beside them; --label-column chooses one")
    return " ".join(classes) or None


def _parts(line: str, number: int) -> Iterator[tuple[re.Match[str], int]]:
    """Each part's opening marker, and where its content stops."""
    at = max(line.find("|B"), 0)
    while at < len(line):
        opening = _OPENING.match(line, at)
        if not opening:
            fault = f"expected a marker such as |BT:name|, and found {quoted(line[at:], 30)}"
            raise DataFileError(fault, number, at + 1)
        kind = opening[1]
        if kind not in _KINDS:
            known = ", ".join(f"|B{letters}:name| ({noun})" for letters, noun in _KINDS.items())
            raise DataFileError(
                f"unknown marker {quoted(opening[0])}; a part is one of {known}", number, at + 1
            )
        stop = line.find(f"|E{kind}|", opening.end())
        if stop < 0 or _OPENING.search(line, opening.end(), stop):
            raise DataFileError(f"{quoted(opening[0])} is never closed; add |E{kind}|", number, at + 1)
        yield opening, stop
        at = stop + len(kind) + 3
        while at < len(line) and line[at].isspace():
            at += 1


def _read_part(kind: str, content: str, line: int, column: int) -> Structure:
    document: Any
    if kind == "T":
        document = {"tree": content.strip()}
        column += len(content) - len(content.lstrip())
    elif kind == "S":
        document = content.strip()
    elif kind == "SQ":
        document = {"tokens": [_element(match, line, column) for match in _ELEMENT.finditer(content)]}
    elif kind == "G":
        document = _graph(content, line, column)
    elif kind == "DV":
        values = re.finditer(r"[^\s,]+", content)
        document = {"vector": [number_at(m[0], "the value", line, column + m.start()) for m in values]}
    else:
        document = {"vector": _features(content, line, column)}
    return input_at(document, line, column)


def _element(match: re.Match[str], line: int, column: int) -> str:
    if match[1] is None:
        raise DataFileError("a sequence is elements in brackets, as in (a)(b)", line, column + match.start())
    return match[1].strip()


def _graph(content: str, line: int, column: int) -> dict[str, Any]:
    """`1 C&&2 O%%1 2&&2 1` is the nodes with their labels, and then the directed edges."""
    border = content.find("%%") if "%%" in content else len(content)
    nodes, edges = [], []
    for item in re.finditer(r"(?:(?!&&|%%).)+|&&|%%", content):
        if item[0] in ("&&", "%%") or not (words := item[0].split()):
            continue
        if len(words) != 2:
            expected = (
                "a node's id and its label" if item.start() < border else "the ids of an edge's two ends"
            )
            raise DataFileError(
                f"expected {expected}, and found {quoted(item[0], 30)}", line, column + item.start()
            )
        if item.start() < border:
            nodes.append({"id": words[0], "attributes": words[1:]})
        else:
            edges.append(words)
    return {"nodes": nodes, "edges": edges}


def _features(content: str, line: int, column: int) -> dict[str, float]:
    features: dict[str, float] = {}
    for match in re.finditer(r"\S+", content, re.ASCII):
        name, colon, written = match[0].rpartition(":")
        if not colon:
            raise DataFileError(
                f"expected name:value, and found {quoted(match[0])}", line, column + match.start()
            )
        value = number_at(written, "the value", line, column + match.start() + len(name) + 1)
        if features.setdefault(name, value) != value:
            raise DataFileError(
                f"the feature {quoted(name)} has two values; keep one", line, column + match.start()
            )
    return features
