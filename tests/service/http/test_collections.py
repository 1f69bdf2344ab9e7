"""Collections over HTTP."""

import base64
import io
import resource
import sqlite3
import threading
import zipfile
from contextlib import closing

import psutil
import pytest

from hdag_core import Collection, kernel_from_spec
from tests.support.calls import ASYNC, fault, job_when, problem
from tests.support.examples import sentences
from tests.support.servers import Server

TEXTS = ["who wrote it", "who wrote that book", "where is that book", "who wrote it"]
ITEMS = [{"id": n, "input": text, "data": {"n": str(n)}} for n, text in enumerate(TEXTS)]


def create(client, name, **fields):
    reply = client.post("/collections", json={"name": name, "items": ITEMS, **fields})
    assert reply.status_code == 201, reply.text
    return reply


def found(client, name, query="who wrote it", **fields):
    reply = client.post("/search", json={"collection": name, "inputs": [query], **fields})
    assert reply.status_code == 200, reply.text
    return [hit["id"] for hit in reply.json()["results"][0]]


def test_the_demo_answers_on_a_first_start(client):
    [hit] = client.post(
        "/search", json={"collection": "demo", "inputs": ["Who invented it?"], "top_k": 1}
    ).json()["results"][0]
    assert hit["data"]["label"] == "person" and "invented" in hit["data"]["text"]


def test_the_life_of_a_collection(client):
    made = create(client, "life")
    assert made.headers["location"] == "/collections/life"
    assert (
        made.json() == client.get("/collections/life").json()
        and made.json() in client.get("/collections").json()["collections"]
    )
    assert made.json()["items"] == 4 and made.json()["bytes"] > 0 and made.json()["kernel"]["max_size"] == 3
    assert "already" in problem(client.post("/collections", json={"name": "life"}), 409)["detail"]

    [hits] = client.post("/search", json={"collection": "life", "ids": ["0"], "explain": True}).json()[
        "results"
    ]
    assert [(hit["id"], hit["data"]) for hit in hits] == [(3, {"n": "3"}), (1, {"n": "1"})]
    assert hits[1]["value"] == pytest.approx(kernel_from_spec()(*TEXTS[:2]))
    assert hits[1]["explanation"] == client.post("/explain", json={"a": TEXTS[0], "b": TEXTS[1]}).json()
    assert found(client, "life", where={"n": {"min": 1}}, top_k=1) == [3]
    assert client.post("/duplicates", json={"collection": "life", "min_value": 0.9}).json() == {
        "pairs": [{"a": 0, "b": 3, "value": 1}],
        "groups": [[0, 3]],
    }

    added = [{"id": "a/b c?é", "input": "who"}, {"id": 1, "input": "nothing"}, {"input": "fresh"}]
    *_, fresh = ids = client.post("/collections/life/items", json={"items": added}).json()["ids"]
    assert ids[:2] == ["a/b c?é", 1]
    address = "/collections/life/items/a%2Fb%20c%3F%C3%A9"
    assert client.get(address).json() == {"id": "a/b c?é", "input": {"text": "who"}, "data": None}
    assert client.delete(address).status_code == 204
    assert (
        "no item"
        in problem(client.delete(address), 404)["detail"]
        == problem(client.get(address), 404)["detail"]
    )
    page = client.get("/collections/life/items?limit=3").json()
    rest = client.get(f"/collections/life/items?limit=2&after={page['next']}").json()
    assert [item["id"] for item in page["items"] + rest["items"]] == [0, 1, 2, 3, fresh] and rest[
        "next"
    ] is None

    assert client.delete("/collections/life").status_code == 204
    gone = problem(client.post("/search", json={"collection": "life", "inputs": []}), 404)
    assert "POST /collections" in gone["detail"]
    assert create(client, "life", items=None).json()["items"] == 0 and found(client, "life") == []


def test_a_table_gives_items_and_its_faults_give_lines(client):
    file = {"name": "faq.csv", "text": "ID;question;answer\n7;How do I pay?;By card.\n"}
    create(client, "table", items=None, file=file)
    assert client.get("/collections/table/items").json()["items"] == [
        {"id": "7", "input": {"text": "How do I pay?"}, "data": {"answer": "By card."}}
    ]
    reply = client.post("/collections/table/items", json={"file": file | {"text": "id,text\n1,a\n1,b\n"}})
    assert fault(reply) == (
        "/file",
        "faq.csv, line 3: the id '1' comes twice in this batch; give each item its own",
    )


