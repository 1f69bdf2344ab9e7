"""The batch of a kernel that lists its features."""

from collections.abc import Callable
from typing import Self

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.index import INDEX_BYTES, INDEX_SECONDS, FeatureIndex, WeightTable
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.tiles import Tiles
from hdag_core.lazy import lazy
from hdag_core.runtime import announce


class FeatureBatch(Batch):
    """Inputs whose kernel is the inner product of their features."""

    def __init__(self, listed: Features) -> None:
        self.listed = listed
        self.size = len(listed)

    def self_kernels(self) -> Floats:
        return self.listed.squares()

    def features(self) -> Features:
        return self.listed

    @lazy
    def index(self) -> FeatureIndex:
        return FeatureIndex(self.listed)

    def against(self, columns: Self) -> Tiles:
        index = FeatureIndex(self.listed, only_for_itself=True) if columns is self else columns.index
        diag = self.diag if columns is self else None

        def compute(start: int, stop: int, width: int) -> Floats:
            tile = index.products(self.listed, start, stop, width)
            if diag is not None:
                np.fill_diagonal(tile[:, start:], diag[start:stop])
            return tile

        return Tiles(compute, index.row_seconds * self.size + 1e-8 * len(self.listed.keys))

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        announce("folding", 2 * INDEX_SECONDS * len(self.listed.keys), INDEX_BYTES * len(self.listed.keys))
        table = WeightTable(self.listed.combined(coefficients.T))
        return lambda rows: table.scores(rows.listed)
