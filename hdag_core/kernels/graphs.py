"""Kernels on graphs that may have cycles, edge labels and no direction."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, ClassVar, Literal, cast

import numpy as np
from pydantic import Field, StrictBool

from hdag_core.engine.batch import Batch
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.graphs.assignment import AssignmentBatch
from hdag_core.engine.graphs.colours import colours_of, counted
from hdag_core.engine.graphs.networks import Networks
from hdag_core.engine.graphs.paths import paths_of
from hdag_core.engine.listed import FeatureBatch
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.hdag import announce_building
from hdag_core.kernels.naming.names import Named
from hdag_core.kernels.naming.neighbourhoods import Neighbourhoods
from hdag_core.kernels.naming.paths import named_shortest_paths
from hdag_core.kernels.naming.units import named_units
from hdag_core.structures.base import Count, Structure, Weight, convert_each
from hdag_core.structures.inputs import wrong_shape
from hdag_core.structures.network import Network

# Under `assignment`, weights are cut into units unless they are, on average, far above a count of nodes.
UNITS_AN_ENTRY, SPARE_UNITS = 16, 1e6


class NetworkKernel(Kernel):
    """A kernel that needs no order of nodes."""

    cacheable: ClassVar[bool] = False  # the features are listed anyway, and then a self-kernel costs nothing

    def networks(self, inputs: Sequence[Structure]) -> Networks:
        announce_building(inputs, seconds_a_node=3e-6)
        return Networks(convert_each(self._packed, inputs))

    def _packed(self, structure: Structure) -> bytes:
        if (packed := structure.packed_network) is None:
            raise wrong_shape(f"the {self.type} kernel", "graphs, trees, tokens and text", structure)
        return packed


class WeisfeilerLehmanKernel(NetworkKernel):
    """Counts the pairs of nodes whose neighbourhoods look the same (Shervashidze et al., 2011).

    >>> WeisfeilerLehmanKernel(depth=1, normalize=False)("a b c", "a b d")
    3.0
    """

    type: Literal["wl"] = "wl"
    depth: Annotated[int, Field(strict=True, ge=0, le=100)] = Field(
        default=3, description="How many steps the largest neighbourhood reaches from its node."
    )
    decay: Weight = Field(default=1.0, description="The factor for each step of a neighbourhood's depth.")
    assignment: StrictBool = Field(
        default=False, description="Match each node only once: the optimal assignment kernel."
    )
    edge_labels: StrictBool = Field(default=True, description="Read the labels of edges.")

    sharpened_by = ("depth",)

    def encode(self, inputs: Sequence[Structure]) -> Batch:
        colours = colours_of(self.networks(inputs), self.depth, self.edge_labels)
        amounts, factors = counted(colours, self.depth, self.decay)
        if self.assignment:
            return AssignmentBatch(amounts, factors, SPARE_UNITS + UNITS_AN_ENTRY * len(colours.keys))
        with np.errstate(over="ignore"):  # it will show in the kernel's values
            return FeatureBatch(Features(amounts.offsets, amounts.keys, amounts.weights * np.sqrt(factors)))

    def named_features(self, structure: Structure, batch: Batch) -> Named | None:
        colours = colours_of(self.networks([structure]), self.depth, self.edge_labels)
        names = Neighbourhoods(cast(Network, structure.as_network()), colours, self.edge_labels)
        if isinstance(batch, AssignmentBatch):
            return named_units(batch, names)
        features = cast(FeatureBatch, batch).listed
        return Named(features, names.describe, names.size_of, partial(names.spread, features.keys))

    def nameable_features(self, inputs: Sequence[Structure], batch: Batch) -> Features | None:
        if isinstance(batch, AssignmentBatch):
            return batch.units.features if batch.units else None
        return batch.features()


class ShortestPathKernel(NetworkKernel):
    """Counts the pairs of shortest paths with the same ends and length (Borgwardt and Kriegel, 2005).

    >>> ShortestPathKernel(normalize=False)("a b c", "a d c")
    1.0
    """

    type: Literal["shortest-path"] = "shortest-path"
    max_length: Count | None = Field(
        default=None, description="The most edges in one path; null sets no limit."
    )

    sharpened_by = ("max_length",)

    def encode(self, inputs: Sequence[Structure]) -> FeatureBatch:
        return FeatureBatch(paths_of(self.networks(inputs), self.max_length)[0])

    def named_features(self, structure: Structure, batch: Batch) -> Named | None:
        network = cast(Network, structure.as_network())
        return named_shortest_paths(network, self.networks([structure]), self.max_length)
