import csv
import gzip
import io

import pytest

from hdag_core import InputError
from hdag_core.formats.reading import read_examples
from hdag_core.formats.tables import table_bytes
from tests.support.outside import shared

CLEAN = [("Who is Zoë?", "person"), ('Where, "exactly"; tell me', "place")]
COMMAS = 'text,label\nWho is Zoë?,person\n"Where, ""exactly""; tell me",place\n'


def read(text, task="classification", name="data.csv", **options):
    return read_examples(text if isinstance(text, bytes) else text.encode(), task, name=name, **options)


def pairs(examples):
    return [(example.input.text, example.label) for example in examples]


def fault(*arguments, **options):
    with pytest.raises(InputError) as caught:
        read(*arguments, **options)
    return str(caught.value)


SAVED = {
    "clean": COMMAS,
    "byte order mark": "\ufeff" + COMMAS,
    "CRLF": COMMAS.replace("\n", "\r\n"),
    "CR": COMMAS.replace("\n", "\r"),
    "no last line end": COMMAS.strip(),
    "empty rows": "\n,\n" + COMMAS.replace("person\n", "person\n\n , \n") + ",\n",
    "title": 'Survey of 2024, "final\nSource,our desk\n\n' + COMMAS,
    "title that says text": "Text\n" + COMMAS,
    "header's case and spaces": COMMAS.replace("text,label", " TEXT , Label"),
    "other names": COMMAS.replace("text,label", "sentence,category"),
    "semicolons": 'sep=;\ntext;label\nWho is Zoë?;person\n"Where, ""exactly""; tell me";place\n',
    "tabs, quoted": 'text\tlabel\nWho is Zoë?\tperson\n"Where, ""exactly""; tell me"\tplace\n',
    "tabs, not quoted": 'text\tlabel\nWho is Zoë?\tperson\nWhere, "exactly"; tell me\tplace\n',
    "more columns": ',label,text,\n0,person,Who is Zoë?,\n1, place, "Where, ""exactly""; tell me" \n',
    "gzip": gzip.compress(COMMAS.encode(), mtime=0),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it(way):
    assert pairs(read(SAVED[way])) == CLEAN


def test_joined_files_repeat_their_mark_and_header():
    assert pairs(read(("\ufeff" + COMMAS) * 2)) == CLEAN * 2


def test_a_table_is_known_by_its_header_under_any_name():
    assert pairs(read("A title\n" + COMMAS, name="data.txt")) == CLEAN


def test_quotes_in_unquoted_tsv_swallow_no_rows():
    examples = read('text\tlabel\n"so it begins\ta\nmiddle\tb\nso it ends"\tc\n', name="data.tsv")
    assert pairs(examples) == [('"so it begins', "a"), ("middle", "b"), ('so it ends"', "c")]


def test_one_column_needs_no_quotes():
    assert pairs(read('text\nYes, please\n"No, thanks"\n', None)) == [
        ("Yes, please", None),
        ("No, thanks", None),
    ]


def test_lines_count_the_breaks_inside_cells():
    examples = read('Title\ntext,label\n"two\nlines",a\n\nlast,b\n')
    assert [(e.line, e.input.text) for e in examples] == [(3, "two\nlines"), (6, "last")]


def test_a_long_cell():
    assert len(read(f"text,label\n{'word ' * 50_000}end,a\n")[0].input.text) == 250_003


def test_columns_by_name_and_by_number():
    assert pairs(read("Msg,text,Fine_Kind\nhi,no,a\n", text_column="msg", label_column="fine kind")) == [
        ("hi", "a")
    ]
    by_number = {"text_column": "2", "label_column": "1"}
    assert pairs(read("question\thi\nb\tho\n", name="x.tsv", **by_number)) == [
        ("hi", "question"),
        ("ho", "b"),
    ]
    assert pairs(read("label,text\na,hi\n", **by_number)) == [("hi", "a")]


def test_a_column_called_tree_holds_trees():
    assert read("tree,label\n(A b),x\n")[0].input.labels == ["A", "b"]


def test_questions_and_answers_are_views_in_groups():
    first, second = read("group,question,answer,label\ng,Who?,Ann,1\ng,Who?,Rome,0\n", "ranking")
    assert first.input.to_json() == {"views": {"question": {"text": "Who?"}, "answer": {"text": "Ann"}}}
    assert (first.label, first.group, second.label) == (1.0, "g", 0.0)
    (named,) = read("q,a,label\nWho?,Ann,1\n", pair_columns=("q", "a"))
    assert (named.input, named.group) == (first.input, "Who?")
    assert pairs(read("question,answer\nWho?,Ann\n", label_column="answer")) == [("Who?", "Ann")]


@pytest.mark.parametrize("table", ["text,label\na,0.5\nb,-1.25e3\n", "text;label\na;0,5\nb;−1250\n"])
def test_numbers(table):
    assert [example.label for example in read(table, "regression")] == [0.5, -1250]


def test_classes_stay_as_they_are_written():
    assert [example.label for example in read("text,label\na,007\nb,7\nc,NA\n")] == ["007", "7", "NA"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("text,label\na,x\nb,\nc,y\n", {}, "data.csv, line 3: this example has no label"),
        ("text,label\na,x\nb\n", {}, "line 3: this example has no label"),
        ("text,label\n,x\n", {}, "line 2: the column 'text' is empty"),
        ("text,label\nyes, please,x\n", {}, "line 2: this row has 3 cells"),
        ('text,label\na,x\n"open,y\nb,z\n', {}, "line 3: a cell that starts with a double quote"),
        ("msg,kind\nWhy?,question\nSo.,statement\n", {"task": None}, "first row has: 'msg', 'kind'"),
        ("text,class,category\na,b,c\n", {}, "could both be meant; choose one with --label-column"),
        ("text,Text,label\na,b,c\n", {}, "could both be meant; choose one with --text-column"),
        (COMMAS, {"label_column": "fine"}, "--label-column is 'fine', and the columns are: 'text', 'label'"),
        (COMMAS, {"label_column": "text"}, "both the text and the label"),
        ("text,label\n", {}, "no examples"),
        ("text;label\na;1,500\n", {"task": "regression"}, "line 2: the label '1,500' is no plain number"),
        ("text,label\na,nan\n", {"task": "regression"}, "line 2: the label is 'nan'"),
        ("tree,label\n(A b)),x\n", {}, "line 2: at character 6 of the cell, this bracket closes nothing"),
        (COMMAS.encode("latin-1"), {}, "line 2, column 10: the byte 0xEB is not utf-8"),
        (COMMAS.encode("utf-16"), {}, "--encoding utf-16"),
        ("text,label\n".encode("utf-16-le"), {}, "--encoding utf-16"),
        (COMMAS, {"encoding": "klingon"}, "unknown encoding 'klingon'"),
        (b"PK\x03\x04", {}, "ZIP file is damaged"),
        (gzip.compress(COMMAS.encode(), mtime=0)[:-9], {}, "gzip file is damaged or cut short"),
    ],
)
def test_faults_name_their_cause(table, options, message):
    assert message in fault(table, **options)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_encodings(encoding):
    assert pairs(read(COMMAS.encode(encoding), encoding=encoding)) == CLEAN


