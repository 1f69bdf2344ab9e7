"""From text and CoNLL-U to dependency trees, in the shapes of Croce, Moschitti and Basili (2011)."""

from collections.abc import Callable
from typing import Literal

from pydantic import Field, StrictBool

from hdag_core.mappings.text.parsed import ParseMapping
from hdag_core.structures.origin import Origin, Words
from hdag_core.structures.parse import Parse
from hdag_core.structures.tree import Tree

# A word's class is its tag's first letter. Universal tags get the letter that the Penn Treebank's would.
_LETTERS = {
    "ADJ": "j",
    "ADV": "r",
    "ADP": "i",
    "SCONJ": "i",
    "AUX": "v",
    "PROPN": "n",
    "NUM": "c",
    "PUNCT": ".",
}

Part = int | tuple[str, ...]  # a dependent, or a chain of labels each under the one before


class DependencyTreeMapping(ParseMapping):
    """Each word is a node over its dependents and its own labels. Several roots go under one `ROOT`."""

    label: Literal["lemma::tag", "lemma", "word"] = Field(
        default="lemma::tag", description="How a word is written in the tree."
    )
    punctuation: StrictBool = Field(default=False, description="Keep the punctuation marks.")

    def layout(self, parse: Parse, word: int, dependents: list[int]) -> tuple[str, list[Part]]:
        """The label of the word's node, and what is under it."""
        raise NotImplementedError

    def build(self, parse: Parse) -> Tree:
        parse.require_dependencies()
        return self.tree(
            parse, parse.dependents[-1], lambda word: self.layout(parse, word, self._dependents(parse, word))
        )

    def tree(self, parse: Parse, roots: list[int], layout: Callable[[int], tuple[str, list[Part]]]) -> Tree:
        labels = ["ROOT"] if len(roots) > 1 else []
        parents = [-1] * len(labels)
        words: list[Words] = [None] * len(labels)
        # In reading order, so that the nodes keep their numbers in the tree.
        pending: list[tuple[Part, int, int]] = [(root, root, len(labels) - 1) for root in reversed(roots)]
        while pending:
            part, word, parent = pending.pop()
            if isinstance(part, int):
                word = part
                label, parts = layout(word)
                pending += [(inner, word, len(labels)) for inner in reversed(parts)]
                part = (label,)
            for label in part:
                parents.append(parent)
                parent = len(labels)
                labels.append(label)
                words.append((word, word + 1))
        return Tree.from_parents(labels, parents).made_from(Origin(parse, words))

    def lexical(self, parse: Parse, word: int) -> str:
        if self.label != "lemma::tag":
            return parse.lemmas[word] if self.label == "lemma" else parse.words[word].lower()
        tag = _tag(parse, word)
        return f"{parse.lemmas[word]}::{_LETTERS.get(tag) or tag[0].lower()}"

    def _dependents(self, parse: Parse, word: int) -> list[int]:
        return [
            dependent
            for dependent in parse.dependents[word]
            if self.punctuation or parse.relations[dependent] != "punct" or parse.dependents[dependent]
        ]


class GRCTMapping(DependencyTreeMapping):
    """Centred on grammatical relations: `(root (nsubj (NNS dog::n)) (VBP bark::v))`."""

    type: Literal["grct"] = "grct"

    def layout(self, parse: Parse, word: int, dependents: list[int]) -> tuple[str, list[Part]]:
        parts: list[Part] = [*dependents]
        parts.insert(
            sum(other < word for other in dependents), (_tag(parse, word), self.lexical(parse, word))
        )
        return parse.relations[word], parts


class LCTMapping(DependencyTreeMapping):
    """Centred on words: `(bark::v (dog::n (NNS) (nsubj)) (VBP) (root))`."""

    type: Literal["lct"] = "lct"

    def layout(self, parse: Parse, word: int, dependents: list[int]) -> tuple[str, list[Part]]:
        return self.lexical(parse, word), [*dependents, (_tag(parse, word),), (parse.relations[word],)]


class LOCTMapping(DependencyTreeMapping):
    """Words alone: `(bark::v dog::n)`."""

    type: Literal["loct"] = "loct"

    def layout(self, parse: Parse, word: int, dependents: list[int]) -> tuple[str, list[Part]]:
        return self.lexical(parse, word), [*dependents]


def _tag(parse: Parse, word: int) -> str:
    return parse.tags[word] or "X"
