"""What an explanation holds."""

from dataclasses import dataclass, field
from typing import Any

from hdag_core.errors import InputError, quoted
from hdag_core.explaining.leaves import Leaf
from hdag_core.explaining.substructures import Shared
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.naming.names import Shares
from hdag_core.structures.base import Structure

# More pairs of list members than this are reported as one term, without features.
MOST_MEMBERS = 64


@dataclass(frozen=True)
class Term:
    """One term of a sum, on one member of each input. The sides are "a" and "b", or "input"."""

    type: str
    path: tuple[int, ...]  # its index in each sum, from the outermost
    mappings: tuple[str, ...]
    share: float
    views: dict[str, str]  # the view that it read, on the sides that have views
    texts: dict[str, str]  # what its features' spans point into, on the sides made from text
    inputs: dict[str, Structure] = field(repr=False)  # as it saw them, after its mappings
    kernel: Kernel = field(repr=False)
    # If they were asked for and the kernel has them: on each side, the nodes' parts of `share`, by id.
    shares: dict[str, Shares] | None = None
    spans: dict[str, dict[str, tuple[int, int]]] | None = None  # of those nodes, on the sides made from text


@dataclass(frozen=True)
class Feature:
    feature: str
    contribution: float
    term: int  # an index into the explanation's terms
    nodes: dict[str, list[str]]  # for each side, the ids of the nodes that its occurrences cover
    spans: dict[str, list[tuple[int, int]]]  # their characters, on the sides made from text
    data: dict[str, dict[str, Any]] = field(default_factory=dict)  # their `data` by id, on the sides with any


@dataclass
class Findings:
    terms: list[Term] = field(default_factory=list)
    features: list[Feature] = field(default_factory=list)

    def add(
        self,
        sides: dict[str, Leaf],
        path: tuple[int, ...],
        share: float,
        found: list[Shared] | None,
        scale: float = 1.0,
        shares: dict[str, Shares] | None = None,
    ) -> None:
        """One term. `found` is None if it has no features to name: then it is one item itself."""
        leaf = next(iter(sides.values()))
        inputs = {side: part.members[0] for side, part in sides.items() if len(part.members) == 1}
        anchors = {side: known for side, member in inputs.items() if (known := member.anchors())}
        places = None
        if shares is not None:
            shares = {
                side: {node: float(part * scale) for node, part in own.items() if part * scale}
                for side, own in shares.items()
            }
            places = {
                side: {node: known.spans[node] for node in shares[side] if node in known.spans}
                for side, known in anchors.items()
            }
        if found is None:
            found, scale = [Shared(f"({leaf.kernel.type} kernel)", share, [], [])], 1.0
        for item in found:
            nodes = dict(zip(sides, (item.nodes, item.other_nodes), strict=False))
            spans = {
                side: sorted({known.spans[node] for node in nodes[side] if node in known.spans})
                for side, known in anchors.items()
            }
            data = {side: own for side, member in inputs.items() if (own := member.data_of(nodes[side]))}
            if contribution := float(item.contribution * scale):
                self.features.append(Feature(item.feature, contribution, len(self.terms), nodes, spans, data))
        views = {side: sides[side].views[0] for side in inputs if sides[side].views[0]}
        texts = {side: known.text for side, known in anchors.items()}
        self.terms.append(
            Term(
                leaf.kernel.type,
                path,
                leaf.mappings,
                float(share),
                views,
                texts,
                inputs,
                leaf.kernel,
                shares,
                places,
            )
        )


def largest(features: list[Feature], top: int) -> list[Feature]:
    return sorted(features, key=lambda item: (-abs(item.contribution), item.term, item.feature))[:top]


def checked_min_size(min_size: Any) -> int:
    if not isinstance(min_size, int) or min_size < 1:
        raise InputError(f"min_size is {quoted(min_size)}; give a whole number from 1 up", ("min_size",))
    return min_size


def checked_top(top: Any, most: int | None = None) -> int:
    if not isinstance(top, int) or top < 0 or (most is not None and top > most):
        bounds = "that is not negative" if most is None else f"from 0 to {most}"
        raise InputError(f"top is {quoted(top)}; give a whole number {bounds}", ("top",))
    return top
