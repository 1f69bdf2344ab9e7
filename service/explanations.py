"""Explanations as JSON data, for routes and commands."""

from collections.abc import Sequence
from typing import Any

from hdag_core import Explanation, Hit, Model, evidence, strongest_features
from hdag_core.explaining.results import Term
from hdag_core.runtime import announce
from hdag_core.structures.base import Structure


def term_json(term: Term, draw: bool = False) -> dict[str, Any]:
    fields = {
        name: value
        for name, value in vars(term).items()
        if name not in ("inputs", "kernel") and value is not None
    }
    if draw:
        fields["drawings"] = {side: term.kernel.drawing(seen) for side, seen in term.inputs.items()}
    return fields


def explanation_json(why: Explanation, draw: bool = False) -> dict[str, Any]:
    features, terms = [vars(item) for item in why.features], [term_json(term, draw) for term in why.terms]
    return {"value": why.value, "features": features, "rest": why.rest, "terms": terms}


def hit_json(hit: Hit) -> dict[str, Any]:
    fields: dict[str, Any] = {"id": hit.id, "value": hit.value, "data": hit.data}
    if hit.input is not None:
        fields["input"] = hit.input.to_json()
    if hit.explanation is not None:
        fields["explanation"] = explanation_json(hit.explanation)
    return fields


def evidence_json(
    model: Model, inputs: Sequence[Structure], top: int = 10, min_size: int = 1, shares: bool = False
) -> list[dict[str, Any]]:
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
        for found in evidence(model, inputs, top, min_size, shares)
    ]


def strongest_json(model: Model, top: int, min_size: int) -> list[dict[str, Any]]:
    return [
        {"label": label, "features": [vars(feature) for feature in features]}
        for label, features in strongest_features(model, top, min_size).items()
    ]
