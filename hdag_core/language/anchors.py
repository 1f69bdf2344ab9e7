"""The way back from the nodes of a graph, a tree or a sequence to the words that they were made from."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from hdag_core.language.parse import Parse
from hdag_core.structures.base import Structure
from hdag_core.structures.graph import Graph
from hdag_core.structures.tokens import Text

Made = TypeVar("Made", bound=Structure)
Words = tuple[int, int] | None  # a node's first word and the end of its words
_ORIGIN = "origin"  # kept beside a structure's fields, as its lazy values are


class Anchors(NamedTuple):
    """`text[start:end]` is what a node stands for. A node that stands for no words has no span."""

    text: str
    spans: dict[str, tuple[int, int]]  # by a graph's id, or by a tree node's or a token's number as a string


def anchors_of(structure: Structure) -> Anchors | None:
    """For what a text mapping made, and for raw text read as tokens. None for any other input."""
    if isinstance(structure, Text):
        return Anchors(structure.text, {str(node): span for node, span in enumerate(structure.token_spans())})
    origin = structure.__dict__.get(_ORIGIN)
    if origin is None or isinstance(origin, Text):
        return None if origin is None else anchors_of(origin)
    parse, words = origin
    ids = (
        [node.id for node in structure.nodes] if isinstance(structure, Graph) else map(str, range(len(words)))
    )
    spans = {
        node: (parse.starts[covered[0]], parse.ends[covered[1] - 1])
        for node, covered in zip(ids, words, strict=True)
        if covered
    }
    return Anchors(parse.text, spans)


def words_of(structure: Structure) -> Sequence[Words]:
    """What `anchored` noted, or nothing."""
    origin = structure.__dict__.get(_ORIGIN)
    return origin[1] if isinstance(origin, tuple) else ()


def anchored(structure: Made, parse: Parse, words: Sequence[Words]) -> Made:
    """Note the words of each node, in the order of the structure's nodes."""
    structure.__dict__[_ORIGIN] = parse, words
    return structure


def anchored_like(structure: Made, source: Structure) -> Made:
    """For a mapping that keeps the nodes of its source, and their order."""
    structure.__dict__[_ORIGIN] = source if isinstance(source, Text) else source.__dict__.get(_ORIGIN)
    return structure
