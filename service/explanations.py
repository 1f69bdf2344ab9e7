"""Explanations as JSON data, for routes and commands."""

from collections.abc import Sequence
from typing import Any

from hdag_core import Model, evidence, strongest_features
from hdag_core.explaining.results import Term
from hdag_core.runtime import announce
from hdag_core.structures.base import Structure


def term_json(term: Term, draw: bool = False) -> dict[str, Any]:
    fields = {name: value for name, value in vars(term).items() if name not in ("inputs", "kernel")}
    if draw:
        fields["drawings"] = {side: term.kernel.drawing(seen) for side, seen in term.inputs.items()}
    return fields


def evidence_json(model: Model, inputs: Sequence[Structure], top: int = 10) -> list[dict[str, Any]]:
    announce("writing the reply", 1e-4 * len(inputs), 3e4 * len(inputs))
    return [
        {
            "for": [vars(feature) for feature in found.supporting],
            "against": [vars(feature) for feature in found.opposing],
            "rest": found.rest,
            "bias": found.bias,
            "terms": [term_json(term) for term in found.terms],
            "neighbors": [vars(near) | {"input": near.input.to_json()} for near in found.neighbors],
        }
        for found in evidence(model, inputs, top)
    ]


def strongest_json(model: Model, top: int) -> list[dict[str, Any]]:
    return [
        {"label": label, "features": [vars(feature) for feature in features]}
        for label, features in strongest_features(model, top).items()
    ]
