"""Support vector machines on explicit vectors, by scikit-learn's liblinear."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.learning.seeds import shuffler
from hdag_core.learning.solvers.matrix import SOLVERS, check_size
from hdag_core.runtime import announce, report
from hdag_core.workers.arrays import Lent, shared

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TOLERANCE = 0.2  # the span of the examples' errors, in units of the margin: about 0.1 either way
MOST_PASSES = 2000
FIRST_CELLS = 4_000_000  # of dense vectors, in the first working set
DENSE_WEIGHT = 2  # a dense entry takes as long as this many sparse ones, since it needs more passes
NEAR = 0.2  # an example this close to the margin may well cross it in the next round

Machine = tuple[Floats, float]  # weights and bias
Rows = tuple[list[Lent], tuple[int, int]]  # a dense matrix or the three parts of a sparse one, and its shape


class Vectors:
    """The examples' vectors: sparse columns, then dense ones."""

    def __init__(self, sparse: "csr_array | None", dense: NDArray[np.float32] | None) -> None:
        from scipy.sparse import csr_array

        count = len(dense) if dense is not None else sparse.shape[0]  # type: ignore[union-attr]
        self.sparse = csr_array((count, 0)) if sparse is None else sparse
        # Moved once, and not for each machine.
        self.sparse.data = shared(self.sparse.data)
        self.sparse.indices = shared(self.sparse.indices)
        self.dense = np.zeros((count, 0), np.float32) if dense is None else dense
        squares = self.sparse.data @ self.sparse.data + np.einsum("ij,ij->i", self.dense, self.dense).sum()
        check_size(np.array([squares / count]))
        self.length = float(np.sqrt(squares / count))  # of a typical vector
        # liblinear's bias is the weight of a constant feature. A small one pulls the bias towards 0, which
        # many examples overcome; a large one shortens every step, and doubles the time.
        self.constant = self.length * float(np.clip(np.sqrt(1000 / count), 0.15, 1))
        self.count = count
        self.weight = self.sparse.nnz + DENSE_WEIGHT * self.dense.size
        self.width = self.sparse.shape[1] + self.dense.shape[1]

    def rows(self, indexes: Ints) -> Any:
        from scipy.sparse import csr_array, hstack

        if not self.sparse.shape[1]:
            return self.dense[indexes].astype(np.float64)
        every = np.array_equal(indexes, np.arange(len(self.dense)))
        sparse = self.sparse if every else self.sparse[indexes]
        return hstack([sparse, csr_array(self.dense[indexes])], format="csr") if self.dense.size else sparse

    def times(self, weights: Floats) -> Floats:
        sparse, dense = np.split(weights, [self.sparse.shape[1]])
        return np.asarray(self.sparse @ sparse + self.dense @ dense.astype(np.float32))


def announce_training(vectors: Vectors, outputs: int) -> None:
    """Machines are trained in turn, since liblinear copies the data."""
    seconds = vectors.weight * (3e-7 + 3e-8 * outputs) + 1e-3 * outputs
    announce("training", seconds, 16.0 * (vectors.width + vectors.count))


def binary(vectors: Vectors, positive: np.ndarray, costs: Floats) -> Machine:
    signs = np.where(positive, 1.0, -1.0)
    if positive.all() or not positive.any() or not vectors.length:  # a fold can lack a rare class
        return np.zeros(vectors.width), float(np.sign(signs @ costs))
    solver = {"intercept_scaling": vectors.constant}

    def solve(chosen: Ints) -> Machine:
        return _fit(solver, _lent(vectors.rows(chosen)), signs[chosen], costs[chosen])

    first = _first_set(vectors, signs)
    if len(first) == len(signs):
        return solve(first)
    return _by_working_sets(solve, lambda weights, bias: 1 - signs * (vectors.times(weights) + bias), first)


def regression(vectors: Vectors, targets: Floats, costs: Floats, epsilon: float) -> Machine:
    # liblinear pulls the bias towards 0, so 0 should be a typical target.
    middle = float(np.median(targets))
    if not vectors.length:
        return np.zeros(vectors.width), middle
    solver = {"epsilon": epsilon, "intercept_scaling": vectors.constant}
    # Most examples end up outside the tube, so all take part.
    rows = _lent(vectors.rows(np.arange(vectors.count)))
    # This solver's tolerance is relative to the first pass.
    weights, bias = _fit(solver, rows, targets - middle, costs, strictness=200)
    return weights, bias + middle


