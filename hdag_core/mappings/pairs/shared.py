"""Marks on what a question and its answer share, after Severyn and Moschitti (2012)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from pydantic import Field, StrictBool, field_validator

from hdag_core.errors import InputError, located
from hdag_core.language.analysis import analyse
from hdag_core.mappings.base import AnyMapping, Mapping
from hdag_core.mappings.pairs.focus import focus_words
from hdag_core.mappings.pairs.sides import as_pairs, owned_by
from hdag_core.mappings.stems import stem
from hdag_core.mappings.text.parsed import ParseMapping
from hdag_core.mappings.text.shallow_trees import ChunksMapping
from hdag_core.runtime import announce, report
from hdag_core.structures.base import String, Structure
from hdag_core.structures.parse import Parse
from hdag_core.structures.views import QUESTION_AND_ANSWER, Views

SHARED, FOCUS = "REL", "FOCUS"
NODE_SECONDS = 2e-5

# Nearly any two sentences share such words, so a mark on them would say nothing.
_FUNCTION_TAGS = frozenset(
    "ADP AUX CCONJ DET PART PRON PUNCT SCONJ SYM CC DT EX IN MD PDT POS PRP PRP$ RP TO WDT WP WP$ WRB "  # noqa: SIM905
    "-LRB- -RRB- -NONE- SLOT".split()
)
_EMPTY_WORDS = frozenset(["be", "do", "have"])


@dataclass(frozen=True)
class _Member:
    """One input of a side, ready to be marked."""

    structure: Structure
    words: list[str | None]  # None for a word that is never marked
    covered: Sequence[Sequence[int]]  # the words that pass their marks to each node
    parse: Parse | None = None


class SharedMapping(Mapping):
    """Marks the content words that two views share, and the chunks that hold them.

    Text and CoNLL-U first go through the mapping `each`; trees and tokens are marked as they are. A tree's
    inner nodes get the prefix REL-, and tokens and a graph's nodes the attribute REL. With `focus`, FOCUS
    likewise marks an English question word and the answer's entities of the kind that it asks for.
    """

    type: Literal["shared"] = "shared"
    each: AnyMapping = Field(
        default=ChunksMapping(), description="The mapping that text and CoNLL-U go through first."
    )
    between: tuple[String, String] = Field(default=QUESTION_AND_ANSWER, description="The two views to mark.")
    focus: StrictBool = Field(
        default=False, description="Also mark the question word, and the entities that could answer it."
    )

    @field_validator("each")
    @classmethod
    def _reads_text(cls, each: Mapping) -> Mapping:
        if not isinstance(each, ParseMapping):
            raise InputError(
                f"the {each.type} mapping does not analyse text; name one that does, such as chunks, tokens, "
                "grct, hdag or dependency-pas"
            )
        return each

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        pairs = as_pairs(inputs, self.between, "the shared mapping")
        held = [(at, m) for at, pair in enumerate(pairs) for side in self.between for m in pair.members(side)]
        with owned_by([at for at, _ in held]):
            members = self._members([member for _, member in held])
        announce("marking", NODE_SECONDS * sum(len(member.covered) for member in members))
        waiting = iter(members)
        marked: list[Structure] = []
        for index, pair in enumerate(pairs):
            if index % 512 == 0:
                report("marking", index, len(pairs))
            question, answer = (list(islice(waiting, len(pair.members(side)))) for side in self.between)
            views = dict(pair.views)
            for side, done in zip(self.between, self._mark(question, answer), strict=True):
                views[side] = done if isinstance(views[side], tuple) else done[0]
            marked.append(Views(views=views))
        return marked

    def _members(self, inputs: Sequence[Structure]) -> list[_Member]:
        assert isinstance(self.each, ParseMapping)
        places = [at for at, member in enumerate(inputs) if member.as_text() is not None]
        with owned_by(places):
            parses = analyse([inputs[at] for at in places], self.each.pipeline)
            # A question comes with each of its answers, and is mapped once.
            firsts = {id(parse): at for at, parse in zip(places[::-1], parses[::-1], strict=True)}
        with owned_by(list(firsts.values())):
            built = dict(zip(firsts, self.each.apply([inputs[at] for at in firsts.values()]), strict=True))
        members = {at: _analysed(built[id(parse)], parse) for at, parse in zip(places, parses, strict=True)}
        for at, member in enumerate(inputs):
            if at not in members:
                with located(at):
                    members[at] = _supplied(member)
        return [members[at] for at in range(len(inputs))]

    def _mark(self, *sides: list[_Member]) -> list[tuple[Structure, ...]]:
        asked, given = ({word for member in side for word in member.words if word} for side in sides)
        shared = asked & given
        marks = [[[SHARED if word in shared else "" for word in m.words] for m in side] for side in sides]
        question, answer = (side[0].parse if len(side) == 1 else None for side in sides)
        if self.focus and question and answer:
            for side, words in zip(marks, focus_words(question, answer), strict=True):
                for word in words:
                    side[0][word] = side[0][word] or FOCUS
        return [tuple(map(_marked, side, own)) for side, own in zip(sides, marks, strict=True)]


def _content(word: str, *tags: str) -> str | None:
    word = stem(word)
    empty = word in _EMPTY_WORDS or not _FUNCTION_TAGS.isdisjoint(tags) or not any(map(str.isalnum, word))
    return None if empty else word


def _analysed(structure: Structure, parse: Parse) -> _Member:
    words = list(map(_content, parse.lemmas, parse.pos, parse.tags))
    spans = (structure.origin and structure.origin.words) or ()
    return _Member(structure, words, [range(*span) if span else () for span in spans], parse)


def _supplied(structure: Structure) -> _Member:
    if (tagged := structure.tagged_words()) is None:
        raise InputError(
            f"the shared mapping marks text, CoNLL-U, trees and tokens, and this view is of the shape "
            f"{structure.shape!r}; give one of those"
        )
    return _Member(structure, [_content(*word) if word else None for word in tagged.words], tagged.covered)


def _marked(member: _Member, word_marks: list[str]) -> Structure:
    structure = member.structure
    marks = [sorted({word_marks[word] for word in words} - {""}) for words in member.covered]
    return structure.marked(marks).made_from(structure.origin) if any(marks) else structure
