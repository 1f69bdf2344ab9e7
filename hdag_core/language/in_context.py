"""The vectors of words as an encoder reads them in their text."""

import base64
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from hdag_core.language.analysis import analysed_once, texts_of
from hdag_core.language.embeddings import Embedder, Embeddings, Style, encoded, model_version
from hdag_core.structures.base import Structure

Group = Sequence[tuple[int, int]]  # where some words start and end, in the composed text
# A row for each group. Models store these, so each number is one byte.
Directions = NDArray[np.int8]


def group_vectors(
    inputs: Sequence[Structure], groups: Sequence[Sequence[Group]], name: str, style: Style, center: float
) -> list[Embeddings]:
    """For each input, a unit row for each of its groups: their mean less `center` times that of the text.

    A group without words has zeros. A text is encoded once, however many of the inputs have it.
    """
    directions = analysed_once(
        dict(enumerate(texts_of(inputs, "an encoder"))),
        f"words:{name}:{style.window}:{style.prefix}",
        lambda: model_version(name),
        lambda asked: _computed(asked, name, style),
        lambda rows: base64.b64encode(rows.tobytes()).decode(),
        _from_json,
        {index: orjson.dumps([center, own]).decode() for index, own in enumerate(groups)},
    )
    vectors = [rows.astype(np.float32) for rows in directions.values()]
    return [rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1) for rows in vectors]


def _computed(asked: list[str], name: str, style: Style) -> list[Directions]:
    questions: dict[str, list[str]] = {}
    for content in asked:
        question, _, text = content.partition("\n")
        questions.setdefault(text, []).append(question)
    runs = encoded(name, _answers, list(questions.items()), sum(map(len, questions)), style)
    answers = {content: rows for run in runs for content, rows in run.items()}
    return [answers[content] for content in asked]


def _answers(
    encoder: Embedder, items: Sequence[tuple[str, list[str]]], style: Style
) -> dict[str, Directions]:
    read = encoder.token_vectors([text for text, _ in items], style)
    return {
        f"{question}\n{text}": _directions(offsets, vectors, *orjson.loads(question))
        for (text, questions), (offsets, vectors) in zip(items, read, strict=True)
        for question in questions
    }


def _directions(
    offsets: NDArray[np.int64], vectors: Embeddings, center: float, groups: list[Group]
) -> Directions:
    rows = np.zeros((len(groups), vectors.shape[1]), np.float32)
    mean = vectors.sum(axis=0) / max(len(vectors), 1)
    starts, ends = offsets.T.tolist()
    for row, words in zip(rows, groups, strict=True):
        runs = (range(bisect_right(ends, start), bisect_left(starts, end)) for start, end in words)
        if tokens := sorted({token for run in runs for token in run}):
            row[:] = vectors[tokens].mean(axis=0) - center * mean
    peaks = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-6)
    return np.asarray(np.rint(127 * rows / peaks), np.int8)


def _from_json(content: str, stored: Any) -> Directions:
    if not isinstance(stored, str):
        raise ValueError("its word vectors are no string")
    groups = len(orjson.loads(content.partition("\n")[0])[1])
    numbers = np.frombuffer(base64.b64decode(stored, validate=True), np.int8)
    return numbers.reshape(groups, -1 if groups else 0)
