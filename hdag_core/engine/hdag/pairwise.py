"""The HDAG kernel by recursion over pairs of nodes. docs/hdag.md gives the equations and their letters.

The first graph's nodes are taken in order, each with a whole row of values against the second graph. A row
is kept only while a later node needs it, in a place that `plan_rows` chose beforehand.

A value is a polynomial in feature size, held as `width` numbers: number k is for size k + 1, and `step` is 1.
With no size limit there is one number, and `step` is 0.
"""

from typing import NamedTuple

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Records, compiled, inner, inner_allocating
from hdag_core.engine.hdag.tables import NODES, SLOTS, AllGraphs, OneGraph, Tables, graph_at
from hdag_core.engine.stopping import is_set
from hdag_core.runtime import StopFlag

# The rows of the node at hand. A container keeps the first three for those that contain it.
E, L_UP, B_UP, L, LC, BD, B, MEMBERS_E, CL, DB = range(10)
V, ONWARD, CHAINS = range(3)  # of a sweep: V, Λ'·U + (1 + V)·E, and V·E
TOP, INNER, KEPT = range(3)


class RowPlan(NamedTuple):
    carry_row: Ints  # for each slot: where its successors find what it carries, or -1
    kept_row: Ints  # for each node: where its containers find its rows, or -1
    rows: Ints  # for each graph: how many rows of each kind it needs at once


def row_bytes(plan: RowPlan, columns: Tables, width: int) -> float:
    """The most memory that one pair can need."""
    sizes = np.diff(columns.starts, axis=0).max(axis=0, initial=0)
    rows = plan.rows[:, TOP] + 3 * plan.rows[:, KEPT] + 10
    cells = rows * sizes[NODES] + (plan.rows[:, INNER] + 2) * (sizes[SLOTS] - sizes[NODES])
    return 8.0 * width * int(cells.max(initial=0))


@compiled
def plan_rows(
    starts: Ints, all_nodes: Records, attributes: Records, all_slots: Records, all_links: Records
) -> tuple[Ints, Ints, Ints]:
    carry_row, kept_row = np.empty(len(all_slots), np.int64), np.empty(len(all_nodes), np.int64)
    rows = np.zeros((len(starts) - 1, 3), np.int64)
    for graph in range(len(rows)):
        nodes, _, slots, links = graph_at(graph, starts, all_nodes, attributes, all_slots, all_links)
        count = len(nodes)
        last_successor, last_container = np.zeros(len(slots), np.int64), np.zeros(count, np.int64)
        for slot in range(len(slots)):
            for link in links[slots[slot].first_link : slots[slot].end_link]:
                last_successor[link.source] = slot
        for node in range(count):
            for slot in range(nodes[node].first_member, nodes[node].end_member):
                member = nodes[slots[slot].node]
                if member.first_member < member.end_member:  # a plain node's row is cheap to compute again
                    last_container[slots[slot].node] = node
        carried = carry_row[starts[graph, SLOTS] :]
        rows[graph, TOP] = _share_rows(last_successor, 0, count, carried)
        rows[graph, INNER] = _share_rows(last_successor, count, len(slots), carried)
        rows[graph, KEPT] = _share_rows(last_container, 0, count, kept_row[starts[graph, NODES] :])
    return carry_row, kept_row, rows


@inner_allocating
def _share_rows(last_use: Ints, first: int, end: int, row_of: Ints) -> int:
    """Give each item a row that is free from its own turn to its last use (0: never used). Count the rows."""
    # Rows are chained in lists: one of the free ones, and one for each turn of those that it frees.
    freed_at, following = np.empty(end - first, np.int64), np.empty(end - first, np.int64)
    freed_at[:] = -1
    free, rows = -1, 0
    for item in range(first, end):
        row = freed_at[item - first]
        while row >= 0:
            following[row], free, row = free, row, following[row]
        row_of[item] = -1
        if last_use[item]:
            if free < 0:
                following[rows], free, rows = -1, rows, rows + 1
            row, free = free, following[free]
            following[row], freed_at[last_use[item] - first] = freed_at[last_use[item] - first], row
            row_of[item] = row
    return rows


@compiled
def pair_values(
    rows: AllGraphs,
    plan: tuple[Ints, Ints, Ints],
    columns: AllGraphs,
    firsts: Ints,
    seconds: Ints,
    width: int,
    step: int,
    relax: bool,
    stop: StopFlag,
) -> Floats:
    """k(rows[firsts[i]], columns[seconds[i]]) for each i."""
    values = np.empty(len(firsts))
    for index in range(len(values)):
        first = firsts[index]
        carry_row, kept_row = plan[0][rows[0][first, SLOTS] :], plan[1][rows[0][first, NODES] :]
        x, y = graph_at(first, *rows), graph_at(seconds[index], *columns)
        needed, count, members = plan[2][first], len(y[0]), len(y[2]) - len(y[0])
        values[index] = _pair(
            x, y, carry_row, kept_row, step, relax,
            np.empty((10, width, count)), np.empty((needed[KEPT], 3, width, count)),
            np.empty((needed[TOP], width, count)), np.empty((needed[INNER], width, members)),
            np.empty((3, width, max(count, members))), np.empty(count), stop,
        )  # fmt: skip
    return values


