"""The public surface as plain JSON. To write a release's snapshot, run this at the released commit:

    python -m tests.released.surface tests/data/released/COMMIT.json

Functions, commands and routes are all described in the words of JSON Schema, so that one comparison
serves them all. A `$ref` is a key of `definitions`, whose names are no part of the surface.
"""

import dataclasses
import inspect
import io
import json
import re
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import get_args

import typer
from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

import hdag_core
import hdag_core.sklearn
from hdag_core.formats.svmlight.flags import FLAGS, parse_arguments
from hdag_core.kernels.base import KERNELS
from hdag_core.kernels.similarities.base import SIMILARITIES
from hdag_core.mappings.base import MAPPINGS
from service import cli
from service.settings import Settings
from tests.support.servers import Server

MODULES = (hdag_core, hdag_core.sklearn)
OPERATORS = {"__call__", "__add__", "__radd__", "__mul__", "__rmul__", "__pow__"}
# Members for the library's own use, in these classes and their subclasses.
INTERNAL = {
    "Spec": "walk resources",
    "Kernel": "encode read read_members read_one read_sides fit_parts summands factors",
    "Model": "prepare listed_kernel support_kernel support_batch weights listed_terms calibration",
    "Combination": "plain",
    "TreeKernel": "forest",
    "VectorKernel": "inner_products",
    "Similarity": "embed words",
    "Structure": "digest",
    "Conllu": "sentences decoded",
    "Graph": "weighted_edges ordered packed",
    "Predication": "sentence spans argument_nodes target_node roles",
    "Text": "analyses decoded token_spans as_tokens",
    "Tokens": "attributes as_graph",
    "Tree": "children leaves as_graph",
    "Views": "members listed_names",
    "DataFileError": "in_file",
}
# The flags of svm-learn are checked by functions, so their ranges are found by trying values.
SVM_LEARN_VALUES = "-1 0 0.001 0.5 1 2 3 4 5 6 1000 1e12 1e13 A R S T V + * c r"


def describe_surface(openapi):
    definitions = {
        f"#/components/schemas/{name}": plain(schema)
        for name, schema in openapi["components"]["schemas"].items()
    }
    return {
        "entries": {
            **describe_library(definitions),
            **describe_registries(definitions),
            **describe_command("hdag", load_commands()),
            "flags of hdag serve": {"names": serve_flags()},
            "flags of hdag svm-learn": {"properties": {f"-{name}": svm_learn_flag(name) for name in FLAGS}},
            "settings": schema_of(Settings, definitions) | {"prefix": Settings.model_config["env_prefix"]},
            **describe_routes(openapi),
        },
        "presets": {name: hdag_core.kernel_from_spec(name).model_dump(mode="json") for name in presets()},
        "definitions": dict(sorted(definitions.items())),
    }


# Schemas


class SchemaWithAllDefaults(GenerateJsonSchema):
    def get_default_value(self, schema):
        factory = schema.get("default_factory")
        default = factory() if factory else super().get_default_value(schema)
        if isinstance(default, BaseModel):  # in full, it would change whenever its class gained an option
            return {"type": default.type, **default.model_dump(mode="json", exclude_defaults=True)}
        return default


def schema_of(annotation, definitions):
    schema = TypeAdapter(annotation).json_schema(schema_generator=SchemaWithAllDefaults)
    definitions |= {f"#/$defs/{name}": plain(part) for name, part in schema.pop("$defs", {}).items()}
    return plain(schema)


def plain(schema):
    """A JSON schema without its prose, and with one spelling for each thing that has several."""
    result = {}
    for key, value in schema.items():
        match key, value:
            case ("title" | "description" | "examples" | "deprecated", _) | ("minLength", 0):
                pass
            case "properties", _:
                result[key] = {name: plain(part) for name, part in value.items()}
            case "anyOf" | "oneOf", _:
                result["anyOf"] = [plain(part) for part in value]
            case "type", list():
                result["anyOf"] = [{"type": name} for name in value]
            case "prefixItems", _:
                result[key] = {f"item {index}": plain(part) for index, part in enumerate(value)}
            case "additionalProperties", False:
                result["closed"] = True
            case "items" | "additionalProperties" | "propertyNames", _:
                if value is not True and plain(value):
                    result[key] = plain(value)
            case "const", _:
                result["enum"] = [value]
            case "gt", _:  # Pydantic's word for it, on sizes in bytes
                result["exclusiveMinimum"] = value
            case _:
                result[key] = value
    return result


# The library


def is_ours(cls):
    return inspect.isclass(cls) and cls.__module__.partition(".")[0] == "hdag_core"


