"""One small graph, as a request for one prediction brings it.

Listing its features takes less time than calling a batch's steps does, so one compiled call does it all.
"""

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Keys, compiled
from hdag_core.engine.features.vectors import Features, row_squares
from hdag_core.engine.hdag.batch import ALWAYS_LISTED_STEPS, SMALLEST_VALUE, HDAGBatch
from hdag_core.engine.hdag.listing import FEATURES, STEPS, count_entries, list_features
from hdag_core.engine.hdag.tables import (
    ATTRIBUTE,
    ATTRIBUTES,
    LINK,
    LINKS,
    NODE,
    NODES,
    SLOT,
    SLOTS,
    Tables,
    build_tables,
    fill_tables,
    measure_tables,
)
from hdag_core.engine.listed import FeatureBatch
from hdag_core.lazy import lazy
from hdag_core.runtime import announce

MOST_BYTES = 20_000  # of the packed graph, times max_size
LISTING_SECONDS_AT_MOST = 4e-5


def is_small(packed: bytes, max_size: int | None) -> bool:
    return len(packed) * (max_size or 1) <= MOST_BYTES


class SingleGraphBatch(HDAGBatch):
    """It gives an HDAGBatch's values to the last bit, and leaves to that whatever it has no shortcut for."""

    def __init__(self, packed: bytes, skip: float, max_size: int | None, relax: bool) -> None:
        self.packed, self.skip, self.size = packed, skip, 1
        self.set_options(max_size, relax)

    @lazy
    def tables(self) -> Tables:  # type: ignore[override]
        return build_tables([self.packed], self.skip, {})

    @lazy
    def _at_once(self) -> tuple[Features, Floats] | None:
        """The features and the self-kernel, unless there are too many or it is out of range."""
        announce("listing features", LISTING_SECONDS_AT_MOST)
        words = np.frombuffer(self.packed, np.int64)
        offsets, keys, weights, squares = _list_one(words, self.skip, self.width, self.step, self.relax)
        return (Features(offsets, keys, weights), squares) if SMALLEST_VALUE <= squares[0] < np.inf else None

    def self_kernel_seconds(self) -> float:
        return 0.0 if self._at_once else super().self_kernel_seconds()

    @property
    def all_listable(self) -> bool:
        return bool(self._at_once) or super().all_listable

    @lazy
    def listed(self) -> FeatureBatch:
        return FeatureBatch(self._at_once[0]) if self._at_once else super().listed

    @lazy
    def diag(self) -> Floats:
        return self._at_once[1] if self._at_once else super().diag


@compiled
def _list_one(
    words: Ints, skip: float, width: int, step: int, relax: bool
) -> tuple[Ints, Keys, Floats, Floats]:
    """A graph that takes too many steps gets no features."""
    first, end = int(np.int64(0)), int(np.int64(1))  # Numba would compile each callee again for a literal
    starts = measure_tables(words, end)
    nodes, attributes = np.empty(starts[1, NODES], NODE), np.empty(starts[1, ATTRIBUTES], ATTRIBUTE)
    slots, links = np.empty(starts[1, SLOTS], SLOT), np.empty(starts[1, LINKS], LINK)
    fill_tables(words, words.view(np.float64), skip, starts, nodes, attributes, slots, links)
    tables = starts, nodes, attributes, slots, links
    counts = count_entries(tables, first, end, width, step, np.float64(ALWAYS_LISTED_STEPS))
    room = int(counts[0, FEATURES]) if counts[0, STEPS] <= ALWAYS_LISTED_STEPS else 0
    offsets, keys, weights = np.zeros(2, np.int64), np.empty(room, np.uint64), np.empty(room)
    if room:
        list_features(tables, first, end, counts, width, step, relax, keys, weights, offsets[1:])
    return offsets, keys[: offsets[1]], weights[: offsets[1]], row_squares(offsets, weights)
