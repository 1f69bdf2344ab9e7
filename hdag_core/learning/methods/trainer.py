"""The choice of a training method, and training on folds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, get_args

import numpy as np
from pydantic import ByteSize, TypeAdapter, ValidationError

from hdag_core.engine.arrays import Floats, Ints
from hdag_core.errors import InputError, located, quoted, renumbered
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.combinations import some_terms, term_count
from hdag_core.lazy import lazy
from hdag_core.learning.diagnosis import matrix_notes, sample_of, text_notes
from hdag_core.learning.folds import Split
from hdag_core.learning.methods.learners import Learner, LinearLearner, MatrixLearner
from hdag_core.learning.methods.listing import ENTRY_BYTES, Listing, features_an_input, list_all
from hdag_core.learning.methods.nystrom import CELL_BYTES, SQUARE_BYTES, Projection
from hdag_core.learning.methods.screening import ScreeningLearner
from hdag_core.learning.model import Model
from hdag_core.learning.options import Method, MethodOptions
from hdag_core.learning.tasks.base import Goal
from hdag_core.matrices.in_memory import training_gram
from hdag_core.runtime import announce, note, report, spans
from hdag_core.structures.base import Structure
from hdag_core.workers.arrays import shareable

MEMORY = 4_000_000_000  # not the machine's own, so that the same call gives the same model everywhere
LEAST_MEMORY = 100_000
MOST_LANDMARKS = 4096  # unless more are asked for; the time grows with their square


@dataclass(frozen=True)
class Trainer:
    kernel: Kernel
    inputs: Sequence[Structure]
    method: Method
    memory: float
    landmarks: int | None
    scheduler: str | None
    gram: Floats | None = None  # if it is known already
    record: dict[str, Any] = field(default_factory=dict)  # what a model's `training` says besides

    @classmethod
    def of(cls, kernel: Kernel, inputs: Sequence[Structure], options: MethodOptions) -> Self:
        method, landmarks = options["method"], options["landmarks"]
        if method not in get_args(Method):
            message = f"unknown method {quoted(method)}; choose from: {', '.join(get_args(Method))}"
            raise InputError(message, ("method",))
        if landmarks is not None and not (isinstance(landmarks, int | np.integer) and landmarks >= 1):
            message = f"landmarks is {quoted(landmarks)}; give a whole number from 1 up"
            raise InputError(message, ("landmarks",))
        kernel.remark_on(inputs)
        for remark in text_notes(kernel, inputs):
            note(remark)
        return cls(kernel, inputs, method, _bytes(options["memory"]), landmarks, options["scheduler"])

    def settled(self, goal: Goal) -> tuple["Trainer", Goal]:
        """A trainer whose kernel is chosen, and the goal with the C that goes with it."""
        return self, goal

    def cost_used(self, C: float) -> float:
        return C

    def model(self, goal: Goal) -> Model:
        learner = self._matrix_learner if self.holds_matrix else self._large_learner(goal)
        self._examine(learner.kernel, self._matrix_learner.gram if self.holds_matrix else None)
        model = learner.model(goal)
        notes = {"notes": self._notes} if self._notes else {}
        return replace(model, training={**model.training, **self.record, **notes})

    def fold_scores(self, goals: Sequence[Goal], splits: Sequence[Split]) -> tuple[Floats, str]:
        """For each goal, each held-out example's decision values; and the method that gave them."""
        if self.holds_matrix and not self.kernel.learns:
            self._examine(self.kernel, self._matrix_learner.gram)
            return gram_fold_scores(self._matrix_learner.gram, goals, splits), "matrix"
        scores = np.zeros((len(goals), len(self.inputs), goals[0].outputs))
        methods = [self._add_fold(goals, split, scores) for split in splits]
        return scores, methods[0]

    def _add_fold(self, goals: Sequence[Goal], split: Split, scores: Floats) -> str:
        training, held = split
        part, rest = ([self.inputs[index] for index in side] for side in split)
        if self.holds_matrix:
            with located("inputs"), renumbered(training):
                kernel = self.kernel.fit(part)
            gram = self.gram_of(kernel)
            self._examine(kernel, gram)
            scores += gram_fold_scores(gram, goals, [split])
            return "matrix"
        # A part may be small enough for a matrix, but is to show what the whole would give.
        with located("inputs"), renumbered(training, "inputs"):
            learner = replace(self, inputs=part)._large_learner(goals[-1].subset(training))
        self._examine(learner.kernel, None)
        for index, goal in enumerate(goals):
            model = learner.model(goal.subset(training))
            with located("inputs"), renumbered(held, "inputs"):
                scores[index, held] = model.scores(rest)
        return learner.method

    def _examine(self, kernel: Kernel, gram: Floats | None) -> None:
        """Say, once, if the matrix tells nothing. Without the whole matrix, that of a sample has to do."""
        if "_notes" in self.__dict__:
            return
        if gram is None:
            sample = sample_of(len(self.inputs))
            with located("inputs"), renumbered(sample, "inputs"):
                gram = replace(self, inputs=[self.inputs[index] for index in sample]).gram_of(kernel)
        self._notes.extend(matrix_notes(kernel, gram))
        for remark in self._notes:
            note(remark)

    @lazy
    def _notes(self) -> list[str]:
        return []

    @property
    def holds_matrix(self) -> bool:
        return self.method == "matrix" or (self.method == "auto" and 8 * len(self.inputs) ** 2 <= self.memory)

    @lazy
    def _matrix_learner(self) -> MatrixLearner:
        kernel = self._fitted()
        return MatrixLearner(
            kernel, self.inputs, "matrix", self.gram_of(kernel) if self.gram is None else self.gram
        )

    def _fitted(self) -> Kernel:
        with located("inputs"):
            return self.kernel.fit(self.inputs)

    def gram_of(self, kernel: Kernel) -> Floats:
        try:
            return training_gram(kernel, self.inputs, scheduler=self.scheduler)
        except InputError as error:
            if error.location[:1] == ("rows",):
                error.location = ("inputs", *error.location[1:])
            raise

    def _large_learner(self, goal: Goal) -> Learner:
        kernel, count = self._fitted(), len(self.inputs)
        if self.method == "screened":
            return ScreeningLearner(
                kernel, self.inputs, "screened", math.isqrt(int(self.memory / 8)), self.scheduler
            )
        with located("inputs"):
            terms, listing = ((), None) if self.method == "nystrom" else self._list(kernel)
        rest = [term for term in range(term_count(kernel)) if term not in terms]
        if self.method == "linear" and rest:
            message = "the method 'linear' needs features that can be listed, and this kernel's cannot be"
            raise InputError(f"{message} for these inputs; choose the method auto", ("method",))
        if not rest:
            return LinearLearner(kernel, self.inputs, "linear", listing)
        room = self.memory - (ENTRY_BYTES * listing.matrix.nnz if listing else 0)
        most = min(MOST_LANDMARKS, count)
        landmarks = self.landmarks or min(most, int(room / (CELL_BYTES * count + SQUARE_BYTES * most)))
        projected = some_terms(kernel, rest)
        scout = ScreeningLearner(projected, self.inputs, "screened", max(landmarks, 1), self.scheduler)
        drawn = scout.landmarks(goal)
        with located("inputs"):
            projection = Projection(projected, self.inputs, drawn, self.scheduler)
        return LinearLearner(
            kernel, self.inputs, "mixed" if listing else "nystrom", listing, projection, terms
        )

    def _list(self, kernel: Kernel) -> tuple[tuple[int, ...], Listing | None]:
        """The terms to list, and their features: all, or the smallest that fit in half the memory."""
        every = range(term_count(kernel))
        sizes = {term: features_an_input(some_terms(kernel, [term]), self.inputs) for term in every}
        listable = {term: size for term, size in sizes.items() if size is not None}
        room = math.inf if self.method == "linear" else self.memory / (ENTRY_BYTES * len(self.inputs))
        if len(listable) < len(sizes) or sum(listable.values()) > room:
            if self.method == "linear":
                return (), None
            while sum(listable.values()) > room / 2:
                del listable[max(listable, key=listable.__getitem__)]
        terms = tuple(listable)
        listing = list_all(some_terms(kernel, terms), self.inputs, sum(listable.values())) if terms else None
        return (terms if listing else ()), listing


