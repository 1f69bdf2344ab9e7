"""Analyses of texts, kept in one SQLite file that any number of processes share.

It may forget at any time. A fault of its own costs only the time to analyse again.
"""

import hashlib
import logging
import os
import sqlite3
from collections import abc
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from xxhash import xxh3_64_digest

from hdag_core.errors import ResourceError, quoted
from hdag_core.runtime import current, keep_going, spans

FILE_NAME = "analyses.sqlite"
# Raise it when the same resource would give a text another analysis, so that no old one is found again.
ANALYSES_VERSION = 1
DEFAULT_BYTES = 1_000_000_000
BUSY_SECONDS = 1.0  # the longest wait for another process
TEXTS_AT_ONCE = 500

# An entry is written again when it is used, so the lowest turns are those of the entries unused for longest.
_LAYOUT = "CREATE TABLE IF NOT EXISTS analyses (turn INTEGER PRIMARY KEY, key BLOB UNIQUE, value BLOB)"
_WRITE = "INSERT OR REPLACE INTO analyses (key, value) VALUES (?, ?)"
_TURNS = "SELECT (SELECT min(turn) FROM analyses), (SELECT max(turn) FROM analyses)"
_CHECKSUM_BYTES = 8


def cache_folder() -> Path | None:
    folder = current().cache_folder
    folder = os.environ.get("HDAG_CACHE_DIR") if folder is None else folder
    return Path(folder).expanduser() if folder else None


class DiskCache:
    """The analyses, as JSON data, that one version of one resource has made."""

    def __init__(self, folder: Path, resource: str, version: str) -> None:
        self.path = folder / FILE_NAME
        self.prefix = hashlib.sha256(orjson.dumps([ANALYSES_VERSION, resource, version])).digest()
        self.most_bytes = _most_bytes()

    def get_many(self, texts: Iterable[str]) -> dict[str, Any]:
        """Of the texts that it knows."""
        wanted = {self._key(text): text for text in texts}
        found: dict[str, Any] = {}
        keys = list(wanted)
        with self._faults_borne(), self._connect() as connection:
            _prepare(connection)
            for start, stop in spans(len(keys), TEXTS_AT_ONCE):
                keep_going()
                query = (
                    f"SELECT turn, key, value FROM analyses WHERE key IN ({','.join('?' * (stop - start))})"
                )
                rows = [row for row in connection.execute(query, keys[start:stop]) if _is_sound(*row[1:])]
                found |= {wanted[key]: orjson.loads(value[_CHECKSUM_BYTES:]) for _, key, value in rows}
                if rows and _used_bytes(connection) > self.most_bytes / 2:
                    middle = sum(connection.execute(_TURNS).fetchone()) / 2
                    self._write(connection, [(key, value) for turn, key, value in rows if turn < middle])
        return found

    def set_many(self, analyses: abc.Mapping[str, Any]) -> None:
        items = list(analyses.items())
        with self._faults_borne(), self._connect() as connection:
            _prepare(connection)
            for start, stop in spans(len(items), TEXTS_AT_ONCE):
                keep_going()
                rows = [(self._key(text), orjson.dumps(analysis)) for text, analysis in items[start:stop]]
                self._write(connection, [(key, xxh3_64_digest(key + data) + data) for key, data in rows])

    def _key(self, text: str) -> bytes:
        # Not xxHash: a server's clients choose the texts, and must not be able to make two keys equal.
        return hashlib.sha256(self.prefix + text.encode()).digest()[:16]

    def _write(self, connection: sqlite3.Connection, rows: list[tuple[bytes, bytes]]) -> None:
        with connection:
            connection.executemany(_WRITE, rows)
            while _used_bytes(connection) > self.most_bytes:
                oldest, newest = connection.execute(_TURNS).fetchone()
                if oldest is None:
                    break
                connection.execute("DELETE FROM analyses WHERE turn <= ?", [oldest + (newest - oldest) // 16])

    def _connect(self) -> "closing[sqlite3.Connection]":
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing a file drops this process's locks on it, so one that exists is left to SQLite.
        with suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)  # it holds the user's words
        return closing(sqlite3.connect(self.path, BUSY_SECONDS))

    @contextmanager
    def _faults_borne(self) -> Iterator[None]:
        """A damaged file is removed, so that the next call begins a new one."""
        try:
            yield
        except OSError as error:
            _warn_once(self.path, error.strerror)
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                with suppress(OSError):
                    self.path.unlink()
            elif code != sqlite3.SQLITE_BUSY:
                _warn_once(self.path, str(error))


def _prepare(connection: sqlite3.Connection) -> None:
    connection.execute("PRAGMA synchronous = OFF")  # a power cut may damage the file, but that is noticed
    if not connection.execute("PRAGMA page_count").fetchone()[0]:
        connection.execute("PRAGMA auto_vacuum = FULL")  # so that the file shrinks
    connection.execute(_LAYOUT)


def _is_sound(key: object, value: object) -> bool:
    if not (isinstance(key, bytes) and isinstance(value, bytes)):
        return False
    return value[:_CHECKSUM_BYTES] == xxh3_64_digest(key + value[_CHECKSUM_BYTES:])


def _used_bytes(connection: sqlite3.Connection) -> int:
    pages, free, size = (
        connection.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _most_bytes() -> int:
    given = os.environ.get("HDAG_CACHE_BYTES") or str(DEFAULT_BYTES)
    if not given.isdecimal():
        raise ResourceError(
            f"HDAG_CACHE_BYTES is {quoted(given)}; give a whole number, as in {DEFAULT_BYTES}"
        )
    return int(given)


@cache
def _warn_once(path: Path, cause: str) -> None:
    logging.getLogger("hdag").warning("hdag cannot keep analyses in %s (%s); going on without", path, cause)
