"""A kernel between pairs, from a kernel between the two sides of each."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from hdag_core.engine.batch import Batch, matrix
from hdag_core.errors import InputError, quoted
from hdag_core.kernels.combinations import OneTerm
from hdag_core.kernels.vectors import VectorBatch
from hdag_core.mappings.pairs.sides import as_pairs, owned_by
from hdag_core.runtime import spans
from hdag_core.structures.base import String, Structure
from hdag_core.structures.vector import Vector
from hdag_core.structures.views import QUESTION_AND_ANSWER

PAIRS_AT_ONCE = 256  # only a diagonal is wanted, so the rest of each block is waste


class PairSimilarityKernel(OneTerm):
    """k(q1, a1) * k(q2, a2): how alike a pair's own two sides are, as one feature."""

    type: Literal["pair-similarity"] = "pair-similarity"
    between: tuple[String, String] = Field(
        default=QUESTION_AND_ANSWER, description="The two views to compare."
    )

    def encode(self, inputs: Sequence[Structure]) -> Batch:
        questions, answers = self._sides(inputs)
        values: list[float] = []
        for start, stop in spans(len(inputs), PAIRS_AT_ONCE):
            with owned_by(range(start, stop)):
                rows, columns = self.of.read(questions[start:stop]), self.of.read(answers[start:stop])
            values += matrix(rows, columns).diagonal().tolist()
        return VectorBatch.of([Vector(vector=(value,)) for value in values])

    def fit_parts(self, inputs: Sequence[Structure]) -> dict[str, Any]:
        questions, answers = self._sides(inputs)
        # A question counts once, however many answers it has.
        owners = {side: at for sides in (questions, answers) for at, side in enumerate(sides)}
        with owned_by(list(owners.values())):
            return {"of": self.of.fit(list(owners))}

    def _sides(self, inputs: Sequence[Structure]) -> tuple[list[Structure], list[Structure]]:
        sides: tuple[list[Structure], list[Structure]] = [], []
        for index, pair in enumerate(as_pairs(inputs, self.between, "the pair-similarity kernel")):
            for name, side in zip(self.between, sides, strict=True):
                if len(members := pair.members(name)) != 1:
                    found = f"the view {quoted(name)} has {len(members)} members"
                    raise InputError(f"{found}; the pair-similarity kernel compares one with one", (index,))
                side.append(members[0])
        return sides
