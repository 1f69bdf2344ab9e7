"""The HDAG kernel by recursion over pairs of nodes. docs/hdag.md gives the equations and their letters.

The first graph's nodes are taken in order, each with a whole row of values against the second graph. A row
is kept only while a later node needs it, in a place that `plan_rows` chose beforehand.

A value is a polynomial in feature size, held as `width` numbers: number k is for size k + 1, and `step` is 1.
With no size limit there is one number, and `step` is 0.
"""

from typing import NamedTuple

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Records, compiled
from hdag_core.engine.graph_tables import NODES, SLOTS, OneGraph, Tables, graph_at

# The rows of the node at hand. A container keeps the first three for those that contain it.
E, L_UP, B_UP, L, LC, BD, B, MEMBERS_E, CL, DB = range(10)
TOP, INNER, KEPT = range(3)


class RowPlan(NamedTuple):
    carry_row: Ints  # for each slot: where its successors find what it carries, or -1
    kept_row: Ints  # for each node: where its containers find its rows, or -1
    rows: Ints  # for each graph: how many rows of each kind it needs at once


def row_bytes(plan: RowPlan, columns: Tables, width: int) -> float:
    """The most memory that one pair can need."""
    sizes = np.diff(columns.starts, axis=0).max(axis=0, initial=0)
    rows = plan.rows[:, TOP] + 3 * plan.rows[:, KEPT] + 10
    return (
        8.0
        * width
        * (rows * sizes[NODES] + (plan.rows[:, INNER] + 2) * (sizes[SLOTS] - sizes[NODES])).max(initial=0)
    )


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


@compiled
def _share_rows(last_use: Ints, first: int, end: int, row_of: Ints) -> int:
    """Give each item a row that is free from its own turn to its last use (0: never used). Count the rows."""
    # Rows are chained in lists: one of the free ones, and one for each turn of those that it frees.
    freed_at, following = np.zeros(end - first, np.int64) - 1, np.empty(end - first, np.int64)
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
    rows: tuple[Ints, Records, Records, Records, Records],
    plan: tuple[Ints, Ints, Ints],
    columns: tuple[Ints, Records, Records, Records, Records],
    firsts: Ints,
    seconds: Ints,
    width: int,
    step: int,
    relax: bool,
) -> Floats:
    """k(rows[firsts[i]], columns[seconds[i]]) for each i."""
    values = np.empty(len(firsts))
    for index in range(len(values)):
        first = firsts[index]
        carry_row, kept_row = plan[0][rows[0][first, SLOTS] :], plan[1][rows[0][first, NODES] :]
        x, y = graph_at(first, *rows), graph_at(seconds[index], *columns)
        values[index] = _pair(x, y, carry_row, kept_row, plan[2][first], width, step, relax)
    return values


@compiled
def _pair(
    x: OneGraph,
    y: OneGraph,
    carry_row: Ints,
    kept_row: Ints,
    needed: Ints,
    width: int,
    step: int,
    relax: bool,
) -> float:
    nodes, _, slots, _ = x
    count, inner = len(y[0]), len(y[2]) - len(y[0])
    rows = np.empty((10, count, width))
    kept = np.empty((needed[KEPT], 3, count, width))
    top_carry, inner_carry = np.empty((needed[TOP], count, width)), np.empty((needed[INNER], inner, width))
    sweep = np.empty((3, max(count, inner), width))
    matches = np.empty(count)
    total = 0.0
    for q in range(len(nodes)):
        node = nodes[q]
        if node.first_member < node.end_member:
            rows[B:] = 0.0
        for slot in range(node.first_member, node.end_member):
            s = slots[slot].node
            if kept_row[s] < 0:
                _node_rows(x, s, y, matches, rows, step, relax)
            member = rows if kept_row[s] < 0 else kept[kept_row[s]]
            for r in range(count):
                for k in range(width):
                    rows[MEMBERS_E, r, k] += member[E, r, k]
                    rows[CL, r, k] += node.contains_weight * member[L_UP, r, k]
                    rows[DB, r, k] += node.contains_weight * member[B_UP, r, k]
            _extend(x, slot, carry_row, inner_carry, y, count, member[E], sweep, step)
            for r in range(count):
                for t in range(y[0][r].first_member - count, y[0][r].end_member - count):
                    for k in range(width):
                        rows[B, r, k] += node.contains_weight * y[0][r].contains_weight * sweep[2, t, k]
        _node_rows(x, q, y, matches, rows, step, relax)
        _extend(x, q, carry_row, top_carry, y, 0, rows[E], sweep, step)
        row_total = 0.0
        for r in range(count):
            for k in range(width):
                row_total += rows[L, r, k] + sweep[2, r, k]
        total += row_total
        if kept_row[q] >= 0:
            for kind in range(3):
                for r in range(count):
                    for k in range(width):
                        kept[kept_row[q], kind, r, k] = rows[kind, r, k]
    return total


