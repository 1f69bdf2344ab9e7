"""The labelled examples of a body: a list, the text of a file, or a stored collection."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Self

from pydantic import Field, WithJsonSchema, model_validator

from hdag_core import InputError, Kernel
from hdag_core.errors import located
from hdag_core.formats.examples import Example, ReadOptions
from hdag_core.formats.items import example_of_item
from hdag_core.formats.reading import by_line, examples_in
from hdag_core.runtime import announce, note
from hdag_core.structures.base import String
from service.http.computation import Call
from service.http.schemas import Body, CollectionName, Name, notes_on, options_in, with_options
from service.http.sizes import SizedInput, SizedList, check
from service.http.sources import FileBody, in_file, in_list

# Training checks it itself, with messages that know the task.
UncheckedLabel = Annotated[Any, WithJsonSchema({"type": ["string", "number", "array"]})]

SHARE_FOR_TRAINING = 0.7  # of the memory; the rest is for preparing the model, and for other requests
_FIELD_OF_EXAMPLE = {"inputs": "input", "labels": "label", "groups": "group"}


class LabelledInput(Body):
    input: SizedInput
    label: UncheckedLabel
    group: Name | None = None


class DataFile(with_options(FileBody, ReadOptions)):  # type: ignore[misc]
    """The text of a file that `hdag train` reads, such as a CSV table."""


class WithExamples(Body):
    examples: SizedList[LabelledInput] | None = None
    file: DataFile | None = Field(None, description="In place of `examples`.")
    collection: CollectionName | None = Field(None, description="Its items, in place of `examples`.")
    label_key: String = Field("label", description="The key of the items' data that holds the label.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.examples, self.file, self.collection].count(None) != 2:
            raise InputError("give either `examples` or `file`, or a `collection`", ("examples",))
        if "label_key" in self.model_fields_set and self.collection is None:
            raise InputError("this is for a `collection`; a `file` takes `label_column`", ("label_key",))
        return self

    @contextmanager
    def read(self, task: str, kernel: Kernel, call: Call) -> Iterator[list[Example]]:
        """Inside, an error about one of the examples points to it."""
        if self.file:
            options = ReadOptions(**options_in(self.file, ReadOptions))
            with located("file"):
                read = examples_in(
                    self.file.content(), self.file.name, options, task, kernel, self.file.on_invalid
                )
            with in_file(read, self.file, call.service.settings):
                yield read
        elif self.collection:
            with located("collection"):
                read = self._items(self.collection, task, kernel, call)
            with by_line(read, self.collection):
                yield read
        else:
            given = self.examples or []
            for remark in notes_on(example.input for example in given):
                note(remark)
            with in_list("examples", _FIELD_OF_EXAMPLE):
                yield [Example(example.input, example.label, example.group) for example in given]

    def _items(self, name: str, task: str, kernel: Kernel, call: Call) -> list[Example]:
        options = ReadOptions(label_column=self.label_key)
        with call.service.collections.using(name) as collection:
            check(call.service.settings, "items", len(collection), "max_inputs")
            announce("holding the examples", 5e-5 * len(collection), 2.0 * collection.usage().bytes)
            found = [example_of_item(item.id, item.input, item.data, options) for item in collection]
        try:
            return examples_in(found, name, options, task, kernel)
        except InputError as error:
            error.detail = error.detail.replace("--label-column", "`label_key`")
            raise


def training_arguments(examples: list[Example], call: Call) -> dict[str, Any]:
    """Those of `train` and `evaluate` that the body does not give as they are."""
    assert call.work
    settings = call.service.settings
    return {
        "inputs": [example.input for example in examples],
        "labels": [example.label for example in examples],
        "groups": [example.group for example in examples],
        "memory": max(
            1 << 20, int(SHARE_FOR_TRAINING * (settings.max_memory_bytes - call.work.memory.total))
        ),
        "scheduler": settings.scheduler_for(len(examples) ** 2),
    }
