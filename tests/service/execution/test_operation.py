import io
import os
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import psutil
import pytest

from hdag_core import kernel_from_spec
from tests.support.calls import ASYNC, fault, job_when, problem, slow_gram, training, unanswered
from tests.support.cluster import running_cluster
from tests.support.servers import Server, until

TEXTS = ["a b c", "a c", "c b"]


@pytest.fixture(scope="module")
def replicas(server, tmp_path_factory):
    """Two more processes on the shared server's model folder, behind keys, with room for few models."""
    settings = {"api_key": "full", "read_only_api_key": "reader", "max_model_memory_bytes": "400KiB"}
    folder = tmp_path_factory.mktemp("replicas")
    with Server(folder, "--workers", "2", model_dir=server.model_dir, **settings) as running:
        until(lambda: running.log_file.read_text().count('"ready"') == 2)
        yield running


def start(client, path, body, **headers):
    reply = client.post(path, json=body, headers={**ASYNC, **headers})
    assert reply.status_code == 202, reply.text
    return reply.headers["location"]


def test_a_jobs_result_is_the_plain_reply_on_any_replica(client, replicas):
    for accept in "application/json", "application/x-npy":
        job = start(client, "/gram", {"rows": TEXTS}, Accept=accept)
        assert job_when(replicas.client, job, "finished")["progress"] == 1
        result = replicas.client.get(f"{job}/result")
        plain = client.post("/gram", json={"rows": TEXTS}, headers={"Accept": accept})
        assert (result.content, result.headers["content-type"]) == (plain.content, accept)
    np.testing.assert_allclose(np.load(io.BytesIO(result.content)), kernel_from_spec().gram(TEXTS))
    assert replicas.client.delete(job).status_code == 204
    problem(client.get(job), 404)

    job = start(client, "/models", training("by-job"))
    job_when(replicas.client, job, "finished")
    result = replicas.client.get(f"{job}/result")
    assert (result.status_code, result.json()) == (201, client.get("/models/by-job").json())


def test_a_faulty_job_is_refused_or_fails_with_its_problem(client):
    assert fault(client.post("/gram", json={"rows": [1]}, headers=ASYNC))[0] == "/rows/0"
    job = start(client, "/models", training("failing", kernel="sst"))
    assert job_when(client, job, "failed")["error"]["status"] == 422
    assert fault(client.get(f"{job}/result"))[0] == "/examples/0/input"


def test_another_replica_sees_progress_and_cancels(client, replicas):
    job = start(client, "/gram", slow_gram())
    until(
        lambda: (status := replicas.client.get(job).json())["step"] == "comparing" and status["progress"] > 0
    )
    problem(replicas.client.get(f"{job}/result"), 409)
    assert replicas.client.delete(job).status_code == 202
    job_when(client, job, "cancelled")
    problem(client.get(f"{job}/result"), 410)


def test_the_jobs_of_a_killed_process_are_finished_or_failed(server, client, tmp_path):
    with Server(tmp_path, model_dir=server.model_dir) as doomed:
        done = start(doomed.client, "/gram", {"rows": TEXTS})
        running, queued = (start(doomed.client, "/gram", slow_gram()) for _ in range(2))
        job_when(client, running, "running")
        doomed.process.kill()
        doomed.process.wait()
    assert [client.get(job).json()["state"] for job in (done, running, queued)] == [
        "finished",
        "failed",
        "failed",
    ]
    assert len(client.get(f"{done}/result").json()["matrix"]) == 3
    assert "again" in problem(client.get(f"{running}/result"), 503)["detail"]


def test_workers_end_with_a_killed_parent(server, client, tmp_path):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    with Server(tmp_path, "--workers", "2", model_dir=server.model_dir) as doomed:
        until(lambda: doomed.log_file.read_text().count('"ready"') == 2)
        job = start(doomed.client, "/gram", slow_gram())
        job_when(client, job, "running")
        children = psutil.Process(doomed.process.pid).children(recursive=True)
        doomed.process.kill()
        try:
            until(lambda: not any(map(lives, children)), 20)
        finally:
            for child in filter(lives, children):
                child.kill()
        with pytest.raises(httpx.TransportError):
            doomed.client.get("/livez")
    assert client.get(job).json()["state"] == "failed"


def test_sigterm_lets_short_work_end_and_stops_the_rest(server, client, tmp_path):
    with Server(tmp_path, model_dir=server.model_dir, drain_seconds=5) as leaving:
        leaving.client.post("/models", json=training("drained"))  # the first training imports the solver
        job = start(leaving.client, "/gram", slow_gram())
        job_when(client, job, "running")
        with unanswered(leaving, "/models", training("drained"), held_back=1) as connection:
            until(lambda: leaving.metric("hdag_computations") == 2)
            leaving.process.terminate()
            until(lambda: "Waiting for connections" in leaving.log_file.read_text())
            with pytest.raises(httpx.TransportError):
                leaving.client.get("/readyz")
            connection.sendall(b"}")
            assert connection.recv(12) == b"HTTP/1.1 201"
        leaving.process.wait(60)
    assert client.get("/models/drained").json()["version"] == 2
    assert client.get(job).json()["error"]["status"] == 503
    assert [line["state"] for line in leaving.log() if line["message"] == "job"] == ["failed"]


