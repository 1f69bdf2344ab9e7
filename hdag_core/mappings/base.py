"""The base of all mappings, and their JSON form."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, SerializeAsAny, WithJsonSchema

from hdag_core.specs import Registry, Spec
from hdag_core.structures.base import Structure, convert_each


class Mapping(Spec):
    """Rewrites inputs. A subclass names its `type` and defines `rewrite`, or `apply` to work in batches."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        MAPPINGS.add(cls)

    def rewrite(self, structure: Structure) -> Structure:
        raise NotImplementedError(f"{type(self).__name__} must define rewrite or apply")

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        """One result for each input. An InputError's location starts with the input's index."""
        return convert_each(self.rewrite, inputs)

    @property
    def needs_fit(self) -> bool:
        """Whether it has yet to learn something from training inputs."""
        return False

    def fit(self, inputs: Sequence[Structure]) -> Self:
        """A copy whose fields hold what it learned, so that a stored kernel carries it."""
        return self


MAPPINGS: Registry[Mapping] = Registry("mapping", "hdag_core.mappings")


def _as_mapping(spec: object) -> Mapping:
    return spec if isinstance(spec, Mapping) else MAPPINGS.build(spec)


def _as_steps(spec: object) -> object:
    return () if spec is None else spec if isinstance(spec, list | tuple) else (_as_mapping(spec),)


_ONE = MAPPINGS.field_schema()
AnyMapping = Annotated[SerializeAsAny[Mapping], BeforeValidator(_as_mapping), WithJsonSchema(_ONE)]
Mappings = Annotated[
    tuple[AnyMapping, ...],
    BeforeValidator(_as_steps),
    WithJsonSchema(
        {
            "anyOf": [*_ONE["anyOf"], {"type": "array", "items": _ONE}, {"type": "null"}],
            "x-spec": MAPPINGS.noun,
        }
    ),
]


def apply_all(mappings: Sequence[Mapping], inputs: Sequence[Structure]) -> Sequence[Structure]:
    for mapping in mappings:
        inputs = mapping.apply(inputs)
    return inputs
