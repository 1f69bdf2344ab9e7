"""`where`: the items whose data have certain values."""

import math
from collections import abc
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, Self

import numpy as np

from hdag_core.engine.arrays import Flags
from hdag_core.errors import InputError, located, quoted
from hdag_core.runtime import announce
from hdag_core.search.index import Snapshot
from hdag_core.search.items import entries_between
from hdag_core.search.segments import Segment
from hdag_core.structures.base import NUMBER, nfc

Where = abc.Mapping[str, Any] | None

KEPT_COLUMNS = 8  # for each segment
_EXPECTED = 'give a value, a list of values, or {"min": ..., "max": ...}'


def _comparable(value: Any) -> Any:
    """In Python true equals 1, and in JSON it does not."""
    return nfc(value) if isinstance(value, str) else (value,) if isinstance(value, bool) else value


def _number(value: Any) -> int | float:
    """A whole number stays one, since a float would round a time in nanoseconds."""
    if isinstance(value, str) and NUMBER.fullmatch(text := value.strip()):
        return int(text) if len(text) < 30 and text.lstrip("+-").isdigit() else float(text)
    return value if type(value) in (int, float) else math.nan


class Column:
    """The values under one key in a segment's items. A list counts as each of its members."""

    def __init__(self, connection: Connection, segment: Segment, key: str, removals: int) -> None:
        announce("reading the data", 5e-6 * len(segment.serials), 200.0 * len(segment.serials))
        self.removals = removals  # it lacks the items that had been removed by then
        self.codes: dict[Any, int] = {}
        position = {serial: at for at, serial in enumerate(segment.serials.tolist())}
        held, objects = [], []
        for entry in entries_between(connection, segment.start, segment.stop):
            if isinstance(entry.data, dict) and key in entry.data:
                value = entry.data[key]
                for member in value if isinstance(value, list) else [value]:
                    if isinstance(member, dict | list):
                        objects.append(position[entry.serial])
                    else:
                        held.append(
                            (
                                position[entry.serial],
                                self.codes.setdefault(_comparable(member), len(self.codes)),
                            )
                        )
        self.holders, self.values = np.array(held, np.int32).reshape(-1, 2).T
        self.objects = np.array(objects, np.int32)
        numbers = list(map(_number, self.codes))
        self.numbers = np.array(numbers, object if any(abs(number) >= 2**53 for number in numbers) else float)


@dataclass(frozen=True)
class Condition:
    values: list[Any] | None  # None for a range
    low: Any = None
    high: Any = None

    @classmethod
    def of(cls, given: Any) -> Self:
        if not isinstance(given, abc.Mapping):
            many = isinstance(given, list | tuple | set | np.ndarray)
            return cls([_comparable(_scalar(value)) for value in (given if many else [given])])
        if not given or not given.keys() <= {"min", "max"}:
            raise InputError(f"a filter cannot match an object; {_EXPECTED}")
        ends = {name: _scalar(end) for name, end in given.items() if end is not None}
        numbers = {name: _number(end) for name, end in ends.items()}
        if not any(map(math.isnan, numbers.values())):
            ends = numbers
        elif not all(isinstance(end, str) for end in ends.values()):
            raise InputError("a range's ends are numbers, or else both strings, such as dates")
        return cls(None, _comparable(ends.get("min")), _comparable(ends.get("max")))

    def allowed(self, column: Column) -> Flags:
        """For each of the column's codes."""
        low, high, allowed = self.low, self.high, np.zeros(len(column.codes), np.bool_)
        if self.values is not None:
            allowed[[column.codes[value] for value in self.values if value in column.codes]] = True
        elif isinstance(low, str) or isinstance(high, str):
            allowed[:] = [
                isinstance(value, str) and (low or "") <= value and (high is None or value <= high)
                for value in column.codes
            ]
        else:
            with np.errstate(invalid="ignore"):
                allowed[:] = column.numbers >= (-math.inf if low is None else low)
                allowed &= column.numbers <= (math.inf if high is None else high)
        return allowed


def _scalar(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | None) or (isinstance(value, int | float) and abs(value) < 1e308):
        return value
    raise InputError(f"a filter cannot match {quoted(value)}; {_EXPECTED}")


def conditions_of(where: Where) -> dict[str, Condition]:
    if where is not None and not (
        isinstance(where, abc.Mapping) and all(isinstance(key, str) for key in where)
    ):
        raise InputError("expected an object from a key of the items' data to what it allows", ("where",))
    conditions = {}
    for key, given in (where or {}).items():
        with located("where", key):
            conditions[key] = Condition.of(given)
    return conditions


def allowed_items(connection: Connection, snapshot: Snapshot, conditions: dict[str, Condition]) -> Flags:
    allowed = snapshot.live.copy()
    for key, condition in conditions.items():
        matching, has_values, has_objects = np.zeros_like(allowed), False, False
        for (segment, alive), start in zip(snapshot.alive.items(), snapshot.starts, strict=False):
            column = _column(connection, snapshot, segment, key)
            matching[start + column.holders[condition.allowed(column)[column.values]]] = True
            has_values = has_values or bool(alive[column.holders].any())
            has_objects = has_objects or bool(alive[column.objects].any())
        if has_objects and not has_values:
            message = f"the items hold objects under {quoted(key)}, and a filter cannot look inside them"
            raise InputError(f"{message}; store the value under a key of its own", ("where", key))
        allowed &= matching
    return allowed


def _column(connection: Connection, snapshot: Snapshot, segment: Segment, key: str) -> Column:
    column: Column | None = segment.columns.get(key)
    if column is None or column.removals > snapshot.counters.removals:
        if len(segment.columns) >= KEPT_COLUMNS:
            segment.columns.clear()
        column = segment.columns[key] = Column(connection, segment, key, snapshot.counters.removals)
    return column
