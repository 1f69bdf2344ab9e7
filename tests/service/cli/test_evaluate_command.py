"""`hdag evaluate`."""

import json
from xml.etree import ElementTree

import pytest

from hdag_core.learning.evaluation import evaluate
from tests.support.command import hdag, refusal
from tests.support.examples import sentences, task_examples

TEXTS, LABELS = sentences(60)
SMALL = '{"type": "hdag", "max_size": 1}'


def lines_file(path, inputs, labels, groups=None):
    rows = zip(inputs, labels, groups or [None] * len(labels), strict=True)
    path.write_text("".join(json.dumps({"input": i, "label": y, "group": g}) + "\n" for i, y, g in rows))
    return path


@pytest.fixture
def training(tmp_path):
    return lines_file(tmp_path / "train.jsonl", TEXTS, LABELS)


def test_json_has_the_librarys_figures_for_each_kernel(training):
    out = hdag(
        "evaluate", training, "--folds", 3, "--seed", 4, "-C", "0.1,10", "-k", "hdag", "-k", SMALL, "--json"
    ).out
    for line, (given, kernel) in zip(
        out.splitlines(), [("hdag", None), (SMALL, json.loads(SMALL))], strict=True
    ):
        expected = evaluate(TEXTS, LABELS, kernel, folds=3, seed=4, C=[0.1, 10]).to_json()
        assert json.loads(line) == {**expected, "kernel": given, "folds": 3, "seed": 4}
        assert 0.5 < expected["accuracy"] < 1


def test_a_test_table_meets_integer_labels_and_an_unseen_one_is_noted(tmp_path):
    training = lines_file(tmp_path / "train.jsonl", ["a", "b"], [1, 2])
    (test := tmp_path / "test.csv").write_text("text,label\na,1\nb,2\nb,2\nb,3\n")
    run = hdag("evaluate", training, "--test", test, "--json")
    assert json.loads(run.out)["accuracy"] == 0.75
    assert "not in the training file, and count as errors: 3" in run.err
    assert json.loads(hdag("evaluate", test, "--test", training, "--json").out)["accuracy"] == 1


@pytest.mark.parametrize(("task", "metric"), [("ranking", "map"), ("regression", "rmse")])
def test_the_table_shows_each_tasks_metrics(tmp_path, task, metric):
    texts, labels, options = task_examples(task, 50)
    path = lines_file(tmp_path / "data.jsonl", texts, labels, options.get("groups"))
    header, row = hdag("evaluate", path, "--task", task).out.splitlines()[2:4]
    expected = evaluate(texts, labels, **options).metrics[metric]
    assert row.split()[header.split().index(metric)] == f"{expected:.4f}"


def test_labels_stay_text_in_the_picture_and_on_the_terminal(tmp_path):
    odd = {"person": "$x^2$ \\frac{", "place": "<script>&", "time": "\x1b[2J"}
    path = lines_file(tmp_path / "odd.jsonl", TEXTS, [odd[label] for label in LABELS])
    assert "\x1b" not in hdag("evaluate", path, "--plot", tmp_path / "confusion.svg").out
    shown = {element.text for element in ElementTree.parse(tmp_path / "confusion.svg").iter()}
    counts = evaluate(TEXTS, LABELS).confusion.diagonal()
    assert shown >= {odd["person"], odd["place"], *map(str, counts)}


def test_a_bad_example_is_named_by_its_own_file_and_line(training, tmp_path):
    bad = lines_file(tmp_path / "bad.jsonl", ["a", "b", {"vector": [1]}], ["time", "place", "time"])
    assert "bad.jsonl, line 3" in refusal("evaluate", training, "--test", bad)
    assert "bad.jsonl, line 3" in refusal("evaluate", bad, "--test", training)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-C", "ten"], "give numbers"),
        (["--folds", 61], "61 folds for 60 examples"),
        (["--choose-by", "luck"], "macro_f1"),
        (["--plot", "picture.txt"], ".png"),
        (["--plot", "picture.png", "--task", "ranking"], "no classes"),
    ],
)
def test_bad_options_are_refused(training, arguments, words):
    assert words in refusal("evaluate", training, *arguments)


def test_a_kernel_that_cannot_read_the_data_is_refused_before_any_is_measured(training):
    # Measuring the first kernel would fail too, on the number of folds.
    said = refusal("evaluate", training, "-k", "bag", "-k", "ptk", "--folds", 1000)
    assert "train.jsonl, line 1: the ptk kernel reads trees" in said
