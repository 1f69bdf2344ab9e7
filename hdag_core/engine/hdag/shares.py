"""Each node's part of an HDAG kernel value, with no occurrence listed.

The value of the features of one size is a polynomial of that degree in the matches I(q, r). So a match
times the derivative by it, over the size, is its part. The equations of docs/hdag.md are written here for
whole matrices, one size after another, and the derivatives come from one pass back.
"""

from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Records, compiled, offsets_of
from hdag_core.engine.hdag.batch import HDAGBatch
from hdag_core.engine.hdag.listing import ATTRIBUTE, BRACKETED, CHAINED
from hdag_core.engine.hdag.tables import ATTRIBUTES, LINKS, NODES, SLOTS, Tables
from hdag_core.engine.tape import Closure, Map, Tape, Value
from hdag_core.runtime import announce, filled_spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CELLS_AT_ONCE = 200_000
CELL_SECONDS = 8e-9  # for each matrix, there and back
STEP = "working out the nodes' shares"


def paired_shares(one: HDAGBatch, others: HDAGBatch, weights: Floats) -> tuple[Floats, Floats]:
    """The sum of weights[j] * k(one, others[j]): by the nodes of the one, and by those of the others."""
    first, graphs = _Side(one.tables, np.zeros(1, np.int64)), np.flatnonzero(weights)
    slots = np.diff(others.tables.starts[:, SLOTS])[graphs] * len(one.tables.slots)
    mine, theirs = np.zeros(first.size), np.zeros(len(others.tables.nodes))
    for run in filled_spans(slots.tolist(), CELLS_AT_ONCE):
        second = _Side(others.tables, graphs[slice(*run)])
        with np.errstate(all="ignore"):  # the kernel's own value has been checked
            parts = _parts(first, second, one, weights[second.graphs])
        mine += parts.sum(axis=1)
        theirs[second.places] = parts.sum(axis=0)
    return mine, theirs


def _parts(first: "_Side", second: "_Side", kernel: HDAGBatch, weights: Floats) -> Floats:
    """For each pair of nodes. The lists hold a matrix for each size so far."""
    tape, matches = Tape(), Value(_matches(first, second))
    is_nested, cells = bool(first.members and second.members), first.slots * second.slots
    maps = _Maps(*zip(first.maps, second.maps, strict=True))
    top, inside = _Scope(tape, maps.reach), _Scope(tape, maps.inner_reach)
    heads = matches
    for size in count(1):
        held = len(tape.steps) // 2 + size + (18 if is_nested else 6)
        announce(STEP, CELL_SECONDS * cells * (size + (20 if is_nested else 5)), 12.0 * cells * held)
        chains = top.chains()
        for ending in (heads, *chains):
            ending.slopes = weights[None, :] / size
        if (kernel.step and size == kernel.width) or not any(one.cells.any() for one in (heads, *chains)):
            break
        if not is_nested:
            top.add(tape.mapped(maps.lifted, heads) if kernel.relax else heads, chains)
            heads = Value(np.zeros_like(heads.cells))
            continue
        inner_chains = inside.chains()
        brackets = [tape.mapped(maps.held, tape.sum(*inner_chains))] if inner_chains else []
        own = tape.sum(heads, *(tape.mapped(maps.skipped, one) for one in brackets))
        if kernel.relax:
            elements = tape.mapped(maps.lifted, own)
            contents = [tape.mapped(maps.lifted_once_more, heads)]
            contents += [tape.mapped(maps.enclosed, one) for one in brackets]
        else:
            levels = [own]
            while (deeper := tape.mapped(maps.raised, levels[-1])).cells.any():
                levels.append(deeper)
                announce(STEP, 3 * CELL_SECONDS * cells, 12.0 * cells * len(tape.steps))
            elements = tape.sum(*levels)
            contents = [tape.mapped(maps.contained, elements), *brackets]
        top.add(elements, chains)
        inside.add(tape.mapped(maps.gathered, elements), inner_chains)
        heads = tape.product(matches, tape.sum(*contents))
    tape.rewind()
    return np.asarray(matches.cells * matches.slopes)


class _Scope:
    """E and V, among the nodes or among the containers' members."""

    def __init__(self, tape: Tape, reach: Sequence[Map]) -> None:
        self.tape, self.reach = tape, reach
        self.elements: list[Value] = []
        self.arrivals: list[Value] = []

    def chains(self) -> list[Value]:
        """The terms of V·E that have the next size."""
        return list(map(self.tape.product, self.arrivals, reversed(self.elements)))

    def add(self, elements: Value, chains: list[Value]) -> None:
        self.elements.append(elements)
        self.arrivals.append(self.tape.mapped(self.reach, self.tape.sum(elements, *chains)))


class _Maps(NamedTuple):
    """Each is a map for one graph, or a pair of them for two. M leads from members to containers, times F."""

    reach: Map  # to a node from those before it
    inner_reach: Map  # the same among member slots
    gathered: Map  # to the member slots from their nodes
    held: Map  # from the member slots to their containers, times F
    skipped: Map  # Λ
    contained: Map  # M
    raised: Map  # ΛM
    lifted: Map  # 1 + ΛM + (ΛM)² + ...
    lifted_once_more: Map  # M times that
    enclosed: Map  # 1 + MΛ + (MΛ)² + ...


