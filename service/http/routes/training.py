"""Training a model, from examples or from the text of a data file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Self

from fastapi import APIRouter
from pydantic import Field, WithJsonSchema, model_validator

from hdag_core import InputError, Model, train
from hdag_core.errors import located
from hdag_core.formats.examples import Example, ReadOptions
from hdag_core.formats.reading import read_examples
from hdag_core.learning.options import TrainingOptions
from service.http.computation import Call, TheCall, computation
from service.http.routes.models import ModelSummary, created
from service.http.schemas import (
    Body,
    BodyWithKernel,
    ModelName,
    Name,
    examples,
    notes_on,
    options_in,
    with_options,
)
from service.http.sizes import SizedInput, SizedList
from service.http.sources import FileBody, in_file, in_list

router = APIRouter(tags=["Models"])

# Training checks it itself, with messages that know the task.
UncheckedLabel = Annotated[Any, WithJsonSchema({"type": ["string", "number"]})]

SHARE_FOR_TRAINING = 0.7  # of the memory; the rest is for preparing the model, and for other requests
_FIELD_OF_EXAMPLE = {"inputs": "input", "labels": "label", "groups": "group"}


class LabelledInput(Body):
    input: SizedInput
    label: UncheckedLabel
    group: Name | None = None


class DataFile(with_options(FileBody, ReadOptions)):  # type: ignore[misc]
    """The text of a file that `hdag train` reads, such as a CSV table."""


class TrainBody(with_options(BodyWithKernel, TrainingOptions)):  # type: ignore[misc]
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
    examples: SizedList[LabelledInput] | None = None
    file: DataFile | None = Field(None, description="In place of `examples`.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.examples is None) == (self.file is None):
            raise InputError("give either `examples` or `file`", ("examples",))
        return self


@computation(router, "/models", ModelSummary, changes_models=True, may_be_job=True, status_code=201)
def train_model(body: TrainBody, call: TheCall) -> Any:
    """Train a model, and store it as the next version of its name."""
    notes = call.notes
    if body.file:
        with located("file"):
            read = _read(body.file, body)
        with in_file(read, body.file, call.service.settings):
            model = _train(read, body, call)
    else:
        notes += notes_on(example.input for example in body.examples or ())
        with in_list("examples", _FIELD_OF_EXAMPLE):
            model = _train(body.examples or [], body, call)
    if notes:  # the model has those about its matrix, and not those about its examples
        model = replace(model, training={**model.training, "notes": list(notes)})
    return created(body.name, model, call)


def _train(given: Sequence[LabelledInput | Example], body: TrainBody, call: Call) -> Model:
    assert call.work
    settings = call.service.settings
    return train(
        [example.input for example in given],
        [example.label for example in given],
        body.kernel,
        groups=[example.group for example in given],
        memory=max(1 << 20, int(SHARE_FOR_TRAINING * (settings.max_memory_bytes - call.work.memory.total))),
        scheduler=settings.scheduler_for(len(given) ** 2),
        **options_in(body, TrainingOptions),
    )


def _read(file: DataFile, body: TrainBody) -> list[Example]:
    options = options_in(file, ReadOptions)
    return read_examples(file.content(), body.task, kernel=body.kernel, name=file.name, **options)
