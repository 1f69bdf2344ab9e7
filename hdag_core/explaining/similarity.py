"""Why two inputs are as alike as a kernel says."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from hdag_core.engine.batch import matrix, weighted_sums
from hdag_core.errors import located, located_at
from hdag_core.explaining.fragments import Fragments, has_fragments
from hdag_core.explaining.leaves import Leaf, leaves
from hdag_core.explaining.results import (
    MOST_MEMBERS,
    Feature,
    Findings,
    Term,
    checked_min_size,
    checked_top,
    largest,
)
from hdag_core.explaining.shares import pair_shares
from hdag_core.explaining.substructures import Shared, Wanted, strongest_entries
from hdag_core.kernels.base import KernelLike, kernel_from_spec
from hdag_core.learning.diagnosis import UNSPACED, takes_phrases_for_words
from hdag_core.runtime import announce, keep_going, note, report
from hdag_core.structures.inputs import InputLike, parse_inputs

TERM_SECONDS, FEATURE_SECONDS = 3e-4, 3e-5


@dataclass(frozen=True)
class Explanation:
    """The features' contributions and `rest` add up to `value`, and so do the terms' shares."""

    value: float
    features: list[Feature]
    rest: float
    terms: list[Term]


def explain(
    a: InputLike,
    b: InputLike,
    kernel: KernelLike = None,
    top: int = 20,
    min_size: int = 1,
    shares: bool = False,
) -> Explanation:
    """The `top` substructures that contribute most to the kernel's value, of those with `min_size` or more.

    >>> [(f.feature, round(f.contribution, 2)) for f in explain("who won", "who has won", top=3).features]
    [('who', 0.23), ('won', 0.23), ('who, won', 0.12)]

    With `shares`, a term also says what part of the value each node has.

    >>> explain("x y z", "x y", {"type": "hdag", "normalize": False}, shares=True).terms[0].shares["a"]
    {'0': 1.5, '1': 1.5}
    """
    wanted = Wanted(checked_top(top), checked_min_size(min_size))
    with located("kernel"):
        kernel = kernel_from_spec(kernel)
    with located_at("a"):
        mine = leaves(kernel, inputs := parse_inputs([a]))
    with located_at("b"):
        theirs = leaves(kernel, others := parse_inputs([b]))
    kernel.remark_on([*inputs, *others])
    if takes_phrases_for_words(kernel, [*inputs, *others]):
        note(f'{UNSPACED}; {{"type": "linear", "map": "characters"}} reads their characters')
    announce("explaining", len(mine) * (TERM_SECONDS + FEATURE_SECONDS * top))
    findings = Findings()
    for first, second in ((leaf, theirs[salts]) for salts, leaf in mine.items() if salts in theirs):
        if len(first.members) * len(second.members) > MOST_MEMBERS:
            share = first.scales @ weighted_sums(first.raw, second.raw, second.scales[:, None])[:, 0]
            findings.add({"a": first, "b": second}, first.path, float(share), None)
            continue
        firsts, seconds = ([leaf.only(i) for i in range(len(leaf.members))] for leaf in (first, second))
        for x, y in product(firsts, seconds):
            report("explaining", len(findings.terms), len(mine) * MOST_MEMBERS)
            scale = x.scales[0] * y.scales[0]
            share, found = scale * matrix(x.raw, y.raw)[0, 0], _shared(x, y, wanted)
            findings.add({"a": x, "b": y}, x.path, share, found, scale, pair_shares(x, y) if shares else None)
    value = math.fsum(term.share for term in findings.terms)
    features = largest(findings.features, top)
    return Explanation(value, features, value - math.fsum(f.contribution for f in features), findings.terms)


def _shared(x: Leaf, y: Leaf, wanted: Wanted) -> list[Shared] | None:
    if has_fragments(x.kernel):
        return Fragments(x.kernel, y.members).shared(x.members[0], np.ones(1), wanted)
    mine, theirs = x.named(), y.named()
    if mine is None or theirs is None:
        return None
    keys = mine.features.keys
    contributions = mine.merged(mine.against(theirs))
    found = []
    for place in strongest_entries(mine, np.abs(contributions), wanted):
        keep_going("explaining")
        (text, nodes), (_, other_nodes) = mine.describe(int(keys[place])), theirs.describe(int(keys[place]))
        found.append(Shared(text, contributions[place], nodes, other_nodes))
    return found
