"""An input as numbered nodes and the links between them, for the kernels that need no order of nodes."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from xxhash import xxh3_64_intdigest

Link = tuple[int, int, str | None]  # source, target and label


@dataclass(frozen=True)
class Network:
    ids: Sequence[str]
    attributes: Sequence[dict[str, float]]
    weights: Sequence[float]
    # Each once, and sorted by their ends. Without a direction, the lower number is the source.
    edges: Sequence[Link]
    memberships: Sequence[tuple[int, int]] = ()  # container and member, each once
    directed: bool = True

    @classmethod
    def plain(cls, attributes: Sequence[dict[str, float]], edges: Sequence[Link]) -> "Network":
        """Of nodes that are known by their numbers."""
        return cls(list(map(str, range(len(attributes)))), attributes, [1.0] * len(attributes), edges)

    def packed(self) -> bytes:
        """The 8-byte words that `engine.graphs.networks` reads."""
        holders = [node for node, table in enumerate(self.attributes) for _ in table]
        keys = [_key(label) for table in self.attributes for label in table]
        tables = zip(self.attributes, self.weights, strict=True)
        weights = [weight * factor for table, factor in tables for weight in table.values()]
        sources, targets, labels = zip(*self.edges, strict=True) if self.edges else ((), (), ())
        containers, members = zip(*self.memberships, strict=True) if self.memberships else ((), ())
        counts = len(self.ids), len(keys), len(sources), len(members)
        layout = f"=5Q{counts[0]}d{2 * counts[1]}Q{counts[1]}d{3 * counts[2] + 2 * counts[3]}Q"
        return struct.Struct(layout).pack(
            *(*counts, self.directed, *self.weights, *holders, *keys, *weights),
            *(*sources, *targets, *map(_key, labels), *containers, *members),
        )


def _key(label: str | None) -> int:
    return 0 if label is None else xxh3_64_intdigest(label.encode())
