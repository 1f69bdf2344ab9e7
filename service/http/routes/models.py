"""The stored models."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path as FilePath
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from hdag_core import InputError, Model
from hdag_core.errors import quoted
from hdag_core.formats.models import open_model
from hdag_core.structures.base import Count
from service.http import schemas
from service.http.computation import Call, TheCall, computation
from service.http.dependencies import TheServiceWithDemo
from service.http.keys import MAY_CHANGE, MAY_USE
from service.http.replies import FileReply, json_reply
from service.http.schemas import NAME_SCHEMA, WithNotes
from service.storage.versions import NAME_PATTERN, NotStored, check_name

router = APIRouter(tags=["Models"])

PROMOTE = "False stores the version without making it the one that answers by default."
BYTES = "application/octet-stream"
NameInPath = Annotated[str, Path(pattern=NAME_PATTERN, examples=["demo"])]
VersionInQuery = Annotated[int | None, Query(ge=1, le=2**31)]


class ModelSummary(WithNotes):
    name: str
    version: int
    versions: list[int]
    default: int | None = Field(description="The version that answers a call that names none.")
    task: str
    classes: list[str] | list[int]
    kernel: dict[str, Any]
    examples: int | None = Field(description="How many it was trained on.")
    support: int = Field(description="How many of them it keeps.")
    training: dict[str, Any] = Field(description="How it was made.")
    quality: dict[str, Any] = Field({}, description="On held-out examples, if that was measured.")
    created: datetime
    bytes: int


class ModelList(BaseModel):
    models: list[ModelSummary]


def created(name: str, model: Model, call: Call, promote: bool) -> Response:
    summary = call.service.models.add(name, model, call.commit, promote=promote)
    assert summary
    return json_reply(summary, 201, {"Location": f"/models/{name}?version={summary['version']}"})


@router.get("/models", response_model=ModelList, dependencies=MAY_USE)
def list_models(service: TheServiceWithDemo) -> Response:
    """The default version of each model or, where none is promoted, the newest."""
    summaries, store = [], service.models.store
    for name in store.names():
        with suppress(NotStored):  # deleted meanwhile
            summaries.append(
                service.models.summary(name, store.default(name) or max(store.versions(name), default=None))
            )
    return json_reply({"models": summaries})


@router.get("/models/{name}", response_model=ModelSummary, dependencies=MAY_USE)
def describe_model(name: NameInPath, service: TheServiceWithDemo, version: VersionInQuery = None) -> Response:
    """One version of a model, or else its default one."""
    return json_reply(service.models.summary(name, version))


class DefaultBody(schemas.Body):
    model_config = schemas.examples({"version": 1})

    version: Count


@computation(
    router,
    "/models/{name}/default",
    ModelSummary,
    method="PUT",
    changes_models=True,
    in_path={"name": NAME_SCHEMA | {"examples": ["demo"]}},
)
def promote_model(body: DefaultBody, call: TheCall) -> Any:
    """Make a version the one that answers calls without a `version`. An older one rolls back."""
    name, models = check_name(call.request.path_params["name"]), call.service.models
    models.get(name, body.version)  # one that cannot be served is refused
    call.commit()
    models.store.promote(name, body.version)
    return models.summary(name, body.version)


@router.delete("/models/{name}", status_code=204, dependencies=MAY_CHANGE)
def delete_model(
    name: Annotated[str, Path(pattern=NAME_PATTERN, examples=["stars"])],
    service: TheServiceWithDemo,
    version: VersionInQuery = None,
) -> None:
    """Delete one version, by default all. Their numbers are never given again."""
    service.models.delete(name, version)


@router.get(
    "/models/{name}/file",
    response_class=StreamingResponse,
    responses={200: {"content": {BYTES: {}}}},
    dependencies=MAY_USE,
)
def download_model(name: NameInPath, service: TheServiceWithDemo, version: VersionInQuery = None) -> Response:
    """The model's file, which `hdag classify` and `Model.load` read."""
    store = service.models.store
    version, _ = store.find(name, version)
    headers = {"content-type": BYTES, "content-disposition": f'attachment; filename="{name}-{version}.hdag"'}
    try:
        return FileReply(FilePath(store.path(name, version)), 200, headers)
    except FileNotFoundError:
        raise store.unknown(name, version) from None


@computation(
    router,
    "/models/{name}/file",
    ModelSummary,
    method="PUT",
    changes_models=True,
    status_code=201,
    in_path={"name": NAME_SCHEMA},
    in_query={"promote": {"type": "boolean", "default": True, "description": PROMOTE}},
)
def upload_model(body: Annotated[bytes, Body(media_type=BYTES)], call: TheCall) -> Any:
    """Store a model file, of hdag or of SVM-light-TK, as the next version of the name."""
    name = check_name(call.request.path_params["name"])
    query = call.request.query_params
    for key, value in query.multi_items():
        if key.lower().startswith("promo") and (key != "promote" or value.lower() not in ("true", "false")):
            raise InputError(
                f"expected promote=true or promote=false, and found {quoted(f'{key}={value}')}",
                ("query", key),
            )
    return created(name, open_model(body), call, "false" not in map(str.lower, query.getlist("promote")))
