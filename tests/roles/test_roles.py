"""The PropBank reader, the role labeller and `hdag roles`."""

import gzip
import itertools
import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdag_core import InputError, Model
from hdag_core.formats.reading import read_examples
from hdag_core.roles.annotations import read_annotations
from hdag_core.roles.labeller import RoleLabeller, choose, train_reranker
from hdag_core.roles.readings import HIGHEST_COST, MOST_READINGS, Reading, cheapest
from hdag_core.roles.scoring import argument_scores
from hdag_core.structures.proposition import Argument, Proposition
from tests.support.command import hdag, refusal
from tests.support.language import needs_english  # noqa: F401
from tests.support.outside import ROOT, shared

SENTENCES = ROOT / "examples" / "roles.jsonl"
TREE = "(S (NP (PRP She)) (VP (VBZ has) (VP (VBN sold) (NP (DT the) (NN boat)) (PP (TO to) (NP (NNP Ann))))))"
FOUND = [[0, 1, "ARG0"], [3, 5, "ARG1"], [5, 7, "ARG2"]]


def sentence(*args, **changes):
    return json.dumps({"tree": TREE, "props": [{"predicate": 2, "args": args}]} | changes) + "\n"


FAULTY = (
    sentence(*FOUND, id="good")
    + sentence(FOUND[0], [3, 9, "ARG1"], [4, 6, "ARG2"])
    + sentence([5, 7, "ARG2"], [6, 7, "ARG1"], FOUND[1])
    + sentence(tokens=["too", "few"])
    + "{broken\n"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("roles") / "labeller"
    hdag("roles", "train", SENTENCES, "-o", made)
    return made


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_argument_is_an_example_whose_input_hides_the_roles():
    examples = read_examples(gzip.compress(sentence(*FOUND, id="s1").encode()), "classification")
    assert [(e.label, e.group, e.line) for e in examples] == [(role, "s1", 1) for *_, role in FOUND]
    spans = [argument[:2] for argument in FOUND]
    assert [e.input for e in examples] == [Proposition.of(TREE, 2, spans, target) for target in range(3)]


@pytest.mark.parametrize("command", [("roles", "train"), ("train", "--kernel", "roles")])
def test_a_file_run_counts_its_faults_and_goes_on_only_when_asked(command):
    Path("faulty.jsonl").write_text(FAULTY)
    message = refusal(*command, "faulty.jsonl", "-o", "out")
    assert "faulty.jsonl, line 2: /props/0/args/1: the span [3, 9) lies outside the sentence" in message
    assert "6 of 11" in message
    assert not Path("out").exists()
    report = hdag(*command, "faulty.jsonl", "-o", "out", "--skip-invalid").err
    for cause in ("left out 6", "outside the sentence", "no constituent", "overlaps", "2 tokens", "not JSON"):
        assert cause in report
    assert Path("out").exists()


def test_an_unusable_argument_counts_as_missed():
    truth = read_annotations(FAULTY.encode(), on_invalid=lambda faults: None)[:2]
    found = [
        [Argument(0, 1, "ARG0"), Argument(3, 5, "ARG2")],
        [Argument(0, 1, "ARG0"), Argument(1, 2, "ARG1")],
    ]
    assert argument_scores(truth, found) == {"precision": 2 / 4, "recall": 2 / 6, "f1": 4 / 10}
    assert argument_scores(truth, found, labelled=False)["recall"] == 3 / 6


costs = st.lists(st.integers(0, 12).map(lambda eighths: eighths / 8), max_size=3)


@given(st.lists(costs, max_size=5))
def test_the_search_finds_the_cheapest_readings(candidates):
    choices = [
        [(0.0, None), *((cost, Argument(at, at + 1, str(role))) for role, cost in enumerate(own))]
        for at, own in enumerate(candidates)
    ]
    every = {
        tuple(argument for _, argument in chosen if argument): sum(cost for cost, _ in chosen)
        for chosen in itertools.product(*choices)
    }
    found = cheapest(choices)
    assert [reading.cost for reading in found] == [c for c in sorted(every.values()) if c <= HIGHEST_COST][
        :MOST_READINGS
    ]
    assert all(every[reading.arguments] == reading.cost for reading in found)


def test_the_reranker_learns_that_a_role_does_not_come_twice():
    def readings(truth):
        first, second, *rest = truth.arguments
        doubled = (first, second._replace(role=first.role), *rest)
        return [Reading(0.0, doubled), Reading(0.1, truth.arguments)]

    known = [annotation.proposition.proposition for annotation in read_annotations(SENTENCES)]
    reranker = train_reranker([(truth, readings(truth)) for truth in known], "role-reranking")
    new = Proposition.of(TREE, 2, FOUND).proposition
    assert choose(reranker, [new], [readings(new)])[0].arguments == new.arguments
    assert choose(None, [new], [readings(new)])[0].arguments != new.arguments


@pytest.mark.parametrize("predicate", ["2", "sold"])
def test_one_command_labels_a_new_tree(folder, predicate):
    command = ("roles", "label", folder, "--tree", TREE, "--predicate", predicate)
    assert hdag(*command).out == "ARG0\t0\t1\tShe\nARG1\t3\t5\tthe boat\nARG2\t5\t7\tto Ann\n"
    expected = {"proposition": {"tree": TREE, "predicate": 2, "arguments": FOUND}}
    assert json.loads(hdag(*command, "--json").out) == expected


def test_a_file_comes_back_in_its_own_layout(folder):
    Path("new.jsonl").write_text(sentence([4, 6, "ignored"], id="a") + sentence(props=[{"predicate": 2}] * 2))
    labelled = hdag("roles", "label", folder, "new.jsonl").out
    prop = {"predicate": 2, "args": FOUND}
    assert list(map(json.loads, labelled.splitlines())) == [
        {"id": "a", "tree": TREE, "props": [prop]},
        {"id": 2, "tree": TREE, "props": [prop, prop]},
    ]
    Path("wrong.jsonl").write_text(labelled.replace("ARG2", "ARG3"))
    scores = json.loads(hdag("roles", "evaluate", folder, "wrong.jsonl", "--json").out)
    assert (scores["boundaries"]["f1"], scores["roles"]["f1"]) == (1, pytest.approx(2 / 3))


def test_a_predicate_without_candidates_has_no_arguments(folder):
    run = hdag("roles", "label", folder, "--tree", "(S (VB Go) (. !))", "--predicate", "0")
    assert (run.out, run.err) == ("", "hdag: found no arguments\n")


def test_the_parts_are_ordinary_models(folder):
    target = Proposition.of(TREE, 2, [argument[:2] for argument in FOUND], 2)
    assert Model.load(folder / "roles.hdag").classify([target])[0].label == "ARG2"
    assert Model.load(folder / "reranker.hdag").task == "ranking"


def test_saving_leaves_no_earlier_reranker_behind(folder):
    labeller = RoleLabeller.load(folder)
    labeller.save("copy")
    replace(labeller, reranker=None).save("copy")
    assert RoleLabeller.load("copy").reranker is None


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--tree", TREE], "give either FILE, or both --tree and --predicate"),
        (["--tree", TREE, "--predicate", "7"], "--predicate: the predicate is token 7, and the tree has 7"),
        (["--tree", TREE, "--predicate", "sell"], "'sell' is no token of the tree"),
        (["--tree", "(S (V go) (V go))", "--predicate", "go"], "'go' is the tokens [0, 1]"),
        (
            ["--tree", "(S (V go)", "--predicate", "go"],
            "--tree: line 1, column 1: this bracket is never closed",
        ),
    ],
)
def test_label_names_what_is_wrong(folder, arguments, says):
    assert says in refusal("roles", "label", folder, *arguments)


