import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from hdag_core import InputError, Model, ModelFileError, Vector
from hdag_core.formats.models import open_model
from hdag_core.formats.reading import read_examples
from hdag_core.formats.svmlight import learning
from hdag_core.formats.svmlight.data import BLANK, as_the_tool_reads, trees_of, vectors_of, write_example
from hdag_core.formats.svmlight.flags import kernel_of, parse_arguments
from hdag_core.runtime import running
from tests.support.command import hdag, refusal
from tests.support.outside import ROOT, shared

EXAMPLE = ROOT / "examples" / "transitive.dat"


def read(text):
    return read_examples(text.encode(), format="svmlight")


def reference(name):
    return shared(f"reference/svmlight-tk/{name}")


def runs():
    return json.loads(reference("manifest.json").read_text())


def predictions(data, model, folder):
    hdag("svm-classify", data, model, folder / "predictions")
    return np.loadtxt(folder / "predictions")


def test_the_tools_models_give_its_predictions(tmp_path):
    for run in runs():
        said = hdag("svm-classify", reference(run["test"]), reference(run["model"]), tmp_path / "out").out
        expected = np.loadtxt(reference(run["predictions"]))
        np.testing.assert_allclose(np.loadtxt(tmp_path / "out"), expected, 0, 1e-5, err_msg=run["name"])
        assert run["accuracy"] is None or f"Accuracy on test set: {run['accuracy']:.2f}%" in said


def test_training_gives_the_tools_matrix_cost_and_predictions(tmp_path):
    for run in runs():
        flags = run["flags"].split()
        first = [example.input for example in read_examples(reference(run["train"]))[:10]]
        gram = kernel_of(parse_arguments(flags)[0]).gram(first)
        np.testing.assert_allclose(gram, run["gram_first10_train"], 1e-5, 1e-6, err_msg=run["name"])
        said = hdag("svm-learn", *flags, reference(run["train"]), tmp_path / "model").out
        assert run["default_C_printed"] is None or f"C={run['default_C_printed']:.4f}" in said
        ours = predictions(reference(run["test"]), tmp_path / "model", tmp_path)
        np.testing.assert_allclose(
            ours, np.loadtxt(reference(run["predictions"])), 0, 2e-3, err_msg=run["name"]
        )


def as_the_tool_shows(example):
    trees, vectors = trees_of(example.input), vectors_of(example.input)
    shown = [f"y={example.label} trees={len(trees)} vecs={len(vectors)}"]
    for tree in trees:
        text, open_nodes = "", []
        for node, (label, parent) in enumerate(zip(tree.labels, tree.parents, strict=True)):
            while open_nodes and open_nodes[-1] != parent:
                text += ")"
                open_nodes.pop()
            text += (" (" if node and parent == node - 1 else "(") + label.replace(BLANK, " ").strip()
            open_nodes.append(node)
        shown.append(f"<{text}{')' * len(open_nodes)}>")
    shown += [
        "[" + "".join(f"{name}:{value:g}," for name, value in vector.items()) + "]" for vector in vectors
    ]
    return " ".join(shown)


# Lines that the tool rejects or misreads, each with a clean line that says what its writer meant.
MEANT = {
    "1 |BT| (S(NP(D a))(V c)) |ET|\n": "1 |BT| (S (NP (D a))(V c)) |ET|",
    "1 |BT| (S(A(a))(B(b))) |ET|\n": "1 |BT| (S (A a)(B b)) |ET|",
    "1 |BT| (A a (B b)) |ET|\n": "1 |BT| (A (a)(B b)) |ET|",
    "1 |BT| (A (B b) a (C c)) |ET|\n": "1 |BT| (A (B b)(a)(C c)) |ET|",
    "1 |BT| ((S (A a))) |ET|\n": "1 |BT| ( (S (A a))) |ET|",
    "1 |BT| (S\t(A a)) |ET|\n": "1 |BT| (S (A a)) |ET|",
    "1 |BT| (A a) |ET| 1:2|BV| 2:1 3:1|EV|\n": "1 |BT| (A a) |ET| 1:2 |BV| 2:1 3:1 |EV|",
    "1 |BT| (A a) |ET| 1:2 # note\n": "1 |BT| (A a) |ET| 1:2",
    "1 |BT| (A a) |ET| # note\n": "1 |BT| (A a) |ET|",
    "# note\n1 |BT| (A a) |ET|\n": "1 |BT| (A a) |ET|",
    "1 qid:3 1:2\n": "1 1:2",
    "1 3:1 1:2\n": "1 1:2 3:1",
    "1 |BT| (A a) |ET|\n\n1 |BT| (B b) |ET|\n": "1 |BT| (A a) |ET|\n1 |BT| (B b) |ET|",
}


def written(text):
    return [write_example(example.label, example.input) for example in read(text)]


@pytest.mark.parametrize("line", MEANT)
def test_lines_are_read_as_their_writer_meant(line):
    assert written(line) == written(MEANT[line])


