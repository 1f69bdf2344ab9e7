"""The questions as graphs: words inside entities inside noun chunks, joined by word order.

The speed figures are of graphs of this design, which differs from the `hdag` mapping's in its chunks and
senses, and must not follow changes to it.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from hdag_core import Text, kernel_from_spec


def question_graphs(questions: Sequence[str]) -> Iterator[dict[str, Any]]:
    # WordNet is read through the library, which also says how to install a missing resource.
    (mapping,) = kernel_from_spec({"type": "bag", "map": {"type": "tokens", "attributes": {"sense": 1}}}).map
    senses = mapping.apply([Text(text=question) for question in questions])

    import spacy  # only now, since the other files can be made without it

    for words, found in zip(spacy.load("en_core_web_sm").pipe(questions), senses, strict=True):
        yield _graph(words, found.attributes())


def _graph(words: Any, senses: Sequence[dict[str, float]]) -> dict[str, Any]:
    nodes = [
        {"id": word.i, "attributes": _attributes(word, sense)}
        for word, sense in zip(words, senses, strict=True)
    ]
    stacks = [[word.i] for word in words]  # the nodes over each word, from the word itself outwards

    def contain(span: Any, attributes: dict[str, float]) -> None:
        inside = stacks[span.start : span.end]
        members = list(dict.fromkeys(stack[-1] for stack in inside))
        if any(stack[-1] in members for stack in stacks[: span.start] + stacks[span.end :]):
            return  # it would cut an entity
        for stack in inside:
            stack.append(len(nodes))
        nodes.append({"id": len(nodes), "attributes": attributes, "contains": members, "skip": 1.0})

    for entity in words.ents:
        contain(entity, {f"entity:{entity.label_}": 0.5})
    for chunk in words.noun_chunks:
        contain(chunk, {"NP": 0.3})
    return {"nodes": nodes, "edges": sorted(_edge(left, right) for left, right in pairwise(stacks))}


def _attributes(word: Any, senses: dict[str, float]) -> dict[str, float]:
    attributes = {f"lemma:{word.lemma_.lower()}": 1.0, f"tag:{word.tag_}": 0.3}
    return attributes | {sense.lower(): 0.7 for sense in senses if word.pos_ == "NOUN"}


def _edge(left: list[int], right: list[int]) -> tuple[int, int]:
    """Between the outermost nodes that hold one of two neighbours but not both."""
    return next((a, b) for a, b in zip(reversed(left), reversed(right), strict=False) if a != b)
