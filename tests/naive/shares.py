"""Each node's part of a kernel value, by going through every occurrence of every feature."""

from collections import Counter, defaultdict

from tests.naive import graphs, hdag


def occurrences(graph, type, **options):
    """Each as its feature, its weight, and the nodes that share it."""
    if type == "wl":
        return graphs.wl_occurrences(graph, options.get("depth", 3))
    if type == "shortest-path":
        return graphs.path_occurrences(graph, options.get("max_length"))
    return hdag.occurrences(graph, **options) if type == "hdag" else graphs.wl_occurrences(graph, 0)


def shares(a, b, **kernel):
    """Those of a's nodes, before normalisation."""
    mine, theirs, parts = Counter(), Counter(), defaultdict(float)
    for totals, graph in (mine, a), (theirs, b):
        for feature, weight, _ in occurrences(graph, **kernel):
            totals[feature] += weight
    for feature, weight, nodes in occurrences(a, **kernel):
        if weight and theirs[feature]:
            value = (
                min(mine[feature], theirs[feature])
                if kernel.get("assignment")
                else mine[feature] * theirs[feature]
            )
            value *= kernel["decay"] ** feature[0] if "decay" in kernel else 1
            for node in nodes:
                parts[str(node)] += value * weight / mine[feature] / len(nodes)
    return {node: part for node, part in parts.items() if part}
