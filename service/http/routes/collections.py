"""The stored collections, and their items."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path as FilePath
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Self

from fastapi import APIRouter, Path, Query, Response
from fastapi import Body as RawBody
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, model_validator

from hdag_core import InputError, Item, Kernel
from hdag_core.errors import located, quoted
from hdag_core.formats.examples import described
from hdag_core.formats.items import ItemOptions, item_columns, read_items
from hdag_core.runtime import noting
from hdag_core.search.items import UnknownId, checked_id, new_items
from hdag_core.structures.shapes import Input
from service.execution.refusals import Refusal
from service.http.computation import Call, NoBody, TheCall, computation
from service.http.dependencies import TheServiceWithDemo
from service.http.keys import MAY_CHANGE, MAY_USE
from service.http.replies import FileReply, json_reply
from service.http.routes.models import BYTES, NameInPath
from service.http.schemas import (
    NAME_SCHEMA,
    Body,
    BodyWithKernel,
    CollectionName,
    Name,
    WithNotes,
    examples,
    notes_on,
    options_in,
    with_notes,
    with_options,
)
from service.http.sizes import SizedInput, SizedList, check_input
from service.http.sources import FileBody, in_file, in_list
from service.storage.versions import NAME_PATTERN, check_name

router = APIRouter(tags=["Collections"])

_NAMED = {"name": NAME_SCHEMA | {"examples": ["faq"]}}
_FIELD_OF_ITEM = {"inputs": "input", "ids": "id", "data": "data"}


class NewItem(Body):
    id: Name | None = Field(None, description="A known id is replaced. Left out, the item gets a fresh one.")
    input: SizedInput
    data: dict[str, Any] | None = Field(None, description="Returned with hits, and open to `where`.")


class ItemFile(with_options(FileBody, ItemOptions)):  # type: ignore[misc]
    """The text of a file that `hdag index` reads, such as a CSV table. Its other columns become data."""


class WithItems(Body):
    items: SizedList[NewItem] | None = None
    file: ItemFile | None = Field(None, description="In place of `items`.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.items is not None and self.file is not None:
            raise InputError("give either `items` or `file`", ("items",))
        return self

    @contextmanager
    def read(self, kernel: Kernel, call: Call) -> Iterator[tuple[list[Item], list[str]]]:
        """The items, and the notes on them. Inside, an error about one of the items points to it."""
        if self.file:
            options = ItemOptions(**options_in(self.file, ItemOptions))
            with located("file"), noting() as notes:
                found = read_items(self.file.content(), self.file.name, kernel, options, self.file.on_invalid)
            with in_file(found, self.file, call.service.settings):
                yield new_items(*item_columns(found)), notes
        else:
            with in_list("items", _FIELD_OF_ITEM):
                items = new_items(
                    *([getattr(i, field) for i in self.items or ()] for field in _FIELD_OF_ITEM.values())
                )
                yield items, notes_on(item.input for item in items)


class CollectionBody(WithItems, BodyWithKernel):
    model_config = examples(
        {
            "name": "faq",
            "items": [
                {"id": "pay", "input": "How do I pay my bill?", "data": {"topic": "billing"}},
                {"id": "move", "input": "How do I change my address?", "data": {"topic": "account"}},
            ],
        },
        {"name": "plays", "file": {"name": "plays.csv", "text": "id,text,year\n1,The Tempest,1611\n"}},
    )

    name: CollectionName


class ItemsBody(WithItems):
    model_config = examples({"items": [{"id": "leave", "input": "How do I close my account?"}]})


class CollectionSummary(WithNotes):
    """A damaged collection is listed with nulls, and a note that says so."""

    name: str
    kernel: dict[str, Any] | None
    items: int | None = Field(description="How many it holds.")
    bytes: int | None = Field(description="Of its file, with the index.")


class CollectionList(BaseModel):
    collections: list[CollectionSummary]


class AddedItems(WithNotes):
    ids: list[str | int]


class StoredItem(BaseModel):
    id: str | int
    input: Input
    data: dict[str, Any] | None


class ItemPage(BaseModel):
    items: list[StoredItem]
    next: int | None = Field(description="Pass it as `after` for the next page. It is null on the last.")


def _name(call: Call) -> str:
    return check_name(call.request.path_params["name"], "collection")


def _created(name: str, call: Call, notes: Sequence[str] = ()) -> Response:
    summary = with_notes([*notes, *call.notes], call.service.collections.summary(name))
    return json_reply(summary, 201, {"Location": f"/collections/{name}"})


def _item_json(item: Item) -> dict[str, Any]:
    return {"id": item.id, "input": item.input.to_json(), "data": item.data}


@contextmanager
def _item_in_path(id: str) -> Iterator[None]:
    try:
        with located("path", "id"):
            checked_id(id)
        yield
    except UnknownId as error:
        raise Refusal(404, error.detail) from None


@computation(router, "/collections", CollectionSummary, changes_models=True, may_be_job=True, status_code=201)
def create_collection(body: CollectionBody, call: TheCall) -> Any:
    """Store inputs under a kernel, for /search and /duplicates."""
    collections = call.service.collections
    if not collections.store.versions(body.name):
        with body.read(body.kernel, call) as (items, notes):
            if collections.create(body.name, body.kernel, [items], call.commit, unless_stored=True):
                return _created(body.name, call, notes)
    raise Refusal(409, f"there is a collection {body.name!r} already; add items to it, or delete it first")


@router.get("/collections", response_model=CollectionList, dependencies=MAY_USE)
def list_collections(service: TheServiceWithDemo) -> Response:
    """The summary of each collection."""
    return json_reply({"collections": list(service.collections.summaries())})


@router.get("/collections/{name}", response_model=CollectionSummary, dependencies=MAY_USE)
def describe_collection(name: NameInPath, service: TheServiceWithDemo) -> Response:
    """A collection's kernel and size."""
    return json_reply(service.collections.summary(name))


