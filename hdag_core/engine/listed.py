"""The batch of a kernel that lists its features."""

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from hdag_core.engine.arrays import Flags, Floats
from hdag_core.engine.batch import Batch, weighted_sums
from hdag_core.engine.features.index import (
    INDEX_BYTES,
    INDEX_SECONDS,
    LOOKUP_SECONDS,
    FeatureIndex,
    WeightTable,
)
from hdag_core.engine.features.shared import SharedFeatures
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.engine.tiles import Tiles, with_diagonal
from hdag_core.lazy import lazy
from hdag_core.runtime import announce

# A table of weights scores fastest, but can have an entry for every feature and output.
FEW_OUTPUTS = 8
SMALL_TABLE = 2_000_000  # entries
MODERATE = 1e100  # with squared lengths between this and its inverse, a cosine is safe to compute


class FeatureBatch(Batch):
    """Inputs whose kernel is the inner product of their features."""

    def __init__(self, listed: Features, form: str | None = None) -> None:
        self.listed = listed
        self.size = len(listed)
        self.form = form

    @lazy
    def squares(self) -> Floats:
        """As `diag`, but they may have overflowed."""
        return self.listed.squares()

    def self_kernels(self) -> Floats:
        return self.squares

    def self_kernel_seconds(self) -> float:
        return 1e-9 * len(self.listed.keys)

    def rescaled(self) -> Self:
        extreme = (self.squares < 1 / MODERATE) | (self.squares > MODERATE)
        if not extreme.any():
            return self
        exponents = np.where(extreme, np.frexp(self.listed.peaks())[1], 0)
        return type(self)(self.listed.shifted(-exponents), self.form) if exponents.any() else self

    def has_length(self) -> Flags:
        return self.listed.peaks() > 0

    def features(self) -> Features:
        return self.listed

    @lazy
    def index(self) -> FeatureIndex:
        return FeatureIndex(self.listed)

    def against(self, columns: Self) -> Tiles:
        if columns is self:
            shared = SharedFeatures(self.listed)
            return with_diagonal(Tiles(shared.products, shared.row_seconds * self.size), self.squares)
        index = columns.index
        seconds = index.row_seconds * self.size + LOOKUP_SECONDS * len(self.listed.keys)
        return Tiles(partial(index.products, self.listed), seconds)

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        listed, outputs = self.listed, coefficients.shape[1]
        announce("folding", INDEX_SECONDS * len(listed.keys), INDEX_BYTES * len(listed.keys))
        if outputs <= FEW_OUTPUTS or outputs * len(listed.keys) <= SMALL_TABLE:
            table = WeightTable(listed.folded(coefficients))
            return lambda rows: table.scores(rows.listed)
        # A feature with fewer holders than there are outputs takes less room, and less time, unfolded.
        is_common = Vocabulary.of(listed.keys, at_least=outputs).find(listed.keys) >= 0
        common = WeightTable(listed.only(is_common).folded(coefficients))
        rare = FeatureBatch(listed.only(~is_common))
        _ = rare.index  # now, so that it counts as part of the model
        return lambda rows: (
            common.scores(rows.listed) + weighted_sums(FeatureBatch(rows.listed), rare, coefficients)
        )
