"""One substructure that an input shares with others."""

import json
import re
from dataclasses import dataclass

import numpy as np

from hdag_core.engine.arrays import Floats, Ints

_PLAIN = re.compile(r'[^\s,<>()"]+')


@dataclass(frozen=True)
class Shared:
    feature: str
    contribution: float
    nodes: list[str]  # the ids that its occurrences cover in the input
    other_nodes: list[str]  # and in the other input, where there is just one


def written(label: str) -> str:
    """A label as it stands in a feature's text: in quotes, if it could be taken for anything else."""
    return label if _PLAIN.fullmatch(label) and label.isprintable() else json.dumps(label, ensure_ascii=False)


def strongest_places(values: Floats, top: int) -> Ints:
    """Where the `top` largest positive values are, in no order."""
    places = np.flatnonzero(values > 0)
    return places if len(places) <= top else places[np.argpartition(-values[places], top)[:top]]
