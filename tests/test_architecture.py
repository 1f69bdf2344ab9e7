"""A new shape, task or kernel has one home, and the rest of the code asks it."""

import ast
import json
import re
import subprocess
import sys
import warnings
from typing import Literal

import pytest
from pydantic import create_model

from hdag_core import explain, kernel_from_spec, strongest_features, train
from hdag_core.kernels.base import KERNELS
from hdag_core.kernels.similarities.base import SIMILARITIES
from hdag_core.learning.tasks.base import TASKS
from hdag_core.mappings.base import MAPPINGS
from hdag_core.structures.shapes import SHAPES
from service.http.openapi import option_schemas
from tests.support.calls import fault
from tests.support.examples import sentences
from tests.support.kernels import examples_for
from tests.support.outside import ROOT
from tests.support.servers import Server

COUNTS = {"usr/bin": 2, "usr/lib": 8, "var/log": 30, "etc/ssl/keys": 5}
INPUTS = [{"path": path} for path in COUNTS]
EXAMPLES = [{"input": {"path": path}, "label": count} for path, count in COUNTS.items()]


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("toys"), module="tests.support.toys", max_nodes=10) as server:
        yield server.client


def toy_command(*arguments):
    command = [sys.executable, "-m", "tests.support.toys", *map(str, arguments)]
    return subprocess.check_output(command, cwd=ROOT, text=True)


@pytest.mark.parametrize("kernel", ["initials", "hdag"])
@pytest.mark.parametrize("method", ["matrix", "linear"])
def test_the_toys_are_trained_stored_and_served(toys, kernel, method):
    body = {"name": "counts", "examples": EXAMPLES, "task": "counting", "kernel": kernel, "method": method}
    assert toys.post("/models", json=body | {"C": 100}).json()["task"] == "counting"
    assert toys.put("/models/copy/file", content=toys.get("/models/counts/file").content).status_code == 201
    assert toys.post("/predict", json={"model": "copy", "inputs": INPUTS}).json()["values"] == [2, 8, 30, 5]
    [found] = toys.post("/inspect", json={"model": "copy"}).json()["classes"]
    assert found["features"][0]["feature"][0] in "vl"


def test_the_toy_kernel_explains_and_the_toy_shape_is_drawn(toys):
    body = {"a": {"path": "usr/lib"}, "b": {"path": "var/log/udev"}, "draw": True}
    why = toys.post("/explain", json=body | {"kernel": {"type": "initials", "normalize": False}}).json()
    assert [(f["feature"], f["contribution"], f["nodes"]) for f in why["features"]] == [
        ("l", 1, {"a": ["1"], "b": ["1"]}),
        ("u", 1, {"a": ["0"], "b": ["2"]}),
    ]
    assert [node["title"] for node in why["terms"][0]["drawings"]["a"]["nodes"]] == ["usr", "lib"]


def test_the_toys_are_checked_and_described(toys):
    nested = {"views": {"v": {"path": "a/" * 10}}}
    pointer, detail = fault(toys.post("/kernel", json={"a": nested, "b": "x"}))
    assert pointer == "/a/views/v" and "11 folders" in detail
    body = {"name": "bad", "task": "counting", "examples": [{"input": "a", "label": 0.5}]}
    assert fault(toys.post("/models", json=body))[0] == "/examples/0/label"
    schemas = toys.get("/openapi.json").json()["components"]["schemas"]
    assert "FilePath" in schemas and "counting" in schemas["TrainBody"]["properties"]["task"]["enum"]
    assert {"$ref": "#/components/schemas/kernel.initials"} in schemas["KernelBody"]["properties"]["kernel"][
        "anyOf"
    ]
    for schema in schemas["kernel.initials"], toys.get("/info").json()["options"]["kernel"]["initials"]:
        letters = schema["properties"]["letters"]
        assert (letters["default"], letters["maximum"]) == (1, 9) and "counts" in letters["description"]


def test_the_commands_take_the_toys(tmp_path):
    data, model, table = (tmp_path / name for name in ("paths.jsonl", "paths.hdag", "counts.csv"))
    data.write_text("".join(json.dumps({"path": p, "label": n}) + "\n" for p, n in COUNTS.items()))
    options = "--task", "counting", "--kernel", "initials", "-C", 100
    toy_command("train", data, "-o", model, *options)
    toy_command("classify", model, data, "-o", table)
    assert table.read_text("utf-8-sig").split() == ["line,count", "1,2", "2,8", "3,30", "4,5"]
    assert json.loads(toy_command("evaluate", data, "--test", data, "--json", *options))["exact"] == 1


@pytest.mark.parametrize(
    "name", ["hdag", "sequence", "bag", "st", "sst", "ptk", "dependency", "linear", "wl", "shortest-path"]
)
def test_a_subclass_keeps_its_explanations(name):
    own = f"own-{name}"
    kernel = create_model("Own", __base__=KERNELS.classes[name], type=(Literal[own], own))()
    inputs = examples_for("linear on names" if name == "linear" else name)
    mine, theirs = (explain(inputs[0], inputs[0], k) for k in (kernel, name))
    assert mine.features == theirs.features and len(mine.features) > 1
    assert kernel.drawing(mine.terms[0].inputs["a"]) == kernel_from_spec(name).drawing(
        mine.terms[0].inputs["a"]
    )
    mine, theirs = (strongest_features(train(inputs, [0, 1, 1] * 3, k))[1] for k in (kernel, name))
    assert [found.feature for found in mine] == [found.feature for found in theirs] != []


def test_every_built_in_option_has_its_help():
    for registry in KERNELS, MAPPINGS, SIMILARITIES:
        for name, schema in registry.schemas().items():
            if registry.classes[name].__module__.startswith("hdag_core"):
                bare = [option for option, told in schema["properties"].items() if "description" not in told]
                assert bare == ["type"], name
    assert option_schemas()["kernel"]["sst"]["properties"]["decay"]["exclusiveMinimum"] == 0


def sources(but):
    files = [file for package in ("hdag_core", "service") for file in (ROOT / package).rglob("*.py")]
    return {file: file.read_text() for file in files if but not in file.parts}


def questions(code, words):
    """The lines that compare with one of the words, or test for it as a type, other than to refuse."""
    tree = ast.parse(code)
    refusals = [n.test for n in ast.walk(tree) if isinstance(n, ast.If) and isinstance(n.body[0], ast.Raise)]
    allowed = {part for test in refusals for part in ast.walk(test)}
    return [
        node.lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare | ast.MatchClass | ast.MatchValue)
        or (isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance")
        if node not in allowed and re.search(words, ast.unparse(node))
    ]


def test_only_their_own_folders_ask_which_shape_or_task():
    shapes = rf"\b({'|'.join(shape.__name__ for shape in SHAPES.values())})\b"
    tasks = f"'({'|'.join(TASKS)})'"
    assert questions("if isinstance(x, Tree): y = 1", shapes) == questions("t == 'ranking'", tasks) == [1]
    for folder, words in ("structures", shapes), ("tasks", tasks):
        assert {
            file: lines for file, code in sources(folder).items() if (lines := questions(code, words))
        } == {}


@pytest.mark.parametrize("method", ["matrix", "linear"])
def test_training_leaves_the_warning_filters_alone(method):
    import sklearn.svm  # noqa: F401 (libraries add filters of their own when they are imported)

    before = list(warnings.filters)
    train(*sentences(30), method=method)
    assert warnings.filters == before
