"""Graphs whose nodes may contain other nodes."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from operator import itemgetter
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
import orjson
from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    ModelWrapValidatorHandler,
    StrictBool,
    Tag,
    model_validator,
)
from pydantic.dataclasses import dataclass
from xxhash import xxh3_128_hexdigest

from hdag_core.errors import InputError, quoted
from hdag_core.lazy import lazy
from hdag_core.runtime import note
from hdag_core.structures.base import (
    STRICT,
    AttributesAsWritten,
    Fraction,
    NFCLabel,
    Size,
    Weight,
    WeightedShape,
    expecting,
    label_key,
    length_of,
    string_or_integer,
)
from hdag_core.structures.data import data_json
from hdag_core.structures.drawing import MOST_DRAWN, Drawing, DrawnNode
from hdag_core.structures.libraries import library
from hdag_core.structures.network import Link, Network
from hdag_core.structures.order import cycle_in, in_order
from hdag_core.structures.origin import Anchors
from hdag_core.structures.properties import PropertyGraph, is_networkx, is_node_link

NodeId = Annotated[str, string_or_integer("an id: a string or an integer")]
Data = Annotated[Any, AfterValidator(lambda data: orjson.loads(data_json(data)))]

if TYPE_CHECKING:
    Attributes = dict[str, float]
else:
    Attributes = AttributesAsWritten


@dataclass(frozen=True, slots=True, config=STRICT)
class Node:
    id: NodeId
    attributes: Attributes = Field(default_factory=dict)
    weight: Weight = 1.0
    skip: Fraction | None = None
    contains: tuple[NodeId, ...] = ()
    contains_weight: Weight = 1.0
    data: Data = None


@dataclass(frozen=True, slots=True, config=STRICT)
class Edge:
    source: NodeId
    target: NodeId
    weight: Weight = 1.0
    label: NFCLabel | None = None


_NODE_FIELDS = [field.name for field in fields(Node)]


def _edge_shape(edge: object) -> str | None:
    if isinstance(edge, (list, tuple, np.ndarray)):
        return "<list>"
    return "<object>" if isinstance(edge, (dict, Edge)) else None


EdgeAsWritten = Annotated[
    Annotated[tuple[NodeId, NodeId], Tag("<list>")] | Annotated[Edge, Tag("<object>")],
    Discriminator(_edge_shape, **expecting("[source, target], or an object with source and target")),
]


class Graph(WeightedShape):
    """Nodes that carry attributes and may contain other nodes, joined by edges."""

    shape: ClassVar[str] = "graph"
    key: ClassVar[str] = "nodes"

    nodes: tuple[Node, ...]
    edges: tuple[EdgeAsWritten, ...] = ()
    directed: StrictBool = True

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, value: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if is_node_link(value) or is_networkx(value):
            given = PropertyGraph.of(value)
            graph = validate(given.document(None, None))._with_notes(given.notes)
        else:
            graph = validate(value)
        # Packing finds the faults, and its result is what the kernels will ask for.
        if graph.has_order and not graph.has_labels:
            _ = graph.packed
        else:
            _ = graph.packed_network
            if any(node.contains for node in graph.nodes) and (cycle := cycle_in(graph._followers([]))):
                raise InputError(f"`contains` has a cycle: {cycle}; no node can be inside itself")
        return graph

    @classmethod
    def from_networkx(
        cls, graph: Any, attributes: Sequence[str] | None = None, edge_label: str | None = None
    ) -> Self:
        """The nodes' properties `attributes` become their labels, and their other properties their `data`.

        Left out, `attributes` and `edge_label` are the property `label`, or else the only one that holds
        strings or integers. `[]` and `""` read none. An edge's property `weight` is its weight.
        """
        converted = cls.from_properties(PropertyGraph.of(graph), attributes, edge_label)
        for remark in converted.notes:
            note(remark)
        return converted

    def to_networkx(self) -> Any:
        """A graph whose nodes and edges have their JSON fields as properties. `from_networkx` reads it back.

        It is a multigraph if two nodes are joined under several labels.
        """
        links, ids = self.links(), self.node_ids()
        is_multigraph = len({link[:2] for link in links}) < len(links)
        graph = getattr(library("networkx"), "Multi" * is_multigraph + "Di" * self.directed + "Graph")()
        graph.add_nodes_from((node.pop("id"), {"attributes": [], **node}) for node in self.to_json()["nodes"])
        for (source, target, label), weight in links.items():
            given = ({} if label is None else {"label": label}) | ({} if weight == 1 else {"weight": weight})
            graph.add_edge(ids[source], ids[target], **given)
        return graph

    # The rest is for the library's own use.

    @classmethod
    def from_properties(
        cls, graph: PropertyGraph, attributes: Sequence[str] | None = None, edge_label: str | None = None
    ) -> Self:
        return cls.checked(graph.document(attributes, edge_label))._with_notes(graph.notes)

    def _with_notes(self, notes: list[str]) -> Self:
        object.__setattr__(self, "notes", tuple(dict.fromkeys(notes)))
        return self

    @lazy
    def notes(self) -> Sequence[str]:
        return ()

    def weighted_edges(self) -> list[tuple[str, str, float]]:
        return [
            (edge[0], edge[1], 1.0) if isinstance(edge, tuple) else (edge.source, edge.target, edge.weight)
            for edge in self.edges
        ]

    def links(self, place: dict[str, int] | None = None) -> dict[Link, float]:
        """Each edge once, between the numbers of its ends, with its weight."""
        place, directed = place or self._places(), self.directed
        links: dict[Link, float] = {}
        try:
            for index, edge in enumerate(self.edges):
                if isinstance(edge, tuple):
                    source, target, label, weight = place[edge[0]], place[edge[1]], None, 1.0
                else:
                    source, target, label, weight = (
                        place[edge.source],
                        place[edge.target],
                        edge.label,
                        edge.weight,
                    )
                link = (source, target, label) if directed or source < target else (target, source, label)
                if links.setdefault(link, weight) != weight:
                    ends = " to ".join(map(quoted, self.weighted_edges()[index][:2]))
                    raise InputError(f"the edge from {ends} has two weights; keep one", ("edges", index))
        except KeyError:
            raise self._dangling_id() from None
        return links

    def _places(self) -> dict[str, int]:
        place = {node.id: index for index, node in enumerate(self.nodes)}
        if len(place) < len(self.nodes):
            raise self._repeated_id()
        if any(member not in place for node in self.nodes for member in node.contains):
            raise self._dangling_id()
        return place

    @lazy
    def has_labels(self) -> bool:
        return any(type(edge) is Edge and edge.label is not None for edge in self.edges)

    def _followers(self, edges: list[tuple[str, str, float]]) -> dict[str, list[str]]:
        """For each node, its containers and the targets of these edges."""
        later: dict[str, list[str]] = {node.id: [] for node in self.nodes}
        if len(later) < len(self.nodes):
            raise self._repeated_id()
        for source, target, _ in edges:
            later[source].append(target)
        for node in self.nodes:
            for member in node.contains:
                later[member].append(node.id)
        return later

    @lazy
    def _order(self) -> list[Node] | None:
        if self.edges and not self.directed:
            return None
        try:
            order = in_order(self._followers(self.weighted_edges()))
        except KeyError:
            raise self._dangling_id() from None
        by_id = {node.id: node for node in self.nodes}
        return [by_id[name] for name in order] if len(order) == len(by_id) else None

    @property
    def has_order(self) -> bool:
        return self._order is not None

    @property
    def ordered(self) -> list[Node]:
        """Members before containers and sources before targets, whatever order they were written in."""
        if self._order is not None:
            return self._order
        others = "use the kernel wl or shortest-path, which read any graph"
        if not self.directed:
            raise InputError(f"the graph is undirected, and this kernel follows edges one way; {others}")
        cycle = cycle_in(self._followers(self.weighted_edges()))
        raise InputError(
            f"the graph has a cycle: {cycle}, where each arrow is an edge or leads from a member to its "
            f"container; remove or reverse one of them, or {others}"
        )

    @lazy
    def packed(self) -> bytes:
        """A graph without edge labels, as the 8-byte words that `engine.hdag.tables` reads. It has no ids."""
        place = {node.id: index for index, node in enumerate(self.ordered)}
        links = self.links(place)
        nodes: list[float] = []
        attributes: list[float] = []
        members: list[int] = []
        for node in self.ordered:
            inside = sorted({place[member] for member in node.contains}) if node.contains else ()
            skip = -1.0 if node.skip is None else node.skip
            nodes += (len(node.attributes), len(inside), skip, node.contains_weight)
            members += inside
            for label, weight in sorted(node.attributes.items()):
                attributes += (label_key(label), weight * node.weight)
        edges = [
            word
            for target, source, weight in sorted(
                [(link[1], link[0], weight) for link, weight in links.items()]
            )
            for word in (source, target, weight)
        ]
        counts = len(place), len(attributes) // 2, len(members), len(links)
        layout = "=4q" + "qqdd" * counts[0] + "Qd" * counts[1] + "q" * counts[2] + "qqd" * counts[3]
        return struct.Struct(layout).pack(*counts, *nodes, *attributes, *members, *edges)

    @lazy
    def digest(self) -> str:
        if self.has_labels or not self.has_order:
            return super().digest
        # `packed` has a node's weight only as a factor on its attributes', and wl reads it by itself.
        weights = [(index, node.weight) for index, node in enumerate(self.ordered) if node.weight != 1]
        return xxh3_128_hexdigest(self.packed + (orjson.dumps(weights) if weights else b""))

    def to_json(self) -> dict[str, Any]:
        document = super().to_json()
        for node in document["nodes"]:
            if set(node.get("attributes", {}).values()) == {1.0}:
                node["attributes"] = list(node["attributes"])
        return document

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        if isinstance(given := document["nodes"], list):
            yield Size("nodes", len(given), "nodes")
            nodes = [node for node in given if isinstance(node, dict)]
            links = sum(length_of(node.get("attributes")) + length_of(node.get("contains")) for node in nodes)
            links += length_of(document.get("edges")) + length_of(document.get("links"))
            yield Size("edges, members and attributes", links, "links")

    def as_graph(self) -> Self:
        return self

    def as_network(self) -> Network:
        nodes, place = self.nodes, self._places()
        edges = sorted(self.links(place), key=itemgetter(0, 1))
        memberships = [
            (index, place[member])
            for index, node in enumerate(nodes)
            if node.contains
            for member in dict.fromkeys(node.contains)
        ]
        attributes, weights = [node.attributes for node in nodes], [node.weight for node in nodes]
        return Network(list(place), attributes, weights, edges, memberships, self.directed)

    @lazy
    def _data(self) -> dict[str, Any]:
        return {node.id: node.data for node in self.nodes if node.data is not None}

    def data_of(self, ids: Iterable[str]) -> dict[str, Any]:
        return {id: self._data[id] for id in ids if id in self._data} if self._data else {}

    def node_ids(self) -> list[str]:
        return [node.id for node in self.nodes]

    def weighted_attributes(self) -> list[tuple[str, float]]:
        return [
            (label, weight * node.weight)
            for node in (self.ordered if self.has_order else self.nodes)
            for label, weight in node.attributes.items()
        ]

    def attribute_tables(self) -> list[dict[str, float]]:
        return [node.attributes for node in self.nodes]

    def with_attributes(self, tables: Sequence[dict[str, float]]) -> Self:
        nodes = [
            node
            if table == node.attributes
            else {name: getattr(node, name) for name in _NODE_FIELDS} | {"attributes": table}
            for node, table in zip(self.nodes, tables, strict=True)
        ]
        return self.checked({"nodes": nodes, "edges": self.edges, "directed": self.directed})

    def drawn(self, anchors: Anchors | None) -> Drawing | None:
        if len(self.nodes) + len(self.edges) + sum(len(node.contains) for node in self.nodes) > MOST_DRAWN:
            return None
        nodes = []
        for node in self.nodes:
            span = anchors.spans.get(node.id) if anchors and not node.contains else None
            words = anchors.text[slice(*span)] if anchors and span else None
            nodes.append(
                DrawnNode.of(node.id, list(node.attributes), list(dict.fromkeys(node.contains)), words)
            )
        links = [(self.nodes[a].id, self.nodes[b].id, label) for a, b, label in self.links()]
        labels = [link[2] for link in links] if self.has_labels else []
        return Drawing(False, nodes, [link[:2] for link in links], self.directed, labels)

    def _repeated_id(self) -> InputError:
        first: dict[str, int] = {}
        index = next(i for i, node in enumerate(self.nodes) if first.setdefault(node.id, i) != i)
        name = self.nodes[index].id
        message = f"the id {quoted(name)} is also that of node {first[name]}; give each node its own"
        return InputError(message, ("nodes", index, "id"))

    def _dangling_id(self) -> InputError:
        known = {node.id for node in self.nodes}
        uses: list[tuple[str, tuple[str | int, ...]]] = [
            (member, ("nodes", index, "contains", position))
            for index, node in enumerate(self.nodes)
            for position, member in enumerate(node.contains)
        ]
        uses += [(end, ("edges", i)) for i, edge in enumerate(self.weighted_edges()) for end in edge[:2]]
        name, location = next(use for use in uses if use[0] not in known)
        return InputError(f"no node has the id {quoted(name)}; add the node or correct the id", location)
