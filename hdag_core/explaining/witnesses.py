"""What a model knows of one leaf of its kernel: a weight for each substructure."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Keys
from hdag_core.engine.batch import weighted_sums
from hdag_core.engine.features.index import INDEX_SECONDS, WeightTable
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.explaining.fragments import Fragments, has_fragments
from hdag_core.explaining.leaves import Leaf
from hdag_core.explaining.shares import shares_by_pairs
from hdag_core.explaining.substructures import Shared, Wanted, strongest_entries, strongest_places
from hdag_core.kernels.naming.names import Named, Shares
from hdag_core.lazy import lazy
from hdag_core.learning.model import listed_features
from hdag_core.runtime import announce, keep_going, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

HELD_BYTES = 40  # for each feature of each example
MOST_SIZED, KEPT_HOLDERS = 5000, 64  # in the search for a model's strongest features of some size


class Witness(ABC):
    """Values are before the scales of the input that is explained."""

    @abstractmethod
    def shares(self, leaf: Leaf, output: int) -> Floats:
        """What each of the leaf's members adds to the score."""

    @abstractmethod
    def shared(self, leaf: Leaf, output: int, wanted: Wanted) -> list[Shared] | None:
        """For a leaf of one member: the `top` substructures for and the `top` against, if it has any."""

    @abstractmethod
    def by_node(self, leaf: Leaf, output: int) -> Shares | None:
        """For a leaf of one member: what each of its nodes adds, if the kernel can say."""

    @abstractmethod
    def strongest(self, output: int, wanted: Wanted) -> list[tuple[str, float]]: ...


class ListedWitness(Witness):
    """From weights by key. `examples` are inputs that hold the features, from which their names come."""

    def __init__(self, salts: tuple[int, ...], examples: Leaf | None) -> None:
        self.salts = salts
        self.examples = examples

    @abstractmethod
    def _contributions(self, mine: Named, keys: Keys, output: int) -> Floats:
        """What each of one input's entries adds to the score. `keys` are theirs, salted."""

    @abstractmethod
    def _held_weights(self, vocabulary: Vocabulary, output: int) -> Floats:
        """For each key that the examples hold."""

    def _salted(self, features: Features) -> Features:
        for salt in reversed(self.salts):
            features = features.salted(salt)
        return features

    def shared(self, leaf: Leaf, output: int, wanted: Wanted) -> list[Shared] | None:
        if (mine := leaf.named()) is None:
            return None
        contributions = mine.merged(self._contributions(mine, self._salted(mine.features).keys, output))
        found = []
        for place in (
            place for sign in (1, -1) for place in strongest_entries(mine, sign * contributions, wanted)
        ):
            keep_going("explaining")
            text, nodes = mine.describe(int(mine.features.keys[place]))
            found.append(Shared(text, contributions[place], nodes, []))
        return found

    def by_node(self, leaf: Leaf, output: int) -> Shares | None:
        if (mine := leaf.named()) is None or mine.spread is None:
            return None
        return mine.spread(self._contributions(mine, self._salted(mine.features).keys, output))

    @lazy
    def _held(self) -> tuple[Features, Vocabulary, Ints] | None:
        """The examples' features, their salted keys, and for each of those one entry that has it."""
        if self.examples is None or (features := self.examples.nameable_features()) is None:
            return None
        announce("indexing names", INDEX_SECONDS * len(features.keys), HELD_BYTES * len(features.keys))
        keys = self._salted(features).keys
        vocabulary = Vocabulary.of(keys)
        entries = np.zeros(len(vocabulary.keys), np.int64)
        counted = np.flatnonzero(features.weights)
        entries[vocabulary.find(keys)[counted]] = counted
        return features, vocabulary, entries

    def strongest(self, output: int, wanted: Wanted) -> list[tuple[str, float]]:
        if self.examples is None or self._held is None:
            return []
        features, vocabulary, entries = self._held
        weights = self._held_weights(vocabulary, output)
        examples = self.examples
        named = lru_cache(KEPT_HOLDERS)(lambda row: examples.only(row).named())
        # A feature's size is known only by naming it, so the small ones are met and passed over.
        places = strongest_places(weights, wanted.top if wanted.min_size <= 1 else MOST_SIZED)
        found: list[tuple[str, float]] = []
        for strong in places[np.argsort(-weights[places], kind="stable")]:
            if len(found) == wanted.top:
                break
            keep_going("explaining")
            key = features.keys[entries[strong]]
            holder = named(int(np.searchsorted(features.offsets, entries[strong], "right")) - 1)
            if (
                holder is not None
                and key in holder.features.keys[holder.features.weights != 0]
                and holder.size_of(int(key)) >= wanted.min_size
            ):
                found.append((holder.describe(int(key))[0], float(weights[strong])))
        return found


