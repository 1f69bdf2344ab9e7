"""A command imports only what it needs."""

import subprocess
import sys

import pytest

from hdag_core import train
from service.cli import COMMANDS
from tests.support.command import hdag

NUMERIC = {"numpy", "numba", "scipy", "sklearn"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-c", "from service.cli import main; main()", *arguments]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_and_version_import_no_numeric_library(flag):
    imported = imported_by(flag)
    assert "typer" in imported and not imported & NUMERIC


def test_classify_imports_neither_scikit_learn_nor_the_server(tmp_path):
    train(["who wrote it", "who won", "where is it", "where was he"], list("aabb")).save(tmp_path / "m.hdag")
    (tmp_path / "new.txt").write_text("who is it\nwhere is he\n")
    imported = imported_by("classify", tmp_path / "m.hdag", tmp_path / "new.txt")
    assert "numba" in imported and not imported & {"sklearn", "fastapi", "spacy"}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_list_of_commands_says_what_each_command_says(name):
    assert COMMANDS[name][1] in " ".join(hdag(name, "--help").out.split())
