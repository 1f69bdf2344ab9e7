"""Looking at a file before it is used, and a model's table of answers for it."""

import csv
import io
import json
from base64 import b64encode

import openpyxl
import pytest

from tests.support.calls import fault, problem

ROWS = [["Said", "Mood"], ["so good", "glad"], ["so, dull", "sad"]]


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in ROWS:
        book.active.append(row)
    book.save(file)
    return {"base64": b64encode(file.getvalue()).decode()}


@pytest.mark.parametrize(
    "file",
    [
        {"name": "a.csv", "text": 'Said,Mood\nso good,glad\n"so, dull",sad'},
        {"name": "a.txt", "text": "Said|Mood\nso good|glad\nso, dull|sad"},
        {"text": '{"Said": "so good", "Mood": "glad"}\n{"Mood": "sad", "Said": "so, dull"}'},
        workbook(),
    ],
)
def test_a_preview_offers_the_columns_that_are_yet_to_be_chosen(client, file):
    reply = client.post("/preview", json={"file": file}).json()
    assert reply["rows"] == ROWS and reply["fault"] and not reply["count"]
    reply = client.post(
        "/preview", json={"file": file | {"text_column": "Said", "label_column": "Mood"}}
    ).json()
    assert [[one["text"], one["label"]] for one in reply["examples"]] == ROWS[1:] and reply["fault"] is None


def test_a_table_of_answers_keeps_the_columns_and_tells_what_it_left_out(client):
    body = {"model": "demo", "file": {"name": "a.csv", "text": "id,text\n7,Where is Weimar?\n8,\n"}}
    assert "line 3" in fault(client.post("/classify/table", json=body))[1]
    body["file"]["skip_invalid"] = True
    reply = client.post("/classify/table", json=body)
    [row] = csv.DictReader(reply.content.decode("utf-8-sig").splitlines())
    assert (row["id"], row["label"]) == ("7", "place") and "left out 1" in json.loads(
        reply.headers["X-Notes"]
    )[0]
    asked = {"model": "demo", "inputs": ["Where is Weimar?"], "positive": "place"}
    assert client.post("/predict", json=asked).json()["values"] == [pytest.approx(float(row["score"]))]


def test_shares_are_served_under_a_kernel_or_a_collection(client):
    body = {"a": "x y z", "b": "x y", "kernel": {"type": "hdag", "normalize": False}}
    assert "shares" not in client.post("/explain", json=body).json()["terms"][0]
    [term] = client.post("/explain", json=body | {"shares": True}).json()["terms"]
    assert term["shares"]["a"] == {"0": 1.5, "1": 1.5} and term["spans"]["a"]["1"] == [2, 3]
    assert fault(client.post("/explain", json=body | {"collection": "demo"}))[0].endswith("/kernel")
    problem(client.post("/explain", json={"a": "x", "b": "x", "collection": "nowhere"}), 404)
    asked = {"model": "demo", "inputs": ["Where is Weimar?"], "shares": True}
    [found] = client.post("/classify", json=asked).json()["predictions"]
    parts = found["explanation"]["terms"][0]["shares"]["input"].values()
    assert sum(parts) + found["explanation"]["bias"] == pytest.approx(found["scores"]["place"])
