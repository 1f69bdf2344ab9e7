"""The HDAG kernel's features, counted and listed one graph at a time. docs/hdag.md defines them.

An entry is one occurrence of a feature or of a part of one. It records what it was made of, so that an
explanation can name it. Sizes are as in `pairwise`: number k stands for size k + 1 when `step` is 1,
and everything is number 0 when there is no limit. Only entries that can still grow are kept as parts.
"""

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Keys, Records, compiled, inner, inner_allocating
from hdag_core.engine.features.vectors import joined
from hdag_core.engine.hdag.tables import AllGraphs, OneGraph, graph_at

ENTRY = np.dtype(
    [("key", "u8"), ("weight", "f8"), ("rank", "i4"), ("kind", "i4"), ("left", "i4"), ("right", "i4")],
    align=True,
)
# Stored models depend on these numbers, through the keys.
ATTRIBUTE = 0  # left: the attribute
HEADED = 1  # a<S>. left: the attribute; right: a part
BRACKETED = 2  # <S>. right: a part
CHAINED = 3  # S, e. left and right: parts
FEATURES, PARTS, STEPS = range(3)


@inner
def _reach(graph: OneGraph, slot: int, reach: Floats) -> int:
    """Set reach[p] to the weight of all paths from slot p to `slot`, for p from the returned slot on.

    `reach` is zero on entry, and the caller sets what it has read back to zero.
    """
    nodes, _, slots, links = graph
    lowest = at = slot
    while at >= lowest:
        through = 1.0 if at == slot else reach[at] * nodes[slots[at].node].passing
        if through != 0:
            for index in range(slots[at].first_link, slots[at].end_link):
                reach[links[index].source] += through * links[index].weight
                lowest = min(lowest, links[index].source)
        at -= 1
    return lowest


@compiled
def count_entries(
    tables: AllGraphs,
    first: int,
    end: int,
    width: int,
    step: int,
    most: float,
) -> Floats:
    """For each graph: its features, its parts, and the steps that listing takes. Stops past `most` steps."""
    counts = np.zeros((end - first, 3))
    for index in range(first, end):
        _count(graph_at(index, *tables), width, step, most, counts[index - first])
    return counts


@inner_allocating
def _count(graph: OneGraph, width: int, step: int, most: float, counts: Floats) -> None:
    nodes, _, slots, _ = graph
    growing = width - step  # ranks below this can be parts
    elements, ends = np.zeros((len(nodes), growing)), np.zeros((len(slots), growing))
    inside, before, reach = np.zeros(growing), np.zeros(growing), np.zeros(len(slots))
    for v in range(len(nodes)):
        node = nodes[v]
        inside[:] = 0.0
        for turn in range(node.first_member, node.end_member + 1):
            slot = turn if turn < node.end_member else v  # its members' slots, then its own
            if slot == v:
                attributes = node.end_attribute - node.first_attribute
                counts[FEATURES] += attributes
                for k in range(growing):
                    counts[FEATURES] += attributes * inside[k]
                    elements[v, k] += inside[k] * (node.skip != 0) + attributes * (k == 0)
                    if k + step < growing:
                        elements[v, k + step] += attributes * inside[k]
                    counts[PARTS] += inside[k] + elements[v, k]
            if growing:
                before[:] = 0.0
                lowest = _reach(graph, slot, reach)
                for source in range(lowest, slot):
                    if reach[source] != 0:
                        for k in range(growing):
                            before[k] += ends[source, k]
                    reach[source] = 0.0
                counts[STEPS] += slots[slot].end_link - slots[lowest].first_link
            last = elements[slots[slot].node]
            for k in range(growing):
                ends[slot, k] += last[k]
                for j in range(growing if before[k] else 0):
                    chains = before[k] * last[j]
                    counts[STEPS] += chains
                    counts[FEATURES] += chains if slot == v and k + j + step < width else 0.0
                    if k + j + step < growing:
                        ends[slot, k + j + step] += chains
                        counts[PARTS] += chains
            for k in range(growing if slot != v else 0):
                inside[k] += ends[slot, k]
            if not counts[FEATURES] + counts[PARTS] + counts[STEPS] <= most:
                counts[:] = np.inf
                return
    counts[STEPS] += counts[FEATURES] + counts[PARTS]


@inner
def _put(
    entries: Records, at: int, key: np.uint64, weight: float, rank: int, kind: int, left: int, right: int
) -> int:
    entry = entries[at]
    entry.key, entry.weight, entry.rank, entry.kind, entry.left, entry.right = (
        key,
        weight,
        rank,
        kind,
        left,
        right,
    )
    return at + 1