class TableWitness(ListedWitness):
    def __init__(
        self, weights: Features, table: WeightTable, salts: tuple[int, ...], examples: Leaf | None
    ) -> None:
        super().__init__(salts, examples)
        self.weights = weights
        self.table = table

    def shares(self, leaf: Leaf, output: int) -> Floats:
        return self.table.scores(self._salted(listed_features(leaf.raw)))[:, output]

    def _contributions(self, mine: Named, keys: Keys, output: int) -> Floats:
        weights = np.empty(len(keys))
        for start, stop in spans(len(keys), 4096):
            one_a_row = Features(np.arange(stop - start + 1), keys[start:stop], np.ones(stop - start))
            weights[start:stop] = self.table.scores(one_a_row)[:, output]
        return mine.features.weights * weights

    def _held_weights(self, vocabulary: Vocabulary, output: int) -> Floats:
        keys, values = self.weights.row(output)
        weights = np.zeros(len(vocabulary.keys) + 1)  # the last is for place -1
        weights[vocabulary.find(keys)] = values
        return weights[:-1]


class SupportWitness(ListedWitness):
    """From support inputs and their coefficients. It sums only the weights that are asked for."""

    def __init__(self, support: Leaf, coefficients: Floats) -> None:
        super().__init__((), support)
        self.support = support
        self.coefficients = coefficients

    def _column(self, output: int) -> Floats:
        return np.asarray(self.coefficients[self.support.owners, output] * self.support.scales)

    @lazy
    def _fragments(self) -> Fragments | None:
        return (
            Fragments(self.support.kernel, self.support.members)
            if has_fragments(self.support.kernel)
            else None
        )

    @lazy
    def _holders(self) -> tuple[Vocabulary, "csr_array"]:
        """A row for each feature, and a column for each member of the support."""
        assert self._held is not None
        features, vocabulary, _ = self._held
        return vocabulary, features.to_sparse(vocabulary).T.tocsr()

    def _contributions(self, mine: Named, keys: Keys, output: int) -> Floats:
        vocabulary, holders = self._holders
        places, contributions = vocabulary.find(keys), np.zeros(len(keys))
        known = np.flatnonzero(places >= 0)
        held = holders[places[known]]
        held.data = mine.met(np.repeat(known, np.diff(held.indptr)), held.data)
        contributions[known] = held @ self._column(output)
        return contributions

    def _held_weights(self, vocabulary: Vocabulary, output: int) -> Floats:
        return np.asarray(self._holders[1] @ self._column(output))

    def shares(self, leaf: Leaf, output: int) -> Floats:
        return weighted_sums(leaf.raw, self.support.raw, self._column(output)[:, None])[:, 0]

    def shared(self, leaf: Leaf, output: int, wanted: Wanted) -> list[Shared] | None:
        if self._fragments:
            return self._fragments.shared(leaf.members[0], self._column(output), wanted)
        return super().shared(leaf, output, wanted) if self._held else None

    def by_node(self, leaf: Leaf, output: int) -> Shares | None:
        if (shares := shares_by_pairs(leaf, self.support, self._column(output))) is not None:
            return shares
        return None if self._fragments or not self._held else super().by_node(leaf, output)

    def strongest(self, output: int, wanted: Wanted) -> list[tuple[str, float]]:
        if self._fragments:
            return self._fragments.strongest(self._column(output), wanted)
        return super().strongest(output, wanted)