@pytest.mark.parametrize(
    ("path", "body", "pointer"),
    [
        ("/collections/bad/items", {"items": [ITEMS[0], {"id": "0", "input": "b"}]}, "/items/1/id"),
        ("/collections/bad/items", {"items": [{"input": "b"}, {"input": {"vector": [1]}}]}, "/items/1/input"),
        ("/collections/bad/items", {"items": [{"input": "b", "data": [1]}]}, "/items/0/data"),
        ("/collections/bad/items", {"items": [{"input": "b", "id": ""}]}, "/items/0/id"),
        ("/collections/bad/items", {}, "/items"),
        ("/collections", {"name": "worse", "items": ITEMS, "kernel": "sst"}, "/items/0/input"),
        ("/collections", {"name": "../worse"}, "/name"),
        ("/search", {"collection": "bad", "inputs": ["a"], "where": {"n": {"a": 1}}}, "/where/n"),
        ("/search", {"collection": "bad", "inputs": ["a", {"vector": [1]}]}, "/inputs/1"),
        ("/search", {"collection": "bad", "ids": [0, 9]}, "/ids/1"),
        ("/search", {"collection": "bad"}, "/inputs"),
        ("/duplicates", {"collection": "bad", "min_value": 0}, "/min_value"),
    ],
)
def test_bad_input_is_pointed_to_and_changes_nothing(client, server, path, body, pointer):
    client.post("/collections", json={"name": "bad", "items": ITEMS})
    before = client.get("/collections").json(), client.get("/collections/bad/items").json()
    assert fault(client.post(path, json=body))[0] == pointer
    assert (client.get("/collections").json(), client.get("/collections/bad/items").json()) == before
    assert not list((server.model_dir / ".collections").glob(".*partial*"))


def test_large_data_counts_against_the_memory_and_shortens_a_page(client):
    create(client, "large", kernel="keywords", items=[{"input": "a", "data": {"x": "x" * 10**6}}] * 12)
    assert (
        "max_memory_bytes"
        in fault(client.post("/search", json={"collection": "large", "inputs": ["a"] * 400}))[1]
    )
    page = client.get("/collections/large/items").json()
    assert len(page["items"]) == 9 and page["next"]
    assert client.get("/collections/large").json()["kernel"] == kernel_from_spec("keywords").model_dump(
        mode="json"
    )


def test_long_calls_run_as_jobs(client):
    for path, body, status in [
        ("/collections", {"name": "job"}, 201),
        ("/collections/job/items", {"items": ITEMS}, 200),
        ("/search", {"collection": "job", "ids": [0]}, 200),
        ("/duplicates", {"collection": "job", "min_value": 1}, 200),
    ]:
        job = client.post(path, json=body, headers=ASYNC).headers["location"]
        job_when(client, job, "finished")
        assert (result := client.get(f"{job}/result")).status_code == status
    assert result.json()["groups"] == [[0, 3]]


def test_a_download_during_writes_is_whole_and_uploads_again(client, tmp_path):
    create(client, "busy", items=[])

    def write():
        for _ in range(40):
            client.post("/collections/busy/items", json={"items": [{"input": "who"}] * 5})

    (writer := threading.Thread(target=write)).start()
    sizes = set()
    while writer.is_alive():
        (file := tmp_path / "copy").write_bytes(client.get("/collections/busy/file").content)
        with Collection.open(file) as copy:
            assert len(copy.search(["who"], top_k=999)[0]) == len(copy)
            sizes.add(len(copy))
    assert {size % 5 for size in sizes} == {0} and len(sizes) > 2
    create(client, "replaced")
    assert found(client, "replaced")
    assert client.put("/collections/replaced/file", content=file.read_bytes()).json()["items"] == max(sizes)
    assert len(found(client, "replaced", top_k=999)) == max(sizes)


