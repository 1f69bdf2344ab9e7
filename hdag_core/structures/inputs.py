"""Reading an input of any shape, and refusing one of the wrong shape."""

from collections import abc
from collections.abc import Iterable
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hdag_core.errors import InputError, faults
from hdag_core.runtime import note
from hdag_core.structures.base import Part, Structure
from hdag_core.structures.code import Code
from hdag_core.structures.conllu import Conllu
from hdag_core.structures.graph import Graph
from hdag_core.structures.penman import Penman
from hdag_core.structures.properties import is_networkx
from hdag_core.structures.proposition import Proposition
from hdag_core.structures.shapes import SHAPES, Input, key_of
from hdag_core.structures.text import Text
from hdag_core.structures.tokens import Tokens
from hdag_core.structures.tree import Tree
from hdag_core.structures.vector import Vector
from hdag_core.structures.views import Views

InputLike = Structure | abc.Mapping[str, Any] | str
_COMMON_WORDS = ("links", "spans", "edges", "directed")
MOST_NOTES = 5  # about one list of inputs


def add_shapes(*shapes: type[Structure]) -> None:
    """Make inputs of these shapes readable. A server must hear of them before it starts."""
    SHAPES.update({shape.key: shape for shape in shapes})
    Views.model_rebuild(force=True)
    _any_input.cache_clear()


@cache
def _any_input() -> TypeAdapter[Structure]:
    return TypeAdapter(Input)


add_shapes(Graph, Tokens, Text, Tree, Conllu, Vector, Proposition, Views, Penman, Code)


def input_in(record: dict[str, Any], given: Any = None) -> Any:
    """The part of a record that is its input, or else the text that is `given` with what belongs to it.

    `links`, `spans` and the like are common words, so they belong to the input only if they have its form.
    """
    if given is not None and not isinstance(given, str):
        return given
    if given is None:
        record = {name: value for name, value in record.items() if not _is_tokenised_text(record, name)}
        if (key := key_of(record)) is None:
            return {}
        rivals = [other for other in SHAPES if other not in (Penman.key, Code.key)]
        fields = [name for name in (*SHAPES[key].model_fields, *rivals) if name not in _COMMON_WORDS]
        document = {name: record[name] for name in fields if name in record}
    else:
        key, document = Text.key, {Text.key: given}
    for name in _COMMON_WORDS:
        if (value := record.get(name)) is None or value in ([], {}, ""):
            continue
        if _has_form(SHAPES[key], name, value):
            document[name] = value
        else:
            note(f"the key {name!r} is not read, since it has no form that belongs to an input of this shape")
    return document


def _is_tokenised_text(record: dict[str, Any], name: str) -> bool:
    """spaCy and Prodigy put their tokens, as objects with offsets, beside the text."""
    tokens = record[name] if name == Tokens.key and Text.key in record else None
    return isinstance(tokens, list) and all(isinstance(token, dict) and "start" in token for token in tokens)


def _has_form(shape: type[Structure], name: str, value: Any) -> bool:
    if name not in shape.model_fields:
        return False
    if name == "directed":
        return isinstance(value, bool)
    if name == "edges":
        return True
    needed = "source" if name == "links" else "start"
    return isinstance(value, list) and all(
        isinstance(item, dict) and isinstance(item.get(needed), int | list) for item in value
    )


def parse_input(value: InputLike) -> Structure:
    """The validated form of an input's JSON form."""
    if isinstance(value, Structure):
        return value
    try:
        return _any_input().validate_python(value)
    except ValidationError as error:
        raise faults(error)[0] from None


def parse_inputs(values: Iterable[InputLike]) -> list[Structure]:
    if isinstance(values, str | abc.Mapping | Structure) or is_networkx(values):
        raise InputError("expected a list of inputs and got one input; put it in a list")
    inputs: list[Structure] = []
    notes: list[str] = []
    try:
        for value in values:
            inputs.append(structure := parse_input(value))
            if structure is not value:  # whoever made a Structure has had its notes
                notes += structure.notes
    except InputError as error:
        error.location = (len(inputs), *error.location)
        raise
    for remark in list(dict.fromkeys(notes))[:MOST_NOTES]:
        note(remark)
    return inputs


def _choose_a_view(found: Views) -> str:
    preset = ", or take a kernel for pairs, such as `answers`" if "answer" in found.views else ""
    return f"name one with `view` (this input has: {found.listed_names()}){preset}"


def wrong_shape(
    reader: str, shapes: str, found: Structure, remedy: str = "give one of those, or add a `map`"
) -> InputError:
    """The error of a kernel or a mapping that was given what it cannot read."""
    if found.reshaped_by:
        return InputError(
            f"{reader} reads {shapes}, which have no weights, so it cannot follow the mapping "
            f"{found.reshaped_by}; take that out of `map`, or use a kernel that reads weights, such as wl"
        )
    if isinstance(found, Views):
        remedy = _choose_a_view(found)
    elif isinstance(found, Vector):
        remedy = "take a kernel for vectors, such as linear or rbf, or train with auto"
    elif shapes == "trees" and isinstance(found, Text) and found.text.lstrip().startswith("("):
        remedy = 'give a tree as {"tree": "(...)"}, or in a column named tree'
    elif shapes == "trees" and isinstance(found, Text | Conllu):
        remedy = 'to parse it into one, add a mapping such as "map": "grct"'
    return InputError(f"{reader} reads {shapes}, and this input is of the shape {found.shape!r}; {remedy}")


def tree_of(structure: Structure, reader: str) -> Tree:
    if (tree := structure.as_tree()) is None:
        raise wrong_shape(reader, "trees", structure)
    return tree


def required(shape: type[Part], structure: Structure, reader: str) -> Part:
    """The input, if it is of the one shape that a kernel or a mapping reads."""
    if not isinstance(structure, shape):
        raise wrong_shape(reader, f"{shape.shape}s", structure)
    return structure
