"""A parse tree seen as spans of tokens. All the propositions of one sentence share it."""

from weakref import WeakValueDictionary

from hdag_core.lazy import lazy
from hdag_core.structures.tree import Tree

Span = tuple[int, int]  # tokens from start, up to but not including end


class Constituents:
    """The tokens are the tree's leaves. Nodes keep the tree's numbers, so a subtree is a run of them."""

    def __init__(self, tree: Tree) -> None:
        self.labels, self.parents = tree.labels, tree.parents
        self.children = tree.children()
        self.leaves = tree.leaves()
        count = len(self.labels)
        self.spans: list[Span] = [(0, 0)] * count
        self.after = list(range(1, count + 1))  # the first node past each subtree
        for token, leaf in enumerate(self.leaves):
            self.spans[leaf] = token, token + 1
        for node in reversed(range(count)):
            if children := self.children[node]:
                self.spans[node] = self.spans[children[0]][0], self.spans[children[-1]][1]
                self.after[node] = self.after[children[-1]]
        # Where a chain of nodes covers one span, the highest stands for it.
        self.node_of = {self.spans[node]: node for node in reversed(range(count))}

    @lazy
    def words(self) -> list[str]:
        return [self.labels[leaf] for leaf in self.leaves]

    def tag_node(self, token: int) -> int:
        """The token's pre-terminal, or the leaf itself if it has none."""
        leaf = self.leaves[token]
        parent = self.parents[leaf]
        return parent if parent >= 0 and len(self.children[parent]) == 1 else leaf

    def tag(self, token: int) -> str:
        return self.labels[self.tag_node(token)]

    def covers(self, node: int, other: int) -> bool:
        return node <= other < self.after[node]

    def climb(self, node: int, other: int) -> list[int]:
        """The nodes from `node` up to the lowest that covers `other`, with both ends."""
        path = [node]
        while not self.covers(path[-1], other):
            path.append(self.parents[path[-1]])
        return path


_in_use: WeakValueDictionary[str, Constituents] = WeakValueDictionary()


def constituents_of(brackets: str) -> Constituents:
    """Parsed once for as long as anything holds the result."""
    found = _in_use.get(brackets)
    if found is None:
        found = _in_use[brackets] = Constituents(Tree(tree=brackets))
    return found
