"""A stored set of inputs under one kernel."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple, Self, Unpack

import numpy as np

from hdag_core.errors import InputError, located, quoted, renumbered
from hdag_core.explaining import similarity
from hdag_core.explaining.similarity import Explanation
from hdag_core.kernels.base import Kernel, KernelLike, kernel_from_spec
from hdag_core.kernels.vectors import check_fit
from hdag_core.language.versions import changed_resources, warn_of_changes
from hdag_core.learning.options import ClusterOptions
from hdag_core.options import takes
from hdag_core.runtime import announce, current, report, running, spans, with_workers
from hdag_core.search import items as stored
from hdag_core.search import segments
from hdag_core.search.copies import copy_file
from hdag_core.search.database import Database, file_bytes, read_counters, read_setting, write_setting
from hdag_core.search.duplicates import MOST_PAIRS, Duplicates, find_duplicates
from hdag_core.search.filters import Where, allowed_items, conditions_of
from hdag_core.search.index import Index, stored_kernel
from hdag_core.search.items import Data, Id, Item
from hdag_core.search.queries import Search
from hdag_core.search.vectors import INPUTS_AT_ONCE, Vectors
from hdag_core.structures.base import Structure
from hdag_core.structures.inputs import InputLike, parse_inputs

TOP_K = 10
ITEM_SECONDS = 1e-4  # to write one
_MADE = "the collection was made"


@dataclass(frozen=True)
class Hit:
    id: Id
    value: float
    data: Data
    input: Structure | None = None  # with `with_input`
    explanation: Explanation | None = None  # with `explain`; its side "a" is the query


class Usage(NamedTuple):
    items: int
    bytes: int
    memory: float


Guard = Callable[[Usage], None]  # hears what a write would lead to, just before its commit; may raise


class Collection:
    """Inputs that are stored in one file, and searched exactly. Threads and processes may share it.

    Make one with `Collection.create`, or `Collection.open`.
    """

    def __init__(self, database: Database) -> None:
        self._database, self._index = database, Index(database)

    @classmethod
    def create(cls, path: str | PathLike[str], kernel: KernelLike = None) -> Self:
        """A new, empty collection. A file that is there already is refused."""
        with located("kernel"):
            kernel = kernel_from_spec(kernel)
            kernel.read([])  # a missing resource is told before there is a file
        settings = {
            "kernel": kernel.model_dump(mode="json"),
            "resources": kernel.all_resources(),
            "forms": {},
        }
        return cls(Database.create(Path(path), settings))

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        """Its index is read at the first search."""
        database = Database.open(Path(path))
        with database.reading() as connection:
            kernel, resources = stored_kernel(connection), read_setting(connection, "resources")
        warn_of_changes(kernel, resources, _MADE)
        return cls(database)

    def close(self) -> None:
        self._database.close()
        self._index = Index(self._database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._database.reading() as connection:
            return read_counters(connection).items

    def __contains__(self, id: Id) -> bool:
        with suppress(stored.UnknownId), self._database.reading() as connection:
            return bool(stored.entries_named(connection, [id]))
        return False

    def __iter__(self) -> Iterator[Item]:
        """The items, in the order in which they were first added."""
        after: int | None = 0
        while after is not None:
            items, after = self.page(after, INPUTS_AT_ONCE)
            yield from items

    def __repr__(self) -> str:
        return f"<Collection: {self._database.path}>"

    @property
    def kernel(self) -> Kernel:
        """With what its mappings have learned from the first batch."""
        with self._database.reading() as connection:
            return stored_kernel(connection)

    def get(self, id: Id) -> Item:
        with self._database.reading() as connection:
            return stored.items_of(connection, stored.entries_named(connection, [id]))[0]

    def add(
        self,
        inputs: Iterable[InputLike],
        ids: Iterable[Id | None] | None = None,
        data: Iterable[Data] | None = None,
    ) -> list[Id]:
        """Store all of the inputs or none, and return their ids. An item whose id is known is replaced."""
        items = stored.new_items(inputs, ids, data)
        self.write([items])
        return [item.id for item in items]

    def remove(self, ids: Iterable[Id]) -> None:
        """Remove all of these items or, if an id is not known, none."""
        self.write(removed=ids)

    def search(
        self,
        inputs: Iterable[InputLike] | None = None,
        *,
        ids: Iterable[Id] | None = None,
        top_k: int = TOP_K,
        min_value: float | None = None,
        where: Where = None,
        explain: bool = False,
        with_input: bool = False,
        min_size: int = 1,
    ) -> list[list[Hit]]:
        """For each input, or each stored item named in `ids`, the items most like it, best first.

        Ties go to the item that was added first, and an item whose value is 0 or less is no hit. `where` maps
        a key of the items' data to a value, a list of values, or {"min": ..., "max": ...}. With `explain`,
        features smaller than `min_size` are not listed.
        """
        if (inputs is None) == (ids is None):
            raise InputError("give either `inputs` or `ids`", ("inputs",))
        _check_count("top_k", top_k)
        _check_count("min_size", min_size)
        if min_value is not None and not _is_finite(min_value):
            raise InputError(f"min_value is {quoted(min_value)}; give a number", ("min_value",))
        conditions = conditions_of(where)
        with located("inputs"):
            queries = parse_inputs(() if inputs is None else inputs)
        with _without_cache(), self._index.reading() as (connection, snapshot):
            own = [entry.serial for entry in stored.entries_named(connection, () if ids is None else ids)]
            queries = stored.inputs_at(connection, own) if own else queries
            if not snapshot.counters.items:
                return [[] for _ in queries]
            most = len(queries) * min(top_k, snapshot.counters.items)
            announce("reading the hits", (2e-3 if explain else 1e-5) * most, (3e4 if explain else 1e3) * most)
            search = Search(
                connection, snapshot, allowed_items(connection, snapshot, conditions), top_k, min_value
            )
            search.kernel.remark_on(queries)
            with located("ids" if own else "inputs"):
                found = list(search.run(queries, own))
            if with_input or explain:
                stored.announce_holding_inputs(connection, [serial for best in found for serial, _ in best])
            held = stored.HeldData()
            results = [
                _hits(
                    connection, best, (query, search.kernel, min_size) if explain else None, with_input, held
                )
                for query, best in zip(queries, found, strict=True)
            ]
        if snapshot.due_for_merging:
            self._merge()
        return results

    @takes(ClusterOptions)
    def duplicates(
        self,
        min_value: float,
        *,
        where: Where = None,
        max_pairs: int = MOST_PAIRS,
        **options: Unpack[ClusterOptions],
    ) -> Duplicates:
        """The pairs of items whose value is at least `min_value`. The list also has their `groups`."""
        if not (_is_finite(min_value) and min_value > 0):
            raise InputError(
                f"min_value is {quoted(min_value)}; give a number above 0, such as 0.8", ("min_value",)
            )
        _check_count("max_pairs", max_pairs)
        conditions = conditions_of(where)
        with (
            _without_cache(),
            with_workers(options["workers"]),
            self._index.reading() as (connection, snapshot),
        ):
            allowed = allowed_items(connection, snapshot, conditions)
            return find_duplicates(connection, snapshot, allowed, min_value, max_pairs, options["scheduler"])

    def copy(self, path: str | PathLike[str]) -> None:
        """Write the collection as it is now to a new file, without the index, which is most of its size."""
        copy_file(self._database, Path(path))

    # The rest is for the library's own use.

    def usage(self) -> Usage:
        with self._database.reading() as connection:
            return Usage(read_counters(connection).items, file_bytes(connection), self.memory)

    @property
    def memory(self) -> float:
        """An estimate for what is loaded."""
        return self._index.latest.memory if self._index.latest else 0.0

    def notes(self) -> list[str]:
        with self._database.reading() as connection:
            kernel, resources = stored_kernel(connection), read_setting(connection, "resources")
        return kernel.all_notes() + changed_resources(kernel, resources, _MADE)

    def settle(self, resources: object = None) -> None:
        """Close it as one whole file, which may then be renamed.

        `resources` are the versions that analysed its texts, if that was done elsewhere.
        """
        if resources is not None:
            with self._database.writing() as connection:
                write_setting(connection, "resources", resources)
        self._database.settle()
        self.close()

    def prepare(self) -> None:
        """Do now what the first search would."""
        with _without_cache(), self._index.reading():
            pass

    def page(self, after: int, limit: int) -> tuple[list[Item], int | None]:
        """Up to `limit` items from a place on, and the place to go on from, if there are more."""
        with self._database.reading() as connection:
            serials = stored.serials_after(connection, after, limit + 1)
            count = min(limit, stored.on_a_page(connection, serials))
            shown = stored.entries_at(connection, serials[:count], stored.HeldData())
            return stored.items_of(connection, shown), shown[-1].place if count < len(serials) else None

    def write(
        self, batches: Iterable[Sequence[Item]] = (), removed: Iterable[Id] = (), guard: Guard | None = None
    ) -> None:
        """One transaction. An InputError is located in `inputs`, `data` or `ids`, within its batch."""
        self.prepare()
        with _without_cache(), self._database.writing() as connection:
            start = read_counters(connection).serial
            gone = {entry.serial for entry in stored.entries_named(connection, removed)}
            stored.delete_items(connection, list(gone))
            vectors = self._index.vectors(connection)
            for items in filter(None, batches):
                if vectors.kernel.learns:
                    with located("inputs"):
                        vectors = Vectors(self._database, vectors.kernel.fit([item.input for item in items]))
                    write_setting(connection, "kernel", vectors.kernel.model_dump(mode="json"))
                _write_batch(connection, vectors, items)
            counters = read_counters(connection)
            if not counters.items:
                write_setting(connection, "forms", {})
            built = list(segments.build(connection, vectors, start, counters.serial))
            for segment in built:
                segments.save(connection, vectors, segment)
            if guard:
                memory = self.memory + sum(segment.memory for segment in built)
                guard(Usage(counters.items, file_bytes(connection), memory))
        self._index.offer(built)
        self._merge()

    def _merge(self) -> None:
        """No answer depends on it, so whatever stops it leaves it to a later call."""
        with suppress(Exception), _without_cache():
            self._index.merge()


def _write_batch(connection: Connection, vectors: Vectors, items: Sequence[Item]) -> None:
    announce("adding items", ITEM_SECONDS * len(items))
    vectors.kernel.remark_on([item.input for item in items])
    forms = known = read_setting(connection, "forms")
    for start, stop in spans(len(items), INPUTS_AT_ONCE):
        report("adding items", start, len(items))
        inputs = [item.input for item in items[start:stop]]
        with located("inputs"), renumbered(range(start, stop)):
            batch = vectors.kernel.read(inputs)
            forms, listed = check_fit(batch, forms), vectors.listed(inputs, batch)
            if None in listed:
                _ = batch.diag  # an input whose value overflows would spoil every search
        try:
            serials = stored.write_items(connection, items[start:stop])
        except InputError as error:
            if error.location[:1] == ("data",):
                error.location = ("data", start + int(error.location[1]), *error.location[2:])
            raise
        vectors.write(connection, dict(zip(serials, listed, strict=True)))
    if forms != known:
        write_setting(connection, "forms", forms)


def _hits(
    connection: Connection,
    found: list[tuple[int, float]],
    why: tuple[Structure, Kernel, int] | None,
    with_input: bool,
    held: stored.HeldData,
) -> list[Hit]:
    serials = [serial for serial, _ in found]
    inputs = stored.inputs_at(connection, serials) if why or with_input else []
    return [
        Hit(
            entry.id,
            found[at][1],
            entry.data,
            inputs[at] if with_input else None,
            why and similarity.explain(why[0], inputs[at], why[1], min_size=why[2]),
        )
        for at, entry in enumerate(stored.entries_at(connection, serials, held))
    ]


def _is_finite(value: object) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool) and math.isfinite(value)


def _check_count(name: str, count: object) -> None:
    if not (isinstance(count, int | np.integer) and count >= 1):
        raise InputError(f"{name} is {quoted(count)}; give a whole number from 1 up", (name,))


def _without_cache() -> AbstractContextManager[None]:
    """Nothing that is stored or kept may depend on a cache."""
    return nullcontext() if current().cache is None else running(cache=None)
