"""`hdag index`, `search`, `duplicates` and `features`."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import load_npz

from hdag_core import Collection, kernel_from_spec
from tests.support.command import hdag, refusal
from tests.support.language import conllu
from tests.support.outside import ROOT

FAQ = ROOT / "examples/faq.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, text):
    Path(name).write_text(text)
    return name


def rows(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "text", "flags", "id", "data"),
    [
        ("a.csv", "Id,text,class,score\n7,a b,x,\n", [], "7", {"class": "x", "score": ""}),
        (
            "a.csv",
            "key,body,n,n,\nk,a b,1,2,3\n",
            ["--id-column", "KEY", "--text-column", "body"],
            "k",
            {"n": "1", "n 4": "2", "5": "3"},
        ),
        ("a.csv", "question,answer\na b,\nc,d\n", [], None, {"answer": ""}),
        ("a.tsv", "k\ta b\n", ["--text-column", "2", "--id-column", "1"], "k", None),
        ("a.jsonl", '{"id": 7, "text": "a b", "label": ["x"]}', [], 7, {"label": ["x"]}),
        ("a.jsonl", '{"id": "k", "input": "a b", "data": {"n": 1}}', [], "k", {"n": 1}),
        ("a.txt", "a b\n", [], None, None),
        ("a.label", "x a b\n", [], None, {"label": "x"}),
        (
            "a.conllu",
            "# sent_id = s1\n# by = me\n" + conllu("a/X/0/root b/X/1/dep"),
            ["--id-column", "sent_id", "-k", '{"type": "hdag", "map": "tokens"}'],
            "s1",
            {"by": "me"},
        ),
    ],
)
def test_each_format_gives_ids_and_data(name, text, flags, id, data):
    hdag("index", written(name, text), *flags)
    with Collection.open("a.collection") as collection:
        item = next(iter(collection))
    assert item.input.as_text().text == "a b" and item.data == data and item.id == (id or item.id)


def test_appending_and_what_is_refused():
    kernel = '{"type": "bag", "map": "tfidf"}'
    hdag("index", FAQ, "-k", kernel)
    more = written("more.csv", "id,text\npay,a\nnew,b\n")
    assert "--append" in refusal("index", more, "-o", "faq.collection")
    assert "keeps the kernel" in refusal("index", more, "-o", "faq.collection", "--append", "-k", "bag")
    assert (
        "1 are new and 1 replaced"
        in hdag("index", more, "-o", "faq.collection", "--append", "-k", kernel).err
    )
    assert "line 3: the id 'a' comes twice" in refusal("index", written("bad.csv", "id,text\na,b\na,c\n"))
    assert "there are: 'id'" in refusal("index", more, "--id-column", "key")
    assert "`hdag index` makes" in refusal("search", more, "a")
    assert "no item has the id 'x'" in refusal("search", "faq.collection", "--id", "x")
    assert "one way" in refusal("search", "faq.collection")
    assert "'answer', 'topic'" in hdag("search", "faq.collection", "how", "--where", "tpoic=account").err
    assert "year=2020" in refusal("search", "faq.collection", "a", "--where", "topic!=account")
    assert "year=2020" in refusal("search", "faq.collection", "a", "--where", "year")
    assert sorted(file.name for file in Path().iterdir()) == ["bad.csv", "faq.collection", "more.csv"]


def test_search_in_each_form():
    hdag(
        "index",
        written(
            "a.jsonl",
            '{"id": 1, "text": "=a b", "year": 2020, "rank": "x"}\n{"id": 2, "text": "a", "year": "2021"}',
        ),
    )
    assert hdag("search", "a.collection", "a", "--top-k", 1).out.split() == [
        "rank",
        "value",
        "id",
        "text",
        "year",
        "1",
        "1",
        "2",
        "a",
        "2021",
    ]
    for where, ids in (["year=2020"], [1]), (["year=2021", "year=2020"], [2, 1]), (["year>=2020.5"], [2]):
        flags = [part for condition in where for part in ("--where", condition)]
        assert [
            hit["id"] for hit in json.loads(hdag("search", "a.collection", "a", "--json", *flags).out)["hits"]
        ] == ids
    run = hdag(
        "search", "a.collection", "--queries", written("q.txt", "zzz\nb\n"), "--explain", "-o", "hits.csv"
    )
    [row] = rows("hits.csv")
    assert float(row.pop("value")) == pytest.approx(kernel_from_spec()("b", "=a b")) and "1 of 2" in run.err
    assert row == {
        "query": "2",
        "rank": "1",
        "id": "1",
        "query text": "b",
        "text": "'=a b",
        "shared": "b",
        "year": "2020",
        "data_rank": "x",
    }


def test_duplicates_of_a_file_and_of_its_collection():
    hdag("index", FAQ)
    assert (
        hdag("duplicates", FAQ, "--min-value", 0.5).out
        == hdag("duplicates", "faq.collection", "--min-value", 0.5).out
    )
    hdag("duplicates", written("a.txt", "a b\nc\n\na b\n"), "-o", "pairs.csv")
    assert rows("pairs.csv") == [
        {"a": "1", "b": "4", "value": "1.0", "group": "1", "text a": "a b", "text b": "a b"}
    ]
    assert "higher min_value" in refusal("duplicates", FAQ, "--min-value", 0.01, "--max-pairs", 3)


def test_features():
    known, new = written("known.txt", "a b\nb c\n"), written("new.txt", "c d\n")
    hdag("features", known, "-o", "X.npz", "--names", "names.txt")
    X = load_npz("X.npz").toarray()
    np.testing.assert_allclose(X @ X.T, kernel_from_spec().gram(["a b", "b c"]))
    assert Path("names.txt").read_text().splitlines() == ["a", "b", "a, b", "c", "b, c"]
    hdag("features", new, "--fit", known, "-o", "new.jsonl")
    assert json.loads(Path("new.jsonl").read_text()) == {
        "line": 1,
        "indices": [3],
        "values": [pytest.approx(3**-0.5)],
    }
    hdag("features", FAQ, "-k", "keywords", "-o", "faq.jsonl")
    assert json.loads(Path("faq.jsonl").read_text().splitlines()[0])["id"] == "pay"
    assert "cannot be listed" in refusal("features", known, "-o", "X.npz", "-k", "ptk")


def test_duplicates_say_what_they_share():
    written("a.txt", "a b c x\na b c y\n")
    [pair] = hdag(
        "duplicates", "a.txt", "--min-value", 0.1, "--explain", "--min-size", 3, "--json"
    ).out.splitlines()
    assert json.loads(pair)["shared"] == "a, b, c"
