"""Several graphs side by side, as the columns of the pairwise recursion.

Their edges and memberships are flat lists of moves, so that one loop without a branch serves all of them.
The containers of all the graphs come first, since most rows of the recursion are 0 for every other node.
"""

from typing import NamedTuple

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Records, inner, inner_allocating
from hdag_core.engine.hdag.tables import ATTRIBUTES, LINKS, NODES, SLOTS, AllGraphs, graph_at

# What is at the source goes to the target times `weight`, and what has reached the source times `onward`.
# Unsigned indexes spare Numba its test for negative ones.
MOVE = np.dtype(
    [("weight", "f8"), ("onward", "f8"), ("source", "u4"), ("target", "u4"), ("slot", "u4")], align=True
)
HOLDER = np.dtype([("key", "u8"), ("weight", "f8"), ("node", "u4"), ("following", "i4")], align=True)


BLOCK_CELLS = 2048  # slots times planes, so that the rows in use stay in the processor's cache


class Block(NamedTuple):
    owners: Ints  # each node's graph, counted within the block
    skips: Floats  # each container's Λ
    slot_nodes: Records  # each member slot's node
    along: Records  # moves along edges, between nodes
    within: Records  # the same, between member slots
    from_plain: Records  # moves from plain members to their containers
    from_containers: Records
    cells: Ints  # with `holders`, a hash table of the attributes
    holders: Records
    is_tidy: bool


@inner
def is_tidy(count: int, slots: Records) -> bool:
    """Whether no edge enters a container from outside, as in a tree.

    The chains that end at a member are then the same within its container as in the whole graph.
    """
    entering = 0
    for slot in range(count, len(slots)):
        inside, anywhere = slots[slot], slots[slots[slot].node]
        entering += (anywhere.end_link - anywhere.first_link) - (inside.end_link - inside.first_link)
    return entering == 0


@inner_allocating
def block_of(tables: AllGraphs, graphs: Ints) -> Block:
    starts, sizes, containers = tables[0], np.zeros(4, np.int64), 0
    for graph in graphs:
        for table in range(4):
            sizes[table] += starts[graph + 1, table] - starts[graph, table]
        for node in tables[1][starts[graph, NODES] : starts[graph + 1, NODES]]:
            containers += node.first_member < node.end_member
    count, members, cell_count = sizes[NODES], sizes[SLOTS] - sizes[NODES], 2
    while cell_count < 2 * sizes[ATTRIBUTES]:
        cell_count *= 2
    owners, places = np.empty(count, np.int64), np.empty(sizes[SLOTS], np.int64)
    skips, slot_nodes = np.empty(containers), np.empty(members, np.uint32)
    cells, holders = np.empty(cell_count, np.int64), np.empty(sizes[ATTRIBUTES], HOLDER)
    cells.fill(-1)
    moves, ends = np.empty((4, max(members, sizes[LINKS])), MOVE), np.zeros(4, np.int64)

    next_container, next_plain, next_slot, held, tidy = 0, containers, 0, 0, True
    for owner in range(len(graphs)):
        nodes, attributes, slots, links = graph_at(graphs[owner], *tables)
        tidy &= is_tidy(len(nodes), slots)
        for index in range(len(nodes)):
            node = nodes[index]
            if node.first_member < node.end_member:
                places[index], skips[next_container] = next_container, node.skip
                next_container += 1
            else:
                places[index] = next_plain
                next_plain += 1
            owners[places[index]] = owner
            for slot in range(node.first_member, node.end_member):
                member = slots[slot].node
                places[slot], slot_nodes[next_slot] = next_slot, places[member]
                kind = 2 + (places[member] < containers)
                move = moves[kind, ends[kind]]
                move.weight, move.onward = node.contains_weight, node.contains_weight * nodes[member].skip
                move.source, move.target, move.slot = places[member], places[index], next_slot
                ends[kind] += 1
                next_slot += 1
        for slot in range(len(slots)):
            kind = int(slot >= len(nodes))
            for link in links[slots[slot].first_link : slots[slot].end_link]:
                move = moves[kind, ends[kind]]
                move.weight, move.onward = link.weight, link.weight * nodes[slots[link.source].node].passing
                move.source, move.target, move.slot = places[link.source], places[slot], 0
                ends[kind] += 1
        for attribute in attributes:
            holder, cell = holders[held], np.int64(attribute.key) & (cell_count - 1)
            holder.key, holder.weight, holder.node = attribute.key, attribute.weight, places[attribute.node]
            holder.following, cells[cell] = cells[cell], held
            held += 1
    for kind in range(4):
        _interleave(moves[kind, : ends[kind]], max(count, members))
    along, within, plain, nested = (
        moves[0, : ends[0]],
        moves[1, : ends[1]],
        moves[2, : ends[2]],
        moves[3, : ends[3]],
    )
    return Block(owners, skips, slot_nodes, along, within, plain, nested, cells, holders, tidy)


@inner_allocating
def _interleave(moves: Records, places: int) -> None:
    """Each move as early as it can come, so that the processor seldom has to wait for the one before."""
    ready, turns = np.zeros(places, np.int64), np.empty(len(moves), np.int64)
    free, given = np.zeros(len(moves) + 1, np.int64), np.empty(len(moves), MOVE)
    for index in range(len(moves)):
        given[index] = moves[index]
        turns[index] = max(ready[moves[index].source], ready[moves[index].target])
        ready[moves[index].target] = turns[index] + 1
        free[turns[index] + 1] += 1
    for turn in range(len(moves)):
        free[turn + 1] += free[turn]
    for index in range(len(moves)):
        moves[free[turns[index]]] = given[index]
        free[turns[index]] += 1


@inner
def spread(moves: Records, values: Floats, reached: Floats) -> None:
    """Add to `reached` what all paths of one or more moves bring of the values."""
    for index in range(len(moves)):
        move = moves[index]
        arrived = reached[move.target] + move.weight * values[move.source]
        reached[move.target] = arrived + move.onward * reached[move.source]


@inner
def lift(block: Block, values: Floats, containers: Floats) -> None:
    """Set each container's sum of the values inside it, at any depth. Those past the array's end are 0."""
    containers.fill(0.0)
    for index in range(len(block.from_plain) if len(values) > len(containers) else 0):
        move = block.from_plain[index]
        containers[move.target] += move.weight * values[move.source]
    spread(block.from_containers, values, containers)


@inner
def bracket(block: Block, values: Floats, by_node: bool, relax: bool, containers: Floats) -> None:
    """Set each container's sum over its members and, with `relax`, over those at any depth."""
    containers.fill(0.0)
    for index in range(len(block.from_plain)):
        move = block.from_plain[index]
        containers[move.target] += move.weight * values[move.source if by_node else move.slot]
    for index in range(len(block.from_containers)):
        move = block.from_containers[index]
        arrived = containers[move.target] + move.weight * values[move.source if by_node else move.slot]
        containers[move.target] = arrived + move.onward * containers[move.source] if relax else arrived


@inner
def match(attributes: Records, block: Block, matches: Floats) -> bool:
    """Set the inner product of these attributes with each node's. Returns whether any node has one."""
    matches.fill(0.0)
    found = False
    for index in range(len(attributes)):
        key, weight = attributes[index].key, attributes[index].weight
        at = block.cells[np.int64(key) & (len(block.cells) - 1)]
        while at >= 0:
            holder = block.holders[np.uint64(at)]
            if holder.key == key:
                matches[holder.node] += weight * holder.weight
                found = True
            at = holder.following
    return found
