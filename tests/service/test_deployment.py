import json
import re
import subprocess

import numpy as np

from service.settings import Settings
from tests.support.outside import program
from tests.support.servers import ROOT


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


def test_the_manuals_commands_run(server, tmp_path):
    output = output_of("\n".join(shell_blocks("docs/api.md")), server, tmp_path)
    assert '"label":"number"' in output and '"name":"copy"' in output and '"matrix"' in output
    assert np.load(tmp_path / "gram.npy").shape == (3, 3)
