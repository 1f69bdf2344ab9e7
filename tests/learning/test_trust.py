"""Several labels, no label, the few best, and a model's own account of its quality."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from hdag_core import InputError, Model, evaluate, train
from tests.support.command import hdag, refusal
from tests.support.examples import sentences

TOPICS = ["rain", "wind", "snow"]


def weather(count, seed=0):
    draw = np.random.default_rng(seed)
    labels = [[topic for topic in TOPICS if draw.random() < 0.4] for _ in range(count)]
    return [" ".join([*own, f"w{draw.integers(9)}", "today"]) for own in labels], labels


@pytest.mark.parametrize("method", ["matrix", "linear", "nystrom"])
def test_several_labels_are_learned_and_saved(method, tmp_path):
    train(*weather(120), "bag", task="multilabel", method=method).save(tmp_path / "m")
    both, none = Model.load(tmp_path / "m").classify(["snow rain w1 today", "w2 today"])
    assert sorted(both.labels) == ["rain", "snow"] and both.label == both.labels[0]
    assert none.labels == [] and none.label is None


def test_their_f1_is_that_of_scikit_learn():
    model, (texts, labels) = train(*weather(60), "bag", task="multilabel"), weather(50, seed=1)
    labels[:10] = labels[10:20]
    result, flags = evaluate(texts, labels, model=model), MultiLabelBinarizer().fit(labels).transform
    called = [found.labels for found in model.classify(texts)]
    for average in "macro", "micro":
        assert result.metrics[f"{average}_f1"] == pytest.approx(
            f1_score(flags(labels), flags(called), average=average)
        )
    assert (
        {e.index for e in result.errors}
        == {i for i in range(50) if set(called[i]) != set(labels[i])}
        != set()
    )


def test_a_label_that_is_no_list_is_refused():
    with pytest.raises(InputError) as caught:
        train(["a", "b"], [["x"], "y"], task="multilabel")
    assert caught.value.location == ("labels", 1)


def test_no_label_below_min_score_and_the_best_in_order():
    model = train(*sentences(60))
    sure, unsure = model.classify(["who whom", "zebra"], min_score=0.2, top_k=2)
    assert (sure.label, unsure.label) == ("person", None)
    assert [best.score for best in unsure.top] == sorted(unsure.scores.values(), reverse=True)[:2]


def test_the_stored_quality_is_that_of_the_folds():
    texts, labels = sentences(300)
    quality, result = train(texts, labels, folds=4).training["quality"], evaluate(texts, labels, folds=4)
    assert quality["accuracy"] == pytest.approx(result.metrics["accuracy"]) and quality["min_scores"]
    for row in quality["min_scores"]:
        answered = result.scores.max(axis=1) >= row["min_score"]
        expected = answered.mean(), result.samples["accuracy"][answered].mean()
        assert (row["answered"], row["accuracy"]) == pytest.approx(expected, abs=1e-3)
        assert row["at_least"] <= row["accuracy"]


def test_the_commands_find_a_wrong_label_and_keep_my_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(f"r{n}", f"{cue} w{n % 7}", cue, n) for n, cue in enumerate(["who", "where"] * 20)]
    rows[6] = "r6", "who w1", "where", 6
    with Path("d.csv").open("w") as file:
        csv.writer(file).writerows([("id", "text", "label", "Score"), *rows])

    def table(name):
        with Path(name).open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    hdag("evaluate", "d.csv", "-C", "1", "--errors", "errors.csv")
    assert {"id": "r6", "line": "8", "label": "where", "predicted": "who"}.items() <= table("errors.csv")[
        0
    ].items()
    hdag("index", "d.csv", "-o", "d.collection")
    hdag("train", "d.collection", "--folds", "4", "-C", "1", "-o", "m")
    assert "accuracy" in hdag("inspect", "m").out
    assert json.loads(hdag("evaluate", "d.csv", "--model", "m", "--json").out)["accuracy"] == 39 / 40
    hdag("classify", "m", "d.csv", "--keep", "id,score", "--min-score", "9", "-o", "out.csv")
    first = table("out.csv")[0]
    assert (first["id"], first["input_Score"], first["label"], list(first)[-1]) == ("r0", "0", "", "score")
    assert "'id'" in refusal("classify", "m", "d.csv", "--keep", "date")


def test_several_labels_in_a_cell(tmp_path):
    lines = [f'{text},"{", ".join(own)}"' for text, own in zip(*weather(80), strict=True)]
    (data := tmp_path / "d.csv").write_text("\n".join(["text,label", *lines]))
    hdag("train", data, "-k", "bag", "--task", "multilabel", "--label-separator", ",", "-o", tmp_path / "m")
    assert Model.load(tmp_path / "m").classes == ("rain", "snow", "wind")
    assert "--label-separator" in hdag("evaluate", data, "--model", tmp_path / "m").err
