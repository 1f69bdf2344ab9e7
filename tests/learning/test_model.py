"""What a model answers: classes, probabilities and rankings."""

import pickle

import numpy as np
import pytest

from hdag_core import InputError, LimitError, train
from hdag_core.engine.hdag import batch as hdag_batch
from hdag_core.learning import model as model_module
from tests.support.examples import sentences, vectors

ANSWER = {"type": "hdag", "view": "answer"}
CANDIDATES = ["bad luck", "good news", "bad luck", "good good"]


def pair_model(right, wrong, **options):
    answers = ["good day", "bad day", "good night", "bad night"]
    pairs = [{"views": {"question": "well?", "answer": answer}} for answer in answers]
    return train(pairs, [right, wrong] * 2, ANSWER, groups=[0, 0, 1, 1], **options)


def test_the_label_has_the_top_score():
    predictions = train(*sentences(60)).classify(sentences(30, seed=1)[0])
    assert all(p.label == max(p.scores, key=p.scores.get) and p.probabilities is None for p in predictions)
    assert len({p.label for p in predictions}) == 3


@pytest.mark.parametrize("method", ["matrix", "linear"])
def test_many_inputs_are_scored_in_pieces(monkeypatch, method):
    model, texts = train(*sentences(30), method=method), sentences(10, seed=1)[0]
    whole = model.scores(texts)
    monkeypatch.setattr(model_module, "INPUTS_AT_ONCE", 3)
    np.testing.assert_allclose(model.scores(texts), whole, atol=1e-12)
    assert model.classify([]) == []
    with pytest.raises(InputError) as caught:
        model.scores([*texts, {"vector": [1]}])
    assert caught.value.location == ("inputs", 10)


def test_a_weight_table_lists_few_inputs_at_a_time_and_names_one_that_is_too_large(monkeypatch):
    monkeypatch.setattr("hdag_core.learning.methods.learners.entries_as_large_as", lambda *_: np.inf)
    model, texts = train(*sentences(30), method="linear"), sentences(40, seed=1)[0]
    whole = model.scores(texts)
    monkeypatch.setattr(hdag_batch, "MOST_FEATURES", 200)
    monkeypatch.setattr(hdag_batch, "MOST_FEATURES_A_GRAPH", 1)
    np.testing.assert_allclose(model.scores(texts), whole, atol=1e-12)
    with pytest.raises(LimitError, match="or split it") as caught:
        model.scores([*texts, " ".join(texts)])
    assert caught.value.location == ("inputs", 40)


@pytest.mark.parametrize("method", ["matrix", "linear"])
def test_a_model_that_has_been_used_can_be_pickled(method):
    model = train(*sentences(30), method=method, probabilities=True)
    predictions = model.classify(CANDIDATES)
    assert pickle.loads(pickle.dumps(model)).classify(CANDIDATES) == predictions


def test_a_model_refuses_another_tasks_question():
    with pytest.raises(InputError, match="ask it to classify"):
        train(["a", "b"], [0, 1]).predict(["a"])
    with pytest.raises(InputError, match="ask it to predict"):
        train(["a", "b"], [0, 1], task="regression").classify(["a"])


@pytest.mark.parametrize(
    ("right", "wrong", "task"),
    [
        (1, 0, "ranking"),
        (1, 0, "regression"),
        (1, -1, "classification"),
        ("+1", "-1", "classification"),
        ("10", "9", "classification"),
        ("Correct", "wrong", "classification"),
    ],
)
def test_rank_puts_right_answers_first_and_keeps_ties_in_order(right, wrong, task):
    ranking = pair_model(right, wrong, task=task).rank("well?", CANDIDATES)
    assert [ranked.index for ranked in ranking] == [3, 1, 0, 2]
    assert ranking[0].score > ranking[1].score > ranking[2].score == ranking[3].score


def test_rank_asks_which_class_is_right_where_that_is_not_plain():
    model = pair_model("apt", "off")
    with pytest.raises(InputError, match="'apt', 'off'"):
        model.rank("well?", CANDIDATES)
    assert [model.rank("well?", CANDIDATES, label)[0].index for label in ("apt", "off")] == [3, 0]


def test_rank_without_a_query_scores_the_candidates_alone():
    model = train(["good day", "bad day"], [1, 0], task="ranking", groups=["q", "q"])
    scores = model.predict(CANDIDATES)
    assert [ranked.score for ranked in model.rank(None, CANDIDATES)] == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    ("query", "candidates", "location"),
    [(5, ["a"], ("query",)), ("q", ["a", {"vector": [1]}], ("candidates", 1))],
)
def test_rank_names_a_bad_input(query, candidates, location):
    with pytest.raises(InputError) as caught:
        pair_model(1, 0).rank(query, candidates)
    assert caught.value.location == location


@pytest.mark.parametrize("method", ["matrix", "linear", "nystrom"])
@pytest.mark.parametrize(("priors", "class_weight"), [([0.34, 0.33, 0.33], None), ([0.85, 0.15], "balanced")])
def test_probabilities_are_close_to_the_true_ones(method, priors, class_weight):
    draw = np.random.default_rng(0)
    labels, centres = draw.choice(len(priors), 900, p=priors), 1.3 * np.eye(len(priors))
    points = centres[labels] + draw.normal(size=(900, len(priors)))
    true = priors * np.exp(-((points[600:, None] - centres) ** 2).sum(axis=2) / 2)
    options = {
        "C": 0.1,
        "class_weight": class_weight,
        "method": method,
        "landmarks": 10,
        "probabilities": True,
    }
    model = train(vectors(points[:600]), labels[:600], {"type": "linear", "normalize": False}, **options)
    found = np.array([list(p.probabilities.values()) for p in model.classify(vectors(points[600:]))])
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert np.abs(found - true / true.sum(axis=1, keepdims=True)).mean() < 0.045


def test_probabilities_know_when_nothing_was_learned():
    texts = sentences(200)[0]
    model = train(texts, np.random.default_rng(0).permutation([0, 1] * 100), probabilities=True)
    assert all(max(p.scores.values()) > 0.9 for p in model.classify(texts))
    assert all(max(p.probabilities.values()) < 0.7 for p in model.classify(texts))


def test_probabilities_change_no_score_and_work_on_two_examples():
    plain, calibrated = (
        train(["a", "b"], ["x", "y"], probabilities=p).classify(["a"])[0] for p in (False, True)
    )
    assert plain.scores == calibrated.scores
    assert calibrated.probabilities["x"] > calibrated.probabilities["y"]
