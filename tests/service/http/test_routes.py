import io
import json
import re

import numpy as np
import pytest

from hdag_core import Model, kernel_from_spec, train
from hdag_core.formats.reading import read_examples
from tests.support.calls import fault, problem, training
from tests.support.outside import shared
from tests.support.servers import Server

TEXTS = ["who wrote it", "who wrote that book", "where is that book", "", "it is"]
TREES = [{"tree": f"(S (N {n}) (V {v}))"} for n in "ab" for v in "cd"]
NPY = {"Accept": "application/x-npy"}


@pytest.mark.parametrize(
    ("spec", "a", "b"),
    [
        ({"type": "hdag"}, TEXTS[0], TEXTS[1]),
        ({"type": "hdag"}, TEXTS[0], {"nodes": []}),
        ({"type": "hdag", "normalize": False}, TEXTS[0], TEXTS[1]),
        ({"type": "ptk"}, *TREES[:2]),
        ({"type": "sst", "view": "t"}, {"views": {"t": TREES[:2]}}, {"views": {"t": TREES[1:3]}}),
        ({"type": "sum", "terms": ["st", "sst"], "normalize": True}, *TREES[:2]),
        ({"type": "rbf"}, {"vector": [1, 2]}, {"vector": [1, 3]}),
    ],
)
def test_kernel_gives_the_librarys_values(client, spec, a, b):
    expected = {
        "value": kernel_from_spec(spec)(a, b),
        "raw": kernel_from_spec({**spec, "normalize": False})(a, b),
    }
    assert client.post("/kernel", json={"a": a, "b": b, "kernel": spec}).json() == pytest.approx(expected)


def test_a_null_kernel_is_the_default(client):
    reply = client.post("/kernel", json={"a": TEXTS[0], "b": TEXTS[1], "kernel": None})
    assert reply.json()["value"] == pytest.approx(kernel_from_spec()(*TEXTS[:2]))


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (TEXTS, None),
        (TEXTS[:2], TEXTS),
        ([], None),
        (TEXTS, []),
        ([f"a {i % 9} {i}" for i in range(400)], None),
    ],
)
def test_gram_in_each_form(client, rows, columns):
    body, expected = {"rows": rows, "columns": columns}, kernel_from_spec().gram(rows, columns)
    as_json = np.array(client.post("/gram", json=body).json()["matrix"]).reshape(expected.shape)
    np.testing.assert_allclose(as_json, expected)
    np.testing.assert_allclose(
        np.load(io.BytesIO(client.post("/gram", json=body, headers=NPY).content)), expected
    )
    neighbors = client.post("/gram", json={**body, "top_k": 2}).json()["neighbors"]
    for row, found in zip(expected, neighbors, strict=True):
        assert [n["value"] for n in found] == pytest.approx(sorted(row, reverse=True)[:2])
        assert [n["value"] for n in found] == pytest.approx([row[n["index"]] for n in found])


def test_a_repaired_similarity_matrix_is_noted(client):
    similarity = {"type": "matrix", "labels": ["a", "b"], "matrix": [[1, 2], [2, 1]]}
    kernel = {"type": "sst", "similarity": similarity}
    examples = [{"input": tree, "label": i % 2} for i, tree in enumerate(TREES)]
    for path, body in [
        ("/kernel", {"a": TREES[0], "b": TREES[2]}),
        ("/gram", {"rows": TREES}),
        ("/models", {"name": "noted", "examples": examples}),
    ]:
        assert "MᵀM" in client.post(path, json={**body, "kernel": kernel}).json()["notes"][0]
    reply = client.post("/gram", json={"rows": TREES, "kernel": kernel}, headers=NPY)
    assert "MᵀM" in json.loads(reply.headers["x-notes"])[0]


