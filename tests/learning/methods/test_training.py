"""Each training method against plain scikit-learn on a naive matrix."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.svm import SVC, SVR

from hdag_core import HDAGKernel, InputError, LimitError, Text, train
from hdag_core.learning.methods import screening
from hdag_core.learning.solvers import linear
from hdag_core.runtime import running
from tests.naive import hdag as naive
from tests.support.examples import sentences, task_examples, vectors

KERNEL = HDAGKernel(max_size=2)
MIXED = 0.5 * KERNEL**2 + KERNEL
TASKS = ["classification", "two classes", "regression", "ranking"]
NEW = sentences(20, seed=1)[0]


@pytest.fixture(autouse=True)
def strict_solver(monkeypatch):
    """So that a difference from the plain solver is one of method, and not of when each stops."""
    monkeypatch.setattr(linear, "TOLERANCE", 0.02)


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    """Or screening would have nothing to do."""
    monkeypatch.setattr(screening, "FIRST_SAMPLE", 40)


def naive_matrices(texts):
    """The training matrix, and NEW against the training texts."""
    chains = [
        {
            "nodes": [{"id": at, "attributes": [word]} for at, word in enumerate(words)],
            "edges": [[at, at + 1] for at in range(len(words) - 1)],
        }
        for words in map(str.split, texts + NEW)
    ]
    raw = np.array(naive.gram(chains, max_size=2))
    values = raw / np.sqrt(np.outer(raw.diagonal(), raw.diagonal()))
    return values[: len(texts), : len(texts)], values[len(texts) :, : len(texts)]


def plain_scores(gram, cross, labels, task="classification", groups=None, C=10, weights=None):
    labels = np.array(labels)
    if task == "regression":
        return SVR(kernel="precomputed", C=C).fit(gram, labels).predict(cross)[:, None]
    if task == "classification":
        machines = (SVC(kernel="precomputed", C=C).fit(gram, labels == c, weights) for c in np.unique(labels))
        return np.stack([machine.decision_function(cross) for machine in machines], axis=1)
    better, worse = np.nonzero((labels[:, None] > labels) & np.equal.outer(groups, groups))
    pairs = np.eye(len(labels))[better] - np.eye(len(labels))[worse]
    products = pairs @ gram @ pairs.T
    dual = minimize(
        lambda a: (a @ products @ a / 2 - a.sum(), products @ a - 1),
        np.zeros(len(pairs)),
        jac=True,
        bounds=[(0, C)] * len(pairs),
        tol=1e-12,
    )
    return (cross @ pairs.T @ dual.x)[:, None]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    ("method", "kernel", "of_values", "tolerance"),
    [
        ("matrix", KERNEL, lambda k: k, 0.005),
        # liblinear's bias is not quite free.
        ("linear", KERNEL, lambda k: k, 0.06),
        ("nystrom", KERNEL, lambda k: k, 0.06),  # every input is a landmark here
        ("mixed", MIXED, lambda k: 0.5 * k**2 + k, 0.06),
    ],
    ids=["matrix", "linear", "nystrom", "mixed"],
)
def test_scores_are_those_of_a_plain_solver(task, method, kernel, of_values, tolerance):
    texts, labels, options = task_examples(task, 90)
    model = train(texts, labels, kernel, method=method, **options)
    assert model.training["method"] == method
    expected = plain_scores(*map(of_values, naive_matrices(texts)), labels, **options)
    np.testing.assert_allclose(model.scores(NEW), expected, atol=tolerance)


@pytest.mark.parametrize("method", ["matrix", "linear", "nystrom"])
@pytest.mark.parametrize("class_weight", ["balanced", {"time": 5}])
def test_class_weights_multiply_each_examples_cost(method, class_weight):
    texts, labels = sentences(90)
    labels = ["place" if label == "time" and at > 30 else label for at, label in enumerate(labels)]
    weights = [
        90 / 3 / labels.count(label) if class_weight == "balanced" else class_weight.get(label, 1)
        for label in labels
    ]
    matrices = naive_matrices(texts)
    expected = plain_scores(*matrices, labels, C=1, weights=weights)
    assert np.abs(expected - plain_scores(*matrices, labels, C=1)).max() > 0.2
    scores = train(texts, labels, KERNEL, C=1, class_weight=class_weight, method=method).scores(NEW)
    np.testing.assert_allclose(scores, expected, atol=0.005 if method == "matrix" else 0.1)


@pytest.mark.parametrize("method", ["matrix", "linear", "nystrom", "mixed", "screened"])
def test_folded_scores_equal_the_sums_that_define_them(method):
    model = train(*sentences(90), MIXED if method == "mixed" else KERNEL, method=method, landmarks=30)
    expected = np.tile(model.bias, (len(NEW), 1))
    if model.support_kernel:
        expected += model.support_kernel.gram(NEW, model.support) @ model.coefficients
    if model.listed_kernel:
        listed = model.listed_kernel.read([Text(text=text) for text in NEW]).features()
        for output, table in enumerate(rows_of(model.weights)):
            expected[:, output] += [
                sum(w * table.get(k, 0) for k, w in row.items()) for row in rows_of(listed)
            ]
    np.testing.assert_allclose(model.scores(NEW), expected, atol=1e-9)


def rows_of(features):
    spans = map(slice, features.offsets, features.offsets[1:])
    return [dict(zip(features.keys[at].tolist(), features.weights[at], strict=True)) for at in spans]


def test_the_usual_tolerance_stays_close_on_many_examples(monkeypatch):
    monkeypatch.undo()
    exact, listed = (train(*sentences(2000), KERNEL, method=m).scores(NEW) for m in ("matrix", "linear"))
    np.testing.assert_allclose(listed, exact, atol=0.1)


def test_nystrom_is_the_machine_of_the_projected_kernel():
    texts, labels = sentences(90)
    model = train(texts, labels, KERNEL, method="nystrom", landmarks=30, C=1)
    at = [texts.index(landmark.text) for landmark in model.support]
    assert len(at) == 30
    gram, cross = naive_matrices(texts)
    through = np.linalg.solve(gram[np.ix_(at, at)], gram[at])
    expected = plain_scores(gram[:, at] @ through, cross[:, at] @ through, labels, C=1)
    np.testing.assert_allclose(model.scores(NEW), expected, atol=0.12)


@pytest.mark.parametrize("kernel", [KERNEL, MIXED])
def test_working_sets_end_at_the_whole_problems_solution(monkeypatch, kernel):
    options = {"method": "nystrom" if kernel is KERNEL else "mixed", "landmarks": 40, "C": 1}
    whole = train(*sentences(300), kernel, **options).scores(NEW)
    monkeypatch.setattr(linear, "FIRST_CELLS", 400)
    np.testing.assert_allclose(train(*sentences(300), kernel, **options).scores(NEW), whole, atol=0.06)


@pytest.mark.parametrize("classes", [2, 3])
def test_screening_comes_closer_to_the_whole_matrix_than_its_sample_does(monkeypatch, classes):
    monkeypatch.setattr(screening, "FIRST_SAMPLE", 150)
    points = np.random.default_rng(0).normal(size=(1000, 4))
    labels, inputs = points[:, :classes].argmax(axis=1), vectors(points)
    kernel, costs = {"type": "rbf", "gamma": 0.2}, []
    whole = train(inputs[:900], labels[:900], kernel).scores(inputs[900:])
    sampled = train(inputs[:450], labels[:450], kernel).scores(inputs[900:])
    with running(admit=costs.append):
        model = train(inputs[:900], labels[:900], kernel, method="screened", memory=8 * 450**2)
    assert max(cost.memory for cost in costs if cost.step == "holding the matrix") <= 8 * 450**2
    assert np.abs(model.scores(inputs[900:]) - whole).mean() < np.abs(sampled - whole).mean() / 5


@pytest.mark.parametrize(
    ("kernel", "memory", "method", "terms"),
    [
        (KERNEL, None, "matrix", ()),
        (KERNEL, 8 * 400**2, "matrix", ()),
        (KERNEL, 8 * 400**2 - 1, "linear", ()),
        (KERNEL + HDAGKernel(max_size=1), "1.2MB", "linear", ()),
        (KERNEL, "200kB", "nystrom", ()),
        (KERNEL**2, "1.2MB", "nystrom", ()),
        (MIXED, "1.2MB", "mixed", (1,)),
        (HDAGKernel(max_size=4) + HDAGKernel(max_size=1), "600kB", "mixed", (1,)),
        (MIXED.model_copy(update={"normalize": True}), "1.2MB", "nystrom", ()),
    ],
)
def test_the_budget_decides_the_method(kernel, memory, method, terms):
    model = train(*sentences(400), kernel, memory=memory)
    assert (model.training["method"], model.listed_terms) == (method, terms)


def test_landmarks_are_mostly_hard_examples():
    points = np.random.default_rng(0).normal(size=(600, 4))
    model = train(
        vectors(points),
        (points[:, 0] > 0).astype(int),
        {"type": "rbf", "gamma": 0.1},
        method="nystrom",
        landmarks=40,
    )
    distances = [abs(landmark.vector[0]) for landmark in model.support]
    assert np.mean(distances) < np.abs(points[:, 0]).mean() / 2


def test_more_memory_buys_more_landmarks():
    few, more = (len(train(*sentences(400), KERNEL**2, memory=m).support) for m in ("600kB", "1.2MB"))
    assert 10 < few < more < 400


@pytest.mark.parametrize("method", ["linear", "mixed"])
@pytest.mark.parametrize("task", TASKS)
def test_a_few_kept_inputs_hold_the_strongest_features(method, task):
    texts, labels, options = task_examples(task, 900)
    model = train(
        texts, labels, MIXED if method == "mixed" else KERNEL, method=method, landmarks=5, **options
    )
    held = set(model.listed_kernel.read(model.support).features().keys.tolist())
    for table in rows_of(model.weights):
        assert set(sorted(table, key=table.get)[-100:]) <= held
        assert set(sorted(table, key=lambda key: abs(table[key]))[-100:]) <= held
    assert len(model.support) < 300
    assert model.support_labels == tuple(labels[texts.index(kept.text)] for kept in model.support)
    assert np.count_nonzero(model.coefficients.any(axis=1)) == (5 if method == "mixed" else 0)


@pytest.mark.parametrize("method", ["matrix", "linear", "nystrom", "screened"])
class TestEveryMethod:
    def test_gives_the_same_model_again_on_any_threads(self, method):
        first, second = (
            train(*sentences(60), KERNEL, method=method, landmarks=20, workers=n) for n in (1, 2)
        )
        np.testing.assert_array_equal(first.scores(NEW), second.scores(NEW))

    def test_copes_with_empty_repeated_and_contradicting_inputs(self, method):
        model = train(["", "a b", "a b", "a b", "c", "c", ""], list("xxxyyyy"), method=method)
        assert [prediction.label for prediction in model.classify(["a b", "c"])] == ["x", "y"]

    def test_gives_the_commonest_class_when_all_inputs_are_empty(self, method):
        assert train([""] * 5, list("xyyyz"), method=method).classify(["a"])[0].label == "y"

    def test_names_the_input_that_the_kernel_cannot_read(self, method):
        texts, labels = sentences(200)
        texts[101] = {"vector": [1]}
        with pytest.raises(InputError) as caught:
            train(texts, labels, method=method, landmarks=20)
        assert caught.value.location == ("inputs", 101)

    def test_refuses_values_that_are_too_large(self, method):
        with pytest.raises(LimitError, match="normalize"):
            train(vectors([[1e25], [-1e25]]), [0, 1], {"type": "linear", "normalize": False}, method=method)

    def test_refuses_a_vector_of_another_length(self, method):
        model = train(vectors([[1, 0], [0, 1]]), [0, 1], "linear", method=method)
        with pytest.raises(InputError, match="3 numbers"):
            model.classify(vectors([[1, 0, 0]]))

    def test_can_be_stopped(self, method):
        def watch(step, done, total):
            if step == "training":
                raise KeyboardInterrupt

        with running(watch=watch), pytest.raises(KeyboardInterrupt):
            train(*sentences(30), method=method)


def test_a_kernel_that_is_not_positive_definite_still_projects():
    points = np.random.default_rng(0).normal(size=(80, 3))
    model = train(vectors(points), (points[:, 0] > 0).astype(int), "sigmoid", method="nystrom", C=0.1)
    assert np.mean(model.scores(vectors(points)).argmax(axis=1) == (points[:, 0] > 0)) > 0.8


def test_a_linear_solver_that_stops_short_says_so(monkeypatch):
    monkeypatch.setattr(linear, "MOST_PASSES", 1)
    with pytest.warns(UserWarning, match="lower C"):
        train(*sentences(30), method="linear")


def test_labels_come_back_as_given():
    assert train(["a", "b"], np.array([7, -3])).classes == (-3, 7)
    composed, decomposed = "caf\u00e9", "cafe\u0301"
    assert train(["a", "b", "c"], [decomposed, "tea", composed]).classes == (decomposed, "tea")


@pytest.mark.parametrize(
    ("changes", "location", "words"),
    [
        ({"labels": ["x", "x", "x"]}, ("labels",), "two classes"),
        ({"labels": ["x", "y"]}, ("labels",), "2 labels for 3"),
        ({"labels": []}, ("labels",), "no examples"),
        ({"labels": "xyz"}, ("labels",), "a list"),
        ({"labels": ["x", 1, "y"]}, ("labels", 1), "all strings"),
        ({"labels": [0, 1, True]}, ("labels", 2), "True"),
        ({"labels": [0.5, 1, 2]}, ("labels", 0), "regression"),
        ({"labels": [0, 1, 2**63]}, ("labels", 2), "64-bit"),
        ({"labels": ["x", None, "y"]}, ("labels", 1), "None"),
        ({"labels": ["x", "y", "\ud800"]}, ("labels", 2), "strings"),
        ({"labels": [1, math.nan, 2], "task": "regression"}, ("labels", 1), "nan"),
        ({"labels": [1, 10**400, 2], "task": "regression"}, ("labels", 1), "below"),
        ({"task": "regression"}, ("labels", 0), "a number"),
        ({"task": "sorting"}, ("task",), "choose from"),
        ({"labels": [1, 0, 1], "task": "ranking", "groups": [1, None, 1]}, ("groups", 1), "has none"),
        ({"labels": [1, 0, 1], "task": "ranking", "groups": [1, 2, 1]}, ("labels",), "no preference"),
        ({"groups": [1]}, ("groups",), "1 groups for 3"),
        ({"C": 0}, ("C",), "such as 10"),
        ({"C": math.nan}, ("C",), "nan"),
        ({"epsilon": -1}, ("epsilon",), "not negative"),
        ({"class_weight": {"q": 2}}, ("class_weight", "q"), "'x', 'y', 'z'"),
        ({"class_weight": {"x": 0}}, ("class_weight", "x"), "the weight is 0"),
        ({"class_weight": "even"}, ("class_weight",), "balanced"),
        ({"labels": [1, 2, 3], "task": "regression", "class_weight": "balanced"}, ("class_weight",), "leave"),
        ({"labels": [1, 2, 3], "task": "regression", "probabilities": True}, ("probabilities",), "leave"),
        ({"labels": [1, 2, 3], "task": "regression", "method": "screened"}, ("method",), "classification"),
        ({"method": "fast"}, ("method",), "nystrom"),
        ({"method": "linear", "kernel": MIXED}, ("method",), "listed"),
        ({"memory": "much"}, ("memory",), "4GB"),
        ({"memory": 4}, ("memory",), "4GB"),
        ({"memory": math.inf}, ("memory",), "4GB"),
        ({"landmarks": 0}, ("landmarks",), "from 1"),
    ],
)
def test_bad_arguments_are_named(changes, location, words):
    with pytest.raises(InputError, match=words) as caught:
        train(**{"inputs": ["a", "b", "c"], "labels": ["x", "y", "z"], **changes})
    assert caught.value.location == location
