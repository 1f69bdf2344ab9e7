"""Sentences with their propositions, one JSON object a line. docs/roles.md describes the layout."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import BaseModel, StrictInt, ValidationError

from hdag_core.errors import InputError, faults
from hdag_core.formats.examples import Example
from hdag_core.structures.base import String
from hdag_core.structures.constituents import Constituents, constituents_of
from hdag_core.structures.proposition import (
    Argument,
    ArgumentAsWritten,
    Proposition,
    check_predicate,
    overlaps,
    span_fault,
)


class _Prop(BaseModel, defer_build=True):
    predicate: StrictInt
    args: tuple[ArgumentAsWritten, ...] = ()


class _Sentence(BaseModel, defer_build=True):
    id: String | StrictInt | None = None
    tree: String
    tokens: list[object] | None = None
    props: tuple[_Prop, ...]


@dataclass(frozen=True)
class Annotation:
    """One predicate, with those of its arguments that can be used."""

    proposition: Proposition
    unusable: tuple[InputError, ...]  # one for each other argument, located in the line's JSON
    sentence: str | int  # its id or, without one, its line
    line: int

    def examples(self) -> Iterator[Example]:
        """Each argument as the target in turn. The roles are the labels, so the inputs hold none."""
        whole = self.proposition.proposition
        spans = whole.spans()
        for target, argument in enumerate(whole.arguments):
            proposition = Proposition.of(whole.tree, whole.predicate, spans, target)
            yield Example(proposition, argument.role, self.sentence, self.line)


def is_propbank(record: object) -> bool:
    return isinstance(record, dict) and "props" in record and "input" not in record


def annotations(record: object, line: int) -> list[Annotation]:
    """The predicates of one line. An InputError means that none of the line can be used."""
    try:
        written = _Sentence.model_validate(record)
        sentence = constituents_of(written.tree)
    except ValidationError as error:
        raise faults(error)[0] from None
    if written.tokens is not None and len(written.tokens) != len(sentence.leaves):
        raise InputError(
            f"there are {len(written.tokens)} tokens and the tree has {len(sentence.leaves)} leaves; spans "
            "count the leaves, so the two must agree (remove empty elements from the tree)",
            ("tokens",),
        )
    found = []
    for index, prop in enumerate(written.props):
        try:
            check_predicate(sentence, prop.predicate)
        except InputError as error:
            raise InputError(error.detail, ("props", index, "predicate")) from None
        reasons = _reasons(sentence, prop)
        usable = [argument for at, argument in enumerate(prop.args) if at not in reasons]
        unusable = tuple(InputError(reasons[at], ("props", index, "args", at)) for at in sorted(reasons))
        proposition = Proposition.of(written.tree, prop.predicate, usable)
        found.append(Annotation(proposition, unusable, line if written.id is None else written.id, line))
    return found


def _reasons(sentence: Constituents, prop: _Prop) -> dict[int, str]:
    """Why each unusable argument is so."""
    reasons: dict[int, str] = {}
    sound: dict[int, Argument] = {}
    for at, argument in enumerate(prop.args):
        if reason := span_fault(sentence, prop.predicate, argument):
            reasons[at] = reason
        else:
            sound[at] = argument
    return reasons | overlaps(sound)


def propbank_examples(record: object, line: int) -> Iterator[Example | InputError]:
    """For each argument of one line, its example or the reason why there is none."""
    for annotation in annotations(record, line):
        yield from annotation.examples()
        yield from annotation.unusable
