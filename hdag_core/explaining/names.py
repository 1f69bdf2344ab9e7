"""The listed features of one input, with their text and the nodes that they cover."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hdag_core.engine.arrays import Records
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.hdag.batch import HDAGBatch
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
from hdag_core.explaining.fragments import subtree_features
from hdag_core.explaining.leaves import Leaf
from hdag_core.explaining.substructures import written
from hdag_core.kernels.hdag import as_graph
from hdag_core.structures.base import Structure, label_key
from hdag_core.structures.vector import Vector

MOST_STEPS = 1e6  # for one input; past this, only its smaller features are named

Description = tuple[str, list[str]]  # a feature's text, and the ids of the nodes that it covers


@dataclass(frozen=True)
class Named:
    features: Features  # one row
    describe: Callable[[int], Description]  # by key


def nameable_features(leaf: Leaf) -> Features | None:
    """Those of all the leaf's members: the smaller ones alone, if there are too many."""
    if isinstance(leaf.raw, HDAGBatch):
        small = _cut_down(leaf.raw, lambda batch: batch.all_listable)
        return small.features() if small else None
    return leaf.raw.features() if _has_names(leaf) else None


def named(leaf: Leaf) -> Named | None:
    """For a leaf of one member."""
    (member,) = leaf.members
    if isinstance(leaf.raw, HDAGBatch):
        small = _cut_down(leaf.raw, lambda batch: batch.totals[STEPS] <= MOST_STEPS)
        return Named(small.listed.listed, _Trace(small, member).describe) if small else None
    if (features := nameable_features(leaf)) is None:
        return None
    if isinstance(member, Vector):
        names = {label_key(str(name)): written(str(name)) for name in member.vector}
        return Named(features, lambda key: (names[key], []))
    if leaf.kernel.type == "st":
        return Named(features, subtree_features(leaf.kernel, member).__getitem__)
    holders = defaultdict(list)
    for node in as_graph(member).ordered:
        for label in node.attributes:
            holders[label].append(node.id)
    return Named(
        features, {label_key(label): (written(label), ids) for label, ids in holders.items()}.__getitem__
    )


def _has_names(leaf: Leaf) -> bool:
    if leaf.kernel.type == "linear":  # a position in a dense vector tells a reader nothing
        return not any(
            isinstance(v, Vector) and v.vector and isinstance(v.vector, tuple) for v in leaf.members
        )
    return leaf.kernel.type in ("bag", "st")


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

    def __init__(self, batch: HDAGBatch, structure: Structure) -> None:
        self.features: Records
        self.parts: Records
        self.features, self.parts = (np.empty(int(batch.totals[kind]), ENTRY) for kind in (FEATURES, PARTS))
        trace_first(batch.arrays, batch.width, batch.step, batch.relax, self.features, self.parts)
        self.keys = self.features["key"].copy()
        self.attributes = batch.tables.attributes
        self.nodes = as_graph(structure).ordered
        self.labels = {label_key(label): label for node in self.nodes for label in node.attributes}

    def describe(self, key: int) -> Description:
        entries = [entry for entry in self.features[self.keys == key].tolist() if entry[1]]
        return self._text(entries[0]), self._covered(entries)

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
