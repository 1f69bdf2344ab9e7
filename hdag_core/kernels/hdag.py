"""The hierarchical directed acyclic graph kernel of Suzuki, Sasaki and Maeda (2003)."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StrictBool

from hdag_core.engine.hdag.batch import HDAGBatch, HDAGRoute
from hdag_core.engine.hdag.single import SingleGraphBatch, is_small
from hdag_core.engine.hdag.tables import build_tables
from hdag_core.kernels.base import Kernel
from hdag_core.runtime import announce
from hdag_core.structures.base import (
    Fraction,
    String,
    Structure,
    Weight,
    convert_each,
    label_key,
    with_nfc_keys,
)
from hdag_core.structures.graph import Graph
from hdag_core.structures.inputs import wrong_shape
from hdag_core.structures.tokens import Text, Tokens
from hdag_core.structures.tree import Tree

MaxSize = Annotated[int, Field(strict=True, ge=1, le=1000)]
AttributeWeights = Annotated[dict[String, Weight], AfterValidator(with_nfc_keys)]


class HDAGKernel(Kernel):
    """Counts the attribute sequences that two graphs share, along edges and into containers.

    >>> HDAGKernel(max_size=2, normalize=False)("a b", "a c b")
    2.5
    """

    type: Literal["hdag"] = "hdag"
    max_size: MaxSize | None = 3
    skip: Fraction = 0.5
    relax: StrictBool = True
    attribute_weights: AttributeWeights = {}

    def encode(self, inputs: Sequence[Structure], route: HDAGRoute = "cheapest") -> HDAGBatch:
        announce_building(inputs, seconds_a_node=8e-6)
        packed = convert_each(lambda structure: as_graph(structure).packed, inputs)
        is_plain = route == "cheapest" and not self.attribute_weights
        if is_plain and len(packed) == 1 and is_small(packed[0], self.max_size):
            return SingleGraphBatch(packed[0], self.skip, self.max_size, self.relax)
        weights = {label_key(label): weight for label, weight in self.attribute_weights.items()}
        return HDAGBatch(build_tables(packed, self.skip, weights), self.max_size, self.relax, route)


def announce_building(inputs: Sequence[Structure], seconds_a_node: float) -> None:
    if nodes := sum(map(_nodes_to_build, inputs)):
        announce("building nodes", seconds_a_node * nodes, 200.0 * nodes)


def _nodes_to_build(structure: Structure) -> int:
    if isinstance(structure, Text):
        return len(structure.text) // 3  # a guess, since counting is most of the work
    if isinstance(structure, Tokens):
        return len(structure.tokens)
    return len(structure.labels) if isinstance(structure, Tree) else 0


def as_graph(structure: Structure, reader: str = "the hdag kernel") -> Graph:
    if isinstance(structure, Graph):
        return structure
    if isinstance(structure, Text):
        return structure.as_tokens().as_graph()
    if isinstance(structure, Tokens | Tree):
        return structure.as_graph()
    raise wrong_shape(reader, "graphs, trees, tokens and text", structure)
