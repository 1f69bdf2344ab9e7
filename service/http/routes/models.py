"""The stored models."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path as FilePath
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from hdag_core import Model
from hdag_core.formats.models import open_model
from service.http.computation import Call, TheCall, computation
from service.http.dependencies import TheServiceWithDemo
from service.http.keys import MAY_CHANGE, MAY_USE
from service.http.replies import FileReply, json_reply
from service.http.schemas import NAME_SCHEMA, WithNotes
from service.storage.versions import NAME_PATTERN, NotStored, check_name

router = APIRouter(tags=["Models"])

BYTES = "application/octet-stream"
NameInPath = Annotated[str, Path(pattern=NAME_PATTERN, examples=["demo"])]
VersionInQuery = Annotated[int | None, Query(ge=1, le=2**31)]


class ModelSummary(WithNotes):
    name: str
    version: int
    versions: list[int]
    task: str
    classes: list[str] | list[int]
    kernel: dict[str, Any]
    examples: int | None = Field(description="How many it was trained on.")
    support: int = Field(description="How many of them it keeps.")
    training: dict[str, Any] = Field(description="How it was made.")
    created: datetime
    bytes: int


class ModelList(BaseModel):
    models: list[ModelSummary]


def created(name: str, model: Model, call: Call) -> Response:
    summary = call.service.models.add(name, model, call.commit)
    assert summary
    return json_reply(summary, 201, {"Location": f"/models/{name}?version={summary['version']}"})


@router.get("/models", response_model=ModelList, dependencies=MAY_USE)
def list_models(service: TheServiceWithDemo) -> Response:
    """The newest version of each model."""
    summaries = []
    for name in service.models.store.names():
        with suppress(NotStored):  # deleted meanwhile
            summaries.append(service.models.summary(name))
    return json_reply({"models": summaries})


@router.get("/models/{name}", response_model=ModelSummary, dependencies=MAY_USE)
def describe_model(name: NameInPath, service: TheServiceWithDemo, version: VersionInQuery = None) -> Response:
    """One version of a model, by default the newest."""
    return json_reply(service.models.summary(name, version))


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
)
def upload_model(body: Annotated[bytes, Body(media_type=BYTES)], call: TheCall) -> Any:
    """Store a model file, of hdag or of SVM-light-TK, as the next version of the name."""
    name = check_name(call.request.path_params["name"])
    return created(name, open_model(body), call)
