"""Spans over HTTP and in the commands."""

import csv
import json

from tests.support.calls import fault
from tests.support.command import hdag, refusal
from tests.support.language import conllu

KERNEL = {"type": "sequence", "map": "span-path"}
WORDS = conllu("rain/NOUN/2/nsubj caused/VERB/0/root floods/NOUN/2/obj today/NOUN/2/obl")


def marked(*words, roles=("e1", "e2")):
    spans = [
        {"role": role, "start": [1, word], "end": [1, word]} for role, word in zip(roles, words, strict=True)
    ]
    return {"conllu": WORDS, "spans": spans}


EXAMPLES = [
    {"input": marked(*ends), "label": label}
    for ends, label in {(1, 3): "to", (3, 1): "from", (1, 4): "no"}.items()
]
THREE = marked(1, 3, 4, roles=[None] * 3)


def test_all_pairs(client):
    assert (
        client.post("/models", json={"name": "pairs", "examples": EXAMPLES, "kernel": KERNEL}).status_code
        == 201
    )
    body = {"model": "pairs", "inputs": [THREE, {"conllu": WORDS}]}
    assert "all-pairs" in fault(client.post("/classify", json=body))[1].replace("_", "-")
    reply = client.post("/classify", json=body | {"all_pairs": True, "explain": True}).json()
    found, none = (prediction["pairs"] for prediction in reply["predictions"])
    assert [(pair["e1"], pair["e2"], pair["label"]) for pair in found[:3]] == [
        (0, 1, "to"),
        (0, 2, "no"),
        (1, 0, "from"),
    ]
    assert (len(found), none) == (6, [])
    assert found[0]["explanation"]["for"]
    assert reply["notes"] == ["1 of the 2 inputs have fewer than two spans, and so no pairs"]
    assert (
        fault(client.post("/classify", json={"model": "demo", "inputs": ["a"], "all_pairs": True}))[0]
        == "/all_pairs"
    )


def test_unread_marks_draw_one_note_on_every_route(client):
    text = "<e1>a</e1> <e2>b</e2>"
    calls = {
        "/kernel": {"a": text, "b": text},
        "/explain": {"a": text, "b": text},
        "/gram": {"rows": [text]},
        "/classify": {"model": "demo", "inputs": [text]},
        "/search": {"collection": "demo", "inputs": [text]},
        "/collections": {"name": "marked", "items": [{"input": text}]},
        "/models": {"name": "marked", "examples": [{"input": text, "label": 1}, {"input": "c", "label": 2}]},
    }
    for route, body in calls.items():
        (note,) = client.post(route, json=body).json()["notes"]
        assert "`relations`" in note


def test_the_table_has_a_row_for_each_pair(tmp_path):
    data, new, model, table = (tmp_path / name for name in ("a.jsonl", "b.jsonl", "m.hdag", "out.csv"))
    data.write_text("\n".join(map(json.dumps, EXAMPLES)))
    new.write_text(json.dumps(THREE))
    hdag("train", data, "-k", json.dumps(KERNEL), "-o", model)
    assert "line 1: no span has the role 'e1'" in refusal("classify", model, new)
    hdag("classify", model, new, "--all-pairs", "-o", table)
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [rows[2][name] for name in ("e1", "e2", "e1_text", "e2_text", "label")] == [
        "1",
        "0",
        "floods",
        "rain",
        "from",
    ]
