"""The items of a collection: how they are checked, written and read."""

import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

import numpy as np
import orjson

from hdag_core.errors import InputError, located, quoted
from hdag_core.learning.labels import plain
from hdag_core.runtime import announce
from hdag_core.search.database import by_serial, checksum, damaged, loaded, read_counters
from hdag_core.structures.base import Structure
from hdag_core.structures.data import data_json
from hdag_core.structures.inputs import InputLike, parse_input, parse_inputs
from hdag_core.structures.tree import empty_labels_allowed

Id = str | int
Data = dict[str, Any] | None

LONGEST_ID = 1000
PAGE_BYTES = 8 << 20
KEPT_REMOVALS = 10_000  # a process that has missed more looks at every item instead
JSON_SECONDS, JSON_MEMORY = 2e-7, 20  # for a byte, until it is a validated input
DATA_SECONDS, DATA_MEMORY = 1e-8, 8  # for a byte of an id or of data, until it is in a reply
_NO_ID = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")  # no address could name an id with these
_ENTRY = "SELECT serial, place, id, is_number, data, checksum FROM items"


@dataclass(frozen=True)
class Item:
    id: Id
    input: Structure
    data: Data = None


@dataclass(frozen=True)
class Entry:
    """An item as the file has it, without its input."""

    serial: int
    place: int
    id: Id
    data: Data


class UnknownId(InputError):
    """No item has the id."""


class HeldData:
    """Announces the ids and data of entries that are all held at once, each time they have grown by a MiB."""

    def __init__(self) -> None:
        self.size = self.announced = 0

    def add(self, size: int) -> None:
        self.size += size
        if (growth := self.size - self.announced) >= 1 << 20:
            announce("reading the items' data", DATA_SECONDS * growth, DATA_MEMORY * self.size)
            self.announced = self.size


def checked_id(id: object) -> Id:
    is_number = type(id) is int and -(2**63) <= id < 2**63
    if is_number or (isinstance(id, str) and 0 < len(id) <= LONGEST_ID and not _NO_ID.search(id)):
        return id  # type: ignore[return-value]
    raise InputError(
        f"the id is {quoted(id)}; give a 64-bit integer, or 1 to {LONGEST_ID} characters on one line"
    )


def checked_ids(ids: Iterable[Any]) -> list[Id]:
    checked = []
    for index, id in enumerate(plain(ids, "ids")):
        with located("ids", index):
            checked.append(checked_id(id))
    return checked


def new_items(
    inputs: Iterable[InputLike], ids: Iterable[Any] | None, data: Iterable[Any] | None
) -> list[Item]:
    """An InputError is located in `inputs`, `ids` or `data`."""
    with located("inputs"):
        structures = parse_inputs(inputs)
    given = {"ids": ids, "data": data}
    lists = {
        name: [None] * len(structures) if values is None else plain(values, name)
        for name, values in given.items()
    }
    for name, values in lists.items():
        if len(values) != len(structures):
            raise InputError(
                f"there are {len(values)} for {len(structures)} inputs; give one for each", (name,)
            )
    # A fresh id is random, so that none that a user gives later can replace its item by chance.
    names = checked_ids([f"i{secrets.token_hex(8)}" if id is None else id for id in lists["ids"]])
    seen: set[str] = set()
    for index, id in enumerate(names):
        if str(id) in seen:
            raise InputError(
                f"the id {quoted(id)} comes twice in this batch; give each item its own", ("ids", index)
            )
        seen.add(str(id))
    return list(map(Item, names, structures, lists["data"]))


def _data_json(data: object) -> bytes:
    if not isinstance(data, dict | None):
        raise InputError(f"data is an object, such as a table's row, not {type(data).__name__}")
    return data_json(data)


def write_items(connection: Connection, items: Sequence[Item]) -> list[int]:
    """Add or replace the items, and return their serials. An InputError is located at ("data", index)."""
    last = read_counters(connection).serial
    serials = list(range(last + 1, last + 1 + len(items)))
    query = "SELECT serial, place FROM items WHERE id = ?"
    known = [connection.execute(query, (str(item.id),)).fetchone() for item in items]
    delete_items(connection, [row[0] for row in known if row])
    for index, (item, serial, row) in enumerate(zip(items, serials, known, strict=True)):
        with located("data", index):
            entry = (
                serial,
                row[1] if row else serial,
                str(item.id),
                int(type(item.id) is int),
                _data_json(item.data),
            )
        analyses = [text.analyses for text in item.input.texts()]
        content = (
            serial,
            orjson.dumps(item.input.to_json()),
            orjson.dumps(analyses, option=orjson.OPT_SERIALIZE_NUMPY),
        )
        connection.execute("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?)", (*entry, checksum(*entry)))
        connection.execute("INSERT INTO inputs VALUES (?, ?, ?, ?)", (*content, checksum(*content)))
    connection.execute("UPDATE counters SET items = items + ?1, serial = serial + ?1", (len(items),))
    return serials


