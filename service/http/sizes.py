"""Limits on the size of inputs, checked on the raw JSON before validation spends anything on it."""

from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, ValidationInfo

from hdag_core.errors import LimitError, Location
from hdag_core.runtime import keep_going
from hdag_core.structures.base import length_of
from hdag_core.structures.shapes import SHAPES, Input, key_of
from service.settings import Limits

DEEPEST_VIEWS = 16
Item = TypeVar("Item")


def check(limits: Limits, noun: str, count: int, setting: str, location: Location = ()) -> None:
    if count > (limit := getattr(limits, setting)):
        message = f"there are {count:,} {noun}, and the limit is {limit:,} ({setting}); split them up"
        raise LimitError(message, location)


def check_input(document: Any, limits: Limits) -> None:
    pending: list[tuple[Any, Location]] = [(document, ())]
    members = 0  # of all the views together
    while pending:
        value, location = pending.pop()
        if (key := key_of(value)) is None:
            continue  # validation will say what is wrong
        fields = value if isinstance(value, dict) else {key: value}
        for noun, amount, limit in SHAPES[key].sizes(fields, limits.max_nodes):
            if limit != "views":
                check(limits, noun, amount, f"max_{limit}", location)
            elif location.count("views") >= DEEPEST_VIEWS:
                raise LimitError(f"views are nested more than {DEEPEST_VIEWS} deep; flatten them", location)
            else:
                members += amount
                check(limits, noun, members, "max_views")
        pending += [(member, (*location, *steps)) for steps, member in SHAPES[key].nested(fields)]


def _sized_input(value: Any, info: ValidationInfo) -> Any:
    if info.context:
        keep_going("reading the body")  # a large body takes seconds
        check_input(value, info.context)
    return value


def _sized_list(value: Any, info: ValidationInfo) -> Any:
    if info.context:
        check(info.context, "inputs", length_of(value), "max_inputs")
    return value


# Validate these with the Limits as the context.
SizedInput = Annotated[Input, BeforeValidator(_sized_input)]
SizedList = Annotated[list[Item], Field(fail_fast=True), BeforeValidator(_sized_list)]