def test_other_lines_are_read_as_the_tool_reads_them():
    for case in json.loads(reference("parser-behaviour.json").read_text())["cases"]:
        line, expected = case["input"], case["tk15"]
        if line in MEANT:
            continue
        if expected.startswith("REJECTED") or line.startswith("foo"):
            with pytest.raises(InputError, match=r"^line 1(, column \d+)?: "):
                as_the_tool_reads(read(line)[0])
        else:
            assert as_the_tool_shows(read(line)[0]) == expected
            assert as_the_tool_shows(read(written(line)[0])[0]) == expected


def test_a_leaf_of_several_words_and_an_empty_root_are_nodes():
    (tree,) = trees_of(read("1 |BT| ( (A a b c)) |ET|")[0].input)
    assert tree.labels == ["␣", "A", "a␣b␣c"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 |BT| (A a) |BT| ( (B b c) |ET|", "column 19: this bracket is never closed"),
        ("1 |BT| (A a)) |ET|", "column 13: this bracket closes nothing"),
        ("1 |BT| (A a)", "column 3: |BT| is never closed"),
        ("1 |BT| (A a) |EV|", "column 14: the marker |EV| cannot stand among the trees"),
        ("1 |bt| (A a) |BT| (B b) |ET|", "column 3: the marker |bt| cannot stand before the first |BT|"),
        (
            "1 |BT| (A a) |ET| |BT| (B b) |ET|",
            "column 19: expected index:value, |BV| or |EV|, and found '|BT|'",
        ),
        ("1 (A a)", "trees go between |BT| and |ET|"),
        ("1 1:nan", "column 5: the value is 'nan'"),
        ("1 1:1 01:2", "column 7: one vector has the feature 1 twice"),
        ("|BT| (A a) |ET|", "column 1: the target is ''"),
    ],
)
def test_faults_have_a_line_and_a_column(line, message):
    with pytest.raises(InputError, match=r"^line 2, ") as caught:
        read("1 1:1\n" + line)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-t 5 -x 1", "unknown flag '-x'"),
        ("-t 5 --fast", "unknown flag '--fast'"),
        ("-t 4", "-t is '4'; expected one of 0 (linear)"),
        ("-t 5 -F 4", "-F is '4'"),
        ("-t 5 -L high", "-L is 'high'"),
        ("-t 5 -c -1", "-c is '-1'"),
        ("-z p", "hdag train --task ranking"),
        ("-t 1 -r -1", "-r is -1"),
        ("-t 5 -z r -j 2", "leave it out under -z r"),
        ("-t 5 -W R", "transitive.dat, line 1: the view 'trees' has 1 members"),
    ],
)
def test_flags_are_refused_by_name_and_the_old_model_stays(flags, message, tmp_path):
    (tmp_path / "model").write_text("old")
    assert message in refusal("svm-learn", *flags.split(), EXAMPLE, tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("data", "flags", "message"),
    [
        ("1 |BT| (A a) |ET|\n-1 |BT| (B b) |ET|", "", "give -t 5 for trees"),
        ("1 1:1\n-1 2:1", "-t 5", "give -C V for vectors"),
        ("1 1:1\n0 2:1\n-1 3:1", "", "line 2: the target is 0"),
        ("1 1:1\n2 2:1", "", "at least two classes"),
    ],
)
def test_data_that_the_flags_cannot_learn_from(data, flags, message, tmp_path):
    (tmp_path / "data").write_text(data)
    assert message in refusal("svm-learn", *flags.split(), tmp_path / "data", tmp_path / "model")


def test_default_names_tuning_flags_and_silence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tuning = ["-e", "0.01", "-m", "500", "-q", "20", "-n", "10", "-h", "50", "-v", "0"]
    assert hdag("svm-learn", "-t", 5, "-c", 10, *tuning, EXAMPLE).out == ""
    assert "100.00% (8 correct, 0 incorrect, 8 total)" in hdag("svm-classify", EXAMPLE, "svm_model").out
    assert np.sign(np.loadtxt("svm_predictions")).tolist() == [1] * 4 + [-1] * 4


def test_differences_from_the_tool_are_said(tmp_path):
    assert "RBF is wrong" in hdag("svm-learn", "-t", 2, EXAMPLE, tmp_path / "model").err
    assert "RBF is wrong" in hdag("svm-classify", EXAMPLE, tmp_path / "model", tmp_path / "out").err
    assert "not the subtree kernel" in hdag("svm-learn", "-t", 5, "-D", 0, EXAMPLE, tmp_path / "model").err
    assert open_model((tmp_path / "model").read_bytes()).kernel.terms[0].type == "st"
    assert hdag("svm-learn", "-t", 5, EXAMPLE, tmp_path / "model").err == ""


def test_regression_without_a_bias_finds_the_flattest_line_in_the_tube(tmp_path):
    (tmp_path / "data").write_text("2 1:1\n4 1:2\n-3 2:1\n")
    hdag("svm-learn", "-z", "r", "-b", 0, "-w", 0.5, "-c", 100, tmp_path / "data", tmp_path / "model")
    found = predictions(tmp_path / "data", tmp_path / "model", tmp_path)
    np.testing.assert_allclose(found, [1.75, 3.5, -2.5], atol=1e-3)