def delete_items(connection: Connection, serials: list[int]) -> None:
    if not serials:
        return
    for table in ("items", "inputs", "vectors"):
        by_serial(connection, f"DELETE FROM {table}", serials)
    removals = read_counters(connection).removals
    connection.executemany("REPLACE INTO removals VALUES (?, ?)", enumerate(serials, removals + 1))
    connection.execute("DELETE FROM removals WHERE number <= ?", (removals + len(serials) - KEPT_REMOVALS,))
    connection.execute("UPDATE counters SET items = items - ?1, removals = removals + ?1", (len(serials),))


def _entry(row: tuple[Any, ...]) -> Entry:
    serial, place, id, is_number, data, stored = row
    if checksum(*row[:-1]) != stored or type(place) is not int or not isinstance(id, str):
        raise damaged("an item does not match its checksum")
    try:
        return Entry(serial, place, int(id) if is_number else id, loaded(data))
    except ValueError:
        raise damaged("an item cannot be read") from None


def entries_named(connection: Connection, ids: Iterable[Any]) -> list[Entry]:
    entries = []
    for index, id in enumerate(checked_ids(ids)):
        if (row := connection.execute(f"{_ENTRY} WHERE id = ?", (str(id),)).fetchone()) is None:
            raise UnknownId(f"no item has the id {quoted(id)}", ("ids", index))
        entries.append(_entry(row))
    return entries


def entries_at(connection: Connection, serials: list[int], held: HeldData | None = None) -> list[Entry]:
    entries = {}
    for row in by_serial(connection, _ENTRY, serials):
        entries[row[0]] = _entry(row)
        if held:
            held.add(len(row[2]) + len(row[4]))
    return _in_order(entries, serials)


def entries_between(connection: Connection, start: int, stop: int) -> Iterator[Entry]:
    """Those whose serial is above `start`, up to `stop`."""
    return map(_entry, connection.execute(f"{_ENTRY} WHERE serial > ? AND serial <= ?", (start, stop)))


def entries_after(connection: Connection, place: int, count: int) -> list[Entry]:
    """Up to `count`, and fewer if they are large."""
    serials = serials_after(connection, place, count)
    return entries_at(connection, serials[: on_a_page(connection, serials)])


def on_a_page(connection: Connection, serials: list[int]) -> int:
    """How many of these to hold at once."""
    sizes = np.add(input_bytes(connection, serials), entry_bytes(connection, serials))
    return int(np.searchsorted(np.cumsum(sizes), PAGE_BYTES)) + 1


def serials_after(connection: Connection, place: int, count: int) -> list[int]:
    rows = connection.execute(
        "SELECT serial FROM items WHERE place > ? ORDER BY place LIMIT ?", (place, count)
    )
    return [serial for (serial,) in rows]


def entry_bytes(connection: Connection, serials: list[int]) -> list[int]:
    rows = by_serial(connection, "SELECT serial, length(id) + ifnull(length(data), 0) FROM items", serials)
    return _in_order(dict(rows), serials)


def input_bytes(connection: Connection, serials: list[int]) -> list[int]:
    rows = by_serial(
        connection, "SELECT serial, ifnull(length(input) + length(analyses), 0) FROM inputs", serials
    )
    return _in_order(dict(rows), serials)


def announce_holding_inputs(connection: Connection, serials: list[int]) -> None:
    """For inputs that are read a few at a time and all kept, each as often as its serial is given."""
    announce("reading the collection", 0.0, JSON_MEMORY * sum(input_bytes(connection, serials)))


def inputs_at(connection: Connection, serials: list[int]) -> list[Structure]:
    """With their texts' analyses, so that no text is analysed again."""
    size = sum(input_bytes(connection, serials))
    announce("reading the collection", JSON_SECONDS * size, JSON_MEMORY * size)
    inputs = {}
    for *content, stored in by_serial(connection, "SELECT * FROM inputs", serials):
        if checksum(*content) != stored:
            raise damaged("an input does not match its checksum")
        try:
            with empty_labels_allowed():
                inputs[content[0]] = structure = parse_input(loaded(content[1]))
            for text, analyses in zip(structure.texts(), loaded(content[2]), strict=True):
                text.analyses.update(analyses)
        except (ValueError, TypeError) as error:
            raise damaged(f"an input cannot be read: {str(error)[:200]}") from None
    return _in_order(inputs, serials)


def items_of(connection: Connection, entries: Sequence[Entry]) -> list[Item]:
    inputs = inputs_at(connection, [entry.serial for entry in entries])
    return [Item(entry.id, structure, entry.data) for entry, structure in zip(entries, inputs, strict=True)]


def _in_order(found: dict[int, Any], serials: list[int]) -> list[Any]:
    try:
        return [found[serial] for serial in serials]
    except KeyError:
        raise damaged("a part of an item is missing") from None
