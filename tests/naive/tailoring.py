"""PAF, SCF and MST from their definitions, by recursion on nested lists."""

import itertools
import re


def tailored(proposition, kind, mark):
    tree = _read(iter(re.findall(r"[()]|[^\s()]+", proposition["tree"])[1:]), itertools.count())
    spans = [set(range(start, end)) for start, end in proposition["arguments"]]
    target = spans[proposition["target"]]
    arguments = [target] if kind == "paf" else spans
    wanted = {proposition["predicate"]}.union(*arguments)

    def whole(node, suffix, below):
        label, children, _ = node
        if not children:
            return label
        return f"({label}{suffix} {' '.join(whole(child, below, below) for child in children)})"

    def cut(node):
        label, children, tokens = node
        if tokens in arguments:
            suffix = "-B" if mark and tokens == target else ""
            if kind == "scf":
                return f"({label}{suffix})"
            return whole(node, suffix, suffix if mark == "subtree" else "")
        return f"({label} {' '.join(cut(child) for child in children if child[2] & wanted)})"

    while smaller := [child for child in tree[1] if wanted <= child[2]]:
        tree = smaller[0]
    return cut(tree)


def _read(pieces, numbers):
    """A node is its label, its children and the set of its tokens."""
    label, children = next(pieces), []
    while (piece := next(pieces)) != ")":
        children.append(_read(pieces, numbers) if piece == "(" else (piece, [], {next(numbers)}))
    return label, children, set().union(*(child[2] for child in children))
