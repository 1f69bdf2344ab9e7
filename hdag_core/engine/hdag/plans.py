"""Where the pairwise recursion keeps each row, for as long as a later node needs it."""

from typing import NamedTuple

import numpy as np

from hdag_core.engine.arrays import Ints, Records, compiled, inner_allocating
from hdag_core.engine.hdag.blocks import BLOCK_CELLS, is_tidy
from hdag_core.engine.hdag.tables import NODES, SLOTS, Tables, graph_at

TOP, INNER, KEPT, TIDY = range(4)
MOST_KEPT = 64  # rows; past these, a plain node's rows are computed again, which saves memory


class RowPlan(NamedTuple):
    carry_row: Ints  # for each slot: where its successors find what it carries, or -1
    kept_row: Ints  # for each node: where its containers find its rows, or -1
    rows: Ints  # for each graph: how many rows of each kind it needs at once, and TIDY if all are kept too


def row_bytes(plan: RowPlan, columns: Tables, width: int, step: int) -> float:
    """The most memory that one call can need."""
    each = np.diff(columns.starts, axis=0)
    members = each[:, SLOTS] - each[:, NODES]
    # A block is one graph, or several small ones.
    count, slots = (
        max(n.max(initial=0), min(BLOCK_CELLS // width, n.sum())) for n in (each[:, NODES], members)
    )
    top, inside, kept, _ = plan.rows.max(axis=0, initial=0).tolist()
    growing = width - step
    cells = (top * growing + (4 * kept + 13) * width) * count + (
        inside * (growing - step) + 5 * growing
    ) * slots
    return float(8 * cells + 50 * each.sum(axis=1).max(initial=0))


@compiled
def plan_rows(
    starts: Ints, all_nodes: Records, attributes: Records, all_slots: Records, all_links: Records
) -> tuple[Ints, Ints, Ints]:
    carry_row, kept_row = np.empty(len(all_slots), np.int64), np.empty(len(all_nodes), np.int64)
    rows = np.zeros((len(starts) - 1, 4), np.int64)
    for graph in range(len(rows)):
        nodes, _, slots, links = graph_at(graph, starts, all_nodes, attributes, all_slots, all_links)
        count = len(nodes)
        last_successor, last_container = np.zeros(len(slots), np.int64), np.zeros(count, np.int64)
        for slot in range(len(slots)):
            for link in links[slots[slot].first_link : slots[slot].end_link]:
                last_successor[link.source] = slot
        carried = carry_row[starts[graph, SLOTS] :]
        rows[graph, TOP] = _share_rows(last_successor, 0, count, carried)
        rows[graph, INNER] = _share_rows(last_successor, count, len(slots), carried)
        for keeps_all in (True, False):
            for node in range(count):
                for slot in range(nodes[node].first_member, nodes[node].end_member):
                    member = nodes[slots[slot].node]
                    is_kept = keeps_all or member.first_member < member.end_member
                    last_container[slots[slot].node] = node if is_kept else 0
            rows[graph, KEPT] = _share_rows(last_container, 0, count, kept_row[starts[graph, NODES] :])
            rows[graph, TIDY] = keeps_all and is_tidy(count, slots)
            if rows[graph, KEPT] <= MOST_KEPT:
                break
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
