"""Using a stored model."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from hdag_core import InputError, Model
from hdag_core.learning.labels import class_named
from hdag_core.runtime import announce
from hdag_core.structures.base import Count, Structure
from service.answers import AnswerOptions, answers_json
from service.http.computation import Call, TheCall, computation
from service.http.explanation_schemas import EvidenceReply
from service.http.schemas import (
    Body,
    ModelName,
    Name,
    WithNotes,
    examples,
    notes_on,
    options_in,
    with_notes,
    with_options,
)
from service.http.sizes import SizedInput, SizedList

router = APIRouter(tags=["Predictions"])


class ModelBody(Body):
    model: ModelName
    version: Count | None = Field(None, description="Left out, the model's default.")


class ModelReply(WithNotes):
    model: str
    version: int


def _model(body: ModelBody, call: Call, inputs: Sequence[Structure]) -> tuple[Model, dict[str, Any]]:
    """The model, and the start of the reply."""
    model, version = call.service.models.get(body.model, body.version)
    scores = len(inputs) * len(model.bias)
    announce("writing the reply", 3e-7 * scores, 150.0 * scores)
    return model, with_notes(notes_on(inputs), {"model": body.model, "version": version})


class ClassifyBody(with_options(ModelBody, AnswerOptions)):  # type: ignore[misc]
    model_config = examples({"model": "demo", "inputs": ["Who wrote Hamlet?", "How far is the moon?"]})

    inputs: SizedList[SizedInput]


class ScoredLabel(BaseModel):
    label: str | int
    score: float


class Classified(BaseModel):
    label: str | int | None = Field(description="Null if no class reaches `min_score`.")
    labels: list[str | int] = Field([], description="From a multilabel model: all that hold, best first.")
    top: list[ScoredLabel] = Field([], description="With `top_k`.")
    scores: dict[str, float] = Field(description="Each class's decision value.")
    probabilities: dict[str, float] = Field({}, description="If the model was trained with them.")
    explanation: EvidenceReply | None = Field(None, description="With `explain`.")


class ClassifiedPair(Classified):
    e1: int = Field(description="An index into the input's spans.")
    e2: int


class ClassifiedPairs(BaseModel):
    """With `all_pairs`."""

    pairs: list[ClassifiedPair]


class ClassifyReply(ModelReply):
    predictions: list[Classified | ClassifiedPairs]


@computation(router, "/classify", ClassifyReply)
def classify(body: ClassifyBody, call: TheCall) -> Any:
    """Each input's class: the one with the top score."""
    model, reply = _model(body, call, body.inputs)
    if not model.classes:
        raise InputError(f"this is a {model.task} model, which has no classes; use /predict", ("model",))
    options = AnswerOptions(**options_in(body, AnswerOptions))
    return {**reply, "predictions": answers_json(model, body.inputs, options)}


class PredictBody(ModelBody):
    model_config = examples({"model": "demo", "inputs": ["Where is Weimar?"], "positive": "place"})

    inputs: SizedList[SizedInput]
    positive: Name | None = Field(None, description="For a classifier: the class whose score is the value.")


class PredictReply(ModelReply):
    values: list[float]


@computation(router, "/predict", PredictReply)
def predict(body: PredictBody, call: TheCall) -> Any:
    """Each input's value from a regression or ranking model, or its score for one class of a classifier."""
    model, reply = _model(body, call, body.inputs)
    if body.positive is None:
        if model.classes:
            found = f"this is a {model.task} model, which gives classes"
            raise InputError(f"{found}; use /classify, or name one as `positive`", ("model",))
        return {**reply, "values": model.predict(body.inputs).tolist()}
    if not model.classes:
        raise InputError(f"a {model.task} model has no classes; leave `positive` out", ("positive",))
    column = class_named(body.positive, model.classes, "positive")
    return {**reply, "values": model.scores(body.inputs)[:, column].tolist()}


class RankBody(ModelBody):
    model_config = examples(
        {"model": "demo", "candidates": ["Who wrote Faust?", "Where is Weimar?"], "positive": "place"}
    )

    query: SizedInput | None = Field(None, description="Left out, each candidate is scored alone.")
    candidates: SizedList[SizedInput]
    positive: Name | None = Field(
        None, description="A classifier's class to rank by, unless labels such as 1 and 0 make it plain."
    )


class Ranked(BaseModel):
    index: int
    score: float


class RankReply(ModelReply):
    ranking: list[Ranked]


@computation(router, "/rank", RankReply)
def rank(body: RankBody, call: TheCall) -> Any:
    """The candidates, best first. The model sees the views `question` (the query) and `answer`."""
    model, reply = _model(body, call, body.candidates)
    ranking = model.rank(body.query, body.candidates, body.positive)
    return {**reply, "ranking": [{"index": ranked.index, "score": ranked.score} for ranked in ranking]}
