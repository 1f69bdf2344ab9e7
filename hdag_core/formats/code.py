"""A file of source code, which is one example."""

from collections.abc import Iterator

from hdag_core.formats.examples import DataFileError, Example, Found, input_at
from hdag_core.structures.syntax import SUFFIXES


def read_code(text: str, suffix: str) -> Iterator[Found]:
    if suffix not in SUFFIXES:
        raise DataFileError(
            f"the file's name does not tell the language; end it in one of: {' '.join(SUFFIXES)}"
        )
    yield Example(input_at({"code": text, "language": SUFFIXES[suffix]}, 1), line=1)
