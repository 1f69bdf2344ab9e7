"""One substructure that an input shares with others."""

from dataclasses import dataclass

import numpy as np

from hdag_core.engine.arrays import Floats, Ints


@dataclass(frozen=True)
class Shared:
    feature: str
    contribution: float
    nodes: list[str]  # the ids that its occurrences cover in the input
    other_nodes: list[str]  # and in the other input, where there is just one


def strongest_places(values: Floats, top: int) -> Ints:
    """Where the `top` largest positive values are, in no order."""
    places = np.flatnonzero(values > 0)
    return places if len(places) <= top else places[np.argpartition(-values[places], top)[:top]]
