"""What a fragment is for each tree kernel: where one starts, how it grows, and how it is written.

A fragment grows in reading order, so each is reached once. A step goes `up` levels from the newest node and
adds a child there; the newest node alone then tells where an occurrence can go on.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from hdag_core.engine.trees.matching import Matching
from hdag_core.kernels.naming.names import Description, written
from hdag_core.runtime import announce


class Step(NamedTuple):
    up: int  # -1 for the root
    node: int  # one of the tree's nodes that the step can add


class Shapes:
    """The fragments of some trees, for the partial tree kernel. The other kernels' classes differ from it."""

    ordered = True  # whether a child must stand right of the one before
    placed = False  # whether a child must be in the same place in the other tree
    slack = 8.0  # a larger fragment can be worth more, by occurring in several ways; look this far past

    def __init__(self, matching: Matching) -> None:
        forest = matching.forest
        self.matching, self.rule = matching, matching.rule
        self.labels: list[str] = [forest.names[name] for name in forest.name_of.tolist()]
        self.parents: list[int] = forest.parents.tolist()
        self.later: list[int] = forest.later.tolist()
        self.inner: list[int] = forest.inner.tolist()
        children, starts = forest.children.tolist(), forest.child_starts.tolist()
        self.children: list[list[int]] = [
            children[starts[n] : starts[n + 1]] for n in range(len(self.labels))
        ]
        self.keys = [self.key(node) for node in range(len(self.labels))]

    def key(self, node: int) -> Hashable | None:
        """Equal for nodes that are written alike; None for one that is in no fragment."""
        return self.labels[node], not self.inner[node]

    def gap(self) -> float:
        return self.rule.decay

    def entering(self, step: Step) -> float:
        """The weight of adding a node."""
        return self.rule.mu

    def ending(self, node: int) -> tuple[float, float]:
        """The weight of leaving a node without children, and a further one where its match is a leaf."""
        lone, leaf = self.rule.decay**2, self.rule.leaf_weight
        return (lone, leaf) if self.inner[node] else (lone * leaf, 1.0)

    def promise(self, node: int) -> float:
        """What the weight of a fragment that ends in this node may yet be multiplied by."""
        return self.rule.decay**2 * max(1.0, self.rule.leaf_weight)

    def counts(self, size: int) -> bool:
        return True

    def may_add(self, size: int, siblings: int) -> bool:
        return siblings < self.rule.limit

    def following(self, parent: int, after: int | None) -> Iterator[tuple[int, Hashable, float]]:
        """The children that can come next, each with the key of the step and the weight of the gap."""
        children, weight = self.children[parent], 1.0
        for child in children if after is None else children[len(children) - self.later[after] :]:
            yield child, self.keys[child], weight
            weight *= 1.0 if after is None else self.rule.decay

    def shown(self, node: int) -> list[int]:
        """The nodes that adding this one brings into the fragment."""
        return [node]

    def nodes_after(self, before: int, step: Step) -> int:
        """How many nodes a fragment has after a step."""
        return before + len(self.shown(step.node))

    def text(self, steps: Sequence[Step]) -> str:
        children: list[list[int]] = [[] for _ in steps]
        path = [0]
        for index, step in enumerate(steps[1:], 1):
            del path[len(path) - step.up :]
            children[path[-1]].append(index)
            path.append(index)
        return self._brackets([step.node for step in steps], children)

    def _bare(self, node: int) -> bool:
        return not self.inner[node]

    def _brackets(self, nodes: Sequence[int], children: Sequence[Sequence[int]], root: int = 0) -> str:
        """A word stands bare, and an inner node whose children are left out is `(NP)`."""
        pieces, pending = [], [root]
        while pending:
            item = pending.pop()
            if item < 0:
                pieces.append(")")
            elif not children[item] and self._bare(nodes[item]):
                pieces.append(f" {written(self.labels[nodes[item]])}")
            else:
                pieces.append(f" ({written(self.labels[nodes[item]])}")
                pending += [-1, *reversed(children[item])]
        return "".join(pieces)[1:]


