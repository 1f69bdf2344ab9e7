"""What the OpenAPI document says beyond the routes' own schemas."""

from typing import Any

from hdag_core.kernels.base import KERNELS
from hdag_core.kernels.similarities.base import SIMILARITIES
from hdag_core.mappings.base import MAPPINGS
from service.http.problems import MEDIA_TYPE, Problem


def option_schemas() -> dict[str, dict[str, Any]]:
    """For kernels, mappings and similarities: the schema of each type."""
    return {registry.noun: registry.schemas() for registry in (KERNELS, MAPPINGS, SIMILARITIES)}


def completed(document: dict[str, Any]) -> dict[str, Any]:
    return _with_options(_with_problems(document))


def _with_options(document: dict[str, Any]) -> dict[str, Any]:
    """With a schema such as `kernel.hdag` for each type, which each field for a kernel refers to."""
    options = option_schemas()
    schemas = {f"{kind}.{name}": schema for kind, types in options.items() for name, schema in types.items()}

    def linked(part: Any) -> Any:
        if not isinstance(part, dict):
            return list(map(linked, part)) if isinstance(part, list) else part
        copy = {key: linked(value) for key, value in part.items()}
        if kind := copy.pop("x-spec", None):
            copy["anyOf"] += [{"$ref": f"#/components/schemas/{kind}.{name}"} for name in options[kind]]
        return copy

    # Kernels inside kernels stay unlinked: tools that make examples from a schema get lost in such circles.
    document["components"]["schemas"] = linked(document["components"]["schemas"]) | schemas
    return document


def _with_problems(document: dict[str, Any]) -> dict[str, Any]:
    """The OpenAPI document with our errors in place of FastAPI's."""
    schemas = document["components"]["schemas"]
    schemas["Problem"] = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    schemas.update(schemas["Problem"].pop("$defs"))
    for name in ("HTTPValidationError", "ValidationError"):
        schemas.pop(name, None)
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path in document["paths"].values():
        for operation in path.values():
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = {"description": "An error", "content": content}
    return document
