"""The words between and around spans, with their attributes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field

from hdag_core.mappings.spans.base import Roles, SpanMapping
from hdag_core.mappings.text.parsed import AttributeMapping, word_attributes
from hdag_core.structures.base import Count, Weight
from hdag_core.structures.graph import Graph
from hdag_core.structures.origin import Origin, Words
from hdag_core.structures.parse import Parse
from hdag_core.structures.spans import PAIR, Mention, path_between, words_between
from hdag_core.structures.tokens import Tokens

Node = tuple[dict[str, float], Words]
OTHER_WORDS = 0.5  # the weight of a span's other words, taken together


class SpanWordsMapping(SpanMapping, AttributeMapping):
    def span_node(self, parse: Parse, mention: Mention, extra: dict[str, float]) -> Node:
        """A span is one node, however long it is: its head, with its type and its other words."""
        (labels,) = word_attributes(parse, self.attributes, [mention.head])
        others = [parse.lemmas[word] for word in mention.words if word != mention.head]
        labels |= {f"with:{lemma}": OTHER_WORDS / len(others) ** 0.5 for lemma in others}
        labels |= {f"type:{mention.type}": 1.0} if mention.type else {}
        named = {f"{mention.role}:{label}": weight for label, weight in (labels | extra).items()}
        return {mention.role: 1.0, **named}, (mention.words.start, mention.words.stop)

    def word_nodes(self, parse: Parse, words: Sequence[int], prefix: str = "") -> list[Node]:
        return [
            ({prefix + label: weight for label, weight in labels.items()}, (word, word + 1))
            for word, labels in zip(words, word_attributes(parse, self.attributes, words), strict=True)
        ]


def _chain(parse: Parse, nodes: list[Node]) -> Tokens:
    tokens = Tokens(tokens=tuple(labels for labels, _ in nodes))
    return tokens.made_from(Origin(parse, [words for _, words in nodes]))


class SpanPathMapping(SpanWordsMapping):
    """The words on the dependency path from one span's head to the other's."""

    type: Literal["span-path"] = "span-path"
    steps: Weight = Field(default=0.5, description="The weight of a word's step, such as `up:nsubj`.")

    def around(self, parse: Parse, mentions: list[Mention]) -> Tokens:
        parse.require_dependencies()
        first, second = mentions
        up, down = parse.path(first.head, second.head)
        steps = {
            word: {f"{way}:{parse.relations[word]}": self.steps}
            for way, words in (("up", up[:-1]), ("down", down))
            for word in words
            if self.steps
        }
        inner = path_between(parse, first, second)
        nodes = self.word_nodes(parse, inner)
        for word, (labels, _) in zip(inner, nodes, strict=True):
            labels |= steps.get(word, {})
        start, end = (self.span_node(parse, mention, steps.get(mention.head, {})) for mention in mentions)
        return _chain(parse, [start, *nodes, end])


class SpanBetweenMapping(SpanWordsMapping):
    """The two spans and the words between them, in the text's order."""

    type: Literal["span-between"] = "span-between"
    window: Count | None = Field(
        default=20, description="Read only the words this near to either span; null reads all."
    )

    def around(self, parse: Parse, mentions: list[Mention]) -> Tokens:
        words: Sequence[int] = words_between(*mentions)
        if self.window and len(words) > 2 * self.window:
            words = [*words[: self.window], *words[-self.window :]]
        in_order = sorted(mentions, key=lambda mention: mention.head)
        left, right = (self.span_node(parse, mention, {}) for mention in in_order)
        return _chain(parse, [left, *self.word_nodes(parse, words), right])


class SpanContextMapping(SpanWordsMapping):
    """A graph of one span, its head's parent and children, and the words on each side of it."""

    type: Literal["span-context"] = "span-context"
    roles: Annotated[Roles, Field(min_length=1, max_length=1)] = Field(
        default=PAIR[:1], description="The role of the span to read."
    )
    window: Annotated[int, Field(strict=True, ge=0, le=1000)] = Field(
        default=3, description="The words to read on each side."
    )
    steps: Weight = Field(default=0.5, description="The weight of a relation, such as `up:nsubj`.")

    def around(self, parse: Parse, mentions: list[Mention]) -> Graph:
        parse.require_dependencies()
        (mention,) = mentions
        head, (before, after) = mention.head, mention.sides(self.window, len(parse))
        nodes = [
            *self.word_nodes(parse, before, "left:"),
            self.span_node(parse, mention, {f"up:{parse.relations[head]}": self.steps}),
            *self.word_nodes(parse, after, "right:"),
        ]
        centre, edges = len(before), list(pairwise(range(len(nodes))))
        for word in mention.relatives(parse):
            is_parent = word == parse.heads[head]
            edges.append((len(nodes), centre) if is_parent else (centre, len(nodes)))
            nodes += self.word_nodes(parse, [word], "parent:" if is_parent else "child:")
            if not is_parent:
                nodes[-1][0][f"down:{parse.relations[word]}"] = self.steps
        listed = [{"id": place, "attributes": labels} for place, (labels, _) in enumerate(nodes)]
        graph = Graph.model_validate({"nodes": listed, "edges": edges})
        return graph.made_from(Origin(parse, [words for _, words in nodes]))