class PlainShapes(Shapes):
    """Fragments whose weight is the decay for each step."""

    def gap(self) -> float:
        return 1.0

    def entering(self, step: Step) -> float:
        return self.rule.decay

    def ending(self, node: int) -> tuple[float, float]:
        return 1.0, 1.0

    def promise(self, node: int) -> float:
        return 1.0


class SubsetShapes(PlainShapes):
    """A step adds a whole production."""

    placed = True
    slack = 1.0

    def key(self, node: int) -> Hashable | None:
        worthless = not self.matching.bases[node] and self.matching.word_of[node] < 0
        if worthless and self.inner[node] <= 1:
            return None
        return self.labels[node], *(
            (self.labels[child], not self.inner[child]) for child in self.children[node]
        )

    def ending(self, node: int) -> tuple[float, float]:
        # With a null label, a fragment must go on down to a pre-terminal.
        return float(self.inner[node] <= 1 or self.matching.bases[node] > 0), 1.0

    def following(self, parent: int, after: int | None) -> Iterator[tuple[int, Hashable, float]]:
        for child, key, _ in super().following(parent, after):
            if self.inner[child] and key is not None:
                yield child, (self.later[child], key), 1.0

    def shown(self, node: int) -> list[int]:
        return [node, *self.children[node]]

    def nodes_after(self, before: int, step: Step) -> int:
        return max(before, 1) + len(self.children[step.node])  # the step's own node came with its parent

    def text(self, steps: Sequence[Step]) -> str:
        nodes, path = [steps[0].node], [0]
        children: list[list[int]] = [[]]
        for step in steps:
            if step.up >= 0:
                del path[len(path) - step.up :]
                path.append(children[path[-1]][-1 - self.later[step.node]])
            for child in self.children[step.node]:
                children[path[-1]].append(len(nodes))
                nodes.append(child)
                children.append([])
        return self._brackets(nodes, children)


class SubtreeShapes(PlainShapes):
    """The first step is the whole fragment."""

    slack = 1.0

    def key(self, node: int) -> Hashable | None:
        return int(self.matching.groups[node]) if self.inner[node] or self.matching.bases[node] else None

    def entering(self, step: Step) -> float:
        return self.rule.decay ** max(self.inner[step.node], 1)

    def may_add(self, size: int, siblings: int) -> bool:
        return False

    def shown(self, node: int) -> list[int]:
        last = node
        while self.children[last]:
            last = self.children[last][-1]
        return list(range(node, last + 1))

    def text(self, steps: Sequence[Step]) -> str:
        return self._brackets(range(len(self.labels)), self.children, steps[0].node)

    def sizes(self) -> dict[int, int]:
        """The nodes in each whole subtree, by its key."""
        sizes = [1] * len(self.labels)
        for node in reversed(range(1, len(sizes))):
            sizes[self.parents[node]] += sizes[node]
        return dict(zip(self.matching.groups.tolist(), sizes, strict=True))

    def described(self) -> dict[int, Description]:
        """Each whole subtree, by its key among the kernel's features."""
        nodes = len(self.labels) + 3.0 * sum(self.inner)
        announce("naming subtrees", 1e-6 * nodes, 100 * nodes)
        features: dict[int, Description] = {}
        for node, key in enumerate(self.matching.groups.tolist()):
            if self.keys[node] is not None:
                if key not in features:
                    features[key] = self.text([Step(-1, node)]), []
                features[key][1].extend(map(str, self.shown(node)))
        return features


class DependencyShapes(PlainShapes):
    """Children are added, and written, in the order of their labels."""

    ordered = False

    def key(self, node: int) -> Hashable | None:
        return self.labels[node]

    def entering(self, step: Step) -> float:
        return 1.0 if step.up < 0 else self.rule.decay

    def counts(self, size: int) -> bool:
        return size > 1

    def may_add(self, size: int, siblings: int) -> bool:
        return size <= self.rule.limit

    def following(self, parent: int, after: int | None) -> Iterator[tuple[int, Hashable, float]]:
        for child in self.children[parent]:
            if after is None or self.labels[child] > self.labels[after]:
                yield child, self.keys[child], 1.0

    def _bare(self, node: int) -> bool:
        return True
