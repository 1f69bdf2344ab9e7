"""Run as a program, this file kills model writers. Forking needs a process without the tests' threads."""

import itertools
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from service.storage.demo import install_demo
from service.storage.models import Models
from service.storage.versions import VersionedStore
from tests.support.outside import ROOT

KILLS = 100


def content_for(token):
    return token.encode() * 20_000


def write_until_killed(folder, acknowledgements, writer):
    store = VersionedStore(folder)
    for count in itertools.count():
        token = f"{writer}-{count};"
        version = store.add("m", content_for(token), {"token": token})["version"]
        os.write(acknowledgements, f"{version} {token}\n".encode())


def kill_writers(folder):
    """Two write at once. Prints each write that was acknowledged, and `torn` for each draft left behind."""
    chance = random.Random(0)
    for first in range(0, KILLS, 2):
        writers = []
        for writer in first, first + 1:
            if not (process := os.fork()):
                write_until_killed(folder, sys.stdout.fileno(), writer)
            writers.append(process)
        while not any((folder / "m").glob(".*.partial")):
            time.sleep(0.0005)
        time.sleep(chance.uniform(0, 0.03))
        for process in writers:
            os.kill(process, signal.SIGKILL)
            assert os.waitpid(process, 0)[1] == signal.SIGKILL
        if any((folder / "m").glob(".*.partial")):
            os.write(sys.stdout.fileno(), b"torn\n")


def test_kills_lose_no_acknowledged_model_and_show_no_partial_one(tmp_path):
    command = [sys.executable, "-m", "tests.service.storage.test_store", tmp_path]
    lines = subprocess.check_output(command, cwd=ROOT, text=True, timeout=200).splitlines()
    acknowledged = [line.split() for line in lines if line != "torn"]
    assert "torn" in lines and acknowledged

    store = VersionedStore(tmp_path)
    tokens = {version: store.summary("m", version)["token"] for version in store.versions("m")}
    assert all(tokens[int(version)] == token for version, token in acknowledged)
    assert all(Path(store.path("m", v)).read_bytes() == content_for(token) for v, token in tokens.items())
    assert store.find("m")[0] == max(tokens)
    assert store.add("m", b"", {})["version"] > max(tokens)
    assert not any((tmp_path / "m").glob(".*.partial"))


def test_the_newest_version_is_found_past_deleted_ones(tmp_path):
    reader, writer = VersionedStore(tmp_path), VersionedStore(tmp_path)
    writer.add("m", b"", {})
    assert reader.find("m")[0] == 1
    writer.add("m", b"", {})
    writer.delete("m", 2)
    assert reader.find("m")[0] == 1
    writer.add("m", b"", {})
    assert reader.find("m")[0] == 3


def test_a_deleted_demo_is_not_installed_again(tmp_path):
    models = Models(VersionedStore(tmp_path), 1 << 30)
    install_demo(models)
    install_demo(models)
    assert models.store.versions("demo") == [1]
    models.delete("demo", None)
    install_demo(models)
    assert models.store.names() == []


if __name__ == "__main__":
    kill_writers(Path(sys.argv[1]))
