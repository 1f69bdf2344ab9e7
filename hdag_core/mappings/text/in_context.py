"""An encoder's word vectors, tied to the attributes of their words."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from hdag_core.errors import located
from hdag_core.language.analysis import analyse
from hdag_core.language.in_context import group_vectors
from hdag_core.mappings.text.embedding import EncoderMapping
from hdag_core.mappings.text.parsed import AttributeKind, AttributeMapping, word_attributes
from hdag_core.runtime import announce, keep_going
from hdag_core.structures.base import Fraction, Structure, Weight
from hdag_core.structures.packed_vectors import Blocks


class WordsInContextMapping(AttributeMapping, EncoderMapping):
    """Under `linear`, two words add the cosine of their vectors for each attribute that they share."""

    type: Literal["words-in-context"] = "words-in-context"
    attributes: dict[AttributeKind, Weight] = Field(
        default={"lemma": 1.0, "relation": 1.0},
        description="The kinds of attribute that a word's vector is tied to, with their weights.",
    )
    start: Weight = Field(default=1.0, description="The weight of `start`, an attribute of the first word.")
    center: Fraction = Field(default=0.7, description="How much of the text's mean vector is taken off each.")

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        parses = analyse(inputs, self.pipeline, f"the {self.type} mapping")
        words = sum(map(len, parses))
        announce("mapping text", 1e-5 * words, 3e3 * words)
        groups = [[[span] for span in parse.token_spans()] for parse in parses]
        mapped: list[Structure] = []
        for index, rows in enumerate(group_vectors(inputs, groups, self.model, self.style, self.center)):
            keep_going()
            with located(index):
                attributes = word_attributes(parses[index], self.attributes)
            if attributes and self.start:
                attributes[0]["start"] = self.start
            mapped.append(Blocks.holding(rows=rows, attributes=attributes))
        return mapped

    def resources(self) -> dict[str, str]:
        return AttributeMapping.resources(self) | EncoderMapping.resources(self)
