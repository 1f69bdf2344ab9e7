"""The features of the HDAG kernel, named by listing them again with a trace."""

from collections.abc import Callable, Sequence

import numpy as np

from hdag_core.engine.arrays import Floats, Records
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.hdag.batch import MOST_STEPS, HDAGBatch
from hdag_core.engine.hdag.listing import (
    ATTRIBUTE,
    BRACKETED,
    CHAINED,
    ENTRY,
    FEATURES,
    PARTS,
    STEPS,
    trace_first,
)
from hdag_core.engine.hdag.shares import traced_shares
from hdag_core.kernels.naming.names import Description, Named, Shares, by_id, credits, written
from hdag_core.lazy import lazy
from hdag_core.structures.base import label_key
from hdag_core.structures.graph import Graph


def nameable_paths(batch: HDAGBatch) -> Features | None:
    """The smaller ones alone, if there are too many."""
    small = _cut_down(batch, lambda batch: batch.all_listable)
    return small.features() if small else None


def named_paths(batch: HDAGBatch, graph: Graph) -> Named | None:
    """For a batch of this one graph. If it cannot be listed, only its smaller features are named."""
    small = _cut_down(batch, lambda batch: batch.totals[STEPS] <= MOST_STEPS)
    if small is None:
        return None
    trace = _Trace(small, graph)
    return Named(small.listed.listed, trace.describe, trace.size_of, trace.spread if small is batch else None)


def _cut_down(batch: HDAGBatch, fits: Callable[[HDAGBatch], bool]) -> HDAGBatch | None:
    """The batch at the largest size limit that fits. No feature's key or weight depends on the limit."""
    if fits(batch):
        return batch
    best = None
    for size in range(1, min(batch.width, 9) if batch.step else 9):
        smaller = HDAGBatch(batch.tables, size, batch.relax)
        if not fits(smaller):
            break
        best = smaller
    return best


class _Trace:
    """One graph's entries, each of which says what it was made of."""

    def __init__(self, batch: HDAGBatch, graph: Graph) -> None:
        self.features: Records
        self.parts: Records
        self.features, self.parts = (np.empty(int(batch.totals[kind]), ENTRY) for kind in (FEATURES, PARTS))
        trace_first(batch.arrays, batch.width, batch.step, batch.relax, self.features, self.parts)
        self.keys, self.listed = self.features["key"].copy(), batch.listed.listed
        self.attributes = batch.tables.attributes
        self.nodes = graph.ordered
        self.labels = {label_key(label): label for node in self.nodes for label in node.attributes}

    def describe(self, key: int) -> Description:
        entries = [entry for entry in self.features[self.keys == key].tolist() if entry[1]]
        return self._text(entries[0]), self._covered(entries)

    def size_of(self, key: int) -> int:
        """Its attributes."""
        size, pending = 0, [self.features.item(self._places[key])]
        while pending:
            kind, left, right = pending.pop()[3:]
            size += kind not in (CHAINED, BRACKETED)
            if kind != ATTRIBUTE:
                pending += map(self.parts.item, (left, right) if kind == CHAINED else (right,))
        return size

    def spread(self, contributions: Floats) -> Shares:
        parts = np.zeros(len(self.attributes))
        earned = credits(self.keys, self.features["weight"].copy(), self.listed.keys, contributions)
        traced_shares(self.features, self.parts, earned, parts)
        return by_id((self.nodes[node].id for node in self.attributes["node"].tolist()), parts)

    @lazy
    def _places(self) -> dict[int, int]:
        return dict(zip(self.keys.tolist(), range(len(self.keys)), strict=True))

    def _text(self, entry: tuple[int, ...]) -> str:
        pieces = []
        pending: list[str | tuple[int, ...]] = [entry]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                pieces.append(item)
                continue
            kind, left, right = item[3:]
            if kind == CHAINED:
                pending += [self.parts.item(right), ", ", self.parts.item(left)]
                continue
            if kind != BRACKETED:
                pieces.append(written(self.labels[self.attributes.item(left)[0]]))
            if kind != ATTRIBUTE:
                inside = self.parts.item(right)
                pending += [inside] if kind != BRACKETED and inside[3] == BRACKETED else [">", inside, "<"]
        return "".join(pieces)

    def _covered(self, entries: Sequence[tuple[int, ...]]) -> list[str]:
        nodes, seen, pending = set(), {-1}, list(entries)
        while pending:
            kind, left, right = pending.pop()[3:]
            if kind not in (CHAINED, BRACKETED):
                nodes.add(self.attributes.item(left)[2])
            for part in (left, right) if kind == CHAINED else (right,):
                if part not in seen:
                    seen.add(part)
                    pending.append(self.parts.item(part))
        return [self.nodes[node].id for node in sorted(nodes)]
