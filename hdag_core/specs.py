"""What kernels and mappings have in common: frozen settings, found by their `type`."""

import builtins
import difflib
import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import GenerateJsonSchema

from hdag_core.errors import InputError, quoted
from hdag_core.lazy import lazy

DEEPEST_SPEC = 64
BRIEF = "brief"  # a context for model_dump


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    type: str

    def walk(self) -> Iterator["Spec"]:
        """This spec and every one inside it."""
        yield self
        for _, value in self:
            for part in value if isinstance(value, tuple) else (value,):
                if isinstance(part, Spec):
                    yield from part.walk()

    def resources(self) -> dict[str, str]:
        """The outside resources that this spec itself reads, each with its installed version."""
        return {}

    def brief_json(self) -> dict[str, Any]:
        """Its JSON form without what its mappings have learned, which may be large."""
        return self.model_dump(mode="json", context=BRIEF)

    def all_resources(self) -> dict[str, str]:
        return {name: version for part in self.walk() for name, version in part.resources().items()}

    @property
    def reads_resources(self) -> bool:
        return type(self).resources is not Spec.resources

    def all_notes(self) -> list[str]:
        """Where it has to differ from what was asked for. A part says so by a method `notes`."""
        return list(dict.fromkeys(note for part in self.walk() for note in getattr(part, "notes", list)()))

    def __hash__(self) -> int:
        return hash(self.type)

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        for name, field in type(self).model_fields.items():
            if getattr(self, name) != field.get_default(call_default_factory=True):
                yield name, getattr(self, name)

    def __str__(self) -> str:
        return repr(self)


Kind = TypeVar("Kind", bound=Spec)


class Registry(Generic[Kind]):
    """The classes of one kind: those in `package`, and those that an entry point or a user defines."""

    def __init__(self, noun: str, package: str) -> None:
        self.noun = noun
        self.package = package
        self._classes: dict[str, type[Kind]] = {}

    def add(self, cls: builtins.type[Kind]) -> None:
        name = cls.model_fields["type"].default
        known = self._classes.get(name)
        if not isinstance(name, str) or (known and issubclass(cls, known)):
            return  # a base class, or a subclass that names no type of its own
        if known and known.__module__.startswith(self.package):
            raise TypeError(f"{name!r} is a built-in {self.noun}; give {cls.__name__} another type")
        self._classes[name] = cls

    @lazy
    def classes(self) -> dict[str, type[Kind]]:
        for module in pkgutil.walk_packages(import_module(self.package).__path__, f"{self.package}."):
            import_module(module.name)
        for entry_point in entry_points(group=f"hdag.{self.package.rpartition('.')[2]}"):
            entry_point.load()
        return self._classes

    def schemas(self) -> dict[str, dict[str, Any]]:
        """Each type's options as a JSON schema, with their defaults, ranges and help."""
        return {name: _schema(cls) for name, cls in sorted(self.classes.items())}

    def field_schema(self) -> dict[str, Any]:
        """Of a field that takes any of the types. `x-spec` says where their own schemas are."""
        by_type = {"type": "object", "properties": {"type": {"type": "string"}}, "required": ["type"]}
        return {"anyOf": [{"type": "string"}, by_type], "x-spec": self.noun}

    def build(self, spec: object, other_names: tuple[str, ...] = ()) -> Kind:
        """The object for a type's name or a JSON object."""
        if isinstance(spec, str):
            return self._find(spec, other_names).model_validate({})
        if not isinstance(spec, dict):
            raise InputError(f"a {self.noun} is a name or an object with a type, not {type(spec).__name__}")
        if not isinstance(spec.get("type"), str):
            raise InputError(f"a {self.noun} needs a type, one of: {', '.join(sorted(self.classes))}")
        if _depth(spec) > DEEPEST_SPEC:
            raise InputError(f"the {self.noun} is nested more than {DEEPEST_SPEC} levels deep; flatten it")
        return self._find(spec["type"], ()).model_validate(spec)

    def _find(self, name: str, other_names: tuple[str, ...]) -> type[Kind]:
        if name in self.classes:
            return self.classes[name]
        names = sorted([*self.classes, *other_names])
        close = difflib.get_close_matches(name[:60].lower(), names, n=1)
        hint = f" (did you mean {close[0]!r}?)" if close else ""
        raise InputError(f"unknown {self.noun} {quoted(name)}{hint}; choose from: {', '.join(names)}")


@cache
def _schema(cls: type[Spec]) -> dict[str, Any]:
    schema = cls.model_json_schema(schema_generator=_AnyOptions, ref_template="{model}")
    definitions = schema.pop("$defs", {})
    return {**_written_out(schema, definitions), "required": ["type", *schema.get("required", ())]}


class _AnyOptions(GenerateJsonSchema):
    """A user's own class may have options that JSON cannot describe."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}


def _written_out(part: Any, definitions: dict[str, Any]) -> Any:
    """Without references, so that it can stand anywhere. One that refers to itself allows anything."""
    if isinstance(part, list):
        return [_written_out(item, definitions) for item in part]
    if not isinstance(part, dict):
        return part
    if isinstance(name := part.get("$ref"), str):
        others = {other: schema for other, schema in definitions.items() if other != name}
        own = {key: value for key, value in part.items() if key != "$ref"}
        return _written_out(definitions.get(name, {}) | own, others)
    return {key: _written_out(value, definitions) for key, value in part.items()}


def _depth(document: object) -> int:
    depth, level = 0, [document]
    while level and depth <= DEEPEST_SPEC:
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]  # type: ignore[attr-defined]
        depth += 1
    return depth