@pytest.mark.parametrize(
    ("content", "options", "says"),
    [
        (sentence([0, 1]), [], "line 1: /props/0/args: an argument has no role"),
        (sentence(FOUND[0]), [], "fewer than two roles"),
        ('{"input": "a", "label": "b"}', [], "expected a sentence with its propositions"),
        (sentence(props=[{"predicate": 9}]), [], "/props/0/predicate: the predicate is token 9"),
        (sentence(*FOUND), ["--role-kernel", "sst"], "the sst kernel reads trees"),
    ],
)
def test_train_names_what_is_wrong(content, options, says):
    Path("data.jsonl").write_text(content)
    assert says in refusal("roles", "train", "data.jsonl", "-o", "out", *options)


def test_a_folder_without_models_is_named():
    with pytest.raises(InputError, match=r"there is no boundaries\.hdag"):
        RoleLabeller.load(".")


def test_the_public_data_is_read_whole_and_learned():
    dev = read_annotations(shared("data/propbank-ewt/dev.jsonl.gz"), on_invalid=lambda faults: None)
    unusable = sum(len(annotation.unusable) for annotation in dev)
    assert (sum(len(a.proposition.proposition.arguments) for a in dev) + unusable, unusable) == (9506, 22)
    labeller = RoleLabeller.train([annotation.proposition for annotation in dev[:3000:10]])
    found = labeller.label([annotation.proposition for annotation in dev[3000::10]])
    assert argument_scores(dev[3000::10], [one.proposition.arguments for one in found])["f1"] > 0.5
