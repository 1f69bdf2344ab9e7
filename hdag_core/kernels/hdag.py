"""The hierarchical directed acyclic graph kernel of Suzuki, Sasaki and Maeda (2003)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, cast

from pydantic import AfterValidator, Field, StrictBool

from hdag_core.engine.arrays import Floats
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.hdag.batch import HDAGBatch, HDAGRoute
from hdag_core.engine.hdag.single import SingleGraphBatch, is_small
from hdag_core.engine.hdag.tables import build_tables
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.naming.hdag import nameable_paths, named_paths
from hdag_core.kernels.naming.names import Description, Named, Shares, by_id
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
from hdag_core.structures.drawing import Drawing
from hdag_core.structures.edge_nodes import with_edge_nodes
from hdag_core.structures.graph import Graph
from hdag_core.structures.inputs import wrong_shape

MaxSize = Annotated[int, Field(strict=True, ge=1, le=1000)]
AttributeWeights = Annotated[dict[String, Weight], AfterValidator(with_nfc_keys)]


class PathKernel(Kernel):
    """A kernel whose features are the HDAG engine's."""

    sharpened_by = ("max_size",)

    def named_features(self, structure: Structure, batch: Batch) -> Named | None:
        return named_paths(cast(HDAGBatch, batch), as_graph(structure))

    def nameable_features(self, inputs: Sequence[Structure], batch: Batch) -> Features | None:
        return nameable_paths(cast(HDAGBatch, batch))

    def shares_of(self, structure: Structure, parts: Floats) -> Shares:
        """From a figure for each node that the engine has."""
        return by_id((node.id for node in as_graph(structure).ordered), parts)


class HDAGKernel(PathKernel):
    """Counts the attribute sequences that two graphs share, along edges and into containers.

    >>> HDAGKernel(max_size=2, normalize=False)("a b", "a c b")
    2.5
    """

    type: Literal["hdag"] = "hdag"
    max_size: MaxSize | None = Field(
        default=3, description="The most attributes in one feature; null sets no limit."
    )
    skip: Fraction = Field(
        default=0.5, description="The factor for passing over a node that has no skip of its own."
    )
    relax: StrictBool = Field(
        default=True, description="Let features match that differ only in brackets around one element."
    )
    attribute_weights: AttributeWeights = Field(
        default={}, description="A factor for the weight of each attribute that is named."
    )
    edge_label_weight: Weight = Field(
        default=0.3, description="The weight of an edge's label, which is read as a node on that edge."
    )

    needs_order = True

    def encode(self, inputs: Sequence[Structure], route: HDAGRoute = "cheapest") -> HDAGBatch:
        announce_building(inputs, seconds_a_node=8e-6)
        packed = convert_each(self._packed, inputs)
        is_plain = route == "cheapest" and not self.attribute_weights
        if is_plain and len(packed) == 1 and is_small(packed[0], self.max_size):
            return SingleGraphBatch(packed[0], self.skip, self.max_size, self.relax)
        weights = {label_key(label): weight for label, weight in self.attribute_weights.items()}
        return HDAGBatch(build_tables(packed, self.skip, weights), self.max_size, self.relax, route)

    def _packed(self, structure: Structure) -> bytes:
        graph = as_graph(structure)
        if not graph.has_labels:
            return graph.packed
        announce("building nodes", 2e-5 * len(graph.edges))
        return with_edge_nodes(graph, self.edge_label_weight).graph.packed

    def named_features(self, structure: Structure, batch: Batch) -> Named | None:
        seen = with_edge_nodes(as_graph(structure), self.edge_label_weight)
        if (named := named_paths(cast(HDAGBatch, batch), seen.graph)) is None or not seen.ends:
            return named

        def describe(key: int) -> Description:
            text, ids = named.describe(key)
            return text, seen.given_ids(ids)

        spread = named.spread
        return replace(
            named, describe=describe, spread=spread and (lambda parts: seen.given_shares(spread(parts)))
        )

    def shares_of(self, structure: Structure, parts: Floats) -> Shares:
        seen = with_edge_nodes(as_graph(structure), self.edge_label_weight)
        return seen.given_shares(super().shares_of(seen.graph, parts))

    def drawing(self, structure: Structure) -> Drawing | None:
        return structure.drawing(nested=True)


def announce_building(inputs: Sequence[Structure], seconds_a_node: float) -> None:
    if nodes := sum(structure.nodes_to_build for structure in inputs):
        announce("building nodes", seconds_a_node * nodes, 200.0 * nodes)


def as_graph(structure: Structure, reader: str = "the hdag kernel") -> Graph:
    if (graph := structure.as_graph()) is None:
        raise wrong_shape(reader, "graphs, trees, tokens and text", structure)
    return graph
