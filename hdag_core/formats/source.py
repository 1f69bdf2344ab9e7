"""From a file's bytes to its text."""

import gzip
import io
import zlib

from hdag_core.errors import InputError, quoted
from hdag_core.formats.examples import DataFileError
from hdag_core.runtime import announce

SECONDS_PER_BYTE = 1e-7  # to read and validate it
MEMORY_PER_BYTE = 25


def unpacked(content: bytes) -> bytes:
    """The bytes themselves or, if they are gzipped, what they hold."""
    if not content.startswith(b"\x1f\x8b"):
        return content
    pieces, size = [], 0
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
            # The size that a gzip file states can be false, so each step is announced on its own.
            while piece := file.read(min(max(size, 1 << 20), 1 << 26)):
                pieces.append(piece)
                size += len(piece)
                announce("unpacking the file", 5e-9 * len(piece), MEMORY_PER_BYTE * size)
    except (OSError, EOFError, zlib.error) as error:
        raise DataFileError(f"the gzip file is damaged or cut short ({error}); copy it again") from None
    return b"".join(pieces)


def decoded(content: bytes, encoding: str = "utf-8") -> str:
    """The text, with plain line ends and no byte order marks."""
    text = decoded_as_it_is(content, encoding).replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # files that were joined have several marks


def decoded_as_it_is(content: bytes, encoding: str) -> str:
    content = unpacked(content)
    announce("reading the file", SECONDS_PER_BYTE * len(content), MEMORY_PER_BYTE * len(content))
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise DataFileError(
            "this is a workbook or an archive, not text; save the data as CSV, or unpack it. For a ZIP of "
            "graphs or source files, give --format, as in --format tu or --format code"
        )
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        lines = (content[: error.start] + b".").splitlines()
        # cp1252 reads Latin-1 text too, while latin-1 would silently garble Excel's quotes and €.
        likely = "utf-16" if b"\0" in content[:100] else "cp1252"
        raise DataFileError(
            f"the byte 0x{content[min(error.start, len(content) - 1)]:02X} is not {encoding}; save the "
            f"file as UTF-8, or name its encoding, as in --encoding {likely}",
            len(lines),
            len(lines[-1].decode("utf-8", "replace")),
        ) from None
    except (LookupError, ValueError):
        raise InputError(
            f"unknown encoding {quoted(encoding)}; common ones are utf-8, latin-1, cp1252, utf-16, shift_jis",
            ("encoding",),
        ) from None
    if "\0" in text:
        raise DataFileError(
            "a zero byte, which text does not have; if the file is UTF-16, give --encoding utf-16",
            text.count("\n", 0, text.index("\0")) + 1,
        )
    return text
