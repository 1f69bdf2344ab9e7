"""Attribute weights from inverse document frequency."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, repeat
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, FieldSerializationInfo, field_serializer

from hdag_core.engine.tiles import weighted
from hdag_core.errors import InputError
from hdag_core.mappings.base import Mapping
from hdag_core.runtime import announce, keep_going
from hdag_core.specs import BRIEF
from hdag_core.structures.base import String, Structure, Weight, WeightedShape, convert_each, with_nfc_keys
from hdag_core.structures.inputs import wrong_shape
from hdag_core.structures.packed_vectors import Row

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
        counts = _holders(inputs)
        labels = sorted(counts)
        holders = list(map(counts.__getitem__, labels))
        idf = {count: 1 + math.log((1 + len(inputs)) / (1 + count)) for count in {0, *holders}}
        mean = math.fsum(count * idf[count] for count in holders) / sum(holders) if holders else 1.0
        scaled = {count: value / mean for count, value in idf.items()}
        weights = dict(zip(labels, map(scaled.__getitem__, holders), strict=True))
        return self.model_copy(update={"weights": weights, "unseen": scaled[0]})

    def apply(self, inputs: Sequence[Structure]) -> list[Structure]:
        announce("weighting attributes", SECONDS_AN_INPUT * len(inputs))
        if self.weights is None or not (rows := Row.all_of(inputs)):
            return super().apply(inputs)
        factors = {}
        for names in dict.fromkeys(row.names for row in rows):
            keep_going()
            found = map(self.weights.get, names.labels, repeat(self.unseen))
            factors[names] = np.fromiter(found, np.float64, len(names.labels))
        return [
            Row.holding(
                names=row.names,
                columns=row.columns,
                values=weighted(row.values, factors[row.names][row.columns]),
            )
            for row in rows
        ]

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


def _holders(inputs: Sequence[Structure]) -> dict[str, int]:
    """How many of the inputs have each attribute."""
    counts: Counter[str] = Counter()
    if not (rows := Row.all_of(inputs)):
        for tables in convert_each(lambda structure: _readable(structure).attribute_tables(), inputs):
            counts.update({label for table in tables for label, weight in table.items() if weight})
    for names, own in groupby(rows, lambda row: row.names):
        keep_going()
        held = np.bincount(np.concatenate([row.columns[row.values != 0] for row in own]))
        for label, count in zip(names.labels, held.tolist(), strict=False):
            if count:
                counts[label] = counts.get(label, 0) + count
    return counts


def _readable(structure: Structure) -> WeightedShape:
    if (readable := structure.as_weighted()) is None:
        raise wrong_shape("the tfidf mapping", "graphs, trees, tokens, text and named features", structure)
    return readable
