"""From text and CoNLL-U to flat trees: chunks, and predicates with their arguments."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from pydantic import Field

from hdag_core.mappings.roles.tailoring import EMPTY_SLOT, Slots
from hdag_core.mappings.text.parsed import ParseMapping
from hdag_core.structures.origin import Origin, Words
from hdag_core.structures.parse import Parse
from hdag_core.structures.tree import Tree

_PHRASES = {"VERB": "VP", "AUX": "VP", "ADP": "PP", "ADJ": "ADJP", "ADV": "ADVP", "NUM": "NP", "NOUN": "NP"}

# Universal Dependencies and spaCy's English name the same relations differently.
_RELATIONS = {
    "A0": "nsubj csubj agent obl:agent",
    "A1": "obj dobj ccomp xcomp nsubjpass csubjpass nsubj:pass csubj:pass",
    "A2": "iobj dative attr acomp oprd",
    "AM": "obl prep advmod advcl npadvmod neg",
}
_ROLES = {relation: role for role, relations in _RELATIONS.items() for relation in relations.split()}


class _Nodes:
    """A tree that grows in reading order, with the words that each node stands for."""

    def __init__(self, root: str) -> None:
        self.labels, self.parents = [root], [-1]
        self.words: list[Words] = [None]

    def add(self, parent: int, words: Words, *chain: str) -> int:
        for label in chain:
            self.parents.append(parent)
            parent = len(self.labels)
            self.labels.append(label)
            self.words.append(words)
        return parent

    def tree(self, parse: Parse) -> Tree:
        return Tree.from_parents(self.labels, self.parents).made_from(Origin(parse, self.words))


class ChunksMapping(ParseMapping):
    """Lemmas under their tags, grouped into chunks: `(S (NP (DT the) (NN dog)) (VP (VBZ bark)))`."""

    type: Literal["chunks"] = "chunks"

    def build(self, parse: Parse) -> Tree:
        # Neighbours with one key form a chunk.
        keys = [(_PHRASES.get(pos, "O"), -1) for pos in parse.pos]
        for first, end, _ in parse.chunks:
            keys[first:end] = [("NP", first)] * (end - first)
        nodes = _Nodes("S")
        kept = [word for word, pos in enumerate(parse.pos) if pos != "PUNCT"]
        for (label, _), members in groupby(kept, keys.__getitem__):
            words = list(members)
            chunk = nodes.add(0, (words[0], words[-1] + 1), label)
            for word in words:
                nodes.add(chunk, (word, word + 1), parse.tags[word] or "X", parse.lemmas[word])
        return nodes.tree(parse)


class DependencyPASMapping(ParseMapping):
    """A `pas` tree for each verb, with roles guessed from dependencies, all under one root.

    With `slots`, the arguments past that many slots are left out.
    """

    type: Literal["dependency-pas"] = "dependency-pas"
    slots: Slots | None = Field(
        default=None, description="Fill each tree to this many slots; null uses no slots."
    )

    def build(self, parse: Parse) -> Tree:
        parse.require_dependencies()
        nodes = _Nodes("ROOT")
        for predicate, arguments in _predicates(parse):
            fitting = arguments if self.slots is None else arguments[: self.slots - 1]
            pas, slot = nodes.add(0, None, "PAS"), () if self.slots is None else ("SLOT",)
            for word, role in sorted([(predicate, "rel"), *fitting]):
                nodes.add(pas, (word, word + 1), *slot, role, parse.lemmas[word])
            for _ in range((self.slots or 0) - len(fitting) - 1):
                nodes.add(pas, None, "SLOT", EMPTY_SLOT)
        return nodes.tree(parse)


def _predicates(parse: Parse) -> Iterator[tuple[int, list[tuple[int, str]]]]:
    """Each verb, or word with a copula, and the content word and role of each of its arguments."""
    for word, pos in enumerate(parse.pos):
        dependents = parse.dependents[word]
        if pos in ("VERB", "AUX") or any(parse.relations[other] == "cop" for other in dependents):
            arguments = [
                (_content(parse, other), role)
                for other in dependents
                if (role := _role(parse.relations[other]))
            ]
            if arguments:
                yield word, arguments


def _role(relation: str) -> str | None:
    return _ROLES.get(relation) or _ROLES.get(relation.partition(":")[0])


def _content(parse: Parse, word: int) -> int:
    """A preposition's object, where the preposition is the head."""
    return next((other for other in parse.dependents[word] if parse.relations[other] == "pobj"), word)
