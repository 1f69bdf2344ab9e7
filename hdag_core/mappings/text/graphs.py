"""From text and CoNLL-U to graphs and token sequences."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StrictBool

from hdag_core.mappings.text.parsed import AttributeMapping, word_attributes
from hdag_core.structures.base import String, Weight, with_nfc_keys
from hdag_core.structures.graph import Graph
from hdag_core.structures.origin import Origin, Words
from hdag_core.structures.parse import Parse, top_down
from hdag_core.structures.tokens import Tokens

Arc = tuple[int, int, str]  # two words, or two nodes, and their relation
START = "start"


class TokensMapping(AttributeMapping):
    """The words in order, each with its attributes."""

    type: Literal["tokens"] = "tokens"

    def build(self, parse: Parse) -> Tokens:
        tokens = Tokens(tokens=tuple(word_attributes(parse, self.attributes)))
        return tokens.made_from(Origin(parse, _each_word(parse)))


class GraphMapping(AttributeMapping):
    """A word's id is its number. Every edge follows one order of the nodes, so there is never a cycle."""

    start: StrictBool = Field(
        default=True, description="Add a node before the first word, so that features can tell the start."
    )
    edge_weights: Annotated[dict[String, Weight], AfterValidator(with_nfc_keys)] = Field(
        default={}, description="A weight for each relation; `*` stands for all the others."
    )

    def graph(
        self,
        parse: Parse,
        nodes: list[dict[str, Any]],
        words: list[Words],
        arcs: list[Arc],
        firsts: Iterable[int],
    ) -> Graph:
        """`arcs` join places in `nodes`. The start node, if there is one, leads to `firsts`."""
        if self.start and nodes:
            arcs = [*arcs, *((len(nodes), first, START) for first in firsts)]
            nodes, words = [*nodes, {"id": START, "attributes": {START: 1.0}}], [*words, None]
        weights: dict[tuple[str, str], float] = {}
        for source, target, relation in arcs:
            ends = nodes[source]["id"], nodes[target]["id"]
            weight = self._weight(relation) if self.edge_weights else 1.0
            if source != target and weight > weights.get(ends, 0.0):
                weights[ends] = weight
        edges = [
            ends if weight == 1 else {"source": ends[0], "target": ends[1], "weight": weight}
            for ends, weight in weights.items()
        ]
        return Graph.model_validate({"nodes": nodes, "edges": edges}).made_from(Origin(parse, words))

    def _weight(self, relation: str) -> float:
        """`nmod:poss` has its own weight, or that of `nmod`, or that of `*`."""
        weights = self.edge_weights
        return weights.get(relation, weights.get(relation.partition(":")[0], weights.get("*", 1.0)))


class DependencyDAGMapping(GraphMapping):
    """The words, joined by their dependencies and with no containers."""

    type: Literal["dependency-dag"] = "dependency-dag"
    direction: Literal["rightward", "down", "up"] = Field(
        default="rightward",
        description="Where edges lead: to the later word, to the dependent, or to the head.",
    )

    def build(self, parse: Parse) -> Graph:
        nodes = _word_nodes(word_attributes(parse, self.attributes))
        roots = parse.dependents[-1]
        arcs = _dependencies(parse) + parse.links
        arcs += [(left, right, "sentence") for left, right in pairwise(roots)]
        rank = self._ranks(parse)
        arcs = [(a, b, relation) if rank[a] < rank[b] else (b, a, relation) for a, b, relation in arcs]
        first = min(range(len(parse)), key=rank.__getitem__, default=0)
        return self.graph(parse, nodes, _each_word(parse), arcs, [first])

    def _ranks(self, parse: Parse) -> list[tuple[int, int]]:
        """Each word's place in the order that edges follow: its root, and its place under that root."""
        ranks = [(0, word) for word in range(len(parse))]
        if self.direction != "rightward":
            for place, word in enumerate(top_down(parse.heads)):
                head = parse.heads[word]
                ranks[word] = (
                    ranks[head][0] if head >= 0 else word,
                    place if self.direction == "down" else -place,
                )
        return ranks


