"""The dependency tree that joins spans."""

from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field

from hdag_core.mappings.spans.base import Roles, SpanMapping
from hdag_core.mappings.text.dependency_trees import GRCTMapping, Part
from hdag_core.structures.parse import Parse
from hdag_core.structures.spans import PAIR, Mention
from hdag_core.structures.tree import Tree


class SpanTreeMapping(SpanMapping, GRCTMapping):
    """The smallest `grct` tree that holds the spans. A span's role and type stand over its head's tag."""

    type: Literal["span-tree"] = "span-tree"  # type: ignore[assignment]
    roles: Annotated[Roles, Field(min_length=1, max_length=16)] = Field(
        default=PAIR, description="The roles of the spans to hold."
    )

    def around(self, parse: Parse, mentions: list[Mention]) -> Tree:
        parse.require_dependencies()
        words = [
            word
            for mention in mentions
            for word in mention.words
            if self.punctuation or parse.relations[word] != "punct" or word == mention.head
        ]
        kept = {*words, *(word for ends in pairwise(words) for way in parse.path(*ends) for word in way)}

        def layout(word: int) -> tuple[str, list[Part]]:
            marks = [mark for own in mentions if own.head == word for mark in (own.role, own.type) if mark]
            label, parts = self.layout(
                parse, word, [other for other in parse.dependents[word] if other in kept]
            )
            return label, [part if isinstance(part, int) else (*marks, *part) for part in parts]

        return self.tree(parse, sorted(word for word in kept if parse.heads[word] not in kept), layout)
