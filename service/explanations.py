"""Explanations as JSON data, for routes and commands."""

from collections.abc import Sequence
from typing import Any

from hdag_core import Graph, Model, Text, Tokens, Tree, evidence, strongest_features
from hdag_core.explaining.results import Term
from hdag_core.kernels.hdag import as_graph
from hdag_core.language.anchors import anchors_of
from hdag_core.runtime import announce
from hdag_core.structures.base import Structure

MOST_DRAWN = 600  # nodes and edges together; more is no picture that anyone reads


def term_json(term: Term, draw: bool = False) -> dict[str, Any]:
    fields = {name: value for name, value in vars(term).items() if name != "inputs"}
    if draw:
        fields["drawings"] = {side: _drawing(seen, term.type) for side, seen in term.inputs.items()}
    return fields


def evidence_json(model: Model, inputs: Sequence[Structure], top: int = 10) -> list[dict[str, Any]]:
    announce("writing the reply", 1e-4 * len(inputs), 3e4 * len(inputs))
    return [
        {
            "for": [vars(feature) for feature in found.supporting],
            "against": [vars(feature) for feature in found.opposing],
            "rest": found.rest,
            "bias": found.bias,
            "terms": [term_json(term) for term in found.terms],
            "neighbors": [vars(near) | {"input": near.input.to_json()} for near in found.neighbors],
        }
        for found in evidence(model, inputs, top)
    ]


def strongest_json(model: Model, top: int) -> list[dict[str, Any]]:
    return [
        {"label": label, "features": [vars(feature) for feature in features]}
        for label, features in strongest_features(model, top).items()
    ]


def _drawing(structure: Structure, kernel_type: str) -> dict[str, Any] | None:
    """The input as nodes and edges, under the ids that features use."""
    if not isinstance(structure, Graph | Tree | Tokens | Text):
        return None
    graph, anchors = as_graph(structure), anchors_of(structure)
    if len(graph.nodes) + len(graph.edges) + sum(len(node.contains) for node in graph.nodes) > MOST_DRAWN:
        return None
    is_tree = isinstance(structure, Tree) and kernel_type != "hdag"
    nodes = []
    for node in graph.nodes:
        labels = list(node.attributes)
        span = anchors.spans.get(node.id) if anchors and not node.contains and not is_tree else None
        title = anchors.text[slice(*span)] if anchors and span else labels[0] if labels else ""
        others = [label for label in labels if label not in (title, title.lower())]
        contains = [] if is_tree else list(dict.fromkeys(node.contains))
        nodes.append({"id": node.id, "title": title, "attributes": others, "contains": contains})
    if is_tree:
        edges = [(node.id, child) for node in graph.nodes for child in node.contains]
    else:
        edges = list(dict.fromkeys(edge[:2] for edge in graph.weighted_edges()))
    return {"is_tree": is_tree, "nodes": nodes, "edges": edges}
