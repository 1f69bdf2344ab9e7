"""Kernel values, matrices, and what a mapping makes of an input."""

import io
import json
from typing import Any

import numpy as np
from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, ValidationInfo, model_validator

from hdag_core import InputError
from hdag_core.engine.arrays import Floats
from hdag_core.engine.batch import matrix
from hdag_core.engine.combined import Normalized
from hdag_core.mappings.base import Mappings, apply_all
from hdag_core.matrices import in_memory
from hdag_core.runtime import announce, report, spans
from hdag_core.structures.base import Count
from hdag_core.structures.shapes import Input
from service.execution.dispatch import leave_event_loop
from service.http.computation import TheCall, computation
from service.http.preferences import acceptance
from service.http.replies import Reply, to_json
from service.http.schemas import Body, BodyWithKernel, WithNotes, examples, notes_on, with_notes
from service.http.sizes import SizedInput, SizedList, check
from service.settings import Limits

router = APIRouter(tags=["Kernels"])

NPY = "application/x-npy"
CELLS_AT_ONCE = 50_000  # orjson holds the GIL


def noun_phrase(adjective: str) -> dict[str, Any]:
    return {
        "nodes": [
            {"id": 1, "attributes": [adjective, "JJ"]},
            {"id": 2, "attributes": ["minister", "NN"]},
            {"id": 3, "attributes": ["NP"], "contains": [1, 2]},
        ],
        "edges": [[1, 2]],
    }


class KernelBody(BodyWithKernel):
    model_config = examples(
        {"a": noun_phrase("prime"), "b": noun_phrase("foreign")},
        {"a": "Who wrote Hamlet?", "b": "Who wrote Faust?", "kernel": {"type": "hdag", "max_size": 2}},
    )

    a: SizedInput
    b: SizedInput


class KernelReply(WithNotes):
    value: float
    raw: float = Field(description="The value before the outermost normalisation.")


@computation(router, "/kernel", KernelReply)
def kernel(body: KernelBody, call: TheCall) -> Any:
    """How alike two inputs are."""
    call.use(body.kernel)
    a, b = body.kernel.read_one(body.a, "a"), body.kernel.read_one(body.b, "b")
    if isinstance(a, Normalized) and isinstance(b, Normalized):
        values = matrix(a.raw, b.raw)
        raw = values[0, 0]
        a.scale(values, b)
        value = values[0, 0]
    else:
        value = raw = matrix(a, b)[0, 0]
        if body.kernel.normalize:  # each member of a view was, on its own
            raw = np.float64(body.kernel.model_copy(update={"normalize": False})(body.a, body.b))
    return with_notes(body.kernel.all_notes() + notes_on([body.a, body.b]), {"value": value, "raw": raw})


