"""The files in a folder, or in a ZIP of one."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from os import walk
from pathlib import Path, PurePosixPath

from hdag_core.errors import quoted
from hdag_core.formats.examples import DataFileError
from hdag_core.formats.source import MEMORY_PER_BYTE
from hdag_core.runtime import announce, keep_going

Files = dict[str, Callable[[], bytes]]  # by the path inside, in order, each with a function that reads it

_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


def files_in(source: bytes | Path) -> Files | None:
    """None if it is one plain file. Hidden files and folders, such as .git, are no part of the data."""
    if isinstance(source, Path):
        return _in_folder(source) if source.is_dir() else _with_its_text(source)
    return _in_archive(source) if source.startswith((b"PK\x03\x04", b"PK\x05\x06")) else None


def _with_its_text(annotations: Path) -> Files:
    text = annotations.with_suffix(".txt")
    return {
        path.name: path.read_bytes for path in (annotations, text) if path is annotations or path.is_file()
    }


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")


def _in_folder(folder: Path) -> Files:
    def refuse(error: OSError) -> None:
        raise error

    paths = []
    for parent, folders, names in walk(folder, onerror=refuse):
        keep_going("reading")
        folders[:] = [name for name in folders if not _is_hidden(name)]
        paths += [Path(parent, name) for name in names if not _is_hidden(name)]
    return {path.relative_to(folder).as_posix(): path.read_bytes for path in sorted(paths) if path.is_file()}


def _in_archive(content: bytes) -> Files:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except _DAMAGE as error:
        raise DataFileError(f"the ZIP file is damaged or cut short ({error}); copy it again") from None
    entries: dict[PurePosixPath, zipfile.ZipInfo] = {}
    for entry in archive.infolist():
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if entry.filename.endswith(("/", "\\")) or not path.parts or any(map(_is_hidden, path.parts)):
            continue
        if entries.setdefault(path, entry) is not entry:
            raise DataFileError(f"the ZIP file holds {quoted(str(path))} twice; keep one")
    # Zipping a folder puts its own name in front of every path.
    top = int(len({path.parts[0] for path in entries}) == 1 and all(path.parts[1:] for path in entries))
    unpacked = 0

    def read(entry: zipfile.ZipInfo) -> bytes:
        nonlocal unpacked
        unpacked += entry.file_size
        announce("unpacking the file", 5e-9 * entry.file_size, MEMORY_PER_BYTE * unpacked)
        try:
            with archive.open(entry) as file:
                return file.read(entry.file_size + 1)  # no more than was announced, whatever is packed there
        except _DAMAGE as error:
            raise DataFileError(f"this cannot be unpacked ({error}); zip it again") from None

    return {"/".join(path.parts[top:]): partial(read, entries[path]) for path in sorted(entries)}
