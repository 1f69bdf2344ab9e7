import csv
import gzip
import io
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from hdag_core import HDAGKernel, Model, kernel_from_spec, train
from hdag_core.formats.reading import read_examples
from hdag_core.runtime import report, running
from service.cli.terminal import working
from tests.support.command import hdag, refusal
from tests.support.outside import ROOT

QUESTIONS, NEW = ROOT / "examples/questions.csv", ROOT / "examples/new-questions.txt"
TEXTS = NEW.read_text().splitlines()


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def files():
    return sorted(path.name for path in Path().iterdir())


def records(run):
    return [json.loads(line) for line in run.out.splitlines()]


def printed_matrix(*arguments):
    return np.loadtxt(io.StringIO(hdag("gram", *arguments).out), delimiter=",")


def drawn_texts(name):
    return [node.text for node in ElementTree.parse(name).iter("{http://www.w3.org/2000/svg}text")]


def test_gram_writes_the_same_numbers_in_every_form():
    names = ["m.csv", "m.json", "m.npy", "m.tsv"]
    for name in names:
        hdag("gram", NEW, "-o", name, "--workers", 1)
    for found in (
        np.load("m.npy"),
        np.loadtxt("m.csv", delimiter=","),
        np.loadtxt("m.tsv", delimiter="\t"),
        json.loads(Path("m.json").read_text())["matrix"],
        printed_matrix(NEW),
    ):
        np.testing.assert_array_equal(found, HDAGKernel().gram(TEXTS))
    assert files() == names


def test_an_output_called_gz_is_gzipped():
    for name in ("m.csv", "m.npy"):
        hdag("gram", NEW, "-o", name)
        hdag("gram", NEW, "-o", f"{name}.gz")
        assert gzip.decompress(Path(f"{name}.gz").read_bytes()) == Path(name).read_bytes()


def test_gram_against_columns_and_its_largest_values():
    expected = HDAGKernel().gram(TEXTS, [example.input for example in read_examples(QUESTIONS)])
    hdag("gram", NEW, "--columns", QUESTIONS, "-o", "m.npy")
    np.testing.assert_allclose(np.load("m.npy"), expected)
    for name in ("k.npy", "k.json", "k.csv"):
        hdag("gram", NEW, "--columns", QUESTIONS, "--top-k", 2, "-o", name)
    best = np.load("k.npy")
    np.testing.assert_allclose(best["value"], np.sort(expected)[:, :-3:-1])
    np.testing.assert_allclose(best["value"], np.take_along_axis(expected, best["index"], 1))
    index, value = best[3, 1].tolist()
    assert json.loads(Path("k.json").read_text())["neighbors"][3][1] == {"index": index, "value": value}
    assert Path("k.csv").read_text().splitlines()[-1] == f"3,{index},{value}"


def test_an_interrupted_matrix_is_resumed_or_restarted():
    texts = [f"word{n % 7} and word{n % 11}" for n in range(3000)]
    command = ["gram", file("many.txt", "\n".join(texts)), "--columns", NEW, "-o", "m.npy"]

    def interrupt():
        def watch(step, done, total):
            if step == "comparing" and 0 < done < total:
                raise KeyboardInterrupt

        with running(watch=watch):
            refusal(*command)
        assert "m.npy" not in files()

    interrupt()
    assert "took up an interrupted run" in hdag(*command).err
    np.testing.assert_allclose(np.load("m.npy"), HDAGKernel().gram(texts, TEXTS))
    Path("m.npy").unlink()
    interrupt()
    assert "different kernel settings" in refusal(*command, "--kernel", "bag")
    assert hdag(*command, "--kernel", "bag", "--restart").err == ""


def test_probabilities_and_the_method_reach_the_model():
    assert "method linear" in hdag("train", QUESTIONS, "-o", "m", "--probabilities", "--method", "linear").err
    for found in records(hdag("classify", "m", NEW)):
        assert sum(found["probabilities"].values()) == pytest.approx(1)
    hdag("classify", "m", NEW, "-o", "out.tsv")
    assert Path("out.tsv").read_text().splitlines()[0].endswith("\tprobability place\tscore")
    assert "--memory: " in refusal("train", QUESTIONS, "--memory", "plenty")