def test_an_upload_is_not_trusted(client, tmp_path):
    def file(script="", texts=TEXTS):
        (path := tmp_path / "c").unlink(missing_ok=True)
        with Collection.create(path) as collection:
            collection.add(texts, range(len(texts)))
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
        return path.read_bytes()

    create(client, "kept", items=ITEMS[:1])
    for content, words in [
        (b"", "empty"),
        (b"text,label\n" * 99, "no SQLite file"),
        (file()[:20_000], "not a usable"),
        (client.get("/models/demo/file").content, "no SQLite file"),
        (file("CREATE TRIGGER t AFTER INSERT ON items BEGIN SELECT 1; END"), "tables"),
        (file("DELETE FROM items WHERE id = '1'"), "number of items"),
        (file("UPDATE inputs SET analyses = '[]'"), "checksum"),
        (file(texts=["a" * 100_001]), "max_text_length"),
    ]:
        assert words in fault(client.put("/collections/kept/file", content=content))[1]
        assert found(client, "kept") == [0]
    assert (
        client.put("/collections/kept/file", content=file("UPDATE vectors SET features = 1")).status_code
        == 201
    )
    assert found(client, "kept") == [0, 3, 1]


def test_other_processes_see_each_write_and_a_kill_loses_none(tmp_path):
    with Server(tmp_path) as one, Server(tmp_path) as other:
        create(one.client, "c")
        assert found(other.client, "c") == [0, 3, 1]
        other.client.delete("/collections/c/items/0")
        one.client.post("/collections/c/items", json={"items": [{"id": 2, "input": TEXTS[0]}]})
        assert found(other.client, "c") == found(one.client, "c") == [2, 3, 1]
        one.client.delete("/collections/c")
        create(one.client, "c", items=ITEMS[1:2])
        one.client.post("/collections/c/items", json={"items": ITEMS[:1]})
        one.client.delete("/collections/demo")
        one.process.kill()
        assert found(other.client, "c") == [0, 1]
    assert sorted(file.name for file in (tmp_path / "models/.collections/c").glob("*collection*")) == [
        "2.collection"
    ]
    with Server(tmp_path) as again:
        assert [summary["name"] for summary in again.client.get("/collections").json()["collections"]] == [
            "c"
        ]


def test_limits_metrics_and_a_full_disk(tmp_path):
    many = [{"input": text} for text in sentences(2500)[0]]
    limits = {
        "max_collection_items": 2600,
        "max_collection_bytes": "4MB",
        "max_pairs": 5,
        "max_collection_memory_bytes": "6MiB",
    }
    with Server(tmp_path, **limits) as server:
        client = server.client
        create(client, "c")

        def refused(items):
            return fault(client.post("/collections/c/items", json={"items": items}))[1]

        assert "max_collection_items" in refused([{"input": "a"}] * 2597)
        assert "max_collection_bytes" in refused([{"input": item["input"] + " a b c d e f"} for item in many])
        create(client, "trees", kernel="sst", items=[])
        trees = [{"input": {"tree": "(S " + f"(N w{n}) " * 60 + ")"}} for n in range(400)]
        assert (
            "max_collection_memory"
            in fault(client.post("/collections/trees/items", json={"items": trees}))[1]
        )
        pointer, detail = fault(client.post("/duplicates", json={"collection": "demo", "min_value": 0.1}))
        assert pointer == "/min_value" and "higher min_value" in detail
        assert fault(client.post("/search", json={"collection": "demo", "inputs": ["a"]}))[0] == "/top_k"

        loads = server.metric("hdag_collection_loads_total")
        assert found(client, "c") == found(client, "c") == [0, 3, 1]  # only one fits, so it was dropped
        assert server.metric("hdag_collection_loads_total") == loads + 1
        assert 0 < server.metric("hdag_loaded_collection_bytes") <= 6 << 20

        psutil.Process(server.process.pid).rlimit(resource.RLIMIT_FSIZE, (300_000, resource.RLIM_INFINITY))
        for path, body in ("/collections/c/items", {}), ("/collections", {"name": "new"}):
            assert "full" in problem(client.post(path, json={"items": many, **body}), 507)["detail"]
        assert found(client, "c") == [0, 3, 1] and client.get("/collections/new").status_code == 404
        assert client.post("/collections/c/items", json={"items": many[:1]}).status_code == 200


def test_a_zip_of_source_files_is_uploaded_with_its_notes(client):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in {"a.py": "x = f(1)", "b.py": "import os", "notes.txt": "Hi"}.items():
            archive.writestr(name, text)
    file = {"base64": base64.b64encode(content.getvalue()).decode(), "format": "code"}
    made = create(client, "sources", items=None, file=file, kernel="wl")
    assert "'notes.txt'" in made.json()["notes"][0]
    assert found(client, "sources", {"code": "y = f(1)", "language": "python"}, top_k=1) == ["a.py"]
    assert (
        fault(client.post("/collections", json={"name": "z", "file": {"base64": "?"}}))[0] == "/file/base64"
    )
