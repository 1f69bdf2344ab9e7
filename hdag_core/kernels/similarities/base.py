"""The base of all word similarities, and their JSON form."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, StrictBool, WithJsonSchema

from hdag_core.engine.arrays import Floats
from hdag_core.engine.features.vectors import keys_of
from hdag_core.engine.trees.matching import Words
from hdag_core.specs import Registry, Spec
from hdag_core.structures.base import Number

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Similarity(Spec):
    """How alike two labels are: the cosine of their vectors. A label with no vector is like itself alone.

    A subclass names its `type` and defines `embed`.
    """

    threshold: Annotated[Number, Field(ge=-1, le=1)] | None = Field(
        default=None, description="A cosine below this counts as 0."
    )
    same_tag: StrictBool = Field(
        default=False, description="Compare only words with the same tag after `::`."
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        SIMILARITIES.add(cls)

    def embed(self, labels: Sequence[str]) -> "Floats | csr_array":
        """A row for each label, all 0 for one that is not known. A column means the same in every call."""
        raise NotImplementedError(f"{type(self).__name__} must define embed")

    def words(self, labels: Sequence[str]) -> Words:
        """Distinct labels in the engine's form."""
        known, vectors = _directions(self.embed(labels))
        numbers = np.full(len(labels), -1)
        numbers[known] = np.arange(len(known))
        kinds = keys_of([lemma_and_tag(label)[1] if self.same_tag else "" for label in labels])
        return Words(numbers, kinds, vectors, self.threshold)


def lemma_and_tag(label: str) -> tuple[str, str]:
    """("dog", "n") for `dog::n`, and ("dog", "") for `dog`."""
    lemma, _, tag = label.rpartition("::")
    return (lemma, tag) if lemma else (label, "")


def _directions(vectors: "Floats | csr_array") -> tuple[np.ndarray, "Floats | csr_array"]:
    """Which rows are not 0, and those at length 1."""
    if isinstance(vectors, np.ndarray):
        peaks = np.abs(vectors).max(axis=1, initial=0.0).astype(np.float64)
        known = np.flatnonzero(peaks)
        scaled = vectors[known] / peaks[known, None]  # so that no square overflows
        return known, scaled / np.linalg.norm(scaled, axis=1, keepdims=True)
    vectors = vectors.astype(np.float64)
    lengths = np.sqrt(vectors.multiply(vectors).sum(axis=1))
    known = np.flatnonzero(lengths)
    return known, vectors[known].multiply(1 / lengths[known, None]).tocsr()


SIMILARITIES: Registry[Similarity] = Registry("similarity", "hdag_core.kernels.similarities")


def _as_similarity(spec: object) -> Similarity:
    return spec if isinstance(spec, Similarity) else SIMILARITIES.build(spec)


AnySimilarity = Annotated[
    SerializeAsAny[Similarity],
    BeforeValidator(_as_similarity),
    WithJsonSchema(SIMILARITIES.field_schema()),
]
