"""Files as other tools write them: each is read rightly, or refused with what it seems to be."""

import io
import json
import pickle
import zipfile

import pytest

from hdag_core import InputError, read_examples, train
from hdag_core.runtime import noting
from tests.support.command import hdag, refusal

CONLLU_PLUS = (
    "# global.columns = ID FORM UPOS HEAD DEPREL PARSEME:MWE\n# label = statement\n"
    "1\tRain\tNOUN\t2\tnsubj\t*\n2\tfell\tVERB\t0\troot\t*\n\n# label = order\n1\tSit\tVERB\t0\troot\t1:VPC\n"
)
RASA = """version: "3.1"
nlu:
- intent: yes
  examples: |
    - of course
- intent: book
  examples: |
    - a table for [two](size)
    - at [nine]{"entity": "time"}
"""
SENTIMENT = "(4 (2 It) (4 (2 is) (4 superb)))\n(0 (1 Cold) (0 mush))\n"
ROWS = [("so good", "glad"), ("007", "sad")]


def lines(*records):
    return "\n".join(map(json.dumps, records))


def read(content, name="data", task="classification", **options):
    """The examples, and the notes as one text."""
    with noting() as notes:
        found = read_examples(
            content.encode() if isinstance(content, str) else content, task, name=name, **options
        )
    return found, "\n".join(notes)


def texts(*arguments, **options):
    return [(e.input.as_text().text.strip(), e.label) for e in read(*arguments, **options)[0]]


def fault(*arguments, **options):
    with pytest.raises(InputError) as caught:
        read(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.txt",
            "it is late __label__post\npaid __label__bill twice",
            [("it is late", "post"), ("paid twice", "bill")],
        ),
        ("a.conllup", CONLLU_PLUS, [("Rain fell", "statement"), ("Sit", "order")]),
        ("a.yml", RASA, [("of course", "yes"), ("a table for two", "book"), ("at nine", "book")]),
        (
            "a.json",
            lines({"rasa_nlu_data": {"common_examples": [{"text": "hi", "intent": "greet"}]}}),
            [("hi", "greet")],
        ),
        (
            "a.jsonl",
            lines({"text": "cold", "cats": {"praise": 0.0, "complaint": 1.0}}),
            [("cold", "complaint")],
        ),
        (
            "a.jsonl",
            lines(
                {
                    "text": "hi",
                    "tokens": [{"text": "hi", "start": 0, "end": 2, "id": 0}],
                    "accept": ["a"],
                    "answer": "accept",
                },
                {"text": "no", "accept": ["b"], "answer": "reject"},
            ),
            [("hi", "a")],
        ),
    ],
)
@pytest.mark.parametrize("is_named", [True, False])
def test_texts_and_their_classes(name, content, expected, is_named):
    assert texts(content, name if is_named else "data") == expected


def test_an_inputs_own_keys_are_read_where_they_have_its_form():
    links = [{"source": 19, "target": 0}]
    [linked], _ = read(lines({"text": "Ann bought a boat. She sails it.", "links": links, "label": "a"}))
    assert [(link["source"], link["target"]) for link in linked.input.to_json()["links"]] == [(19, 0)]
    [plain], notes = read(
        lines({"text": "It broke.", "code": "E42", "links": ["https://example.org"], "label": "a"})
    )
    assert plain.input.to_json() == {"text": "It broke."} and "links" in notes


def test_node_link_json_keeps_its_edges():
    links = [{"source": node, "target": (node + 1) % 3} for node in range(3)]
    document = {"directed": False, "graph": {}, "nodes": [{"id": node} for node in range(3)], "links": links}
    network = read(lines(document), "a.json", None)[0][0].input.as_network()
    assert not network.directed and list(network.edges) == [(0, 1, None), (0, 2, None), (1, 2, None)]


