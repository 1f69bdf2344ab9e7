"""The kernel `auto`, and the mappings that it brought."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdag_core import (
    HDAGWarning,
    InputError,
    Model,
    evaluate,
    explain,
    kernel_from_spec,
    read_examples,
    train,
)
from hdag_core.errors import ResourceError
from hdag_core.learning.auto import weighing
from hdag_core.learning.auto.candidates import candidates
from hdag_core.mappings.base import apply_all
from hdag_core.runtime import noting, running
from hdag_core.structures.inputs import parse_inputs
from tests.support.examples import sentences, task_examples, vectors
from tests.support.language import needs_english, needs_mini_lm  # noqa: F401
from tests.support.outside import ROOT

TEXTS = st.lists(st.text("abA é😀\n", max_size=12), min_size=1, max_size=4)


@pytest.fixture
def no_extras(monkeypatch):
    def lacking(*_, **__):
        raise ResourceError("it is not installed; run: pip install something")

    for mapping in kernel_from_spec(
        {"type": "linear", "map": ["embedding", "words-in-context", "hdag", "dependency-dag"]}
    ).map:
        monkeypatch.setattr(type(mapping), "apply", lacking)


def mapped(texts, **mapping):
    return apply_all(kernel_from_spec({"type": "linear", "map": mapping}).map, parse_inputs(texts))


def tried(model):
    return {term["name"]: term for term in model.training["auto"]["tried"]}


@given(TEXTS, st.integers(1, 3), st.integers(0, 3), st.booleans(), st.sampled_from(["characters", "words"]))
def test_runs_are_counted_as_defined(texts, shortest, more, log_counts, unit):
    options = {"type": unit, "min_length": shortest, "max_length": shortest + more, "log_counts": log_counts}
    counts = []
    for text in parse_inputs(texts):
        units, glue = (text.words(), " ") if unit == "words" else (" ".join(text.text.lower().split()), "")
        runs = Counter(
            glue.join(units[at : at + length])
            for length in range(shortest, shortest + more + 1)
            for at in range(len(units) - length + 1)
        )
        counts.append({run: 1 + math.log(count) if log_counts else count for run, count in runs.items()})
    assert [row.to_json()["vector"] for row in mapped(texts, **options)] == [
        pytest.approx(own) for own in counts
    ]
    for weighing_ in [], ["tfidf"]:
        fast = kernel_from_spec({"type": "linear", "map": [options, *weighing_]}).fit(texts)
        plain = [{"vector": own} for own in counts]
        slow = kernel_from_spec({"type": "linear", "map": weighing_}).fit(plain)
        np.testing.assert_allclose(fast.gram(texts), slow.gram(plain), atol=1e-12)


def test_word_vectors_meet_as_their_named_features_do(english, mini_lm):
    texts = ["Who wrote it?", "Who sold the old bank?", "", "The bank of the river"]
    plain = [row.to_json() for row in mapped(texts, type="words-in-context")]
    fast, slow = (kernel_from_spec({"type": "linear", "map": maps}) for maps in ("words-in-context", []))
    np.testing.assert_allclose(fast.gram(texts), slow.gram(plain), atol=1e-6)
    np.testing.assert_allclose(fast.gram(texts[:1], texts[1:]), slow.gram(plain[:1], plain[1:]), atol=1e-6)


def test_held_out_scores_and_their_slopes_equal_those_of_training_again():
    draw = np.random.default_rng(0)
    points, aims, pulls = draw.normal(size=(9, 4)), draw.normal(size=(9, 2)), draw.normal(size=(9, 2))
    grams = [(part @ part.T).astype(np.float32) for part in (points[:, :2], points[:, 2:])]
    groups = [np.array(group) for group in ([0, 4], [1], [2, 3, 5], [6], [7, 8])]

    def held_out(weights):
        total, mean, scores = (
            1 + np.tensordot(weights, np.array(grams, float), 1),
            aims.mean(axis=0),
            aims.copy(),
        )
        for held in groups:
            rest = np.setdiff1d(range(9), held)
            known = total[np.ix_(rest, rest)] + 0.5 * np.eye(len(rest))
            scores[held] = mean + total[np.ix_(held, rest)] @ np.linalg.solve(known, aims[rest] - mean)
        return scores

    weights = np.array([0.3, 0.7])
    ridge = weighing.Ridge(grams, weights, 0.5, aims, groups)
    np.testing.assert_allclose(ridge.held_out, held_out(weights), atol=1e-4)
    for gram, step in zip(grams, 1e-6 * np.eye(2), strict=True):
        slope = np.vdot(pulls, held_out(weights + step) - held_out(weights - step)) / 2e-6
        assert np.vdot(ridge.slopes(pulls), gram) == pytest.approx(slope, rel=1e-2)


def test_it_weighs_the_view_that_tells_the_class_and_stores_a_plain_sum(tmp_path):
    points = np.random.default_rng(0).normal(size=(200, 2, 8))
    inputs = [{"views": dict(zip(("noise", "cue"), vectors(pair), strict=True))} for pair in points]
    labels = (points[:, 1].sum(axis=1) > 0) * 1
    model = train(inputs, labels, "auto")
    weight = {
        view: sum(t["weight"] for name, t in tried(model).items() if name.startswith(view))
        for view in ("noise", "cue")
    }
    assert weight["cue"] > 2 * weight["noise"] and model.training["quality"]["accuracy"] > 0.9
    model.save(tmp_path / "m")
    loaded = Model.load(tmp_path / "m")
    assert loaded.kernel.type == "sum" and loaded.training == model.training
    np.testing.assert_array_equal(
        loaded.scores(inputs[:3]), train(inputs, labels, "auto", workers=1).scores(inputs[:3])
    )


@pytest.mark.parametrize("task", ["classification", "regression", "ranking"])
def test_without_extras_it_uses_words_and_characters_and_says_what_to_install(no_extras, task):
    texts, labels, options = task_examples(task, 60)
    with noting() as notes:
        model = train([f"the {text} of it" for text in texts], labels, "auto", **options)
    assert list(tried(model)) == ["words and pairs", "characters", "words in order"]
    assert all("pip install" in left["reason"] for left in model.training["auto"]["left_out"])
    assert any("pip install" in note for note in notes) and "quality" in model.training


def test_a_given_c_is_kept(no_extras):
    with noting():
        assert (
            train(*sentences(30), "auto", C=10).training["C"]
            == 10
            != train(*sentences(30), "auto").training["C"]
        )


def test_the_choice_is_made_without_the_examples_that_it_is_measured_on(no_extras, monkeypatch):
    from hdag_core.learning.auto import trainer

    sizes = []
    monkeypatch.setattr(
        trainer, "weigh", lambda grams, goal: sizes.append(len(goal)) or weighing.weigh(grams, goal)
    )
    with noting():
        assert evaluate(*sentences(60), "auto", folds=3).metrics["accuracy"] > 0.7
    assert sizes == [40, 40, 40]


def test_a_large_set_is_sampled_and_stays_within_its_memory(no_extras):
    costs = []
    with noting(), running(admit=costs.append):
        model = train(*sentences(900), "auto", memory="5MB")
    assert model.training["auto"]["examples"] < 900 and model.training["method"] == "linear"
    assert max(cost.memory for cost in costs) < 5e6 and model.training["quality"]["accuracy"] > 0.8


@pytest.mark.parametrize(
    ("file", "candidate"),
    [
        ("questions.csv", "word vectors in context"),
        ("relations.csv", "span vectors"),
        ("answers.csv", "linked graphs"),
        ("molecules.jsonl", "shortest paths"),
        ("transitive.dat", "ptk"),
    ],
)
def test_each_kind_of_input_has_its_candidates(english, mini_lm, file, candidate):
    examples = read_examples(ROOT / "examples" / file, "classification", kernel="auto")
    inputs, labels = [e.input for e in examples], [e.label for e in examples]
    with noting():
        model = train(inputs, labels, "auto")
    assert any(candidate in name for name in tried(model))
    assert (
        np.mean([found.label == label for found, label in zip(model.classify(inputs), labels, strict=True)])
        > 0.85
    )


def test_vectors_that_no_line_separates():
    points = np.random.default_rng(0).normal(size=(150, 2)) * 100
    assert evaluate(vectors(points), (np.hypot(*points.T) > 110) * 1, "auto").metrics["accuracy"] > 0.9


@pytest.mark.parametrize(
    "texts", [["明日の天気を教えてください", "音楽を再生してください"], ["a b " * 900, "c d " * 900]]
)
def test_other_kernels_name_auto_for_text_that_does_not_suit_them(texts):
    with noting() as notes:
        train(
            [f"{text}{n}" for n in range(10) for text in texts],
            ["x", "y"] * 10,
            {"type": "hdag", "max_size": 2},
        )
    assert "`auto`" in notes[0]


def test_it_has_no_value_of_its_own():
    with pytest.raises(InputError, match="train"):
        kernel_from_spec("auto")("a", "b")


def test_an_explanation_of_text_without_spaces_names_a_kernel_that_reads_it():
    with pytest.warns(HDAGWarning, match="characters"):
        explain("東京の天気を教えて", "犬が好きです")


def test_small_targets_get_a_smaller_epsilon_or_a_note():
    inputs, labels = vectors([[n / 40, 1] for n in range(40)]), [n / 400 for n in range(40)]
    with noting() as notes:
        assert evaluate(inputs, labels, "auto", task="regression").metrics["r2"] > 0.9
        assert not notes
        train(inputs, labels, "auto", task="regression", epsilon=0.1)
    assert "lower epsilon" in notes[0]


@pytest.mark.parametrize(
    ("odd", "has_order"),
    [("a b " * 2000, True), ("see <e1> tag", True), ("a b " * 5001, False)],
    ids=["long", "marked", "too long"],
)
def test_one_odd_text_does_not_change_the_candidates_in_silence(odd, has_order):
    found = dict(candidates(parse_inputs([*sentences(120)[0], odd]), True))
    assert ("words in order" in found) == has_order != ("the kernels for sentences" in found)


def test_an_example_that_lacks_the_marks_of_the_others_can_be_skipped():
    rows, skipped = ["<e1>a</e1> <e2>b</e2>,x"] * 3 + ["<e1>a</e1> b,y", "<e1>a,y"], []
    content = "\n".join(["text,label", *rows]).encode()
    assert len(read_examples(content, kernel="auto", on_invalid=skipped.extend)) == 3
    assert [fault.line for fault in skipped] == [5, 6]
