"""A body brings examples or items as a list, or as the text of a file. Errors point into either."""

from base64 import b64decode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Self

from pydantic import Field, StrictBool, model_validator

from hdag_core import Example, InputError
from hdag_core.errors import located
from hdag_core.formats.examples import DataFileError, note_skipped
from hdag_core.formats.reading import by_line
from hdag_core.runtime import announce
from hdag_core.structures.base import String
from service.http.schemas import Body
from service.http.sizes import check, check_input
from service.settings import Limits


class FileBody(Body):
    text: String | None = None
    base64: String | None = Field(
        None, description="In place of `text`: the bytes of any file, such as a ZIP."
    )
    name: Annotated[String, Field(max_length=255)] = Field("", description="Its ending tells the format.")
    skip_invalid: StrictBool = Field(False, description="Leave out what cannot be used, with a note.")

    @model_validator(mode="after")
    def _one_content(self) -> Self:
        if (self.text is None) == (self.base64 is None):
            raise InputError("give either `text` or `base64`", ("text",))
        if self.text is not None and "encoding" in self.model_fields_set:
            raise InputError("`text` is decoded already; leave this out, or send `base64`", ("encoding",))
        return self

    @property
    def on_invalid(self) -> Callable[[list[DataFileError]], None] | None:
        return note_skipped if self.skip_invalid else None

    def content(self) -> bytes:
        if (text := self.text) is None:
            try:
                return b64decode("".join((self.base64 or "").split()), validate=True)
            except ValueError as error:
                raise InputError(f"this is not base64 ({error})", ("base64",)) from None
        lines = text.count("\n") + text.count("\r") - text.count("\r\n")
        announce("reading the file", 1e-7 * len(text) + 1e-5 * lines, 30.0 * len(text) + 1000.0 * lines)
        return text.encode()


@contextmanager
def in_list(name: str, fields: dict[str, str]) -> Iterator[None]:
    """From the library's ("labels", 3) to the body's ("examples", 3, "label")."""
    try:
        yield
    except InputError as error:
        match error.location:
            case (str(column), int(index), *rest) if column in fields:
                error.location = (name, index, fields[column], *rest)
            case (column, *_) if column in fields:
                error.location = (name,)
        raise


@contextmanager
def in_file(read: Sequence[Example], file: FileBody, limits: Limits) -> Iterator[None]:
    """Check the sizes of what was read. Inside, an error about an example names its line."""
    try:
        check(limits, "examples", len(read), "max_inputs")
        with by_line(read, file.name):
            for index, example in enumerate(read):
                with located("inputs", index):
                    check_input(example.input.to_json(), limits)
            yield
    except InputError as error:
        error.location = error.location or ("file",)
        raise
