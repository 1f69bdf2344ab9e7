"""A list of graphs as one array of words, in the layout that `Network.packed` writes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Keys, inner_allocating, offsets_of

NODES, ATTRIBUTES, EDGES, MEMBERSHIPS, DIRECTED = range(5)
HEADER = 5


class Networks:
    def __init__(self, packed: Sequence[bytes]) -> None:
        self.words = np.frombuffer(b"".join(packed), np.int64)
        self.starts = offsets_of([len(network) // 8 for network in packed])[:-1]
        self.headers = self.words[self.starts[:, None] + np.arange(HEADER)]

    def __len__(self) -> int:
        return len(self.starts)


class OneNetwork(NamedTuple):
    directed: bool
    weights: Floats  # of the nodes
    holders: Ints  # for each attribute, its node. They come in the order of the nodes
    keys: Keys
    attribute_weights: Floats  # times their nodes'
    sources: Ints  # the edges come in the order of their sources, and then of their targets
    targets: Ints
    labels: Keys  # 0 for none
    containers: Ints
    members: Ints


@inner_allocating
def network_at(words: Ints, at: int) -> OneNetwork:
    attributes, edges, memberships = words[at + ATTRIBUTES], words[at + EDGES], words[at + MEMBERSHIPS]
    holders = at + HEADER + words[at + NODES]
    sources = holders + 3 * attributes
    containers = sources + 3 * edges
    return OneNetwork(
        words[at + DIRECTED] != 0,
        words[at + HEADER : holders].view(np.float64),
        words[holders : holders + attributes],
        words[holders + attributes : holders + 2 * attributes].view(np.uint64),
        words[holders + 2 * attributes : sources].view(np.float64),
        words[sources : sources + edges],
        words[sources + edges : sources + 2 * edges],
        words[sources + 2 * edges : containers].view(np.uint64),
        words[containers : containers + memberships],
        words[containers + memberships : containers + 2 * memberships],
    )
