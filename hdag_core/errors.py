"""The errors that the library raises on purpose."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

Location = tuple[str | int, ...]


class HDAGError(Exception):
    """The root of every error below."""


class InputError(HDAGError, ValueError):
    """Something given cannot be used. `location` leads to it, as in `("rows", 3)`."""

    def __init__(self, detail: str, location: Location = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.location = location

    def __str__(self) -> str:
        return f"{pointer(self.location)}: {self.detail}" if self.location else self.detail


class LimitError(InputError):
    """The work, the memory or a value is past what is allowed or possible."""


class ModelFileError(InputError):
    """A model file is damaged, or is of a kind that this version cannot open."""


class CollectionFileError(InputError):
    """A collection's file is damaged, or is of a kind that this version cannot open."""


class ResourceError(HDAGError):
    """A language model or an optional package is missing. The message says how to install it."""


class ClusterError(ResourceError):
    """The Dask cluster cannot be reached, has no workers, or failed midway."""


class WorkerError(ResourceError):
    """A worker process died in the middle of a step."""


class HDAGWarning(UserWarning):
    """The work went on, but its result may not be what was meant."""


def pointer(location: Sequence[str | int]) -> str:
    """A location as a JSON pointer (RFC 6901)."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in location)


@contextmanager
def located(*steps: str | int) -> Iterator[None]:
    """Put `steps` in front of the location of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        error.location = (*steps, *error.location)
        raise


@contextmanager
def located_at(name: str | int) -> Iterator[None]:
    """For one input that is read as a list of one: put `name` in place of the index."""
    try:
        yield
    except InputError as error:
        error.location = (name, *error.location[1:])
        raise


@contextmanager
def renumbered(indexes: Any, *steps: str) -> Iterator[None]:
    """Make an error about one of some chosen inputs name its place among all. `steps` lead to its index."""
    try:
        yield
    except InputError as error:
        before, rest = error.location[: len(steps)], error.location[len(steps) :]
        if before == steps and rest and isinstance(rest[0], int):
            error.location = (int(indexes[rest[0]]), *rest[1:])
        raise


_IN_JSON_WORDS = {
    **dict.fromkeys(("tuple_type", "list_type"), "expected a list"),
    **dict.fromkeys(("dict_type", "model_type", "dataclass_type"), "expected an object"),
    "missing": "this is required; add it",
}


def _document_steps(location: Sequence[str | int]) -> list[str | int]:
    """Our unions tag their branches "<like this>", which is no step. A user's own key may look the same."""
    return [
        step
        for before, step in pairwise(("", *location))
        if before in ("<object>", "views") or not (str(step).startswith("<") and str(step).endswith(">"))
    ]


def faults(error: ValidationError) -> list[InputError]:
    """Pydantic's findings, located in the JSON as it was written and without an echo of it."""
    found = []
    for line in error.errors(include_url=False, include_input=False):
        steps = _document_steps(line["loc"])
        cause = line.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            found.append(InputError(cause.detail, (*steps, *cause.location)))
        elif line["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            found.append(InputError("unknown field; remove it or check its spelling", tuple(steps)))
        elif line["type"] == "recursion_loop":
            found.append(InputError("nested too deeply; use a flatter layout", tuple(steps[:8])))
        elif line["type"] in _IN_JSON_WORDS:
            found.append(InputError(_IN_JSON_WORDS[line["type"]], tuple(steps)))
        else:
            found.append(InputError(line["msg"].removeprefix("Value error, "), tuple(steps)))
    return found


def quoted(text: object, longest: int = 60) -> str:
    """A user's name or label, short enough for a message."""
    shown = repr(text)
    if len(shown) <= longest:
        return shown
    closing = shown[-1] if shown[-1] in "'\")]}" else ""
    return shown[: longest - 1 - len(closing)] + "…" + closing


def install_advice(command: str) -> str:
    return f"in hdag's Python environment (after `make`, activate .venv), run: {command}"
