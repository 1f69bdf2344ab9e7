"""A graph whose labelled edges s→t have become s→e→t, for the HDAG kernel."""

from collections import defaultdict
from dataclasses import fields
from typing import Any, NamedTuple

from hdag_core.structures.graph import Graph, Node


class EdgeNodes(NamedTuple):
    graph: Graph
    ends: dict[str, tuple[str, str]]  # of the edge that each new node stands for

    def given_ids(self, ids: list[str]) -> list[str]:
        """The user's own nodes for these: a new node stands for the two ends of its edge."""
        return list(dict.fromkeys(end for id in ids for end in self.ends.get(id, (id,))))

    def given_shares(self, shares: dict[str, float]) -> dict[str, float]:
        """A new node's share goes in halves to the ends of its edge."""
        given: dict[str, float] = defaultdict(float)
        for id, share in shares.items():
            for end in (ends := self.ends.get(id, (id,))):
                given[end] += share / len(ends)
        return given


def with_edge_nodes(graph: Graph, label_weight: float) -> EdgeNodes:
    """The node e has the label as its attribute, costs nothing to skip, and is wherever both its ends are.

    The edge's own weight goes to s→e.
    """
    if not graph.has_labels:
        return EdgeNodes(graph, {})
    containers = defaultdict(set)
    for node in graph.ordered:
        for member in node.contains:
            containers[member].add(node.id)
    ids = graph.node_ids()
    taken, members, ends = set(ids), defaultdict(list), {}
    nodes: list[Any] = []
    edges: list[Any] = []
    for (first, last, label), weight in graph.links().items():
        source, target = ids[first], ids[last]
        if label is not None:
            middle = repr((source, target, label))
            while middle in taken:
                middle += "'"
            nodes.append({"id": middle, "attributes": {label: label_weight}, "skip": 1.0})
            for container in containers[source] & containers[target]:
                members[container].append(middle)
            edges.append((middle, target))
            ends[middle], target = (source, target), middle
        edges.append({"source": source, "target": target, "weight": weight})
    for node in graph.nodes:
        if added := members.get(node.id):
            own = {field.name: getattr(node, field.name) for field in fields(Node)}
            nodes.append(own | {"contains": [*node.contains, *added]})
        else:
            nodes.append(node)
    return EdgeNodes(Graph.checked({"nodes": nodes, "edges": edges}), ends)
