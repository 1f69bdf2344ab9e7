"""Trees cut to a predicate and its arguments (Moschitti 2004; Moschitti, Pighin and Basili 2008)."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from hdag_core.errors import InputError
from hdag_core.mappings.base import Mapping
from hdag_core.mappings.roles.heads import head_token
from hdag_core.runtime import announce
from hdag_core.structures.base import Structure, convert_each
from hdag_core.structures.constituents import Constituents
from hdag_core.structures.inputs import required
from hdag_core.structures.proposition import Predication, Proposition
from hdag_core.structures.tree import Tree

NODE_SECONDS = 1e-6
EMPTY_SLOT = "null"


class PropositionMapping(Mapping):
    def describe(self, proposition: Predication) -> Structure:
        raise NotImplementedError

    @property
    def name(self) -> str:
        return f"the {self.type} mapping"

    def rewrite(self, structure: Structure) -> Structure:
        return self.describe(required(Proposition, structure, self.name).proposition)

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        nodes = sum(structure.nodes_to_build for structure in inputs)
        announce("mapping propositions", NODE_SECONDS * nodes)
        return convert_each(self.rewrite, inputs)


class Tailoring(PropositionMapping):
    """`mark` adds -B to the target's root ("node") or to all its inner nodes ("subtree"), or adds each
    argument's role to its root ("roles").
    """

    mark: Literal["node", "subtree", "roles"] | None = Field(
        default=None,
        description="What to mark: the target's root, its whole subtree, or each argument's role.",
    )

    def joined(self, proposition: Predication, roots: Sequence[int], whole: bool) -> Tree:
        """The smallest tree that holds the predicate and these nodes, with or without what is under them."""
        sentence = proposition.sentence
        predicate = sentence.leaves[proposition.predicate]
        kept = {predicate}
        top = sentence.tag_node(proposition.predicate)
        for root in roots:
            node = root
            while node not in kept and not sentence.covers(node, predicate):
                kept.add(node)
                node = sentence.parents[node]
            if sentence.covers(node, predicate):
                top = min(top, node)
            if whole:
                kept.update(range(root, sentence.after[root]))
        kept.update(sentence.climb(predicate, top))
        nodes = sorted(kept)
        place = {node: index for index, node in enumerate(nodes)}
        labels = [sentence.labels[node] for node in nodes]
        for node, mark in self._marks(proposition).items():
            if node in place:
                labels[place[node]] += f"-{mark}"
        return Tree.from_parents(labels, [place.get(sentence.parents[node], -1) for node in nodes])

    def _marks(self, proposition: Predication) -> dict[int, str]:
        if self.mark is None:
            return {}
        if self.mark == "roles":
            return dict(zip(proposition.argument_nodes(), proposition.roles(self.name), strict=True))
        sentence, target = proposition.sentence, proposition.target_node(f"the mark {self.mark!r}")
        below = range(target + 1, sentence.after[target]) if self.mark == "subtree" else ()
        return dict.fromkeys([target, *(node for node in below if sentence.children[node])], "B")


class PredicateArgumentFeature(Tailoring):
    """The smallest tree that joins the predicate and the target. With the mark "node" it is MPAF."""

    type: Literal["paf"] = "paf"

    def describe(self, proposition: Predication) -> Tree:
        return self.joined(proposition, [proposition.target_node(self.name)], whole=True)


class SubcategorizationFrame(Tailoring):
    """The predicate and the bare root of every argument."""

    type: Literal["scf"] = "scf"

    def describe(self, proposition: Predication) -> Tree:
        return self.joined(proposition, proposition.argument_nodes(), whole=False)


class MinimumSpanningTree(Tailoring):
    """The smallest tree that joins the predicate and all arguments. Marked, it is MMST or CMST."""

    type: Literal["mst"] = "mst"

    def describe(self, proposition: Predication) -> Tree:
        return self.joined(proposition, proposition.argument_nodes(), whole=True)


Slots = Annotated[int, Field(strict=True, ge=1, le=100)]


class PredicateArgumentStructure(PropositionMapping):
    """The predicate and its roles over their head words, in sentence order.

    With `slots`, each stands under a SLOT, and empty slots fill the tree to that many.
    """

    type: Literal["pas"] = "pas"
    slots: Slots | None = Field(
        default=None, description="Fill the tree to this many slots; null uses no slots."
    )

    def describe(self, proposition: Predication) -> Tree:
        sentence: Constituents = proposition.sentence
        heads = [head_token(sentence, node) for node in proposition.argument_nodes()]
        parts = sorted(
            [(proposition.predicate, "rel"), *zip(heads, proposition.roles(self.name), strict=True)]
        )
        if self.slots is not None and len(parts) > self.slots:
            raise InputError(
                f"the predicate and its {len(heads)} arguments need {len(parts)} slots, and `slots` is "
                f"{self.slots}; raise it"
            )
        return pas_tree([(role, sentence.words[token]) for token, role in parts], self.slots)


def pas_tree(parts: Sequence[Sequence[str]], slots: int | None) -> Tree:
    """Each part is a chain of labels, from a role down to a word."""
    if slots is not None:
        parts = [("SLOT", *part) for part in parts] + [("SLOT", EMPTY_SLOT)] * (slots - len(parts))
    labels, parents = ["PAS"], [-1]
    for part in parts:
        parents += [0, *range(len(labels), len(labels) + len(part) - 1)]
        labels += part
    return Tree.from_parents(labels, parents)
