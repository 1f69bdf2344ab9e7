"""A linear model's two forms, a table of weights and support inputs, and the memory that each takes."""

import gzip
import json
import math
import tracemalloc
from itertools import islice

import numpy as np
import pytest

from hdag_core import HDAGKernel, LimitError, Model, evidence, kernel_from_spec, strongest_features, train
from hdag_core.engine import listed
from hdag_core.engine.features.index import WeightTable
from hdag_core.learning.methods import learners
from hdag_core.learning.methods.listing import list_all
from hdag_core.learning.solvers.linear import Vectors
from hdag_core.learning.tasks.base import Goal
from hdag_core.runtime import running, tallying
from hdag_core.structures.inputs import parse_inputs
from tests.support.examples import sentences, task_examples, vectors
from tests.support.outside import shared

KERNEL = HDAGKernel(max_size=2)
NEW = sentences(20, seed=1)[0]


@pytest.fixture
def in_both_forms(monkeypatch):
    def trained(*arguments, **options):
        for entries in (math.inf, -1):
            monkeypatch.setattr(learners, "entries_as_large_as", lambda *_, entries=entries: entries)
            model = train(*arguments, method="linear", **options)
            assert (model.weights is None) == (entries < 0)
            yield model

    return trained


@pytest.mark.parametrize("task", ["classification", "two classes", "regression", "ranking"])
@pytest.mark.parametrize("shape", ["own words", "repeated and empty", "dense"])
def test_both_forms_give_the_scores_of_the_solvers_weights(in_both_forms, task, shape):
    inputs, labels, options = task_examples(task, 60)
    kernel = KERNEL
    if shape == "repeated and empty":  # most then have no feature of their own
        inputs = [*inputs[:25], "", "", *inputs[:33]]
    elif shape == "dense":
        inputs, kernel = vectors(np.random.default_rng(0).normal(size=(60, 40))), kernel_from_spec("linear")
    matrix = list_all(kernel, parse_inputs(inputs), 1).matrix
    goal = Goal.of(labels, **options)
    expected = [matrix @ w + bias for w, bias in goal.task.machines(goal, Vectors(matrix, None))]
    for model in in_both_forms(inputs, labels, kernel, **options):
        np.testing.assert_allclose(model.scores(inputs), np.transpose(expected), atol=1e-9)


def test_both_forms_are_explained_alike(in_both_forms):
    found = []
    for model in in_both_forms(*sentences(60), KERNEL + kernel_from_spec("bag")):
        (reasons,) = evidence(model, NEW[:1], top=1000)
        features = reasons.supporting + reasons.opposing
        found.append(
            {(f.feature, f.term): f.contribution for f in features if abs(f.contribution) > 1e-9}
            | {label: best[0].weight for label, best in strongest_features(model).items()}
        )
    assert len(found[0]) > 10
    assert found[1] == pytest.approx(found[0])


def test_an_example_far_from_the_margin_is_not_kept(in_both_forms):
    points = np.random.default_rng(0).normal(size=(300, 2))
    points[:, 0] += np.sign(points[:, 0])
    unscaled = {"type": "linear", "normalize": False}
    _, model = in_both_forms(vectors(points), (points[:, 0] > 0).astype(int), unscaled)
    assert 2 <= len(model.support) < 20
    assert max(abs(kept.vector[0]) for kept in model.support) < 1.5


def test_the_smaller_form_is_chosen():
    points = np.random.default_rng(0).normal(size=(200, 5))
    assert train(vectors(points), [0, 1] * 100, "linear", method="linear").weights is not None
    assert train(sentences(200)[0], list(range(50)) * 4, method="linear").weights is None


def test_many_outputs_are_scored_alike_with_only_common_features_folded(monkeypatch):
    monkeypatch.setattr(listed, "SMALL_TABLE", 0)
    model = train(sentences(100)[0], list(range(20)) * 5, KERNEL)
    folded = []
    monkeypatch.setattr(listed, "WeightTable", lambda weights: folded.append(weights) or WeightTable(weights))
    expected = KERNEL.gram(NEW, model.support) @ model.coefficients + model.bias
    np.testing.assert_allclose(model.scores(NEW), expected, atol=1e-12)
    assert 0 < len(folded[0].keys) < len(model.support_batch.features().keys)


@pytest.mark.parametrize("method", ["linear", "mixed"])
def test_the_memory_that_is_announced_grows_with_the_classes(method):
    texts, kernel = sentences(400)[0], KERNEL**2 + KERNEL if method == "mixed" else KERNEL
    with tallying() as tally:
        model = train(texts, list(range(200)) * 2, kernel, method=method, landmarks=5)
    assert tally.steps["holding the coefficients"] >= 2 * 8 * 400 * 200
    assert model.weights is None or tally.steps["weighing features"] >= 32 * len(model.weights.keys)


def test_too_many_classes_are_refused_before_any_is_trained():
    def admit(cost):
        assert cost.step != "training"
        if cost.memory > 50e6:
            raise LimitError("too large")

    with running(admit=admit), pytest.raises(LimitError):
        train(sentences(3000)[0], list(range(1000)) * 3, KERNEL, method="linear")


def test_fifty_classes_make_a_small_file_and_a_small_loaded_model(tmp_path):
    with gzip.open(shared("data/trec-qc/train.graphs.jsonl.gz")) as file:
        records = list(map(json.loads, islice(file, 500)))
    graphs, labels = ([record[name] for record in records] for name in ("input", "fine"))
    train(graphs, labels, method="linear").save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 1e6
    evidence(Model.load(tmp_path / "model"), graphs[:1])  # compiles
    tracemalloc.start()
    try:
        with tallying() as tally:
            model = Model.load(tmp_path / "model")
            assert evidence(model, graphs[:1])[0].label == labels[0]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < min(300e6, 2 * tally.total)
