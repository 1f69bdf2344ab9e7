"""From text to its sentence embedding."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from hdag_core.language.catalog import ResourceName
from hdag_core.language.embeddings import MINI_LM, Embeddings, Pooling, Style, embed, embedding_versions
from hdag_core.mappings.base import Mapping
from hdag_core.runtime import announce
from hdag_core.structures.base import String, Structure
from hdag_core.structures.vector import Vector


class EncoderMapping(Mapping):
    """Reads text through an embedding model."""

    model: ResourceName = Field(default=MINI_LM, description="The embedding model, by its name.")
    window: Annotated[int, Field(strict=True, ge=8, le=8192)] | None = Field(
        default=None, description="The tokens that are read at once; null takes the tokeniser file's number."
    )
    prefix: Annotated[String, Field(max_length=1000)] = Field(
        default="", description="What the model expects before each text, such as E5's `query: `."
    )

    @property
    def style(self) -> Style:
        return Style(self.window, prefix=self.prefix)

    def resources(self) -> dict[str, str]:
        return embedding_versions(self.model)


class EmbeddingMapping(EncoderMapping):
    """A dense vector of unit length, for the `linear` and `rbf` kernels."""

    type: Literal["embedding"] = "embedding"
    pooling: Pooling = Field(default="mean", description="Which tokens' vectors stand for a window.")

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        return dense_vectors(embed(inputs, self.model, self.style._replace(pooling=self.pooling)))


def dense_vectors(vectors: Sequence[Embeddings]) -> list[Structure]:
    numbers = sum(map(len, vectors))
    announce("mapping text", 4e-8 * numbers, 32.0 * numbers)
    return [Vector.model_construct(vector=tuple(vector.tolist())) for vector in vectors]
