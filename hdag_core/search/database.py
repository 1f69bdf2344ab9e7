"""A collection's SQLite file: its layout, its connections and its errors."""

import errno
import os
import sqlite3
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_64_intdigest

from hdag_core.errors import CollectionFileError, InputError
from hdag_core.runtime import WAIT_SECONDS, keep_going

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"hdag")
SIGNATURE = b"SQLite format 3\0"

# Each write of an item gives it a new serial. Its place is its first serial, which orders the items.
TRUTH = {
    "settings": "(name TEXT PRIMARY KEY, value BLOB NOT NULL, checksum INTEGER NOT NULL)",
    "counters": "(items INTEGER NOT NULL, serial INTEGER NOT NULL, removals INTEGER NOT NULL)",
    "items": (
        "(serial INTEGER PRIMARY KEY, place INTEGER NOT NULL UNIQUE, id TEXT NOT NULL UNIQUE, "
        "is_number INTEGER NOT NULL, data BLOB NOT NULL, checksum INTEGER NOT NULL)"
    ),
    "inputs": "(serial INTEGER PRIMARY KEY, input BLOB NOT NULL, analyses BLOB NOT NULL, checksum INTEGER)",
}
DERIVED = {
    "removals": "(number INTEGER PRIMARY KEY, serial INTEGER NOT NULL)",
    "vectors": "(serial INTEGER PRIMARY KEY, features BLOB, checksum INTEGER NOT NULL)",
    "segments": "(start INTEGER PRIMARY KEY, stop INTEGER, size INTEGER, checksum INTEGER, arrays BLOB)",
}
_LAYOUT = {name: f"CREATE TABLE {name} {columns}" for name, columns in (TRUTH | DERIVED).items()}

# SQLite calls only ENOSPC a full disk. A quota or a limit on a file's size is a failed write to it.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)


class Counters(NamedTuple):
    """They differ between any two states of the items."""

    items: int
    serial: int
    removals: int


def damaged(cause: object) -> CollectionFileError:
    return CollectionFileError(
        f"not a usable hdag collection file ({cause}); copy it again, or build it anew"
    )


def checksum(*parts: object) -> int:
    """Stored collections depend on it."""
    content = b"\0".join([part if isinstance(part, bytes) else str(part).encode() for part in parts])
    return xxh3_64_intdigest(content) >> 1  # SQLite's integers have a sign


def remove_file(path: Path) -> None:
    """With its log, which SQLite would take for that of the next file of this name."""
    for ending in ("", "-wal", "-shm"):
        Path(f"{path}{ending}").unlink(missing_ok=True)


