"""Raw text."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import model_validator

from hdag_core.errors import InputError, ModelFileError
from hdag_core.lazy import lazy
from hdag_core.structures.base import Size, String, Structure, length_of, nfc
from hdag_core.structures.composing import composed_places
from hdag_core.structures.graph import Graph
from hdag_core.structures.links import TextLink
from hdag_core.structures.marks import MARK, Cuts, read_marks
from hdag_core.structures.network import Network
from hdag_core.structures.origin import Origin, Worded
from hdag_core.structures.parse import Parse
from hdag_core.structures.quotes import TYPOGRAPHIC, with_typed_quotes
from hdag_core.structures.spans import TextSpan
from hdag_core.structures.tokens import Tokens
from hdag_core.structures.tree import looks_like_a_tree

_VISIBLE = re.compile(r"\S")
# A line end alone may be the mere wrapping of a sentence.
_PASSAGE_END = re.compile(r"""[.!?。！？]["'”’)]?[ \t\r]*+\n\s*|\n[ \t\r]*+\n\s*""")


class Text(Structure):
    """Raw text. A bare string means the same."""

    shape: ClassVar[str] = "text"
    key: ClassVar[str] = "text"

    text: String
    links: tuple[TextLink, ...] = ()
    spans: tuple[TextSpan, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_string(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _links_lead_to_words(self) -> Self:
        for index, link in enumerate(self.links):
            for end, offset in (("source", link.source), ("target", link.target)):
                if not self.text[offset : offset + 1].strip():
                    raise InputError(
                        f"no word is at character {offset} of the text's {len(self.text)}; give the offset, "
                        "from 0, of a character in the word",
                        ("links", index, end),
                    )
        return self

    @model_validator(mode="after")
    def _spans_hold_words(self) -> Self:
        for index, span in enumerate(self.spans):
            if span.end > len(self.text):
                fault = f"it ends at {span.end}, and the text has {len(self.text)} characters"
            elif span.start >= span.end:
                fault = f"it starts at {span.start} and ends at {span.end}"
            elif not _VISIBLE.search(self.text, span.start, span.end):
                fault = "it has only white space"
            else:
                continue
            advice = "count code points from 0, and let `end` be the first that is not in it"
            raise InputError(f"this span is no part of the text: {fault}; {advice}", ("spans", index))
        return self

    @property
    def notes(self) -> tuple[str, ...]:
        if not looks_like_a_tree(self.text):
            return ()
        if re.match(r"\s*\(\s*[^\s()/]+\s*/\s", self.text):
            return ('this text looks like PENMAN, but is read as prose; give a graph as {"penman": "(...)"}',)
        return (
            'this text looks like a bracketed tree, but is read as prose; give a tree as {"tree": "(...)"}, '
            "in a column named tree, or with --format treebank",
        )

    @lazy
    def analyses(self) -> dict[str, Any]:
        """What each language resource made of this text, as JSON data, so that none reads it twice."""
        return {}

    @lazy
    def decoded(self) -> dict[str, Any]:
        """The `analyses` that have been checked, in the form in which they are used."""
        return {}

    @property
    def as_read(self) -> str:
        """The text with typed quotes. Its offsets are the text's own."""
        return self.text if self.keeps_quotes else with_typed_quotes(self.text)

    def as_in_format_1(self) -> Structure:
        return self.keeping_quotes() if not self.keeps_quotes and TYPOGRAPHIC.search(self.text) else self

    def token_spans(self) -> list[tuple[int, int]]:
        """Where each word and punctuation mark starts and ends."""
        # \w leaves out combining marks, without which a Hindi or Thai word falls apart.
        marks = "".join(sorted(letter for letter in set(self.text) if unicodedata.category(letter)[0] == "M"))
        pattern = rf"[\w{marks}]+|\S[{marks}]*" if marks else r"\w+|\S"
        return [match.span() for match in re.finditer(pattern, self.as_read)]

    def words(self) -> list[str]:
        """The lower-cased words and punctuation marks."""
        text = self.as_read
        return [nfc(text[start:end]).lower() for start, end in self.token_spans()]

    def as_tokens(self) -> Tokens:
        return Tokens(tokens=tuple(self.words()))

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        if isinstance(text := document["text"], str):
            yield Size("characters", len(text), "text_length")
        yield Size("links", length_of(document.get("links")), "links")
        yield Size("spans", length_of(document.get("spans")), "nodes")

    @property
    def nodes_to_build(self) -> int:
        return len(self.text) // 3  # a guess, since counting is most of the work

    def as_graph(self) -> Graph:
        return self.as_tokens().as_graph()

    def as_network(self) -> Network:
        return self.as_tokens().as_network()

    def as_text(self) -> Self:
        return self

    def as_weighted(self) -> Tokens:
        return self.as_tokens()

    def text_columns(self) -> dict[str, str]:
        return {"text": self.text}

    def weighted_attributes(self) -> list[tuple[str, float]]:
        return self.as_tokens().weighted_attributes()

    @property
    def origin(self) -> Origin:
        return Origin(self if self.cuts is None else _AsSent(self, range(len(self.text) + 1), self.cuts))

    @lazy
    def places(self) -> Sequence[int]:
        return composed_places(self.text)

    def composed_offset(self, offset: int) -> int:
        """Of the same character in its parse's text."""
        return bisect_right(self.places, offset) - 1

    def given_spans(self) -> Sequence[TextSpan]:
        return self.spans

    @property
    def has_marks(self) -> bool:
        return not self.spans and MARK.search(self.text) is not None

    @lazy
    def cuts(self) -> Cuts | None:
        """The marks that it was sent with."""
        return None

    def without_marks(self) -> "Text":
        return self._unmarked if self.has_marks else self

    @lazy
    def _unmarked(self) -> "Text":
        plain, spans, cuts = read_marks(self.text)
        links = [
            replace(link, source=cuts.in_plain(link.source), target=cuts.in_plain(link.target))
            for link in self.links
        ]
        text = Text.checked({"text": plain, "spans": spans, "links": links})
        # Models and collections store the analyses of the text as it was sent, so these go among them.
        if not isinstance(analyses := self.analyses.setdefault("marks", {}), dict):
            raise ModelFileError("the stored analysis of a text is damaged; copy the model again, or retrain")
        text.__dict__.update(analyses=analyses, cuts=cuts)
        return text

    def words_of(self, span: TextSpan, parse: Parse) -> range:
        return parse.words_in(self.composed_offset(span.start), bisect_left(self.places, span.end))

    @lazy
    def _passage_starts(self) -> list[int]:
        return [0, *(found.end() for found in _PASSAGE_END.finditer(self.text)), len(self.text)]

    def passage_of(self, span: TextSpan) -> tuple[int, int]:
        starts = self._passage_starts
        return starts[bisect_right(starts, span.start) - 1], starts[bisect_left(starts, span.end)]

    def passage_with(self, spans: Sequence[TextSpan]) -> Structure:
        if self.links:
            return super().passage_with(spans)
        ends = [end for span in spans for end in self.passage_of(span)]
        first = min(ends)
        moved = tuple(replace(span, start=span.start - first, end=span.end - first) for span in spans)
        return Text(text=self.text[first : max(ends)], spans=moved)

    def span_words(self) -> list[str]:
        return [self.text[span.start : span.end] for span in self.spans]

    def as_sent(self, origin: Origin) -> Origin:
        if not self.spans:
            return origin
        return origin._replace(
            source=_AsSent(origin.source, self.places, self.cuts or Cuts(self.text, [], [0]))
        )


class _AsSent(NamedTuple):
    """Words that were found in a text's composed form without marks, at their places in the text as sent."""

    found: Worded
    places: Sequence[int]
    cuts: Cuts

    @property
    def text(self) -> str:
        return self.cuts.text

    def token_spans(self) -> list[tuple[int, int]]:
        places = self.places
        return [self.cuts.in_marked(places[start], places[end]) for start, end in self.found.token_spans()]
