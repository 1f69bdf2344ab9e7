"""The kernels on graphs of any shape, written from their definitions. They read the JSON form."""

from collections import Counter
from itertools import product
from math import inf


def _attributes(node):
    given = node.get("attributes", [])
    return given if isinstance(given, dict) else dict.fromkeys(given, 1)


def _weighted(node):
    return {label: weight * node.get("weight", 1) for label, weight in _attributes(node).items()}


def _edges(graph, labels=True):
    """Each once. An undirected edge is there in both directions."""
    edges = set()
    for edge in graph.get("edges", []):
        source, target = (edge["source"], edge["target"]) if isinstance(edge, dict) else edge
        label = edge.get("label") if labels and isinstance(edge, dict) else None
        edges.add((source, target, label))
        if not graph.get("directed", True):
            edges.add((target, source, label))
    return edges


def _tally(occurrences):
    features = Counter()
    for feature, weight, _ in occurrences:
        features[feature] += weight
    return features


def wl_features(graph, depth=3, edge_labels=True):
    return _tally(wl_occurrences(graph, depth, edge_labels))


def wl_occurrences(graph, depth=3, edge_labels=True):
    """Each as (level, attribute or colour), its weight and its centre."""
    nodes = {node["id"]: node for node in graph["nodes"]}
    links = {id: [] for id in nodes}
    for source, target, label in _edges(graph, edge_labels):
        if graph.get("directed", True):
            links[source].append(("out", label, target))
            links[target].append(("in", label, source))
        else:
            links[source].append(("both", label, target))
    for id, node in nodes.items():
        for member in set(node.get("contains", [])):
            links[id].append(("member", None, member))
            links[member].append(("container", None, id))
    for id, node in nodes.items():
        for label, weight in _weighted(node).items():
            yield (0, label), weight, [id]
    colours = {id: frozenset(_attributes(node)) for id, node in nodes.items()}
    for level in range(1, depth + 1):
        around = {
            id: Counter((kind, label, colours[other]) for kind, label, other in links[id]) for id in nodes
        }
        colours = {id: frozenset([("own", colours[id]), *around[id].items()]) for id in nodes}
        for id, node in nodes.items():
            yield (level, colours[id]), node.get("weight", 1), [id]


def wl_parts(a, b, depth=3, decay=1, assignment=False, edge_labels=True):
    """What each shared feature adds."""
    mine, theirs = (wl_features(graph, depth, edge_labels) for graph in (a, b))
    meet = min if assignment else lambda x, y: x * y
    return [
        decay ** feature[0] * meet(mine[feature], theirs[feature]) for feature in mine.keys() & theirs.keys()
    ]


def path_features(graph, max_length=None):
    return _tally(path_occurrences(graph, max_length))


def path_occurrences(graph, max_length=None):
    """Each as (a, d, b), its weight and its ends, by Floyd and Warshall's distances."""
    nodes = {node["id"]: _weighted(node) for node in graph["nodes"]}
    distance = dict.fromkeys(product(nodes, nodes), inf)
    distance |= {(source, target): 1 for source, target, _ in _edges(graph)}
    for via, u, v in product(nodes, nodes, nodes):
        distance[u, v] = min(distance[u, v], distance[u, via] + distance[via, v])
    for (u, v), steps in distance.items():
        if u != v and steps <= (max_length or len(nodes)):
            for a, b in product(nodes[u], nodes[v]):
                yield (a, steps, b), nodes[u][a] * nodes[v][b], [u, v]


def shortest_path(a, b, max_length=None):
    mine, theirs = path_features(a, max_length), path_features(b, max_length)
    return sum(weight * theirs[feature] for feature, weight in mine.items())


def with_edge_nodes(graph, label_weight=0.3):
    """What hdag reads for a graph whose edges are objects, each given once."""
    nodes, edges = [dict(node) for node in graph["nodes"]], []
    for number, edge in enumerate(graph["edges"]):
        if "label" not in edge:
            edges.append(edge)
            continue
        middle = f"edge {number}"
        for node in nodes:
            if {edge["source"], edge["target"]} <= set(node.get("contains", [])):
                node["contains"] = [*node["contains"], middle]
        nodes.append({"id": middle, "attributes": {edge["label"]: label_weight}, "skip": 1})
        edges.append({"source": edge["source"], "target": middle, "weight": edge.get("weight", 1)})
        edges.append({"source": middle, "target": edge["target"]})
    return {"nodes": nodes, "edges": edges}
