"""The model `demo`, which tells what kind of answer a question asks for. Its examples are model-labelled."""

import logging
from importlib.resources import files

from hdag_core import train
from hdag_core.formats.reading import read_examples
from service.storage.models import Models

NAME = "demo"

log = logging.getLogger("hdag")


def install_demo(models: Models) -> None:
    """Once for each model folder, so that it stays away if it is deleted."""
    if models.store.ever_had(NAME):
        return
    examples = read_examples((files("service.storage") / "demo.jsonl").read_bytes(), name="demo.jsonl")
    inputs, labels = [example.input for example in examples], [example.label for example in examples]
    try:
        models.add(
            NAME, train(inputs, labels, {"type": "hdag", "max_size": 2}), lambda: None, only_first=True
        )
    except OSError as error:
        log.warning("cannot write to the model folder (%s), so there is no demo model", error.strerror)
