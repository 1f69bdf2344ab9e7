"""Inputs that are dense vectors under names. The vectors of one name meet, in one matrix product."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, compiled, offsets_of
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.vectors import keys_of
from hdag_core.engine.tiles import Tiles

NAME_SECONDS, CELL_SECONDS, PRODUCT_SECONDS = 1e-5, 2e-9, 5e-11


class BlockBatch(Batch):
    def __init__(self, inputs: Sequence[tuple[list[str], Floats]]) -> None:
        """Each input has a row for each of its names."""
        self.size = len(inputs)
        self.squares = np.array([np.vdot(rows, rows) for _, rows in inputs])
        keys, ends = (
            keys_of([name for names, _ in inputs for name in names]),
            offsets_of([len(n) for n, _ in inputs]),
        )
        order = np.argsort(keys, kind="stable")
        # By name, and under one name by input.
        self.keys, starts = np.unique(keys[order], return_index=True)
        self.starts = np.append(starts, len(keys))
        self.owners = np.repeat(np.arange(self.size), np.diff(ends))[order]
        self.rows = np.empty((len(keys), max(rows.shape[1] for _, rows in inputs)))
        places = np.argsort(order)
        for start, (names, rows) in zip(ends, inputs, strict=False):
            if names:
                self.rows[places[start : start + len(names)]] = rows

    def self_kernels(self) -> Floats:
        return self.squares

    def against(self, columns: Self) -> Tiles:
        _, mine, theirs = np.intersect1d(self.keys, columns.keys, assume_unique=True, return_indices=True)
        partners = np.full(len(self.keys), -1)
        partners[mine] = theirs
        name_of = np.repeat(np.arange(len(self.keys)), np.diff(self.starts))

        def compute(start: int, stop: int, width: int) -> Floats:
            tile = np.zeros((stop - start, width))
            entries = np.flatnonzero((start <= self.owners) & (self.owners < stop) & (partners[name_of] >= 0))
            names, firsts, counts = np.unique(name_of[entries], return_index=True, return_counts=True)
            for name, first, count in zip(partners[names], entries[firsts], counts, strict=True):
                begin, end = columns.starts[name : name + 2]
                others = slice(begin, begin + np.searchsorted(columns.owners[begin:end], width))
                products = self.rows[first : first + count] @ columns.rows[others].T
                _add(products, self.owners[first : first + count] - start, columns.owners[others], tile)
            return tile

        cells = float(np.diff(self.starts)[mine] @ np.diff(columns.starts)[theirs])
        return Tiles(
            compute,
            NAME_SECONDS * len(name_of) + cells * (CELL_SECONDS + PRODUCT_SECONDS * self.rows.shape[1]),
        )


@compiled
def _add(products: Floats, rows: Ints, columns: Ints, tile: Floats) -> None:
    for row in range(len(rows)):
        for column in range(len(columns)):
            tile[rows[row], columns[column]] += products[row, column]
