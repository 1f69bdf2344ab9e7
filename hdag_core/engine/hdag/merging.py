"""Fewer attributes that give the same kernel values between the different graphs of a batch.

The kernel reads attributes only through the inner product of two nodes' weights. So an attribute of one graph
alone can go, and the plane of two attributes can be turned. Where `a` never comes without `b`, and always in
one proportion, the turn leaves such nodes one attribute, and gives two to the nodes that had only `b`.
"""

import numpy as np

from hdag_core.engine.arrays import Floats, Int32s, Ints, Records, compiled, offsets_of
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.engine.hdag.tables import ATTRIBUTE, ATTRIBUTES, NODES, Tables
from hdag_core.runtime import announce, keep_going

MOST_ROUNDS = 6  # each halves a set of attributes that always come together
MOST_SEARCHED = 64  # attributes of one node, among which partners are looked for
WIDEST_RATIO = 1e6  # of two partners' weights, so that no new weight comes near underflow


def merged(tables: Tables) -> Tables:
    """A graph's value with itself is not kept."""
    attributes, graphs = tables.attributes, np.arange(len(tables.starts) - 1)
    announce("merging attributes", 1.5e-7 * len(attributes), 150.0 * len(attributes))
    vocabulary = Vocabulary.of(keys := attributes["key"].copy())
    names, count = vocabulary.find(keys), len(vocabulary.keys)
    graph_of = np.repeat(graphs, np.diff(tables.starts[:, ATTRIBUTES]))
    one_holder = np.empty(count, np.int64)
    one_holder[names] = graph_of
    is_shared = np.bincount(names[graph_of != one_holder[names]], minlength=count) > 0
    kept = is_shared[names] & (attributes["weight"] > 0)
    nodes = (attributes["node"] + tables.starts[graph_of, NODES])[kept]
    starts = offsets_of(np.bincount(nodes, minlength=len(tables.nodes)))
    names, weights = names[kept], attributes["weight"][kept]

    # Those that always come together go first, since a turn spoils the proportions to a third attribute.
    for last in [False] * MOST_ROUNDS + [True]:
        keep_going()
        counts = np.bincount(names, minlength=count)
        partners, ratios = _partners(starts, names, weights, counts, 2.0 if last else 1.0)
        if (partners >= 0).any():
            starts, names, weights = _turned(starts, names, weights, partners, ratios)
    return _with_attributes(tables, starts, vocabulary.keys[names], weights)


def _with_attributes(tables: Tables, starts: Ints, keys: Records, weights: Floats) -> Tables:
    bounds, nodes, attributes = tables.starts.copy(), tables.nodes.copy(), np.empty(len(keys), ATTRIBUTE)
    bounds[:, ATTRIBUTES] = starts[bounds[:, NODES]]
    first_nodes = np.repeat(bounds[:-1, NODES], np.diff(bounds[:, NODES]))
    nodes["first_attribute"] = starts[:-1] - starts[first_nodes]
    nodes["end_attribute"] = starts[1:] - starts[first_nodes]
    attributes["key"], attributes["weight"] = keys, weights
    attributes["node"] = np.repeat(np.arange(len(nodes)) - first_nodes, np.diff(starts))
    return tables._replace(starts=bounds, nodes=nodes, attributes=attributes)


@compiled
def _partners(starts: Ints, names: Int32s, weights: Floats, counts: Ints, most: float) -> tuple[Ints, Floats]:
    """For each attribute `a`: its `b`, which is up to `most` times as common, or -1; and b's weight over a's.

    No attribute is in two pairs.
    """
    partners, ratios, seen = np.zeros(len(counts), np.int64), np.zeros(len(counts)), np.zeros(len(counts))
    here = np.zeros(len(counts))  # the weights of the node at hand
    partners.fill(-1)
    for node in range(len(starts) - 1):
        first, end = starts[node], starts[node + 1]
        for entry in range(first, end):
            here[names[entry]] = weights[entry]
        for entry in range(first, end):
            a = names[entry]
            # Its first node names a candidate, the next most common attribute. Later ones can rule it out.
            for other in range(first, end if not seen[a] and end - first <= MOST_SEARCHED else 0):
                b, best = names[other], partners[a]
                if (counts[a], a) < (counts[b], b) and (best < 0 or (counts[b], b) < (counts[best], best)):
                    partners[a], ratios[a] = b, weights[other] / weights[entry]
            seen[a] = 1
            if partners[a] >= 0 and here[partners[a]] / weights[entry] != ratios[a]:
                partners[a] = -1
        for entry in range(first, end):
            here[names[entry]] = 0.0
    is_taken = here
    for a in range(len(counts)):
        b = partners[a]
        if b < 0:
            continue
        if is_taken[a] or is_taken[b] or counts[b] > most * counts[a]:
            partners[a] = -1
        elif 1 / WIDEST_RATIO < ratios[a] < WIDEST_RATIO:
            is_taken[a] = is_taken[b] = 1
        else:
            partners[a] = -1
    return partners, ratios


@compiled
def _turned(
    starts: Ints, names: Int32s, weights: Floats, partners: Ints, ratios: Floats
) -> tuple[Ints, Int32s, Floats]:
    """`b` becomes the direction of the nodes that have both, and `a` the direction across it."""
    lesser, latest_node = np.zeros(len(partners), np.int64), np.zeros(len(partners), np.int64)
    lesser.fill(-1)
    latest_node.fill(-1)
    for a in range(len(partners)):
        if partners[a] >= 0:
            lesser[partners[a]] = a
    # Each `a` that goes leaves room for a `b` that becomes two.
    ends = np.zeros(len(starts), np.int64)
    new_names, new_weights = np.empty(len(names), np.int32), np.empty(len(names))
    end = 0
    for node in range(len(starts) - 1):
        for entry in range(starts[node], starts[node + 1]):
            latest_node[names[entry]] = node
        for entry in range(starts[node], starts[node + 1]):
            name = names[entry]
            weight = weights[entry]
            if partners[name] >= 0:
                continue
            a = lesser[name]
            if a >= 0:
                length = np.sqrt(1 + ratios[a] ** 2)
                if latest_node[a] == node:
                    weight *= length / ratios[a]
                else:
                    new_names[end], new_weights[end] = a, weight / length
                    weight *= ratios[a] / length
                    end += 1
            new_names[end], new_weights[end] = name, weight
            end += 1
        ends[node + 1] = end
    return ends, new_names[:end], new_weights[:end]