def test_keys(replicas):
    paths = replicas.client.get("/openapi.json").json()["paths"]
    routes = [
        (m, path.format(name="nobody", id="0" * 32)) for path, methods in paths.items() for m in methods
    ]
    with httpx.Client(base_url=replicas.url, trust_env=False) as anyone:

        def refused(key, code):
            headers = {"Authorization": key} if key else {}
            return {route for route in routes if anyone.request(*route, headers=headers).status_code == code}

        for key in None, "Bearer wrong", "Basic full", "Bearer fulls", "Bearer é".encode():
            assert set(routes) - refused(key, 401) == {("get", "/livez"), ("get", "/readyz")}
        changing = {("post", "/models"), ("delete", "/models/nobody"), ("put", "/models/nobody/file")}
        changing |= {
            ("put", "/models/nobody/default"),
            ("post", "/collections"),
            ("delete", "/collections/nobody"),
            ("put", "/collections/nobody/file"),
        }
        changing |= {
            ("post", "/collections/nobody/items"),
            ("delete", f"/collections/nobody/items/{'0' * 32}"),
        }
        assert refused("bearer reader", 403) == changing
        assert (
            refused("Bearer reader", 401)
            == refused("Bearer full", 401)
            == refused("Bearer full", 403)
            == set()
        )
        assert anyone.get("/docs").status_code == 200
        job = start(replicas.client, "/models", training("guarded"))
        problem(anyone.delete(job, headers={"Authorization": "Bearer reader"}), 403)


def test_processes_agree_on_versions_and_metrics(client, replicas):
    def train(index):
        # A new connection each time, so that both workers get some.
        reply = (replicas.client if index % 3 else client).post(
            "/models", json=training("shared"), headers={"Connection": "close"}
        )
        return reply.json()["version"]

    before = replicas.metric("hdag_requests_total", route="/models", status=201)
    with ThreadPoolExecutor(6) as clients:
        assert sorted(clients.map(train, range(24))) == list(range(1, 25))
    assert replicas.metric("hdag_requests_total", route="/models", status=201) == before + 16
    for version in 25, 26:
        client.post("/models", json=training("shared"))
        assert (
            replicas.client.post("/classify", json={"model": "shared", "inputs": []}).json()["version"]
            == version
        )
    client.delete("/models/shared")
    problem(replicas.client.post("/classify", json={"model": "shared", "inputs": []}), 404)


def test_loaded_models_stay_within_their_bound(client, replicas):
    for index in range(16):
        client.post("/models", json=training(f"many-{index}", f"w{index}"))
    before = replicas.metric("hdag_model_loads_total")
    for index in [*range(16)] * 2:
        reply = replicas.client.post("/classify", json={"model": f"many-{index}", "inputs": [f"w{index}"]})
        assert reply.json()["predictions"][0]["scores"]["glad"] > 0.1
    assert replicas.metric("hdag_model_loads_total") == before + 32
    assert 0 < replicas.metric("hdag_loaded_model_bytes") <= 2 * 400 * 1024
    examples = [{"input": " ".join(f"{i}x{j}" for j in range(30)), "label": i % 2} for i in range(50)]
    reply = replicas.client.post("/models", json={"name": "huge", "examples": examples})
    assert "max_model_memory_bytes" in fault(reply)[1]
    problem(client.get("/models/huge"), 404)


def test_a_full_disk_gives_a_clear_error_and_keeps_the_old_version(tmp_path):
    examples = [{"input": os.urandom(20_000).hex(), "label": index} for index in range(8)]
    with Server(tmp_path) as server:
        client = server.client
        client.post("/models", json=training("m"))
        files = sorted(os.listdir(server.model_dir / "m"))  # noqa: PTH208
        # The system then refuses a write midway, as it does on a full disk, and this needs no mount.
        psutil.Process(server.process.pid).rlimit(resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
        assert (
            "full" in problem(client.post("/models", json={"name": "m", "examples": examples}), 507)["detail"]
        )
        job = start(client, "/gram", {"rows": ["a"] * 300})
        assert job_when(client, job, "failed")["error"]["status"] == 507
        assert sorted(os.listdir(server.model_dir / "m")) == files  # noqa: PTH208
        assert client.post("/classify", json={"model": "m", "inputs": ["good"]}).json()["version"] == 1
        assert client.post("/models", json=training("m")).json()["versions"] == [1, 2]
        (server.model_dir / "m" / "1.hdag").write_bytes(b"damaged")
        assert (
            "not a usable"
            in fault(client.post("/classify", json={"model": "m", "version": 1, "inputs": []}))[1]
        )


def test_large_matrices_and_training_go_to_the_cluster(server, tmp_path):
    with (
        running_cluster(tmp_path, workers=1) as cluster,
        Server(
            tmp_path, model_dir=server.model_dir, scheduler=cluster.address, scheduler_min_cells=4
        ) as front,
    ):

        def visits():
            return (tmp_path / "0.log").read_text().count("Receive client connection")

        before = visits()
        assert front.client.post("/gram", json={"rows": ["a"]}).json() == {"matrix": [[1]]}
        assert visits() == before
        matrix = front.client.post("/gram", json={"rows": TEXTS}).json()["matrix"]
        np.testing.assert_allclose(matrix, kernel_from_spec().gram(TEXTS))
        assert visits() == before + 1
        assert front.client.post("/models", json=training("clustered")).status_code == 201
        assert visits() == before + 2