def gram_fold_scores(gram: Floats, goals: Sequence[Goal], splits: Sequence[Split]) -> Floats:
    """For each goal, each held-out example's decision values."""
    scores = np.zeros((len(goals), len(gram), goals[0].outputs))
    for training, held in splits:
        announce(
            "taking a fold", 2e-9 * len(training) * len(gram), 8.0 * (len(training) * len(gram) + gram.size)
        )
        inner, cross = (_part(gram, rows, training) for rows in (training, held))
        for index, goal in enumerate(goals):
            scores[index, held] = goal.subset(training).solve(inner).scores(cross)
        del inner, cross  # before the next are made
    return scores


def _part(gram: Floats, rows: Ints, columns: Ints) -> Floats:
    part = shareable((len(rows), len(columns)))
    for start, stop in spans(len(rows), 128):
        report("taking a fold", start, len(rows))
        part[start:stop] = gram[rows[start:stop]].take(columns, axis=1)
    return part


def _bytes(memory: float | str | None) -> float:
    try:
        size = MEMORY if memory is None else int(TypeAdapter(ByteSize).validate_python(memory))
    except (ValidationError, OverflowError):
        size = 0
    if size < LEAST_MEMORY:
        message = (
            f"memory is {quoted(memory)}; give bytes or a size with its unit, such as 4GB, from 100kB up"
        )
        raise InputError(message, ("memory",))
    return size