@inner_allocating
def list_entries(
    graph: OneGraph, width: int, step: int, relax: bool, features: Records, parts: Records
) -> int:
    """Fill the two tables, which are as long as `count_entries` said. Returns the number of features."""
    nodes, attributes, slots, _ = graph
    growing = width - step
    # Runs of parts: the elements that each node gives, and the chains that end at each slot.
    elements, chains = np.zeros((len(nodes), 2), np.int64), np.zeros((len(slots), 2), np.int64)
    reach = np.zeros(len(slots))
    found = used = 0
    for v in range(len(nodes)):
        node = nodes[v]
        for slot in range(node.first_member, node.end_member if growing > step else 0):
            found, used = _chain(
                graph, slot, width, step, elements, chains, reach, features, found, parts, used
            )

        inside = used
        for slot in range(node.first_member, node.end_member):
            for is_chain, run in enumerate((elements[slots[slot].node], chains[slot])):
                for index in range(run[0], run[1]):
                    part = parts[index]
                    weight = node.contains_weight * part.weight
                    if relax and not is_chain:
                        used = _put(
                            parts, used, part.key, weight, part.rank, part.kind, part.left, part.right
                        )
                    else:
                        key = joined(BRACKETED, np.uint64(0), part.key)
                        used = _put(parts, used, key, weight, part.rank, BRACKETED, -1, index)

        elements[v, 0] = used
        for head in range(node.first_attribute, node.end_attribute):
            attribute = attributes[head]
            found = _put(features, found, attribute.key, attribute.weight, 0, ATTRIBUTE, head, -1)
            if growing:
                used = _put(parts, used, attribute.key, attribute.weight, 0, ATTRIBUTE, head, -1)
            for index in range(inside, elements[v, 0]):
                key = joined(HEADED, attribute.key, parts[index].key)
                weight, rank = attribute.weight * parts[index].weight, parts[index].rank + step
                found = _put(features, found, key, weight, rank, HEADED, head, index)
                if rank < growing:
                    used = _put(parts, used, key, weight, rank, HEADED, head, index)
        for index in range(inside, elements[v, 0] if node.skip != 0 else 0):
            part = parts[index]
            used = _put(
                parts, used, part.key, node.skip * part.weight, part.rank, part.kind, part.left, part.right
            )
        elements[v, 1] = used

        if growing:
            found, used = _chain(graph, v, width, step, elements, chains, reach, features, found, parts, used)
    return found


@inner
def _chain(
    graph: OneGraph,
    slot: int,
    width: int,
    step: int,
    elements: Ints,
    chains: Ints,
    reach: Floats,
    features: Records,
    found: int,
    parts: Records,
    used: int,
) -> tuple[int, int]:
    """List the sequences of two or more elements that end at `slot`. Only the whole graph's are features."""
    nodes, _, slots, _ = graph
    at_top = slot < len(nodes)
    first, end = elements[slots[slot].node, 0], elements[slots[slot].node, 1]
    chains[slot, 0] = used
    for source in range(_reach(graph, slot, reach), slot):
        path, reach[source] = reach[source], 0.0
        if path == 0:
            continue
        node = slots[source].node
        for low, high in ((elements[node, 0], elements[node, 1]), (chains[source, 0], chains[source, 1])):
            for left in range(low, high):
                start_key, start_weight, start_rank = (
                    parts[left].key,
                    path * parts[left].weight,
                    parts[left].rank,
                )
                for right in range(first, end):
                    rank = start_rank + parts[right].rank + step
                    if rank < width:
                        key, weight = (
                            joined(CHAINED, start_key, parts[right].key),
                            start_weight * parts[right].weight,
                        )
                        if at_top:
                            found = _put(features, found, key, weight, rank, CHAINED, left, right)
                        if rank < width - step:
                            used = _put(parts, used, key, weight, rank, CHAINED, left, right)
    chains[slot, 1] = used
    return found, used


@compiled
def list_features(
    tables: AllGraphs,
    first: int,
    end: int,
    counts: Floats,
    width: int,
    step: int,
    relax: bool,
    keys: Keys,
    weights: Floats,
    lengths: Ints,
) -> int:
    """Write the graphs' distinct features one after another, and each graph's number of them.

    A graph whose counts are 0 is left out.
    """
    most_features = most_parts = 0
    for graph in range(first, end):
        most_features = max(most_features, int(counts[graph, FEATURES]))
        most_parts = max(most_parts, int(counts[graph, PARTS]))
    features, parts = np.empty(most_features, ENTRY), np.empty(most_parts, ENTRY)
    places = np.empty(4 * most_features + 2, np.int32)
    written = 0
    for graph in range(first, end):
        if not counts[graph, FEATURES]:
            continue
        found = list_entries(graph_at(graph, *tables), width, step, relax, features, parts)
        cells = 2
        while cells < 2 * found:
            cells *= 2
        places[:cells] = -1
        start = written
        for entry in features[:found]:
            cell = np.int64(entry.key) & (cells - 1)
            while places[cell] >= 0 and keys[start + places[cell]] != entry.key:
                cell = (cell + 1) & (cells - 1)
            if places[cell] >= 0:
                weights[start + places[cell]] += entry.weight
            else:
                places[cell], keys[written], weights[written] = written - start, entry.key, entry.weight
                written += 1
        lengths[graph] = written - start
    return written


@compiled
def trace_first(
    tables: AllGraphs,
    width: int,
    step: int,
    relax: bool,
    features: Records,
    parts: Records,
) -> int:
    """`list_entries` of the first graph, for Python to call."""
    return list_entries(graph_at(0, *tables), width, step, relax, features, parts)
