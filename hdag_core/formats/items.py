"""The items of a collection, from a data file: each input with its id, and the other columns as data."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from hdag_core.errors import quoted
from hdag_core.formats.annotations import Part, about_spans
from hdag_core.formats.examples import DataFileError, Example, Found, ReadOptions, tried
from hdag_core.formats.reading import content_of, read_found, suited_to, usable
from hdag_core.formats.tables import column_name
from hdag_core.kernels.base import Kernel
from hdag_core.mappings.spans.base import roles_read
from hdag_core.options import Option
from hdag_core.structures.base import String, Structure
from hdag_core.structures.views import QUESTION_AND_ANSWER


@dataclass(frozen=True, kw_only=True)
class ItemOptions(ReadOptions):
    id_column: Annotated[
        String | None,
        Option("The column, JSON key or CoNLL-U comment with the id, if that is not `id`.", metavar="NAME"),
    ] = None

    keeps_fields, reads_labels = True, False  # a label is one more field


def read_items(
    source: bytes | Path,
    name: str,
    kernel: Kernel,
    options: ItemOptions,
    on_invalid: Callable[[list[DataFileError]], None] | None = None,
) -> list[Example]:
    """Each example's `fields` are {"id": ..., "data": ...}, of which either may be None."""
    source = content_of(source)
    found, format = read_found(source, name, options, labelled=False)
    reads_pairs = any(getattr(part, "view", None) or hasattr(part, "between") for part in kernel.walk())
    if format in ("csv", "tsv", "xlsx", "parquet") and not (
        reads_pairs or options.pair_columns or options.text_column
    ):
        # A table of questions and answers is searched by its questions, unless the kernel takes pairs.
        sides = {side for item in found if isinstance(item, Example) for side in item.input.text_columns()}
        if sides == set(QUESTION_AND_ANSWER):
            found, _ = read_found(source, name, replace(options, text_column=QUESTION_AND_ANSWER[0]), False)
    found = about_spans(found, options, False, roles_read(kernel))
    in_file = Counter(item.file for item in found if isinstance(item, Example))
    found = [
        tried(_with_id, item, options.id_column, in_file[item.file] == 1)
        if isinstance(item, Example)
        else item
        for item in found
    ]
    return usable(suited_to(kernel, found), name, on_invalid)


def _with_id(example: Example, id_column: str | None, is_alone: bool) -> Example:
    """An example from a folder that has no id of its own is known by its file."""
    labels = {
        name: getattr(example, name) for name in ("label", "group") if getattr(example, name) is not None
    }
    data = dict(example.fields or labels)
    key = next((key for key in data if column_name(key) == column_name(id_column or "id")), None)
    if key is None and id_column:
        known = ", ".join(quoted(name, 30) for name in list(data)[:20]) or "none"
        raise example.fault(f"--id-column is {quoted(id_column)}, and beside the input there are: {known}")
    id = None if key is None else data.pop(key)
    if isinstance(example, Part) and (id not in (None, "") or example.file):
        id = f"{example.file if id in (None, '') else id}:{example.number}"
    elif id is None and example.file:
        id = example.file if is_alone else f"{example.file}:{example.line}"
    if data.keys() == {"data"} and isinstance(data["data"], dict | None):  # an item, as the service gives it
        data = data["data"] or {}
    return replace(example, fields={"id": None if id == "" else id, "data": data or None})


def item_columns(examples: list[Example]) -> list[list[Any]]:
    """The inputs, ids and data, as `Collection.add` takes them."""
    fields = [example.fields or {} for example in examples]
    return [[example.input for example in examples], *([f[name] for f in fields] for name in ("id", "data"))]


def example_of_item(
    id: str | int, input: Structure, data: dict[str, Any] | None, options: ReadOptions
) -> Found:
    """A stored item, with the label and the group that its data has."""
    known = {column_name(key): value for key, value in (data or {}).items()}
    label, group = (
        known.get(column_name(options.label_column or "label")),
        known.get(column_name(options.group_column or "group")),
    )
    return Example(input, label, group or None, fields={"id": id, **(data or {})}, file=f"item {id}")
