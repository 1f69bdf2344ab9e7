"""Why two inputs are alike, and what a model has learned."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field, StrictBool

import hdag_core
from hdag_core import InputError, Kernel
from hdag_core.explaining.evidence import MOST_STRONGEST
from service.execution.dispatch import leave_event_loop
from service.explanations import explanation_json, strongest_json
from service.http.computation import Call, TheCall, computation
from service.http.explanation_schemas import ClassFeatures, FeatureReply, TermReply
from service.http.routes.compare import KernelBody
from service.http.routes.predictions import ModelBody, ModelReply
from service.http.schemas import CollectionName, MinSize, WithNotes, examples, notes_on, with_notes

router = APIRouter(tags=["Explanations"])


class ExplainBody(KernelBody):
    top: Annotated[int, Field(strict=True, ge=0, le=10_000)] = 20
    min_size: MinSize = 1
    draw: StrictBool = Field(False, description="Also give each term's inputs as nodes and edges.")
    shares: StrictBool = Field(False, description="Also give each node's part of each term's share.")
    collection: CollectionName | None = Field(None, description="Use its kernel, in place of `kernel`.")


class ExplainReply(WithNotes):
    """The contributions and `rest` add up to `value`, and so do the terms' shares."""

    value: float
    features: list[FeatureReply]
    rest: float
    terms: list[TermReply]


@computation(router, "/explain", ExplainReply)
def explain(body: ExplainBody, call: TheCall) -> Any:
    """The shared substructures behind a similarity, largest first."""
    kernel = _kernel(body, call)
    why = hdag_core.explain(body.a, body.b, kernel, body.top, body.min_size, body.shares)
    return with_notes(kernel.all_notes() + notes_on([body.a, body.b]), explanation_json(why, body.draw))


def _kernel(body: ExplainBody, call: Call) -> Kernel:
    if body.collection is None:
        call.use(body.kernel)
        return body.kernel
    if "kernel" in body.model_fields_set:
        raise InputError("a collection has its own kernel; give one of the two", ("kernel",))
    leave_event_loop()
    with call.service.collections.using(body.collection) as collection:
        return collection.kernel


class InspectBody(ModelBody):
    model_config = examples({"model": "demo", "top": 5})

    top: Annotated[int, Field(strict=True, ge=0, le=MOST_STRONGEST)] = 10
    min_size: MinSize = 1


class InspectReply(ModelReply):
    classes: list[ClassFeatures]


@computation(router, "/inspect", InspectReply)
def inspect(body: InspectBody, call: TheCall) -> Any:
    """The features that speak most for each of a model's classes."""
    model, version = call.service.models.get(body.model, body.version)
    return {
        "model": body.model,
        "version": version,
        "classes": strongest_json(model, body.top, body.min_size),
    }
