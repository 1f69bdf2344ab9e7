"""The listed features of one input, with their text and the nodes that they cover."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.engine.features.vectors import Features
from hdag_core.structures.base import label_key

Description = tuple[str, list[str]]  # a feature's text, and the ids of the nodes that it covers

_PLAIN = re.compile(r'[^\s,<>()"]+')


@dataclass(frozen=True)
class Named:
    features: Features  # one row
    describe: Callable[[int], Description]  # by key
    size_of: Callable[[int], int] = lambda _key: 1  # what `min_size` is compared with

    @classmethod
    def by_label(cls, features: Features, holders: dict[str, list[str]]) -> Self:
        """For features that are plain labels. `holders` gives the ids of the nodes that have each."""
        known = {label_key(label): (written(label), ids) for label, ids in holders.items()}
        return cls(features, known.__getitem__)

    def met(self, entries: Ints, theirs: Floats) -> Floats:
        """What these of its entries add to a kernel value, with the other input's weights for them."""
        return self.features.weights[entries] * theirs

    def merged(self, contributions: Floats) -> Floats:
        """One for each entry. Where several entries are one feature to a reader, the first gets their sum."""
        return contributions


def written(label: str) -> str:
    """A label as it stands in a feature's text: in quotes, if it could be taken for anything else."""
    return label if _PLAIN.fullmatch(label) and label.isprintable() else json.dumps(label, ensure_ascii=False)
