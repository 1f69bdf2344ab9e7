"""Routes about a whole data file: how it is read, and a model's answers for it."""

import json
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from hdag_core import Example, InputError, LimitError
from hdag_core.errors import located
from hdag_core.formats.examples import ReadOptions
from hdag_core.formats.preview import table_top
from hdag_core.formats.reading import examples_in
from hdag_core.learning.tasks.base import task_named
from hdag_core.runtime import announce
from service.answer_tables import answer_table
from service.answers import AnswerOptions, answers_json
from service.http.computation import TheCall, computation
from service.http.labelled import DataFile
from service.http.replies import Reply
from service.http.routes.predictions import ModelBody
from service.http.schemas import Body, WithNotes, examples, options_in, with_options
from service.http.sources import in_file
from service.http.wording import with_fields

router = APIRouter(tags=["Files"])

SHOWN, WIDEST, LONGEST = 5, 100, 200  # examples, columns, and characters of a cell
CSV = "text/csv"
_QUESTIONS = {"name": "asked.csv", "text": "id,text\n7,Who wrote Hamlet?\n8,Where is Weimar?\n"}


class WithFields(ReadOptions):
    keeps_fields = True


class PreviewBody(Body):
    model_config = examples({"file": _QUESTIONS})

    file: DataFile


class Previewed(BaseModel):
    text: str = Field(description="The start of its input.")
    shape: str
    label: Any


class PreviewReply(WithNotes):
    rows: list[list[str]] = Field(description="The top of a table, with its header. Long cells are cut.")
    count: int = Field(description="Of the examples that can be used.")
    examples: list[Previewed] = Field(description="The first few.")
    fault: str | None = Field(description="Why it cannot be read with these options.")


@computation(router, "/preview", PreviewReply, may_wait=True)
def preview(body: PreviewBody, call: TheCall) -> Any:
    """A file's columns, and its first examples as these options read them. Nothing is stored."""
    file, options = body.file, ReadOptions(**options_in(body.file, ReadOptions))
    with located("file"):
        content = file.content()
        rows = table_top(content, file.name, options, SHOWN + 1)
        try:
            read, fault = examples_in(content, file.name, options, None, None, file.on_invalid), None
        except LimitError:
            raise
        except InputError as error:
            read, fault = [], with_fields(error.detail)
    return {
        "rows": [[cell[:LONGEST] for cell in row[:WIDEST]] for row in rows],
        "count": len(read),
        "examples": list(map(_previewed, read[:SHOWN])),
        "fault": fault,
    }


def _previewed(example: Example) -> dict[str, Any]:
    return {"text": example.input.glimpse(LONGEST), "shape": example.input.shape, "label": example.label}


class TableBody(with_options(ModelBody, AnswerOptions)):  # type: ignore[misc]
    model_config = examples({"model": "demo", "file": _QUESTIONS})

    file: DataFile


@computation(
    router, "/classify/table", None, may_be_job=True, may_wait=True, responses={200: {"content": {CSV: {}}}}
)
def classify_file(body: TableBody, call: TheCall) -> Any:
    """Any model's answers as CSV, beside the file's own columns. Notes are in the header `X-Notes`."""
    model, _ = call.service.models.get(body.model, body.version)
    file, asked = body.file, AnswerOptions(**options_in(body, AnswerOptions))
    options = WithFields(**options_in(file, ReadOptions))
    with located("file"):
        kernel = None if asked.all_pairs else model.kernel
        read = examples_in(file.content(), file.name, options, None, kernel, file.on_invalid)
    with in_file(read, file, call.service.settings):
        cells = len(read) * (len(model.bias) + 10)
        announce("writing the reply", 2e-6 * cells, 300.0 * cells)
        answers = answers_json(model, [e.input for e in read], asked, [e.group for e in read])
    table = answer_table(task_named(model.task), read, answers, [example.fields or {} for example in read])
    headers = {"X-Notes": json.dumps([with_fields(note)[:500] for note in call.notes[:10]])}
    return Reply(table, headers=headers if call.notes else None, media_type=CSV)
