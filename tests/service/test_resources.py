"""Models and collections on a server that lacks the language resources which they were made with."""

import json
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.calls import fault, training
from tests.support.language import needs_english, needs_mini_lm  # noqa: F401
from tests.support.servers import Server

LEFT_OUT = ("spacy", "en_core_web", "onnxruntime")
ITEMS = [{"input": "the dog barks"}]


def make(client, name, kernel):
    for kind, body in ("models", training(name)), ("collections", {"name": name, "items": ITEMS}):
        assert (
            "notes" not in client.post(f"/{kind}", json=body | {"kernel": kernel}).raise_for_status().json()
        )


@pytest.fixture(scope="module")
def bare(tmp_path_factory, server):
    """A server in a virtual environment that has all our packages but those for language."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/python*/site-packages")
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not package.name.startswith(LEFT_OUT):
            (packages / package.name).symlink_to(package)
    with Server(folder, python=folder / "bin/python", model_dir=server.model_dir) as running:
        yield running.client


@pytest.mark.parametrize(
    ("kernel", "resource", "command"),
    [
        ("english", "english", "pip install spacy && python -m spacy download en_core_web_sm"),
        ({"type": "linear", "map": [{"type": "embedding"}]}, "mini_lm", "pip install onnxruntime"),
    ],
)
def test_an_upload_says_what_to_install(client, bare, request, kernel, resource, command):
    request.getfixturevalue(resource)
    make(client, f"needs-{resource}", kernel)
    for kind in "models", "collections":
        file = client.get(f"/{kind}/needs-{resource}/file").content
        notes = bare.put(f"/{kind}/moved-{resource}/file", content=file).json()["notes"]
        assert all(command in note for note in notes)
        assert bare.get(f"/{kind}/moved-{resource}").json()["notes"] == notes
        assert "notes" not in client.get(f"/{kind}/moved-{resource}").json()


@pytest.mark.usefixtures("english", "mini_lm")
def test_summaries_name_each_resource_whose_files_are_missing(server, client, tmp_path):
    make(client, "needs-files", "english-embeddings")
    nowhere = {"wordnet_dir": tmp_path, "embeddings": json.dumps({"all-MiniLM-L6-v2": str(tmp_path)})}
    with Server(tmp_path, model_dir=server.model_dir, **nowhere) as other:
        for kind in "models", "collections":
            notes = " ".join(other.client.get(f"/{kind}/needs-files").json()["notes"])
            assert "apt-get install wordnet-base" in notes and "HDAG_EMBEDDINGS" in notes
            file = client.get(f"/{kind}/needs-files/file").content
            assert "wordnet-base" in fault(other.client.put(f"/{kind}/refused/file", content=file))[1]
