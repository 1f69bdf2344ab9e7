"""Heavy work of every kind ends when it is told to, and the server answers meanwhile."""

import json
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.calls import ASYNC, job_when, problem, unanswered
from tests.support.heavy import HEAVY, once_busy, work_until_idle
from tests.support.language import needs_english, needs_mini_lm  # noqa: F401
from tests.support.outside import ROOT
from tests.support.servers import Server, until

pytestmark = pytest.mark.usefixtures("english", "mini_lm")

PATIENT = {"max_work_seconds": 1e7, "max_job_seconds": 1e7, "max_memory_bytes": "16GiB"}
MOST_WORK = 2.0  # processor seconds after the word to stop


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("patient"), **PATIENT) as server:
        yield server


def started(server, name):
    step, path, body = HEAVY[name]
    job = server.client.post(path, json=body, headers=ASYNC).headers["location"]
    until(lambda: job_when(server.client, job, "running")["step"] == step)
    once_busy(server.process.pid)
    assert server.client.get("/livez").status_code == 200
    return job


def workers_of(server):
    return [
        child
        for child in psutil.Process(server.process.pid).children()
        if "LokyProcess" in str(child.cmdline())
    ]


@pytest.mark.parametrize("name", HEAVY)
def test_a_job_that_is_deleted(patient, name):
    job = started(patient, name)
    assert patient.client.delete(job).status_code == 202
    assert work_until_idle(patient.process.pid) < MOST_WORK
    job_when(patient.client, job, "cancelled")


def test_clients_that_hang_up_leave_room_for_others(patient):
    _, path, body = HEAVY["one pair of texts"]
    with unanswered(patient, path, body), unanswered(patient, path, body):
        once_busy(patient.process.pid, 4)
    assert work_until_idle(patient.process.pid) < MOST_WORK
    assert patient.metric("hdag_computations") == 0


def test_a_short_parse_does_not_wait_for_a_long_one(patient):
    job = started(patient, "parsing")
    assert (
        patient.client.post("/kernel", json={"a": "=" * 200, "b": "Who?", "kernel": "english"}).status_code
        == 200
    )
    assert patient.client.delete(job).json()["state"] == "running"


def test_a_killed_worker_costs_one_request_and_is_replaced(patient):
    job = started(patient, "libsvm")
    until(lambda: any(worker.status() == "running" for worker in workers_of(patient)))
    for worker in (killed := workers_of(patient)):
        worker.kill()
    until(lambda: not any(worker.is_running() for worker in killed))
    assert "has died" in job_when(patient.client, job, "failed")["error"]["detail"]
    problem(patient.client.get(f"{job}/result"), 503)
    body = {
        "name": "again",
        "method": "linear",
        "examples": [{"input": word, "label": word} for word in "ab"],
    }
    for _ in range(2):  # the second time, it was killed while idle
        assert patient.client.post("/models", json=body).status_code == 201
        [worker] = workers_of(patient)
        worker.kill()
        until(lambda worker=worker: not worker.is_running())


def test_the_deadline_and_sigterm(tmp_path):
    with Server(tmp_path, deadline_seconds=6, drain_seconds=0.1, **PATIENT) as server:
        _, path, body = HEAVY["libsvm"]
        problem(server.client.post(path, json=body), 504)
        assert work_until_idle(server.process.pid) < MOST_WORK
        started(server, "libsvm")
        until(lambda: workers_of(server))
        family = psutil.Process(server.process.pid).children()
        server.process.terminate()
        server.process.wait(15)
        assert not psutil.wait_procs(family, 15)[1] or all(
            one.status() == "zombie" for one in family if one.is_running()
        )
        assert [line["state"] for line in server.log() if line["message"] == "job"] == ["failed"]


@pytest.mark.parametrize(
    ("name", "number"),
    [("libsvm", signal.SIGINT), ("one pair of texts", signal.SIGINT), ("libsvm", signal.SIGKILL)],
)
def test_a_command_that_is_interrupted_or_killed_leaves_nothing_running(name, number, tmp_path):
    body, file = HEAVY[name][2], tmp_path / "data.jsonl"
    file.write_text("\n".join(map(json.dumps, body.get("examples") or [{"input": body["rows"][0]}])))
    command = [
        "train" if "examples" in body else "gram",
        file,
        "-k",
        json.dumps(body["kernel"]),
        "-o",
        tmp_path / "out.npy",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "service", *command], cwd=ROOT, stderr=subprocess.PIPE
    ) as process:
        once_busy(process.pid, 9)
        family = psutil.Process(process.pid).children()
        process.send_signal(number)
        errors = process.communicate(timeout=15)[1]  # the pipe closes when the last of the family has ended
    assert (
        process.returncode in (130, -9) and bool(family) == (name == "libsvm") and b"Traceback" not in errors
    )
