"""Each item's listed features, kept in the file so that exact values need no input to be read again.

They are derived. One that is missing, damaged or another engine's fails its checksum, and is listed anew.
"""

import sqlite3
from collections import abc
from collections.abc import Sequence
from contextlib import suppress
from sqlite3 import Connection

import numpy as np
import orjson
from xxhash import xxh3_64_intdigest

from hdag_core.engine.arrays import Floats, Ints, Keys, compiled, offsets_of
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.tiles import checked
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.self_kernels import VALUES_VERSION
from hdag_core.runtime import spans
from hdag_core.search.database import Database, by_serial
from hdag_core.search.items import inputs_at
from hdag_core.structures.base import Structure

INDEX_VERSION = 1  # raise it when the layout of vectors or segments changes
MOST_FEATURES = 200_000  # an input with more is compared by the kernel itself
INPUTS_AT_ONCE = 1024
VECTORS_AT_ONCE = 32  # what is copied together stays in the cache
ENTRY_BYTES = 16

Vector = bytes | None  # the keys and then the weights; None if they cannot be listed


def unpacked(vector: bytes) -> tuple[Keys, Floats]:
    words = np.frombuffer(vector, np.uint64).copy()
    return words[: len(words) // 2], words[len(words) // 2 :].view(np.float64)


def joined(vectors: Sequence[bytes]) -> Features:
    offsets = offsets_of([len(vector) // ENTRY_BYTES for vector in vectors])
    keys, weights = np.empty(offsets[-1], np.uint64), np.empty(offsets[-1])
    for start, stop in spans(len(vectors), VECTORS_AT_ONCE):
        words = np.frombuffer(b"".join(vectors[start:stop]), np.uint64)
        _deal(words, offsets[start : stop + 1], keys, weights.view(np.uint64))
    return Features(offsets, keys, weights)


@compiled
def _deal(words: Keys, offsets: Ints, keys: Keys, weights: Keys) -> None:
    for row in range(len(offsets) - 1):
        first, length = offsets[row], offsets[row + 1] - offsets[row]
        vector, my_keys, my_weights = words[2 * (first - offsets[0]) :], keys[first:], weights[first:]
        for entry in range(length):
            my_keys[entry], my_weights[entry] = vector[entry], vector[np.uint64(length + entry)]


class Vectors:
    def __init__(self, database: Database, kernel: Kernel) -> None:
        self.database, self.kernel = database, kernel
        self.can_list = kernel.read([]).features() is not None
        engine = [INDEX_VERSION, VALUES_VERSION, kernel.model_dump(mode="json"), kernel.all_resources()]
        self.seed = xxh3_64_intdigest(orjson.dumps(engine, option=orjson.OPT_SORT_KEYS)) >> 1

    def checksum(self, serial: int, content: bytes | None) -> int:
        return xxh3_64_intdigest(b"-" if content is None else content, self.seed + serial) >> 1

    def listed(self, inputs: Sequence[Structure], batch: Batch) -> list[Vector]:
        """`batch` is these inputs, as the kernel has read them."""
        features = batch.features() if self.can_list else None
        if features is None:
            if not self.can_list or len(inputs) == 1:
                return [None] * len(inputs)
            return [self.listed([one], self.kernel.read([one]))[0] for one in inputs]
        checked(features.squares())
        rows = map(features.row, range(len(inputs)))
        return [
            keys.tobytes() + weights.tobytes() if len(keys) <= MOST_FEATURES else None
            for keys, weights in rows
        ]

    def write(self, connection: Connection, vectors: abc.Mapping[int, Vector]) -> None:
        if self.can_list:
            rows = ((serial, vector, self.checksum(serial, vector)) for serial, vector in vectors.items())
            connection.executemany(
                "REPLACE INTO vectors SELECT serial, ?2, ?3 FROM items WHERE serial = ?1", rows
            )

    def read(self, connection: Connection, serials: list[int]) -> list[Vector]:
        if not self.can_list:
            return [None] * len(serials)
        found: dict[int, Vector] = {}
        with suppress(sqlite3.DatabaseError):
            for serial, vector, stored in by_serial(connection, "SELECT * FROM vectors", serials):
                whole = vector is None or (type(vector) is bytes and len(vector) % ENTRY_BYTES == 0)
                if whole and self.checksum(serial, vector) == stored:
                    found[serial] = vector
        lost = [serial for serial in serials if serial not in found]
        for start, stop in spans(len(lost), INPUTS_AT_ONCE):
            inputs = inputs_at(connection, lost[start:stop])
            again = dict(zip(lost[start:stop], self.listed(inputs, self.kernel.read(inputs)), strict=True))
            found |= again
            self.database.try_to(lambda writer: self.write(writer, again))  # noqa: B023
        return [found[serial] for serial in serials]
