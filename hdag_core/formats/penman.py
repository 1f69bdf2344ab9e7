"""Files of graphs in PENMAN notation, such as AMR. Comments such as `# ::label x` give labels and groups."""

import re
from collections.abc import Iterator

from hdag_core.formats.examples import Example, Found, ReadOptions, input_at, numbered_lines, tried

_METADATA = re.compile(r"::(\S+) ?(.*?)(?=\s::\S|$)")


def read_penman(text: str, options: ReadOptions) -> Iterator[Found]:
    """A graph ends where a line starts the next, so that a missing bracket spoils only its own graph."""
    lines, comments, first, last = text.split("\n"), list[str](), 0, 0
    for number, line in numbered_lines(text):
        is_comment = line.lstrip().startswith("#")
        if first and line.lstrip().startswith(("#", "(")) and lines[last - 1].rstrip().endswith(")"):
            yield tried(_example, "\n".join(lines[first - 1 : last]), first, comments, options)
            comments, first = [], 0
        if not is_comment:
            first, last = first or number, number
        elif not first:
            comments.append(line)
    if first:
        yield tried(_example, "\n".join(lines[first - 1 : last]), first, comments, options)


def _example(graph: str, line: int, comments: list[str], options: ReadOptions) -> Example:
    metadata = {key: value.strip() for comment in comments for key, value in _METADATA.findall(comment)}
    return Example(
        input_at({"penman": graph}, line),
        metadata.get(options.label_column or "label"),
        metadata.get(options.group_column or "group"),
        line,
        metadata if options.keeps_fields else None,
    )