@inner
def _pair(
    x: OneGraph,
    y: OneGraph,
    carry_row: Ints,
    kept_row: Ints,
    step: int,
    relax: bool,
    rows: Floats,
    kept: Floats,
    top_carry: Floats,
    inner_carry: Floats,
    sweep: Floats,
    matches: Floats,
    stop: StopFlag,
) -> float:
    nodes, slots, others = x[0], x[2], y[0]
    _, width, count = rows.shape
    total = 0.0
    for q in range(len(nodes)):
        node = nodes[q]
        if is_set(stop):
            break
        if node.first_member < node.end_member:
            rows[B:].fill(0.0)
        for slot in range(node.first_member, node.end_member):
            s = int(slots[slot].node)
            if is_set(stop):
                return total
            if kept_row[s] < 0:
                _node_rows(x, s, y, matches, rows, step, relax)
            member = rows if kept_row[s] < 0 else kept[kept_row[s]]
            _extend(x, int(slot), carry_row, inner_carry, y, count, member[E], sweep, step)
            for k in range(width):
                for r in range(count):
                    rows[MEMBERS_E, k, r] += member[E, k, r]
                    rows[CL, k, r] += node.contains_weight * member[L_UP, k, r]
                    rows[DB, k, r] += node.contains_weight * member[B_UP, k, r]
                    for t in range(others[r].first_member - count, others[r].end_member - count):
                        rows[B, k, r] += (
                            node.contains_weight * others[r].contains_weight * sweep[CHAINS, k, t]
                        )
        _node_rows(x, q, y, matches, rows, step, relax)
        _extend(x, q, carry_row, top_carry, y, 0, rows[E], sweep, step)
        for k in range(width):
            row_total = 0.0
            for r in range(count):
                row_total += rows[L, k, r] + sweep[CHAINS, k, r]
            total += row_total
            for kind in range(3 if kept_row[q] >= 0 else 0):
                for r in range(count):
                    kept[kept_row[q], kind, k, r] = rows[kind, k, r]
    return total


@inner
def _node_rows(
    x: OneGraph, q: int, y: OneGraph, matches: Floats, rows: Floats, step: int, relax: bool
) -> None:
    """Fill E and L for node q. If it is a container, B, MEMBERS_E, CL and DB hold its members' sums."""
    node, (others, other_attributes, slots, _) = x[0][q], y
    _, width, count = rows.shape
    is_container = node.first_member < node.end_member
    matches.fill(0.0)
    for mine in range(node.first_attribute, node.end_attribute):
        key, weight = x[1][mine].key, x[1][mine].weight
        for theirs in range(len(other_attributes)):
            if other_attributes[theirs].key == key:
                matches[other_attributes[theirs].node] += weight * other_attributes[theirs].weight
    for k in range(width):  # upwards, since size k of C feeds size k + 1 of L
        if k and not is_container:  # a plain node's elements have size 1
            for r in range(count):
                rows[E, k, r] = rows[L, k, r] = rows[L_UP, k, r] = rows[B_UP, k, r] = 0.0
            continue
        for r in range(count):
            other = others[r]
            d = lc = bd = b = c = cl = db = 0.0
            for slot in range(other.first_member, other.end_member):
                t = slots[slot].node
                if relax:
                    lc += other.contains_weight * (rows[L, k, t] + others[t].skip * rows[LC, k, t])
                if is_container:
                    d += other.contains_weight * rows[MEMBERS_E, k, t]
                if is_container and relax:
                    bd += other.contains_weight * others[t].skip * (rows[B, k, t] + rows[BD, k, t])
            headed = rows[L, k, r] if k else matches[r]
            if is_container:
                b = rows[B, k, r]
                if relax:
                    cl, db = rows[CL, k, r], rows[DB, k, r]
                c = b + node.contains_weight * d + bd + db
                if not step:
                    headed += matches[r] * c
                elif k + 1 < width:
                    rows[L, k + 1, r] = matches[r] * c
            rows[L, k, r], rows[LC, k, r], rows[BD, k, r] = headed, lc, bd
            rows[L_UP, k, r] = headed + node.skip * cl
            rows[B_UP, k, r] = node.skip * (b + db)
            rows[E, k, r] = headed + node.skip * cl + other.skip * (lc + node.skip * c)


@inner
def _extend(
    x: OneGraph,
    slot: int,
    carry_row: Ints,
    carry: Floats,
    y: OneGraph,
    first: int,
    elements: Floats,
    sweep: Floats,
    step: int,
) -> None:
    """One row of V and U, against y's slots from `first` on. Leaves V·E in sweep[CHAINS]."""
    _, width, count = carry.shape
    here = x[2][slot]
    others, _, other_slots, other_links = y
    passing, row = x[0][here.node].passing, carry_row[slot]
    for k in range(width):
        for t in range(count):
            sweep[V, k, t] = sweep[CHAINS, k, t] = 0.0
        can_grow = k + step < width
        for index in range(here.first_link, here.end_link if can_grow else 0):
            weight, source = x[3][index].weight, carry_row[x[3][index].source]
            for t in range(count):
                sweep[V, k, t] += weight * carry[source, k, t]
        for j in range(k + 1 - step if here.first_link < here.end_link else 0):
            for t in range(count):
                sweep[CHAINS, k, t] += sweep[V, j, t] * elements[k - step - j, other_slots[first + t].node]
        if row < 0 or not can_grow:
            continue
        for t in range(count):
            there, u = other_slots[first + t], 0.0
            for index in range(there.first_link, there.end_link):
                u += other_links[index].weight * sweep[ONWARD, k, other_links[index].source - first]
            sweep[ONWARD, k, t] = (
                others[there.node].passing * u + elements[k, there.node] + sweep[CHAINS, k, t]
            )
            carry[row, k, t] = passing * sweep[V, k, t] + u
