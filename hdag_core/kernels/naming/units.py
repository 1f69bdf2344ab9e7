"""The features of an assignment kernel, each of which is listed as one entry for each unit of its weight."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.engine.graphs.assignment import AssignmentBatch
from hdag_core.kernels.naming.names import Description, Named, Shares
from hdag_core.kernels.naming.neighbourhoods import Neighbourhoods


@dataclass(frozen=True, kw_only=True)
class NamedUnits(Named):
    firsts: Ints  # for each entry, the first unit of its feature
    roots: Floats  # and the root of that feature's factor

    def met(self, entries: Ints, theirs: Floats) -> Floats:
        return self.roots[entries] * np.minimum(self.features.weights[entries], theirs)

    def merged(self, contributions: Floats) -> Floats:
        return np.bincount(self.firsts, contributions, len(contributions)).astype(np.float64)


def named_units(batch: AssignmentBatch, names: Neighbourhoods) -> Named | None:
    """For a batch of one input. `names` knows the features that were cut into units."""
    if batch.units is None:
        return None
    features, starts = batch.units
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    entries = dict(zip(features.keys.tolist(), range(len(owners)), strict=True))
    described = lru_cache(maxsize=1)(names.describe)  # a feature's units are often asked for in a row

    def whole(key: int) -> int:
        return int(batch.amounts.keys[owners[entries[key]]])

    def describe_unit(key: int) -> Description:
        text, ids = described(whole(key))
        unit = entries[key] - starts[owners[entries[key]]] + 1
        return (f"{text} ×{unit}" if unit > 1 else text), ids

    def spread(contributions: Floats) -> Shares:
        wholes = np.bincount(owners, contributions, len(starts) - 1).astype(np.float64)
        return names.spread(batch.amounts.keys, wholes)

    firsts, roots = starts[owners], np.sqrt(batch.factors)[owners]
    return NamedUnits(
        features, describe_unit, lambda key: names.size_of(whole(key)), spread, firsts=firsts, roots=roots
    )