def test_sparse_files_from_scikit_learn():
    from sklearn.datasets import dump_svmlight_file

    from hdag_core import LinearKernel

    file, rows = io.BytesIO(), [[0.5, 0, 1], [2, 1, 0.25]]
    dump_svmlight_file(rows, [1, -1], file, comment="two rows")
    found, _ = read(file.getvalue(), kernel="linear")
    assert [example.label for example in found] == [1, -1]
    assert LinearKernel(normalize=False)(found[0].input, found[1].input) == 1.25


def test_kelps_numeric_targets():
    content = "r:0.5 |BV:x| 1:0.2 |EV|\nr:-1.5 |BV:x| 1:0.9 |EV|\n"
    assert [example.label for example in read(content, task="regression")[0]] == [0.5, -1.5]
    two = "r:1 s:2 |BV:x| 1:1 |EV|"
    assert "--label-column" in fault(two, task="regression")
    assert read(two, task="regression", label_column="s")[0][0].label == 2


def test_trees_with_empty_labels():
    assert "line 1, column" in (
        said := fault("(ROOT (NP (NN tea) (PRN (-LRB- () (JJ green) (-RRB- )))))", task=None)
    )
    assert "-LRB-" in said
    skipped = []
    found, _ = read("( (S (NN Rain)) )\n(())\n( (S (NN Snow)) )", "a.ptb", None, on_invalid=skipped.extend)
    assert [example.line for example in found] == [1, 3] and [error.line for error in skipped] == [2]


def test_a_sentiment_treebank_does_not_give_its_answer_away():
    assert "--label-from root" in fault(SENTIMENT) and "in front" not in fault(SENTIMENT)
    found, _ = read(SENTIMENT, label_from="root")
    assert [(e.input.tree, e.label) for e in found] == [
        ("(X (X It) (X (X is) (X superb)))", "4"),
        ("(X (X Cold) (X mush))", "0"),
    ]


def test_several_text_columns_are_joined(tmp_path):
    (table := tmp_path / "a.csv").write_text("subject,body,label\nRefund,money back,bill\nLate,,post\n")
    assert texts(table.read_text(), text_column=("subject", "body")) == [
        ("Refund\nmoney back", "bill"),
        ("Late", "post"),
    ]
    hdag("train", table, "--text-column", "subject", "--text-column", "body", "-o", tmp_path / "m")
    assert "refund" in (shown := hdag("inspect", tmp_path / "m").out) and "money" in shown


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_advice_never_names_the_encoding_that_failed(encoding):
    content = b"text,label\ncaf\xe9,a\n" + "“awful”,b\n".encode()
    assert "--encoding cp1252" not in (said := fault(content, encoding=encoding)) and "stray" in said


def test_a_workbook_and_a_parquet_file_give_what_the_table_gives():
    import openpyxl
    import pyarrow
    import pyarrow.parquet

    book, workbook, parquet = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in [("A title",), (), ("Text", "Label"), *ROWS]:
        book.active.append(row)
    for row in ("text", "label"), (12, 3.0):
        (book["more"] if "more" in book else book.create_sheet("more")).append(row)
    book.save(workbook)
    pyarrow.parquet.write_table(
        pyarrow.table(dict(zip(("text", "label"), zip(*ROWS, strict=True), strict=True))), parquet
    )
    assert texts(workbook.getvalue()) == texts(parquet.getvalue()) == ROWS
    assert "--sheet" in read(workbook.getvalue())[1]
    assert texts(workbook.getvalue(), sheet="more") == [("12", "3")]
    assert "save it again" in fault(workbook.getvalue()[:-30], "a.xlsx")


