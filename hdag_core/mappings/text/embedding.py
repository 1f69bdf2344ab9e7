"""From text to its sentence embedding."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from hdag_core.language.catalog import ResourceName
from hdag_core.language.embeddings import MINI_LM, embed, embedding_versions
from hdag_core.mappings.base import Mapping
from hdag_core.runtime import announce
from hdag_core.structures.base import Structure
from hdag_core.structures.vector import Vector


class EmbeddingMapping(Mapping):
    """A dense vector of unit length, for the `linear` and `rbf` kernels."""

    type: Literal["embedding"] = "embedding"
    model: ResourceName = Field(default=MINI_LM, description="The embedding model, by its name.")

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        vectors = embed(inputs, self.model)
        numbers = sum(map(len, vectors))
        announce("mapping text", 4e-8 * numbers, 32.0 * numbers)
        return [Vector.model_construct(vector=tuple(vector.tolist())) for vector in vectors]

    def resources(self) -> dict[str, str]:
        return embedding_versions(self.model)
