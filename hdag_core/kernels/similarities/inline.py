"""Word similarities whose numbers are written in the kernel itself."""

from collections import Counter, abc
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hdag_core.engine.arrays import Floats
from hdag_core.errors import InputError, quoted
from hdag_core.kernels.similarities.base import Similarity, lemma_and_tag
from hdag_core.runtime import announce
from hdag_core.structures.base import NFCString, Number
from hdag_core.workers.arrays import Lent
from hdag_core.workers.pool import Workers

ROUNDING = 1e-12  # of the largest eigenvalue
FACTORED_HERE = 1000  # words, which take well under a second
_FACTORING = Workers("checking the similarity matrix")


class VectorSimilarity(Similarity):
    """The cosine of word vectors."""

    type: Literal["vectors"] = "vectors"
    vectors: dict[NFCString, tuple[Number, ...]] = Field(description="Each word's vector.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        for word, vector in self.vectors.items():
            if len(vector) != self._length:
                message = f"this vector has {len(vector)} numbers and the first has {self._length}"
                raise InputError(f"{message}; give all the same length", ("vectors", word))
        return self

    @property
    def _length(self) -> int:
        return len(next(iter(self.vectors.values()), ()))

    def embed(self, labels: Sequence[str]) -> Floats:
        return _looked_up(labels, self.vectors, self._length)


class MatrixSimilarity(Similarity):
    """matrix[i][j] for the words labels[i] and labels[j], scaled so that each word has 1 with itself."""

    type: Literal["matrix"] = "matrix"
    labels: tuple[NFCString, ...] = Field(description="The words, in the order of the matrix.")
    matrix: tuple[tuple[Number, ...], ...] = Field(description="A row for each word.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = len(self.labels)
        for label, times in Counter(self.labels).items():
            if times > 1:
                raise InputError(f"{quoted(label)} is listed {times} times; keep one", ("labels",))
        if len(self.matrix) != count:
            message = f"there are {len(self.matrix)} rows for {count} labels; give one for each"
            raise InputError(message, ("matrix",))
        for index, row in enumerate(self.matrix):
            if len(row) != count:
                message = f"this row has {len(row)} numbers for {count} labels; give one for each"
                raise InputError(message, ("matrix", index))
        return self

    def embed(self, labels: Sequence[str]) -> Floats:
        vectors, _ = _factored(self.matrix)
        return _looked_up(labels, dict(zip(self.labels, vectors, strict=True)), vectors.shape[1])

    def notes(self) -> list[str]:
        _, repaired = _factored(self.matrix)
        note = (
            "the similarity matrix M is not symmetric and positive semi-definite, so MᵀM, normalised, "
            "was used in its place"
        )
        return [note] if repaired else []


def _looked_up(
    labels: Sequence[str], vectors: abc.Mapping[str, Sequence[float] | Floats], length: int
) -> Floats:
    """`dog::n` takes the vector of `dog` if it has none of its own."""
    announce("reading word vectors", 3e-8 * len(labels) * length, 24.0 * len(labels) * length)
    rows = np.zeros((len(labels), length))
    for index, label in enumerate(labels):
        word = label if label in vectors else lemma_and_tag(label)[0]
        if word in vectors:
            rows[index] = vectors[word]
    return rows


@lru_cache(maxsize=2)
def _factored(rows: tuple[tuple[float, ...], ...]) -> tuple[Floats, bool]:
    """Vectors whose inner products are M or, where none can be, MᵀM; and whether it was the latter."""
    announce("checking the similarity matrix", 3e-10 * len(rows) ** 3, 48.0 * len(rows) ** 2)
    matrix = np.array(rows, np.float64).reshape(len(rows), len(rows))
    if not matrix.any():
        return matrix, False
    matrix /= np.abs(matrix).max()
    if np.allclose(matrix, matrix.T, rtol=0, atol=ROUNDING):
        values, axes = (
            _FACTORING.call(np.linalg.eigh, Lent(matrix))
            if len(rows) > FACTORED_HERE
            else np.linalg.eigh(matrix)
        )
        if values[0] >= -ROUNDING * values[-1]:
            vectors = axes * np.sqrt(np.maximum(values, 0.0))
            vectors[matrix.diagonal() <= 0] = 0.0  # or its rounding errors would be scaled up to length 1
            return vectors, False
    return matrix.T, True
