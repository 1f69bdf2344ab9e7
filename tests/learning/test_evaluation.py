"""Folds, metrics and the search over C, against scikit-learn and values worked by hand."""

from typing import Literal

import numpy as np
import pytest
from sklearn import metrics as plain
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from hdag_core import HDAGKernel, InputError, Mapping, Tokens, train
from hdag_core.learning.evaluation import evaluate, evaluate_gram
from hdag_core.learning.folds import splits
from hdag_core.learning.measuring import measure
from hdag_core.learning.metrics import ranking_samples
from hdag_core.learning.tasks.base import Goal
from hdag_core.runtime import running
from tests.support.examples import sentences, task_examples

KERNEL = HDAGKernel(max_size=2)


class KnownWords(Mapping):
    """Keeps the words that it saw in fitting."""

    type: Literal["test-known-words"] = "test-known-words"
    words: tuple[str, ...] | None = None

    @property
    def needs_fit(self):
        return self.words is None

    def fit(self, inputs):
        return KnownWords(words=sorted({word for text in inputs for word in text.text.split()}))

    def rewrite(self, structure):
        return Tokens(tokens=[word for word in structure.text.split() if word in self.words])


def test_folds_hold_each_example_out_once_and_spread_each_class():
    labels = np.repeat([0, 1, 2], [52, 11, 3])
    folds = splits(Goal.of(labels), 5, seed=0)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(66))
    assert all(sorted([*training, *held]) == list(range(66)) for training, held in folds)
    counts = np.array([np.bincount(labels[held], minlength=3) for _, held in folds])
    assert np.ptp(counts, axis=0).max() == 1


def test_folds_keep_groups_whole_and_follow_the_seed():
    draw = np.random.default_rng(0)
    groups = draw.integers(12, size=100)
    goal = Goal.of(draw.integers(3, size=100), groups=groups)
    for training, held in splits(goal, 12, seed=0):
        assert len(held)
        assert not set(groups[training]) & set(groups[held])
    firsts = [splits(Goal.of([0, 1] * 50), 5, seed)[0][1].tolist() for seed in (0, 0, 1)]
    assert firsts[0] == firsts[1] != firsts[2]


def test_cross_validation_equals_scikit_learns():
    texts, labels = sentences(120)
    gram, folds = KERNEL.gram(texts), splits(Goal.of(labels), 4, seed=3)
    predicted = cross_val_predict(
        OneVsRestClassifier(SVC(kernel="precomputed", C=10)), gram, labels, cv=folds
    )
    for result in (
        evaluate(texts, labels, KERNEL, folds=4, seed=3),
        evaluate_gram(gram, labels, folds=4, seed=3),
    ):
        assert 0.6 < result.metrics["accuracy"] == plain.accuracy_score(labels, predicted) < 1
        assert result.metrics["macro_f1"] == pytest.approx(plain.f1_score(labels, predicted, average="macro"))
        np.testing.assert_array_equal(result.confusion, plain.confusion_matrix(labels, predicted))
        found = [(of.precision, of.recall, of.f1, of.examples) for of in result.classes.values()]
        np.testing.assert_allclose(
            np.transpose(found), plain.precision_recall_fscore_support(labels, predicted)
        )


@pytest.mark.parametrize("method", ["matrix", "linear", "nystrom"])
@pytest.mark.parametrize("task", ["classification", "regression", "ranking"])
def test_each_fold_is_scored_by_a_model_that_never_saw_it_even_in_fitting(method, task):
    texts, labels, options = task_examples(task, 45)
    kernel = HDAGKernel(max_size=2, map=[KnownWords()])
    result = evaluate(texts, labels, kernel, folds=3, method=method, landmarks=15, **options)
    assert result.method == method
    for training, held in splits(Goal.of(labels, **options), 3, seed=0):
        part = {
            name: np.take(value, training) if name == "groups" else value for name, value in options.items()
        }
        inputs = [texts[at] for at in training]
        model = train(inputs, np.take(labels, training), kernel, method=method, landmarks=15, **part)
        np.testing.assert_allclose(result.scores[held], model.scores([texts[at] for at in held]), atol=0.005)


def test_the_search_computes_one_matrix_and_never_looks_at_the_test_labels():
    (texts, labels), (new, new_labels) = sentences(91), sentences(30, seed=1)
    costs, steps = [1e-6, 1, 100], []
    labels = ["place" if label == "time" and at > 40 else label for at, label in enumerate(labels)]
    with running(admit=steps.append):
        result = evaluate(texts, labels, KERNEL, test=(new, new_labels), C=costs)
    assert [step.step for step in steps].count("holding the matrix") == 1
    alone = {C: evaluate(texts, labels, KERNEL, C=C).metrics for C in costs}
    assert result.search == alone
    assert result.C == max(costs, key=lambda C: alone[C]["accuracy"]) != 1e-6
    np.testing.assert_allclose(result.scores, train(texts, labels, KERNEL, C=result.C).scores(new))
    misleading = [p.label for p in train(texts, labels, KERNEL, C=1e-6).classify(new)]
    assert evaluate(texts, labels, KERNEL, test=(new, misleading), C=costs).C == result.C
    ready = evaluate_gram(KERNEL.gram(texts), labels, test=(KERNEL.gram(new, texts), new_labels), C=costs)
    assert ready.metrics == result.metrics


