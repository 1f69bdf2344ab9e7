"""The features of the shortest-path kernel, written as `C -3-> O`."""

from hdag_core.engine.arrays import Floats
from hdag_core.engine.graphs.networks import Networks
from hdag_core.engine.graphs.paths import end_shares, ends_of, paths_of
from hdag_core.kernels.naming.names import Description, Named, Shares, by_id, written
from hdag_core.structures.network import Network


def named_shortest_paths(network: Network, packed: Networks, max_length: int | None) -> Named:
    """`packed` is this one graph. A feature's nodes are the ends of its paths."""
    features, (paths,) = paths_of(packed, max_length)
    labels = [label for table in network.attributes for label in table]
    order = features.keys.argsort()

    def path_of(key: int) -> tuple[int, int, int]:
        found = paths[order[features.keys.searchsorted(features.keys.dtype.type(key), sorter=order)]]
        return int(found["first"]), int(found["length"]), int(found["last"])

    def describe(key: int) -> Description:
        first, length, last = path_of(key)
        ids = [network.ids[node] for node in ends_of(packed, first, length, last)]
        return f"{written(labels[first])} -{length}-> {written(labels[last])}", ids

    def spread(contributions: Floats) -> Shares:
        return by_id(network.ids, end_shares(packed, paths, contributions))

    return Named(features, describe, lambda key: path_of(key)[1] + 1, spread)
