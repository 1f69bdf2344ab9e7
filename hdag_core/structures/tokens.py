"""Sequences of tokens."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Discriminator, Tag

from hdag_core.structures.base import (
    AttributesAsWritten,
    NFCLabel,
    Size,
    TaggedWords,
    WeightedShape,
    expecting,
    length_of,
    list_or_object,
)
from hdag_core.structures.graph import Graph
from hdag_core.structures.network import Network


def _token_shape(token: object) -> str | None:
    return (
        "<label>" if isinstance(token, (str, int, np.integer)) else list_or_object(token) and "<attributes>"
    )


if TYPE_CHECKING:
    Token = str | dict[str, float]
else:
    Token = Annotated[
        Annotated[NFCLabel, Tag("<label>")] | Annotated[AttributesAsWritten, Tag("<attributes>")],
        Discriminator(
            _token_shape, **expecting("a label, a list of labels, or an object from label to weight")
        ),
    ]


class Tokens(WeightedShape):
    """A sequence. Each token is one attribute, or several as a graph's node has them."""

    shape: ClassVar[str] = "tokens"
    key: ClassVar[str] = "tokens"

    tokens: tuple[Token, ...]

    def attributes(self) -> list[dict[str, float]]:
        return [{token: 1.0} if isinstance(token, str) else token for token in self.tokens]

    def as_graph(self) -> Graph:
        """A chain, whose ids are the tokens' positions."""
        nodes = [{"id": index, "attributes": labels} for index, labels in enumerate(self.attributes())]
        return Graph.model_validate({"nodes": nodes, "edges": list(pairwise(range(len(nodes))))})

    def as_network(self) -> Network:
        return Network.plain(self.attributes(), [(at, at + 1, None) for at in range(len(self.tokens) - 1)])

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        if isinstance(tokens := document["tokens"], list):
            yield Size("tokens", len(tokens), "nodes")
            yield Size("attributes", sum(length_of(token) or 1 for token in tokens), "links")

    @property
    def nodes_to_build(self) -> int:
        return len(self.tokens)

    def as_tokens(self) -> Self:
        return self

    def weighted_attributes(self) -> list[tuple[str, float]]:
        return [pair for token in self.attributes() for pair in token.items()]

    def attribute_tables(self) -> list[dict[str, float]]:
        return self.attributes()

    def with_attributes(self, tables: Sequence[dict[str, float]]) -> Self:
        return self.checked({"tokens": tables})

    def tagged_words(self) -> TaggedWords:
        """A token's word is its first attribute, and any others are its tags."""
        return TaggedWords(list(map(list, self.attributes())), [(word,) for word in range(len(self.tokens))])
