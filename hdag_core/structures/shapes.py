"""The known shapes, and the type of a field that takes an input of any of them."""

from functools import reduce
from operator import or_
from typing import Annotated, Any

from pydantic import Discriminator, GetCoreSchemaHandler, GetPydanticSchema, Tag
from pydantic_core import CoreSchema

from hdag_core.structures.base import Structure, expecting
from hdag_core.structures.properties import is_networkx

SHAPES: dict[str, type[Structure]] = {}  # by key; `inputs.add_shapes` fills it


def key_of(value: object) -> str | None:
    """The key of the shape that a value has or claims to have. A bare string is text."""
    if isinstance(value, dict):
        for key in SHAPES:
            if key in value:
                return key
    if isinstance(value, str | Structure):
        return "text" if isinstance(value, str) else value.key
    return "nodes" if is_networkx(value) else None


def _tag(value: object) -> str | None:
    key = key_of(value)
    return key and f"<{key}>"


def _any_shape(_type: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
    branches: list[Any] = [Annotated[shape, Tag(f"<{key}>")] for key, shape in SHAPES.items()]
    told_apart = Discriminator(_tag, **expecting(f"a string, or an object with one of: {', '.join(SHAPES)}"))
    return handler.generate_schema(Annotated[reduce(or_, branches), told_apart])


Input = Annotated[Structure, GetPydanticSchema(_any_shape)]
