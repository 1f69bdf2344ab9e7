"""Probes, metrics, and what this server offers."""

from importlib import metadata
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from hdag_core.kernels.base import KERNELS, kernel_from_spec, presets
from hdag_core.language.resources import available
from hdag_core.mappings.base import MAPPINGS
from service.execution.refusals import Refusal
from service.http.dependencies import TheService
from service.http.keys import MAY_USE
from service.http.openapi import option_schemas
from service.http.replies import json_reply
from service.metrics import exposition
from service.resources import missing_resources
from service.settings import Limits

router = APIRouter(tags=["Status"])

_NOT_READY = {
    "starting": "the engine is being compiled, which takes about a minute on a first start",
    "draining": "the server is shutting down",
    "broken": "the warm-up failed; the server's log has the cause",
}


def version() -> str:
    try:
        return metadata.version("hdag")
    except metadata.PackageNotFoundError:
        return "unknown"  # a checkout that is not installed


def is_available(preset: str) -> bool:
    return not missing_resources(kernel_from_spec(preset))


class Status(BaseModel):
    status: str


class Info(BaseModel):
    version: str
    kernels: list[str]
    mappings: list[str]
    options: dict[str, dict[str, Any]] = Field(
        description="Under kernel, mapping and similarity: each type's options, as a JSON schema."
    )
    presets: dict[str, Any]
    available_presets: list[str] = Field(description="Those whose language resources are installed.")
    resources: dict[str, Any]
    limits: Limits
    cache: str


@router.get("/livez", response_model=Status)
async def livez() -> Response:
    """The process answers."""
    return json_reply({"status": "alive"})


@router.get("/readyz", response_model=Status)
async def readyz(service: TheService) -> Response:
    """The engine is compiled. Redis has no say in this, since no answer depends on it."""
    if service.state != "ready":
        raise Refusal(503, _NOT_READY[service.state], {"Retry-After": "1"})
    return json_reply({"status": "ready"})


@router.get("/info", response_model=Info, dependencies=MAY_USE)
def info(service: TheService) -> Response:
    """The version, the kernels, mappings, presets and language resources to choose from, and the limits."""
    return json_reply(
        {
            "version": version(),
            "kernels": sorted(KERNELS.classes),
            "mappings": sorted(MAPPINGS.classes),
            "options": option_schemas(),
            "presets": dict(sorted(presets().items())),
            "available_presets": sorted(filter(is_available, presets())),
            "resources": available(),
            "limits": service.settings.model_dump(include=set(Limits.model_fields)),
            "cache": service.cache.state,
        }
    )


@router.get("/metrics", response_class=PlainTextResponse, dependencies=MAY_USE)
def metrics() -> Response:
    """For Prometheus."""
    return Response(exposition(), media_type=CONTENT_TYPE_LATEST)
