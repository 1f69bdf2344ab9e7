"""A predicate and its arguments in a parse tree."""

from collections import abc
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    StrictInt,
    ValidationError,
    model_validator,
)

from hdag_core.errors import InputError, faults, quoted
from hdag_core.lazy import lazy
from hdag_core.structures.base import NFCString, Size, String, Structure, length_of
from hdag_core.structures.constituents import Constituents, Span, constituents_of
from hdag_core.structures.tree import Tree


class Argument(NamedTuple):
    """The tokens from `start` up to but not including `end`."""

    start: StrictInt
    end: StrictInt
    role: NFCString | None = None


def _two_or_three(value: object) -> object:
    if isinstance(value, dict) or (isinstance(value, list | tuple) and len(value) in (2, 3)):
        return value
    raise InputError("expected an argument as [start, end] or [start, end, role]")


def _as_list(argument: Argument) -> list[Any]:
    return list(argument[:2] if argument.role is None else argument)


ArgumentAsWritten = Annotated[Argument, BeforeValidator(_two_or_three), PlainSerializer(_as_list)]


class Predication(BaseModel):
    """What a proposition holds."""

    model_config = ConfigDict(extra="forbid", frozen=True, ignored_types=(lazy,))

    tree: String
    predicate: StrictInt
    arguments: tuple[ArgumentAsWritten, ...] = ()
    target: StrictInt | None = None

    @lazy
    def sentence(self) -> Constituents:
        try:
            return constituents_of(self.tree)
        except ValidationError as error:
            raise faults(error)[0] from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_predicate(self.sentence, self.predicate)
        for index, argument in enumerate(self.arguments):
            if fault := span_fault(self.sentence, self.predicate, argument):
                raise InputError(fault, ("arguments", index))
        if overlapping := overlaps(dict(enumerate(self.arguments))):
            raise InputError(overlapping[max(overlapping)], ("arguments", max(overlapping)))
        if self.target is not None and not 0 <= self.target < len(self.arguments):
            raise InputError(
                f"the target is {quoted(self.target)}, and there are {len(self.arguments)} arguments; "
                "give the index of one, counted from 0",
                ("target",),
            )
        return self

    def spans(self) -> list[Span]:
        return [argument[:2] for argument in self.arguments]

    def argument_nodes(self) -> list[int]:
        return [self.sentence.node_of[span] for span in self.spans()]

    def target_node(self, reader: str) -> int:
        if self.target is None:
            raise InputError(
                f"{reader} describes one argument, and this proposition has no target; give the index of one",
                ("proposition", "target"),
            )
        return self.sentence.node_of[self.arguments[self.target][:2]]

    def roles(self, reader: str) -> list[str]:
        roles = [argument.role for argument in self.arguments]
        if None in roles:
            raise InputError(
                f"{reader} needs the role of every argument, and this has none; write [start, end, role]",
                ("proposition", "arguments", roles.index(None)),
            )
        return [role for role in roles if role is not None]


class Proposition(Structure):
    """A tree, its predicate's token, the arguments' spans, and which of them is the target.

    >>> Proposition.of("(S (N Paul) (V talks))", predicate=1, arguments=[(0, 1, "A0")]).proposition.arguments
    (Argument(start=0, end=1, role='A0'),)
    """

    shape: ClassVar[str] = "proposition"
    key: ClassVar[str] = "proposition"

    proposition: Predication

    @classmethod
    def of(
        cls, tree: str, predicate: int, arguments: Iterable[Sequence[Any]] = (), target: int | None = None
    ) -> Self:
        fields = {"tree": tree, "predicate": predicate, "arguments": tuple(arguments), "target": target}
        try:
            return cls(proposition=Predication.model_validate(fields))
        except ValidationError as error:
            raise faults(error)[0] from None

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        if isinstance(given := document["proposition"], dict):
            yield from Tree.sizes(given, most_nodes)
            yield Size("arguments", length_of(given.get("arguments")), "nodes")

    @property
    def nodes_to_build(self) -> int:
        return len(self.proposition.sentence.labels)


def check_predicate(sentence: Constituents, predicate: int) -> None:
    if not 0 <= predicate < len(sentence.leaves):
        raise InputError(
            f"the predicate is token {quoted(predicate)}, and the tree has {len(sentence.leaves)} tokens; "
            "count its leaves from 0",
            ("predicate",),
        )


def span_fault(sentence: Constituents, predicate: int, argument: Argument) -> str | None:
    """Why this cannot be an argument of the predicate, if it cannot."""
    start, end, _ = argument
    if (start, end) in sentence.node_of and not start <= predicate < end:
        return None
    span = f"the span {_shown(argument)}"
    if start >= end:
        return f"{span} is empty; its end is the first token after it, so one token is [n, n + 1)"
    if start < 0 or end > len(sentence.leaves):
        return f"{span} lies outside the sentence, which has {len(sentence.leaves)} tokens; count them from 0"
    span += f", {quoted(' '.join(sentence.words[start : min(end, start + 30)]))},"
    if start <= predicate < end:
        return f"{span} overlaps the predicate, token {predicate}; give the parts on each side as arguments"
    around = sentence.climb(sentence.leaves[start], sentence.leaves[end - 1])[-1]
    first, last = sentence.spans[around]
    return (
        f"{span} is no constituent; the smallest around it is {quoted(sentence.labels[around])} "
        f"[{first}, {last}), so correct the span or the tree"
    )


def overlaps(arguments: abc.Mapping[int, Argument]) -> dict[int, str]:
    """The fault of each argument that shares a token with another."""
    found: dict[int, str] = {}
    furthest = None  # of the spans so far, the one that ends last
    for index in sorted(arguments, key=lambda index: arguments[index][:2]):
        if furthest is not None and arguments[furthest].end > arguments[index].start:
            for one, other in ((index, furthest), (furthest, index)):
                found[one] = (
                    f"the span {_shown(arguments[one])} overlaps {_shown(arguments[other])}; "
                    "the arguments of one predicate share no token, so remove one"
                )
        if furthest is None or arguments[index].end > arguments[furthest].end:
            furthest = index
    return found


def _shown(argument: Argument) -> str:
    return f"[{quoted(argument.start)}, {quoted(argument.end)})"
