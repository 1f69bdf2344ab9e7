"""A trained model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.engine.batch import Batch, checked
from hdag_core.engine.feature_index import WeightTable
from hdag_core.engine.features import Features
from hdag_core.errors import InputError, LimitError, located, quoted
from hdag_core.files import written_atomically
from hdag_core.kernels.base import Kernel
from hdag_core.lazy import lazy
from hdag_core.learning.labels import Label, positive_class
from hdag_core.learning.problem import Task
from hdag_core.runtime import spans
from hdag_core.structures.base import Structure
from hdag_core.structures.inputs import InputLike, Views, parse_input, parse_inputs

INPUTS_AT_ONCE = 4096  # bounds the memory that their features take


@dataclass(frozen=True)
class Prediction:
    label: Label
    scores: dict[Label, float]  # each class's decision value


@dataclass(frozen=True)
class Ranked:
    index: int  # the candidate's place, as it was given
    score: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """Made by `train` or `Model.load`.

    Its scores are k(input, support) @ coefficients + bias or, if it has `weights`, features @ weights + bias.
    """

    kernel: Kernel
    task: Task
    classes: tuple[Label, ...]
    bias: Floats
    support: tuple[Structure, ...] = ()
    coefficients: Floats  # a row for each support input, a column for each output
    weights: Features | None = None  # a row for each output
    support_labels: tuple[Label | float, ...] = ()
    # How it was made: method, C, examples, and the versions of the language resources. Plain JSON data.
    training: Mapping[str, Any] = field(default_factory=dict)

    def scores(self, inputs: Iterable[InputLike]) -> Floats:
        """Decision values: a row for each input, and a column for each class (one for other tasks)."""
        with located("inputs"):
            return self._scores(parse_inputs(inputs))

    def classify(self, inputs: Iterable[InputLike]) -> list[Prediction]:
        """Each input's class: the one with the top score."""
        if self.task != "classification":
            raise InputError(f"this is a {self.task} model, which has no classes; ask it to predict")
        return [
            Prediction(self.classes[row.index(max(row))], dict(zip(self.classes, row, strict=True)))
            for row in self.scores(inputs).tolist()
        ]

    def predict(self, inputs: Iterable[InputLike]) -> Floats:
        """Each input's value, from a regression or ranking model."""
        if self.task == "classification":
            raise InputError("this is a classification model, which gives classes; ask it to classify")
        return self.scores(inputs)[:, 0]

    def rank(
        self, query: InputLike | None, candidates: Iterable[InputLike], positive: Label | None = None
    ) -> list[Ranked]:
        """The candidates, best first. Ties keep their order.

        Each is scored as {"views": {"question": query, "answer": candidate}}, or alone if there is no query.
        A classifier scores by its class `positive`, which labels such as 1 and 0, or yes and no, make plain.
        """
        if positive is not None and not self.classes:
            raise InputError(f"a {self.task} model has no classes; leave `positive` out", ("positive",))
        column = positive_class(self.classes, positive) if self.classes else 0
        if column is None:
            known = ", ".join(quoted(label) for label in self.classes[:20])
            raise InputError(
                f"it is not plain which class marks a right answer; set `positive` to one of {known}"
            )
        with located("query"):
            question = None if query is None else parse_input(query)
        with located("candidates"):
            inputs = parse_inputs(candidates)
            if question is not None:
                inputs = [Views(views={"question": question, "answer": answer}) for answer in inputs]
            scores = self._scores(inputs)[:, column]
        return [Ranked(int(index), float(scores[index])) for index in np.argsort(-scores, kind="stable")]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model's one file. A reader sees the old file or the whole new one."""
        from hdag_core.learning.model_file import write_model

        with written_atomically(Path(path)) as file:
            write_model(self, file)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Model":
        from hdag_core.learning.model_file import read_model

        with Path(path).open("rb") as file:
            return read_model(file)

    def __repr__(self) -> str:
        classes = f", {len(self.classes)} classes" if self.classes else ""
        return f"<Model: {self.task}{classes}, {len(self.support)} support inputs, {self.kernel!r}>"

    # The rest is for the library's own use.

    def prepare(self) -> None:
        """Do now what the first prediction would."""
        _ = self._scorer

    @lazy
    def support_batch(self) -> Batch:
        with located("support"):
            return self.kernel.read(self.support)

    @lazy
    def _scorer(self) -> Callable[[Batch], Floats]:
        if self.weights is not None:
            table = WeightTable(self.weights)
            return lambda rows: table.scores(listed_features(rows))
        if not self.support:
            return lambda rows: np.zeros((rows.size, len(self.bias)))
        return self.support_batch.scorer(self.coefficients)

    def _scores(self, inputs: Sequence[Structure]) -> Floats:
        scores = np.empty((len(inputs), len(self.bias)))
        for start, stop in spans(len(inputs), INPUTS_AT_ONCE):
            scores[start:stop] = self._scorer(self._read(inputs[start:stop], start)) + self.bias
        return checked(scores)

    def _read(self, inputs: Sequence[Structure], first: int) -> Batch:
        try:
            return self.kernel.read(inputs)
        except InputError as error:
            if error.location and isinstance(error.location[0], int):
                error.location = (first + error.location[0], *error.location[1:])
            raise


def listed_features(batch: Batch) -> Features:
    features = batch.features()
    if features is None:
        raise LimitError(
            "this model is a table of feature weights, and an input has too many features; split it"
        )
    return features
