"""The base of all kernels, and their JSON form."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar, Literal, Self

import orjson
from pydantic import BeforeValidator, Field, SerializeAsAny, StrictBool, ValidationError, WithJsonSchema

from hdag_core.engine.arrays import Floats
from hdag_core.engine.batch import Batch, matrix
from hdag_core.engine.combined import Normalized
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.pair_by_pair import PairByPair
from hdag_core.errors import faults, located, located_at
from hdag_core.kernels.naming.names import Named
from hdag_core.kernels.self_kernels import cached_self_kernels
from hdag_core.kernels.views import read_lists, view_members
from hdag_core.mappings.base import Mappings, apply_all
from hdag_core.mappings.spans.base import note_unread_spans
from hdag_core.runtime import with_workers
from hdag_core.specs import Registry, Spec
from hdag_core.structures.base import String, Structure
from hdag_core.structures.drawing import Drawing
from hdag_core.structures.inputs import InputLike, parse_inputs


class Kernel(Spec):
    """A measure of how alike two inputs are. Kernels are immutable, and combine by `+`, `*` and `**`.

    To make your own, name a `type` and define `pair`:

        class SameLength(Kernel):
            type: Literal["same-length"] = "same-length"

            def pair(self, a, b):
                return float(len(a.text) == len(b.text))
    """

    normalize: StrictBool = Field(
        default=True, description="Divide by the roots of the two inputs' values with themselves."
    )
    view: String | None = Field(default=None, description="The view to read, if the inputs are views.")
    lists: Literal["aligned", "all"] = Field(
        default="aligned", description="How the members of two views meet: by position, or all with all."
    )
    map: Mappings = Field(default=(), description="The mappings that rewrite each input first, in order.")

    # Whether a self-kernel costs enough to cache, and depends on nothing but the fields and the input.
    cacheable: ClassVar[bool] = True
    needs_order: ClassVar[bool] = False  # whether it refuses a cycle or an undirected edge
    # The options that make inputs less alike as they rise, for advice on a matrix that tells nothing.
    sharpened_by: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        KERNELS.add(cls)

    def __call__(self, a: InputLike, b: InputLike) -> float:
        return float(matrix(self.read_one(a, "a"), self.read_one(b, "b"))[0, 0])

    def gram(
        self,
        rows: Iterable[InputLike],
        columns: Iterable[InputLike] | None = None,
        workers: int | None = None,
    ) -> Floats:
        """The value of each row with each column, or with each row. `workers` defaults to one a core."""
        with with_workers(workers):
            return matrix(*self.read_sides(rows, columns))

    def diag(self, inputs: Iterable[InputLike]) -> Floats:
        """The value of each input with itself."""
        return self.read(parse_inputs(inputs)).diag

    def pair(self, a: Any, b: Any) -> float:
        """In your own kernel: the value before normalisation, of two validated and mapped inputs."""
        raise NotImplementedError(f"{type(self).__name__} defines no pair(a, b); call the kernel itself")

    def fit(self, inputs: Iterable[InputLike]) -> Self:
        """A copy whose mappings have learned from these inputs, as `tfidf` must. Training does this."""
        if not self.learns:
            return self
        members: Sequence[Structure] = parse_inputs(inputs)
        if self.view is not None:
            members = [member for listed in view_members(members, self.view) for member in listed]
        mappings = []
        for index, mapping in enumerate(self.map):
            mappings.append(mapping.fit(members) if mapping.needs_fit else mapping)
            if not self.model_copy(update={"map": self.map[index + 1 :]}).learns:
                return self.model_copy(update={"map": (*mappings, *self.map[index + 1 :])})
            members = mappings[-1].apply(members)
        return self.model_copy(update={"map": tuple(mappings), **self.fit_parts(members)})

    def __add__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            return NotImplemented
        weights, terms = zip(*self.summands(), *other.summands(), strict=True)
        return kernel_from_spec({"type": "sum", "terms": terms, "weights": weights})

    def __radd__(self, other: int) -> "Kernel":
        return self if other == 0 else NotImplemented  # so that sum(kernels) works

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Kernel):
            return kernel_from_spec({"type": "product", "terms": (*self.factors(), *other.factors())})
        if not isinstance(other, Real):
            return NotImplemented
        weights, terms = zip(*self.summands(), strict=True)
        return kernel_from_spec(
            {"type": "sum", "terms": terms, "weights": [float(other) * w for w in weights]}
        )

    __rmul__ = __mul__

    def __pow__(self, degree: int) -> "Kernel":
        whole = int(degree) if isinstance(degree, Integral) else degree
        return kernel_from_spec({"type": "polynomial", "of": self, "degree": whole, "scale": 1, "offset": 0})

    # The rest is for the library's own use.

    @property
    def learns(self) -> bool:
        """Whether one of its mappings has yet to be fitted."""
        return any(getattr(part, "needs_fit", False) for part in self.walk())

    def remark_on(self, inputs: Sequence[Structure]) -> None:
        """Note what the inputs have and this kernel, taken as a whole, passes over."""
        note_unread_spans(self, inputs)

    def encode(self, inputs: Sequence[Structure]) -> Batch:
        """Mapped inputs in the engine's form, not normalised. An InputError is located at an index."""
        return PairByPair(self.pair, inputs)

    def read(self, inputs: Sequence[Structure]) -> Batch:
        """Take the view, map, encode and normalise."""
        if self.view is None:
            return self.read_members(inputs)
        return read_lists(view_members(inputs, self.view), self.read_members, self.lists)

    def read_members(self, inputs: Sequence[Structure]) -> Batch:
        mapped = apply_all(self.map, inputs)
        raw = self.encode(mapped)
        if not self.normalize:
            return raw
        if not self.cacheable:
            return Normalized(raw, lambda: raw.diag)
        return Normalized(raw, lambda: cached_self_kernels(self, self.encode, mapped, raw))

    def read_one(self, value: InputLike, name: str) -> Batch:
        with located_at(name):
            return self._read_given([value])

    def read_sides(
        self, rows: Iterable[InputLike], columns: Iterable[InputLike] | None
    ) -> tuple[Batch, Batch]:
        with located("rows"):
            row_batch = self._read_given(rows)
        with located("columns"):
            return row_batch, row_batch if columns is None else self._read_given(columns)

    def _read_given(self, values: Iterable[InputLike]) -> Batch:
        self.remark_on(inputs := parse_inputs(values))
        return self.read(inputs)

    def named_features(self, structure: Structure, batch: Batch) -> Named | None:
        """The listed features of one mapped input, with their names. `batch` is that input, encoded.

        Without them, an explanation shows the kernel's value as one item.
        """
        return None

    def nameable_features(self, inputs: Sequence[Structure], batch: Batch) -> Features | None:
        """The features of many inputs, as far as `named_features` can name them."""
        names_some = type(self).named_features is not Kernel.named_features
        return batch.features() if names_some else None

    def drawing(self, structure: Structure) -> Drawing | None:
        """A mapped input as this kernel sees it."""
        return structure.drawing()

    def fit_parts(self, inputs: Sequence[Structure]) -> dict[str, Any]:
        """The fields that hold other kernels, with those fitted."""
        return {}

    def summands(self) -> list[tuple[float, "Kernel"]]:
        return [(1.0, self)]

    def factors(self) -> tuple["Kernel", ...]:
        return (self,)


KERNELS: Registry[Kernel] = Registry("kernel", "hdag_core.kernels")


@cache
def presets() -> dict[str, Any]:
    """The JSON form of each named kernel."""
    found = (files("hdag_core") / "presets").iterdir()
    return {
        f.name.removesuffix(".json"): orjson.loads(f.read_bytes()) for f in found if f.name.endswith(".json")
    }


def _as_kernel(spec: object) -> Kernel:
    if isinstance(spec, Kernel):
        return spec
    return KERNELS.build(presets().get(spec, spec) if isinstance(spec, str) else spec, tuple(presets()))


def kernel_from_spec(spec: "KernelLike" = None) -> Kernel:
    """The kernel for a JSON object, a type's name or a preset's name. None gives the default `hdag`."""
    try:
        return _as_kernel("hdag" if spec is None else spec)
    except ValidationError as error:
        raise faults(error)[0] from None


KernelLike = Kernel | dict[str, Any] | str | None
AnyKernel = Annotated[
    SerializeAsAny[Kernel],
    BeforeValidator(_as_kernel),
    WithJsonSchema(
        KERNELS.field_schema()
        | {"description": "A type's name, a preset's name, or an object with a type and its options."}
    ),
]