def test_a_kernel_is_a_name_json_or_a_file():
    spec, expected = '{"type": "sequence"}', kernel_from_spec("sequence").gram(TEXTS)
    file("sequence", "not a kernel")
    for kernel in ("sequence", spec, file("k.json", "\ufeff" + spec + "\r\n")):
        np.testing.assert_array_equal(printed_matrix(NEW, "--kernel", kernel), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--kernel", "hdga"], "did you mean 'hdag'?"),
        (["--kernel", "{type: hdag}"], "--kernel, line 1, column 2: not JSON"),
        (["--kernel", '{"type": "hdag", "size": 2}'], "--kernel: /size: unknown field"),
        (["--kernel", "missing.json"], "missing.json: No such file"),
        (["--kernel", "linear"], "new-questions.txt, line 1: the linear kernel reads vectors"),
        (["--columns", "vectors.jsonl"], "vectors.jsonl, line 2: the hdag kernel reads"),
        (["--plot", "m.gif"], "a picture's name ends in .png"),
        (["--plot", "m.png", "--top-k", "1"], "give one of them"),
        (["--pair-columns", "question"], "give two names"),
        (["-o", "nowhere/m.npy"], "there is no folder"),
        (["-o", "m.xlsx"], "name ends in .npy"),
    ],
)
def test_gram_refuses_and_writes_nothing(arguments, message):
    file("vectors.jsonl", '{"text": "a"}\n{"vector": [1]}\n')
    assert message in refusal("gram", NEW, "-o", "m.npy", *arguments)
    assert files() == ["vectors.jsonl"]


def test_no_command_writes_over_what_it_reads():
    data = file("data.csv", QUESTIONS.read_text())
    for command in ("gram", "train"):
        assert "would be lost" in refusal(command, data, "-o", "./data.csv")
    assert Path(data).read_text() == QUESTIONS.read_text()


def test_the_heat_map_draws_words_as_they_are():
    texts = [r"$\frac{1$ and $x$", "<img onerror=alert(1)>", "猫"]
    hdag("gram", file("odd.txt", "\n".join(texts)), "--plot", "m.svg")
    assert [drawn_texts("m.svg").count(text) for text in [*texts, "1.00"]] == [2, 2, 2, 3]


def test_a_large_heat_map_is_drawn_class_by_class():
    data = file("many.csv", "text,label\n" + "a b,odd\nc d,even\n" * 30)
    hdag("gram", data, "--plot", "m.svg", "-o", "m.npy")
    assert drawn_texts("m.svg")[:4] == ["even", "odd"] * 2
    assert np.load("m.npy")[0, :3].tolist() == pytest.approx([1, 0, 1])


def test_train_and_classify_equal_the_library():
    said = hdag("train", QUESTIONS, "-C", 0.5, "--class-weight", "date=3, place=0.5").err
    assert "questions.hdag: 4 classes" in said
    inputs, labels = zip(*((e.input, e.label) for e in read_examples(QUESTIONS)), strict=True)
    model = train(inputs, labels, C=0.5, class_weight={"date": 3, "place": 0.5})
    assert records(hdag("classify", "questions.hdag", NEW)) == [
        {"label": expected.label, "scores": pytest.approx(expected.scores), "line": line}
        for line, expected in enumerate(model.classify(TEXTS), 1)
    ]


def test_classify_reads_standard_input_and_counts_agreement(monkeypatch):
    hdag("train", QUESTIONS, "-o", "m")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(NEW.read_bytes())))
    labels = [found["label"] for found in records(hdag("classify", "m", "-"))]
    assert labels == ["person", "place", "date", "number"]
    labelled = file("test.txt", "".join(f"date {text}\n" for text in TEXTS))
    assert "--format labelled" in refusal("classify", "m", labelled)
    assert "1 of 4 agree" in hdag("classify", "m", labelled, "--format", "labelled").err
    assert "not a usable hdag model file" in refusal("classify", NEW, "m")


def test_a_table_of_answers_holds_no_formula():
    hdag("train", file("d.csv", "text,label\n=cmd,=A1\nplain,@b\n"), "-o", "m")
    hdag("classify", "m", "d.csv", "-o", "out.csv")
    rows = list(csv.reader(io.StringIO(Path("out.csv").read_text("utf-8-sig"))))
    assert rows[0] == ["line", "text", "label", "score =A1", "score @b", "score"]
    assert [row[:3] for row in rows[1:]] == [["2", "'=cmd", "'=A1"], ["3", "plain", "'@b"]]
    assert float(rows[1][4]) < 0


def test_explanations_add_up_to_the_score():
    hdag("train", QUESTIONS, "-o", "m")
    for found in records(hdag("classify", "m", NEW, "--explain")):
        why = found["explanation"]
        total = sum(item["contribution"] for item in why["for"] + why["against"]) + why["rest"] + why["bias"]
        assert total == pytest.approx(found["scores"][found["label"]])
    hdag("classify", "m", NEW, "--explain", "-o", "out.csv")
    assert next(csv.DictReader(io.StringIO(Path("out.csv").read_text())))["for"].startswith("who; ")


