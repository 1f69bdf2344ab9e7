"""Links that a user adds between words, such as coreference."""

from typing import Annotated

from pydantic import Field
from pydantic.dataclasses import dataclass

from hdag_core.structures.base import STRICT, NFCString

Offset = Annotated[int, Field(strict=True, ge=0)]
Ordinal = Annotated[int, Field(strict=True, ge=1)]


@dataclass(frozen=True, slots=True, config=STRICT)
class TextLink:
    """Each end is the offset, from 0, of any character of a word, so it holds for every tokeniser."""

    source: Offset
    target: Offset
    relation: NFCString = "coreference"


@dataclass(frozen=True, slots=True, config=STRICT)
class ConlluLink:
    """Each end is a sentence's number, from 1, and a word's ID in that sentence."""

    source: tuple[Ordinal, Ordinal]
    target: tuple[Ordinal, Ordinal]
    relation: NFCString = "coreference"
