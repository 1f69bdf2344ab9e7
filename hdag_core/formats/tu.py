"""The layout of TU Dortmund's graph data sets: NAME_A.txt, NAME_graph_indicator.txt, and files of labels."""

import re
from collections.abc import Iterator
from typing import Any

from hdag_core.errors import quoted
from hdag_core.formats.examples import DataFileError, Example, Found, ReadOptions, input_at, numbered_lines
from hdag_core.formats.folders import Files
from hdag_core.formats.source import decoded
from hdag_core.runtime import note, report

INDICATOR = "_graph_indicator.txt"
_PLAIN_CELL = re.compile(r"""[^\s,;"']+""")

Rows = list[tuple[int, list[str]]]  # each line's number and cells


class _DataSet:
    def __init__(self, files: Files, encoding: str) -> None:
        prefixes = [name.removesuffix(INDICATOR) for name in files if name.endswith(INDICATOR)]
        if len(prefixes) != 1:
            found = f"there are several data sets: {', '.join(map(quoted, prefixes[:10]))}; give one"
            raise DataFileError(found if prefixes else f"no file's name ends in {INDICATOR}, as one must")
        self.files, self.prefix, self.encoding = files, prefixes[0], encoding

    def name(self, part: str) -> str:
        return f"{self.prefix}_{part}.txt"

    def __contains__(self, part: str) -> bool:
        return self.name(part) in self.files

    def fault(self, part: str, fault: str, line: int = 0) -> DataFileError:
        return DataFileError(fault, line).in_member(self.name(part))

    def rows(self, part: str) -> Rows:
        if part not in self:
            raise DataFileError(f"the file {quoted(self.name(part))} is missing")
        try:
            text = decoded(self.files[self.name(part)](), self.encoding)
        except DataFileError as error:
            raise error.in_member(self.name(part)) from None
        return [(number, _PLAIN_CELL.findall(line)) for number, line in numbered_lines(text)]

    def numbers(self, part: str, width: int, most: int, noun: str) -> Iterator[tuple[int, list[int]]]:
        for line, cells in self.rows(part):
            numbers = [int(cell) if cell.isdecimal() and len(cell) < 19 else 0 for cell in cells]
            if len(numbers) != width or min(numbers) < 1 or max(numbers) > most:
                expected = f"expected {noun}, from 1 to {most:,}, and found {quoted(', '.join(cells), 30)}"
                raise self.fault(part, expected, line)
            yield line, numbers

    def labels(self, part: str, count: int, noun: str) -> list[list[str]]:
        """A line for each of `count` things, or no labels for any."""
        if part not in self:
            return [[]] * count
        rows = self.rows(part)
        if len(rows) != count:
            raise self.fault(part, f"there are {len(rows):,} lines for {count:,} {noun}; give one for each")
        for line, cells in rows:
            if len(cells) != len(rows[0][1]):
                raise self.fault(
                    part, f"this line has {len(cells)} values, and the first {len(rows[0][1])}", line
                )
        return [cells for _, cells in rows]


def read_tu(files: Files, options: ReadOptions) -> Iterator[Found]:
    """An example's line is its graph's number, and a node's id is its number in the files."""
    data = _DataSet(files, options.encoding)
    owners = [graph - 1 for _, (graph,) in data.numbers("graph_indicator", 1, 2**31, "a graph's number")]
    if (count := max(owners, default=-1) + 1) > len(set(owners)):
        empty = min(set(range(len(owners) + 1)) - set(owners)) + 1
        raise data.fault(
            "graph_indicator", f"graph {empty} has no nodes; number the graphs from 1, without gaps"
        )
    graphs: list[dict[str, Any]] = [{"nodes": [], "edges": []} for _ in range(count)]
    labels = data.labels("node_labels", len(owners), "nodes")
    for node, (owner, cells) in enumerate(zip(owners, labels, strict=True), 1):
        attributes = cells if len(cells) < 2 else [f"{column}={cell}" for column, cell in enumerate(cells, 1)]
        graphs[owner]["nodes"].append({"id": str(node), "attributes": attributes})
    edges = _edges(data, owners)
    if directed := any((target, source, label) not in edges for source, target, label in edges):
        note(
            f"{data.name('A')}: not every edge is listed both ways with one label, so the graphs are directed"
        )
    for source, target, label in edges:
        if directed or source <= target:
            edge = {"source": source, "target": target, "label": label} if label else (source, target)
            graphs[owners[source - 1]]["edges"].append(edge)
    for part in filter(data.__contains__, ("node_attributes", "edge_attributes")):
        note(f"{data.name(part)} is not read: the kernels compare labels, and not measurements")
    for index, (graph, target) in enumerate(
        zip(graphs, _targets(data, count, options.label_column), strict=True)
    ):
        if index % 100 == 0:
            report("reading", index, count)
        yield Example(input_at(graph | {"directed": directed}, index + 1), target, line=index + 1)


def _edges(data: _DataSet, owners: list[int]) -> dict[tuple[int, int, str], None]:
    ends = list(data.numbers("A", 2, len(owners), "the numbers of two nodes"))
    edges: dict[tuple[int, int, str], None] = {}
    for (line, (source, target)), cells in zip(
        ends, data.labels("edge_labels", len(ends), "edges"), strict=True
    ):
        if owners[source - 1] != owners[target - 1]:
            raise data.fault("A", f"the nodes {source} and {target} are in different graphs", line)
        edges[source, target, ",".join(cells)] = None
    return edges


def _targets(data: _DataSet, count: int, column: str | None) -> list[Any]:
    """The graphs' labels or, with a column's number or without labels, their attributes."""
    part = "graph_attributes" if column or "graph_labels" not in data else "graph_labels"
    rows = data.labels(part, count, "graphs")
    width = len(rows[0]) if rows else 0
    if not column:
        if width > 1 and part == "graph_labels":
            raise data.fault(part, "each graph has several labels; keep one")
        return [cells[0] if width == 1 else None for cells in rows]
    if column not in map(str, range(1, width + 1)):
        raise data.fault(
            part, f"--label-column is {quoted(column)}; give the number of one of its {width} columns"
        )
    return [cells[int(column) - 1] for cells in rows]
