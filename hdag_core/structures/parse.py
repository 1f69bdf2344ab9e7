"""The one form of analysed text, whether a pipeline or a CoNLL-U file gave it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import TypeAdapter

from hdag_core.errors import InputError
from hdag_core.lazy import lazy

_WORD_COLUMNS = ("starts", "ends", "lemmas", "pos", "tags", "heads", "relations")
_STORED = (*_WORD_COLUMNS, "sentences", "entities", "chunks")


@dataclass(frozen=True, kw_only=True)
class Parse:
    """Columns with an entry for each word. Words count from 0 through all sentences; ranges are half open."""

    text: str  # in NFC
    words: list[str]
    starts: list[int]  # offsets in the text
    ends: list[int]
    lemmas: list[str]  # in lower case
    pos: list[str]  # universal, such as NOUN; empty if unknown
    tags: list[str]  # the language's own, such as NNS, or else the universal ones
    heads: list[int]  # -1 for a root
    relations: list[str]  # to the head; "root" for a root, and empty in a sentence that is not parsed
    sentences: list[int]  # each one's first word
    entities: list[tuple[int, int, str]]  # first word, end, label; in order, and never overlapping
    chunks: list[tuple[int, int, int]]  # first word, end, head word; likewise
    links: list[tuple[int, int, str]] = field(default_factory=list)  # two words and their relation

    def __len__(self) -> int:
        return len(self.words)

    @lazy
    def dependents(self) -> list[list[int]]:
        """Each word's dependents in text order and, at index -1, the roots."""
        dependents: list[list[int]] = [[] for _ in range(len(self) + 1)]
        for word, head in enumerate(self.heads):
            dependents[head].append(word)
        return dependents

    @lazy
    def depths(self) -> list[int]:
        """Each word's steps to its root."""
        depths = [0] * len(self)
        for word in top_down(self.heads):
            depths[word] = depths[self.heads[word]] + 1 if self.heads[word] >= 0 else 0
        return depths

    def path(self, source: int, target: int) -> tuple[list[int], list[int]]:
        """The words from one up to the first that is over both, and those from there down to the other.

        Words of two sentences meet above their roots, so the way down then starts at a root.
        """
        up, down = [source], [target]
        while up[-1] != down[-1] and (self.depths[up[-1]] or self.depths[down[-1]]):
            deeper = up if self.depths[up[-1]] >= self.depths[down[-1]] else down
            deeper.append(self.heads[deeper[-1]])
        return up, [word for word in reversed(down) if word != up[-1]]

    def token_spans(self) -> list[tuple[int, int]]:
        return list(zip(self.starts, self.ends, strict=True))

    def word_at(self, offset: int) -> int:
        return max(bisect_right(self.starts, offset) - 1, 0)

    def words_in(self, start: int, end: int) -> range:
        """Those that have any of these characters."""
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))

    def require_dependencies(self) -> None:
        if not all(self.relations):
            raise InputError(
                "the mapping reads dependencies, and this text has none; choose a pipeline with a parser, "
                "or fill the HEAD column of the CoNLL-U"
            )

    def to_json(self) -> dict[str, Any]:
        """Without what the text itself tells."""
        return {name: getattr(self, name) for name in _STORED}

    @classmethod
    def from_json(cls, text: str, stored: Any) -> Self:
        """Raises ValueError unless the data keep every promise above, since a model file brought them."""
        if not isinstance(stored, dict) or set(stored) != set(_STORED):
            raise ValueError("its columns are not those of a parse")
        parse: Self = _PARSE.validate_python({**stored, "text": text, "words": []})
        count = len(parse.starts)
        if any(len(getattr(parse, name)) != count for name in _WORD_COLUMNS):
            raise ValueError("its columns differ in length")
        spans = parse.token_spans()
        sentences = list(zip(parse.sentences, [*parse.sentences[1:], count], strict=False))
        if not (
            _in_order(spans, len(text))
            and all(_in_order(ranges, count) for ranges in (sentences, parse.entities, parse.chunks))
            and parse.sentences[:1] == [0][:count]
            and all(first <= head < end for first, end, head in parse.chunks)
        ):
            raise ValueError("its spans are out of order")
        if not all(-1 <= head < count for head in parse.heads) or len(top_down(parse.heads)) < count:
            raise ValueError("its heads form no tree")
        parse.words.extend(text[start:end] for start, end in spans)
        return parse


_PARSE: TypeAdapter[Any] = TypeAdapter(Parse)


def _in_order(ranges: list[Any], limit: int) -> bool:
    reached = 0
    for first, end, *_ in ranges:
        if not reached <= first < end <= limit:
            return False
        reached = end
    return True


def top_down(heads: Sequence[int]) -> list[int]:
    """The words, each after its head (-1 for a root). Those in or under a cycle are left out."""
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads):
        dependents[head].append(word)
    order = dependents[-1]
    for word in order:
        order += dependents[word]
    return order
