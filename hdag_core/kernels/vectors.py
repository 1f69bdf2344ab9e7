"""Kernels on dense and sparse vectors."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, StrictBool

from hdag_core.engine.arrays import Floats, offsets_of
from hdag_core.engine.batch import Batch
from hdag_core.engine.blocks import BlockBatch
from hdag_core.engine.combined import Transformed
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.gaussian import Gaussian
from hdag_core.engine.listed import FeatureBatch
from hdag_core.engine.tiles import Tiles, checked
from hdag_core.errors import InputError
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.naming.names import Named
from hdag_core.runtime import announce
from hdag_core.structures.base import Number, Structure, Weight, convert_each
from hdag_core.structures.inputs import required
from hdag_core.structures.packed_vectors import Blocks
from hdag_core.structures.vector import Vector


class VectorBatch(FeatureBatch):
    """Refuses dense vectors of different lengths, which would otherwise be padded in silence."""

    @classmethod
    def of(cls, vectors: Sequence[Vector]) -> Self:
        common: str | None = None
        keys, weights = [np.zeros(0, np.uint64)], [np.zeros(0)]
        for index, vector in enumerate(vectors):
            own, values = vector.keyed()
            keys.append(own)
            weights.append(values)
            if len(own):  # an empty vector is zero, of any form
                form = f"{len(own)} numbers" if vector.is_dense else "named features"
                _check_forms(form, common, (index,))
                common = form
        offsets = offsets_of(list(map(len, keys[1:])))
        return cls(Features(offsets, np.concatenate(keys), np.concatenate(weights)), common)

    def against(self, columns: Self) -> Tiles:
        _check_forms(self.form, columns.form)
        return super().against(columns)

    def scorer(self, coefficients: Floats) -> Callable[[Self], Floats]:
        folded, form = super().scorer(coefficients), self.form

        def scores(rows: Self) -> Floats:
            _check_forms(rows.form, form)
            return folded(rows)

        return scores


def _check_forms(form: str | None, expected: str | None, location: tuple[int, ...] = ()) -> None:
    if form and expected and form != expected:
        raise InputError(
            f"a vector of {form} meets one of {expected}; give all in one form and length", location
        )


def check_fit(batch: Batch, forms: dict[str, str]) -> dict[str, str]:
    """Refuse vectors of another length than the stored ones. Returns the forms of both together."""
    found = batch.forms()
    for way, form in found.items():
        _check_forms(form, forms.get(way), (0,) if batch.size == 1 else ())
    return forms | found


class VectorKernel(Kernel):
    cacheable: ClassVar[bool] = False

    def inner_products(self, inputs: Sequence[Structure]) -> VectorBatch:
        return VectorBatch.of(convert_each(self._vector, inputs))

    def _vector(self, structure: Structure) -> Vector:
        return required(Vector, structure, f"the {self.type} kernel")


class LinearKernel(VectorKernel):
    """u · v, which normalised is the cosine."""

    type: Literal["linear"] = "linear"

    def encode(self, inputs: Sequence[Structure]) -> Batch:
        if packed := Blocks.all_of(inputs):
            numbers = sum(sum(map(len, one.attributes)) * one.rows.shape[1] for one in packed)
            announce("adding word vectors", 1e-8 * numbers, 16.0 * numbers)
            return BlockBatch(convert_each(Blocks.sums, packed))
        return self.inner_products(inputs)

    def named_features(self, structure: Structure, batch: Batch) -> Named | None:
        if (features := self.nameable_features([structure], batch)) is None:
            return None
        return Named.by_label(features, {str(name): [] for name in self._vector(structure).vector})

    def nameable_features(self, inputs: Sequence[Structure], batch: Batch) -> Features | None:
        """A position in a dense vector tells a reader nothing."""
        return None if any(self._vector(structure).is_dense for structure in inputs) else batch.features()


class RBFKernel(VectorKernel):
    """exp(-gamma * |u - v|²)."""

    type: Literal["rbf"] = "rbf"
    gamma: Weight = Field(default=1.0, description="How quickly the value falls with the squared distance.")

    sharpened_by = ("gamma",)

    def encode(self, inputs: Sequence[Structure]) -> Batch:
        return Gaussian(self.inner_products(inputs), self.gamma)


class SigmoidKernel(VectorKernel):
    """tanh(scale * u · v + offset). Not positive semi-definite; SVM-light-TK's models use it."""

    type: Literal["sigmoid"] = "sigmoid"
    normalize: StrictBool = Field(
        default=False, description="Divide by the roots of the two inputs' values with themselves."
    )
    scale: Number = Field(default=1.0, description="The factor on the inner product.")
    offset: Number = Field(default=1.0, description="What is added before tanh is taken.")

    def encode(self, inputs: Sequence[Structure]) -> Batch:
        def squashed(products: Floats) -> Floats:
            return np.tanh(self.scale * checked(products) + self.offset)  # tanh would hide an overflow

        return Transformed(self.inner_products(inputs), squashed)
