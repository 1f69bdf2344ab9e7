"""Spans: the words of a text that a question is about."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from pydantic.dataclasses import dataclass

from hdag_core.structures.base import STRICT, NFCString
from hdag_core.structures.links import Offset, Ordinal
from hdag_core.structures.parse import Parse

PAIR = ("e1", "e2")


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT)
class TextSpan:
    """The characters from `start` up to `end`, in code points from 0."""

    role: NFCString | None = None
    start: Offset
    end: Offset
    type: NFCString | None = None


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT)
class ConlluSpan:
    """Its first and its last word, each as a sentence's number, from 1, and an ID in that sentence."""

    role: NFCString | None = None
    start: tuple[Ordinal, Ordinal]
    end: tuple[Ordinal, Ordinal]
    type: NFCString | None = None


Span = TextSpan | ConlluSpan


class Mention(NamedTuple):
    """A span in a parse."""

    role: str
    words: range
    head: int
    type: str | None

    @classmethod
    def of(cls, span: Span, words: range, parse: Parse) -> Self:
        return cls(span.role or "", words, _nearest_the_root(words, parse.depths), span.type)

    def sides(self, window: int, length: int) -> tuple[range, range]:
        """The words just before it and just after it, in a text of this length."""
        first, end = self.words.start, self.words.stop
        return range(max(first - window, 0), first), range(end, min(end + window, length))

    def relatives(self, parse: Parse) -> list[int]:
        """Its head's parent and children, as far as they are outside it."""
        family = parse.heads[self.head], *parse.dependents[self.head]
        return [word for word in family if word >= 0 and word not in self.words]


def words_between(a: Mention, b: Mention) -> range:
    return range(min(a.words.stop, b.words.stop), max(a.words.start, b.words.start))


def path_between(parse: Parse, a: Mention, b: Mention) -> list[int]:
    """The words on the dependency path from one head to the other, without the two."""
    up, down = parse.path(a.head, b.head)
    return [*up, *down][1:-1]


def _nearest_the_root(words: range, depths: Sequence[int]) -> int:
    return min(reversed(words), key=depths.__getitem__)  # a tie goes to the last, as in "the oil price"
