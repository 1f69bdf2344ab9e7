"""The self-kernels of small trees, by a plain table of nodes against nodes. An index would cost more."""

import numpy as np

from hdag_core.engine.arrays import Flags, Floats, Int32s, Ints, Keys, Records, compiled
from hdag_core.engine.trees.index import MEMBER
from hdag_core.engine.trees.matching import SUBSET, Matching
from hdag_core.engine.trees.rules import CHILD, partial_excess_of_wide
from hdag_core.runtime import StopFlag, announce, check_stop, current, run_all, spans

LARGEST_TABLE = 400  # nodes
CELL_SECONDS = 5e-9
TREES_A_TASK = 512


def small_self_kernels(matching: Matching) -> Floats:
    """For SUBSET and PARTIAL without a similarity. A tree past LARGEST_TABLE gets 0."""
    forest = matching.forest
    lengths = forest.lengths[forest.lengths <= LARGEST_TABLE]
    longest = int(lengths.max(initial=0))
    seconds = CELL_SECONDS * float(lengths @ lengths)
    announce("self-kernels", seconds, 16.0 * longest**2)
    values, children = np.zeros(forest.size), forest.children.astype(np.int32)

    def work(span: tuple[int, int]) -> None:
        _self_kernels(
            matching.rule[:], forest.starts[span[0] : span[1] + 1], forest.child_starts, children,
            matching.groups, matching.bases, matching.linked, np.empty(longest, CHILD), np.zeros(1, MEMBER),
            np.empty((2, longest**2)), longest, values[span[0] :], current().stop,
        )  # fmt: skip
        check_stop()

    run_all("self-kernels", work, spans(forest.size, TREES_A_TASK), seconds)
    return values


@compiled
def _self_kernels(
    rule: tuple[int, float, float, float, int],
    starts: Ints,
    child_starts: Ints,
    child_list: Int32s,
    groups: Keys,
    bases: Floats,
    linked: Flags,
    children: Records,
    member: Records,
    scratch: Floats,
    longest: int,
    values: Floats,
    stop: StopFlag,
) -> None:
    kind, decay, mu, leaf_weight, limit = rule
    deltas, table, result = scratch[0], scratch[1], np.zeros(1)
    for tree in range(len(starts) - 1):
        first, end = starts[tree], starts[tree + 1]
        size = end - first
        if size > longest:
            continue
        for cell in range(size * size):
            deltas[cell] = 0.0
        total = 0.0
        for x in range(end - 1, first - 1, -1):
            group, mine, arity = groups[x], child_starts[x], child_starts[x + 1] - child_starts[x]
            for position in range(arity):
                child = children[position]
                child.base, child.at = 0.0, (child_list[mine + position] - first) * size
                child.first_member, child.size = first, size
            for y in range(np.uint64(x), np.uint64(end)):
                if groups[y] != group:
                    continue
                other = np.int64(y)
                theirs, their_arity = child_starts[y], child_starts[other + 1] - child_starts[y]
                excess = 0.0
                if kind == SUBSET:
                    for position in range(arity):
                        below = np.int64(children[position].at) + child_list[theirs + position] - first
                        excess += deltas[below] * (decay + excess)
                elif arity and their_arity:
                    member[0].arity, member[0].first_slot = their_arity, theirs
                    partial_excess_of_wide(
                        children[:arity], member, child_list, deltas, decay, mu, limit, 0, table, result, stop
                    )
                    excess = result[0]
                elif arity:
                    excess = bases[x] * (leaf_weight - 1)
                delta = bases[x] + excess
                total += delta if other == x else 2 * delta
                if linked[x] and linked[y]:
                    deltas[(x - first) * size + other - first] = delta
                    deltas[(other - first) * size + x - first] = delta
        values[tree] = total
