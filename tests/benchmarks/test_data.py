"""`python -m benchmarks.data` against a local server, with made-up files in the formats of the sources."""

import csv
import gzip
import io
import json
import tarfile
import threading
from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from benchmarks import common
from benchmarks.data import command, sources, trec_qc
from benchmarks.data.sets import SETS, Recipe
from hdag_core import Graph, ResourceError, read_examples
from tests.support.language import needs_english  # noqa: F401

QUESTIONS = """\
LOC:city What city is in France ?
HUM:ind Who ( if anyone ) runs the café , then ?
DESC:def What is a wug ?
ENTY:animal What is a Wug ?
""".encode("latin-1")
CITY = "(S (WP What)(NN city)(VBZ is)(IN in)(NNP France)(. ?))"
CAFE = "(S (WP Who)(-LRB- -LRB-)(IN if)(NN anyone)(-RRB- -RRB-)(VBZ runs)(DT the)(NN caf)(RB then))"
OF_TWO_CLASSES, OF_NO_QUESTION = "(S (WP What)(VBZ is)(DT a)(NN wug))", "(FRAG (NN wug))"
PARSES = "".join(f"-1 \t|BT| {tree} |ET| \n" for tree in (CAFE, OF_TWO_CLASSES, OF_NO_QUESTION, CITY))
ANSWERS = "qtext,label,atext\n" + "".join(
    f'{question},{int(number < 3)},"Well , {number}"\n'
    for question in ("Why ?", "How ?")
    for number in range(9)
)
INTENTS = {
    "train": [[f"{intent} {number}", intent] for intent in ("stop", "go") for number in range(30)],
    "val": [["halt, please", "stop"]],
    "test": [["onwards", "go"]],
    "oos_val": [["sing", "oos"]],
    "oos_test": [["dance", "oos"]],
}
CONLLU = """\
# sent_id = blog-a-b-0001
1-2 We're _ _ _ _ _ _ _ _
1 We we PRON PRP _ 3 nsubj _ _
2 're be AUX VBP _ 3 aux _ _
3 singing sing VERB VBG _ 0 root _ _
3.1 it it PRON PRP _ _ _ _ _
4 :) :) SYM UH _ 3 discourse _ _

# sent_id = blog-a-b-0002
1 Onetoken onetoken X XX _ 0 root _ _

# sent_id = blog-unannotated-0001
1 Hello hello INTJ UH _ 0 root _ _

# sent_id = blog-split-0001
1 Bye bye INTJ UH _ 0 root _ _

""".replace(" ", "\t").replace("#\tsent_id\t=\t", "# sent_id = ")
SKELETONS = {
    "data/google/ewt/blog/00/a-b.xml.gold_skel": b"""\
a-b  0  0  [WORD]  PRP  (TOP(S(NP*)  -     -        *     (ARG0*
a-b  0  1  [WORD]  VBP  (VP*         be    be.03    (V*)  *)
a-b  0  2  [WORD]  VBG  *)           sing  sing.01  *     (V*)
a-b  0  3  [WORD]  NFP  *))          -     -        *     (ARGM-DIS*)

a-b  1  0  [WORD]  CD   (TOP*        -     -
a-b  1  1  [WORD]  NN   *)           -     -

""",
    "data/google/ewt/blog/00/split.xml.gold_skel": b"split 0 0 [WORD] UH (TOP*) - -\n\n" * 2,
}


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for path, content in {**files, "README.md": b"not wanted"}.items():
            member = tarfile.TarInfo(f"name-commit/{path}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


BODIES = {
    **dict.fromkeys(sources.QUESTIONS.values(), QUESTIONS),
    **dict.fromkeys(sources.PARSES.values(), PARSES.encode()),
    **dict.fromkeys(sources.ANSWERS.values(), ANSWERS.encode()),
    **dict.fromkeys([*sources.ENGLISH.values(), sources.JAPANESE_DEV], CONLLU.encode()),
    **dict.fromkeys(
        [*sources.MOLECULES.values(), *sources.RELATIONS.values(), *sources.EMOTIONS.values()],
        b"kept as it comes",
    ),
    **dict.fromkeys(sources.FOREIGN_INTENTS.values(), b"# text-en = x\n# text = a b\n# intent = c\n1\ta\n"),
    sources.INTENTS: json.dumps(INTENTS).encode(),
    sources.SKELETONS: archive(SKELETONS),
}


def pinned_to_the_made_up_file(source):
    summed = BODIES[source]
    if source == sources.SKELETONS:
        summed = "".join(f"{sha256(body).hexdigest()}  {path}\n" for path, body in SKELETONS.items()).encode()
    return replace(source, sha256=sha256(summed).hexdigest())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        location = self.path.removeprefix("/")
        self.server.asked.append(location)
        if location not in self.server.bodies:
            self.send_error(404)
            return
        body = self.server.bodies[location]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-5] if location in self.server.cut_off else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = {source.location: body for source, body in BODIES.items()}
        server.asked, server.cut_off = [], set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("HDAG_SHARED_DIR", raising=False)
    monkeypatch.setattr(common, "DOWNLOADS", tmp_path / "downloads")
    return tmp_path / "downloads"


