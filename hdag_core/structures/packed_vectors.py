"""Vectors of many named features, which a mapping holds as arrays until someone asks for their names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from hdag_core.lazy import lazy
from hdag_core.structures.base import Structure, label_key
from hdag_core.structures.vector import Vector


class Packed(Vector):
    """A subclass defines `named`, from which the field `vector` is filled when it is first read."""

    def named(self) -> dict[str, float]:
        raise NotImplementedError

    @classmethod
    def holding(cls, **arrays: Any) -> Self:
        packed = cls.model_construct()  # type: ignore[call-arg]
        packed.__dict__.update(arrays)
        return cast(Self, packed)

    @classmethod
    def all_of(cls, inputs: Sequence[Structure]) -> list[Self]:
        """The inputs if every one is of this class, and otherwise none."""
        own = [structure for structure in inputs if isinstance(structure, cls)]
        return own if len(own) == len(inputs) else []

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            return (
                self.__dict__.setdefault(name, self.named())
                if name == "vector"
                else super().__getattr__(name)
            )

    @property
    def is_dense(self) -> bool:
        return False

    def with_attributes(self, tables: Sequence[dict[str, float]]) -> Vector:  # type: ignore[override]
        return Vector.checked({"vector": tables[0]})

    def to_json(self) -> dict[str, Any]:
        return {"vector": self.vector}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vector) and self.vector == other.vector

    __hash__ = Vector.__hash__

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        yield "vector", self.vector


@dataclass(frozen=True, eq=False)
class Names:
    """The features of some rows, each once."""

    labels: list[str]

    @lazy
    def keys(self) -> NDArray[np.uint64]:
        return np.fromiter(map(label_key, self.labels), np.uint64, len(self.labels))


class Row(Packed):
    if TYPE_CHECKING:
        names: Names
        columns: NDArray[np.int32]  # into the names, each once
        values: NDArray[np.float64]

    def named(self) -> dict[str, float]:
        return dict(
            zip(map(self.names.labels.__getitem__, self.columns.tolist()), self.values.tolist(), strict=True)
        )

    def keyed(self) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
        return self.names.keys[self.columns], self.values


class Blocks(Packed):
    """Dense vectors under names. The feature `name#0` is the first number of the sum under `name`."""

    if TYPE_CHECKING:
        rows: NDArray[np.float32]
        attributes: list[dict[str, float]]  # for each row: the names that it goes under, with their factors

    def sums(self) -> tuple[list[str], NDArray[np.float64]]:
        names = {name: None for own in self.attributes for name in own}
        places = dict(zip(names, range(len(names)), strict=True))
        sums = np.zeros((len(names), self.rows.shape[1]))
        for row, own in zip(self.rows.astype(np.float64), self.attributes, strict=True):
            for name, factor in own.items():
                sums[places[name]] += factor * row
        return list(names), sums

    def named(self) -> dict[str, float]:
        names, sums = self.sums()
        numbered = ((name, enumerate(row)) for name, row in zip(names, sums.tolist(), strict=True))
        return {f"{name}#{place}": value for name, row in numbered for place, value in row}
