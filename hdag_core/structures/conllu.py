"""Parsed sentences in the CoNLL-U format of Universal Dependencies."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, product
from typing import Any, ClassVar, Self

from pydantic import model_validator

from hdag_core.errors import InputError
from hdag_core.lazy import lazy
from hdag_core.structures.base import Size, String, Structure, length_of
from hdag_core.structures.conllu_lines import Sentence, in_ten_columns, read_sentences, unread_columns
from hdag_core.structures.graph import Graph
from hdag_core.structures.links import ConlluLink
from hdag_core.structures.network import Network
from hdag_core.structures.origin import Origin
from hdag_core.structures.parse import Parse
from hdag_core.structures.quotes import TYPOGRAPHIC, with_typed_quotes
from hdag_core.structures.spans import ConlluSpan
from hdag_core.structures.text import Text
from hdag_core.structures.tokens import Tokens
from hdag_core.structures.treebank import parse_of


class Conllu(Structure):
    """One or more parsed sentences, with an empty line between them."""

    shape: ClassVar[str] = "conllu"
    key: ClassVar[str] = "conllu"

    conllu: String
    links: tuple[ConlluLink, ...] = ()
    spans: tuple[ConlluSpan, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        lengths = [len(sentence.rows) for sentence in self.sentences]
        for field, ends in (("links", ("source", "target")), ("spans", ("start", "end"))):
            for (index, item), end in product(enumerate(getattr(self, field)), ends):
                sentence, word = getattr(item, end)
                if sentence > len(lengths) or word > lengths[sentence - 1]:
                    message = f"there is no word {word} in sentence {sentence}; count both from 1"
                    raise InputError(message, (field, index, end))
        for index, span in enumerate(self.spans):
            if span.start > span.end:
                raise InputError("this span ends before it starts; swap its ends", ("spans", index))
        return self

    @lazy
    def sentences(self) -> list[Sentence]:
        return read_sentences(self.conllu)

    @property
    def notes(self) -> list[str]:
        return unread_columns(in_ten_columns(self.conllu)[1])

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        if isinstance(lines := document["conllu"], str):
            yield Size("lines", lines.rstrip("\n").count("\n") + 1, "nodes")
        yield Size("links", length_of(document.get("links")), "links")
        yield Size("spans", length_of(document.get("spans")), "nodes")

    def given_parse(self) -> Parse:
        return self._parse

    def as_text(self) -> Text:
        return self._text

    def given_spans(self) -> Sequence[ConlluSpan]:
        return self.spans

    def words_of(self, span: ConlluSpan, parse: Parse) -> range:
        firsts = list(accumulate((len(sentence.rows) for sentence in self.sentences), initial=0))
        return range(firsts[span.start[0] - 1] + span.start[1] - 1, firsts[span.end[0] - 1] + span.end[1])

    def span_words(self) -> list[str]:
        parse = self._parse
        found = (self.words_of(span, parse) for span in self.spans)
        return [parse.text[parse.starts[words[0]] : parse.ends[words[-1]]] for words in found]

    def as_in_format_1(self) -> Structure:
        differs = TYPOGRAPHIC.search(self.conllu) or "ner=" in self.conllu
        return self.keeping_quotes() if differs and not self.keeps_quotes else self

    def as_tokens(self) -> Tokens:
        """Its words in lower case, as a text's are read."""
        return Tokens(tokens=tuple(map(str.lower, self._parse.words)))

    def as_graph(self) -> Graph:
        return self.as_tokens().as_graph()

    def as_network(self) -> Network:
        return self.as_tokens().as_network()

    def as_weighted(self) -> Tokens:
        return self.as_tokens()

    def weighted_attributes(self) -> list[tuple[str, float]]:
        return self.as_tokens().weighted_attributes()

    @property
    def nodes_to_build(self) -> int:
        return sum(len(sentence.rows) for sentence in self.sentences)

    @property
    def origin(self) -> Origin:
        return Origin(self._parse)

    @lazy
    def _parse(self) -> Parse:
        parse = parse_of(self.sentences, self.links, reads_stanza=not self.keeps_quotes)
        if self.keeps_quotes or not TYPOGRAPHIC.search(self.conllu):
            return parse
        words, lemmas = (list(map(with_typed_quotes, column)) for column in (parse.words, parse.lemmas))
        return replace(parse, words=words, lemmas=lemmas)

    @lazy
    def _text(self) -> Text:
        text = Text(text=self._parse.text)
        return text.keeping_quotes() if self.keeps_quotes else text
