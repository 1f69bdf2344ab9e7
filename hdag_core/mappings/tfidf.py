"""Attribute weights from inverse document frequency."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, FieldSerializationInfo, field_serializer

from hdag_core.errors import InputError
from hdag_core.mappings.base import Mapping
from hdag_core.runtime import announce
from hdag_core.specs import BRIEF
from hdag_core.structures.base import String, Structure, Weight, WeightedShape, convert_each, with_nfc_keys
from hdag_core.structures.inputs import wrong_shape

SECONDS_AN_INPUT = 2e-4


class TfidfMapping(Mapping):
    """Multiplies each attribute's weight by its idf. The kernel's own counting is the tf.

    The idf is 1 + ln((1 + inputs) / (1 + inputs with the attribute)), scaled to a mean of 1 over the training
    inputs' attributes, so that large features do not drown small ones.
    """

    type: Literal["tfidf"] = "tfidf"
    weights: Annotated[dict[String, Weight], AfterValidator(with_nfc_keys)] | None = Field(
        default=None, description="Each attribute's idf. Left out, they are learned from the training inputs."
    )
    unseen: Weight = Field(default=1.0, description="The idf of an attribute that is not in `weights`.")

    @field_serializer("weights", "unseen")
    def _unless_brief(self, value: Any, info: FieldSerializationInfo) -> Any:
        """In a brief form, what was learned has its default."""
        return type(self).model_fields[info.field_name].default if info.context == BRIEF else value

    @property
    def needs_fit(self) -> bool:
        return self.weights is None

    def fit(self, inputs: Sequence[Structure]) -> Self:
        announce("counting attributes", SECONDS_AN_INPUT / 4 * len(inputs))
        counts: Counter[str] = Counter()
        for tables in convert_each(lambda structure: _readable(structure).attribute_tables(), inputs):
            counts.update({label for table in tables for label, weight in table.items() if weight})

        def idf(count: int) -> float:
            return 1 + math.log((1 + len(inputs)) / (1 + count))

        mean = math.fsum(count * idf(count) for count in counts.values()) / counts.total() if counts else 1.0
        weights = {label: idf(counts[label]) / mean for label in sorted(counts)}
        return self.model_copy(update={"weights": weights, "unseen": idf(0) / mean})

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        announce("weighting attributes", SECONDS_AN_INPUT * len(inputs))
        return super().apply(inputs)

    def rewrite(self, structure: Structure) -> Structure:
        if (weights := self.weights) is None:
            raise InputError(
                "tfidf learns its weights from training inputs; train a model with this kernel, call "
                "kernel.fit(inputs), or give `weights`"
            )
        readable = _readable(structure)
        tables = [
            {label: weight * weights.get(label, self.unseen) for label, weight in table.items()}
            for table in readable.attribute_tables()
        ]
        weighed = readable.with_attributes(tables).made_from(structure.origin)
        if weighed.shape != structure.shape:
            object.__setattr__(weighed, "reshaped_by", self.type)
        return weighed

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        if self.weights is not None:
            yield "weights", f"<{len(self.weights)} attributes>"


def _readable(structure: Structure) -> WeightedShape:
    if (readable := structure.as_weighted()) is None:
        raise wrong_shape("the tfidf mapping", "graphs, trees, tokens, text and named features", structure)
    return readable