def test_a_table_names_a_feature_once_and_opens_in_excel():
    data = file("d.csv", "text,label\ncafé noir,x\nthé,y\n")
    hdag("train", data, "-k", '{"type": "sum", "terms": [{"type": "bag"}, {"type": "bag"}]}', "-o", "m")
    hdag("classify", "m", data, "--explain", "-o", "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfline,")
    assert next(csv.DictReader(io.StringIO(Path("out.csv").read_text("utf-8-sig"))))["for"] == "café; noir"


def test_the_suggested_encoding_reads_a_file_from_excel():
    Path("d.csv").write_text("text,label\n€20,x\nit’s,y\n", "cp1252")
    encoding = refusal("train", "d.csv").split("--encoding ")[1].strip()
    assert [e.input.text for e in read_examples("d.csv", encoding=encoding)] == ["€20", "it’s"]


def test_slips_in_the_arguments_are_named():
    hdag("train", QUESTIONS, "-o", "m")
    assert "name a .csv file" in refusal("classify", "m", NEW, "-o", "out.XLSX")
    assert "check the order" in refusal("classify", NEW, "m")
    assert files() == ["m"]


@pytest.mark.parametrize(
    ("table", "kernel", "remedy"),
    [
        ("text,label\nso it is,x\nno,y\n", "ptk", '"map": "grct"'),
        ("text,label\n(A a),x\n(B b),y\n", "ptk", "a column named tree"),
        ("question,answer,label\nA?,a,x\nB?,b,y\n", "hdag", "has: 'question', 'answer'), or take a kernel"),
    ],
)
def test_a_kernel_that_cannot_read_the_file_says_what_would(table, kernel, remedy):
    assert remedy in refusal("train", file("d.csv", table), "-k", kernel)


def test_regression():
    data = file("d.csv", "text;score\ngood;1,5\nbad;-2\n")
    hdag("train", data, "--task", "regression", "--epsilon", 0, "-o", "m")
    values = [found["value"] for found in records(hdag("classify", "m", data))]
    assert values == pytest.approx([1.5, -2], abs=1e-2)


def test_ranking():
    data = file("d.csv", "question,answer,label\nA?,no idea,0\nA?,yes so,1\nB?,yes it is,1\nB?,no clue,0\n")
    hdag("train", data, "--task", "ranking", "--kernel", '{"type": "hdag", "view": "answer"}', "-o", "m")
    ranks = [(found["group"], found["rank"]) for found in records(hdag("classify", "m", data))]
    assert ranks == [("A?", 2), ("A?", 1), ("B?", 1), ("B?", 2)]
    hdag("classify", "m", data, "-o", "out.csv")
    first = next(csv.DictReader(io.StringIO(Path("out.csv").read_text("utf-8-sig"))))
    assert (first["question"], first["answer"], first["rank"]) == ("A?", "no idea", "2")


def test_train_goes_past_a_bad_row_only_when_asked():
    data = file("d.csv", "text,label\na,x\nb,\nc,y\nd,Y\n")
    assert "d.csv, line 3: this example has no label" in refusal("train", data, "-o", "m")
    assert files() == ["d.csv"]
    said = hdag("train", data, "-o", "m", "--skip-invalid").err
    assert "left out 1" in said
    assert "'y' and 'Y' are two classes" in said
    assert Model.load("m").classes == ("Y", "x", "y")


@pytest.mark.parametrize(
    ("lines", "arguments", "message"),
    [
        ('{"text": "a", "label": "x"}\n\n{"text": "b", "label": 1}', [], "d.jsonl, line 3: the label is 1"),
        ('{"text": "a", "label": 1}', [], "d.jsonl: every example has the label 1"),
        ('{"text": "a", "label": 1}', ["--task", "ranking"], "d.jsonl, line 1: ranking compares"),
        ('{"text": "a", "label": 1}', ["--class-weight", "high"], "--class-weight is 'high'"),
        ('{"text": "a", "label": 1}\n{"text": "b", "label": 2}', ["-C", "0"], "hdag: --C: C is 0"),
    ],
)
def test_training_faults_are_placed(lines, arguments, message):
    assert message in refusal("train", file("d.jsonl", lines), *arguments)


def test_a_terminal_gets_a_bar_for_each_step(monkeypatch):
    import tqdm

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    bar = tqdm.tqdm
    monkeypatch.setattr(tqdm, "tqdm", lambda **options: bar(**options | {"delay": 0, "mininterval": 0}))
    monkeypatch.setattr(sys, "stderr", Terminal())
    with working():
        report("reading", 1, 4)
        report("comparing", 1, 2)
    assert re.search(r"reading:  25%.*comparing:  50%", sys.stderr.getvalue(), re.DOTALL)


def test_the_command_starts_without_the_heavy_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "service", "--version"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert run.stdout.startswith("hdag ")
    assert not re.findall(r"\| +(sklearn|matplotlib|spacy|fastapi|distributed)$", run.stderr, re.MULTILINE)