def exported():
    return {name: getattr(module, name) for module in MODULES for name in module.__all__}


def describe_library(definitions):
    entries = {f"module {module.__name__}": {"names": sorted(module.__all__)} for module in MODULES}
    for name, value in sorted((reachable_classes() | exported()).items()):
        if inspect.isclass(value):
            entries[f"class {name}"] = describe_class(value, definitions)
        else:
            entries[f"function {name}"] = describe_parameters(parameters_of(value))
    return entries


def parameters_of(function):
    parameters = list(inspect.signature(function).parameters.values())
    if function is hdag_core.read_examples and parameters[-1].kind is inspect.Parameter.VAR_KEYWORD:
        parameters[-1:] = inspect.signature(inspect.getmodule(function).ReadOptions).parameters.values()
    return [parameter for parameter in parameters if parameter.name != "self"]


def describe_parameters(parameters):
    described = {"positional": [], "required": [], "properties": {}}
    for index, parameter in enumerate(parameters):
        # What a caller cannot give by name goes by its place.
        unnamed = {
            parameter.POSITIONAL_ONLY: f"argument {index + 1}",
            parameter.VAR_POSITIONAL: "*",
            parameter.VAR_KEYWORD: "**",
        }
        name = unnamed.get(parameter.kind, parameter.name)
        has_default = parameter.default is not parameter.empty
        described["properties"][name] = {"default": as_json(parameter.default)} if has_default else {}
        if parameter.kind < parameter.KEYWORD_ONLY:
            described["positional"].append(name)
        if not has_default and name not in ("*", "**"):
            described["required"].append(name)
    return described


def as_json(value):
    return json.loads(json.dumps(value, default=repr))


def describe_class(cls, definitions):
    public = exported().values()
    bases = [base for own in cls.__mro__ if is_ours(own) for base in own.__bases__ if base is not object]
    described = {
        "bases": sorted({base.__name__ for base in bases if base in public or not is_ours(base)}),
        "attributes": sorted(attributes_of(cls)),
        "methods": {},
    }
    for name, method in methods_of(cls).items():
        # Kernels inherit most of their methods, which are written out once.
        reference = f"{method.__qualname__.rpartition('.')[0]}.{name}"
        definitions[reference] = describe_parameters(parameters_of(method))
        described["methods"][name] = {"$ref": reference}
    if cls in public and issubclass(cls, BaseModel):
        described["constructor"] = shared_schema_of(cls, definitions)
    # Only `train` and `load` make a Model.
    elif cls in public and cls is not hdag_core.Model and inspect.isfunction(cls.__init__):
        described["constructor"] = describe_parameters(parameters_of(cls.__init__))
    return described


def shared_schema_of(cls, definitions):
    reference, schema = f"{cls.__name__}()", schema_of(cls, definitions)
    assert definitions.setdefault(reference, schema) == schema, f"two classes are named {cls.__name__}"
    return {"$ref": reference}


def is_public(cls, name):
    if any(name in INTERNAL.get(base.__name__, "").split() for base in cls.__mro__):
        return False
    generated_by_sklearn = re.fullmatch(r"set_\w+_request", name)
    return name in OPERATORS or not (name.startswith("_") or generated_by_sklearn)


def members_of(cls):
    names = {name for own in cls.__mro__ if is_ours(own) for name in vars(own)}
    return {name: getattr(cls, name) for name in sorted(names) if is_public(cls, name)}


def methods_of(cls):
    members = members_of(cls).items()
    return {name: value for name, value in members if inspect.isfunction(value) or inspect.ismethod(value)}


def attributes_of(cls):
    """What can be read from an instance, with its annotation."""
    if issubclass(cls, BaseException):
        found = dict.fromkeys(vars(cls("a message")))
    elif issubclass(cls, BaseModel):
        found = {name: field.annotation for name, field in cls.model_fields.items()}
    else:
        found = annotated_fields(cls) if has_fields(cls) else {}
    for name, member in members_of(cls).items():
        if isinstance(member, property | cached_property):
            found[name] = None
    return {name: annotation for name, annotation in found.items() if is_public(cls, name)}


def annotated_fields(cls):
    return {name: kind for own in cls.__mro__[::-1] for name, kind in inspect.get_annotations(own).items()}


def has_fields(cls):
    return dataclasses.is_dataclass(cls) or issubclass(cls, BaseModel | tuple)


