"""Graphs under the HDAG kernel, and the choice between its two routes."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np

from hdag_core.engine.arrays import Flags, Floats, Ints, offsets_of
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.index import INDEX_SECONDS, LOOKUP_SECONDS
from hdag_core.engine.features.shared import SORTING_SECONDS
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.hdag.listing import FEATURES, STEPS, count_entries, list_features
from hdag_core.engine.hdag.merging import merged
from hdag_core.engine.hdag.pairwise import ALL, LOWER, PAIRED, pair_values
from hdag_core.engine.hdag.plans import RowPlan, plan_rows, row_bytes
from hdag_core.engine.hdag.tables import ATTRIBUTES, AllGraphs, Tables
from hdag_core.engine.listed import FeatureBatch
from hdag_core.engine.tiles import TILE_SECONDS, Tiles, mirrored, with_diagonal
from hdag_core.errors import LimitError
from hdag_core.lazy import lazy
from hdag_core.runtime import announce, check_stop, current, run_all, spans

HDAGRoute = Literal["cheapest", "listed", "pairwise"]

LISTING_SECONDS = np.array([15e-9, 10e-9, 1.5e-9])  # for each feature, part and step
LISTING_SET_UP_SECONDS = 2e-4
BLOCK_SECONDS = 3e-6, 1e-7  # to prepare a graph as a column of the recursion, and each of its nodes
MOST_STEPS = 2e6  # for one graph
ALWAYS_LISTED_STEPS = 4000  # a self-kernel of more comes from the recursion
SMALLEST_VALUE = 1e-290
# Merged attributes cost a listing of their own, which only enough graphs with enough features repay.
MERGED_FROM, MERGED_FROM_STEPS = 32, 1500
# A batch lists this many features, or this many a graph if that is more. The largest graphs go without.
MOST_FEATURES, MOST_FEATURES_A_GRAPH = 40e6, 4000


class HDAGBatch(Batch):
    """Graphs that can be listed meet through their features. Any pair with another goes by the recursion."""

    def __init__(
        self, tables: Tables, max_size: int | None, relax: bool, route: HDAGRoute = "cheapest"
    ) -> None:
        self.tables = tables
        self.size = len(tables.starts) - 1
        self.set_options(max_size, relax, route)

    def set_options(self, max_size: int | None, relax: bool, route: HDAGRoute = "cheapest") -> None:
        self.width, self.step = max_size or 1, int(max_size is not None)
        self.relax = relax
        self.route = route

    @lazy
    def arrays(self) -> AllGraphs:
        return self.tables[:]

    # Estimates

    @lazy
    def bulk(self) -> Floats:
        """For each graph, a figure whose product with another's is the seconds that the pair takes."""
        growing = self.width - 1 if self.step else 1.5
        cell_seconds = 0.6e-9 + growing * (2.7e-9 + 4e-11 * growing)
        # The rows of a large graph outgrow the processor's cache.
        bulk: Floats = self.nodes * np.maximum(self.nodes / 50, 1) ** 0.08 * cell_seconds**0.5
        return bulk

    @lazy
    def nodes(self) -> Floats:
        """Each graph's size, as the nodes of a tree that would cost as much."""
        nodes: Floats = (self.tables.starts[1:] - self.tables.starts[:-1]) @ np.array([0.5, 0.1, 0.1, 0.2])
        return nodes

    @property
    def block_seconds(self) -> Floats:
        return BLOCK_SECONDS[0] + BLOCK_SECONDS[1] * self.nodes

    @lazy
    def counts(self) -> Floats:
        def work(span: tuple[int, int]) -> Floats:
            return count_entries(self.arrays, *span, self.width, self.step, MOST_STEPS)

        _, _, slots, links = self.tables.starts[-1].tolist()
        steps = min(slots * (slots + links) / max(self.size, 1), MOST_STEPS * self.size) + 10 * slots
        seconds = 1e-9 * self.width * steps
        announce("counting features", seconds, 16.0 * self.width * slots)
        if self.size <= 1:
            return work((0, self.size))
        return np.concatenate(
            run_all("counting features", work, spans(self.size, min(512, _run_length(self.size, seconds))))
        )

    @lazy
    def totals(self) -> list[float]:
        """The counts of the whole batch. As plain numbers they settle a small batch's choices quickly."""
        totals: list[float] = (self.counts[0] if self.size == 1 else self.counts.sum(axis=0)).tolist()
        return totals

    @property
    def budget(self) -> float:
        return max(MOST_FEATURES, MOST_FEATURES_A_GRAPH * self.size)

    @property
    def all_listable(self) -> bool:
        return self.totals[FEATURES] <= self.budget

    @lazy
    def listable(self) -> Flags:
        features = self.counts[:, FEATURES]
        order = np.argsort(features, kind="stable")
        listable = np.zeros(self.size, np.bool_)
        listable[order[np.cumsum(features[order]) <= self.budget]] = True
        return listable

    def _listing_seconds(self, indexing: float) -> float:
        """`indexing` is what each distinct feature of each graph costs once it is listed."""
        if "listed" in self.__dict__:
            return 0.0
        counts = self.counts[self.listable].sum(axis=0)
        distinct = counts[FEATURES] * self._variety()
        return float(LISTING_SET_UP_SECONDS + counts @ LISTING_SECONDS + indexing * distinct)

    def _variety(self) -> float:
        """About what share of a graph's features are distinct, judged by the largest one's attributes."""
        largest = int(np.where(self.listable, self.counts[:, FEATURES], -1).argmax())
        keys = self.tables.attributes["key"][slice(*self.tables.starts[largest : largest + 2, ATTRIBUTES])]
        return float((len(set(keys.tolist())) / max(len(keys), 1)) ** 1.5)

    def _prefers_pairs(self, columns: Self) -> bool:
        if self.route != "cheapest":
            return self.route == "pairwise"
        if self.bulk.sum() * columns.bulk.sum() < LISTING_SET_UP_SECONDS:
            return True
        saved = self.bulk[self.listable].sum() * columns.bulk[columns.listable].sum()
        if columns is self:
            return bool(saved * (1 + 1 / self.size) / 2 <= self._listing_seconds(SORTING_SECONDS))
        saved += columns.block_seconds[columns.listable].sum()
        return bool(saved <= self._listing_seconds(LOOKUP_SECONDS) + columns._listing_seconds(INDEX_SECONDS))

    # The listed route

    @lazy
    def listed(self) -> FeatureBatch:
        """Graphs that cannot be listed have no features here."""
        return FeatureBatch(self._list(None if self.all_listable else self.listable))

    def _list(self, chosen: Flags | None) -> Features:
        counts = self.counts if chosen is None else np.where(chosen[:, None], self.counts, 0.0)
        totals = self.totals if chosen is None else counts.sum(axis=0)
        features, seconds = totals[FEATURES], float(LISTING_SECONDS @ totals)
        announce("listing features", seconds, 16 * features)
        keys, weights = np.empty(int(features), np.uint64), np.empty(int(features))
        lengths = np.zeros(self.size, np.int64)
        runs = spans(self.size, _run_length(self.size, 20 * seconds))
        room = offsets_of(counts[:, FEATURES].astype(np.int64)) if len(runs) > 1 else [0]

        def work(run: tuple[int, int]) -> slice:
            (first, end), at = run, room[run[0]]
            written = list_features(
                self.arrays,
                first,
                end,
                counts,
                self.width,
                self.step,
                self.relax,
                keys[at:],
                weights[at:],
                lengths,
            )
            return slice(at, at + written)

        # Repeated features left gaps between the runs.
        end = 0
        for run in run_all("listing features", work, runs):
            start, end = end, end + run.stop - run.start
            if start != run.start:
                keys[start:end], weights[start:end] = keys[run], weights[run]
        return Features(offsets_of(lengths), keys[:end], weights[:end])

    # The pairwise route

    @lazy
    def plan(self) -> RowPlan:
        return RowPlan(*plan_rows(*self.arrays))

    def _pairs(self, columns: Self, firsts: Ints, seconds: Ints, which: int = ALL) -> Floats:
        options = which, self.width, self.step, self.relax, current().stop
        values = pair_values(self.arrays, self.plan[:], columns.arrays, firsts, seconds, *options)
        check_stop()
        return values

    # What a batch does

    def self_kernels(self) -> Floats:
        small = self.totals[STEPS] <= ALWAYS_LISTED_STEPS and self.route != "pairwise"
        values = self.listed.listed.squares() if small else self._self_kernels_by_either_route()
        if min(values.tolist(), default=1.0) < SMALLEST_VALUE:
            self._refuse_underflow(values)
        return values

    def self_kernel_seconds(self) -> float:
        return float(self.bulk @ self.bulk + self.block_seconds.sum())

    def _self_kernels_by_either_route(self) -> Floats:
        # Each graph's route depends on that graph alone, so a cached value is the value computed anew.
        most = {"listed": MOST_STEPS, "pairwise": -1, "cheapest": ALWAYS_LISTED_STEPS}[self.route]
        by_listing = self.counts[:, STEPS] <= most
        if "listed" in self.__dict__ and self.all_listable:
            values = self.listed.listed.squares()
        else:
            values = self._list(by_listing).squares() if by_listing.any() else np.zeros(self.size)
        if len(graphs := np.flatnonzero(~by_listing)):
            seconds = float((self.bulk**2 + self.block_seconds)[graphs].sum())
            # At least two a task, so that the tables of two huge graphs are not held at once.
            runs = [
                graphs[a:b] for a, b in spans(len(graphs), max(2, _run_length(len(graphs), 10 * seconds)))
            ]
            at_once = min(len(runs), current().threads)
            announce(
                "self-kernels", seconds, at_once * row_bytes(self.plan, self.tables, self.width, self.step)
            )
            parts = run_all(
                "self-kernels", lambda run: self._pairs(self, run, run, PAIRED)[:, 0], runs, seconds
            )
            values[graphs] = np.concatenate(parts)
        return values

    def _refuse_underflow(self, values: Floats) -> None:
        bounds = self.tables.starts[:, 1]
        for graph in np.flatnonzero(values < SMALLEST_VALUE):
            if self.tables.attributes["weight"][bounds[graph] : bounds[graph + 1]].any():
                raise LimitError(
                    "a kernel value underflows 64-bit floating point; raise the attributes' weights"
                )

    def against(self, columns: Self) -> Tiles:
        if columns is self and self._gains_by_merging():
            lighter = HDAGBatch(
                merged(self.tables), self.width if self.step else None, self.relax, self.route
            )
            return with_diagonal(lighter._against(lighter), self.diag)
        return self._against(columns)

    def _gains_by_merging(self) -> bool:
        if self.size < MERGED_FROM or self.route == "pairwise" or "listed" in self.__dict__:
            return False
        return self.totals[STEPS] > MERGED_FROM_STEPS * self.size

    def _against(self, columns: Self) -> Tiles:
        if self._prefers_pairs(columns):
            listed, my_rest, their_rest = None, np.ones(self.size, np.bool_), np.ones(columns.size, np.bool_)
        else:
            listed, my_rest, their_rest = (
                self.listed.against(columns.listed),
                ~self.listable,
                ~columns.listable,
            )
            if not my_rest.any() and not their_rest.any():
                return listed

        def compute(start: int, stop: int, width: int) -> Floats:
            if not listed:
                lower = columns is self and width == stop
                tile = self._pairs(columns, np.arange(start, stop), np.arange(width), LOWER if lower else ALL)
                return mirrored(tile, start) if lower else tile
            tile, mine = listed.compute(start, stop, width), my_rest[start:stop]
            for rows, others in (mine, np.arange(width)), (~mine, np.flatnonzero(their_rest[:width])):
                if len(firsts := np.flatnonzero(rows)):
                    tile[np.ix_(firsts, others)] = self._pairs(columns, firsts + start, others)
            return tile

        seconds = (
            self.bulk.sum() * columns.bulk.sum() - self.bulk[~my_rest].sum() * columns.bulk[~their_rest].sum()
        )
        return Tiles(
            compute,
            seconds + (listed.seconds if listed else 0),
            row_bytes(self.plan, columns.tables, self.width, self.step),
        )

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        by_pairs = super().scorer(coefficients)
        if self.route == "pairwise" or not self.all_listable:
            return by_pairs
        folded = self.listed.scorer(coefficients)
        return lambda rows: folded(rows.listed) if rows.all_listable else by_pairs(rows)

    def features(self) -> Features | None:
        return self.listed.listed if self.all_listable else None


def _run_length(count: int, seconds: float) -> int:
    """How many of `count` items, which take `seconds` in all, go in one task."""
    return max(1, int(count * TILE_SECONDS / max(seconds, TILE_SECONDS)))