class Database:
    """Lends each call a connection of its own, so that threads read while another writes."""

    def __init__(self, path: Path, frozen: bool = False) -> None:
        """Nothing can write to a `frozen` file, so it needs no locks and no log."""
        self.path, self.frozen, self.closed = path.absolute(), frozen, False
        self._idle: list[Connection] = []
        self._close_idle = weakref.finalize(self, _close_all, self._idle)

    @classmethod
    def create(cls, path: Path, settings: dict[str, Any]) -> "Database":
        path.touch(exist_ok=False)
        database = cls(path)
        try:
            database._lay_out(settings)
        except BaseException:
            database.close()
            remove_file(path)
            raise
        return database

    def _lay_out(self, settings: dict[str, Any]) -> None:
        with self._borrowed() as connection:
            connection.execute("PRAGMA journal_mode = WAL")
        with self.writing() as connection:
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            for statement in _LAYOUT.values():
                connection.execute(statement)
            connection.execute("INSERT INTO counters VALUES (0, 0, 0)")
            for name, value in settings.items():
                write_setting(connection, name, value)

    @classmethod
    def open(cls, path: Path, frozen: bool = False) -> "Database":
        if not path.is_file():
            code = errno.EISDIR if path.is_dir() else errno.ENOENT
            raise OSError(code, os.strerror(code), str(path))
        database = cls(path, frozen)
        with database.reading() as connection:
            missing = _check_layout(connection)
        if missing and not frozen:
            with database.writing() as connection:
                for name in _check_layout(connection):
                    connection.execute(_LAYOUT[name])
        return database

    def settle(self) -> None:
        """Move the log into the file, before that is renamed. Closing does it too, but hides a full disk."""
        with self._borrowed() as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        """The last connection of any process to close moves the log into the file."""
        self.closed = True
        self._close_idle()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Inside, all reads see the state that the first one saw."""
        with self._borrowed() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self, wait: bool = True) -> Iterator[Connection]:
        """All or nothing, and on the disk when the block has ended."""
        with self._borrowed() as connection:
            while not _begun(connection, wait):
                keep_going("waiting for another write")
            yield connection
            connection.execute("COMMIT")
            with suppress(sqlite3.DatabaseError):  # so that a plain copy of the file is seldom behind
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def try_to(self, write: Callable[[Connection], None]) -> None:
        """For what is derived: a busy, full or read-only file costs only the time to derive it again."""
        with suppress(OSError, CollectionFileError), self.writing(wait=False) as connection:
            write(connection)

    @contextmanager
    def _borrowed(self) -> Iterator[Connection]:
        if self.closed:
            raise InputError("the collection is closed; open it again")
        try:
            connection, writable = self._connection()
            try:
                yield connection
            finally:
                connection.rollback()
                if writable:
                    self._idle.append(connection)
                else:
                    connection.close()
                if self.closed:
                    _close_all(self._idle)
        except sqlite3.DatabaseError as error:
            raise self._translated(error) from None

    def _connection(self) -> tuple[Connection, bool]:
        """And whether it may write. One that may not is made anew for each call, to see what others wrote."""
        try:
            return self._idle.pop(), True
        except IndexError:
            writable = (
                not self.frozen and os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
            )
        # Even a reader would make the log's files. Without a log, the file is whole as it is.
        sealed = self.frozen or not (writable or Path(f"{self.path}-wal").exists())
        address = f"{self.path.as_uri()}?{'mode=ro&immutable=1' if sealed else 'mode=rw'}"
        connection = sqlite3.connect(
            address, _BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        for setting in ("trusted_schema = OFF", "cell_size_check = ON", "synchronous = FULL", _LOG_LIMIT):
            connection.execute(f"PRAGMA {setting}")
        return connection, writable

    def _translated(self, error: sqlite3.DatabaseError) -> Exception:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)  # text that is no UTF-8 has none
        if code in _NO_ROOM:
            return OSError(errno.ENOSPC, "the disk is full, so nothing was changed", str(self.path))
        if code & 0xFF in _DAMAGE:
            return damaged("it is no SQLite file" if code == sqlite3.SQLITE_NOTADB else str(error)[:200])
        if code & 0xFF in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            cause = errno.EACCES if self.path.exists() else errno.ENOENT
            return OSError(cause, os.strerror(cause), str(self.path))
        return OSError(errno.EIO, str(error), str(self.path))


_BUSY_SECONDS = 30  # a reader waits only while another process replays or removes the log
_LOG_LIMIT = f"journal_size_limit = {16 << 20}"


def _begun(connection: Connection, wait: bool) -> bool:
    connection.execute(f"PRAGMA busy_timeout = {int(1000 * WAIT_SECONDS * wait)}")
    try:
        connection.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if not wait or error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
    finally:
        connection.execute(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS}")
    return connection.in_transaction


def _close_all(connections: list[Connection]) -> None:
    while connections:
        connections.pop().close()


def _check_layout(connection: Connection) -> list[str]:
    """Refuse a table, view or trigger that is not ours: SQLite would run it. Returns the missing tables."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise damaged("it is empty, or another program's database")
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
        found = f"the collection file has format version {version}"
        raise CollectionFileError(f"{found}, and this hdag reads up to {FORMAT_VERSION}; upgrade hdag")
    layout = {sql for (sql,) in connection.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")}
    missing = [name for name, statement in _LAYOUT.items() if statement not in layout]
    if not layout <= set(_LAYOUT.values()) or not TRUTH.keys().isdisjoint(missing):
        raise damaged("its tables are not those of a collection")
    return missing


def read_counters(connection: Connection) -> Counters:
    row = connection.execute("SELECT * FROM counters").fetchone()
    if not row or not all(type(value) is int and value >= 0 for value in row):
        raise damaged("its counters are missing")
    return Counters(*row)


def read_setting(connection: Connection, name: str) -> Any:
    row = connection.execute("SELECT value, checksum FROM settings WHERE name = ?", (name,)).fetchone()
    if not row or checksum(row[0]) != row[1]:
        raise damaged(f"its {name} cannot be read")
    return loaded(row[0])


def write_setting(connection: Connection, name: str, value: Any) -> None:
    content = orjson.dumps(value)
    connection.execute("REPLACE INTO settings VALUES (?, ?, ?)", (name, content, checksum(content)))


def loaded(content: Any) -> Any:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError:
        raise damaged("it holds something that is not JSON") from None


def file_bytes(connection: Connection) -> int:
    """Without the free pages, which later writes use again."""
    pages, free, size = (
        connection.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def by_serial(connection: Connection, query: str, serials: list[int]) -> sqlite3.Cursor:
    """The query's rows for these serials, in no order."""
    listed = orjson.dumps(serials).decode()
    return connection.execute(f"{query} WHERE serial IN (SELECT value FROM json_each(?))", (listed,))
