"""An encoder's word vectors, averaged over spans and the words that join them."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from hdag_core.errors import located
from hdag_core.language.analysis import analyse
from hdag_core.language.in_context import group_vectors
from hdag_core.mappings.spans.base import Roles, SpanMapping
from hdag_core.mappings.text.embedding import EncoderMapping, dense_vectors
from hdag_core.runtime import keep_going
from hdag_core.structures.base import Fraction, Structure
from hdag_core.structures.parse import Parse
from hdag_core.structures.spans import PAIR, Mention, path_between, words_between

NEARBY = 3  # words on each side of a lone span


class SpanVectorsMapping(SpanMapping, EncoderMapping):
    """Unit vectors side by side: of each span, of the words between them, and of the path between them.

    For one span they are those of the span, of the words beside it, and of its head's parent and children.
    """

    type: Literal["span-vectors"] = "span-vectors"
    roles: Annotated[Roles, Field(min_length=1, max_length=2)] = Field(
        default=PAIR, description="The roles of the one or two spans to read."
    )
    center: Fraction = Field(default=0.7, description="How much of the text's mean vector is taken off each.")

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        self.check(inputs)
        groups = []
        for index, parse in enumerate(analyse(inputs, self.pipeline)):
            keep_going()
            with located(index):
                found = _groups(parse, self.mentions(inputs[index], parse))
            groups.append([[(parse.starts[word], parse.ends[word]) for word in words] for words in found])
        vectors = group_vectors(inputs, groups, self.model, self.style, self.center)
        return dense_vectors([rows.ravel() for rows in vectors])

    def resources(self) -> dict[str, str]:
        return SpanMapping.resources(self) | EncoderMapping.resources(self)


def _groups(parse: Parse, mentions: list[Mention]) -> list[Sequence[int]]:
    parse.require_dependencies()
    if len(mentions) == 1:
        before, after = mentions[0].sides(NEARBY, len(parse))
        return [mentions[0].words, [*before, *after], mentions[0].relatives(parse)]
    first, second = mentions
    return [first.words, second.words, words_between(first, second), path_between(parse, first, second)]
