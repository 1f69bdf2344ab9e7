import gzip
import random

import pytest

from hdag_core import InputError, LimitError, ModelFileError, Tree, train
from hdag_core.formats.models import open_model
from hdag_core.formats.reading import by_line, read_examples
from hdag_core.formats.svmlight.flags import DEFAULTS
from hdag_core.formats.svmlight.learning import learn
from hdag_core.runtime import running
from tests.support.outside import shared

GO = "1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\n"
SAMPLES = {
    "jsonl": '{"input": "Who?", "label": "a", "other": 1}\n'
    '{"input": {"tree": "(A b)"}, "label": "b", "group": 3}\n',
    "csv": 'text,label\nWho?,a\n"Where, then?",b\n',
    "tsv": "question\tanswer\tlabel\nWho?\tAnn\ta\nWho?\tRome\tb\n",
    "labelled": "a Who is it?\nb Where?\n",
    "treebank": "a ( (S (N Paul)\n  (V talks)))\nb (S (N it))\n",
    "svmlight": "1 |BT| (S (A a b)) |BT| |ET| 1:0.5 |BV| 2:1 |EV|\n-1 qid:2 |BT| (S (B b)) |ET| 3:1\n",
    "klp": "a |BT:t| (S(A(a))) |ET| |BV:v| x:1 |EV| |BDV:d| 1 2 |EDV|\n"
    "b |BSQ:q| (a)(b) |ESQ| |BS:s| Hi |ES|\n",
    "conllu": f"# label = a\n{GO}\n# label = b\n{GO}2\thome\thome\tNOUN\tNN\t_\t1\tobj\t_\t_\n",
}


def read(text, task=None, **options):
    return read_examples(text.encode(), task, **options)


def content(examples):
    return [(example.input.to_json(), example.label, example.group) for example in examples]


@pytest.mark.parametrize("format", SAMPLES)
def test_each_format_is_told_from_its_content_however_it_was_saved(format, tmp_path):
    clean = read(SAMPLES[format], "classification", format=format)
    assert [example.label for example in clean] in (["a", "b"], [1, -1])
    path = tmp_path / "data.gz"
    path.write_bytes(gzip.compress(("\ufeff\n" + SAMPLES[format] + "\n \n").replace("\n", "\r\n").encode()))
    saved = read_examples(path, "classification")
    assert content(saved) == content(clean)
    assert [example.line - 1 for example in saved] == [example.line for example in clean]


def test_json_records_of_every_kind():
    lines = (
        '// note\n"Who?"\n{"tokens": ["a"], "id": 5}\n{"text": "Hi", "label": 2}\n{"nodes": [{"id": "n"}]}\n'
    )
    assert content(read(lines, name="x.jsonl")) == [
        ({"text": "Who?"}, None, None),
        ({"tokens": ["a"]}, None, None),
        ({"text": "Hi"}, 2, None),
        ({"nodes": [{"id": "n"}]}, None, None),
    ]
    keys = {"text_column": "q", "label_column": "fine", "group_column": "doc"}
    assert content(read('{"q": "Hi", "fine": "x", "doc": 1, "label": "y"}', **keys)) == [
        ({"text": "Hi"}, "x", 1)
    ]


@pytest.mark.parametrize(
    "layout", ['[\n {"input": "a"},\n {"input":\n "b"}\n]', '\n{\n"input": "a"} {\n"input": "b"}']
)
def test_json_over_several_lines(layout):
    assert [(example.input.text, example.line) for example in read(layout)] == [("a", 2), ("b", 3)]


def test_lines_have_labels_only_where_a_task_or_the_name_says_so():
    assert content(read("a b c\n", name="x.txt")) == [({"text": "a b c"}, None, None)]
    for examples in (
        read("a b c\n", name="x.label"),
        read("a b c", "classification"),
        read("__label__a b c"),
    ):
        assert content(examples) == [({"text": "b c"}, "a", None)]
    assert content(read("New York\tb c\n", "classification")) == [({"text": "b c"}, "New York", None)]


def test_only_a_line_feed_or_a_return_ends_a_line():
    assert len(read("a\u2028b\x85c\x0cd\n")) == 1


def test_treebank_layouts():
    examples = read("*x* header *x*\n( (S (A a)\n\n(B #)))  (C c)\n# note\nyes\t(D\nd)\n", name="wsj.mrg")
    assert [(e.input.labels, e.label, e.line) for e in examples] == [
        (["S", "A", "a", "B", "#"], None, 2),
        (["C", "c"], None, 4),
        (["D", "d"], "yes", 6),
    ]


