"""The parts of bodies and replies that several routes have."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    StrictInt,
    Tag,
    WithJsonSchema,
    create_model,
    model_validator,
)

from hdag_core.kernels.base import AnyKernel, kernel_from_spec
from hdag_core.options import declared
from hdag_core.structures.base import Count, String, Structure, expecting
from hdag_core.structures.inputs import MOST_NOTES
from service.http.problems import Problem
from service.http.wording import with_fields
from service.storage.versions import NAME_PATTERN, check_name

NAME_SCHEMA = {"type": "string", "pattern": NAME_PATTERN}
ModelName = Annotated[String, AfterValidator(check_name), WithJsonSchema(NAME_SCHEMA)]
CollectionName = Annotated[
    String, AfterValidator(partial(check_name, noun="collection")), WithJsonSchema(NAME_SCHEMA)
]
Name = Annotated[
    Annotated[String, Tag("<string>")] | Annotated[StrictInt, Tag("<integer>")],
    Discriminator(
        lambda value: {str: "<string>", int: "<integer>"}.get(type(value)),
        **expecting("a string or an integer"),
    ),
]

MinSize = Annotated[Count, Field(description="An explanation lists no smaller features.")]


class Body(BaseModel):
    """Give each body examples that run as they stand, in `json_schema_extra`: a test posts them."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class BodyWithKernel(Body):
    kernel: AnyKernel = Field(default_factory=kernel_from_spec)

    @model_validator(mode="before")
    @classmethod
    def _null_is_the_default(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return {**fields, "kernel": "hdag"} if fields.get("kernel", "") is None else fields


def with_default(default: Any, description: str) -> Any:
    """A field. Pydantic cannot show a default of a subclass of float, as that of C is, and warns of it."""
    if not isinstance(default, float):
        return Field(default, description=description)
    return Field(
        default_factory=lambda: default,
        description=description,
        json_schema_extra={"default": float(default)},
    )


def with_options(base: type[BaseModel], group: type) -> Any:
    """A base class for a body that takes a group's options."""
    fields: dict[str, Any] = {
        name: (field.with_choices().checked, with_default(field.option.default, field.option.help))
        for name, field in declared(group).items()
        if field.option.served
    }
    return create_model(group.__name__, __base__=base, **fields)


def options_in(body: BaseModel, group: type) -> dict[str, Any]:
    return {name: getattr(body, name) for name, field in declared(group).items() if field.option.served}


def examples(*bodies: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(bodies)})


class WithNotes(BaseModel):
    notes: list[str] = Field(
        [],
        description="Where the kernel or an input may differ from what was meant, or what is lacking here.",
    )


def notes_on(inputs: Iterable[Structure]) -> list[str]:
    return list(dict.fromkeys(remark for structure in inputs for remark in structure.notes))[:MOST_NOTES]


def with_notes(notes: list[str], reply: dict[str, Any]) -> dict[str, Any]:
    return (
        {**reply, "notes": list(dict.fromkeys([*reply.get("notes", ()), *map(with_fields, notes)]))}
        if notes
        else reply
    )


class JobStatus(BaseModel):
    id: str
    route: str
    created: datetime
    state: Literal["queued", "running", "finished", "failed", "cancelled"]
    step: str | None = Field(description="What it is doing.")
    progress: float = Field(description="The part of that step that is done, from 0 to 1.")
    error: Problem | None = None


def job_status(record: dict[str, Any]) -> dict[str, Any]:
    return {name: record[name] for name in JobStatus.model_fields if name in record}
