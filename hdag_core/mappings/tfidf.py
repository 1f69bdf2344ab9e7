"""Attribute weights from inverse document frequency."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator

from hdag_core.errors import InputError
from hdag_core.language.anchors import anchored_like
from hdag_core.mappings.base import Mapping
from hdag_core.runtime import announce
from hdag_core.structures.base import String, Structure, Weight, convert_each, with_nfc_keys
from hdag_core.structures.graph import Graph
from hdag_core.structures.inputs import parse_input, wrong_shape
from hdag_core.structures.tokens import Text, Tokens
from hdag_core.structures.tree import Tree
from hdag_core.structures.vector import Vector

SECONDS_AN_INPUT = 2e-4


class TfidfMapping(Mapping):
    """Multiplies each attribute's weight by its idf. The kernel's own counting is the tf.

    The idf is 1 + ln((1 + inputs) / (1 + inputs with the attribute)), scaled to a mean of 1 over the training
    inputs' attributes, so that large features do not drown small ones.
    """

    type: Literal["tfidf"] = "tfidf"
    weights: Annotated[dict[String, Weight], AfterValidator(with_nfc_keys)] | None = None  # None: not fitted
    unseen: Weight = 1.0  # for an attribute that is not in `weights`

    @property
    def needs_fit(self) -> bool:
        return self.weights is None

    def fit(self, inputs: Sequence[Structure]) -> Self:
        announce("counting attributes", SECONDS_AN_INPUT / 4 * len(inputs))
        counts: Counter[str] = Counter()
        for tables in convert_each(lambda structure: _tables(_readable(structure)), inputs):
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
            for table in _tables(readable)
        ]
        if isinstance(readable, Graph):
            nodes = [
                {
                    "id": node.id,
                    "attributes": table,
                    "weight": node.weight,
                    "skip": node.skip,
                    "contains": node.contains,
                    "contains_weight": node.contains_weight,
                }
                for node, table in zip(readable.nodes, tables, strict=True)
            ]
            weighted: dict[str, Any] = {"nodes": nodes, "edges": readable.edges}
        else:
            weighted = {"tokens": tables} if isinstance(readable, Tokens) else {"vector": tables[0]}
        return anchored_like(parse_input(weighted), structure)

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        if self.weights is not None:
            yield "weights", f"<{len(self.weights)} attributes>"


def _readable(structure: Structure) -> Graph | Tokens | Vector:
    if isinstance(structure, Text):
        return structure.as_tokens()
    if isinstance(structure, Tree):
        return structure.as_graph()
    if isinstance(structure, Graph | Tokens | Vector):
        return structure
    raise wrong_shape("the tfidf mapping", "graphs, trees, tokens, text and named features", structure)


def _tables(structure: Graph | Tokens | Vector) -> list[dict[str, float]]:
    """From label to weight, for each node."""
    if isinstance(structure, Graph):
        return [node.attributes for node in structure.nodes]
    if isinstance(structure, Tokens):
        return structure.attributes()
    if not isinstance(structure.vector, dict):
        raise InputError("tfidf counts named features, and this vector is a list; give it as an object")
    return [structure.vector]
