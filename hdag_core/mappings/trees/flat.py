"""A tree's words, tags or top constituents, as a flat tree or as tokens."""

from typing import Literal

from hdag_core.mappings.base import Mapping
from hdag_core.structures.base import Structure
from hdag_core.structures.inputs import tree_of
from hdag_core.structures.tokens import Tokens
from hdag_core.structures.tree import Tree


class TreeMapping(Mapping):
    def rewrite(self, structure: Structure) -> Structure:
        return self.rewrite_tree(tree_of(structure, f"the {self.type} mapping"))

    def rewrite_tree(self, tree: Tree) -> Structure:
        raise NotImplementedError


class BagOfWords(TreeMapping):
    """`(S (N Paul) (V talks))` becomes `(BOW (Paul *) (talks *))`."""

    type: Literal["bag-of-words"] = "bag-of-words"

    def rewrite_tree(self, tree: Tree) -> Tree:
        return _flat_tree("BOW", _words(tree))


class BagOfTags(TreeMapping):
    """`(S (N Paul) (V talks))` becomes `(BOP (N *) (V *))`."""

    type: Literal["bag-of-tags"] = "bag-of-tags"

    def rewrite_tree(self, tree: Tree) -> Tree:
        return _flat_tree("BOP", _tags(tree))


class TreeWords(TreeMapping):
    """The leaves, as tokens."""

    type: Literal["tree-words"] = "tree-words"

    def rewrite_tree(self, tree: Tree) -> Tokens:
        return Tokens(tokens=_words(tree))


class TreeTags(TreeMapping):
    """The label above each leaf, as tokens."""

    type: Literal["tree-tags"] = "tree-tags"

    def rewrite_tree(self, tree: Tree) -> Tokens:
        return Tokens(tokens=_tags(tree))


class RootChildren(TreeMapping):
    """The labels of the root's children, as tokens."""

    type: Literal["root-children"] = "root-children"

    def rewrite_tree(self, tree: Tree) -> Tokens:
        pairs = zip(tree.labels, tree.parents, strict=True)
        return Tokens(tokens=tuple(label for label, parent in pairs if parent == 0))


def _words(tree: Tree) -> tuple[str, ...]:
    return tuple(tree.labels[leaf] for leaf in tree.leaves())


def _tags(tree: Tree) -> tuple[str, ...]:
    return tuple(tree.labels[tree.parents[leaf]] for leaf in tree.leaves() if leaf)


def _flat_tree(root: str, labels: tuple[str, ...]) -> Tree:
    """Each label over a `*`, since the subset tree kernels match no bare leaf."""
    if not labels:
        return Tree(tree="")
    names, parents = [root], [-1]
    for label in labels:
        parents += (0, len(names))
        names += (label, "*")
    return Tree.from_parents(names, parents)
