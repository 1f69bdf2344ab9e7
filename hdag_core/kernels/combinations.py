"""Kernels made of kernels."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from hdag_core.engine.batch import Batch
from hdag_core.engine.combined import Multiplied, Normalized, Summed, Transformed
from hdag_core.engine.lists import Aligned, Pooled
from hdag_core.errors import InputError
from hdag_core.kernels.base import AnyKernel, Kernel
from hdag_core.kernels.views import pooled, view_members
from hdag_core.mappings.base import apply_all
from hdag_core.structures.base import Structure, Weight


class Combination(Kernel):
    normalize: StrictBool = Field(
        default=False, description="Normalise the whole. It is off by default, so that the weights count."
    )
    cacheable: ClassVar[bool] = False  # its parts cache their own

    @property
    def plain(self) -> bool:
        """Whether it does nothing but combine, so that an operator may merge it with another."""
        return not self.normalize and self.view is None and not self.map


class ManyTerms(Combination):
    terms: Annotated[tuple[AnyKernel, ...], Field(min_length=1, max_length=256)] = Field(
        description="The kernels to combine."
    )

    def fit_parts(self, inputs: Sequence[Structure]) -> dict[str, Any]:
        return {"terms": tuple(term.fit(inputs) for term in self.terms)}


class OneTerm(Combination):
    of: AnyKernel = Field(description="The inner kernel.")

    def fit_parts(self, inputs: Sequence[Structure]) -> dict[str, Any]:
        return {"of": self.of.fit(inputs)}


class SumKernel(ManyTerms):
    """The weighted sum of its terms."""

    type: Literal["sum"] = "sum"
    weights: tuple[Weight, ...] = Field(default=(), description="One for each term. Left out, each is 1.")

    @model_validator(mode="after")
    def _one_weight_a_term(self) -> Self:
        if not self.weights:
            object.__setattr__(self, "weights", (1.0,) * len(self.terms))
        if len(self.weights) != len(self.terms):
            message = f"{len(self.weights)} weights for {len(self.terms)} terms; give one for each, or none"
            raise InputError(message, ("weights",))
        return self

    def encode(self, inputs: Sequence[Structure]) -> Batch:
        return Summed([term.read(inputs) for term in self.terms], self.weights)

    def summands(self) -> list[tuple[float, Kernel]]:
        return list(zip(self.weights, self.terms, strict=True)) if self.plain else super().summands()

    def __repr__(self) -> str:
        if not self.plain:
            return super().__repr__()
        return " + ".join(
            repr(term) if w == 1 else f"{w!r} * {_operand(term)}" for w, term in self.summands()
        )


class ProductKernel(ManyTerms):
    """The product of its terms."""

    type: Literal["product"] = "product"

    def encode(self, inputs: Sequence[Structure]) -> Batch:
        return Multiplied([term.read(inputs) for term in self.terms])

    def factors(self) -> tuple[Kernel, ...]:
        return self.terms if self.plain else super().factors()

    def __repr__(self) -> str:
        return " * ".join(_operand(term) for term in self.terms) if self.plain else super().__repr__()


class PolynomialKernel(OneTerm):
    """(scale * k + offset) ** degree, of any kernel k."""

    type: Literal["polynomial"] = "polynomial"
    degree: Annotated[int, Field(strict=True, ge=1, le=1000)] = Field(default=2, description="The power.")
    scale: Weight = Field(default=1.0, description="The factor on the inner kernel's value.")
    offset: Weight = Field(default=1.0, description="What is added before the power is taken.")

    sharpened_by = ("degree",)

    def encode(self, inputs: Sequence[Structure]) -> Batch:
        return Transformed(self.of.read(inputs), lambda k: (self.scale * k + self.offset) ** self.degree)

    def __repr__(self) -> str:
        is_power = self.plain and self.scale == 1 and self.offset == 0
        return f"{_operand(self.of)} ** {self.degree}" if is_power else super().__repr__()


class PreferenceKernel(OneTerm):
    """k(a1, b1) + k(a2, b2) - k(a1, b2) - k(a2, b1), for ordered pairs.

    Its view holds the pair. A longer list is two halves, which `lists` says how to compare.
    """

    type: Literal["preference"] = "preference"
    view: str = Field(default="pair", description="The view that holds the pair.")

    def read(self, inputs: Sequence[Structure]) -> Batch:
        lists = view_members(inputs, self.view)
        for index, members in enumerate(lists):
            if len(members) % 2:
                found = f"the view {self.view!r} has {len(members)} members"
                raise InputError(f"{found}; a preference needs two, or two halves of one length", (index,))
        if self.lists == "all":
            raw: Batch = self._differences(lists)
        else:
            longest = max((len(members) // 2 for members in lists), default=0)
            pairs = [
                [m[at :: len(m) // 2] if 2 * at < len(m) else () for m in lists] for at in range(longest or 1)
            ]
            raw = Aligned([self._differences(position) for position in pairs])
        return Normalized(raw, lambda: raw.diag) if self.normalize else raw

    def _differences(self, lists: Sequence[Sequence[Structure]]) -> Pooled:
        signs = np.array(
            [1.0 if 2 * at < len(members) else -1.0 for members in lists for at in range(len(members))]
        )
        return pooled(lists, lambda members: self.of.read(apply_all(self.map, members)), signs)


def term_count(kernel: Kernel) -> int:
    """How many terms the kernel can be taken apart into. A normalised sum is no sum of its terms."""
    return len(kernel.terms) if isinstance(kernel, SumKernel) and not kernel.normalize else 1


def some_terms(kernel: Kernel, terms: Sequence[int]) -> Kernel:
    if len(terms) == term_count(kernel):
        return kernel
    assert isinstance(kernel, SumKernel)
    kept = {name: tuple(getattr(kernel, name)[term] for term in terms) for name in ("terms", "weights")}
    return kernel.model_copy(update=kept)


def _operand(kernel: Kernel) -> str:
    return f"({kernel!r})" if isinstance(kernel, Combination) and kernel.plain else repr(kernel)