def test_a_folder_for_each_class(tmp_path):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for text, label in ROWS:
            (tmp_path / label).mkdir()
            (tmp_path / label / "1.txt").write_text(f"\ufeff{text}\r\n")
            zipped.writestr(f"all/{label}/1.txt", text)
    assert texts(tmp_path) == texts(archive.getvalue(), "all.zip") == ROWS


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ('<?xml version="1.0"?>\n<rows>\n<row label="a">hi</row>\n</rows>', "XML"),
        ("examples:\n  - text: hi there\n    label: a\n", "YAML"),
        ("@relation weather\n@attribute a numeric\n@data\n1 2\n", "ARFF"),
        ("EU NNP B-ORG\nrejects VBZ O\n\nPeter NNP B-PER\nsings VBZ O\n\n", "CoNLL"),
        ("a 0.5 1 2\nb 0.1 3 4\na 0.2 1 1\n", "matrix of numbers"),
        ("17|so good|glad\n18|so dull|sad\n", "a table"),
        ("Crust is not good.\t0\nI loved this place.\t0\n", "--text-column 1 --label-column 2"),
        ("*Vertices 2\n1 a\n2 b\n", "Pajek"),
        ("0 1 {}\n1 2 {}\n", "list of edges"),
        ("svm_type c_svc\nkernel_type linear\n", "LIBSVM"),
    ],
)
def test_structured_content_is_not_taken_for_lines_of_text(content, kind):
    assert kind in fault(content) and kind in fault(content, task=None)
    assert len(read(content, task=None, format="text")[0]) == len(content.replace("\n\n", "\n").splitlines())


@pytest.mark.parametrize(
    ("content", "kind"), [(b"svm_type c_svc\nrho 0\n", "LIBSVM"), (pickle.dumps([1]), "pickle")]
)
def test_another_tools_model_is_named(tmp_path, content, kind):
    (model := tmp_path / "m").write_bytes(content)
    assert kind in (said := refusal("inspect", model)) and "SVM-light-TK" in said and "copy it" not in said


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ([f"id{n}" for n in range(12)], "nearly each has its own"),
        (["Spam", "spam", "ham"], "spell them alike"),
        (["top up", "topup", "ham"], "spell them alike"),
        (["joy,relief", "joy", "fear"], "--label-separator"),
        (["['a', 'b']", "['a']"], "multilabel"),
        (["0.5", "1.5", "2"], "--task regression"),
        (["1", "2", "3", "4", "5"], None),
        (["Paris, France", "Rome, Italy"], None),
    ],
)
def test_classes_that_look_wrong_get_a_note(labels, words):
    with noting() as notes:
        train([f"a w{n}" for n in range(len(labels))], labels, "bag")
    assert len(notes) == bool(words) and all(words in note for note in notes)


def test_a_guessed_label_column_is_named():
    assert "'Score' is taken for the label" in read("text,Score\nhi,3\n")[1]
    assert not read("text,Label\nhi,3\n")[1]


@pytest.mark.parametrize("name", ["a.csv", "a.yml", "data"])
def test_a_block_copied_from_markdown_gives_the_clean_files_examples(name):
    content = RASA if name == "a.yml" else "text,label\nso good,glad\n"
    assert texts(f"```x\n{content}```\n", name, None) == texts(content, name, None)


def test_a_fault_in_the_first_line_does_not_turn_a_file_into_plain_text():
    record = '"The <e1>cat</e1> ate <e2>fish</e2>."{}\nEats(e1,e2)\nComment:\n\n'
    assert "line 1" in fault(f"1\t{record.format(' so')}2\t{record.format('')}", task=None)


def test_the_column_numbers_that_pandas_writes_are_no_example():
    assert texts(",0,1\n0,so good,glad\n", "a.csv", text_column="2", label_column="3") == ROWS[:1]


@pytest.mark.parametrize("directed", [True, False])
def test_adjacency_json_is_the_same_graph_as_node_link_json(directed):
    import networkx as nx

    graph = nx.cycle_graph(4, nx.DiGraph if directed else nx.Graph)
    first, second = read(lines(nx.adjacency_data(graph), nx.node_link_data(graph)), task=None)[0]
    assert first.input.as_network() == second.input.as_network() and len(first.input.as_network().edges) == 4
