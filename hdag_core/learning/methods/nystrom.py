"""Nyström's approximation: each input as its projection on the span of some landmark inputs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import LimitError, renumbered
from hdag_core.kernels.base import Kernel
from hdag_core.learning.solvers.matrix import SOLVERS, check_size
from hdag_core.matrices.comparison import Comparison
from hdag_core.matrices.in_memory import training_gram
from hdag_core.runtime import announce, check_stop, run_all, spans
from hdag_core.structures.base import Structure
from hdag_core.workers.arrays import Lent

CELL_BYTES = 28  # at the peak, for one input and one landmark: ours, a working set's, and liblinear's copy
SQUARE_BYTES = 32  # for two landmarks
FACTORED_HERE = 1500  # landmarks, which take well under a second
NOTHING_NEW = 1e-6  # a landmark's share that those before it leave unexplained; less would be rounding noise


class Projection:
    """`vectors` @ `vectors`.T approximates the Gram matrix of the inputs less their mean."""

    def __init__(
        self, kernel: Kernel, inputs: Sequence[Structure], drawn: Ints, scheduler: str | None
    ) -> None:
        count = len(drawn)
        memory = CELL_BYTES * len(inputs) * count + SQUARE_BYTES * count**2
        announce("projecting", 2e-11 * count**2 * (len(inputs) + count), memory)
        with renumbered(drawn, "rows"):
            values = training_gram(kernel, [inputs[i] for i in drawn], scheduler)
        check_size(values)
        kept, self.whitening = (
            SOLVERS.call(_whitening, Lent(values)) if count > FACTORED_HERE else _whitening(values)
        )
        del values
        self.landmarks = drawn[kept]
        self.vectors: NDArray[np.float32] = np.empty((len(inputs), len(kept)), np.float32)
        comparison = Comparison(kernel, inputs, [inputs[index] for index in self.landmarks])
        with renumbered(range(len(inputs)), "rows"):
            for start, stop, band in comparison.bands(scheduler=scheduler):
                check_size(band)
                self.vectors[start:stop] = band
        self._whiten()

    def _whiten(self) -> None:
        # The mean is by far the largest direction. Without it, the solver needs a fraction of the rounds.
        self.mean_values = self.vectors.mean(axis=0, dtype=np.float64)
        if np.abs(self.whitening).max(initial=0) > np.finfo(np.float32).max:
            raise LimitError(
                "the kernel's values are too small to project; normalize it, or scale the inputs"
            )
        whitening = self.whitening.astype(np.float32)

        def work(span: tuple[int, int]) -> None:
            rows = self.vectors[slice(*span)]
            rows -= self.mean_values.astype(np.float32)
            # From the right, as each column needs only those before it.
            for start, stop in reversed(spans(len(whitening), 512)):
                check_stop()
                rows[:, start:stop] = rows[:, :stop] @ whitening[:stop, start:stop]

        run_all("projecting", work, spans(len(self.vectors), 1024))

    def by_landmark(self, weights: Floats) -> tuple[Floats, Floats]:
        """The landmarks' coefficients, and the change of bias, that give the same scores as these weights."""
        coefficients = self.whitening @ weights
        return coefficients, -self.mean_values @ coefficients


def _whitening(given: Floats | Lent) -> tuple[np.ndarray, Floats]:
    """The landmarks that add a direction, and the upper triangle W with W.T @ their values @ W = I."""
    from scipy.linalg.lapack import dpstrf, dtrtri

    values = np.asarray(given)
    lengths = np.sqrt(np.maximum(values.diagonal(), 0))
    scales = np.divide(1, lengths, out=np.zeros(len(values)), where=lengths > 0)
    # Pivoting drops repeated landmarks, and those at which a kernel is not positive definite.
    factor, pivots, rank, _ = dpstrf(values * scales * scales[:, None], tol=NOTHING_NEW)
    kept = pivots[:rank] - 1
    if not rank:
        return kept, np.zeros((0, 0))
    return kept, dtrtri(np.triu(factor[:rank, :rank]))[0] * scales[kept, None]
