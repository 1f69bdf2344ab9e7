"""A trained model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np

from hdag_core.engine.arrays import Floats
from hdag_core.engine.batch import Batch
from hdag_core.engine.features.index import WeightTable
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.tiles import checked
from hdag_core.errors import InputError, LimitError, located, quoted, renumbered
from hdag_core.files import written_atomically
from hdag_core.kernels.base import Kernel
from hdag_core.kernels.combinations import some_terms, term_count
from hdag_core.language.versions import warn_of_changes
from hdag_core.lazy import lazy
from hdag_core.learning.labels import Label, positive_class
from hdag_core.learning.model_data import ModelData
from hdag_core.learning.model_file import read_model_data, write_model
from hdag_core.learning.pairs import for_all_pairs
from hdag_core.learning.predictions import Cut, Prediction
from hdag_core.learning.tasks.base import Answer, task_named
from hdag_core.runtime import spans
from hdag_core.structures.base import Structure
from hdag_core.structures.inputs import InputLike, parse_input, parse_inputs
from hdag_core.structures.views import Views

Scorer = Callable[[Batch], Floats | None]  # None: the features that it needs cannot be listed

UNCUT = Cut()
INPUTS_AT_ONCE = 4096  # bounds the memory that their features take
UNLISTED = (
    "it has too many features (lower max_size, or split it), or weights that are not whole under `assignment`"
)
TOO_MANY_FEATURES = f"this model is a table of feature weights, and the input's cannot be listed: {UNLISTED}"


@dataclass(frozen=True)
class Ranked:
    index: int  # the candidate's place, as it was given
    score: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ModelData):
    """Made by `train` or `Model.load`.

    Its scores are bias + support_kernel(input, support) @ coefficients + listed_kernel's features @ weights.
    Most models have only one of these two kernels, which is then `kernel` itself.
    """

    def scores(self, inputs: Iterable[InputLike]) -> Floats:
        """Decision values: a row for each input, and a column for each class (one for other tasks)."""
        with located("inputs"):
            return self._scores(parse_inputs(inputs))

    def classify(
        self, inputs: Iterable[InputLike], *, min_score: float | None = None, top_k: int | None = None
    ) -> list[Prediction]:
        """Each input's class: the one with the top score, or None if that is below `min_score`.

        With `top_k`, each prediction lists that many best classes. A multilabel model also gives `labels`.
        """
        cut = Cut(min_score=min_score, top_k=top_k)
        return task_named(self.task).predictions(self, self.scores(inputs if self.classes else []), cut)

    def classify_pairs(self, inputs: Iterable[InputLike]) -> list[dict[tuple[int, int], Prediction]]:
        """For each input, the class of each ordered pair of its spans, by the spans' indexes."""
        with located("inputs"):
            structures = parse_inputs(inputs)
        return for_all_pairs(self, structures, self.classify)

    def predict(self, inputs: Iterable[InputLike]) -> Floats:
        """Each input's value, from a regression or ranking model."""
        if self.classes:
            raise InputError(f"this is a {self.task} model, which gives classes; ask it to classify")
        return task_named(self.task).values(self.scores(inputs))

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
        with written_atomically(Path(path)) as file:
            write_model(self, file)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Model":
        with Path(path).open("rb") as file:
            model = read_model(file)
        warn_of_changes(model.kernel, model.training.get("resources"))
        return model

    def __getstate__(self) -> dict[str, Any]:
        """For pickle and copy: the fields, without what scoring has prepared."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def __repr__(self) -> str:
        classes = f", {len(self.classes)} classes" if self.classes else ""
        return f"<Model: {self.task}{classes}, {len(self.support)} support inputs, {self.kernel!r}>"

    # The rest is for the library's own use.

    def answers(
        self, inputs: Sequence[Structure], groups: Sequence[Any] = (), cut: Cut = UNCUT
    ) -> list[Answer]:
        """Each input's prediction as JSON data, whatever the task."""
        if self.classes or cut.min_score is not None or cut.top_k is not None:
            return [
                found.to_json() for found in self.classify(inputs, min_score=cut.min_score, top_k=cut.top_k)
            ]
        return task_named(self.task).answers(self, self.scores(inputs), groups or [None] * len(inputs))

    @property
    def notes(self) -> list[str]:
        """What its training had to say. An uploaded file may hold anything there."""
        notes = self.training.get("notes")
        return list(map(str, notes)) if isinstance(notes, list | tuple) else []

    def prepare(self) -> None:
        """Do now what the first prediction would."""
        _ = self._parts

    @lazy
    def listed_kernel(self) -> Kernel | None:
        """The kernel whose features `weights` is keyed by."""
        if self.weights is None:
            return None
        return some_terms(self.kernel, self.listed_terms) if self.listed_terms else self.kernel

    @lazy
    def support_kernel(self) -> Kernel | None:
        """The kernel that `coefficients` belong to."""
        if not self.listed_terms:
            return self.kernel if self.weights is None else None
        return some_terms(
            self.kernel, [t for t in range(term_count(self.kernel)) if t not in self.listed_terms]
        )

    @lazy
    def support_batch(self) -> Batch:
        with located("support"):
            return (self.support_kernel or self.kernel).read(self.support)

    @lazy
    def _parts(self) -> list[tuple[Kernel, Scorer]]:
        parts: list[tuple[Kernel, Scorer]] = []
        if self.support_kernel is not None and self.support:
            parts.append((self.support_kernel, self.support_batch.scorer(self.coefficients)))
        if self.listed_kernel is not None and self.weights is not None:
            with located("support"):
                sample = self.listed_kernel.read(self.support[:1])
            parts.append((self.listed_kernel, _table_scorer(self.weights, sample)))
        return parts or [(self.kernel, lambda rows: np.zeros((rows.size, len(self.bias))))]

    def _scores(self, inputs: Sequence[Structure]) -> Floats:
        self.kernel.remark_on(inputs := self.as_read(inputs))
        scores = self.bias[None].repeat(len(inputs), axis=0)
        for kernel, scorer in self._parts:
            pending = spans(len(inputs), INPUTS_AT_ONCE)[::-1]
            while pending:
                start, stop = pending.pop()
                with renumbered(range(start, stop)):
                    batch = kernel.read(inputs[start:stop])
                if (part := scorer(batch)) is not None:
                    scores[start:stop] += part
                elif stop - start > 1:  # too many features to list at once
                    pending += [((start + stop) // 2, stop), (start, (start + stop) // 2)]
                else:
                    raise LimitError(TOO_MANY_FEATURES, (start,))
        return checked(scores)


def read_model(file: IO[bytes]) -> Model:
    return Model(**vars(read_model_data(file)))


def _table_scorer(weights: Features, sample: Batch) -> Scorer:
    table = WeightTable(weights)

    def scores(rows: Batch) -> Floats | None:
        if (features := rows.features()) is None:
            return None
        if sample.size:
            rows.against(sample)  # refuses what only a comparison can, such as a vector of another length
        return table.scores(features)

    return scores


def listed_features(batch: Batch) -> Features:
    if (features := batch.features()) is None:
        raise LimitError(TOO_MANY_FEATURES)
    return features
