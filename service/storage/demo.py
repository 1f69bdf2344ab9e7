"""The model and the collection `demo`, of model-labelled questions."""

import logging
from importlib.resources import files

from hdag_core import Example, HDAGKernel, Item, LimitError, train
from hdag_core.formats.reading import read_examples
from service.storage.collections import Collections
from service.storage.models import Models

NAME, KERNEL = "demo", HDAGKernel(max_size=2)

log = logging.getLogger("hdag")


def _questions() -> list[Example]:
    return read_examples((files("service.storage") / "demo.jsonl").read_bytes(), name="demo.jsonl")


def install_demo(models: Models) -> None:
    """Once for each model folder, so that it stays away if it is deleted."""
    if models.store.ever_had(NAME):
        return
    examples = _questions()
    inputs, labels = [example.input for example in examples], [example.label for example in examples]
    try:
        models.add(NAME, train(inputs, labels, KERNEL), lambda: None, only_first=True)
    except OSError as error:
        log.warning("cannot write to the model folder (%s), so there is no demo model", error.strerror)


def install_demo_collection(collections: Collections) -> None:
    """Likewise."""
    if collections.store.ever_had(NAME):
        return
    items = [
        Item(id, e.input, {**e.input.text_columns(), "label": e.label})
        for id, e in enumerate(_questions(), 1)
    ]
    try:
        collections.create(NAME, KERNEL, [items], lambda: None, only_first=True)
    except (OSError, LimitError) as error:
        log.warning("there is no demo collection (%s)", getattr(error, "strerror", error))