class HDAGMapping(GraphMapping):
    """Words inside entities inside noun chunks, joined by word order, dependencies or both."""

    type: Literal["hdag"] = "hdag"
    edges: Literal["order", "dependencies", "both"] = Field(
        default="order", description="What joins the nodes: word order, dependencies or both."
    )
    entities: Weight = Field(
        default=0.5, description="The weight of an entity's label; 0 leaves these containers out."
    )
    chunks: Weight = Field(
        default=0.3, description="The weight of a noun chunk's label; 0 leaves these containers out."
    )
    head: Weight = Field(
        default=0.7, description="The factor at which a chunk also has its head word's attributes."
    )

    def build(self, parse: Parse) -> Graph:
        attributes = word_attributes(parse, self.attributes)
        nodes, words = _word_nodes(attributes), _each_word(parse)
        # The nodes over each word, from the word itself outwards.
        stacks = [[word] for word in range(len(parse))]

        def contain(kind: str, first: int, end: int, labels: dict[str, float]) -> None:
            members = dict.fromkeys([nodes[stack[-1]]["id"] for stack in stacks[first:end]])
            for stack in stacks[first:end]:
                stack.append(len(nodes))
            nodes.append(
                {"id": f"{kind}{first}", "attributes": labels, "contains": tuple(members), "skip": 1.0}
            )
            words.append((first, end))

        entities = parse.entities if self.entities else []
        for first, end, label in entities:
            contain("entity", first, end, {f"entity:{label}": self.entities})
        for first, end, head in _around_entities(parse.chunks, entities) if self.chunks else ():
            inherited = attributes[head].items() if self.head else ()
            labels = {f"head:{label}": round(weight * self.head, 12) for label, weight in inherited}
            contain("chunk", first, end, {"NP": self.chunks, **labels})
        arcs = [_lifted(arc, stacks) for arc in self._arcs(parse) if arc[0] != arc[1]]
        return self.graph(parse, nodes, words, arcs, [stack[-1] for stack in stacks[:1]])

    def _arcs(self, parse: Parse) -> list[Arc]:
        arcs = [(first - 1, first, "sentence") for first in parse.sentences[1:]] + parse.links
        if self.edges != "dependencies":
            firsts = set(parse.sentences)
            arcs += [(word - 1, word, "next") for word in range(1, len(parse)) if word not in firsts]
        return arcs if self.edges == "order" else arcs + _dependencies(parse)


def _word_nodes(attributes: list[dict[str, float]]) -> list[dict[str, Any]]:
    return [{"id": str(word), "attributes": labels} for word, labels in enumerate(attributes)]


def _each_word(parse: Parse) -> list[Words]:
    return [(word, word + 1) for word in range(len(parse))]


def _dependencies(parse: Parse) -> list[Arc]:
    parse.require_dependencies()
    return [(head, word, parse.relations[word]) for word, head in enumerate(parse.heads) if head >= 0]


def _lifted(arc: Arc, stacks: list[list[int]]) -> Arc:
    """The arc between the outermost nodes that hold one of its words but not both, left to right."""
    a, b, relation = arc
    left, right = (stacks[a], stacks[b]) if a < b else (stacks[b], stacks[a])
    level = -1
    while left[level] == right[level]:
        level -= 1
    return left[level], right[level], relation


def _around_entities(
    chunks: list[tuple[int, int, int]], entities: list[tuple[int, int, str]]
) -> list[tuple[int, int, int]]:
    """Chunks that cut no entity: one that would is widened, and joins any other that it then meets."""
    covering = {word: (first, end) for first, end, _ in entities for word in range(first, end)}
    widened: list[tuple[int, int, int]] = []
    for first, end, head in chunks:
        first, end = covering.get(first, (first, end))[0], covering.get(end - 1, (first, end))[1]
        if widened and widened[-1][1] > first:
            first, _, head = widened.pop()
        widened.append((first, end, head))
    return widened