def test_deep_and_wide_trees():
    deep, wide = "(A " * 5000 + "a" + ")" * 5000, "(A" + " (b)" * 5000 + ")"
    assert [len(example.input.labels) for example in read(f"{deep}\n{wide}")] == [5001, 5001]


def test_kelp_parts():
    first, second = read(SAMPLES["klp"])
    assert first.input.to_json()["views"] == {
        "t": {"tree": "(S(A(a)))"},
        "v": {"vector": {"x": 1.0}},
        "d": {"vector": [1.0, 2.0]},
    }
    assert second.input.to_json()["views"] == {"q": {"tokens": ["a", "b"]}, "s": {"text": "Hi"}}
    (part,) = read("b a |BT:t| (A) |ET| |BV:v| LEX##a::n:2 |EV|", text_column="v")
    assert (part.input.vector, part.label) == ({"LEX##a::n": 2.0}, "a b")


def test_a_lone_view_is_the_input_of_a_kernel_that_names_none():
    line = "a |BT:t| (A b) |ET|"
    assert read(line, kernel="hdag")[0].input.shape == "tree"
    assert read(line, kernel={"type": "hdag", "view": "t"})[0].input.shape == "views"


def test_examples_that_lack_a_view_are_counted():
    lines = "a |BS:q| Who? |ES|\nb |BS:q| Who? |ES| |BS:a| Ann |ES|\nc |BS:a| Ann |ES|"
    kernel = {"type": "sum", "terms": [{"type": "hdag", "view": "q"}, {"type": "hdag", "view": "a"}]}
    with pytest.raises(InputError, match=r"line 1: there is no view 'a'.*\n2 of 3 cannot be used"):
        read(lines, kernel=kernel)
    assert [example.label for example in read(lines, kernel=kernel, on_invalid=lambda _: None)] == ["b"]


