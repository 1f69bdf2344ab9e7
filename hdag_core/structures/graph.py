"""Hierarchical directed acyclic graphs."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import fields
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Discriminator, Field, GetPydanticSchema, Tag, model_validator
from pydantic.dataclasses import dataclass
from pydantic_core import core_schema
from xxhash import xxh3_128_hexdigest

from hdag_core.errors import InputError, quoted
from hdag_core.lazy import lazy
from hdag_core.structures.base import (
    STRICT,
    AttributesAsWritten,
    Fraction,
    Size,
    Weight,
    WeightedShape,
    expecting,
    label_key,
    length_of,
)
from hdag_core.structures.drawing import MOST_DRAWN, Drawing, DrawnNode
from hdag_core.structures.origin import Anchors

_ID_SCHEMA = core_schema.no_info_after_validator_function(
    str,
    core_schema.union_schema(
        [core_schema.str_schema(strict=True, min_length=0), core_schema.int_schema(strict=True)],
        mode="left_to_right",
        **expecting("an id: a string or an integer"),
    ),
)
NodeId = Annotated[str, GetPydanticSchema(lambda _type, _handler: _ID_SCHEMA)]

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


@dataclass(frozen=True, slots=True, config=STRICT)
class Edge:
    source: NodeId
    target: NodeId
    weight: Weight = 1.0


_NODE_FIELDS = [field.name for field in fields(Node)]


def _edge_shape(edge: object) -> str | None:
    if isinstance(edge, (list, tuple)):
        return "<list>"
    return "<object>" if isinstance(edge, (dict, Edge)) else None


EdgeAsWritten = Annotated[
    Annotated[tuple[NodeId, NodeId], Tag("<list>")] | Annotated[Edge, Tag("<object>")],
    Discriminator(_edge_shape, **expecting("[source, target], or an object with source and target")),
]


class Graph(WeightedShape):
    """Nodes that carry attributes and may contain other nodes, joined by directed edges."""

    shape: ClassVar[str] = "graph"
    key: ClassVar[str] = "nodes"

    nodes: tuple[Node, ...]
    edges: tuple[EdgeAsWritten, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        _ = self.packed
        return self

    def weighted_edges(self) -> list[tuple[str, str, float]]:
        return [
            (edge[0], edge[1], 1.0) if isinstance(edge, tuple) else (edge.source, edge.target, edge.weight)
            for edge in self.edges
        ]

    @lazy
    def ordered(self) -> list[Node]:
        """Members before containers and sources before targets, whatever order they were written in."""
        by_id = {node.id: node for node in self.nodes}
        if len(by_id) < len(self.nodes):
            raise self._repeated_id()
        later: dict[str, list[str]] = {name: [] for name in by_id}
        waiting = dict.fromkeys(by_id, 0)
        try:
            for source, target, _ in self.weighted_edges():
                later[source].append(target)
                waiting[target] += 1
            for node in self.nodes:
                for member in node.contains:
                    later[member].append(node.id)
                    waiting[node.id] += 1
        except KeyError:
            raise self._dangling_id() from None
        # A stack finishes one region before the next, so the recursion keeps few rows at a time.
        ready = sorted([name for name, count in waiting.items() if not count], reverse=True)
        order = []
        while ready:
            name = ready.pop()
            order.append(by_id[name])
            for follower in sorted(later[name]):
                waiting[follower] -= 1
                if not waiting[follower]:
                    ready.append(follower)
        if len(order) < len(by_id):
            raise _cycle(later)
        return order

    @lazy
    def packed(self) -> bytes:
        """The graph without its ids, as the 8-byte words that `engine.hdag.tables` reads."""
        place = {node.id: index for index, node in enumerate(self.ordered)}
        links: dict[tuple[int, int], float] = {}
        for index, (source, target, weight) in enumerate(self.weighted_edges()):
            if links.setdefault((place[target], place[source]), weight) != weight:
                message = f"the edge from {quoted(source)} to {quoted(target)} has two weights; keep one"
                raise InputError(message, ("edges", index))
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
            word for (target, source), weight in sorted(links.items()) for word in (source, target, weight)
        ]
        counts = len(place), len(attributes) // 2, len(members), len(links)
        layout = "=4q" + "qqdd" * counts[0] + "Qd" * counts[1] + "q" * counts[2] + "qqd" * counts[3]
        return struct.Struct(layout).pack(*counts, *nodes, *attributes, *members, *edges)

    @lazy
    def digest(self) -> str:
        return xxh3_128_hexdigest(self.packed)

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
            yield Size("edges, members and attributes", links + length_of(document.get("edges")), "links")

    def as_graph(self) -> Self:
        return self

    def node_ids(self) -> list[str]:
        return [node.id for node in self.nodes]

    def weighted_attributes(self) -> list[tuple[str, float]]:
        return [
            (label, weight * node.weight)
            for node in self.ordered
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
        return self.checked({"nodes": nodes, "edges": self.edges})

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
        return Drawing(False, nodes, list(dict.fromkeys(edge[:2] for edge in self.weighted_edges())))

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


def _cycle(later: dict[str, list[str]]) -> InputError:
    names: list[str] = []
    try:
        TopologicalSorter(later).prepare()
    except CycleError as error:
        names = [quoted(name) for name in reversed(error.args[1])]
    if len(names) > 12:
        names[10:-1] = [f"({len(names) - 11} more)"]
    return InputError(
        f"the graph has a cycle: {' -> '.join(names)}, where each arrow is an edge or leads from a member "
        "to its container; remove or reverse one of them"
    )
