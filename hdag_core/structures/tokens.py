"""Sequences of tokens, and raw text."""

import re
import unicodedata
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Discriminator, Tag, model_validator

from hdag_core.errors import InputError
from hdag_core.lazy import lazy
from hdag_core.structures.base import (
    AttributesAsWritten,
    NFCString,
    String,
    Structure,
    expecting,
    list_or_object,
    nfc,
)
from hdag_core.structures.graph import Graph
from hdag_core.structures.links import TextLink


def _token_shape(token: object) -> str | None:
    return "<label>" if isinstance(token, str) else list_or_object(token) and "<attributes>"


if TYPE_CHECKING:
    Token = str | dict[str, float]
else:
    Token = Annotated[
        Annotated[NFCString, Tag("<label>")] | Annotated[AttributesAsWritten, Tag("<attributes>")],
        Discriminator(
            _token_shape, **expecting("a label, a list of labels, or an object from label to weight")
        ),
    ]


class Tokens(Structure):
    """A sequence. Each token is one attribute, or several as a graph's node has them."""

    shape: ClassVar[str] = "tokens"

    tokens: tuple[Token, ...]

    def attributes(self) -> list[dict[str, float]]:
        return [{token: 1.0} if isinstance(token, str) else token for token in self.tokens]

    def as_graph(self) -> Graph:
        """A chain, whose ids are the tokens' positions."""
        nodes = [{"id": index, "attributes": labels} for index, labels in enumerate(self.attributes())]
        return Graph.model_validate({"nodes": nodes, "edges": list(pairwise(range(len(nodes))))})


class Text(Structure):
    """Raw text. A bare string means the same."""

    shape: ClassVar[str] = "text"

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
