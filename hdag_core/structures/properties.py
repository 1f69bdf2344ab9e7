"""Graphs whose nodes and edges have named properties, as networkx has them, and the way to our JSON form."""

import math
from collections import abc
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from hdag_core.errors import InputError, quoted

Properties = abc.Mapping[Any, Any]

NODE_LINK_KEYS = ("directed", "multigraph", "graph", "nodes", "links", "edges")
OWN_FIELDS = ("attributes", "weight", "skip", "contains", "contains_weight", "data")
_NODE_OPTION = "Graph.from_networkx(graph, attributes=[...]), or --node-attributes for a file"
_EDGE_OPTION = "Graph.from_networkx(graph, edge_label=...), or --edge-label for a file"


def is_networkx(value: object) -> bool:
    return hasattr(value, "is_multigraph")  # without importing it


def is_node_link(value: object) -> bool:
    """Whether it is JSON as `networkx.node_link_data` or D3 writes it."""
    if not (isinstance(value, dict) and "nodes" in value):
        return False
    links = value.get("links")
    return "multigraph" in value or (
        isinstance(links, list)
        and (not all(isinstance(link, str) for link in links) if links else "edges" not in value)
    )


@dataclass
class PropertyGraph:
    nodes: Sequence[tuple[Any, Properties]]
    edges: Sequence[tuple[Any, Any, Properties]]
    directed: bool
    own: Properties  # of the whole graph
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, graph: Any) -> Self:
        """From a networkx graph, or from its node-link JSON."""
        if is_networkx(graph):
            return cls(
                list(graph.nodes(data=True)), list(graph.edges(data=True)), graph.is_directed(), graph.graph
            )
        if not is_node_link(graph):
            raise InputError(f"expected a networkx graph or its node-link JSON, not {type(graph).__name__}")
        if "links" in graph and "edges" in graph:
            raise InputError("a graph has `links` or `edges`, and this one has both; keep one", ("links",))
        for key in graph.keys() - NODE_LINK_KEYS:
            raise InputError("unknown field; remove it or check its spelling", (key,))
        nodes = [
            (node.get("id", index), {name: value for name, value in node.items() if name != "id"})
            for index, node in enumerate(_objects(graph, "nodes"))
        ]
        ends = "source", "target"
        placing = (*ends, "key") if graph.get("multigraph") else ends
        edges = [
            (
                edge["source"],
                edge["target"],
                {name: value for name, value in edge.items() if name not in placing},
            )
            for edge in _objects(graph, "links" if "links" in graph else "edges", *ends)
        ]
        own = graph.get("graph")
        return cls(nodes, edges, graph.get("directed", False), own if isinstance(own, dict) else {})

    def document(self, attributes: Sequence[str] | None, edge_label: str | None) -> dict[str, Any]:
        """Our JSON form. What a user should know of the way there is added to `notes`."""
        return {"nodes": self._nodes(attributes), "edges": self._edges(edge_label), "directed": self.directed}

    def _nodes(self, names: Sequence[str] | None) -> list[dict[str, Any]]:
        tables = [table for _, table in self.nodes]
        if names is None and any("attributes" in table for table in tables):  # as `to_networkx` writes them
            return [_own_node(str(id), table) for id, table in self.nodes]
        names = self._chosen([names] if isinstance(names, str) else names, tables, "nodes", _NODE_OPTION)
        nodes = []
        for id, table in self.nodes:
            # With several properties, a charge of 1 must not pass for a count of 1.
            labels = [
                f"{name}={label}" if len(names) > 1 else label
                for name in names
                for label in _labels(table.get(name), name)
            ]
            others = {name: value for name, value in table.items() if name not in names}
            nodes.append({"id": str(id), "attributes": labels} | ({"data": _plain(others)} if others else {}))
        return nodes

    def _edges(self, name: str | None) -> list[Any]:
        tables = [table for *_, table in self.edges]
        if name is None:
            tables = [{key: table[key] for key in table if key not in ("weight", "id")} for table in tables]
        names = self._chosen(None if name is None else [name] if name else [], tables, "edges", _EDGE_OPTION)
        edges: dict[tuple[Any, ...], dict[str, Any]] = {}
        for source, target, table in self.edges:
            ends = str(source), str(target)
            weight = 1.0 if "weight" in names else table.get("weight", 1.0)
            labels: Sequence[str | None] = _labels(table.get(names[0]), names[0]) if names else []
            for label in labels or [None]:
                edge = {"source": ends[0], "target": ends[1], "weight": weight, "label": label}
                if edges.setdefault((*(ends if self.directed else sorted(ends)), label), edge) is not edge:
                    self.notes.append("parallel edges with one label count once, at the first one's weight")
        return [edge if edge["weight"] != 1 or key[2] is not None else key[:2] for key, edge in edges.items()]

    def _chosen(
        self, given: Sequence[str] | None, tables: list[Properties], holders: str, option: str
    ) -> Sequence[str]:
        """The properties to read: those given, or else `label`, or else the only one that can be a label."""
        known = list(dict.fromkeys(name for table in tables for name in table))
        if given is not None:
            missing = [name for name in given if name not in known] if tables else []
            found = (
                f"these {holders} have no property {_listed(missing)}; they have: {_listed(known) or 'none'}"
            )
            if missing and len(missing) == len(given):
                raise InputError(found)
            self.notes += [found] if missing else []
            return given
        if "label" in known:
            return ["label"]
        discrete = discrete_properties(tables)
        if len(discrete) > 1:
            raise InputError(f"the {holders} have the properties {_listed(discrete)}; choose with {option}")
        if known and not discrete:
            self.notes.append(
                f"the {holders}' properties {_listed(known)} hold no strings or integers, and are not "
                f"compared; to read one as a label, name it with {option}"
            )
        return discrete


