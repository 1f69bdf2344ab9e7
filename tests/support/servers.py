"""Real servers for tests and benchmarks, on free ports of the loopback address."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import redis

from tests.support.outside import ROOT


def until(condition, seconds=240):
    """The condition's first true value. The time allowed covers a first compilation on a busy machine."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """`hdag serve` in a process of its own.

    with Server(tmp_path, api_key="k") as server:
        server.client.post("/kernel", json=...)

    Keyword arguments are settings. Models are in `folder/models`.
    """

    def __init__(self, folder, *flags, prefix=(), python=sys.executable, module="service", **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.log_file = folder / f"server-{time.monotonic_ns()}.log"
        settings = {"port": 0, "model_dir": folder / "models", **settings}
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HDAG_")}
        environment |= {f"HDAG_{name.upper()}": str(value) for name, value in settings.items()}
        with self.log_file.open("wb") as log:
            command = [*prefix, python, "-m", module, "serve", *flags]
            self.process = subprocess.Popen(command, cwd=ROOT, env=environment, stderr=log)
        self.model_dir = settings["model_dir"]
        self._headers = {"Authorization": f"Bearer {settings['api_key']}"} if "api_key" in settings else {}

    def __enter__(self):
        try:
            self.port = int(until(lambda: self._logged(r"running on http://127.0.0.1:(\d+)"))[1])
            self.url = f"http://127.0.0.1:{self.port}"
            self.client = httpx.Client(base_url=self.url, headers=self._headers, timeout=240, trust_env=False)
            until(lambda: self._logged('"ready"'))
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        self.stop()

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()

    def log(self):
        return [json.loads(line) for line in self.log_file.read_text().splitlines()]

    def metric(self, name, **labels):
        """The sum over the series that have these labels."""
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        lines = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.client.get("/metrics").text, re.MULTILINE)
        return sum(float(value) for found, value in lines if all(label in found for label in wanted))

    def _logged(self, pattern):
        text = self.log_file.read_text()
        assert self.process.poll() is None and "warm-up failed" not in text, text
        return re.search(pattern, text)


def refusal_to_start(folder, **settings):
    """All that a server says which ends at once."""
    server = Server(folder, **settings)
    try:
        until(lambda: server.process.poll() is not None or "running on" in server.log_file.read_text())
        assert server.process.poll() == 1
    finally:
        server.stop()
    return server.log_file.read_text()


class RedisServer:
    def __init__(self, program="redis-server", flags=()):
        self.program, self.flags = program, flags
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, retry=None)

    def start(self):
        command = [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([*command, *self.flags], stdout=subprocess.DEVNULL)
        until(self._answers)
        return self

    def kill(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, kill

    def _answers(self):
        assert self.process.poll() is None
        with suppress(redis.ConnectionError):
            return self.client.ping()
        return False