@compiled
def _node_rows(
    x: OneGraph, q: int, y: OneGraph, matches: Floats, rows: Floats, step: int, relax: bool
) -> None:
    """Fill E and L for node q. If it is a container, B, MEMBERS_E, CL and DB hold its members' sums."""
    node, (others, other_attributes, slots, _) = x[0][q], y
    width = rows.shape[2]
    is_container = node.first_member < node.end_member
    matches[:] = 0.0
    for attribute in x[1][node.first_attribute : node.end_attribute]:
        for other in other_attributes:
            if other.key == attribute.key:
                matches[other.node] += attribute.weight * other.weight
    for r in range(len(others)):
        other = others[r]
        for k in range(width):
            rows[L, r, k] = 0.0
        rows[L, r, 0] = matches[r]
        for k in range(width):  # upwards, since size k of C feeds size k + step of L
            d = lc = bd = 0.0
            for slot in range(other.first_member, other.end_member):
                t = slots[slot].node
                lc += rows[L, t, k] + others[t].skip * rows[LC, t, k]
                if is_container:
                    d += rows[MEMBERS_E, t, k]
                    bd += others[t].skip * (rows[B, t, k] + rows[BD, t, k])
            lc, bd = (lc * other.contains_weight, bd * other.contains_weight) if relax else (0.0, 0.0)
            b = c = cl = db = 0.0
            if is_container:
                b = rows[B, r, k]
                cl, db = (rows[CL, r, k], rows[DB, r, k]) if relax else (0.0, 0.0)
                c = b + node.contains_weight * other.contains_weight * d + bd + db
                rows[BD, r, k] = bd
                if k + step < width:
                    rows[L, r, k + step] += matches[r] * c
            rows[LC, r, k] = lc
            rows[L_UP, r, k] = rows[L, r, k] + node.skip * cl
            rows[B_UP, r, k] = node.skip * (b + db)
            rows[E, r, k] = rows[L_UP, r, k] + other.skip * (lc + node.skip * c)


@compiled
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
    """One row of V and U, against y's slots from `first` on. Leaves V·E in sweep[2]."""
    _, count, width = carry.shape
    here = x[2][slot]
    others, _, other_slots, other_links = y
    for t in range(count):
        for k in range(width):
            sweep[0, t, k] = 0.0
    for link in x[3][here.first_link : here.end_link]:
        for t in range(count):
            for k in range(width):
                sweep[0, t, k] += link.weight * carry[carry_row[link.source], t, k]
    passing, row = x[0][here.node].passing, carry_row[slot]
    for t in range(count):
        there = other_slots[first + t]
        for k in range(width):
            u = chains = 0.0
            for index in range(there.first_link, there.end_link):
                u += other_links[index].weight * sweep[1, other_links[index].source - first, k]
            for j in range(k + 1 - step):
                chains += sweep[0, t, j] * elements[there.node, k - step - j]
            sweep[1, t, k] = others[there.node].passing * u + elements[there.node, k] + chains
            sweep[2, t, k] = chains
            if row >= 0:
                carry[row, t, k] = passing * sweep[0, t, k] + u
