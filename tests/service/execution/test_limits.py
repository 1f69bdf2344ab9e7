import socket
from contextlib import ExitStack

import psutil
import pytest

from tests.support.calls import ASYNC, JSON, fault, job_when, problem, slow_gram, training, unanswered
from tests.support.excess import REQUESTS, chain, nest, request
from tests.support.outside import program
from tests.support.servers import Server, until

SMALL = {
    "max_body_bytes": 3_000_000,
    "max_upload_bytes": 1000,
    "max_inputs": 2000,
    "max_nodes": 300,
    "max_links": 700,
    "max_text_length": 500,
    "max_vector_length": 400,
    "max_views": 20,
    "max_cells": 20_000,
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    others = {"max_large_requests": 1, "max_jobs": 2, "threads": 1}
    with Server(tmp_path_factory.mktemp("small"), **SMALL, **others, max_memory_bytes="1GiB") as running:
        yield running


@pytest.fixture(scope="module")
def capped(tmp_path_factory, server):
    """The default limits, in a process that would die at 2 GB."""
    with Server(
        tmp_path_factory.mktemp("capped"),
        model_dir=server.model_dir,
        prefix=[program("prlimit"), f"--data={2 << 30}"],
    ) as running:
        yield running


@pytest.fixture(scope="module")
def hurried(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("hurried")
    with Server(folder, model_dir=server.model_dir, deadline_seconds=1.5, max_requests=4) as running:
        yield running


def idle(server):
    return until(lambda: server.metric("hdag_computations") == 0, 30)


def assert_refused_just_past(server, case, limit):
    path, content = request(case, limit + 1)
    reply = server.client.post(path, content=content, headers=JSON)
    detail = problem(reply, 413 if case[0] == "body" else 422)["detail"]
    assert case[1] in detail and f"{limit:,}" in detail


@pytest.mark.parametrize("case", REQUESTS, ids=lambda case: case[0])
def test_a_limit_admits_its_value_and_no_more(small, case):
    path, content = request(case, SMALL[case[1]])
    reply = small.client.post(path, content=content, headers=JSON)
    assert reply.status_code == 200, reply.text
    assert_refused_just_past(small, case, SMALL[case[1]])


@pytest.mark.parametrize("case", REQUESTS, ids=lambda case: case[0])
def test_the_default_limits_refuse_under_a_memory_cap(capped, case):
    assert_refused_just_past(capped, case, capped.client.get("/info").json()["limits"][case[1]])


def test_work_and_memory_are_refused_from_the_estimate(capped):
    body = {"rows": [chain(5000)] * 4, "kernel": {"type": "hdag", "max_size": 300}}
    assert "max_work_seconds" in fault(capped.client.post("/gram", json=body))[1]
    body = {"rows": ["a"] * 7000, "top_k": 7000}
    assert "max_memory_bytes" in fault(capped.client.post("/gram", json=body))[1]
    crumbs = b'{"rows": [' + b"{}," * 10_000_000 + b"{}]}"
    assert "max_memory_bytes" in fault(capped.client.post("/gram", content=crumbs, headers=JSON))[1]


@pytest.mark.parametrize("shape", [chain, nest])
def test_5000_nodes_at_any_depth_fit_in_2_gb(capped, shape):
    reply = capped.client.post("/kernel", json={"a": shape(5000), "b": shape(5000)})
    assert reply.json()["value"] == pytest.approx(1)
    assert psutil.Process(capped.process.pid).memory_info().rss < 2e9


def test_limits_hold_for_every_way_in(small):
    client = small.client
    assert (
        "max_body_bytes"
        in problem(client.post("/kernel", content=iter([b" " * 3_000_001]), headers=JSON), 413)["detail"]
    )
    assert "max_upload_bytes" in problem(client.put("/models/m/file", content=b" " * 1001), 413)["detail"]
    file = {"name": "x.csv", "text": f"text,label\na,x\n{'b' * 501},y\n"}
    assert "line 3" in fault(client.post("/models", json={"name": "m", "file": file}))[1]
    deep = "a"
    for _ in range(17):
        deep = {"views": {"v": deep}}
    assert "nested" in fault(client.post("/kernel", json={"a": deep, "b": "a"}))[1]


def test_a_large_request_leaves_room_for_small_ones(small):
    client = small.client
    job = client.post("/gram", json=slow_gram(), headers=ASYNC).headers["location"]
    until(lambda: client.get(job).json()["step"] == "comparing")
    busy = client.post("/gram", json=slow_gram())
    assert "max_large_requests" in problem(busy, 429)["detail"] and int(busy.headers["retry-after"]) >= 1
    assert client.post("/gram", json={"rows": ["a b"] * 50}).status_code == 200
    assert client.post("/classify", json={"model": "demo", "inputs": ["who"]}).status_code == 200
    assert client.get("/livez").status_code == 200
    queued = client.post("/models", json=training("never"), headers=ASYNC).headers["location"]
    assert "max_jobs" in problem(client.post("/gram", json={"rows": []}, headers=ASYNC), 429)["detail"]
    assert client.delete(queued).json()["state"] == "cancelled"
    assert client.get(job).json()["state"] == "running"
    client.delete(job)
    job_when(client, job, "cancelled")
    idle(small)
    problem(client.get("/models/never"), 404)


def test_work_stops_when_its_client_has_gone(server):
    with unanswered(server, "/gram", slow_gram()):
        until(lambda: server.metric("hdag_computations") == 1)
    until(lambda: server.metric("hdag_requests_total", status=499) == 1)
    assert idle(server)


def test_work_stops_at_the_deadline(hurried):
    assert "respond-async" in problem(hurried.client.post("/gram", json=slow_gram()), 504)["detail"]
    assert idle(hurried)


def test_too_many_requests_are_turned_away(hurried):
    head = (
        b"POST /gram HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: 99999\r\n\r\n"
    )
    with ExitStack() as stack:
        stalled = [
            stack.enter_context(socket.create_connection(("127.0.0.1", hurried.port))) for _ in range(5)
        ]
        for connection in stalled:
            connection.sendall(head)
        statuses = sorted(connection.recv(12)[-3:] for connection in stalled)
    assert statuses == [b"429"] + [b"504"] * 4
    assert idle(hurried)