@pytest.fixture
def fetch(server, monkeypatch, capsys):
    """Runs the command with its real addresses and recipes, and returns its status and output."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for data_set in SETS.values():
        for name, recipe in data_set.files.items():
            if isinstance(recipe, Recipe):
                pinned = list(map(pinned_to_the_made_up_file, recipe.sources))
                monkeypatch.setitem(data_set.files, name, replace(recipe, sources=pinned))

    def run(*arguments):
        status = command.main(["--mirror", f"http://127.0.0.1:{server.server_port}/", *arguments])
        return status, capsys.readouterr().out

    return run


def text(path):
    return gzip.decompress(common.shared_data(path).read_bytes()).decode()


def records(path):
    return [json.loads(line) for line in text(path).splitlines()]


def names(folder):
    return sorted(path.name for path in folder.glob("*/*"))


def test_japanese_utterances_lose_their_spaces(fetch, folder):
    assert fetch("xsid")[0] == 0
    tables = [(folder / f"xsid/{language}-train.csv").read_text() for language in ("de", "ja")]
    assert tables == ["text,label\na b,c\n", "text,label\nab,c\n"]


def test_a_plain_run_makes_all_that_it_can_and_a_second_asks_for_nothing(english, fetch, server, folder):
    status, printed = fetch()
    assert status == 0
    assert all(data_set.credit in printed and data_set.terms in printed for data_set in SETS.values())
    assert names(folder) == sorted(
        file for name in SETS if name not in ("bbc", "knbc") for file in SETS[name].files
    )
    assert sorted(server.asked) == sorted(server.bodies)

    server.asked.clear()
    status, printed = fetch()
    assert (status, server.asked) == (0, [])
    assert printed.count("already there") == len(names(folder))


def test_the_questions(english, fetch):
    fetch("trec-qc")
    table = common.read_table("trec-qc/train.csv")
    assert [column[1] for column in table.values()] == [
        "Who ( if anyone ) runs the café , then ?",
        "HUM",
        "HUM:ind",
    ]
    assert records("trec-qc/test.constituency.jsonl.gz") == [
        {"input": {"tree": CAFE}, "label": "HUM"},
        {"input": {"tree": CITY}, "label": "LOC"},
    ]
    graphs = common.trec("train")
    assert [record["label"] for record in graphs] == list(table["label"])
    assert all(Graph.model_validate(record["input"]) for record in graphs)
    nodes, edges = graphs[0]["input"].values()
    assert nodes[1]["attributes"] == {"lemma:city": 1.0, "tag:NN": 0.3, "sense:location": 0.7}
    assert nodes[4]["attributes"] == {"lemma:france": 1.0, "tag:NNP": 0.3}
    assert [(*node["attributes"], node["contains"]) for node in nodes[6:]] == [
        ("entity:GPE", [4]),
        ("NP", [0, 1]),
        ("NP", [6]),
    ]
    assert edges == [[0, 1], [2, 3], [3, 8], [7, 2], [8, 5]]


def test_without_the_language_resources_only_the_graphs_are_left_out(fetch, folder, monkeypatch):
    def not_installed(_):
        raise ResourceError("WordNet is not installed")

    monkeypatch.setattr(trec_qc, "question_graphs", not_installed)
    status, printed = fetch("trec-qc")
    assert status == 1
    assert "train.graphs.jsonl.gz: FAILED: WordNet is not installed" in printed
    assert len(names(folder)) == 4


def test_the_answers_are_shuffled_within_each_question(fetch):
    fetch("trecqa")
    table = common.read_table("trecqa/dev.csv")
    assert list(table["group"]) == ["dev-0"] * 9 + ["dev-1"] * 9
    rows = [list(row) for row in zip(table["question"], table["label"], table["answer"], strict=True)]
    _, *source = csv.reader(ANSWERS.splitlines())
    assert rows != source
    assert sorted(rows[:9]) == sorted(source[:9])
    assert sorted(rows[9:]) == sorted(source[9:])


def test_the_intents(fetch):
    fetch("clinc150")
    _, *sample = csv.reader(text("clinc150/train-20.csv.gz").splitlines())
    assert sorted(intent for _, intent in sample) == ["go"] * 20 + ["stop"] * 20
    assert all(row in INTENTS["train"] and sample.count(row) == 1 for row in sample)
    assert text("clinc150/dev.csv.gz") == 'text,label\n"halt, please",stop\n'
    assert text("clinc150/test.csv.gz") == "text,label\nonwards,go\n"
    assert text("clinc150/dev-out-of-scope.csv.gz") == "text,label\nsing,oos\n"
    assert text("clinc150/test-out-of-scope.csv.gz") == "text,label\ndance,oos\n"


def test_roles_are_joined_with_words_where_both_are_divided_alike(fetch):
    fetch("propbank-ewt")
    (sentence,) = records("propbank-ewt/dev.jsonl.gz")
    assert sentence["id"] == "blog-a-b-0001"
    assert sentence["tree"] == "(TOP (S (NP (PRP We)) (VP (VBP 're) (VBG singing)) (NFP :-RRB-)))"
    assert [token["head"] for token in sentence["tokens"]] == [2, 2, -1, 2]
    assert sentence["tokens"][3]["tag"] == "NFP"
    assert sentence["props"] == [
        {"predicate": 1, "roleset": "be.03", "args": []},
        {"predicate": 2, "roleset": "sing.01", "args": [[0, 2, "ARG0"], [3, 4, "ARGM-DIS"]]},
    ]


def test_the_treebanks_are_only_compressed(fetch):
    fetch("treebanks")
    assert text("treebanks/ja_gsd-ud-dev.conllu.gz") == CONLLU
    assert len(read_examples(common.shared_data("treebanks/en_ewt-ud-dev.conllu.gz"))) == 4


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda server, location: server.bodies.update({location: b"other"}), "has the wrong checksum"),
        (lambda server, location: server.cut_off.add(location), "was cut off"),
        (lambda server, location: server.bodies.pop(location), "answered 404"),
    ],
    ids=["checksum", "cut off", "404"],
)
def test_a_bad_download_leaves_nothing_and_the_next_run_asks_only_for_it(
    fetch, server, folder, spoil, message
):
    location = sources.ANSWERS["dev"].location
    spoil(server, location)
    status, printed = fetch("trecqa")
    assert status == 1
    assert f"{location} {message}" in printed
    assert names(folder) == ["test.csv", "train.csv"]

    server.bodies[location], server.asked, server.cut_off = ANSWERS.encode(), [], set()
    assert fetch("trecqa")[0] == 0
    assert server.asked == [location]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (archive(dict.fromkeys(SKELETONS, b"other")), "has the wrong checksum"),
        (archive(SKELETONS)[:150], "is not a whole archive"),
        (b"<html>", "is not a whole archive"),
    ],
    ids=["checksum", "cut off", "no archive"],
)
def test_a_bad_archive_is_not_used_or_asked_for_twice(fetch, server, folder, body, message):
    server.bodies[sources.SKELETONS.location] = body
    status, printed = fetch("propbank-ewt")
    assert (status, names(folder)) == (1, [])
    assert message in printed
    assert server.asked.count(sources.SKELETONS.location) == 1


def test_a_server_that_is_down(fetch, server):
    server.shutdown()
    server.server_close()
    status, printed = fetch("trecqa")
    assert status == 1
    assert "check the network" in printed


def test_a_full_disk_leaves_no_part_of_a_file(fetch, folder, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    status, printed = fetch("trecqa")
    assert (status, names(folder)) == (1, [])
    assert "No space left" in printed


def test_a_set_without_a_verified_source_has_to_be_supplied(fetch, server):
    status, printed = fetch("knbc")
    assert (status, server.asked) == (1, [])
    assert "has to be supplied through HDAG_SHARED_DIR" in printed


def test_a_shared_folder_is_only_looked_at(fetch, server, folder, tmp_path, monkeypatch):
    supplied = tmp_path / "shared/data/knbc/sentences.csv"
    supplied.parent.mkdir(parents=True)
    supplied.touch()
    monkeypatch.setenv("HDAG_SHARED_DIR", str(tmp_path / "shared"))
    assert fetch("knbc")[0] == 0
    status, printed = fetch()
    assert (status, server.asked) == (1, [])
    assert "sentences.csv: already there" in printed
    assert "dev.csv: MISSING" in printed
    assert names(tmp_path / "shared/data") == ["sentences.csv"]
    assert not folder.exists()
    assert common.shared_data("knbc/sentences.csv") == supplied
    with pytest.raises(SystemExit, match="unset HDAG_SHARED_DIR"):
        common.shared_data("trecqa/dev.csv")


def test_a_benchmark_names_the_command_for_a_missing_file():
    with pytest.raises(SystemExit, match=r"dev\.csv is missing; run: python -m benchmarks\.data trecqa"):
        common.shared_data("trecqa/dev.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["trek"], "there is no set 'trek'"), (["--mirror", "127.0.0.1"], "must start with http")],
)
def test_wrong_arguments(fetch, capsys, arguments, message):
    with pytest.raises(SystemExit):
        fetch(*arguments)
    assert message in capsys.readouterr().err
