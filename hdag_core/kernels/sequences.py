"""Kernels on attributes in a row, and on attributes in no order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from hdag_core.engine.arrays import Floats, offsets_of
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.vectors import keys_of, tallied
from hdag_core.engine.hdag.batch import HDAGBatch, HDAGRoute
from hdag_core.engine.hdag.chains import chain_tables
from hdag_core.engine.listed import FeatureBatch
from hdag_core.engine.tiles import weighted
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.hdag import AttributeWeights, MaxSize, PathKernel, announce_building, as_graph
from hdag_core.kernels.naming.names import Named, Shares, by_id, credits
from hdag_core.runtime import announce
from hdag_core.structures.base import Fraction, Structure, convert_each
from hdag_core.structures.inputs import wrong_shape


class SequenceKernel(PathKernel):
    """Counts the subsequences that two lists of tokens share, with a penalty for gaps.

    >>> SequenceKernel(normalize=False)("a b", "a c b")
    2.5
    """

    type: Literal["sequence"] = "sequence"
    max_size: MaxSize | None = Field(
        default=3, description="The most tokens in one subsequence; null sets no limit."
    )
    decay: Fraction = Field(default=0.5, description="The factor for each token that is penalised.")
    penalty: Literal["gaps", "span"] = Field(
        default="gaps", description="Which tokens are penalised: those in the gaps, or the whole span."
    )

    def encode(self, inputs: Sequence[Structure], route: HDAGRoute = "cheapest") -> HDAGBatch:
        # A span is its gaps and its own tokens, so each token then pays the decay as well.
        scale = self.decay if self.penalty == "span" else 1.0
        announce_building(inputs, seconds_a_node=1e-6)
        tables = chain_tables(convert_each(_token_attributes, inputs), self.decay, scale)
        return HDAGBatch(tables, self.max_size, True, route)


class BagKernel(Kernel):
    """The inner product of the attributes' weighted counts."""

    type: Literal["bag"] = "bag"
    attribute_weights: AttributeWeights = Field(
        default={}, description="A factor for the weight of each attribute that is named."
    )

    cacheable: ClassVar[bool] = False

    def encode(self, inputs: Sequence[Structure]) -> FeatureBatch:
        announce_building(inputs, seconds_a_node=1e-6)
        bags = convert_each(_weighted_attributes, inputs)
        offsets = offsets_of([len(bag) for bag in bags])
        announce("counting attributes", 3e-7 * offsets[-1], 80.0 * offsets[-1])
        keys = keys_of([label for bag in bags for label, _ in bag])
        weights = np.array([weight for bag in bags for _, weight in bag], np.float64)
        if self.attribute_weights:
            factors = [self.attribute_weights.get(label, 1.0) for bag in bags for label, _ in bag]
            weights = weighted(weights, np.array(factors, np.float64))
        return FeatureBatch(tallied(offsets, keys, weights))

    def named_features(self, structure: Structure, batch: Batch) -> Named | None:
        holders, graph = defaultdict(list), as_graph(structure)
        nodes, features = graph.ordered if graph.has_order else graph.nodes, cast(FeatureBatch, batch).listed
        for node in nodes:
            for label in node.attributes:
                holders[label].append(node.id)

        def spread(contributions: Floats) -> Shares:
            held = [(node, *pair) for node in nodes for pair in node.attributes.items()]
            keys = keys_of([label for _, label, _ in held])
            weights = np.array([node.weight * weight for node, _, weight in held], np.float64)
            return by_id(
                (node.id for node, _, _ in held), credits(keys, weights, features.keys, contributions)
            )

        return replace(Named.by_label(features, holders), spread=spread)


def _token_attributes(structure: Structure) -> list[dict[str, float]]:
    if (tokens := structure.as_tokens()) is None:
        raise wrong_shape("the sequence kernel", "tokens and text", structure)
    return tokens.attributes()


def _weighted_attributes(structure: Structure) -> list[tuple[str, float]]:
    if (attributes := structure.weighted_attributes()) is None:
        raise wrong_shape("the bag kernel", "graphs, trees, tokens and text", structure)
    return attributes
