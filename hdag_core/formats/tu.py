"""The layout of TU Dortmund's graph data sets: NAME_A.txt, NAME_graph_indicator.txt, and files of labels."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from hdag_core.errors import quoted
from hdag_core.formats.examples import DataFileError, Example, Found, ReadOptions, input_at, numbered_lines
from hdag_core.formats.folders import Files
from hdag_core.formats.source import decoded
from hdag_core.runtime import note, report

INDICATOR = "_graph_indicator.txt"
_SEPARATORS = str.maketrans(dict.fromkeys(',;"', " "))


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

    def text(self, part: str) -> str:
        if part not in self:
            raise DataFileError(f"the file {quoted(self.name(part))} is missing")
        try:
            return decoded(self.files[self.name(part)](), self.encoding).translate(_SEPARATORS)
        except DataFileError as error:
            raise error.in_member(self.name(part)) from None

    def cells(self, part: str) -> tuple[list[str], int]:
        """All of them, row after row, and how many a row has."""
        text, width = self.text(part), 0
        for number, line in numbered_lines(text):
            width = width or len(line.split())
            if len(line.split()) != width:
                raise self.fault(
                    part, f"this line has {len(line.split())} values, and the first {width}", number
                )
        return text.split(), width

    def fault_in_row(self, part: str, row: int, fault: str) -> DataFileError:
        return self.fault(part, fault, next(islice(numbered_lines(self.text(part)), row, None))[0])

    def numbers(self, part: str, width: int, most: int, noun: str) -> list[int]:
        cells, found = self.cells(part)
        numbers = [int(cell) if cell.isdecimal() and len(cell) < 19 else 0 for cell in cells]
        for at, number in enumerate(numbers):
            if found != width or not 1 <= number <= most:
                row = quoted(", ".join(cells[at - at % found :][:found]), 30)
                raise self.fault_in_row(
                    part, at // found, f"expected {noun}, counted from 1 to {most:,}, and found {row}"
                )
        return numbers

    def labels(self, part: str, count: int, noun: str) -> list[tuple[str, ...]]:
        """A row for each of `count` things, or no labels for any."""
        if part not in self:
            return [()] * count
        cells, width = self.cells(part)
        rows = list(zip(*(cells[column::width] for column in range(width)), strict=True))
        if len(rows) != count:
            raise self.fault(part, f"there are {len(rows):,} lines for {count:,} {noun}; give one for each")
        return rows


def read_tu(files: Files, options: ReadOptions) -> Iterator[Found]:
    """An example's line is its graph's number, and a node's id is its number in the files."""
    data = _DataSet(files, options.encoding)
    owners = [graph - 1 for graph in data.numbers("graph_indicator", 1, 2**31, "a graph's number")]
    if (count := max(owners, default=-1) + 1) > len(set(owners)):
        empty = min(set(range(len(owners) + 1)) - set(owners)) + 1
        raise data.fault(
            "graph_indicator", f"graph {empty} has no nodes; number the graphs from 1, without gaps"
        )
    graphs: list[dict[str, Any]] = [{"nodes": [], "edges": []} for _ in range(count)]
    labels = data.labels("node_labels", len(owners), "nodes")
    for node, (owner, cells) in enumerate(zip(owners, labels, strict=True), 1):
        attributes = (
            list(cells) if len(cells) < 2 else [f"{column}={cell}" for column, cell in enumerate(cells, 1)]
        )
        graphs[owner]["nodes"].append({"id": str(node), "attributes": attributes})
    if not (edges := _edges(data, owners)):
        note("the file of edges is empty, so these graphs are only their nodes")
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
    ends = data.numbers("A", 2, len(owners), "the numbers of two nodes")
    sources, targets = ends[::2], ends[1::2]
    for row, (source, target) in enumerate(zip(sources, targets, strict=True)):
        if owners[source - 1] != owners[target - 1]:
            raise data.fault_in_row("A", row, f"the nodes {source} and {target} are in different graphs")
    labels = map(",".join, data.labels("edge_labels", len(sources), "edges"))
    return dict.fromkeys(zip(sources, targets, labels, strict=True))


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
