"""Kernels on attributes in a row, and on attributes in no order."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from hdag_core.engine.arrays import offsets_of
from hdag_core.engine.features.index import FeatureBatch
from hdag_core.engine.features.vectors import keys_of, tallied
from hdag_core.engine.hdag.batch import HDAGBatch, HDAGRoute
from hdag_core.engine.hdag.chains import chain_tables
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.hdag import AttributeWeights, MaxSize, announce_building
from hdag_core.runtime import announce
from hdag_core.structures.base import Fraction, Structure, convert_each
from hdag_core.structures.graph import Graph
from hdag_core.structures.inputs import wrong_shape
from hdag_core.structures.tokens import Text, Tokens
from hdag_core.structures.tree import Tree


class SequenceKernel(Kernel):
    """Counts the subsequences that two lists of tokens share, with a penalty for gaps.

    >>> SequenceKernel(normalize=False)("a b", "a c b")
    2.5
    """

    type: Literal["sequence"] = "sequence"
    max_size: MaxSize | None = 3
    decay: Fraction = 0.5
    penalty: Literal["gaps", "span"] = "gaps"

    def encode(self, inputs: Sequence[Structure], route: HDAGRoute = "cheapest") -> HDAGBatch:
        # A span is its gaps and its own tokens, so each token then pays the decay as well.
        scale = self.decay if self.penalty == "span" else 1.0
        announce_building(inputs, seconds_a_node=1e-6)
        tables = chain_tables(convert_each(_token_attributes, inputs), self.decay, scale)
        return HDAGBatch(tables, self.max_size, True, route)


class BagKernel(Kernel):
    """The inner product of the attributes' weighted counts."""

    type: Literal["bag"] = "bag"
    attribute_weights: AttributeWeights = {}

    cacheable: ClassVar[bool] = False

    def encode(self, inputs: Sequence[Structure]) -> FeatureBatch:
        announce_building(inputs, seconds_a_node=1e-6)
        bags = convert_each(weighted_attributes, inputs)
        offsets = offsets_of([len(bag) for bag in bags])
        announce("counting attributes", 3e-7 * offsets[-1], 80.0 * offsets[-1])
        keys = keys_of([label for bag in bags for label, _ in bag])
        weights = [weight * self.attribute_weights.get(label, 1.0) for bag in bags for label, weight in bag]
        return FeatureBatch(tallied(offsets, keys, np.array(weights, np.float64)))


def _token_attributes(structure: Structure) -> list[dict[str, float]]:
    if isinstance(structure, Text):
        structure = structure.as_tokens()
    if isinstance(structure, Tokens):
        return structure.attributes()
    raise wrong_shape("the sequence kernel", "tokens and text", structure)


def weighted_attributes(structure: Structure) -> list[tuple[str, float]]:
    if isinstance(structure, Graph):
        return [
            (label, weight * node.weight)
            for node in structure.ordered
            for label, weight in node.attributes.items()
        ]
    if isinstance(structure, Tree):
        return [(label, 1.0) for label in structure.labels]
    if isinstance(structure, Tokens | Text):
        return [pair for token in _token_attributes(structure) for pair in token.items()]
    raise wrong_shape("the bag kernel", "graphs, trees, tokens and text", structure)
