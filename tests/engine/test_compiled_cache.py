"""Numba's cache, on a tiny package that has the engine's own decorators."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from hdag_core.engine.compiled_cache import PACKAGE, source_files
from tests.support.outside import ROOT

CALLEE = "from hdag_core.engine.arrays import inner\n@inner\ndef outside():\n    return {}\n"
CALLER = """
from hdag_core.engine.arrays import compiled
from hdag_core.engine.constant import CONSTANT
from hdag_core.search.vectors import outside
@compiled
def total():
    return CONSTANT + outside()
"""
RUN = "from hdag_core.caller import total; print(total(), len(total.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "hdag_core"
    (package / "engine").mkdir(parents=True)
    for name in ("__init__.py", "arrays.py", "compiled_cache.py"):
        shutil.copy(ROOT / "hdag_core/engine" / name, package / "engine")
    (package / "__init__.py").touch()
    (package / "engine/constant.py").write_text("CONSTANT = 1")
    (package / "search").mkdir()
    (package / "search/vectors.py").write_text(CALLEE.format(10))
    (package / "caller.py").write_text(CALLER)
    return package


def run(package, **variables):
    """The function's value, and whether it came from the cache."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-B", "-c", RUN]
    output = subprocess.check_output(command, cwd=package.parent, env=environment | variables, timeout=120)
    value, hits = map(int, output.split())
    return value, bool(hits)


def test_an_edit_in_another_file_compiles_anew_and_leaves_nothing_old(package):
    assert run(package) == (11, False)
    (package / "plain.py").write_text("NOT_COMPILED = 1")
    assert run(package) == (11, True)
    (package / "engine/constant.py").write_text("CONSTANT = 2")
    assert run(package) == (12, False)
    (package / "search/vectors.py").write_text(CALLEE.format(20))
    assert run(package) == (22, False)
    assert sorted(path.suffix for path in package.rglob("*.nb?")) == [".nbc", ".nbi"]


def test_every_module_with_compiled_functions_is_in_the_key():
    decorated = re.compile(r"^ *@(compiled|inner)", re.MULTILINE)
    modules = {path for path in PACKAGE.rglob("*.py") if decorated.search(path.read_text("utf-8"))}
    assert modules
    assert modules - set(source_files()) == set(), "add these to SOURCES"


def test_the_folder_can_be_chosen(package, tmp_path):
    assert [run(package, NUMBA_CACHE_DIR=str(tmp_path / "chosen"))[1] for _ in range(2)] == [False, True]
    assert not list(package.rglob("*.nb?"))


def test_no_folder_needs_to_be_writable(package, tmp_path):
    blocked = package / "__pycache__"
    blocked.touch()  # a file in its place stops even root
    assert run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (11, False)
    assert not list(tmp_path.rglob("*.nb?"))
