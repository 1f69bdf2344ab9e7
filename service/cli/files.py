"""The data and model files that commands read."""

import os
import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_cache_dir

from hdag_core import Collection, CollectionFileError
from hdag_core.errors import InputError
from hdag_core.formats.examples import Example, Found, ReadOptions, note_skipped
from hdag_core.formats.items import ItemOptions, example_of_item, read_items
from hdag_core.formats.models import is_svmlight_model, open_model
from hdag_core.formats.reading import by_line, examples_in, suited_to, usable
from hdag_core.kernels.base import Kernel
from hdag_core.learning.model import Model
from hdag_core.options import Option
from hdag_core.search.database import SIGNATURE, Database
from hdag_core.signatures import seems_to_be
from hdag_core.structures.base import Structure
from service.cli.terminal import note


@dataclass(frozen=True, kw_only=True)
class DataOptions(ReadOptions):
    skip_invalid: Annotated[bool, Option("Report examples that cannot be used, and go on.")] = False
    no_cache: Annotated[bool, Option("Neither read nor write the cache of parsed and embedded texts.")] = (
        False
    )

    @property
    def cache_folder(self) -> str:
        return "" if self.no_cache else os.environ.get("HDAG_CACHE_DIR", user_cache_dir("hdag", False))


@dataclass(frozen=True, kw_only=True)
class ItemDataOptions(ItemOptions, DataOptions):
    pass


@dataclass(frozen=True)
class Data:
    """The examples of one file."""

    name: str
    examples: list[Example]

    @property
    def inputs(self) -> list[Structure]:
        return [example.input for example in self.examples]

    @property
    def labels(self) -> list[Any]:
        return [example.label for example in self.examples]

    @property
    def groups(self) -> list[Any]:
        return [example.group for example in self.examples]

    def inputs_for(self, kernel: Kernel) -> list[Structure]:
        """The inputs as `read_data` would give them for this kernel."""
        return [example.input for example in usable(suited_to(kernel, self.examples), self.name, None)]

    def by_line(self, *lists: str) -> AbstractContextManager[None]:
        """Inside, an error about one of these examples names its file and line."""
        return by_line(self.examples, self.name, *lists)


def _source(path: Path) -> tuple[str, bytes | Path]:
    return ("standard input", sys.stdin.buffer.read()) if str(path) == "-" else (str(path), path)


def stem_of(path: Path, unnamed: str) -> str:
    """What an output is named after. A folder may be given as `.`."""
    name = (path.resolve() if path.is_dir() else path).name
    return unnamed if str(path) == "-" or not name else Path(name.removesuffix(".gz")).stem


def read_data(
    path: Path, data_options: DataOptions, task: str | None = None, kernel: Kernel | None = None
) -> Data:
    """A file, a folder, a collection, or standard input for `-`. With a task, each example needs a label."""
    source: bytes | Path | list[Found]
    name, source = _source(path)
    if is_collection(path):
        with open_collection(path) as collection:
            source = [example_of_item(item.id, item.input, item.data, data_options) for item in collection]
    on_invalid = note_skipped if data_options.skip_invalid else None
    return Data(name, examples_in(source, name, data_options, task, kernel, on_invalid))


def read_item_data(path: Path, options: ItemDataOptions, kernel: Kernel) -> Data:
    """As `read_data`, with each example's id and data."""
    name, content = _source(path)
    return Data(
        name, read_items(content, name, kernel, options, note_skipped if options.skip_invalid else None)
    )


def open_collection(path: Path) -> Collection:
    try:
        collection = Collection(Database.open(path))
        notes = collection.notes()
    except CollectionFileError as error:
        hint = "" if is_collection(path) else ". If it is a data file, `hdag index` makes a collection of it"
        raise InputError(f"{path}: {error}{hint}") from None
    for remark in notes:
        note(remark)
    return collection


def is_collection(path: Path) -> bool:
    if not path.is_file():  # a pipe must not lose its first bytes
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def load_model(path: Path, encoding: str = "utf-8") -> Model:
    """A model file of ours or of SVM-light-TK."""
    content = path.read_bytes()
    try:
        model = open_model(content, encoding)
    except InputError as error:
        is_text = content[:100].isascii() and b"\0" not in content[:100] and not is_svmlight_model(content)
        is_data = content and is_text and not seems_to_be(content)
        hint = ". If it is the data, check the order of the arguments" if is_data else ""
        raise InputError(f"{path}: {error}{hint}") from None
    for difference in model.notes:
        note(difference)
    return model