class GramBody(BodyWithKernel):
    model_config = examples(
        {"rows": ["Who wrote Hamlet?", "Who wrote Faust?", "Where is Weimar?"]},
        {"rows": ["Who wrote Hamlet?"], "columns": ["Where is Weimar?", "Who wrote Faust?"], "top_k": 1},
    )

    rows: SizedList[SizedInput]
    columns: SizedList[SizedInput] | None = Field(None, description="Left out, they are the rows.")
    top_k: Count | None = Field(None, description="Give only each row's largest values.")

    @model_validator(mode="before")
    @classmethod
    def _refuse_early(cls, fields: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """Validating that many inputs would take seconds."""
        rows, columns, top_k = fields.get("rows"), fields.get("columns"), fields.get("top_k")
        if info.context and isinstance(rows, list) and top_k is None:
            _check_cells(info.context, len(rows) * len(columns if isinstance(columns, list) else rows))
        return fields


def _check_cells(limits: Limits, cells: int) -> None:
    check(limits, "values to return (top_k gives fewer)", cells, "max_cells", ("rows",))


class Neighbor(BaseModel):
    index: int
    value: float


class GramReply(WithNotes):
    matrix: list[list[float]] = Field([], description="Without `top_k`.")
    neighbors: list[list[Neighbor]] = Field([], description="With `top_k`.")


@computation(router, "/gram", GramReply, may_be_job=True, responses={200: {"content": {NPY: {}}}})
def gram(body: GramBody, call: TheCall) -> Any:
    """Each row's value with each column. `Accept: application/x-npy` gives NumPy's format."""
    call.use(body.kernel)
    as_npy = _wants_npy(call.request, body)
    width = len(body.rows if body.columns is None else body.columns)
    cells = len(body.rows) * min(width, body.top_k or width)
    _check_cells(call.service.settings, cells)
    seconds, memory = (1e-9, 8) if as_npy else (6e-7, 110) if body.top_k else (5e-8, 45)
    announce("writing the reply", seconds * cells, memory * cells)
    if scheduler := call.service.settings.scheduler_for(len(body.rows) * width):
        leave_event_loop()
    sides = body.kernel, body.rows, body.columns
    notes = body.kernel.all_notes() + notes_on([*body.rows, *(body.columns or ())])
    if body.top_k:
        indexes, values = in_memory.neighbors(*sides, top_k=body.top_k, scheduler=scheduler)
        return _in_blocks(notes + call.notes, "neighbors", values, indexes)
    values = in_memory.gram(*sides, scheduler=scheduler)
    if not as_npy:
        return _in_blocks(notes + call.notes, "matrix", values)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(values))
    headers = {"X-Notes": json.dumps(notes + call.notes)} if notes or call.notes else None
    return Reply(b"".join([header.getvalue(), values.ravel().data]), headers=headers, media_type=NPY)


def _wants_npy(request: Request, body: GramBody) -> bool:
    """JSON is for a client that leaves the choice to us, or takes neither."""
    as_npy = acceptance(request, NPY)
    if not as_npy.weight > 0:
        return False
    as_json = acceptance(request, "application/json")
    if body.top_k and not as_json.weight > 0:
        raise InputError(f"neighbours come as JSON; leave out top_k, or the header Accept: {NPY}", ("top_k",))
    return not body.top_k and (as_npy.weight, as_npy.by_name) > (as_json.weight, False)


def _in_blocks(notes: list[str], name: str, values: Floats, indexes: np.ndarray | None = None) -> Reply:
    """JSON written a block of rows at a time, so that other threads get their turn."""
    pieces = []
    for start, stop in spans(len(values), max(1, CELLS_AT_ONCE // max(1, values.shape[1]))):
        report("writing the reply", start, len(values))
        block: object = values[start:stop]
        if indexes is not None:
            block = [
                [{"index": index, "value": value} for index, value in zip(*row, strict=True)]
                for row in zip(indexes[start:stop].tolist(), values[start:stop].tolist(), strict=True)
            ]
        pieces += [b"," if start else b"", to_json(block)[1:-1]]
    opening, closing = to_json(with_notes(notes, {name: []})).split(b"[]", 1)
    return Reply(b"".join([opening, b"[", *pieces, b"]", closing]), media_type="application/json")


class TransformBody(Body):
    model_config = examples(
        {
            "input": {
                "proposition": {
                    "tree": "(S (N Paul) (VP (V delivers) (NP (D a) (N talk))))",
                    "predicate": 1,
                    "arguments": [[0, 1], [2, 4]],
                    "target": 1,
                }
            },
            "map": {"type": "paf", "mark": "node"},
        }
    )

    input: SizedInput
    map: Mappings


class TransformReply(BaseModel):
    input: Input


@computation(router, "/transform", TransformReply)
def transform(body: TransformBody, call: TheCall) -> Any:
    """An input as a kernel with this `map` would see it."""
    call.use(*body.map)
    try:
        return {"input": apply_all(body.map, [body.input])[0].to_json()}
    except InputError as error:
        error.location = ("input", *error.location[1:])
        raise
