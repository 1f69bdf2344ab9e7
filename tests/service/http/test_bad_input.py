import json
import subprocess
import sys

import pytest

from tests.support.calls import JSON, fault, problem, training
from tests.support.servers import ROOT

A, B = {"id": "a"}, {"id": "b"}
HEAVY = {"nodes": [{"id": 1, "attributes": {"x": 1e200}}]}


def stored(server):
    return {path: path.read_bytes() for path in server.model_dir.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("a", "pointer", "words"),
    [
        ({"nodes": [A, B], "edges": [["a", "b"], ["b", "a"]]}, "/a", "'a' -> 'b'"),
        ({"nodes": [A], "edges": [["a", "z"]]}, "/a/edges/0", "'z'"),
        ({"nodes": [A, A]}, "/a/nodes/1/id", "'a'"),
        ({"nodes": [{"id": 1, "weight": float("nan")}]}, "/a/nodes/0/weight", "finite"),
        ({"vector": [float("inf")]}, "/a/vector/0", "finite"),
        ({"nodes": [{"id": 1, "colour": 2}]}, "/a/nodes/0/colour", "unknown field"),
        ({"text": "\ud800"}, "/a/text", "unicode"),
        ({"tree": "(S (N a)"}, "/a/tree", "never closed"),
        ({"vector": [1]}, "/a", "reads graphs"),
        (7, "/a", "expected a string"),
        (HEAVY, "", "lower the weights"),
    ],
)
def test_a_faulty_input_is_pointed_to(client, a, pointer, words):
    found, detail = fault(client.post("/kernel", content=json.dumps({"a": a, "b": "x"}), headers=JSON))
    assert found == pointer and words in detail


@pytest.mark.parametrize(
    ("change", "pointer", "words"),
    [
        ({"name": "../up"}, "/name", "letters, digits"),
        ({"name": "a/b"}, "/name", "letters, digits"),
        ({"name": "a\n"}, "/name", "letters, digits"),
        ({"name": ".jobs"}, "/name", "letters, digits"),
        ({"examples": [{"input": "a", "label": "x"}] * 2}, "/examples", "two classes"),
        (
            {"examples": [{"input": "a", "label": "x"}, {"input": "b", "label": 1}]},
            "/examples/1/label",
            "strings",
        ),
        (
            {"examples": [{"input": "a", "label": "x"}, {"input": "b", "label": "\ud800"}]},
            "/examples/1/label",
            "",
        ),
        ({"examples": []}, "/examples", "no examples"),
        ({"examples": None}, "/examples", "either"),
        ({"kernel": "sst"}, "/examples/0/input", "reads trees"),
        ({"kernel": "hdga"}, "/kernel", "did you mean 'hdag'"),
        ({"C": 0}, "/C", "such as 10"),
        ({"class_weight": {"odd": 2}}, "/class_weight/odd", "no example"),
        ({"scheduler": "x"}, "/scheduler", "unknown field"),
    ],
)
def test_faulty_training_changes_nothing(server, client, change, pointer, words):
    before = stored(server)
    found, detail = fault(client.post("/models", content=json.dumps(training("demo") | change), headers=JSON))
    assert found == pointer and words in detail
    assert stored(server) == before


def test_a_damaged_upload_changes_nothing(server, client):
    whole, before = client.get("/models/demo/file").content, stored(server)
    for content in b"", whole[:-30], whole[:500] + b"xx" + whole[502:], b"SVM-light Version 1.5\n":
        assert "not a usable" in fault(client.put("/models/demo/file", content=content))[1]
    assert "cannot name" in fault(client.put("/models/.jobs/file", content=whole))[1]
    assert stored(server) == before


def test_a_request_cannot_name_a_path(client, tmp_path):
    kernel = {"type": "hdag", "map": {"type": "hdag", "pipeline": str(tmp_path)}}
    assert "pipeline" in str(fault(client.post("/kernel", json={"a": "a", "b": "b", "kernel": kernel})))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "line 1"),
        (b'{"a": "x",\n "b": }', "line 2, column 7"),
        (b'{"a": "caf\xe9"}', "byte 11 is not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"a": ' + b"9" * 5000 + b"}", "digits"),
    ],
    ids=range(5),
)
def test_broken_json(client, content, words):
    assert words in problem(client.post("/kernel", content=content, headers=JSON), 400)["detail"]


def test_bodies_as_clients_send_them(client):
    content = b'{"a": "x", "b": "x"}'
    for sent in b"\xef\xbb\xbf" + content, iter([content[:5], content[5:]]), content + b" " * 300_000:
        reply = client.post(
            "/kernel", content=sent, headers={"Content-Type": "Application/JSON; charset=utf-8"}
        )
        assert reply.json()["value"] == 1


def test_faults_of_the_request_itself(client):
    assert "Content-Type" in problem(client.post("/kernel", data={"a": "x"}), 415)["detail"]
    problem(client.post("/kernel", content=b"x", headers={**JSON, "Content-Encoding": "gzip"}), 415)
    assert "JSON object" in fault(client.post("/kernel", json=[]))[1]
    assert fault(client.get("/models/demo?version=x"))[0] == "/query/version"
    problem(client.get("/nowhere"), 404)
    problem(client.get(f"/jobs/{'0' * 32}"), 404)
    assert client.patch("/models").headers["allow"] == "GET, HEAD, POST"


def test_a_problem_does_not_echo_the_body(client):
    reply = client.post("/kernel", json={"a": "x", "b": "x", **{f"{i}" * 5000: "secret" for i in range(99)}})
    assert (
        len(problem(reply, 422)["errors"]) == 20 and "secret" not in reply.text and len(reply.text) < 30_000
    )


def test_schemathesis_finds_no_server_error(server, tmp_path):
    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{server.url}/openapi.json",
        "--checks",
        checks,
    ]
    command += [
        "--seed",
        "1",
        "--max-examples",
        "15",
        "--phases",
        "examples,fuzzing",
        "--request-timeout",
        "120",
    ]
    # Other tests share this server's models.
    command += [
        "--exclude-operation-id-regex",
        "^delete_(model|collection)",
        "--suppress-health-check",
        "all",
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-5000:]
    assert server.metric("hdag_requests_total", status=500) == 0


def test_a_faulty_setting_is_named():
    command = [sys.executable, "-m", "service", "serve", "--max-body-bytes", "lots"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 1 and run.stderr.startswith("hdag: --max-body-bytes or HDAG_MAX_BODY_BYTES:")
