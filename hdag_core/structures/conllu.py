"""Parsed sentences in the CoNLL-U format of Universal Dependencies."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

from pydantic import model_validator

from hdag_core.errors import InputError
from hdag_core.lazy import lazy
from hdag_core.structures.base import Size, String, Structure, length_of
from hdag_core.structures.conllu_lines import Sentence, read_sentences
from hdag_core.structures.links import ConlluLink
from hdag_core.structures.parse import Parse
from hdag_core.structures.text import Text
from hdag_core.structures.treebank import parse_of


class Conllu(Structure):
    """One or more parsed sentences, with an empty line between them."""

    shape: ClassVar[str] = "conllu"
    key: ClassVar[str] = "conllu"

    conllu: String
    links: tuple[ConlluLink, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        lengths = [len(sentence.rows) for sentence in self.sentences]
        for index, link in enumerate(self.links):
            for end, (sentence, word) in (("source", link.source), ("target", link.target)):
                if sentence > len(lengths) or word > lengths[sentence - 1]:
                    message = f"there is no word {word} in sentence {sentence}; count both from 1"
                    raise InputError(message, ("links", index, end))
        return self

    @lazy
    def sentences(self) -> list[Sentence]:
        return read_sentences(self.conllu)

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        if isinstance(lines := document["conllu"], str):
            yield Size("lines", lines.rstrip("\n").count("\n") + 1, "nodes")
        yield Size("links", length_of(document.get("links")), "links")

    def given_parse(self) -> Parse:
        return self._parse

    def as_text(self) -> Text:
        return self._text

    @lazy
    def _parse(self) -> Parse:
        return parse_of(self.sentences, self.links)

    @lazy
    def _text(self) -> Text:
        return Text(text=self._parse.text)