def test_regression_errors_equal_scikit_learns_and_the_least_is_chosen():
    texts, labels, options = task_examples("regression", 60)
    result = evaluate(texts, labels, KERNEL, C=[1e-4, 3], **options)
    assert result.C == 3
    functions = {
        "mae": plain.mean_absolute_error,
        "rmse": plain.root_mean_squared_error,
        "r2": plain.r2_score,
    }
    assert result.metrics == pytest.approx(
        {name: of(labels, result.scores) for name, of in functions.items()}
    )


def test_a_class_that_training_lacks_counts_as_missed():
    result = evaluate(["a", "b"], ["x", "y"], test=(["a", "b", "b"], ["x", "y", "new"]))
    assert result.confusion.tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    assert (result.classes["new"].recall, result.classes["y"].precision) == (0, 0.5)
    for method in ("matrix", "linear", "screened"):
        rare = evaluate(list("aaabbbc"), list("xxxyyyz"), folds=3, class_weight="balanced", method=method)
        assert rare.metrics["accuracy"] == 6 / 7


def test_ranking_metrics_by_hand():
    # Right answers at ranks 1 and 3; at rank 2; a group with no wrong answer; one with no right answer.
    labels, groups = [1, 0, 1, 0, 1, 1, 1, 0, 0], list("aaabbccdd")
    scores = np.array([[3, 2, 1, 2, -1, 1, 1, -1, -1.0]]).T
    ranker = measure(Goal.of(labels, "ranking", groups=groups), scores).metrics
    expected = {"map": ((1 + 2 / 3) / 2 + 1 / 2) / 2, "mrr": 0.75, "precision_at_1": 0.5}
    assert ranker == pytest.approx({**expected, "f1": 2 * 1 / (2 + 3)})
    classifier = measure(Goal.of(labels, groups=groups), scores * [-1, 1]).metrics
    assert {name: classifier[name] for name in expected} == pytest.approx(expected)
    assert classifier["f1"] == pytest.approx(plain.f1_score(labels, scores > 0))


def test_ties_fall_at_random_even_when_right_answers_come_first():
    labels, groups = np.tile([1, 0, 0, 0], 2000), np.arange(8000) // 4
    means = [ranking_samples(labels, np.zeros(8000), groups, seed)["mrr"].mean() for seed in (0, 0, 1)]
    assert means[0] == means[1] != means[2]
    assert means[0] == pytest.approx((1 + 1 / 2 + 1 / 3 + 1 / 4) / 4, abs=0.02)


def test_intervals_match_the_normal_approximation_and_pair_two_runs():
    truth = Goal.of([0, 1] * 200)
    good, worse = (measure(truth, np.eye(2)[truth.targets ^ (np.arange(400) < wrong)]) for wrong in (80, 90))
    assert good.interval("accuracy") == pytest.approx((0.8 - 0.039, 0.8 + 0.039), abs=0.005)
    assert good.interval("accuracy", against=worse) == pytest.approx(
        (0.025 - 0.015, 0.025 + 0.015), abs=0.004
    )
    with pytest.raises(InputError, match="accuracy"):
        good.interval("map")


@pytest.mark.parametrize(
    ("changes", "location"),
    [
        ({"folds": 1}, ("folds",)),
        ({"folds": 3, "groups": [0, 0, 1, 1]}, ("folds",)),
        ({"seed": -1}, ("seed",)),
        ({"C": []}, ("C",)),
        ({"C": [1, -1]}, ("C",)),
        ({"choose_by": "map"}, ("choose_by",)),
        ({"positive": "z"}, ("positive",)),
        ({"positive": 1, "labels": [0, 1, 2, 3], "task": "regression"}, ("positive",)),
        ({"test": ["a"]}, ("test",)),
        ({"test": ([], [])}, ("test", "labels")),
        ({"test": (["a"], [1])}, ("test", "labels", 0)),
        ({"test": (["a", "b"], ["x"])}, ("test", "labels")),
        ({"test": (["a", {"vector": [1]}], ["x", "y"])}, ("test", "inputs", 1)),
        ({"inputs": ["a", "b", "c", {"vector": [1]}], "method": "linear"}, ("inputs", 3)),
        ({"inputs": [{"vector": [1]}, "b", "c", "d"], "method": "linear"}, ("inputs", 0)),
    ],
)
def test_bad_arguments_are_named(changes, location):
    with pytest.raises(InputError) as caught:
        evaluate(**{"inputs": list("abcd"), "labels": list("xyxy"), "folds": 2, **changes})
    assert caught.value.location == location


@pytest.mark.parametrize(
    ("gram", "words"), [(np.eye(3), "shape"), (np.full((2, 2), np.nan), "NaN"), ("a", "numbers")]
)
def test_a_bad_matrix_is_refused(gram, words):
    with pytest.raises(InputError, match=words):
        evaluate_gram(gram, [0, 1], folds=2)
