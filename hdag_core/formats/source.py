"""From a file's bytes to its text."""

import codecs
import gzip
import io
import re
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


def without_fence(text: str) -> str:
    """Without the two lines that are copied with a block of Markdown. The others keep their numbers."""
    opening, body = re.match(r"(\s*)```\w*[ \t]*\n", text), text.rstrip()
    return f"{opening[1]}\n{body[opening.end() : -3]}" if opening and body.endswith("\n```") else text


def decoded_as_it_is(content: bytes, encoding: str) -> str:
    content = unpacked(content)
    announce("reading the file", SECONDS_PER_BYTE * len(content), MEMORY_PER_BYTE * len(content))
    if content.startswith(b"PK\x03\x04"):
        raise DataFileError(
            "this is an archive, not text. For a ZIP of graphs or source files, say what it holds, as in "
            "--format tu or --format code; otherwise unpack it, or save the data as CSV"
        )
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        lines = (content[: error.start] + b".").splitlines()
        byte = content[min(error.start, len(content) - 1)]
        raise DataFileError(
            f"the byte 0x{byte:02X} is not {encoding}; {_advice(content, encoding)}",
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


def _advice(content: bytes, failed: str) -> str:
    as_utf8 = content[:1_000_000].decode("utf-8", "replace")
    wrong = as_utf8.count("\ufffd")
    right = sum(not letter.isascii() for letter in as_utf8) - wrong
    if b"\0" in content[:100]:
        likely = "utf-16"
    elif wrong and right >= wrong:
        return "other characters of the file are UTF-8, so correct the stray bytes, and read it as that"
    else:  # cp1252 reads Latin-1 text too, while latin-1 would silently garble Excel's quotes and €
        likely = "cp1252" if wrong else "utf-8"
    if codecs.lookup(likely).name == codecs.lookup(failed).name or (
        re.search(rb"[\x81\x8d\x8f\x90\x9d]", content) and likely == "cp1252"
    ):
        return "save the file as UTF-8, or name the encoding that it was saved in with --encoding"
    return f"save the file as UTF-8, or name its encoding, as in --encoding {likely}"