def ranking(vectors: Vectors, better: Ints, worse: Ints, C: float) -> Machine:
    """Classify the differences of better and worse examples."""
    if not vectors.length:
        return np.zeros(vectors.width), 0.0
    solver = {"fit_intercept": False}
    pair_bytes = 30 * (2 * vectors.sparse.nnz + vectors.dense.size) / vectors.count
    pair_seconds = 1.4e-7 * vectors.weight / vectors.count

    def solve(chosen: Ints) -> Machine:
        announce("training", pair_seconds * len(chosen), pair_bytes * len(chosen))
        # liblinear wants two classes, so the first pair comes twice, at half the cost, once reversed.
        high, low = np.append(better[chosen], worse[chosen[0]]), np.append(worse[chosen], better[chosen[0]])
        signs, costs = np.ones(len(high)), np.full(len(high), C)
        signs[-1], costs[[0, -1]] = -1, C / 2
        return _fit(solver, _lent(vectors.rows(high) - vectors.rows(low)), signs, costs)

    def shortfalls(weights: Floats, _bias: float) -> Floats:
        scores = vectors.times(weights)
        return 1 - (scores[better] - scores[worse])

    return _by_working_sets(solve, shortfalls, np.sort(shuffler(0).permutation(len(better))[: vectors.count]))


def _first_set(vectors: Vectors, signs: Floats) -> Ints:
    """Sparse vectors are cheap enough to take all. Of dense ones, some of each side."""
    if vectors.dense.size <= FIRST_CELLS:
        return np.arange(len(signs))
    order = shuffler(0).permutation(len(signs))
    each = max(1, FIRST_CELLS // vectors.dense.shape[1] // 2)
    return np.union1d(order[signs[order] > 0][:each], order[signs[order] < 0][:each])


def _by_working_sets(
    solve: Callable[[Ints], Machine], shortfalls: Callable[[Floats, float], Floats], chosen: Ints
) -> Machine:
    """Solve on some examples, and take in those that fall short of the margin, until none is left out.

    The others have no say in the solution, so it is that of the whole set.
    """
    while True:
        machine = solve(chosen)
        short = shortfalls(*machine)
        outside = np.setdiff1d(np.flatnonzero(short > -NEAR), chosen, assume_unique=True)
        if not (short[outside] > TOLERANCE / 2).any():
            return machine
        report("training", len(chosen), len(chosen) + len(outside))
        chosen = np.union1d(chosen, outside[np.argsort(-short[outside], kind="stable")[: 2 * len(chosen)]])


def _lent(rows: Any) -> Rows:
    parts = [rows] if isinstance(rows, np.ndarray) else [rows.data, rows.indices, rows.indptr]
    return list(map(Lent, parts)), rows.shape


def _fit(
    options: dict[str, Any], rows: Rows, targets: Floats, costs: Floats, strictness: float = 1
) -> Machine:
    """In a worker, which also keeps liblinear's one random generator from being shared by two trainings."""
    options = options | {
        "dual": True,
        "tol": TOLERANCE / strictness,
        "max_iter": MOST_PASSES,
        "random_state": 0,
    }
    weights, bias, passes = SOLVERS.call(_liblinear, options, rows, targets, costs)
    if passes >= MOST_PASSES:
        # By now the model is close, and too dear to throw away.
        warnings.warn("the solver stopped short of the optimum; lower C, or normalize", stacklevel=1)
    return weights, bias


def _liblinear(
    options: dict[str, Any], rows: Rows, targets: Floats, costs: Floats
) -> tuple[Floats, float, int]:
    from scipy.sparse import csr_array
    from sklearn import config_context
    from sklearn.svm import LinearSVC, LinearSVR

    parts = tuple(map(np.asarray, rows[0]))
    solver = LinearSVR(**options) if "epsilon" in options else LinearSVC(loss="hinge", **options)
    with config_context(assume_finite=True), warnings.catch_warnings(record=True):  # the caller warns
        solver.fit(
            csr_array(parts, shape=rows[1]) if len(parts) > 1 else parts[0], targets, sample_weight=costs
        )
    return solver.coef_.ravel(), float(np.ravel(solver.intercept_)[0]), solver.n_iter_
