"""The flat features of a predicate and one argument (Gildea and Jurafsky 2002)."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field, StrictBool

from hdag_core.mappings.roles.heads import category, content_token, head_token
from hdag_core.mappings.roles.tailoring import PropositionMapping
from hdag_core.mappings.stems import BE, HAVE, stem
from hdag_core.structures.constituents import Constituents
from hdag_core.structures.proposition import Predication
from hdag_core.structures.vector import Vector


class RoleFeatures(PropositionMapping):
    """Phrase type, predicate word, head word, parse tree path, position and voice, each a feature of value 1.

    `extended` adds the words and tags at the argument's edges, its neighbours, and the predicate's frame.
    """

    type: Literal["role-features"] = "role-features"
    extended: StrictBool = Field(
        default=False, description="Add the argument's edges and neighbours, and the predicate's frame."
    )

    def describe(self, proposition: Predication) -> Vector:
        sentence, predicate = proposition.sentence, proposition.predicate
        target = proposition.target_node(self.name)
        verb = sentence.tag_node(predicate)
        up, down = sentence.climb(verb, target), reversed(sentence.climb(target, verb)[:-1])
        features = {
            "phrase": category(sentence.labels[target]),
            "predicate": stem(sentence.words[predicate]),
            "head": sentence.words[head_token(sentence, target)].lower(),
            "path": f"{_categories(sentence, up, '↑')}↓{_categories(sentence, down, '↓')}",
            "position": "before" if target < verb else "after",
            "voice": "passive" if is_passive(sentence, predicate) else "active",
        }
        if self.extended:
            features |= _extended(sentence, predicate, target)
        return Vector(vector={f"{name}={value}": 1.0 for name, value in features.items()})


def _extended(sentence: Constituents, predicate: int, target: int) -> dict[str, str]:
    start, end = sentence.spans[target]
    content = content_token(sentence, target)
    siblings = sentence.children[sentence.parents[target]]
    place = siblings.index(target)
    verb = sentence.tag_node(predicate)
    return {
        "predicate-tag": sentence.tag(predicate),
        "frame": _categories(sentence, sentence.children[sentence.parents[verb]], " "),
        "head-tag": sentence.tag(head_token(sentence, target)),
        "content": stem(sentence.words[content]),
        "content-tag": sentence.tag(content),
        "first": sentence.words[start].lower(),
        "last": sentence.words[end - 1].lower(),
        "left": _categories(sentence, siblings[:place][-1:], ""),
        "right": _categories(sentence, siblings[place + 1 : place + 2], ""),
    }


def _categories(sentence: Constituents, nodes: Iterable[int], joint: str) -> str:
    return joint.join([category(sentence.labels[node]) for node in nodes])


def is_passive(sentence: Constituents, predicate: int) -> bool:
    """A past participle is passive unless the nearest auxiliary over it is a form of `have`."""
    if category(sentence.tag(predicate)) != "VBN":
        return False
    below = sentence.tag_node(predicate)
    while (node := sentence.parents[below]) >= 0 and category(sentence.labels[node]) in ("VP", "SQ", "SINV"):
        for child in reversed(sentence.children[node]):
            if child < below and sentence.labels[child].startswith(("VB", "AUX")):
                word = sentence.words[sentence.spans[child][0]].lower().replace("’", "'")
                if word in HAVE or word in BE:
                    return word not in HAVE
        below = node
    return True
