"""Large replies are under the limits, while they are made and while they wait to be read."""

import json
import socket
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from tests.support.calls import ASYNC, fault, job_when, problem
from tests.support.servers import Server, until

MEMORY = 128 << 20
MATRIX = {"rows": ["a"] * 1400}  # 8 MB of JSON, which is more than the system buffers
LARGE = {
    "matrix": ("POST /gram", MATRIX),
    "hits": ("POST /search", {"collection": "wordy", "inputs": ["a"], "top_k": 9}),
    "pairs": ("POST /duplicates", {"collection": "named", "min_value": 0.5, "where": {"few": True}}),
    "page": ("GET /collections/wordy/items", None),
    "file": ("GET /collections/wordy/file", None),
}


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("tight"), max_memory_bytes=MEMORY) as server:
        wordy = [{"input": "a", "data": {"text": "x" * 1_000_000}}] * 12
        named = [{"input": "a", "id": f"{i:01000}", "data": {"few": i < 100}} for i in range(300)]
        for name, items in ("wordy", wordy), ("named", named):
            server.client.post("/collections", json={"name": name, "items": items}).raise_for_status()
        yield server


@pytest.fixture(scope="module")
def hurried(tmp_path_factory, tight):
    with Server(tmp_path_factory.mktemp("hurried"), model_dir=tight.model_dir, deadline_seconds=3) as server:
        yield server


@contextmanager
def unread(server, route, body):
    """The status of a reply whose client reads no further, and the address of that client."""
    content = json.dumps(body) if body else ""
    head = f"{route} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: {len(content)}"
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(f"{head}\r\n\r\n{content}".encode())
        yield int(connection.recv(12)[-3:]), connection.getsockname()


def waiting(server):
    return server.metric("hdag_waiting_reply_bytes")


@pytest.mark.parametrize("kind", LARGE)
def test_unread_replies_use_up_the_memory_until_their_clients_leave(tight, kind):
    with ExitStack() as clients:
        statuses = (clients.enter_context(unread(tight, *LARGE[kind]))[0] for _ in range(70))
        assert next(statuses) == 200
        assert next((status for status in statuses if status != 200), None) == 429
        assert 0 < waiting(tight) <= MEMORY
        assert tight.client.post("/kernel", json={"a": "a", "b": "a"}).status_code == 200
    until(lambda: not waiting(tight), 30)
    with unread(tight, *LARGE[kind]) as (status, _):
        assert status == 200
    until(lambda: not waiting(tight), 30)


def test_unread_replies_end_at_the_deadline(hurried):
    job = hurried.client.post("/gram", json=MATRIX, headers=ASYNC).headers["location"]
    job_when(hurried.client, job, "finished")
    process = psutil.Process(hurried.process.pid)
    with ExitStack() as clients:
        requests = [*LARGE.values(), (f"GET {job}/result", None)]
        statuses, addresses = zip(
            *(clients.enter_context(unread(hurried, *r)) for r in requests), strict=True
        )
        assert set(statuses) == {200} and waiting(hurried)
        until(lambda: not {c.raddr for c in process.net_connections()} & set(addresses), 30)
        assert not waiting(hurried)
    assert [line for line in hurried.log() if line["level"] == "error"] == []


def test_long_data_and_ids_count_before_the_reply_is_made(tight):
    for path, body in {
        "/search": {"collection": "wordy", "inputs": ["a"] * 5},
        "/duplicates": {"collection": "named", "min_value": 0.5},
    }.items():
        assert "max_memory_bytes" in fault(tight.client.post(path, json=body))[1]


def test_a_page_of_items_with_long_data_has_fewer(tight):
    first = tight.client.get("/collections/wordy/items").json()
    second = tight.client.get("/collections/wordy/items", params={"after": first["next"]}).json()
    assert (len(first["items"]), len(second["items"]), second["next"]) == (9, 3, None)


def test_a_page_is_refused_before_it_is_made(tight, tmp_path):
    with Server(tmp_path, model_dir=tight.model_dir, max_memory_bytes="16MiB") as server:
        assert "max_memory_bytes" in problem(server.client.get("/collections/wordy/items"), 422)["detail"]
        assert server.client.get("/collections/wordy/items?limit=1").status_code == 200
