"""One substructure that an input shares with others."""

from dataclasses import dataclass

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.kernels.naming.names import Named
from hdag_core.runtime import keep_going


@dataclass(frozen=True)
class Wanted:
    """Which substructures to list."""

    top: int
    min_size: int = 1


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


def strongest_entries(named: Named, contributions: Floats, wanted: Wanted) -> list[int]:
    """As `strongest_places`, among the features that are large enough."""
    if wanted.min_size <= 1:
        return list(strongest_places(contributions, wanted.top))
    found: list[int] = []
    for count, place in enumerate(np.argsort(-contributions, kind="stable")):
        if len(found) == wanted.top or not contributions[place] > 0:
            break
        if count % 256 == 0:
            keep_going("explaining")
        if named.size_of(int(named.features.keys[place])) >= wanted.min_size:
            found.append(place)
    return found