class _Side:
    """Some graphs of a batch, as one graph."""

    def __init__(self, tables: Tables, graphs: Ints) -> None:
        self.tables, self.chosen = tables, graphs
        self.places, owners, self.first_nodes = self._rows(NODES)
        self.graphs, self.size = graphs[owners], len(self.places)
        places, owners, _ = self._rows(ATTRIBUTES)
        self.attributes = tables.attributes[places]
        self.holders = self.attributes["node"] + self.first_nodes[owners]
        self.slots = len(self._rows(SLOTS)[0])
        self.members = self.slots - self.size
        self.maps = self._maps(tables.nodes[self.places])

    def _rows(self, table: int) -> tuple[Ints, Ints, Ints]:
        """These graphs' rows of a table, the graph that has each, and where each graph starts among them."""
        starts, ends = self.tables.starts[self.chosen, table], self.tables.starts[self.chosen + 1, table]
        firsts, owners = offsets_of(ends - starts), np.repeat(np.arange(len(starts)), ends - starts)
        return np.arange(firsts[-1]) + (starts - firsts[:-1])[owners], owners, firsts

    def _maps(self, nodes: Records) -> _Maps:
        places, owners, first_slots = self._rows(SLOTS)
        slots = self.tables.slots[places]
        slot_nodes = slots["node"] + self.first_nodes[owners]
        is_top = np.arange(self.slots) - first_slots[owners] < np.diff(self.first_nodes)[owners]
        numbers = np.where(is_top, np.cumsum(is_top), np.cumsum(~is_top)) - 1  # among those of their kind
        places, owners, _ = self._rows(LINKS)
        links = self.tables.links[places]
        sources = links["source"] + first_slots[owners]
        targets = np.repeat(np.arange(self.slots), slots["end_link"] - slots["first_link"])

        def reach(kept: np.ndarray, size: int) -> Map:
            ends, weights = (numbers[sources[kept]], numbers[targets[kept]]), links["weight"][kept]
            passed = Closure(*ends, weights * nodes["passing"][slot_nodes[targets[kept]]])
            return passed, _matrix(weights, ends[1], ends[0], size, size)

        members, every, skips = slot_nodes[~is_top], np.arange(self.size), nodes["skip"]
        containers = np.repeat(every, nodes["end_member"] - nodes["first_member"])
        factors, own = nodes["contains_weight"][containers], np.arange(self.members)
        contained = _matrix(factors, containers, members, self.size, self.size)
        skipped = _matrix(skips, every, every, self.size, self.size)
        lifted = Closure(members, containers, skips[containers] * factors)
        return _Maps(
            reach(is_top[targets], self.size),
            reach(~is_top[targets], self.members),
            [_matrix(np.ones(self.members), own, members, self.members, self.size)],
            [_matrix(factors, containers, own, self.size, self.members)],
            [skipped],
            [contained],
            [contained, skipped],
            [lifted],
            [lifted, contained],
            [Closure(members, containers, factors * skips[members])],
        )


def _matrix(values: Floats, rows: Ints, columns: Ints, *shape: int) -> "csr_array":
    from scipy.sparse import csr_array

    return csr_array((values, (rows, columns)), shape=shape)


def _matches(first: _Side, second: _Side) -> Floats:
    announce(STEP, 0.0, 24.0 * first.size * second.size)
    keys = np.unique(np.concatenate([side.attributes["key"] for side in (first, second)]))
    mine, theirs = (
        _matrix(
            side.attributes["weight"],
            side.holders,
            keys.searchsorted(side.attributes["key"]),
            side.size,
            len(keys),
        )
        for side in (first, second)
    )
    return np.asarray((mine @ theirs.T).toarray())


@compiled
def traced_shares(features: Records, parts: Records, credits: Floats, attributes: Floats) -> None:
    """From a listing's trace: hand each entry's credit, in equal portions, to the attributes that it reads.

    This is for a model that is a table of weights. It has no graphs to pair an input with.
    """
    entries = np.concatenate((parts, features))  # an entry comes after its parts
    sizes, portions = np.zeros(len(entries)), np.zeros(len(entries))
    for at in range(len(entries)):
        kind, left, right = entries[at].kind, entries[at].left, entries[at].right
        sizes[at] = sizes[left] if kind == CHAINED else 0.0 if kind == BRACKETED else 1.0
        sizes[at] += 0.0 if kind == ATTRIBUTE else sizes[right]
        if at >= len(parts):
            portions[at] = credits[at - len(parts)] / sizes[at]
    for at in range(len(entries) - 1, -1, -1):
        kind, left, right = entries[at].kind, entries[at].left, entries[at].right
        if kind == CHAINED:
            portions[left] += portions[at]
        elif kind != BRACKETED:
            attributes[left] += portions[at]
        if kind != ATTRIBUTE:
            portions[right] += portions[at]
