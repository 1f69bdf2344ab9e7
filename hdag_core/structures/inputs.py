"""Any input, told apart by its keys; and views, which hold inputs."""

from collections import abc
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar

from pydantic import Discriminator, Tag, TypeAdapter, ValidationError

from hdag_core.errors import InputError, faults, quoted
from hdag_core.structures.base import String, Structure, expecting
from hdag_core.structures.conllu import Conllu
from hdag_core.structures.graph import Graph
from hdag_core.structures.proposition import Proposition
from hdag_core.structures.tokens import Text, Tokens
from hdag_core.structures.tree import Tree
from hdag_core.structures.vector import Vector

_KEYS = ("nodes", "tokens", "text", "tree", "conllu", "vector", "proposition", "views")


def _input_shape(value: object) -> str | None:
    if isinstance(value, str):
        return "<text>"
    keys = value.__dict__ if isinstance(value, Structure) else value if isinstance(value, dict) else ()
    return next((f"<{key}>" for key in _KEYS if key in keys), None)


def _one_or_many(value: object) -> str:
    return "<many>" if isinstance(value, list | tuple) else "<one>"


class Views(Structure):
    """One example seen in several ways. Each view holds an input or a list of inputs."""

    shape: ClassVar[str] = "views"

    views: dict[
        String,
        Annotated[
            Annotated["Input", Tag("<one>")] | Annotated[tuple["Input", ...], Tag("<many>")],
            Discriminator(_one_or_many),
        ],
    ]

    def members(self, name: str) -> tuple[Structure, ...]:
        if name not in self.views:
            raise InputError(f"there is no view {quoted(name)}; this input has: {self.listed_names()}")
        view = self.views[name]
        return view if isinstance(view, tuple) else (view,)

    def listed_names(self) -> str:
        return ", ".join(quoted(name) for name in list(self.views)[:20]) or "none"


Input = Annotated[
    Annotated[Graph, Tag("<nodes>")]
    | Annotated[Tokens, Tag("<tokens>")]
    | Annotated[Text, Tag("<text>")]
    | Annotated[Tree, Tag("<tree>")]
    | Annotated[Conllu, Tag("<conllu>")]
    | Annotated[Vector, Tag("<vector>")]
    | Annotated[Proposition, Tag("<proposition>")]
    | Annotated[Views, Tag("<views>")],
    Discriminator(_input_shape, **expecting(f"a string, or an object with one of: {', '.join(_KEYS)}")),
]
InputLike = Structure | abc.Mapping[str, Any] | str

Views.model_rebuild()
_INPUT: TypeAdapter[Structure] = TypeAdapter(Input)


def parse_input(value: InputLike) -> Structure:
    """The validated form of an input's JSON form."""
    if isinstance(value, Structure):
        return value
    try:
        return _INPUT.validate_python(value)
    except ValidationError as error:
        raise faults(error)[0] from None


def parse_inputs(values: Iterable[InputLike]) -> list[Structure]:
    if isinstance(values, str | abc.Mapping | Structure):
        raise InputError("expected a list of inputs and got one input; put it in a list")
    inputs: list[Structure] = []
    try:
        for value in values:
            inputs.append(parse_input(value))
    except InputError as error:
        error.location = (len(inputs), *error.location)
        raise
    return inputs


def inside(structure: Structure) -> Iterator[Structure]:
    """The input itself or, for views, all the inputs that they hold."""
    if isinstance(structure, Views):
        for name in structure.views:
            for member in structure.members(name):
                yield from inside(member)
    else:
        yield structure


def choose_a_view(found: Views) -> str:
    preset = ", or take a kernel for pairs, such as `answers`" if "answer" in found.views else ""
    return f"name one with `view` (this input has: {found.listed_names()}){preset}"


def wrong_shape(reader: str, shapes: str, found: Structure) -> InputError:
    """The error of a kernel or a mapping that was given what it cannot read."""
    remedy = "give one of those, or add a `map`"
    if isinstance(found, Views):
        remedy = choose_a_view(found)
    elif shapes == "trees" and isinstance(found, Text) and found.text.lstrip().startswith("("):
        remedy = 'give a tree as {"tree": "(...)"}, or in a column named tree'
    elif shapes == "trees" and isinstance(found, Text | Conllu):
        remedy = 'to parse it into one, add a mapping such as "map": "grct"'
    return InputError(f"{reader} reads {shapes}, and this input is of the shape {found.shape!r}; {remedy}")