def test_the_demo_takes_strings_and_graphs(client):
    graph = {
        "nodes": [{"id": 1, "attributes": ["where"]}, {"id": 2, "attributes": ["is"]}],
        "edges": [[1, 2]],
    }
    inputs = ["Who wrote Hamlet?", "How many hours has a week?", graph]
    reply = client.post("/classify", json={"model": "demo", "inputs": inputs}).json()
    assert [prediction["label"] for prediction in reply["predictions"]] == ["person", "number", "place"]
    assert set(reply["predictions"][0]) == {"label", "scores"}


def test_a_served_model_is_the_librarys(client, tmp_path):
    inputs, labels = (
        [f"{word} {i}" for word in ("up", "down", "out") for i in range(6)],
        [7] * 6 + [8] * 6 + [9] * 6,
    )
    options = {"C": 2, "class_weight": {"7": 3}, "probabilities": True}
    examples = [{"input": text, "label": label} for text, label in zip(inputs, labels, strict=True)]
    created = client.post("/models", json={"name": "same", "examples": examples, **options})
    assert created.status_code == 201
    assert client.get(created.headers["location"]).json() == created.json()
    assert (created.json()["classes"], created.json()["examples"]) == ([7, 8, 9], 18)
    served = client.post("/classify", json={"model": "same", "inputs": ["down 3"]}).json()["predictions"][0]
    (tmp_path / "m").write_bytes(client.get("/models/same/file").content)
    for model in train(inputs, labels, **options), Model.load(tmp_path / "m"):
        [expected] = model.classify(["down 3"])
        assert served["label"] == expected.label == 8
        assert list(served["scores"].values()) == pytest.approx(list(expected.scores.values()))
        assert list(served["probabilities"].values()) == pytest.approx(list(expected.probabilities.values()))


def test_versions_are_kept_and_never_given_again(client):
    def classify(**version):
        reply = client.post("/classify", json={"model": "kept", "inputs": ["fine"], **version}).json()
        return reply["version"], reply["predictions"][0]["scores"]["glad"] > 0.1

    for word in "good", "fine":
        client.post("/models", json=training("kept", word))
    assert (classify(), classify(version=1)) == ((2, True), (1, False))
    assert client.delete("/models/kept?version=2").status_code == 204
    assert classify() == (1, False)
    assert "it has: 1" in problem(client.get("/models/kept?version=2"), 404)["detail"]
    assert client.delete("/models/kept").status_code == 204
    problem(client.post("/classify", json={"model": "kept", "inputs": []}), 404)
    problem(client.delete("/models/kept"), 404)
    assert "kept" not in [model["name"] for model in client.get("/models").json()["models"]]
    assert client.post("/models", json=training("kept")).json()["versions"] == [3]


def test_regression_and_ranking(client):
    def pair(answer):
        return {"views": {"question": "which", "answer": answer}}

    examples = [
        {"input": pair(word), "label": i, "group": "q"} for i, word in enumerate(["no", "maybe", "yes"])
    ]
    for task in "regression", "ranking":
        body = {
            "name": task,
            "task": task,
            "examples": examples,
            "kernel": {"type": "hdag", "view": "answer"},
        }
        assert client.post("/models", json=body).status_code == 201
        ranked = client.post(
            "/rank", json={"model": task, "query": "which", "candidates": ["maybe", "yes", "no"]}
        )
        assert [item["index"] for item in ranked.json()["ranking"]] == [1, 0, 2]
    values = client.post("/predict", json={"model": "regression", "inputs": [pair("yes")]}).json()["values"]
    assert values == pytest.approx([1.9], abs=0.01)
    assert "/predict" in fault(client.post("/classify", json={"model": "regression", "inputs": []}))[1]
    assert "/classify" in fault(client.post("/predict", json={"model": "demo", "inputs": []}))[1]


def test_training_from_a_table(client):
    text = "\ufeffMood;Sentence\r\nglad;so good\r\n\r\nsad;so dull\r\n"
    file = {"text": text, "name": "x.csv", "text_column": "sentence", "label_column": "mood"}
    assert client.post("/models", json={"name": "table", "file": file}).json()["classes"] == ["glad", "sad"]
    unlabelled = {**file, "text": text + ";so so\r\n"}
    pointer, detail = fault(client.post("/models", json={"name": "table", "file": unlabelled}))
    assert pointer == "/file" and "line 5" in detail