@pytest.mark.parametrize("flags", ["-c 10 -j 2", "-c 10 -b 0", "-z r -c 10"])
def test_a_large_file_is_learned_in_parts_with_the_same_result(flags, monkeypatch):
    points = np.random.default_rng(0).normal(size=(300, 2))
    inputs = [Vector(vector={"1": x, "2": y}) for x, y in points.tolist()]
    targets = (points @ [1, 2] + 0.5).tolist()
    chosen = parse_arguments(flags.split())[0]
    whole = learning.learn(inputs, targets, chosen).as_model().scores(inputs)
    monkeypatch.setattr(learning, "EXAMPLES_AT_ONCE", 24)
    costs = []
    with running(admit=costs.append):
        in_parts = learning.learn(inputs, targets, chosen).as_model().scores(inputs)
    np.testing.assert_allclose(in_parts, whole, rtol=5e-3, atol=2e-2)
    assert max(cost.memory for cost in costs if cost.step == "holding the matrix") < 8 * 150**2


def test_the_tools_model_is_served_and_stored_as_ours(tmp_path):
    hdag("svm-learn", "-t", 5, "-C", "+", "-c", 10, EXAMPLE, tmp_path / "model")
    expected = predictions(EXAMPLE, tmp_path / "model", tmp_path)[0]
    open_model((tmp_path / "model").read_bytes()).save(tmp_path / "ours")
    tree = {"tree": "(S (NP (N Paul))(VP (V gives)(NP (D a)(N talk))))"}
    whole, dense, bare, listed = Model.load(tmp_path / "ours").classify(
        [
            {"views": {"trees": [tree], "vectors": [{"vector": {"1": 4}}]}},
            {"views": {"trees": tree, "vectors": {"vector": [4]}}},
            tree,
            {"views": {"trees": [tree]}},
        ]
    )
    assert whole.label == 1
    assert whole.scores == pytest.approx({-1: -expected, 1: expected}) == dense.scores
    assert bare.scores == pytest.approx(listed.scores)


def test_a_model_that_is_cut_short_is_refused(tmp_path):
    hdag("svm-learn", "-t", 5, "-C", "+", EXAMPLE, tmp_path / "model")
    content = (tmp_path / "model").read_bytes().rstrip()
    for length in range(len(content)):
        with pytest.raises(ModelFileError):
            open_model(content[:length])


def tool(program, *arguments):
    if "SVMLIGHT_TK_DIR" not in os.environ:
        pytest.skip("SVMLIGHT_TK_DIR does not name a built SVM-light-TK 1.5")
    command = [Path(os.environ["SVMLIGHT_TK_DIR"], program), *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, timeout=60)


def test_the_tool_reads_our_models(tmp_path):
    for run in runs():
        hdag("svm-learn", *run["flags"].split(), reference(run["train"]), tmp_path / "model")
        tool("svm_classify", reference(run["test"]), tmp_path / "model", tmp_path / "theirs")
        ours = predictions(reference(run["test"]), tmp_path / "model", tmp_path)
        np.testing.assert_allclose(np.loadtxt(tmp_path / "theirs"), ours, 0, 1e-5, err_msg=run["name"])


def test_the_tool_reads_our_odd_trees(tmp_path):
    data = tmp_path / "data"
    data.write_text(
        "1 |BT| ( (A a b c)) |BT| |BT| (B e\u0301) |ET| |BV| 2:1e-7 10:1 |EV|\n"
        "-1 |BT| (A (B b) a) |ET|\n-1 1:1\n1 |BT| () |BT| (A) |ET| |EV|\n"
    )
    hdag("svm-learn", "-t", 5, "-F", 3, "-C", "+", data, tmp_path / "model")
    tool("svm_classify", data, tmp_path / "model", tmp_path / "theirs")
    ours = predictions(data, tmp_path / "model", tmp_path)
    np.testing.assert_allclose(np.loadtxt(tmp_path / "theirs"), ours, 0, 1e-5)


@pytest.mark.parametrize(
    "flags",
    [
        "-t 0",
        "-t 1 -d 2 -s 0.5 -r 2",
        "-t 3 -s 0.1 -r 0 -c 1",
        "-t 5 -j 3",
        "-t 5 -j 0.5 -b 0",
        "-t 5 -C + -T 0.3",
        "-t 5 -z r -b 0 -c 1",
        "-t 5 -z r",
    ],
)
def test_flags_that_have_no_reference_run_agree_with_the_tool(flags, tmp_path):
    train, test = (reference(f"{'reg' if '-z r' in flags else 'cls'}.{part}") for part in ("train", "test"))
    tool("svm_learn", *flags.split(), "-e", 1e-4, train, tmp_path / "model")
    tool("svm_classify", test, tmp_path / "model", tmp_path / "theirs")
    hdag("svm-learn", *flags.split(), train, tmp_path / "model")
    ours = predictions(test, tmp_path / "model", tmp_path)
    np.testing.assert_allclose(ours, np.loadtxt(tmp_path / "theirs"), 0, 2e-3)
