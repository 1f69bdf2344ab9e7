"""Batches in which each example is a list of members."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.engine.batch import Batch, weighted_sums
from hdag_core.engine.combined import merged
from hdag_core.engine.features.vectors import Features, side_by_side
from hdag_core.engine.tiles import Tiles
from hdag_core.runtime import spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MEMBERS_AT_ONCE = 256


class Pooled(Batch):
    """Each example is a weighted sum of members, so all its members meet all of another's.

    `owners` gives each member's example, in order. An example may have none. `read(start, stop)` gives the
    batch of a run of members.
    """

    def __init__(
        self, read: Callable[[int, int], Batch], owners: Ints, size: int, signs: Floats | None
    ) -> None:
        self.read = read
        self.members = read(0, len(owners))
        self.owners = owners
        self.size = size
        self.offsets = np.searchsorted(owners, np.arange(size + 1))
        self.signs = np.ones(len(owners)) if signs is None else signs
        self.one_each = signs is None and np.array_equal(owners, np.arange(size))

    def _pooling(self, start: int, stop: int) -> "csr_array":
        """The matrix from the members of these examples to the examples."""
        from scipy.sparse import csr_array

        first, last = self.offsets[start], self.offsets[stop]
        layout = (self.signs[first:last], np.arange(last - first), self.offsets[start : stop + 1] - first)
        return csr_array(layout, shape=(stop - start, last - first))

    def parts(self) -> Sequence[Batch]:
        return [self.members]

    def self_kernels(self) -> Floats:
        if np.diff(self.offsets).max(initial=0) <= 1:
            return np.bincount(self.owners, self.signs**2 * self.members.diag, self.size).astype(np.float64)
        # A few examples at a time, since only the blocks on the members' diagonal count.
        values = np.zeros(self.size)
        for start, stop in spans(self.size, max(1, MEMBERS_AT_ONCE * self.size // len(self.owners))):
            first, last = int(self.offsets[start]), int(self.offsets[stop])
            members = self.members if last - first == len(self.owners) else self.read(first, last)
            pooling = self._pooling(start, stop)
            values[start:stop] = (pooling @ weighted_sums(members, members, pooling.T.toarray())).diagonal()
        return values

    def against(self, columns: Self) -> Tiles:
        if not self.members.size or not columns.members.size:
            return Tiles(lambda start, stop, width: np.zeros((stop - start, width)), 0.0)
        members = self.members.against(columns.members)
        if self.one_each and columns.one_each:
            return members

        def compute(start: int, stop: int, width: int) -> Floats:
            first, last, reach = (
                int(self.offsets[start]),
                int(self.offsets[stop]),
                int(columns.offsets[width]),
            )
            if first == last or not reach:
                return np.zeros((stop - start, width))
            by_row = self._pooling(start, stop) @ members.compute(first, last, reach)
            return np.ascontiguousarray((columns._pooling(0, width) @ by_row.T).T)

        longest = float(np.diff(self.offsets).max())
        seconds = members.seconds + 3e-9 * self.members.size * columns.members.size
        return Tiles(compute, seconds, members.memory + 8 * longest * columns.members.size)

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        members = (
            self.members.scorer(coefficients[self.owners] * self.signs[:, None])
            if self.members.size
            else None
        )

        def scores(rows: Self) -> Floats:
            if members is None or not rows.members.size:
                return np.zeros((rows.size, coefficients.shape[1]))
            by_member = members(rows.members)
            return by_member if rows.one_each else rows._pooling(0, rows.size) @ by_member

        return scores

    def features(self) -> Features | None:
        listed = self.members.features()
        return listed if listed is None or self.one_each else listed.combined(self._pooling(0, self.size))


class Aligned(Batch):
    """First members with first members, second with second, and so on. A missing member adds 0."""

    def __init__(self, positions: Sequence[Pooled]) -> None:
        self.positions = positions
        self.size = positions[0].size

    def parts(self) -> Sequence[Batch]:
        return self.positions

    def self_kernels(self) -> Floats:
        return sum((position.diag for position in self.positions), np.zeros(self.size))

    def against(self, columns: Self) -> Tiles:
        parts = [
            mine.against(theirs) for mine, theirs in zip(self.positions, columns.positions, strict=False)
        ]

        def compute(start: int, stop: int, width: int) -> Floats:
            tile = parts[0].compute(start, stop, width)
            for part in parts[1:]:
                tile += part.compute(start, stop, width)
            return tile

        return merged(compute, parts)

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        scorers = [position.scorer(coefficients) for position in self.positions]
        return lambda rows: np.sum(
            [score(part) for score, part in zip(scorers, rows.positions, strict=False)], axis=0
        )

    def features(self) -> Features | None:
        parts = [listed for position in self.positions if (listed := position.features()) is not None]
        return side_by_side(parts) if len(parts) == len(self.positions) else None