def test_an_svmlight_model_is_served(client):
    folder = shared("reference/svmlight-tk")
    reply = client.put("/models/tk/file", content=(folder / "T_default.model").read_bytes())
    assert (reply.status_code, reply.json()["classes"]) == (201, [-1, 1])
    inputs = [example.input.to_json() for example in read_examples(folder / "cls.test")]
    predictions = client.post("/classify", json={"model": "tk", "inputs": inputs}).json()["predictions"]
    expected = np.loadtxt(folder / "T_default.pred")
    np.testing.assert_allclose([p["scores"]["1"] for p in predictions], expected, atol=1e-5)


def test_transform_shows_the_mapped_input(client):
    proposition = {
        "tree": "(S (N Paul) (VP (V gives) (N talks)))",
        "predicate": 1,
        "arguments": [[2, 3]],
        "target": 0,
    }
    reply = client.post("/transform", json={"input": {"proposition": proposition}, "map": "paf"})
    assert reply.json() == {"input": {"tree": "(VP (V gives) (N talks))"}}
    assert fault(client.post("/transform", json={"input": "a", "map": "paf"}))[0] == "/input"


@pytest.fixture
def unused_client(tmp_path):
    """Of a server on which no other test has taken an example's name."""
    with Server(tmp_path) as server:
        yield server.client


def test_every_example_in_the_docs_runs(unused_client):
    client = unused_client
    document = client.get("/openapi.json").json()
    posts = {path: item["post"] for path, item in document["paths"].items() if "post" in item}
    for path in sorted(posts, key=lambda path: (path != "/predict", path != "/collections")):
        parts = [part for part in posts[path].get("parameters", []) if part["in"] == "path"]
        address = path.format_map({part["name"]: part["schema"]["examples"][0] for part in parts})
        name = posts[path]["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        for example in document["components"]["schemas"][name]["examples"]:
            reply = client.post(address, json=example)
            assert reply.is_success, (path, reply.text)


def test_the_docs_need_no_other_host(client):
    page = client.get("/docs").text
    addresses = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert addresses and "://" not in page
    assert all(client.get(address).status_code == 200 for address in addresses)


def test_status_routes(server, client):
    assert client.get("/livez").status_code == client.get("/readyz").status_code == 200
    info = client.get("/info").json()
    assert {"hdag", "ptk"} <= set(info["kernels"]) and "english" in info["presets"]
    assert info["limits"]["max_nodes"] >= 5000 and "api_key" not in info["limits"]
    before = server.metric("hdag_cache_lookups_total", result="hit")
    for _ in range(2):
        client.post("/gram", json={"rows": [f"only here {i} " * 20 for i in range(200)], "top_k": 1})
    assert server.metric("hdag_cache_lookups_total", result="hit") == before + 200


def test_logs_have_request_ids_and_no_user_text(server, client):
    reply = client.post("/models", json=training("xyzzy", "xyzzy"), headers={"X-Request-ID": "mine-1"})
    client.get("/models/xyzzy")
    client.get("/xyzzy?xyzzy")
    client.get("/openapi.json")  # a library's warning would be a line that is not JSON
    client.post("/kernel", json={"xyzzy": 1})
    odd = client.get("/livez", headers={"X-Request-ID": 'xyzzy "'})
    assert reply.headers["x-request-id"] == "mine-1" and re.fullmatch(
        "[0-9a-f]{16}", odd.headers["x-request-id"]
    )
    [line] = [line for line in server.log() if line.get("request_id") == "mine-1"]
    assert (line["route"], line["status"]) == ("/models", 201)
    assert "xyzzy" not in server.log_file.read_text() + client.get("/metrics").text
