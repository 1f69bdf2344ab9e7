"""The current server on model folders that released ones wrote. If this fails, users' folders are broken."""

import json
import shutil
from pathlib import Path

import pytest

from tests.released.model_folder import MOODS, answer, training
from tests.support.servers import Server

KEPT = Path(__file__).parents[1] / "data" / "models"
FOLDERS = sorted(path.with_suffix("") for path in KEPT.glob("folder-*.json"))
assert FOLDERS, "without a folder, the tests below would be skipped"


@pytest.fixture(params=FOLDERS, ids=lambda path: path.name)
def kept(request):
    return request.param


@pytest.fixture
def client(kept, tmp_path):
    shutil.copytree(kept, tmp_path / "models")
    # By default the job would expire a day after its files were checked out.
    with Server(tmp_path, job_retention_seconds=100 * 365 * 86_400) as server:
        yield server.client


def assert_holds(current, released, place):
    """Equal, but for rounding and for fields that were added."""
    if isinstance(released, dict):
        assert released.keys() <= current.keys(), place
        for key, part in released.items():
            assert_holds(current[key], part, f"{place} > {key}")
    elif isinstance(released, list):
        assert len(current) == len(released), place
        for index, part in enumerate(released):
            assert_holds(current[index], part, f"{place} > {index}")
    else:
        expected = pytest.approx(released, abs=1e-9) if isinstance(released, float) else released
        assert current == expected, place


def test_summaries_predictions_jobs_and_downloads_are_as_they_were(kept, client):
    for recorded in json.loads(kept.with_suffix(".json").read_text()):
        request = recorded.pop("request")
        assert_holds(answer(client, *request), recorded, request)
    for model in client.get("/models").json()["models"]:
        for version in model["versions"]:
            download = client.get(f"/models/{model['name']}/file", params={"version": version})
            assert download.content == (kept / model["name"] / f"{version}.hdag").read_bytes()


def test_deleted_version_numbers_are_not_given_again(client):
    for name, versions in {"mood": [1, 3, 5], "gone": [3]}.items():
        assert client.post("/models", json=training(name, MOODS)).json()["versions"] == versions
