"""A kernel as a plain sum of its leaves: the terms that are no sums themselves.

k(x, y) is the sum, over the leaves and over the members of x and y in each, of scale * scale * raw value.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.engine.batch import Batch
from hdag_core.engine.combined import scales_of
from hdag_core.engine.features.vectors import Features
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.combinations import PreferenceKernel, SumKernel
from hdag_core.kernels.naming.names import Named
from hdag_core.kernels.views import view_members
from hdag_core.lazy import lazy
from hdag_core.mappings.base import apply_all
from hdag_core.structures.base import Structure


@dataclass(frozen=True)
class Leaf:
    kernel: Kernel
    members: Sequence[Structure]  # mapped
    owners: Ints  # each member's example
    scales: Floats
    views: Sequence[str]  # each member's way through views and lists, such as "forest/1"
    path: tuple[int, ...] = ()  # the way through the sums' terms
    salts: tuple[int, ...] = ()  # as `Batch.features` applies them, outermost first
    mappings: tuple[str, ...] = ()  # the types of those applied on the way
    weight: float = 1.0  # the product of the sums' weights

    @lazy
    def raw(self) -> Batch:
        if isinstance(self.kernel, PreferenceKernel):  # it reads its own view
            return self.kernel.read(self.members)
        raw = self.kernel.encode(self.members)
        return raw.rescaled() if self.kernel.normalize else raw

    def named(self) -> Named | None:
        """For a leaf of one member."""
        (member,) = self.members
        return self.kernel.named_features(member, self.raw)

    def nameable_features(self) -> Features | None:
        return self.kernel.nameable_features(self.members, self.raw)

    def only(self, member: int) -> "Leaf":
        if len(self.members) == 1:
            return self
        one = slice(member, member + 1)
        return replace(
            self,
            members=self.members[one],
            owners=self.owners[one],
            scales=self.scales[one],
            views=self.views[one],
        )


def leaves(kernel: Kernel, inputs: Sequence[Structure]) -> dict[tuple[int, ...], Leaf]:
    """By their salts, which name the same leaf for any inputs."""
    whole = Leaf(kernel, inputs, np.arange(len(inputs)), np.ones(len(inputs)), [""] * len(inputs))
    return {leaf.salts: leaf for leaf in _split(whole) if leaf.members}


def _split(term: Leaf) -> Iterator[Leaf]:
    kernel = term.kernel
    if isinstance(kernel, PreferenceKernel):
        yield term
        return
    for part in [term] if kernel.view is None else _viewed(term, kernel.view):
        mappings = (*part.mappings, *(mapping.type for mapping in kernel.map))
        mapped = replace(part, members=apply_all(kernel.map, part.members), mappings=mappings)
        if kernel.normalize:
            mapped.scales[:] *= scales_of(mapped.raw, mapped.raw.diag)
        if not isinstance(kernel, SumKernel):
            yield mapped
            continue
        for index, (weight, inner) in enumerate(zip(kernel.weights, kernel.terms, strict=True)):
            yield from _split(
                replace(
                    mapped,
                    kernel=inner,
                    scales=mapped.scales * weight**0.5,
                    path=(*mapped.path, index),
                    salts=(*mapped.salts, index),
                    weight=mapped.weight * weight,
                )
            )


def _viewed(term: Leaf, view: str) -> Iterator[Leaf]:
    lists = view_members(term.members, view)
    places: dict[tuple[int, ...], list[tuple[int, int]]] = {}
    for holder, members in enumerate(lists):
        for position in range(len(members)):
            salts = term.salts if term.kernel.lists == "all" else (*term.salts, position)
            places.setdefault(salts, []).append((holder, position))
    for salts, group in places.items():
        holders = [holder for holder, _ in group]
        yield replace(
            term,
            members=[lists[holder][position] for holder, position in group],
            owners=term.owners[holders],
            scales=term.scales[holders],
            views=[
                f"{term.views[holder]}/{view}".removeprefix("/")
                + (f"/{position}" if len(lists[holder]) > 1 else "")
                for holder, position in group
            ],
            salts=salts,
        )
