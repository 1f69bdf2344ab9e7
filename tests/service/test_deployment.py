import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from service.http.routes.status import is_available
from service.settings import Settings
from tests.support.language import needs_english  # noqa: F401
from tests.support.outside import program
from tests.support.servers import ROOT, Server, free_port


def test_compose_publishes_only_the_service_and_only_on_localhost():
    command = [program("docker-compose"), "--profile", "cluster", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=ROOT))["services"]
    published = [
        (name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())
    ]
    assert published == [("hdag", "127.0.0.1")]
    assert all(list(services[name]["networks"]) == ["private"] for name in ("redis", "scheduler", "worker"))
    assert "--maxmemory" in services["redis"]["command"]
    assert {name.removeprefix("HDAG_").lower() for name in services["hdag"]["environment"]} <= set(
        Settings.model_fields
    )


def test_the_manual_names_every_setting():
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("api.md", "deployment.md"))
    assert [name for name in Settings.model_fields if f"`HDAG_{name.upper()}`" not in manual] == []


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def output_of(script, server, folder):
    program("curl")
    script = script.replace("localhost:8000", server.url)
    script = script.replace("curl ", "curl --fail --silent --noproxy 127.0.0.1 ")
    return subprocess.check_output(["bash", "-ec", script], cwd=folder, text=True, timeout=200)


def test_the_readmes_requests_get_the_replies_that_it_shows(server, tmp_path):
    [script] = [block for block in shell_blocks("README.md") if block.startswith("curl")]
    output = output_of(script, server, tmp_path)
    similarity, prediction = re.findall(r"^# (.*)", script, re.MULTILINE)
    assert output.startswith(similarity + prediction.partition("...")[0])


def test_the_readme_turns_a_table_into_a_searchable_service(server, tmp_path):
    [script] = [block for block in shell_blocks("README.md") if "hdag index" in block]
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = script.replace(".venv/bin/hdag", f"{Path(sys.executable).parent}/hdag")
    [shown] = re.findall(r"^# (.*)", script, re.MULTILINE)
    assert re.search(".*".join(map(re.escape, shown.split("..."))), output_of(script, server, tmp_path))


def test_the_manuals_commands_run(server, tmp_path):
    output = output_of("\n".join(shell_blocks("docs/api.md")), server, tmp_path)
    assert '"label":"number"' in output and '"name":"copy"' in output and '"matrix"' in output
    assert np.load(tmp_path / "gram.npy").shape == (3, 3)


@pytest.mark.parametrize("folder", ["data.csv", "data.csv/models"])
def test_a_file_is_refused_as_the_model_folder(folder, tmp_path):
    (tmp_path / "data.csv").touch()
    command = [sys.executable, "-m", "service", "serve", "--port", "0", "--model-dir", tmp_path / folder]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert run.returncode == 1 and "data.csv is a file; name a folder" in run.stderr


def is_healthy(port):
    """By the image's own check."""
    [command] = re.findall(r'^ +CMD (\["python".*)', (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    run = subprocess.run(
        [sys.executable, *json.loads(command)[1:]], env=os.environ | {"HDAG_PORT": str(port)}
    )
    return run.returncode == 0


def test_the_images_health_check_finds_the_port(server):
    assert is_healthy(server.port)


def test_the_address_that_kubernetes_sets_as_the_port_is_ignored(tmp_path):
    try:
        socket.create_server(("127.0.0.1", 8000)).close()
    except OSError:
        pytest.skip("the default port is in use")
    address = f"tcp://127.0.0.1:{free_port()}"
    with Server(tmp_path, port=address) as server:
        assert server.port == 8000 and is_healthy(address)


@pytest.mark.usefixtures("english")
def test_a_preset_is_offered_only_with_all_its_resources(tmp_path, monkeypatch):
    assert is_available("english")
    with monkeypatch.context() as patch:
        patch.setenv("HDAG_WORDNET_DIR", str(tmp_path))
        assert not is_available("english") and is_available("answers")
    monkeypatch.setenv("HDAG_PIPELINES", json.dumps({"en_core_web_sm": str(tmp_path)}))
    assert not is_available("english") and not is_available("answers") and is_available("roles")