def reachable_classes():
    """The records and errors that annotations lead to from the exported names, wherever they are defined."""
    found, pending = {}, list(exported().values())
    while pending:
        value = pending.pop()
        if inspect.isroutine(value):
            pending += inspect.get_annotations(value).values()
        elif not is_ours(value):
            pending += value if isinstance(value, list) else get_args(value)
        elif value not in found.values():
            found[value.__name__] = value
            pending += [*attributes_of(value).values(), *methods_of(value).values()]
    return {name: cls for name, cls in found.items() if has_fields(cls) or issubclass(cls, BaseException)}


def describe_registries(definitions):
    return {
        f"{noun} {name}": shared_schema_of(cls, definitions)
        for noun, registry in {"kernel": KERNELS, "mapping": MAPPINGS, "similarity": SIMILARITIES}.items()
        for name, cls in sorted(registry.classes.items())
        if is_ours(cls)  # not those of tests or plugins
    }


def presets():
    names = [file.name for file in (files("hdag_core") / "presets").iterdir()]
    return sorted(name.removesuffix(".json") for name in names if name.endswith(".json"))


# The command


def help_of(*command):
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        cli.main([*command, "--help"])
    return printed.getvalue()


def load_commands():
    for name in cli.COMMANDS:
        help_of(name)  # a command is added when it first runs
    return typer.main.get_command(cli.app)


def describe_command(name, command):
    described = {"required": [], "properties": {}}
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        spellings = [*parameter.opts, *parameter.secondary_opts]
        if parameter in arguments:
            spellings = [f"argument {arguments.index(parameter) + 1}"]
        described["properties"] |= dict.fromkeys(spellings, describe_command_parameter(parameter))
        if parameter.required:
            described["required"].append(max(spellings, key=len))
    for spelling in command.context_settings.get("help_option_names", ()):
        described["properties"][spelling] = {}
    entries = {f"command {name}": described}
    for word, subcommand in sorted(getattr(command, "commands", {}).items()):
        entries |= describe_command(f"{name} {word}", subcommand)
    return entries


def describe_command_parameter(parameter):
    definitions = {}
    described = schema_of(parameter.type_descriptor.annotation, definitions)
    assert not definitions, f"the choices of {parameter.name} would not be pinned"
    described.pop("format", None)  # a path is typed like any other string
    bounds = {"minimum": parameter.min, "maximum": parameter.max}
    described |= {key: bound for key, bound in bounds.items() if bound is not None}
    return described if parameter.required else described | {"default": as_json(parameter.default)}


def serve_flags():
    """They are not Typer's: the settings parse them."""
    listed = " ".join(re.findall(r"^  (-\S+(?: \S+)*)", help_of("serve"), re.MULTILINE))
    return sorted(re.findall(r"(?<!\S)--?[\w-]+", listed))


def svm_learn_flag(letter):
    accepted = []
    for value in SVM_LEARN_VALUES.split():
        with suppress(hdag_core.InputError):
            parse_arguments([f"-{letter}", value])
            accepted.append(value)
    return {"default": FLAGS[letter].default, "enum": accepted}


# The service


def served_openapi(folder):
    with Server(folder) as server:
        return server.client.get("/openapi.json").raise_for_status().json()


def describe_routes(openapi):
    return {
        f"{method.upper()} {path}": describe_operation(operation)
        for path, operations in sorted(openapi["paths"].items())
        for method, operation in operations.items()
    }


def describe_operation(operation):
    described = {"required": [], "properties": {}}
    for parameter in operation.get("parameters", ()):
        name = f"{parameter['in']} {parameter['name']}"
        described["properties"][name] = plain(parameter["schema"])
        if parameter.get("required"):
            described["required"].append(name)
    if body := operation.get("requestBody"):
        described["properties"]["body"] = describe_content(body)
        if body.get("required"):
            described["required"].append("body")
    for scheme in [name for way in operation.get("security", ()) for name in way]:
        described["properties"][scheme] = {}
        described["required"].append(scheme)
    replies = {status: describe_content(reply) for status, reply in operation["responses"].items()}
    return described | {"replies": replies}


def describe_content(message):
    content = message.get("content", {})
    return {"content": {media_type: plain(form.get("schema", {})) for media_type, form in content.items()}}


def formatted(value, indent=""):
    """JSON with short objects on one line, so that it can be read and compared."""
    line = json.dumps(value)
    if len(line) <= 200 or not isinstance(value, dict):
        return line
    inner = indent + " "
    lines = [f"{inner}{json.dumps(key)}: {formatted(part, inner)}" for key, part in value.items()]
    return "{\n" + ",\n".join(lines) + "}"


if __name__ == "__main__":
    [snapshot] = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        surface = describe_surface(served_openapi(Path(scratch)))
    with Path(snapshot).open("x") as file:  # a release's snapshot is never rewritten
        file.write(formatted(surface) + "\n")
