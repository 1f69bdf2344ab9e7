"""Training a model, and measuring a model or a kernel on labelled examples."""

from dataclasses import replace
from typing import Annotated, Any, Self

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator

from hdag_core import Example, InputError, evaluate, train
from hdag_core.learning.metrics import Mistake
from hdag_core.learning.options import COST, EvaluationOptions, TrainingOptions
from hdag_core.runtime import announce
from hdag_core.structures.base import Count, Number
from hdag_core.structures.shapes import Input
from service.http.computation import TheCall, computation
from service.http.labelled import WithExamples, training_arguments
from service.http.routes.models import PROMOTE, ModelSummary, created
from service.http.schemas import (
    BodyWithKernel,
    ModelName,
    WithNotes,
    examples,
    options_in,
    with_default,
    with_options,
)
from service.http.wording import with_fields

router = APIRouter(tags=["Models"])


class TrainBody(WithExamples, with_options(BodyWithKernel, TrainingOptions)):  # type: ignore[misc]
    model_config = examples(
        {
            "name": "stars",
            "task": "regression",
            "examples": [
                {"input": "a very good film", "label": 5},
                {"input": "a good book", "label": 4},
                {"input": "a dull book", "label": 2},
                {"input": "a very dull film", "label": 1},
            ],
        },
        {"name": "mood", "file": {"name": "mood.csv", "text": "text,label\nso good,glad\nso dull,sad\n"}},
    )

    name: ModelName
    promote: StrictBool = Field(True, description=PROMOTE)


@computation(router, "/models", ModelSummary, changes_models=True, may_be_job=True, status_code=201)
def train_model(body: TrainBody, call: TheCall) -> Any:
    """Train a model, and store it as the next version of its name."""
    with body.read(body.task, body.kernel, call) as read:
        model = train(
            kernel=body.kernel, **training_arguments(read, call), **options_in(body, TrainingOptions)
        )
    for error in model.training.get("quality", {}).get("errors", ()):
        error |= _place(read[error["index"]])
    if call.notes:  # the model has those about its matrix, and not those about its examples
        model = replace(model, training={**model.training, "notes": list(map(with_fields, call.notes))})
    return created(body.name, model, call, body.promote)


_ASKED = [
    {"input": "Who wrote Hamlet?", "label": "person"},
    {"input": "Who painted it?", "label": "person"},
    {"input": "Where is Weimar?", "label": "place"},
    {"input": "Where was she born?", "label": "place"},
]
_FOR_A_MODEL = {"model", "version", "max_errors", "positive", "ignore", "seed", *WithExamples.model_fields}


class EvaluateBody(WithExamples, with_options(BodyWithKernel, EvaluationOptions)):  # type: ignore[misc]
    model_config = examples({"model": "demo", "examples": _ASKED}, {"examples": _ASKED, "folds": 2})

    model: ModelName | None = Field(
        None, description="Measure this. Left out, the kernel is measured on folds."
    )
    version: Count | None = Field(None, description="Left out, the model's default.")
    C: Number | Annotated[list[Number], Field(max_length=20)] = with_default(
        COST, "Of several, the folds choose."
    )
    max_errors: Annotated[int, Field(strict=True, ge=0)] = Field(100, description="The most errors to list.")

    @model_validator(mode="after")
    def _a_model_or_folds(self) -> Self:
        if self.model is None and self.version:
            raise InputError("this is for a `model`; name one", ("version",))
        for name in sorted(self.model_fields_set - _FOR_A_MODEL) if self.model else ():
            raise InputError(
                "a stored model is measured as it is; leave this out, or leave out `model`", (name,)
            )
        return self


class MistakeReply(BaseModel):
    index: int
    line: int | None = Field(None, description="In a `file`.")
    id: str | int | None = Field(None, description="In a `collection`.")
    input: Input
    label: Any
    predicted: Any
    margin: float = Field(description="How sure the model was of its wrong answer.")


class EvaluateReply(WithNotes):
    """Also has each metric, and the other fields that `hdag evaluate --json` prints."""

    model_config = ConfigDict(extra="allow")

    examples: int
    errors: list[MistakeReply] = Field(description="The surest first, as those are the likely wrong labels.")
    error_count: int


@computation(router, "/evaluate", EvaluateReply, may_be_job=True, may_wait=True)
def evaluate_examples(body: EvaluateBody, call: TheCall) -> Any:
    """How well a stored model does on the examples, or a kernel on folds of them; and what it gets wrong."""
    model, version = call.service.models.get(body.model, body.version) if body.model else (None, None)
    with body.read(model.task if model else body.task, model.kernel if model else body.kernel, call) as read:
        arguments = training_arguments(read, call) | options_in(body, EvaluationOptions)
        result = evaluate(kernel=None if model else body.kernel, model=model, **arguments)
    listed, cells = result.errors[: body.max_errors], len(result.classes) ** 2
    announce("writing the reply", 1e-4 * len(listed) + 3e-5 * len(read), 2e4 * len(listed) + 40.0 * cells)
    return {
        **({"model": body.model, "version": version} if model else {"folds": body.folds}),
        **result.to_json(),
        "errors": [_mistake_json(mistake, read[mistake.index]) for mistake in listed],
        "error_count": len(result.errors),
    }


def _mistake_json(mistake: Mistake, example: Example) -> dict[str, Any]:
    return {**vars(mistake), **_place(example), "input": example.input.to_json()}


def _place(example: Example) -> dict[str, Any]:
    place = (
        {"line": example.line, "file": example.file}
        if example.line
        else {"id": (example.fields or {}).get("id")}
    )
    return {name: value for name, value in place.items() if value not in (None, "")}
