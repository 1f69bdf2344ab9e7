"""The training inputs' listed features, as a sparse matrix for a linear solver."""

from collections.abc import Sequence

import numpy as np

from hdag_core.engine.arrays import Floats, Ints, Keys, offsets_of
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.errors import renumbered
from hdag_core.kernels.base import Kernel
from hdag_core.runtime import announce, report, spans
from hdag_core.structures.base import Structure

ENTRY_BYTES = 52  # at the peak, for one feature of one input: ours, a working set's, and liblinear's copy
SAMPLE = 64
ENTRIES_AT_ONCE = 2_000_000
STRONGEST = 100
TRACE = 2.0**-600  # its square rounds to 0, so it changes no inner product
LEFTOVER = 1e-12  # of the largest; what rounding leaves of a coefficient that the solver took back to 0
WEIGHT_BYTES = 48  # at the peak, for one entry of a table: in its row, in the whole, and on the way to a file


def features_an_input(kernel: Kernel, inputs: Sequence[Structure]) -> float | None:
    """An estimate from a sample, or None if the kernel cannot list them."""
    sample = np.linspace(0, len(inputs) - 1, min(SAMPLE, len(inputs))).astype(np.int64)
    with renumbered(sample):
        features = kernel.read([inputs[index] for index in sample]).features()
    return None if features is None else len(features.keys) / len(sample)


def list_all(kernel: Kernel, inputs: Sequence[Structure], each: float) -> "Listing | None":
    """None if some input has too many features. `each` is how many one is expected to have."""
    announce("listing features", 1e-7 * each * len(inputs), ENTRY_BYTES * each * len(inputs))
    first, parts = kernel.read(inputs[:1]), []
    for start, stop in spans(len(inputs), max(SAMPLE, int(ENTRIES_AT_ONCE / max(each, 500)))):
        report("listing features", start, len(inputs))
        with renumbered(range(start, stop)):
            batch = kernel.read(inputs[start:stop])
        if (features := batch.features()) is None:
            return None
        batch.against(first)  # refuses what only a comparison can, such as vectors of another length
        parts.append(features)
    return Listing(parts)


class Listing:
    """`matrix` has the inputs' inner products: a column for each shared feature, then one for each input.

    Most features belong to one input. Together they are one direction, which is that input's own column.
    A solver's weights are a sum of rows, so the weight of that column tells the input's coefficient in the
    sum. An input with no feature of its own has a mere trace there, for this purpose.
    """

    def __init__(self, parts: list[Features]) -> None:
        """Empties `parts` as it goes, to keep the peak of memory low."""
        from scipy.sparse import csr_array, hstack, vstack

        vocabulary = Vocabulary.of(np.concatenate([part.keys for part in parts]), at_least=2)
        # Common features first, so that the weights that the solver reads most stay in the cache.
        order = np.argsort(-vocabulary.counts, kind="stable")
        self.shared_keys, columns = vocabulary.keys[order], np.empty(len(order), np.int32)
        columns[order] = np.arange(len(order))
        size = sum(map(len, parts))
        blocks, own_keys, own_weights, own_counts, own_lengths, lengths, done = [], [], [], [], [], [], 0
        while parts:
            part = parts.pop(0)
            shared = part.to_sparse(vocabulary)
            shared.indices = columns[shared.indices]
            alone = vocabulary.find(part.keys) < 0
            own_keys.append(part.keys[alone])
            own_weights.append(part.weights[alone])
            own_counts.append(np.diff(part.offsets) - np.diff(shared.indptr))
            own = Features(offsets_of(own_counts[-1]), own_keys[-1], own_weights[-1])
            own_lengths.append(np.maximum(np.sqrt(own.squares()), TRACE))
            lengths.append(np.sqrt(part.squares()))
            rows = np.arange(len(part) + 1, dtype=np.int32)
            own_columns = csr_array((own_lengths[-1], done + rows[:-1], rows), shape=(len(part), size))
            blocks.append(hstack([shared, own_columns], format="csr"))
            done += len(part)
        self.matrix: csr_array = vstack(blocks, format="csr")
        self.own = Features(
            offsets_of(np.concatenate(own_counts)), np.concatenate(own_keys), np.concatenate(own_weights)
        )
        self.own_lengths, self.lengths = np.concatenate(own_lengths), np.concatenate(lengths)

    def coefficients(self, column_weights: Floats) -> Floats:
        """For each input, its factor in the sum of rows that these weights are."""
        coefficients = column_weights[len(self.shared_keys) :] / self.own_lengths
        shares = np.abs(coefficients) * self.lengths
        return np.where(shares > LEFTOVER * shares.max(), coefficients, 0.0)

    def table(self, coefficients: Floats, most_entries: float) -> Features | None:
        """For each output, the features' weights that its coefficients stand for. None if too many."""
        keys: list[Keys] = []
        weights: list[Floats] = []
        entries = 0
        for output, column in enumerate(coefficients.T):
            report("weighing features", output, coefficients.shape[1])
            shared, own = (column @ self.matrix)[: len(self.shared_keys)], self.own.scaled(column).weights
            keys.append(np.concatenate([self.shared_keys[shared != 0], self.own.keys[own != 0]]))
            weights.append(np.concatenate([shared[shared != 0], own[own != 0]]))
            if (entries := entries + len(keys[-1])) > most_entries:
                return None
            announce("weighing features", 2e-9 * self.matrix.nnz, WEIGHT_BYTES * entries)
        return Features(offsets_of(list(map(len, keys))), np.concatenate(keys), np.concatenate(weights))

    def holders(self, weights: Features) -> Ints:
        """A few inputs, at least one, that together hold each output's strongest features."""
        wanted = np.unique(np.concatenate([_strongest(weights, output) for output in range(len(weights))]))
        held = self.matrix[:, np.flatnonzero(np.isin(self.shared_keys, wanted))].tocoo()
        # Each feature goes to the holder that has most of the others.
        order = np.argsort(-np.bincount(held.row), kind="stable")
        best = np.full(held.shape[1], len(order) - 1)
        np.minimum.at(best, held.col, np.argsort(order)[held.row])
        of_shared = order[best]
        of_own = (
            np.searchsorted(self.own.offsets, np.flatnonzero(np.isin(self.own.keys, wanted)), "right") - 1
        )
        return np.union1d(of_shared, of_own) if len(wanted) else np.zeros(1, np.int64)


def _strongest(weights: Features, output: int) -> Keys:
    """The keys of the highest weights, and of the largest of either sign, with any that tie with them."""
    entries = slice(*weights.offsets[output : output + 2])
    keys, values = weights.keys[entries], weights.weights[entries]
    if len(keys) <= STRONGEST:
        return keys
    highest, largest = (np.partition(v, -STRONGEST)[-STRONGEST] for v in (values, np.abs(values)))
    return keys.compress((values >= highest) | (np.abs(values) >= largest))
