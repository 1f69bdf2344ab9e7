"""What the mappings from text and CoNLL-U share."""

from collections import abc
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from hdag_core.errors import located
from hdag_core.language.analysis import analyse
from hdag_core.language.catalog import ResourceName
from hdag_core.language.pipelines import ENGLISH, pipeline_versions
from hdag_core.language.wordnet import wordnet, wordnet_versions
from hdag_core.mappings.base import Mapping
from hdag_core.runtime import announce, report
from hdag_core.structures.base import Structure, Weight
from hdag_core.structures.parse import Parse

AttributeKind = Literal["word", "lemma", "tag", "pos", "relation", "shape", "entity", "sense", "hypernym"]

SECONDS_A_WORD, BYTES_A_WORD = 3e-5, 2e3
HYPERNYMS = slice(3, 7)  # the three levels above these are too general to tell nouns apart
_NOUNS = ("NOUN", "PROPN")


class ParseMapping(Mapping):
    """Reads text through a spaCy pipeline, and CoNLL-U as it is. A subclass defines `build`."""

    pipeline: ResourceName = Field(
        default=ENGLISH, description="The spaCy pipeline that parses text, by its name."
    )

    def build(self, parse: Parse) -> Structure:
        raise NotImplementedError(f"{type(self).__name__} must define build")

    def build_for(self, structure: Structure, parse: Parse) -> Structure:
        """For a mapping that reads more of the input than its parse."""
        return self.build(parse)

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        parses = analyse(inputs, self.pipeline, f"the {self.type} mapping")
        words = sum(map(len, parses))
        announce("mapping text", SECONDS_A_WORD * words, BYTES_A_WORD * words)
        built = []
        for index, (structure, parse) in enumerate(zip(inputs, parses, strict=True)):
            if index % 512 == 0:
                report("mapping text", index, len(parses))
            with located(index):
                made = self.build_for(structure, parse)
            if structure.given_spans() and made.origin:
                made = made.made_from(structure.as_sent(made.origin))
            built.append(made)
        return built

    def resources(self) -> dict[str, str]:
        return pipeline_versions(self.pipeline)


class AttributeMapping(ParseMapping):
    """Gives each word attributes such as `lemma:dog`: one for each kind in `attributes`, at its weight."""

    attributes: dict[AttributeKind, Weight] = Field(
        default={"lemma": 1.0, "tag": 0.3},
        description="The kinds of attribute that each word gets, with their weights.",
    )

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        if self.reads_wordnet:
            wordnet()  # if it is missing, say so before the wait for the parser
        return super().apply(inputs)

    def resources(self) -> dict[str, str]:
        return super().resources() | (wordnet_versions() if self.reads_wordnet else {})

    @property
    def reads_wordnet(self) -> bool:
        return bool(self.attributes.get("sense") or self.attributes.get("hypernym"))


def word_attributes(
    parse: Parse, weights: abc.Mapping[AttributeKind, float], words: Sequence[int] | None = None
) -> list[dict[str, float]]:
    """Of these words, by default all."""
    words = range(len(parse)) if words is None else words
    attributes: list[dict[str, float]] = [{} for _ in words]
    for kind, weight in weights.items():
        if weight:
            for place, value in _values(parse, kind, words):
                if value:
                    attributes[place][f"{kind}:{value}"] = weight
    return attributes


def _values(parse: Parse, kind: AttributeKind, words: Sequence[int]) -> list[tuple[int, str]]:
    """Each with the place of its word in `words`."""
    places = enumerate(words)
    match kind:
        case "word":
            return [(place, parse.words[word].lower()) for place, word in places]
        case "shape":
            return [(place, _shape(parse.words[word])) for place, word in places]
        case "entity":
            labels = {word: label for first, end, label in parse.entities for word in range(first, end)}
            return [(place, labels[word]) for place, word in places if word in labels]
        case "sense" | "hypernym":
            first_sense = wordnet().first_sense
            nouns = [(place, parse.lemmas[word]) for place, word in places if parse.pos[word] in _NOUNS]
            senses = [(place, sense) for place, lemma in nouns if (sense := first_sense(lemma, "n"))]
            if kind == "sense":
                return [(place, sense.lexical_class.removeprefix("noun.")) for place, sense in senses]
            return [(place, name) for place, sense in senses for name in sense.path[HYPERNYMS]]
        case "relation":
            parse.require_dependencies()
            return [(place, parse.relations[word]) for place, word in places]
        case _:
            column = {"lemma": parse.lemmas, "tag": parse.tags, "pos": parse.pos}[kind]
            return [(place, column[word]) for place, word in places]


def _shape(word: str) -> str:
    """How a word is written, unless in plain lower case."""
    if any(map(str.isdigit, word)):
        return "digits"
    return "upper" if word.isupper() and len(word) > 1 else "title" if word[0].isupper() else ""
