"""A user's kernel and mapping, installed through entry points."""

import pytest

from tests.support.servers import Server

KERNEL = """
from typing import Literal

from hdag_core import Kernel


class SharedLetters(Kernel):
    type: Literal["shared-letters"] = "shared-letters"

    def pair(self, a, b):
        return len(set(a.text) & set(b.text))
"""
MAPPING = """
from typing import Literal

from hdag_core import Mapping
from hdag_core import Text


class Shouted(Mapping):
    type: Literal["shouted"] = "shouted"

    def rewrite(self, structure):
        return Text(text=structure.text.upper())
"""
ENTRY_POINTS = """
[hdag.kernels]
shared-letters = letters:SharedLetters

[hdag.mappings]
shouted = shouting:Shouted
"""


def test_they_are_served_trained_and_found_again_after_a_restart(tmp_path, monkeypatch):
    packages = tmp_path / "packages"
    (metadata := packages / "letters-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: letters\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    (packages / "letters.py").write_text(KERNEL)
    (packages / "shouting.py").write_text(MAPPING)
    monkeypatch.setenv("PYTHONPATH", str(packages))

    kernel = {"type": "shared-letters", "map": "shouted"}
    examples = [{"input": "abc", "label": "early"}, {"input": "xyz", "label": "late"}]
    with Server(tmp_path) as server:
        reply = server.client.post("/kernel", json={"a": "ab", "b": "BC", "kernel": kernel}).json()
        assert reply == {"value": pytest.approx(0.5), "raw": 1}
        body = {"name": "letters", "examples": examples, "kernel": kernel}
        assert server.client.post("/models", json=body).status_code == 201
    with Server(tmp_path) as server:
        reply = server.client.post("/classify", json={"model": "letters", "inputs": ["Y", "a"]}).json()
        assert [prediction["label"] for prediction in reply["predictions"]] == ["late", "early"]