@router.delete("/collections/{name}", status_code=204, dependencies=MAY_CHANGE)
def delete_collection(
    name: Annotated[str, Path(pattern=NAME_PATTERN, examples=["titles"])], service: TheServiceWithDemo
) -> None:
    """Delete a collection with all its items."""
    service.collections.delete(name)


@computation(
    router, "/collections/{name}/items", AddedItems, changes_models=True, may_be_job=True, in_path=_NAMED
)
def add_items(body: ItemsBody, call: TheCall) -> Any:
    """Add or replace items: all of them, or none."""
    if body.items is None and body.file is None:
        raise InputError("give either `items` or `file`", ("items",))
    collections = call.service.collections
    with collections.using(_name(call)) as collection, body.read(collection.kernel, call) as (items, notes):
        collection.write([items], guard=collections.guard(call.commit))
    return with_notes(notes, {"ids": [item.id for item in items]})


@router.get("/collections/{name}/items", response_model=ItemPage, dependencies=MAY_USE)
def list_items(
    name: NameInPath,
    service: TheServiceWithDemo,
    after: Annotated[int, Query(ge=0, le=2**62, description="The `next` of the page before.")] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000, description="A page of large items has fewer.")] = 100,
) -> Response:
    """The items, in the order in which they were first added."""
    with service.capacity.admitting(), service.collections.using(name) as collection:
        items, following = collection.page(after, limit)
        return json_reply({"items": list(map(_item_json, items)), "next": following})


@router.get("/collections/{name}/items/{id:path}", response_model=StoredItem, dependencies=MAY_USE)
def describe_item(
    name: NameInPath, id: Annotated[str, Path(examples=["1"])], service: TheServiceWithDemo
) -> Response:
    """One item."""
    with service.collections.using(name) as collection, _item_in_path(id):
        return json_reply(_item_json(collection.get(id)))


@computation(
    router,
    "/collections/{name}/items/{id:path}",
    None,
    method="DELETE",
    changes_models=True,
    in_path=_NAMED | {"id": {"type": "string", "examples": ["move"]}},
    status_code=204,
)
def delete_item(body: NoBody, call: TheCall) -> Any:
    """Remove one item."""
    id = call.request.path_params["id"]
    with call.service.collections.using(_name(call)) as collection, _item_in_path(id):
        collection.write(removed=[id], guard=lambda _: call.commit())
    return Response(status_code=204)


@computation(
    router,
    "/collections/{name}/file",
    None,
    method="GET",
    may_wait=True,
    in_path=_NAMED,
    response_class=StreamingResponse,
    responses={200: {"content": {BYTES: {}}}},
)
def download_collection(body: NoBody, call: TheCall) -> Any:
    """A consistent copy, which `hdag search` and `Collection.open` read. They build its index again."""
    name, collections = _name(call), call.service.collections
    headers = {"content-type": BYTES, "content-disposition": f'attachment; filename="{name}.collection"'}
    with collections.using(name) as collection, TemporaryDirectory(prefix="hdag-") as folder:
        collection.copy(copy := FilePath(folder, name))
        return FileReply(copy, 200, headers)


@computation(
    router,
    "/collections/{name}/file",
    CollectionSummary,
    method="PUT",
    changes_models=True,
    may_be_job=True,
    in_path=_NAMED,
    status_code=201,
)
def upload_collection(body: Annotated[bytes, RawBody(media_type=BYTES)], call: TheCall) -> Any:
    """Store a collection file under the name, in place of any collection that has it."""

    def check(item: Item) -> None:
        try:
            check_input(item.input.to_json(), call.service.settings)
        except InputError as error:
            raise InputError(f"the item {quoted(item.id)}: {described(error)}") from None

    call.service.collections.upload(_name(call), body, check, call.commit)
    return _created(_name(call), call)
