"""The compiled walk of a row's tree against an index of subtrees."""

from typing import Any

import numpy as np

from hdag_core.engine.arrays import Floats, Int32s, Ints, Records, compiled, inner
from hdag_core.engine.stopping import is_set
from hdag_core.engine.trees.matching import PARTIAL, SUBSET
from hdag_core.engine.trees.rules import (
    by_table_past,
    dependency_excess,
    partial_excess,
    partial_excess_of_wide,
    subset_excess,
)
from hdag_core.runtime import StopFlag

ROW_NODE = np.dtype(
    [
        ("base", "f8"),
        ("group", "i4"),
        ("run", "i4"),
        ("word", "i4"),
        ("arity", "i4"),
        ("first_child", "i8"),
    ],
    align=True,
)
SPARSE_COST = 5  # a value handed to its holders one by one costs about this many in a plain pass


@compiled
def add_excess(
    rule: tuple[int, float, float, float, int],
    rows: tuple[Ints, Records, Ints],
    index: tuple[Any, ...],
    similar: tuple[Floats, Ints, Ints],
    scratch: tuple[Any, ...],
    planes: int,
    step: int,
    start: int,
    reach: int,
    folded: Floats,
    tile: Floats,
    stop: StopFlag,
) -> None:
    """Add to the tile, for the rows from `start`, the excess over the first `reach` trees of the index.

    The tile's columns are those trees or, if `folded` has rows, its columns.
    """
    kind, decay, mu, leaf_weight, limit = rule
    starts, nodes, child_list = rows
    groups, members, first_trees, slots, link_starts, links, occurrences, holder_starts, holders = index
    cosines, cosine_rows, cosine_columns = similar
    stack, excess, totals, open_, table, children, runs, places, sizes, link_ends, visits, touched = scratch
    lone = mu * decay * decay

    for row in range(len(tile)):
        first = starts[start + row]
        top = len(excess)  # below it the stack stays 0, for the nodes that have no excess
        groups_touched = 0
        # Backwards, so that a node finds its children on top of the stack.
        for number in range(starts[start + row + 1] - 1, first - 1, -1):
            if is_set(stop):
                return
            node = nodes[number]
            group, arity = node.group, node.arity
            places[number - first] = 0
            work = 0
            for position in range(arity):
                below = child_list[node.first_child + position]
                child, theirs, run = children[position], nodes[below].group, nodes[below].run
                child.base, child.at = nodes[below].base, places[below - first]
                if 0 < places[below - first] < top:
                    top = places[below - first]
                child.first_member = groups[theirs].first if theirs >= 0 else 0
                child.size = sizes[theirs] - 1 if theirs >= 0 else 0
                child.first_link = child.end_link = 0
                runs[position] = run
                if run >= 0:
                    if not link_ends[run]:
                        size = _size(groups, first_trees, group, reach)
                        link_ends[run] = 1 + _end_of_links(
                            links, link_starts[run], link_starts[run + 1], size
                        )
                    child.first_link, child.end_link = link_starts[run], link_ends[run] - 1
                    work += link_ends[run] - 1 - link_starts[run]
            if group < 0:
                continue
            if not sizes[group]:  # remembered plus one, as are the ends of links
                sizes[group] = 1 + _size(groups, first_trees, group, reach)
            size, first_member = sizes[group] - 1, groups[group].first

            if kind == SUBSET:
                if work:
                    subset_excess(children[:arity], links, stack, decay, excess, stop)
            elif kind != PARTIAL:
                if work:
                    dependency_excess(
                        children[:arity], runs, links, stack, decay, planes, step, size, table, excess, stop
                    )
            elif arity and size:
                wider_than = by_table_past(arity, decay, limit)
                if (
                    work
                    and wider_than
                    and partial_excess(children[:arity], links, stack, decay, mu, open_, excess, stop)
                ):
                    last = members[first_member + size - 1]
                    _clear(open_[: last.first_slot + last.arity + 1 - groups[group].first_slot])
                if groups[group].widest > wider_than:
                    partial_excess_of_wide(
                        children[:arity], members[first_member : first_member + size], slots, stack,
                        decay, mu, limit, wider_than, table, excess, stop,
                    )  # fmt: skip
                    work += size
                if leaf_weight != 1 and node.word < 0 and 0 <= groups[group].leaf < size:
                    excess[groups[group].leaf] = lone * (leaf_weight - 1)
                    work += 1

            if node.word >= 0:
                with_leaf = decay if kind == SUBSET else lone * leaf_weight
                with_inner = lone if arity and kind == PARTIAL else with_leaf
                _smooth(
                    members[first_member : first_member + size], cosines[cosine_rows[node.word]],
                    cosine_columns, with_leaf, with_inner, excess,
                )  # fmt: skip
                work += size
            if not work:
                continue
            places[number - first] = top
            for plane in range(planes):
                _keep(excess[plane * size : (plane + 1) * size], stack[top:], totals[first_member:])
                top += size
            if not visits[group]:
                touched[groups_touched] = group
                groups_touched += 1
            visits[group] += work

        for group in touched[:groups_touched]:
            first_member = groups[group].first
            sums = totals[first_member : first_member + sizes[group] - 1]
            occurring = occurrences[groups[group].first_occurrence : groups[group + 1].first_occurrence]
            if len(folded):
                _add_folded(sums, folded[first_member:], tile[row])
            elif visits[group] * SPARSE_COST > len(sums):
                _add_to_all(sums, occurring, tile[row])
            else:
                _add_to_holders(sums, holder_starts[first_member:], holders, tile[row])
            _clear(sums)
            visits[group] = 0


@inner
def _size(groups: Records, first_trees: Int32s, group: int, reach: int) -> int:
    """How many of the group's members occur in the first `reach` trees."""
    low, high = groups[group].first, groups[group + 1].first
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if first_trees[middle] < reach else (low, middle)
    return low - groups[group].first  # type: ignore[no-any-return]


@inner
def _end_of_links(links: Records, low: int, high: int, size: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if links[middle].parent < size else (low, middle)
    return low


@inner
def _clear(values: Floats) -> None:
    for place in range(len(values)):
        values[place] = 0.0


@inner
def _smooth(
    members: Records, cosines: Floats, columns: Ints, with_leaf: float, with_inner: float, excess: Floats
) -> None:
    for place in range(len(members)):
        member = members[place]
        whole = excess[place] + (with_inner if member.arity else with_leaf)
        excess[place] = cosines[np.uint64(columns[np.uint64(member.word)])] * whole


@inner
def _keep(excess: Floats, stack: Floats, totals: Floats) -> None:
    for place in range(len(excess)):
        stack[place] = excess[place]
        totals[place] += excess[place]
        excess[place] = 0.0


@inner
def _add_to_all(sums: Floats, occurrences: Records, cells: Floats) -> None:
    for place in range(len(occurrences)):
        occurrence = occurrences[place]
        if occurrence.tree >= len(cells):
            break
        cells[occurrence.tree] += sums[occurrence.member]


@inner
def _add_to_holders(sums: Floats, holder_starts: Ints, holders: Int32s, cells: Floats) -> None:
    for member in range(len(sums)):
        value = sums[member]
        if value != 0:
            for place in range(np.uint64(holder_starts[member]), np.uint64(holder_starts[member + 1])):
                if holders[place] >= len(cells):
                    break
                cells[holders[place]] += value


@inner
def _add_folded(sums: Floats, folded: Floats, cells: Floats) -> None:
    for output in range(len(cells)):
        total = 0.0
        for member in range(len(sums)):
            total += sums[member] * folded[member, output]
        cells[output] += total
