"""GraphML and GML, through networkx."""

import re
from collections.abc import Iterator
from typing import Any

from hdag_core.errors import InputError, quoted
from hdag_core.formats.examples import DataFileError, Example, Found, ReadOptions, described, tried
from hdag_core.runtime import announce, report
from hdag_core.structures.graph import Graph
from hdag_core.structures.libraries import library
from hdag_core.structures.properties import PropertyGraph, discrete_properties

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_GRAPH, _NODE = f"{{{_NAMESPACE}}}graph", f"{{{_NAMESPACE}}}node"
# What networkx lets out when a file has the wrong things in the right syntax.
_MALFORMED = (ValueError, TypeError, KeyError, IndexError, AttributeError)


def _example(graph: PropertyGraph, line: int, options: ReadOptions) -> Example:
    """The graph's own properties give its label and group."""
    own = {name: value for name, value in graph.own.items() if isinstance(value, str | int | float)}
    label, group = own.get(options.label_column or "label"), own.get(options.group_column or "group")
    try:
        structure = Graph.from_properties(graph, options.node_attributes, options.edge_label)
    except InputError as error:
        raise DataFileError(described(error), line) from None
    return Example(
        structure,
        str(label).lower() if isinstance(label, bool) else label,
        None if group is None else str(group),
        line,
        own if options.keeps_fields else None,
    )


def read_graphml(text: str, options: ReadOptions) -> Iterator[Found]:
    """An example for each of the file's graphs, where `networkx.read_graphml` gives only the first."""
    from xml.etree.ElementTree import ParseError

    networkx = library("networkx")
    announce("reading the file", 3e-7 * len(text))
    if (at := text.find("<!ENTITY")) >= 0:
        raise DataFileError("XML entities are not read; write their text out", text.count("\n", 0, at) + 1)
    if _NAMESPACE not in text[:100_000]:
        text = text.replace("<graphml", f'<graphml xmlns="{_NAMESPACE}"', 1)
    reader, lines = networkx.readwrite.graphml.GraphMLReader(force_multigraph=True), _graph_lines(text)
    try:
        for index, graph in enumerate(reader(string=text)):
            report("reading", index, len(lines))
            if not index:
                elements = reader.xml.findall(_GRAPH)
            line = lines[index] if len(lines) == len(elements) else 1
            yield tried(_graphml_example, graph, elements[index], line, options)
    except ParseError as error:
        fault = f"not XML ({str(error).partition(':')[0]}); the file may be cut short"
        raise DataFileError(fault, error.position[0], error.position[1] + 1) from None
    except RecursionError:
        raise DataFileError("the graphs are nested too deeply; flatten them") from None
    except InputError:
        raise
    except (networkx.NetworkXError, *_MALFORMED) as error:
        raise DataFileError(f"this is no GraphML that can be read ({quoted(str(error), 200)})") from None


def _graph_lines(text: str) -> list[int]:
    lines, at = [1], 0
    for found in re.finditer(r"<graph[\s>/]", text):
        lines.append(lines[-1] + text.count("\n", at, found.start()))
        at = found.start()
    return lines[1:]


def _graphml_example(graph: Any, element: Any, line: int, options: ReadOptions) -> Example:
    """Refuses what networkx would drop, merge or make up in silence."""
    if element.find(f".//{_GRAPH}") is not None:
        raise DataFileError("a node holds a graph of its own, which is not read; flatten it", line)
    declared: set[str] = set()
    for node in element.iter(_NODE):
        if node.get("id") in declared:
            raise DataFileError(f"two nodes have the id {quoted(node.get('id'))}; give each its own", line)
        declared.add(node.get("id"))
    for id in graph.nodes - declared:
        raise DataFileError(f"no node has the id {quoted(id)}; add the node or correct the id", line)
    read = PropertyGraph.of(graph)
    read.nodes = [(id, graph.graph["node_default"] | table) for id, table in read.nodes]
    read.edges = [
        (source, target, graph.graph["edge_default"] | table) for source, target, table in read.edges
    ]
    return _example(read, line, options)


def read_gml(text: str, options: ReadOptions) -> Iterator[Found]:
    networkx, lines = library("networkx"), text.split("\n")
    announce("reading the file", 1e-6 * len(text))

    def watched() -> Iterator[str]:
        for number, line in enumerate(lines):
            if number % 1000 == 0:
                report("reading", number, len(lines))
            yield line

    try:
        graph = PropertyGraph.of(networkx.parse_gml(watched(), label=None))
    except RecursionError:
        raise DataFileError("the GML is nested too deeply; use a flatter layout") from None
    except InputError:
        raise
    except (networkx.NetworkXError, *_MALFORMED) as error:
        raise DataFileError(f"this is no GML that can be read ({quoted(str(error), 200)})") from None
    if options.node_attributes is None and _labels_are_names(graph):
        graph.nodes = [(id, _without_label(table)) for id, table in graph.nodes]
        graph.notes.append("the nodes' `label` is taken for their name; --node-attributes label compares it")
    yield tried(_example, graph, 1, options)


def _labels_are_names(graph: PropertyGraph) -> bool:
    """networkx writes a node's name as its `label`, while other programs put its kind there."""
    labels = {str(table["label"]) for _, table in graph.nodes if "label" in table}
    others = discrete_properties([_without_label(table) for _, table in graph.nodes])
    return 0 < len(labels) == len(graph.nodes) and bool(others or all(map(str.isdecimal, labels)))


def _without_label(table: Any) -> dict[str, Any]:
    return {name: value for name, value in table.items() if name != "label"}
