"""A model folder that is full, damaged or read-only."""

import json
import os
import resource

import psutil
import pytest

from tests.support.calls import ASYNC, job_when, problem, slow_gram, training
from tests.support.outside import program
from tests.support.servers import Server


@pytest.fixture(scope="module")
def bound(tmp_path_factory):
    """A server that has to obey the modes of files, even if root runs the tests."""
    prefix = [] if os.getuid() else [program("setpriv"), "--bounding-set=-dac_override", "--inh-caps=-all"]
    with Server(tmp_path_factory.mktemp("bound"), prefix=prefix) as running:
        yield running


def job_in(server, body, state):
    """A job's address and its folder."""
    job = server.client.post("/gram", json=body, headers=ASYNC).headers["location"]
    job_when(server.client, job, state)
    return job, server.model_dir / ".jobs" / job.rpartition("/")[2]


def cut_short(path):
    path.write_bytes(path.read_bytes()[:10])


def test_a_disk_that_fills_during_a_job_fails_it_with_507(bound):
    job, _ = job_in(bound, slow_gram(), "running")
    process = psutil.Process(bound.process.pid)
    # No write succeeds then, not even that of the job's last record.
    process.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    try:
        assert job_when(bound.client, job, "failed")["error"]["status"] == 507
    finally:
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert "disk is full" in problem(bound.client.get(f"{job}/result"), 507)["detail"]


@pytest.mark.parametrize("file", ["job.json", "result"])
def test_a_job_with_a_truncated_file_has_failed_and_can_be_deleted(bound, file):
    job, folder = job_in(bound, {"rows": ["a", "b"]}, "finished")
    cut_short(folder / file)
    assert bound.client.get(job).json()["state"] == "failed"
    assert "damaged" in problem(bound.client.get(f"{job}/result"), 422)["detail"]
    assert bound.client.delete(job).status_code == 204 and not folder.exists()


def test_a_job_in_a_read_only_folder_is_not_said_to_be_deleted(bound):
    job, folder = job_in(bound, {"rows": ["a"]}, "finished")
    folder.chmod(0o555)
    try:
        problem(bound.client.delete(job), 403)
        assert bound.client.get(f"{job}/result").json() == {"matrix": [[1]]}
    finally:
        folder.chmod(0o755)


@pytest.mark.parametrize("damage", [cut_short, lambda path: path.write_bytes(b"")])
def test_a_damaged_summary_is_made_again_from_the_model(bound, damage):
    summary = bound.client.post("/models", json=training("mended")).json()
    file = bound.model_dir / "mended" / f"{summary['version']}.json"
    damage(file)
    found = bound.client.get("/models/mended").json()
    assert found | {"created": None} == summary | {"created": None}
    assert found in bound.client.get("/models").json()["models"]
    assert json.loads(file.read_text())["classes"] == ["glad", "sad"]


def test_a_model_with_both_files_damaged_is_listed_with_a_note(bound):
    bound.client.post("/models", json=training("lost"))
    for file in "1.json", "1.hdag":
        cut_short(bound.model_dir / "lost" / file)
    [listed] = [model for model in bound.client.get("/models").json()["models"] if model["name"] == "lost"]
    assert "not a usable" in listed["notes"][0]
    assert bound.client.delete("/models/lost").status_code == 204
