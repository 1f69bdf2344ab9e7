"""Every worked value in docs/kernels.md."""

import json
import re

import pytest

from hdag_core import Tree, kernel_from_spec
from hdag_core.kernels.base import KERNELS
from hdag_core.mappings.base import MAPPINGS
from tests.support.outside import ROOT

PAGE = (ROOT / "docs/kernels.md").read_text(encoding="utf-8")
INPUTS = dict(re.findall(r"^\| (\w+) \| `({.*})` \|$", PAGE, re.MULTILINE))
VALUES = re.findall(r"^\| `({.*})` \| (\w+) \| (\w+) \| ([\d.]+) \|$", PAGE, re.MULTILINE)
MAPPED = re.findall(r"^\| `([\w-]+)` \| `({.*})` \|$", PAGE, re.MULTILINE)


@pytest.mark.parametrize(("spec", "a", "b", "value"), VALUES)
def test_a_worked_value(spec, a, b, value):
    kernel = kernel_from_spec({**json.loads(spec), "normalize": False})
    assert kernel(json.loads(INPUTS[a]), json.loads(INPUTS[b])) == pytest.approx(float(value), abs=1e-8)


def test_every_kernel_has_one():
    built_in = {name for name, cls in KERNELS.classes.items() if cls.__module__.startswith("hdag_core")}
    assert {json.loads(spec)["type"] for spec, *_ in VALUES} == built_in - {"hdag", "auto"}


def test_the_mappings():
    assert len(MAPPED) == 5
    for name, result in MAPPED:
        mapping = MAPPINGS.build(name)
        assert mapping.rewrite(Tree(tree="(S (N Paul) (VP (V talks)))")).to_json() == json.loads(result)
        assert not any(mapping.rewrite(Tree(tree="")).to_json().values())
