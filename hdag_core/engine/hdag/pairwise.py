"""The HDAG kernel by recursion over pairs of nodes. docs/hdag.md gives the equations and their letters.

One graph's nodes are taken in order, each with a whole row of values against a block of other graphs. A row
is kept only while a later node needs it, in a place that `plans` chose beforehand.

A value is a polynomial in feature size, held as `width` planes: plane k is for size k + 1, and `step` is 1.
With no size limit there is one plane, and `step` is 0. Only the first `width - step` planes can still grow.
"""

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Records, compiled, inner
from hdag_core.engine.hdag.blocks import BLOCK_CELLS, Block, block_of, bracket, lift, match, spread
from hdag_core.engine.hdag.plans import INNER, KEPT, TIDY, TOP
from hdag_core.engine.hdag.tables import NODES, SLOTS, AllGraphs, OneGraph, graph_at
from hdag_core.engine.stopping import is_set
from hdag_core.runtime import StopFlag

# Every pair; those whose row is not before its column; or one column of values, for j = i.
ALL, LOWER, PAIRED = range(3)

# A node's rows, which it keeps for its containers: the two parts of E = HEADS + Λ·WHOLE, E itself, and V·E.
HEADS, WHOLE, E, CHAINS = range(4)
L, C, BRACKETS = range(3)  # the other rows of the node at hand
V, ENDS, SLOT_E, SLOT_CHAINS, INSIDE = range(5)  # of a sweep: V, (1 + V)·E, and the rest by member slot

# The node at hand's rows, the kept ones, and a sweep and its carried rows: among nodes, then among slots.
Scratch = tuple[Floats, Floats, Floats, Floats, Floats, Floats]


@compiled
def pair_values(
    rows: AllGraphs,
    plan: tuple[Ints, Ints, Ints],
    columns: AllGraphs,
    firsts: Ints,
    seconds: Ints,
    which: int,
    width: int,
    step: int,
    relax: bool,
    stop: StopFlag,
) -> Floats:
    """k(rows[firsts[i]], columns[seconds[j]]), for the pairs that `which` names."""
    paired = which == PAIRED
    values = np.zeros((len(firsts), 1 if paired else len(seconds)))
    starts, end = columns[0], 0
    while end < len(seconds) and not is_set(stop):
        start, cells = end, 0
        while end < len(seconds):
            cells += width * (starts[seconds[end] + 1, SLOTS] - starts[seconds[end], SLOTS])
            if end > start and (paired or cells > BLOCK_CELLS):
                break
            end += 1
        block = block_of(columns, seconds[start:end])
        count, members = len(block.owners), len(block.slot_nodes)
        low, high = (start, end) if paired else (0, len(firsts))
        top = inside = kept = 0
        for first in firsts[low:high]:
            needed = plan[2][first]
            top, inside, kept = max(top, needed[TOP]), max(inside, needed[INNER]), max(kept, needed[KEPT])
        totals, growing = np.empty(count), width - step
        scratch = (
            np.empty((3, width, count)), np.zeros((kept + 2, 4, width, count)),
            np.empty((2, width, count)), np.empty((top, growing, count)),
            np.empty((5, growing, members)), np.empty((inside, max(growing - step, 0), members)),
        )  # fmt: skip
        for index in range(low, high):
            first = firsts[index]
            if which == LOWER and first < seconds[start]:
                continue
            carry_row, kept_row = plan[0][rows[0][first, SLOTS] :], plan[1][rows[0][first, NODES] :]
            x, tidy = graph_at(first, *rows), block.is_tidy and plan[2][first, TIDY] == 1
            _meet(x, block, carry_row, kept_row, tidy, step, relax, scratch, totals, stop)
            for node in range(count):
                values[index, 0 if paired else start + block.owners[node]] += totals[node]
    return values


