"""A kernel's listed features as the named columns of a sparse matrix."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from hdag_core.engine.arrays import Keys
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.errors import InputError, LimitError, quoted, renumbered
from hdag_core.explaining.leaves import Leaf, leaves
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.vectors import check_fit
from hdag_core.lazy import lazy
from hdag_core.learning.model import UNLISTED
from hdag_core.runtime import report, spans
from hdag_core.structures.base import Structure

if TYPE_CHECKING:
    from scipy.sparse import csr_array

INPUTS_AT_ONCE = 2048
MOST_COLUMNS = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Columns:
    """Either a column for each feature of some inputs, in their order, or so many `hashed` columns."""

    kernel: Kernel
    inputs: Sequence[Structure]
    keys: Keys
    forms: dict[str, str]
    hashed: int | None

    @classmethod
    def of(cls, kernel: Kernel, inputs: Sequence[Structure], hashed: int | None = None) -> Self:
        if hashed is not None and not (isinstance(hashed, int | np.integer) and 1 <= hashed <= MOST_COLUMNS):
            message = f"n_features is {quoted(hashed)}; give a whole number from 1 to {MOST_COLUMNS:,}"
            raise InputError(message, ("n_features",))
        kernel, keys = kernel.fit(inputs), np.zeros(0, np.uint64)
        forms: dict[str, str] = {}
        if kernel.read([]).features() is None:
            raise InputError(
                "this kernel's features cannot be listed; those of hdag, wl, shortest-path, sequence, bag, "
                "st and linear can, and those of their sums"
            )
        if hashed is None:
            keys = np.concatenate([keys, *(part.keys for part in _listed(kernel, inputs, forms))])
            keys = keys[np.sort(np.unique(keys, return_index=True)[1])]
        return cls(kernel, inputs if hashed is None else (), keys, forms, hashed)

    def __len__(self) -> int:
        return self.hashed or len(self.keys)

    @lazy
    def _places(self) -> tuple[Vocabulary, np.ndarray]:
        vocabulary, columns = Vocabulary.of(self.keys), np.full(len(self.keys) + 1, -1)  # the last is for -1
        columns[vocabulary.find(self.keys)] = np.arange(len(self.keys))
        return vocabulary, columns

    def _columns_of(self, keys: Keys) -> np.ndarray:
        vocabulary, columns = self._places
        return (
            (keys % np.uint64(self.hashed)).astype(np.int64)
            if self.hashed
            else columns[vocabulary.find(keys)]
        )

    def matrix(self, inputs: Sequence[Structure]) -> "csr_array":
        """A feature that has no column is left out. It adds nothing to a product with the columns' inputs."""
        from scipy.sparse import csr_array, vstack

        blocks = [csr_array((0, len(self)))]
        for part in _listed(self.kernel, inputs, dict(self.forms)):
            columns = self._columns_of(part.keys)
            known = np.flatnonzero((columns >= 0) & (part.weights != 0))
            layout = columns[known].astype(np.int32), np.searchsorted(known, part.offsets).astype(np.int32)
            blocks.append(csr_array((part.weights[known], *layout), shape=(len(part), len(self))))
            blocks[-1].sum_duplicates()
        return vstack(blocks, format="csr")

    def names(self) -> list[str]:
        """As explanations write them, after the term's number if there are several terms."""
        if self.hashed:
            raise InputError("hashed columns have no names; leave n_features out")
        found: dict[int, tuple[tuple[int, ...], str]] = {}
        nameless: Counter[tuple[int, ...]] = Counter()
        for start, stop in spans(len(self.inputs), INPUTS_AT_ONCE):
            for leaf in leaves(self.kernel, self.inputs[start:stop]).values():
                for member in range(len(leaf.members)):
                    report("naming features", start + int(leaf.owners[member]), len(self.inputs))
                    self._name(leaf.only(member), found, nameless)
        several = len({salts for salts, _ in found.values()}) > 1
        named = (found[column] for column in range(len(self)))
        return [f"{'.'.join(map(str, salts))}: {name}" if several else name for salts, name in named]

    def _name(
        self, leaf: Leaf, found: dict[int, tuple[tuple[int, ...], str]], nameless: Counter[tuple[int, ...]]
    ) -> None:
        features = salted = leaf.raw.features()
        assert features is not None and salted is not None
        for salt in reversed(leaf.salts):
            salted = salted.salted(salt)
        columns = self._columns_of(salted.keys).tolist()
        new = [
            (c, key)
            for c, key in zip(columns, features.keys.tolist(), strict=True)
            if c >= 0 and c not in found
        ]
        named = leaf.named() if new else None
        nameable = set(named.features.keys[named.features.weights != 0].tolist()) if named else set()
        for column, key in new:
            if named and key in nameable:
                found[column] = leaf.salts, named.describe(key)[0]
            else:  # such as a place in a dense vector
                found[column] = leaf.salts, f"{leaf.kernel.type}[{nameless[leaf.salts]}]"
                nameless[leaf.salts] += 1


def _listed(kernel: Kernel, inputs: Sequence[Structure], forms: dict[str, str]) -> Iterator[Features]:
    """Run by run. Adds the inputs' forms to `forms`."""
    pending = spans(len(inputs), INPUTS_AT_ONCE)[::-1]
    while pending:
        start, stop = pending.pop()
        report("listing features", start, len(inputs))
        with renumbered(range(start, stop)):
            batch = kernel.read(inputs[start:stop])
            forms |= check_fit(batch, forms)
        if (features := batch.features()) is not None:
            yield features
        elif stop - start > 1:
            pending += [((start + stop) // 2, stop), (start, (start + stop) // 2)]
        else:
            raise LimitError(f"this input's features cannot be listed: {UNLISTED}", (start,))
