"""The tree kernels, straight from their definitions. A node is (label, children)."""

from functools import cache
from itertools import combinations
from math import prod, sqrt


def nodes_of(tree):
    """Every node of a Tree, in reading order."""
    children = tree.children()
    nodes = [None] * len(children)
    for node in reversed(range(len(nodes))):
        nodes[node] = (tree.labels[node], tuple(nodes[child] for child in children[node]))
    return nodes


def over_pairs(delta, a, b):
    return sum(delta(x, y) for x in nodes_of(a) for y in nodes_of(b))


def production(node):
    return node[0], [child[0] for child in node[1]]


def inner_nodes(node):
    return 1 + sum(map(inner_nodes, node[1])) if node[1] else 0


def equality(a, b):
    return float(a == b)


def cosine_similarity(vectors, threshold=None, same_tag=False):
    def sigma(a, b):
        if a == b:
            return 1.0
        (lemma_a, _, tag_a), (lemma_b, _, tag_b) = a.partition("::"), b.partition("::")
        u, v = vectors.get(a, vectors.get(lemma_a, [])), vectors.get(b, vectors.get(lemma_b, []))
        if not any(u) or not any(v) or (same_tag and tag_a != tag_b):
            return 0.0
        cosine = sum(p * q for p, q in zip(u, v, strict=True)) / sqrt(
            sum(p * p for p in u) * sum(q * q for q in v)
        )
        return cosine if threshold is None or cosine >= threshold else 0.0

    return sigma


def st(a, b, decay=0.4, leaves=False):
    return over_pairs(lambda x, y: (decay ** inner_nodes(x) if x[1] else decay * leaves) * (x == y), a, b)


def sst(a, b, decay=0.4, leaves=False, null_label=None, sigma=None):
    @cache
    def delta(x, y):
        if not x[1] or not y[1]:
            return 0.0
        pre_terminals = (inner_nodes(x) == 1) + (inner_nodes(y) == 1)
        if pre_terminals == 1 and (sigma or null_label is not None):
            return 0.0
        if pre_terminals == 2 and len(x[1]) == len(y[1]) == 1:
            words = x[1][0][0], y[1][0][0]
            return 0.0 if x[0] != y[0] or null_label in words else decay * (sigma or equality)(*words)
        if production(x) != production(y):
            return 0.0
        choices = prod(1 + delta(c, d) for c, d in zip(x[1], y[1], strict=True))
        return decay * (choices - 1 if null_label is not None and not pre_terminals else choices)

    equal_leaves = over_pairs(lambda x, y: not x[1] and x == y, a, b)
    return over_pairs(delta, a, b) + leaves * decay * equal_leaves


def subsequence_pairs(first, second, longest):
    """Each pair of index tuples of one length, with the number of indexes that both skip."""
    for length in range(1, min(first, second, longest or first) + 1):
        for mine in combinations(range(first), length):
            for theirs in combinations(range(second), length):
                yield mine, theirs, mine[-1] - mine[0] + theirs[-1] - theirs[0] + 2 - 2 * length


def ptk(a, b, decay=0.4, mu=0.4, leaf_weight=1.0, max_children=None, sigma=None):
    @cache
    def delta(x, y):
        alike = (sigma or equality)(x[0], y[0])
        if not alike or not x[1] or not y[1]:
            return alike * mu * decay**2 * leaf_weight
        shared = sum(
            decay**gaps * prod(delta(x[1][i], y[1][j]) for i, j in zip(mine, theirs, strict=True))
            for mine, theirs, gaps in subsequence_pairs(len(x[1]), len(y[1]), max_children)
        )
        return alike * mu * (decay**2 + shared)

    return over_pairs(delta, a, b)


def dependency(a, b, decay=0.4, max_size=None):
    """Lists every piece: below each node it has at most one child with each label."""

    def pieces(node):
        found = [frozenset()]
        for label in {child[0] for child in node[1]}:
            options = [piece for child in node[1] if child[0] == label for piece in pieces(child)]
            found += [chosen | {option} for chosen in found for option in options]
        return [(node[0], chosen) for chosen in found]

    def size(piece):
        return 1 + sum(map(size, piece[1]))

    mine, theirs = ([piece for node in nodes_of(tree) for piece in pieces(node)] for tree in (a, b))
    return sum(
        decay ** (size(piece) - 1) * theirs.count(piece)
        for piece in mine
        if 2 <= size(piece) <= (max_size or size(piece))
    )


def sequence(a, b, max_size=3, decay=0.5, penalty="gaps"):
    """Of two lists of {attribute: weight}."""
    total = 0.0
    for mine, theirs, gaps in subsequence_pairs(len(a), len(b), max_size):
        matches = (
            sum(weight * b[j].get(label, 0.0) for label, weight in a[i].items())
            for i, j in zip(mine, theirs, strict=True)
        )
        total += prod(matches) * decay ** (gaps if penalty == "gaps" else gaps + 2 * len(mine))
    return total
