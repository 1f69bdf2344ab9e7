"""Searching a stored collection."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BaseModel, Field, StrictBool

from hdag_core.runtime import announce
from hdag_core.search.collection import TOP_K
from hdag_core.structures.base import Count, Number
from hdag_core.structures.shapes import Input
from service.explanations import hit_json
from service.http.computation import TheCall, computation
from service.http.routes.explain import ExplainReply
from service.http.schemas import (
    Body,
    CollectionName,
    MinSize,
    Name,
    WithNotes,
    examples,
    notes_on,
    with_notes,
)
from service.http.sizes import SizedInput, SizedList, check

router = APIRouter(tags=["Collections"])


class Filtered(Body):
    collection: CollectionName
    where: dict[str, Any] | None = Field(
        None,
        description='For a key of the data: a value, a list of values, or {"min": ..., "max": ...}.',
    )


class SearchBody(Filtered):
    model_config = examples(
        {"collection": "demo", "inputs": ["Who wrote Hamlet?"], "top_k": 3},
        {
            "collection": "demo",
            "ids": [1],
            "where": {"label": ["person", "place"]},
            "top_k": 1,
            "explain": True,
        },
    )

    inputs: SizedList[SizedInput] | None = None
    ids: SizedList[Name] | None = Field(
        None, description="Stored items as the queries, in place of `inputs`."
    )
    top_k: Count = Field(TOP_K, description="The most hits for one query.")
    min_value: Number | None = Field(None, description="The least value of a hit, which is always above 0.")
    explain: StrictBool = Field(False, description="Also give what each hit shares with its query.")
    min_size: MinSize = 1
    with_input: StrictBool = Field(False, description="Also give each hit's input.")


class FoundItem(BaseModel):
    id: str | int
    value: float
    data: dict[str, Any] | None
    input: Input | None = Field(None, description="With `with_input`.")
    explanation: ExplainReply | None = Field(None, description="With `explain`. Its side `a` is the query.")


class SearchReply(WithNotes):
    results: list[list[FoundItem]] = Field(description="For each query, best first.")


@computation(router, "/search", SearchReply, may_be_job=True, may_wait=True)
def search(body: SearchBody, call: TheCall) -> Any:
    """The stored items that are most like each query."""
    with call.service.collections.searching(body.collection) as collection:
        hits = len(body.inputs or body.ids or ()) * min(body.top_k, len(collection))
        check(
            call.service.settings, "hits to return (a lower top_k gives fewer)", hits, "max_pairs", ("top_k",)
        )
        results = collection.search(**{name: value for name, value in body if name != "collection"})
    announce("writing the reply", 2e-6 * hits, 500.0 * hits)
    return with_notes(
        notes_on(body.inputs or ()), {"results": [list(map(hit_json, found)) for found in results]}
    )


class DuplicatesBody(Filtered):
    model_config = examples({"collection": "demo", "min_value": 0.5})

    min_value: Annotated[Number, Field(gt=0, description="The least value of a pair.")]


class FoundPair(BaseModel):
    a: str | int = Field(description="The one that was added first.")
    b: str | int
    value: float


class DuplicatesReply(BaseModel):
    pairs: list[FoundPair] = Field(description="From the highest value down.")
    groups: list[list[str | int]] = Field(description="The sets of ids that pairs connect.")


@computation(router, "/duplicates", DuplicatesReply, may_be_job=True, may_wait=True)
def duplicates(body: DuplicatesBody, call: TheCall) -> Any:
    """The pairs of stored items whose value reaches `min_value`."""
    settings = call.service.settings
    with call.service.collections.searching(body.collection) as collection:
        scheduler = settings.scheduler_for(len(collection) ** 2)
        pairs = collection.duplicates(
            body.min_value, where=body.where, max_pairs=settings.max_pairs, scheduler=scheduler
        )
    # An id may be long, and comes again in each of its pairs. JSON is written to a buffer that doubles.
    id_bytes = sum(len(f"{pair.a}{pair.b}".encode()) for pair in pairs)
    announce("writing the reply", 1e-6 * len(pairs), 2.0 * id_bytes)
    return {"pairs": list(pairs), "groups": pairs.groups}
