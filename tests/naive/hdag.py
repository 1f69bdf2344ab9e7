"""The HDAG kernel by brute force: every path, every choice on it, straight from the definition.

A sequence is a tuple of elements. An element is (attribute or None, sequence or None, nodes used).
"""

import itertools
import math
import unicodedata
from collections import defaultdict


def features(graph, **settings):
    """Each feature's text, with its weight and the nodes whose attributes it uses."""
    weights, covered = defaultdict(float), defaultdict(set)
    for name, weight, used in occurrences(graph, **settings):
        weights[name] += weight
        covered[name].update(used if weight else ())
    return {name: (weight, covered[name]) for name, weight in weights.items()}


def occurrences(graph, max_size=3, skip=0.5, relax=True, attribute_weights=None):
    nodes = {str(node["id"]): node for node in graph["nodes"]}
    members = {name: sorted({str(m) for m in node.get("contains", [])}) for name, node in nodes.items()}
    edges = {}
    for edge in graph.get("edges", []):
        edge = edge if isinstance(edge, dict) else {"source": edge[0], "target": edge[1]}
        edges[str(edge["source"]), str(edge["target"])] = edge.get("weight", 1)

    def attributes(name):
        given = nodes[name].get("attributes", [])
        given = given if isinstance(given, dict) else dict.fromkeys(given, 1)
        return {
            unicodedata.normalize("NFC", label): weight
            * nodes[name].get("weight", 1)
            * (attribute_weights or {}).get(label, 1)
            for label, weight in given.items()
        }

    def skip_cost(name):
        own = nodes[name].get("skip")
        return own if own is not None else skip if attributes(name) else 1

    def elements(name):
        for label, weight in attributes(name).items():
            yield (label, None), weight, (name,)
        for inner, inner_weight, used in sequences(members[name]):
            inner_weight *= nodes[name].get("contains_weight", 1)
            yield (None, inner), skip_cost(name) * inner_weight, used
            for label, weight in attributes(name).items():
                yield (label, inner), weight * inner_weight, (name, *used)

    def paths(scope):
        pending = [([name], 1) for name in scope]
        while pending:
            path, weight = pending.pop()
            yield path, weight
            pending += [
                ([*path, t], weight * w) for (s, t), w in edges.items() if s == path[-1] and t in scope
            ]

    def sequences(scope):
        given = {name: [e for e in elements(name) if fits(len(e[2]))] for name in scope}
        for path, path_weight in paths(scope):
            choices = [list(given[name]) for name in path]
            for name, options in list(zip(path, choices, strict=True))[1:-1]:
                options.append((None, skip_cost(name) * math.prod(map(skip_cost, members[name])), ()))
            for chosen in itertools.product(*choices):
                used = tuple(name for _, _, names in chosen for name in names)
                if fits(len(used)):
                    sequence = tuple(element for element, _, _ in chosen if element)
                    yield sequence, path_weight * math.prod(weight for _, weight, _ in chosen), used

    def fits(size):
        return max_size is None or size <= max_size

    for sequence, weight, used in sequences(list(nodes)):
        if len(sequence) > 1 or sequence[0][0] is not None:  # a lone <S> is no feature
            yield text(without_idle_brackets(sequence) if relax else sequence), weight, used


def without_idle_brackets(sequence):
    return tuple(_relaxed(element) for element in sequence)


def _relaxed(element):
    label, inner = element
    if inner is None:
        return element
    inner = without_idle_brackets(inner)
    if len(inner) == 1 and label is None:  # <e> is e
        return inner[0]
    if len(inner) == 1 and inner[0][0] is None:  # a<<S>> is a<S>
        return label, inner[0][1]
    return label, inner


def text(sequence):
    return ", ".join((label or "") + (f"<{text(inner)}>" if inner else "") for label, inner in sequence)


def gram(graphs, **settings):
    listed = [features(graph, **settings) for graph in graphs]
    return [[sum(a[name][0] * b[name][0] for name in a.keys() & b.keys()) for b in listed] for a in listed]
