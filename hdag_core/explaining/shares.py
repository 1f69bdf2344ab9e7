"""A term's value, shared out among the nodes of its inputs. It is before the inputs' scales."""

from typing import cast

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.engine.hdag.batch import HDAGBatch
from hdag_core.engine.hdag.shares import paired_shares
from hdag_core.explaining.leaves import Leaf
from hdag_core.kernels.hdag import PathKernel
from hdag_core.kernels.naming.names import Shares


def pair_shares(a: Leaf, b: Leaf) -> dict[str, Shares] | None:
    """For two leaves of one member. None if their kernel gives no shares."""
    if isinstance(a.kernel, PathKernel):
        mine, theirs = paired_shares(cast(HDAGBatch, a.raw), cast(HDAGBatch, b.raw), np.ones(1))
        return {"a": a.kernel.shares_of(a.members[0], mine), "b": a.kernel.shares_of(b.members[0], theirs)}
    first, second = a.named(), b.named()
    if not (first and second and first.spread and second.spread):
        return None
    return {"a": first.spread(first.against(second)), "b": second.spread(second.against(first))}


def shares_by_pairs(leaf: Leaf, others: Leaf, weights: Floats) -> Shares | None:
    """Of one member's weighted sum with the others, if the kernel has a recursion over pairs of nodes."""
    if not isinstance(leaf.kernel, PathKernel):
        return None
    mine, _ = paired_shares(cast(HDAGBatch, leaf.raw), cast(HDAGBatch, others.raw), weights)
    return leaf.kernel.shares_of(leaf.members[0], mine)
