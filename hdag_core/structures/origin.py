"""The way back from the nodes of a graph, a tree or a sequence to the words that they were made from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

Words = tuple[int, int] | None  # a node's first word and the end of its words


class Worded(Protocol):
    """A text that knows where its words are."""

    @property
    def text(self) -> str: ...

    def token_spans(self) -> list[tuple[int, int]]: ...


class Anchors(NamedTuple):
    """`text[start:end]` is what a node stands for. A node that stands for no words has no span."""

    text: str
    spans: dict[str, tuple[int, int]]  # by the node's id


class Origin(NamedTuple):
    source: Worded
    words: Sequence[Words] | None = None  # for each node, in order; None if each node is one word

    def anchors(self, ids: Iterable[str]) -> Anchors:
        """`ids` name the nodes in order, and may go on past the last."""
        places = self.source.token_spans()
        if self.words is None:
            return Anchors(self.source.text, dict(zip(ids, places, strict=False)))
        spans = {
            node: (places[covered[0]][0], places[covered[1] - 1][1])
            for node, covered in zip(ids, self.words, strict=False)
            if covered
        }
        return Anchors(self.source.text, spans)
