"""Whole files: a consistent copy of a collection, and the items of a file that cannot be trusted."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from sqlite3 import Connection

from hdag_core.errors import InputError
from hdag_core.files import sync_folder
from hdag_core.runtime import announce, report
from hdag_core.search.database import TRUTH, Database, damaged, read_counters, remove_file
from hdag_core.search.items import Item, entries_after, items_of, new_items

ROWS_AT_ONCE = 1024


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A name for a new collection, which is moved to `path` if it is closed when the block ends well."""
    if path.exists() or Path(f"{path}-wal").exists():
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
    draft = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        yield draft
        path.touch(exist_ok=False)  # another process may have made it meanwhile
        draft.replace(path)
        sync_folder(path.absolute().parent)
    except OSError as error:
        if error.filename in (str(draft), str(draft.absolute())):
            error.filename = str(path)  # the user never heard of the draft
        raise
    finally:
        remove_file(draft)


def copy_file(database: Database, path: Path) -> None:
    with drafted(path) as draft, closing(Database.create(draft, {})) as copy, database.reading() as source:
        count = read_counters(source).items
        announce("copying", 3e-5 * count)
        with copy.writing() as target:
            target.execute("DELETE FROM counters")
            for table in TRUTH:
                rows, done = source.execute(f"SELECT * FROM {table}"), 0
                while some := rows.fetchmany(ROWS_AT_ONCE):
                    target.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(some[0]))})", some)
                    report("copying", min(done := done + len(some), count), count)
        copy.settle()


def checked_items(connection: Connection) -> Iterator[list[Item]]:
    """All the items, in order and in batches, checked as new ones are. The file's index is never read."""
    count, place, done = read_counters(connection).items, 0, 0
    while entries := entries_after(connection, place, ROWS_AT_ONCE):
        items = items_of(connection, entries)
        place, done = entries[-1].place, done + len(entries)
        if done > count:
            break
        try:
            yield new_items(*zip(*((item.input, item.id, item.data) for item in items), strict=True))
        except InputError as error:
            raise damaged(error.detail) from None
    if done != count:
        raise damaged("it has another number of items than it should")
