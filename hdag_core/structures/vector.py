"""Dense and sparse feature vectors."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Discriminator, Tag

from hdag_core.errors import InputError
from hdag_core.structures.base import (
    Number,
    Size,
    String,
    WeightedShape,
    expecting,
    label_key,
    length_of,
    list_or_object,
    with_nfc_keys,
)


class Vector(WeightedShape):
    """A list of numbers, or an object from feature name to number."""

    shape: ClassVar[str] = "vector"
    key: ClassVar[str] = "vector"

    vector: Annotated[
        Annotated[tuple[Number, ...], Tag("<list>")]
        | Annotated[dict[String, Number], AfterValidator(with_nfc_keys), Tag("<object>")],
        Discriminator(list_or_object, **expecting("a list of numbers, or an object from name to number")),
    ]

    @classmethod
    def sizes(cls, document: dict[str, Any], most_nodes: int) -> Iterator[Size]:
        yield Size("numbers", length_of(document["vector"]), "vector_length")

    @property
    def is_dense(self) -> bool:
        return bool(self.vector) and isinstance(self.vector, tuple)

    def keyed(self) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
        """The keys by which the engine knows its features, and their values."""
        if isinstance(self.vector, dict):
            keys = np.fromiter(map(label_key, self.vector), np.uint64, len(self.vector))
            return keys, np.fromiter(self.vector.values(), np.float64, len(keys))
        return _position_keys(len(self.vector)), np.array(self.vector, np.float64)

    def with_named_features(self) -> "Vector":
        """A list's numbers are named by their places, from 1."""
        if isinstance(self.vector, dict):
            return self
        return Vector(vector={str(place): value for place, value in enumerate(self.vector, 1)})

    def attribute_tables(self) -> list[dict[str, float]]:
        if not isinstance(self.vector, dict):
            raise InputError("tfidf counts named features, and this vector is a list; give it as an object")
        return [self.vector]

    def with_attributes(self, tables: Sequence[dict[str, float]]) -> Self:
        return self.checked({"vector": tables[0]})


@lru_cache(maxsize=8)
def _position_keys(length: int) -> NDArray[np.uint64]:
    return np.fromiter((label_key(str(position)) for position in range(length)), np.uint64, length)
