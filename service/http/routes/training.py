"""Training a model, from examples or from the text of a data file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Self

from fastapi import APIRouter
from pydantic import Field, StrictBool, WithJsonSchema, model_validator

from hdag_core import InputError, Model, train
from hdag_core.errors import located
from hdag_core.formats.examples import Example, Format
from hdag_core.formats.reading import by_line, read_examples
from hdag_core.learning.goal import Task
from hdag_core.learning.methods.trainer import Method
from hdag_core.runtime import announce
from hdag_core.structures.base import Number, String
from service.http.computation import Call, TheCall, computation
from service.http.routes.models import ModelSummary, created
from service.http.schemas import Body, BodyWithKernel, Count, ModelName, Name, examples
from service.http.sizes import SizedInput, SizedList, check, check_input

router = APIRouter(tags=["Models"])

# Training checks these itself, with messages that know the task.
UncheckedLabel = Annotated[Any, WithJsonSchema({"type": ["string", "number"]})]
ClassWeight = Annotated[
    Any,
    WithJsonSchema(
        {
            "anyOf": [
                {"enum": ["balanced", None]},
                {"type": "object", "additionalProperties": {"type": "number"}},
            ]
        }
    ),
]
SHARE_FOR_TRAINING = 0.7  # of the memory; the rest is for preparing the model, and for other requests
_FIELD_OF_EXAMPLE = {"inputs": "input", "labels": "label", "groups": "group"}


class LabelledInput(Body):
    input: SizedInput
    label: UncheckedLabel
    group: Name | None = None


class DataFile(Body):
    """The text of a file that `hdag train` reads, such as a CSV table."""

    text: String
    name: Annotated[String, Field(max_length=255)] = Field("", description="Its ending tells the format.")
    format: Format | None = None
    text_column: String | None = None
    label_column: String | None = None
    group_column: String | None = None
    pair_columns: tuple[String, String] | None = None


class TrainBody(BodyWithKernel):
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
    task: Task = "classification"
    C: Number = 10.0
    class_weight: ClassWeight = None
    epsilon: Number = Field(0.1, description="Regression ignores errors up to this.")
    probabilities: StrictBool = Field(False, description="Calibrate, so that /classify gives probabilities.")
    method: Method = Field("auto", description="By default, the best that fits the server's memory.")
    landmarks: Count | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.examples is None) == (self.file is None):
            raise InputError("give either `examples` or `file`", ("examples",))
        return self


@computation(router, "/models", ModelSummary, changes_models=True, may_be_job=True, status_code=201)
def train_model(body: TrainBody, call: TheCall) -> Any:
    """Train a model, and store it as the next version of its name."""
    if body.file:
        with located("file"):
            read = _read(body.file, body, call)
        with _at_file(), by_line(read, body.file.name):
            for index, example in enumerate(read):
                with located("inputs", index):
                    check_input(example.input.to_json(), call.service.settings)
            model = _train(read, body, call)
    else:
        with _at_examples():
            model = _train(body.examples or [], body, call)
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
        **body.model_dump(exclude={"name", "examples", "file", "kernel"}),
    )


def _read(file: DataFile, body: TrainBody, call: Call) -> list[Example]:
    lines = file.text.count("\n") + file.text.count("\r") - file.text.count("\r\n")
    announce("reading the file", 1e-7 * len(file.text) + 1e-5 * lines, 30.0 * len(file.text) + 1000.0 * lines)
    options = file.model_dump(exclude={"text"}, exclude_none=True)
    read = read_examples(file.text.encode(), body.task, kernel=body.kernel, **options)
    check(call.service.settings, "examples", len(read), "max_inputs")
    return read


@contextmanager
def _at_examples() -> Iterator[None]:
    """From training's ("labels", 3) to the body's ("examples", 3, "label")."""
    try:
        yield
    except InputError as error:
        match error.location:
            case (str(name), int(index), *rest) if name in _FIELD_OF_EXAMPLE:
                error.location = ("examples", index, _FIELD_OF_EXAMPLE[name], *rest)
            case (name, *_) if name in _FIELD_OF_EXAMPLE:
                error.location = ("examples",)
        raise


@contextmanager
def _at_file() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.location = error.location or ("file",)
        raise
