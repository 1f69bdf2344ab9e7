"""Parsed sentences in the CoNLL-U format of Universal Dependencies."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from typing import Any, ClassVar, Self

from pydantic import model_validator

from hdag_core.errors import InputError
from hdag_core.lazy import lazy
from hdag_core.structures.base import Size, String, Structure, length_of
from hdag_core.structures.conllu_lines import Sentence, read_sentences
from hdag_core.structures.links import ConlluLink
from hdag_core.structures.parse import Parse
from hdag_core.structures.spans import ConlluSpan
from hdag_core.structures.text import Text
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

    @lazy
    def _parse(self) -> Parse:
        return parse_of(self.sentences, self.links)

    @lazy
    def _text(self) -> Text:
        return Text(text=self._parse.text)
