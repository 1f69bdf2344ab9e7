"""Raw text."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, ClassVar, Self

from pydantic import model_validator

from hdag_core.errors import InputError
from hdag_core.lazy import lazy
from hdag_core.structures.base import Size, String, Structure, length_of, nfc
from hdag_core.structures.graph import Graph
from hdag_core.structures.links import TextLink
from hdag_core.structures.network import Network
from hdag_core.structures.origin import Origin
from hdag_core.structures.tokens import Tokens
from hdag_core.structures.tree import looks_like_a_tree


class Text(Structure):
    """Raw text. A bare string means the same."""

    shape: ClassVar[str] = "text"
    key: ClassVar[str] = "text"

    text: String
    links: tuple[TextLink, ...] = ()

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

    def token_spans(self) -> list[tuple[int, int]]:
        """Where each word and punctuation mark starts and ends."""
        # \w leaves out combining marks, without which a Hindi or Thai word falls apart.
        marks = "".join(sorted(letter for letter in set(self.text) if unicodedata.category(letter)[0] == "M"))
        pattern = rf"[\w{marks}]+|\S[{marks}]*" if marks else r"\w+|\S"
        return [match.span() for match in re.finditer(pattern, self.text)]

    def as_tokens(self) -> Tokens:
        """The lower-cased words and punctuation marks."""
        return Tokens(tokens=tuple([nfc(self.text[start:end]).lower() for start, end in self.token_spans()]))

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        if isinstance(text := document["text"], str):
            yield Size("characters", len(text), "text_length")
        yield Size("links", length_of(document.get("links")), "links")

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
        return Origin(self)
