"""Has a real server fill a model folder, and records its answers beside it. Run this at a released commit:

python -m tests.released.model_folder tests/data/models/folder-COMMIT
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from hdag_core import train
from tests.support.servers import Server, until

TEXTS = ["a very good film", "a good book", "a dull book", "a very dull film"]
MOODS = ["glad", "glad", "sad", "sad"]
NEW_TEXTS = ["a good film", "a very dull book"]


def training(name, labels, **options):
    examples = [{"input": text, "label": label} for text, label in zip(TEXTS, labels, strict=True)]
    return {"name": name, "examples": examples, **options}


def ranking_training(name):
    examples = [
        {"input": {"views": {"question": "what is good", "answer": text}}, "label": 4 - place, "group": "q"}
        for place, text in enumerate(TEXTS)
    ]
    kernel = {"type": "hdag", "view": "answer"}
    return {"name": name, "examples": examples, "task": "ranking", "kernel": kernel}


def fill(client, scratch):
    """Returns the job's path."""
    client.get("/models/demo").raise_for_status()
    for body in [
        training("mood", MOODS, kernel="bag"),
        training("mood", MOODS),
        training("mood", MOODS, method="matrix", probabilities=True),
        training("mood", MOODS),
        training("gone", MOODS),
        training("gone", MOODS),
        training("stars", [5, 4, 2, 1], task="regression"),
        ranking_training("best"),
    ]:
        client.post("/models", json=body).raise_for_status()
    # One between others, the newest, and a whole name.
    for path in ("/models/mood?version=2", "/models/mood?version=4", "/models/gone"):
        client.delete(path).raise_for_status()
    train(TEXTS, [1, 1, 0, 0], "sequence").save(scratch / "uploaded.hdag")
    client.put("/models/uploaded/file", content=(scratch / "uploaded.hdag").read_bytes()).raise_for_status()
    started = client.post("/models", json=training("by-job", MOODS), headers={"Prefer": "respond-async"})
    job = f"/jobs/{started.raise_for_status().json()['id']}"
    until(lambda: client.get(job).json()["state"] == "finished")
    return job


def questions(job):
    for path in ("", "/mood?version=1", "/mood?version=2", "/mood?version=4", "/mood", "/gone"):
        yield "GET", f"/models{path}", None
    yield "GET", job, None
    yield "GET", f"{job}/result", None
    yield "POST", "/classify", {"model": "demo", "inputs": ["Who wrote Hamlet?", "How far is the moon?"]}
    yield "POST", "/classify", {"model": "mood", "version": 1, "inputs": NEW_TEXTS}
    for name in ("mood", "uploaded", "by-job", "gone"):
        yield "POST", "/classify", {"model": name, "inputs": NEW_TEXTS}
    yield "POST", "/predict", {"model": "stars", "inputs": NEW_TEXTS}
    yield "POST", "/rank", {"model": "best", "query": "what is good", "candidates": NEW_TEXTS[::-1]}


def answer(client, method, path, body):
    reply = client.request(method, path, json=body)
    # The wording of an error may change.
    return {"status": reply.status_code, "reply": reply.json() if reply.is_success else {}}


if __name__ == "__main__":
    [folder] = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        with Server(Path(scratch)) as server:
            asked = questions(fill(server.client, Path(scratch)))
            answers = [{"request": request, **answer(server.client, *request)} for request in asked]
        shutil.copytree(server.model_dir, folder)
    Path(f"{Path(folder)}.json").write_text("[\n" + ",\n".join(map(json.dumps, answers)) + "\n]\n")
