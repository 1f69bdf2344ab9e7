"""The comparison finds each kind of break, and lets each kind of addition pass."""

from typing import Annotated, Literal

import pytest
import typer
from pydantic import Field, create_model

from tests.released.comparison import breaks
from tests.released.surface import (
    describe_command,
    describe_operation,
    describe_parameters,
    parameters_of,
    schema_of,
)


def surface(entry, definitions=None):
    return {"entries": {"it": entry}, "definitions": definitions or {}}


def check(released, current, expected):
    """`expected` is a part of the report, or None if there must be none."""
    found = breaks(released, current)
    if expected is None:
        assert found == []
    else:
        assert expected in "\n".join(found)


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (lambda a, b=1, *, d=None, c=2: 0, None),
        (lambda a, b=1, new=0, *, c=2, d=None, newer=0: 0, None),
        (lambda a=0, b=1, c=2, *rest, d=None, **options: 0, None),
        (lambda a, b=1, *, c=2: 0, "d is gone"),
        (lambda renamed, b=1, *, c=2, d=None: 0, "a is gone"),
        (lambda a, /, b=1, *, c=2, d=None: 0, "a is gone"),
        (lambda a, b=1, *, c=3, d=None: 0, "c had the default 2, and has 3"),
        (lambda a, b=True, *, c=2, d=None: 0, "b had the default 1, and has True"),
        (lambda b=1, a=0, *, c=2, d=None: 0, "had the positional"),
        (lambda a, new=0, b=1, *, c=2, d=None: 0, "had the positional"),
        (lambda a, *, b=1, c=2, d=None: 0, "had the positional"),
        (lambda a, b, *, c=2, d=None: 0, "now requires b"),
        (lambda a, b=1, *, c=2, d=None, new: 0, "now requires new"),
    ],
)
def test_signatures(changed, expected):
    functions = lambda a, b=1, *, c=2, d=None: 0, changed
    check(*(surface(describe_parameters(parameters_of(function))) for function in functions), expected)


@pytest.mark.parametrize("key", ["names", "bases", "attributes"])
def test_names_may_come_but_not_go(key):
    check(surface({key: ["a", "c"]}), surface({key: ["a", "b", "c"]}), None)
    check(surface({key: ["a", "c"]}), surface({key: ["a", "b"]}), f"had the {key}")


def test_entries_may_come_but_not_go():
    nothing = {"entries": {}, "definitions": {}}
    check(nothing, surface({"required": ["a"]}), None)
    check(surface({}), nothing, "it is gone")


def limited(kind, **limits):
    return Annotated[kind, Field(**limits)]


def record(name="Record", extra="ignore", **fields):
    return create_model(name, __config__={"extra": extra}, **fields)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (limited(float, ge=0, le=1), limited(float, ge=-1, le=2), None),
        (limited(float, gt=0, lt=1), limited(float, ge=0, le=1), None),
        (limited(str, max_length=3, pattern="a"), str, None),
        (limited(float, ge=0), limited(float, ge=1), "narrower"),
        (limited(float, ge=0), limited(float, gt=0), "narrower"),
        (limited(float, le=1), limited(float, lt=1), "narrower"),
        (float, limited(float, le=1), "narrower"),
        (str, limited(str, min_length=1), "narrower"),
        (limited(list[int], max_length=3), limited(list[int], max_length=2), "narrower"),
        (str, limited(str, pattern="a"), "limited by pattern"),
        (Literal["a"], Literal["b", "a"], None),
        (Literal["a", "b"], str, None),
        (Literal["a", "b"], Literal["a"], "had the enum"),
        (str, Literal["a"], "limited by enum"),
        (int, float, None),
        (float, int, "had the type"),
        (int, str | int | None, None),
        (int | str, str | list[int] | int, None),
        (int | None, int, "had the type 'null'"),
        (list[int | str], list[int], "items had the type 'string'"),
        (dict[str, float], dict[str, limited(float, ge=0)], "narrower"),
        (tuple[int, str], tuple[str, int], "item 0 had the type"),
        (record(a=int), record("Renamed", a=(limited(int, description="Prose."), 1), b=(int, 0)), None),
        (record(extra="forbid", a=int), record(a=int), None),
        (record(a=int), record(extra="forbid", a=int), "limited by closed"),
        (record(a=int), record(a=int, b=int), "now requires b"),
        (record(a=int, description=(str, "")), record(a=int), "description is gone"),
        (record(a=(int | None, 1)), record(a=(int | None, None)), "had the default"),
        (record(a=(dict, Field(default_factory=dict))), record(a=(dict, {"b": 1})), "had the default"),
        (record(a=int) | None, record(a=limited(int, ge=0)) | None, "a has a narrower"),
    ],
)
def test_fields(old, new, expected):
    def described(annotation):
        definitions = {}
        return surface(schema_of(annotation, definitions), definitions)

    check(described(old), described(new), expected)