@inner
def _meet(
    x: OneGraph,
    block: Block,
    carry_row: Ints,
    kept_row: Ints,
    tidy: bool,
    step: int,
    relax: bool,
    scratch: Scratch,
    totals: Floats,
    stop: StopFlag,
) -> None:
    """For each node of the block, the value of the features that it shares with x and that end at it."""
    rows, kept, sweep, carry, inner_sweep, inner_carry = scratch
    nodes, slots, containers = x[0], x[2], len(block.skips)
    width, growing, count = rows.shape[1], carry.shape[1], len(totals)
    sums, spare = kept[len(kept) - 1], kept[len(kept) - 2]  # over members, and for a node that is not kept
    inside = sums[CHAINS] if tidy else inner_sweep[INSIDE]  # what the node at hand puts in brackets
    totals.fill(0.0)
    for q in range(len(nodes)):
        node = nodes[q]
        if is_set(stop):
            return
        weight, members = node.contains_weight, node.end_member - node.first_member
        # With `relax`, brackets stand only around two or more members.
        bracketed = range(step * relax, growing if members > relax else 0)
        for k in range(growing if members else 0):
            sums[HEADS, k, : containers if k else count].fill(0.0)
            rows[C, k, :containers].fill(0.0)
        for k in bracketed:
            inside[k].fill(0.0)
        for slot in range(node.first_member, node.end_member):
            s = int(slots[slot].node)
            if is_set(stop):
                return
            member = spare if kept_row[s] < 0 else kept[kept_row[s]]
            if kept_row[s] < 0:
                _node_rows(x, s, block, rows, sums, member, step, relax)
            planes = growing if nodes[s].first_member < nodes[s].end_member else min(growing, 1)
            for k in range(planes if relax else 0):
                _add(weight, member[HEADS, k], sums[HEADS, k, : containers if k else count])
                _add(weight, member[WHOLE, k], rows[C, k, :containers])
            elements, chains = member[E], member[CHAINS]
            if not tidy and len(bracketed):
                planes = min(planes, growing - step * relax)  # a chain has another element beside this one
                elements, chains = inner_sweep[SLOT_E], inner_sweep[SLOT_CHAINS]
                for k in range(planes):
                    _gather(member[E, k], block.slot_nodes, elements[k])
                _extend(
                    x, int(slot), carry_row, inner_carry, block.within, elements[:planes], chains,
                    inner_sweep, step,
                )  # fmt: skip
            for k in range(0 if relax else planes):
                _add(weight, elements[k], inside[k])
            for k in range(step, growing if slots[slot].first_link < slots[slot].end_link else 0):
                _add(weight, chains[k], inside[k])
        for k in bracketed:
            bracket(block, inside[k], tidy, relax, rows[BRACKETS, 0, :containers])
            _add(1.0, rows[BRACKETS, 0], rows[C, k, :containers])

        mine = spare if kept_row[q] < 0 else kept[kept_row[q]]
        planes = _node_rows(x, q, block, rows, sums, mine, step, relax)
        for k in range(planes):
            _add(1.0, rows[L, k], totals[: containers if k else count])
        _extend(
            x, q, carry_row, carry, block.along, mine[E, : min(planes, growing)], mine[CHAINS], sweep, step
        )
        for k in range(step, width if slots[q].first_link < slots[q].end_link else 0):
            _add(1.0, mine[CHAINS, k], totals)


@inner
def _node_rows(
    x: OneGraph, q: int, block: Block, rows: Floats, sums: Floats, mine: Floats, step: int, relax: bool
) -> int:
    """Fill L and `mine` for node q, from a container's C in `rows` and CL in `sums`. Returns L's planes."""
    node, skips, (_, width, count) = x[0][q], block.skips, rows.shape
    is_container, skip, containers = node.first_member < node.end_member, node.skip, len(skips)
    matches = rows[L, 0]
    is_matched = match(x[1][node.first_attribute : node.end_attribute], block, matches)
    planes = width if is_container else 1  # a plain node's elements have size 1
    for k in range(planes):
        size = containers if k else count
        headed = rows[L, k, :size]
        if is_container and k >= step:
            contents, alone = rows[C, k - step], 1.0 - step
            for r in range(containers):
                headed[r] = matches[r] * (alone + contents[r])
        if k == width - step:
            break
        heads, whole, elements = mine[HEADS, k, :size], mine[WHOLE, k, :containers], mine[E, k, :size]
        if relax and is_matched:
            lift(block, headed, whole)
        else:
            whole.fill(0.0)
        if is_container:
            _add(skip, rows[C, k], whole)
            members = sums[HEADS, k]
            for r in range(size):
                elements[r] = heads[r] = headed[r] + skip * members[r]
        else:
            for r in range(size):
                elements[r] = heads[r] = headed[r]
        for r in range(containers):
            elements[r] += skips[r] * whole[r]
    return planes


@inner
def _extend(
    x: OneGraph,
    slot: int,
    carry_row: Ints,
    carry: Floats,
    edges: Records,
    elements: Floats,
    chains: Floats,
    sweep: Floats,
    step: int,
) -> None:
    """One row of V and U. If an edge leads to the slot, it sets `chains` to V·E."""
    here, links, (_, growing, count) = x[2][slot], x[3], carry.shape
    is_reached, row, passing = here.first_link < here.end_link, carry_row[slot], x[0][here.node].passing
    for k in range(growing if is_reached else 0):
        arrived = sweep[V, k]
        _scale(links[here.first_link].weight, carry[carry_row[links[here.first_link].source], k], arrived)
        for link in range(here.first_link + 1, here.end_link):
            _add(links[link].weight, carry[carry_row[links[link].source], k], arrived)
    for k in range(step, growing + step if is_reached else 0):
        ending, before, last = chains[k], sweep[V, k - step], elements[0]
        for t in range(count):
            ending[t] = before[t] * last[t]
        for j in range(1, min(k + 1 - step, len(elements))):
            before, last = sweep[V, k - step - j], elements[j]
            for t in range(count):
                ending[t] += before[t] * last[t]
    for k in range(growing if row >= 0 else 0):
        carried, has_chains = carry[row, k], is_reached and k >= step
        carried.fill(0.0)
        if has_chains and k < len(elements):
            ends, ending, last = sweep[ENDS, 0], chains[k], elements[k]
            for t in range(count):
                ends[t] = ending[t] + last[t]
            spread(edges, ends, carried)
        elif has_chains or k < len(elements):
            spread(edges, chains[k] if has_chains else elements[k], carried)
        if is_reached:
            _add(passing, sweep[V, k], carried)


@inner
def _gather(values: Floats, places: Records, gathered: Floats) -> None:
    for index in range(len(places)):
        gathered[index] = values[places[index]]


@inner
def _add(factor: float, values: Floats, sums: Floats) -> None:
    for place in range(len(sums)):
        sums[place] += factor * values[place]


@inner
def _scale(factor: float, values: Floats, products: Floats) -> None:
    for place in range(len(products)):
        products[place] = factor * values[place]