def discrete_properties(tables: Sequence[Properties]) -> list[str]:
    """Those that hold only strings and integers."""
    discrete: dict[str, bool] = {}
    for table in tables:
        for name, value in table.items():
            if value is not None:
                discrete[name] = discrete.get(name, True) and isinstance(value, str | Integral | np.bool_)
    return [name for name, holds_labels in discrete.items() if holds_labels]


def _objects(graph: dict[str, Any], key: str, *required: str) -> list[dict[str, Any]]:
    if not isinstance(found := graph.get(key, []), list):
        raise InputError("expected a list", (key,))
    for index, item in enumerate(found):
        if not isinstance(item, dict) or any(name not in item for name in required):
            fields = f" with {' and '.join(required)}" if required else ""
            raise InputError(f"expected an object{fields}", (key, index))
    return found


def _own_node(id: str, table: Properties) -> dict[str, Any]:
    node = {"id": id} | {name: table[name] for name in OWN_FIELDS if name in table}
    if others := {name: value for name, value in table.items() if name not in OWN_FIELDS}:
        node["data"] = _plain(others | ({"data": table["data"]} if "data" in table else {}))
    return node


def _labels(value: object, name: str) -> list[str]:
    """A property may hold no label, one, or a list of them."""
    labels = []
    for one in value if isinstance(value, list | tuple | set | frozenset) else [value]:
        if isinstance(one, str):
            labels.append(one)
        elif isinstance(one, bool | np.bool_):
            labels.append("true" if one else "false")
        elif isinstance(one, Integral):
            labels.append(str(int(one)))
        elif isinstance(one, Real):  # NaN is how a data frame says that there is none
            labels += [] if math.isnan(one) else [str(one).removesuffix(".0")]
        elif one is not None:
            raise InputError(
                f"the property {quoted(name)} holds {quoted(one, 30)}; a label is a string or a number"
            )
    return labels


def _plain(value: Any, depth: int = 32) -> Any:
    """As JSON data. Whatever has no such form is kept as its text."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, abc.Mapping | list | tuple | set | frozenset) and not depth:
        raise InputError("a node's properties are nested too deeply; flatten them")
    if isinstance(value, abc.Mapping):
        return {str(name): _plain(part, depth - 1) for name, part in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(part, depth - 1) for part in value]
    is_number = isinstance(value, int | float) and abs(value) < (
        2**63 if isinstance(value, int) else math.inf
    )
    return value if is_number or value is None else str(value)


def _listed(names: Iterable[Any]) -> str:
    return ", ".join(quoted(name, 30) for name in list(names)[:20])
