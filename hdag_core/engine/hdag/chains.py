"""Lists of tokens as the tables of graphs that are chains."""

from collections.abc import Sequence

import numpy as np

from hdag_core.engine.arrays import offsets_of
from hdag_core.engine.features.vectors import keys_of
from hdag_core.engine.hdag.tables import ATTRIBUTE, LINK, NODE, SLOT, Tables
from hdag_core.engine.tiles import weighted
from hdag_core.runtime import announce


def chain_tables(chains: Sequence[Sequence[dict[str, float]]], skip: float, scale: float) -> Tables:
    """Every token costs `skip` to pass over, and every attribute's weight is multiplied by `scale`."""
    lengths = np.fromiter(map(len, chains), np.int64, len(chains))
    node_starts = offsets_of(lengths)
    announce("reading tokens", 1e-6 * node_starts[-1], 200.0 * node_starts[-1])
    tokens = [token for chain in chains for token in chain]
    counts = np.fromiter(map(len, tokens), np.int64, len(tokens))
    attribute_starts = offsets_of(counts)
    firsts = np.repeat(node_starts[:-1], lengths)
    positions = np.arange(len(tokens)) - firsts

    nodes = np.zeros(len(tokens), NODE)
    nodes["skip"], nodes["passing"], nodes["contains_weight"] = skip, skip, 1.0
    nodes["first_attribute"] = attribute_starts[:-1] - attribute_starts[firsts]
    nodes["end_attribute"] = nodes["first_attribute"] + counts
    nodes["first_member"] = nodes["end_member"] = np.repeat(lengths, lengths)

    pairs = [pair for token in tokens for pair in sorted(token.items())]
    attributes = np.zeros(len(pairs), ATTRIBUTE)
    attributes["key"] = keys_of([label for label, _ in pairs])
    attributes["weight"] = [weight for _, weight in pairs]
    if scale != 1:
        attributes["weight"] = weighted(attributes["weight"], scale)
    attributes["node"] = np.repeat(positions, counts)

    slots = np.zeros(len(tokens), SLOT)
    slots["node"], slots["first_link"], slots["end_link"] = positions, np.maximum(positions - 1, 0), positions

    sources = positions[positions > 0] - 1
    links = np.zeros(len(sources), LINK)
    links["weight"], links["source"] = 1.0, sources

    link_starts = offsets_of(np.maximum(lengths - 1, 0))
    starts = np.column_stack([node_starts, attribute_starts[node_starts], node_starts, link_starts])
    return Tables(starts, nodes, attributes, slots, links)
