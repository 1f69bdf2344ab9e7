"""What a model knows of one leaf of its kernel: a weight for each substructure."""

from abc import ABC, abstractmethod

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.engine.batch import weighted_sums
from hdag_core.engine.features.index import WeightTable
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.explaining.fragments import Fragments, has_fragments
from hdag_core.explaining.leaves import Leaf
from hdag_core.explaining.substructures import Shared, strongest_places
from hdag_core.lazy import lazy
from hdag_core.learning.model import listed_features
from hdag_core.runtime import spans


class Witness(ABC):
    """Values are before the scales of the input that is explained."""

    @abstractmethod
    def shares(self, leaf: Leaf, output: int) -> Floats:
        """What each of the leaf's members adds to the score."""

    @abstractmethod
    def shared(self, leaf: Leaf, output: int, top: int) -> list[Shared] | None:
        """For a leaf of one member: the `top` substructures for and the `top` against, if it has any."""

    @abstractmethod
    def strongest(self, output: int, top: int) -> list[tuple[str, float]]: ...


class TableWitness(Witness):
    """From weights by key. `examples` are inputs that hold the features, from which their names come."""

    def __init__(
        self, weights: Features, table: WeightTable, salts: tuple[int, ...], examples: Leaf | None
    ) -> None:
        self.weights = weights
        self.table = table
        self.salts = salts
        self.examples = examples

    def _salted(self, features: Features) -> Features:
        for salt in reversed(self.salts):
            features = features.salted(salt)
        return features

    def shares(self, leaf: Leaf, output: int) -> Floats:
        return self.table.scores(self._salted(listed_features(leaf.raw)))[:, output]

    def shared(self, leaf: Leaf, output: int, top: int) -> list[Shared] | None:
        if (mine := leaf.named()) is None:
            return None
        keys, weights = self._salted(mine.features).keys, mine.features.weights
        contributions = np.empty(len(keys))
        for start, stop in spans(len(keys), 4096):
            one_a_row = Features(np.arange(stop - start + 1), keys[start:stop], weights[start:stop])
            contributions[start:stop] = self.table.scores(one_a_row)[:, output]
        found = []
        for place in (*strongest_places(contributions, top), *strongest_places(-contributions, top)):
            text, nodes = mine.describe(int(mine.features.keys[place]))
            found.append(Shared(text, contributions[place], nodes, []))
        return found

    @lazy
    def _held(self) -> tuple[Features, Vocabulary, Ints] | None:
        """The examples' features, their salted keys, and for each of those one entry that has it."""
        if self.examples is None or (features := self.examples.nameable_features()) is None:
            return None
        keys = self._salted(features).keys
        vocabulary = Vocabulary.of(keys)
        entries = np.zeros(len(vocabulary.keys), np.int64)
        counted = np.flatnonzero(features.weights)
        entries[vocabulary.find(keys)[counted]] = counted
        return features, vocabulary, entries

    def strongest(self, output: int, top: int) -> list[tuple[str, float]]:
        if self.examples is None or self._held is None:
            return []
        features, vocabulary, entries = self._held
        row = slice(*self.weights.offsets[output : output + 2])
        places = vocabulary.find(self.weights.keys[row])
        weights = np.where(places >= 0, self.weights.weights[row], 0.0)
        found = []
        for strong in strongest_places(weights, top):
            entry = entries[places[strong]]
            holder = self.examples.only(int(np.searchsorted(features.offsets, entry, "right")) - 1).named()
            if (
                holder is not None
                and features.keys[entry] in holder.features.keys[holder.features.weights != 0]
            ):
                found.append((holder.describe(int(features.keys[entry]))[0], float(weights[strong])))
        return found


class SupportWitness(Witness):
    """From support inputs and their coefficients."""

    def __init__(self, support: Leaf, coefficients: Floats) -> None:
        self.support = support
        self.coefficients = coefficients[support.owners] * support.scales[:, None]

    @lazy
    def _fragments(self) -> Fragments | None:
        return (
            Fragments(self.support.kernel, self.support.members)
            if has_fragments(self.support.kernel)
            else None
        )

    @lazy
    def _folded(self) -> TableWitness | None:
        if (features := self.support.nameable_features()) is None:
            return None
        weights = features.combined(self.coefficients.T)
        return TableWitness(weights, WeightTable(weights), (), self.support)

    def shares(self, leaf: Leaf, output: int) -> Floats:
        return weighted_sums(leaf.raw, self.support.raw, self.coefficients[:, [output]])[:, 0]

    def shared(self, leaf: Leaf, output: int, top: int) -> list[Shared] | None:
        if self._fragments:
            return self._fragments.shared(leaf.members[0], self.coefficients[:, output].copy(), top)
        return self._folded.shared(leaf, output, top) if self._folded else None

    def strongest(self, output: int, top: int) -> list[tuple[str, float]]:
        if self._fragments:
            return self._fragments.strongest(self.coefficients[:, output].copy(), top)
        return self._folded.strongest(output, top) if self._folded else []
