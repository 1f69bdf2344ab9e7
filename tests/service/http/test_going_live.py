"""Measuring models, and choosing the version that answers."""

from tests.support.calls import fault, problem, training
from tests.support.examples import sentences
from tests.support.servers import Server

EXAMPLES = [{"input": text, "label": label} for text, label in zip(*sentences(60), strict=True)]


def answering(client, name, **fields):
    reply = client.post("/classify", json={"model": name, "inputs": ["so good"], **fields})
    return reply.json()["version"] if reply.is_success else reply.status_code


def test_only_a_promoted_version_answers_in_any_process(server, client, tmp_path):
    def promote(version):
        return client.put("/models/live/default", json={"version": version})

    assert client.post("/models", json=training("live", promote=False)).json()["default"] is None
    assert (answering(client, "live"), answering(client, "live", version=1)) == (404, 1)
    assert client.post("/models", json=training("live")).json()["default"] == 2
    file = client.get("/models/live/file").content
    assert client.put("/models/live/file?promote=false", content=file).json()["version"] == 3
    with Server(tmp_path, model_dir=server.model_dir) as started_later:

        def both():
            return {answering(one, "live") for one in (client, started_later.client)}

        assert both() == {2}
        for version in 3, 1:
            assert promote(version).json()["default"] == version and both() == {version}
        problem(promote(9), 404)
        for deleted, expected in (1, 3), (3, 2), (2, 404):
            client.delete(f"/models/live?version={deleted}")
            assert both() == {expected}


def test_a_model_or_a_kernel_is_measured_and_its_errors_are_listed(client):
    summary = client.post("/models", json={"name": "measured", "examples": EXAMPLES, "folds": 3}).json()
    on_folds = client.post("/evaluate", json={"examples": EXAMPLES, "folds": 3}).json()
    assert summary["quality"]["accuracy"] == on_folds["accuracy"] == 1 - on_folds["error_count"] / 60
    margins = [error["margin"] for error in on_folds["errors"]]
    assert margins == sorted(margins, reverse=True)
    file = {"name": "a.csv", "text": "text,label\nwho whom,person\nwhere city,time\n"}
    reply = client.post("/evaluate", json={"model": "measured", "file": file}).json()
    assert reply["accuracy"] == 0.5 and [(e["line"], e["predicted"]) for e in reply["errors"]] == [
        (3, "place")
    ]
    assert fault(client.post("/evaluate", json={"model": "measured", "file": file, "C": 1}))[0].endswith("/C")
    asked = {"model": "measured", "inputs": ["zebra"], "min_score": 0.5, "top_k": 2}
    [prediction] = client.post("/classify", json=asked).json()["predictions"]
    assert prediction["label"] is None and len(prediction["top"]) == 2


def test_auto_trains_several_labels_from_a_collection(client):
    items = [
        {"input": {"tokens": e["input"].split()}, "data": {"tags": [e["label"], "all"]}} for e in EXAMPLES
    ]
    client.post("/collections", json={"name": "tagged", "items": items})
    body = {
        "name": "tagged",
        "collection": "tagged",
        "label_key": "tags",
        "task": "multilabel",
        "kernel": "auto",
    }
    assert client.post("/models", json=body).json()["quality"]["micro_f1"] > 0.8
    reply = client.post("/classify", json={"model": "tagged", "inputs": [{"tokens": ["who", "whom"]}]})
    assert sorted(reply.json()["predictions"][0]["labels"]) == ["all", "person"]


def test_notes_and_errors_name_the_requests_fields(client):
    file = {"name": "a.csv", "text": 'text,Score\na,"x,y"\nb,x\nc,y\n'}
    notes = " ".join(client.post("/models", json={"name": "noted", "file": file}).json()["notes"])
    assert "`label_column`" in notes and "`label_separator`" in notes and "--" not in notes
    _, detail = fault(
        client.post("/models", json={"name": "noted", "file": {"name": "a.csv", "text": "--format,b\n1,2"}})
    )
    assert "`text_column`" in detail and "'--format'" in detail and "--text" not in detail
