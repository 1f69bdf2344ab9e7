"""The likeliest whole propositions, from the scores that each candidate got on its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.learning.model import Model
from hdag_core.roles.candidates import ARGUMENT, candidate_spans, targeting
from hdag_core.structures.constituents import Span
from hdag_core.structures.proposition import Argument, Predication, Proposition
from hdag_core.structures.vector import Vector
from hdag_core.structures.views import Views

MOST_READINGS = 8
HIGHEST_COST = 1.0  # the width of a machine's margin: a reading that costs more is hardly ever right

Choice = tuple[float, Argument | None]  # what to make of a candidate, and at what cost


@dataclass(frozen=True)
class Reading:
    """`cost` is the decision value that it gives up, against the best choice for each candidate."""

    cost: float
    arguments: tuple[Argument, ...]

    def of(self, proposition: Predication) -> Proposition:
        return Proposition.of(proposition.tree, proposition.predicate, self.arguments)

    def as_views(self, proposition: Predication) -> Views:
        """What a re-ranker reads."""
        return Views(views={"proposition": self.of(proposition), "score": Vector(vector=(-self.cost,))})


def best_readings(
    boundaries: Model, roles: Model, propositions: Sequence[Predication]
) -> list[list[Reading]]:
    """For each predicate, its readings from the cheapest on."""
    spans = [candidate_spans(proposition) for proposition in propositions]
    inputs = [targeting(p, span) for p, own in zip(propositions, spans, strict=True) for span in own]
    values = iter(boundaries.scores(inputs)[:, boundaries.classes.index(ARGUMENT)].tolist())
    likely = [
        {
            span: value
            for span, value in zip(own, islice(values, len(own)), strict=True)
            if value > -HIGHEST_COST
        }
        for own in spans
    ]
    inputs = []
    for proposition, own in zip(propositions, likely, strict=True):
        found = [span for span, value in own.items() if value > 0]
        inputs += [targeting(proposition, span, found) for span in own]
    rows, names = iter(roles.scores(inputs)), [str(role) for role in roles.classes]
    return [
        cheapest([_choices(span, value, next(rows), names) for span, value in own.items()]) for own in likely
    ]


def _choices(span: Span, boundary: float, role_scores: Floats, roles: Sequence[str]) -> list[Choice]:
    costs = role_scores.max() - role_scores + max(-boundary, 0.0)
    labelled = [
        (float(costs[at]), Argument(*span, roles[at]))
        for at in np.flatnonzero(costs <= HIGHEST_COST).tolist()
    ]
    return [(max(boundary, 0.0), None), *labelled]


def cheapest(candidates: Sequence[Sequence[Choice]]) -> list[Reading]:
    """Costs add up, so keeping the cheapest few after each candidate loses none of the cheapest overall."""
    readings = [Reading(0.0, ())]
    for choices in candidates:
        longer = [
            Reading(reading.cost + cost, reading.arguments + ((argument,) if argument else ()))
            for reading in readings
            for cost, argument in choices
            if reading.cost + cost <= HIGHEST_COST
        ]
        readings = sorted(longer, key=lambda reading: reading.cost)[:MOST_READINGS]
    return readings
