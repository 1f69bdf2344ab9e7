"""The listed features of one input, with their text and the nodes that they cover."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Keys
from hdag_core.engine.features.vectors import Features, tallied
from hdag_core.structures.base import label_key

Description = tuple[str, list[str]]  # a feature's text, and the ids of the nodes that it covers
Shares = dict[str, float]  # by a node's id

_PLAIN = re.compile(r'[^\s,<>()"]+')


@dataclass(frozen=True)
class Named:
    features: Features  # one row
    describe: Callable[[int], Description]  # by key
    size_of: Callable[[int], int] = lambda _key: 1  # what `min_size` is compared with
    # From what each entry contributes to each node's part of that, if the features have occurrences.
    spread: Callable[[Floats], Shares] | None = None

    @classmethod
    def by_label(cls, features: Features, holders: dict[str, list[str]]) -> Self:
        """For features that are plain labels. `holders` gives the ids of the nodes that have each."""
        known = {label_key(label): (written(label), ids) for label, ids in holders.items()}
        return cls(features, known.__getitem__)

    def met(self, entries: Ints, theirs: Floats) -> Floats:
        """What these of its entries add to a kernel value, with the other input's weights for them."""
        return self.features.weights[entries] * theirs

    def against(self, other: "Named") -> Floats:
        """What each of its entries adds to the kernel value with another input."""
        keys = self.features.keys
        return self.met(np.arange(len(keys)), other.features.weights_of(keys))

    def merged(self, contributions: Floats) -> Floats:
        """One for each entry. Where several entries are one feature to a reader, the first gets their sum."""
        return contributions


def written(label: str) -> str:
    """A label as it stands in a feature's text: in quotes, if it could be taken for anything else."""
    return label if _PLAIN.fullmatch(label) and label.isprintable() else json.dumps(label, ensure_ascii=False)


def credits(keys: Keys, weights: Floats, features: Keys, contributions: Floats) -> Floats:
    """For occurrences with these keys and weights: each one's part of what its feature contributes."""
    whole = Features(np.array([0, len(features)]), features, contributions).weights_of(keys)
    totals = tallied(np.array([0, len(keys)]), keys, weights).weights_of(keys)
    return whole * np.divide(weights, totals, out=np.zeros(len(keys)), where=totals != 0)


def by_id(ids: Iterable[str], parts: Floats) -> Shares:
    """An id may come several times."""
    shares: Shares = defaultdict(float)
    for id, part in zip(ids, parts.tolist(), strict=True):
        shares[id] += part
    return shares