def test_schemas_that_hold_themselves():
    def nested(name, leaf):
        itself = {"$ref": name}
        return surface(itself, {name: {"anyOf": [{"type": "array", "items": itself}, {"enum": leaf}]}})

    check(nested("Old", [1, 2]), nested("New", [1, 2, 3]), None)
    check(nested("Old", [1, 2]), nested("New", [1]), "had the enum")


def command(flags=("--mode", "-m"), choices=Literal["a", "b"], default="a", least=1, file=None):
    app = typer.Typer(add_completion=False)

    @app.command()
    def run(
        *,
        file: Annotated[str | None, typer.Argument()] = file,
        mode: Annotated[choices, typer.Option(*flags)] = default,
        top: Annotated[int, typer.Option(min=least)] = 5,
    ):
        pass

    return {"entries": describe_command("run", typer.main.get_command(app)), "definitions": {}}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"flags": ("--way", "--mode", "-m"), "choices": Literal["a", "b", "c"], "least": 0}, None),
        ({"flags": ("--mode",)}, "-m is gone"),
        ({"choices": Literal["a"]}, "had the enum"),
        ({"default": "b"}, "had the default"),
        ({"default": ...}, "now requires --mode"),
        ({"file": ...}, "now requires argument 1"),
        ({"least": 2}, "--top has a narrower"),
    ],
)
def test_commands(changes, expected):
    check(command(), command(**changes), expected)


def json_of(*required, **types):
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {"content": {"application/json": {"schema": {"properties": properties, "required": required}}}}


VERSION = {"in": "query", "name": "version", "schema": {"type": "integer"}}
REPLY = json_of("count", count="integer")
ROUTE = {"parameters": [VERSION], "requestBody": json_of("a", a="string"), "responses": {"200": REPLY}}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"parameters": [VERSION | {"name": "top"}, VERSION], "summary": "Prose."}, None),
        ({"parameters": []}, "query version is gone"),
        ({"parameters": [VERSION | {"required": True}]}, "now requires query version"),
        ({"security": [{"Key": []}]}, "now requires Key"),
        ({"requestBody": json_of(a="string", b="string")}, None),
        ({"requestBody": json_of("a", "b", a="string", b="string")}, "now requires b"),
        ({"responses": {"200": REPLY, "202": {}}}, None),
        ({"responses": {"201": REPLY}}, "200 is gone"),
        ({"responses": {"200": {"content": {"text/csv": {}}}}}, "application/json is gone"),
        ({"responses": {"200": json_of("count", "more", count="integer", more="string")}}, None),
        ({"responses": {"200": json_of(count="integer")}}, "may now lack count"),
        ({"responses": {"200": json_of("count", count="number")}}, "count had the type"),
    ],
)
def test_routes(changes, expected):
    check(surface(describe_operation(ROUTE)), surface(describe_operation(ROUTE | changes)), expected)
