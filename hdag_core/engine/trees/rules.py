"""The excess of one node over all the members of its group, from its children's, for each tree kernel.

A child's value with member m of its own group is child.base + stack[child.at + m]. Unsigned indexes spare
Numba its test for negative ones.
"""

import numpy as np

from hdag_core.engine.arrays import Floats, Int32s, Ints, Records, inner
from hdag_core.engine.stopping import is_set
from hdag_core.engine.trees.index import WIDE
from hdag_core.runtime import StopFlag

# A child of the node in hand: its links, its group's members, and where its excess is.
CHILD = np.dtype(
    [
        ("base", "f8"),
        ("at", "u8"),
        ("first_link", "u8"),
        ("end_link", "u8"),
        ("first_member", "i8"),
        ("size", "i8"),
    ],
    align=True,
)
FAINTEST_GAP = 1e-30  # the links divide by a gap's weight, so it must not come near underflow


@inner
def subset_excess(
    children: Records, links: Records, stack: Floats, decay: float, excess: Floats, stop: StopFlag
) -> None:
    """λ · (Π (1 + Δ) − 1), grown factor by factor so that nothing is subtracted."""
    for index in range(len(children)):
        if is_set(stop):
            break
        base, at = children[index].base, children[index].at
        for place in range(children[index].first_link, children[index].end_link):
            link = links[place]
            so_far = excess[link.parent]
            excess[link.parent] = so_far + (base + stack[at + link.child]) * (decay + so_far)


@inner
def partial_excess(
    children: Records,
    links: Records,
    stack: Floats,
    decay: float,
    mu: float,
    open_: Floats,
    excess: Floats,
    stop: StopFlag,
) -> bool:
    """μ · S, by visiting only the pairs of children that match. Returns whether it wrote to `open_`.

    open_[slot] sums the subsequences that could go on at that slot. It is kept divided by λ^(children of this
    node so far), which spares a pass over all slots for each child.
    """
    last = len(children) - 1
    while children[last].first_link == children[last].end_link:
        last -= 1
    gap, opened = 1.0, False
    for index in range(last + 1):
        if is_set(stop):
            break
        base, at = children[index].base, children[index].at
        first, end = children[index].first_link, children[index].end_link
        undo, goes_on = 1 / (gap * decay), index < last
        for place in range(first, end):
            link = links[place]
            parent, slot, later = link.parent, np.uint64(link.slot), link.later
            ending = base + stack[at + link.child]
            if opened:
                ending *= 1 + gap * open_[slot]
            excess[parent] += mu * ending
            if goes_on:
                # The next two slots take a 0 if they are another member's, which spares a branch.
                ending *= undo * min(later, 1)
                open_[slot + np.uint64(1)] += ending
                ending *= decay * (later > 1)
                open_[slot + np.uint64(2)] += ending
                for further in range(np.uint64(3), np.uint64(later + 1)):
                    ending *= decay
                    open_[slot + further] += ending
        opened |= goes_on and first < end
        gap *= decay
    return opened


@inner
def partial_excess_of_wide(
    children: Records,
    members: Records,
    slots: Int32s,
    stack: Floats,
    decay: float,
    mu: float,
    limit: int,
    wider_than: int,
    table: Floats,
    excess: Floats,
    stop: StopFlag,
) -> None:
    """μ · S by the full table of children against children, for the members past a width.

    table[level, j] sums the subsequences of level + 1 children that end at or before j, with their gaps up to
    j. One level holds all lengths where the limit is out of reach.
    """
    for member in range(len(members)):
        arity, first_slot = members[member].arity, members[member].first_slot
        if arity <= wider_than:
            continue
        limited = limit < arity and limit < len(children)
        levels = limit if limited else 1
        for cell in range(levels * arity):
            table[cell] = 0.0
        total = 0.0
        for index in range(len(children)):
            child = children[index]
            if is_set(stop):
                return
            base, at, first_member, size = child.base, np.int64(child.at), child.first_member, child.size
            for level in range(levels - 1, -1, -1):
                along = before = 0.0
                for j in range(arity):
                    along *= decay
                    theirs = slots[first_slot + j] - first_member
                    if 0 <= theirs < size:
                        ending = (base + stack[at + theirs]) * (before + (level == 0))
                        total += ending
                        along += ending
                    cell = level * arity + j
                    before = table[cell - arity] if level else 0.0 if limited else table[cell]
                    table[cell] = decay * table[cell] + along
        excess[member] = mu * total


@inner
def by_table_past(arity: int, decay: float, limit: int) -> int:
    """The width past which a member is not left to the links, for a node with this many children."""
    if arity * np.log(decay) < np.log(FAINTEST_GAP):
        return 0
    return limit if limit < arity and limit < WIDE else WIDE


@inner
def dependency_excess(
    children: Records,
    runs: Ints,
    links: Records,
    stack: Floats,
    decay: float,
    planes: int,
    step: int,
    size: int,
    factor: Floats,
    excess: Floats,
    stop: StopFlag,
) -> None:
    """Π over labels (1 + Σ decay · (1 + C)) − 1. Children with one label are together, and share a run.

    With a `step` of 1, plane p holds the pieces of p + 1 edges. With 0, one plane holds all.
    """
    first = 0
    while first < len(children):
        end = first + 1
        while end < len(children) and runs[end] == runs[first]:
            end += 1
        place, end_link = np.int64(children[first].first_link), np.int64(children[first].end_link)
        while place < end_link:
            parent = np.int64(links[place].parent)
            for plane in range(planes):
                factor[plane] = 0.0
            while place < end_link and links[place].parent == parent:
                if is_set(stop):
                    return
                for index in range(first, end):
                    factor[0] += decay
                    at = np.int64(children[index].at + links[place].child)
                    for plane in range(step, planes):
                        factor[plane] += decay * stack[at + (plane - step) * children[index].size]
                place += 1
            for plane in range(planes - 1, -1, -1):
                gained = factor[plane]
                for lower in range(plane + 1 - step):
                    gained += excess[lower * size + parent] * factor[plane - step - lower]
                excess[plane * size + parent] += gained
        first = end