def test_unusable_rows_are_counted_and_left_out_only_on_request():
    table = "text,label\na,\nb,x\nc,\nd,e,f\n"
    assert "3 of 4 cannot be used" in fault(table)
    assert "(1 more, at line 4)" in fault(table)
    skipped = []
    assert pairs(read(table, on_invalid=skipped.extend)) == [("b", "x")]
    assert [error.line for error in skipped] == [2, 4, 5]


def test_written_text_stays_text_in_a_spreadsheet():
    written = table_bytes([["=1+1", "+x", "-x", "@x", " =x", "\tx", 'a,"b"\nc', "-1", -0.5]]).decode()
    assert list(csv.reader(io.StringIO(written))) == [
        ["'=1+1", "'+x", "'-x", "'@x", "' =x", "'\tx", 'a,"b"\nc', "-1", "-0.5"]
    ]


def test_trec_reads_the_same_from_its_table_and_its_original():
    original = shared("data/trec-qc/train_5500.label")
    with pytest.raises(InputError, match=r"line 66, column 60.*--encoding cp1252"):
        read_examples(original, "classification")
    table = read_examples(shared("data/trec-qc/train.csv"), "classification", label_column="fine")
    assert len(table) == 5452
    assert pairs(read_examples(original, "classification", encoding="cp1252")) == pairs(table)


def test_trecqa():
    examples = read_examples(shared("data/trecqa/dev.csv"), "ranking")
    assert len(examples) == 1148
    assert {example.label for example in examples} == {0, 1}
    assert examples[0].group == "dev-0"