def test_conllu_by_sentence_and_by_document():
    text = f"# newdoc\n# label = a\n# group = g\n{GO}\n{GO}\n# newdoc id = 2\n# Label=b\n\n{GO}"
    assert [(e.label, e.group, e.line) for e in read(text)] == [
        ("a", "g", 1),
        (None, None, 6),
        ("b", None, 8),
    ]
    documents = read(text, "classification", format="conllu-documents")
    assert [(e.label, e.input.conllu.count("Go")) for e in documents] == [("a", 2), ("b", 1)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.jsonl", '{"input": "a", "label": 1}\n{"input": oops}', "line 2, column 11: not JSON"),
        ("x.jsonl", '{"input": "a", "label": NaN}', "line 1, column 25: not JSON"),
        ("x.jsonl", '\n{"inptu": "a"}', "line 2: there is no key 'input'; this record has: 'inptu'"),
        ("x.jsonl", '{"input": {"tokens": [1.5]}}', "line 1: /tokens/0: expected a label"),
        ("x.jsonl", '{"input": "a", "label": ["x", "y"]}', "give one string or number"),
        ("x.jsonl", '{"input": "a"}', "line 1: this example has no label"),
        ("x.json", '[{"input": "a", "label": 1},', "the list is never closed"),
        ("x.json", "[" * 100_000, "nested too deeply"),
        ("x.label", "a Who?\nb\n", "line 2: expected a label, a space and then the text"),
        ("x.txt", "__label__a __label__b Who?", "--task multilabel"),
        ("x.txt", "".join(f"w{n} and more\n" for n in range(30)), "seems to have no labels"),
        ("x.ptb", "(S (A a))\n\n  (S (A a)\n(S (B b))\n", "line 3, column 3: this bracket is never closed"),
        ("x.ptb", "(S\n  (A a)))\n", "line 2, column 9: this bracket closes nothing"),
        ("x.ptb", "(S (A a)) b\n", "line 1, column 11: 'b' is outside any tree"),
        ("x.ptb", "(S\n (A\xa0(B b)))\n", "line 2, column 4: a no-break space"),
        ("x.klp", "a |BT:t| (A(b) |ET|", "line 1, column 10: this bracket is never closed"),
        ("x.klp", "a |BT:t| (A) |BV:v| x:1 |EV|", "line 1, column 3: '|BT:t|' is never closed"),
        ("x.klp", "a |BX:t| 1 |EX|", "line 1, column 3: unknown marker '|BX:t|'"),
        ("x.klp", "a |BV:v| x:1 y:z |EV|", "line 1, column 16: the value is 'z'"),
        ("x.klp", "a |BS:s| x |ES| |BS:s| y |ES|", "line 1, column 17: two parts have the name 's'"),
        ("x.dat", "1 BT (A a) ET\n1 |BT| (A a) |ET|\n", "line 1, column 3: expected index:value"),
        ("x.conllu", f"# label = a\n{GO}\n# label = b\n{GO.replace('0', '7')}", "line 5: "),
        ("x.conllu", f"# label = a\n{GO}\n{GO}", "line 4: this example has no label"),
        ("x.conllu", f"# label = a\n# label = b\n{GO}", "line 2: one example has the label 'a' and 'b'"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_placed(name, text, message):
    with pytest.raises(InputError) as caught:
        read(text, "classification", name=name)
    assert str(caught.value).startswith(name)
    assert message in str(caught.value)


def test_a_later_error_is_placed_too():
    examples = read('\n{"input": "a", "label": 1}\n\n{"input": {"vector": [1]}, "label": 2}')
    with pytest.raises(InputError, match=r"^x\.jsonl, line 4: the hdag kernel"), by_line(examples, "x.jsonl"):
        train([example.input for example in examples], [1, 2])


def test_a_gzip_bomb_is_refused_while_it_is_small():
    asked = []

    def admit(cost):
        asked.append(cost.memory)
        if cost.memory > 1e8:
            raise LimitError("too large")

    with running(admit=admit), pytest.raises(LimitError):
        read_examples(gzip.compress(b"a" * 10**6) * 10_000)
    assert max(asked) <= 2.5e8


def damaged(text, chance):
    pieces = [
        *"()|\"',;:#\t\n {}[]\\0-.e\xa0\x85²",
        "|BT|",
        "|ET|",
        "|EV|",
        "|BV:",
        "1e999",
        "9" * 5000,
        "null",
    ]
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(text) + 1)
        other = chance.randrange(len(text) + 1)
        middle = chance.choice(["", chance.choice(pieces), text[other : other + 12]])
        text = text[:at] + middle + text[at + chance.choice([0, 1, 1, 8]) :]
    return text


@pytest.mark.parametrize("format", SAMPLES)
def test_damaged_files_are_read_or_refused(format):
    chance, outcomes = random.Random(format), set()
    for _ in range(1000):
        options = {"format": chance.choice([format, format, None, chance.choice(list(SAMPLES))])}
        options["text_column"] = chance.choice([None] * 5 + ["2", "t"])
        try:
            examples = read(
                damaged(SAMPLES[format], chance),
                chance.choice([None, "classification", "ranking"]),
                **options,
            )
            outcomes.add(all(example.line > 0 and example.input.digest for example in examples))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_damaged_models_of_the_tool_are_opened_or_refused():
    inputs = [example.input for example in read(SAMPLES["svmlight"])]
    text = learn(inputs, [1, -1], {**DEFAULTS, "t": 5, "C": "+"}).to_text()
    chance, outcomes = random.Random(0), set()
    for _ in range(600):
        try:
            outcomes.add(open_model(damaged(text, chance).encode()).classes)
        except ModelFileError:
            outcomes.add("refused")
    assert outcomes == {(-1, 1), "refused"}


@pytest.mark.parametrize("format", SAMPLES)
def test_long_runs_end(format):
    """A pattern that backtracks would take hours over these."""
    for piece in (" ", "1", "(", "a ", "|BT|", '"', "'", "\t", "|BS:", "\n"):
        for start in ("", "1 |BT| (A ", "a |BV:v| "):
            with pytest.raises(InputError):
                read(f"{start}{piece * 100_000}x\n\n)", "regression", format=format)


def test_every_gum_tree_is_read_written_and_read_again():
    path = shared("data/treebanks/gum-academic.ptb.gz")
    trees = [example.input for example in read_examples(path)]
    written = [Tree.from_parents(tree.labels, tree.parents).tree for tree in trees]
    again = [example.input for example in read("\n".join(written))]
    assert [(tree.labels, tree.parents) for tree in again] == [(tree.labels, tree.parents) for tree in trees]
    source = gzip.decompress(path.read_bytes()).decode()
    assert len(trees) == source.count("(ROOT")
    assert "".join("".join(written).split()) == "".join(source.split())


def test_public_files():
    assert len(read_examples(shared("data/treebanks/ja_gsd-ud-dev.conllu.gz"))) == 507
    kelp = read_examples(shared("data/trec-qc/TREC_10.coarse.klp.gz"), "classification")
    plain = read_examples(shared("data/trec-qc/test.csv"), "classification")
    assert [example.label for example in kelp] == [example.label for example in plain]
    assert kelp[0].input.views["quest"] == plain[0].input
    assert kelp[0].input.views["loct"].labels[:2] == ["LEX##be::v", "LEX##far::r"]
