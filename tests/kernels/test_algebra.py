"""Vector kernels, combinations, lists and users' own kernels, against their formulas."""

import doctest
import pkgutil
from importlib import import_module
from typing import Literal

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hdag_core
from hdag_core import (
    HDAGKernel,
    InputError,
    Kernel,
    LimitError,
    LinearKernel,
    Model,
    RBFKernel,
    kernel_from_spec,
    train,
)
from tests.support.kernels import CommonLetters

POINTS = np.random.default_rng(0).normal(size=(40, 4))
VECTORS = [{"vector": point} for point in POINTS.tolist()]
DOTS = POINTS @ POINTS.T
COSINES = DOTS / np.sqrt(np.outer(DOTS.diagonal(), DOTS.diagonal()))
GAUSSIANS = np.exp(-0.3 * ((POINTS[:, None] - POINTS) ** 2).sum(axis=2))
COSINE, GAUSSIAN = LinearKernel(), RBFKernel(gamma=0.3)


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (LinearKernel(normalize=False), DOTS),
        (COSINE, COSINES),
        (GAUSSIAN, GAUSSIANS),
        ({"type": "sigmoid", "scale": 0.2, "offset": -1}, np.tanh(0.2 * DOTS - 1)),
        (0.7 * COSINE + GAUSSIAN * 2, 0.7 * COSINES + 2 * GAUSSIANS),
        (sum([COSINE, GAUSSIAN, COSINE]), 2 * COSINES + GAUSSIANS),
        ((COSINE + GAUSSIAN) * COSINE**3, (COSINES + GAUSSIANS) * COSINES**3),
        ({"type": "polynomial", "of": "linear", "scale": 2, "offset": 0.5}, (2 * COSINES + 0.5) ** 2),
        ({"type": "sum", "terms": [COSINE, GAUSSIAN], "normalize": True}, (COSINES + GAUSSIANS) / 2),
    ],
)
def test_values(kernel, expected):
    sparse = [{"vector": dict(zip("wxyz", point, strict=True))} for point in POINTS.tolist()]
    for inputs in (VECTORS, sparse):
        assert_allclose(kernel_from_spec(kernel).gram(inputs), expected, atol=1e-12)


def test_operators_build_what_the_json_does():
    spec = {
        "type": "sum",
        "terms": ["linear", {"type": "product", "terms": ["rbf", "hdag"]}],
        "weights": [0.7, 1],
    }
    assert 0.7 * LinearKernel() + RBFKernel() * HDAGKernel() == kernel_from_spec(spec)
    assert HDAGKernel(max_size=2) == kernel_from_spec({"type": "hdag", "max_size": 2})


def test_a_repr_reads_as_the_formula():
    kernel = 0.7 * HDAGKernel(max_size=2) + (LinearKernel() + RBFKernel()) ** 2
    assert repr(kernel) == "0.7 * HDAGKernel(max_size=2) + (LinearKernel() + RBFKernel()) ** 2"


LISTS = [[0, 1, 2], [], [3], [4, 5], [], [6, 7, 8, 9]]


def examples(lists, view="v"):
    return [{"views": {view: [VECTORS[index] for index in members]}} for members in lists]


def aligned(a, b):
    return sum(COSINES[i, j] for i, j in zip(a, b, strict=False))


def all_pairs(a, b):
    return sum(COSINES[i, j] for i in a for j in b)


@pytest.mark.parametrize(("lists", "compare"), [("aligned", aligned), ("all", all_pairs)])
@pytest.mark.parametrize("members_at_once", [4, 256])
def test_lists_with_gaps_and_unequal_lengths(lists, compare, members_at_once, monkeypatch):
    monkeypatch.setattr("hdag_core.engine.lists.MEMBERS_AT_ONCE", members_at_once)
    kernel = LinearKernel(view="v", lists=lists)
    expected = np.array([[compare(a, b) for b in LISTS] for a in LISTS])
    assert_allclose(kernel.gram(examples(LISTS)), expected, atol=1e-12)
    assert_allclose(kernel.gram(examples(LISTS[:3]), examples(LISTS[1:])), expected[:3, 1:], atol=1e-12)
    assert_allclose(kernel.diag(examples(LISTS)), expected.diagonal())
    assert kernel(*examples([[], [1]])) == 0


@pytest.mark.parametrize(("lists", "compare"), [("aligned", aligned), ("all", all_pairs)])
def test_preference_compares_the_halves(lists, compare):
    pairs = [([0], [1]), ([2, 3], [4, 5]), ([], []), ([1], [0])]
    expected = np.array(
        [
            [compare(a1, b1) + compare(a2, b2) - compare(a1, b2) - compare(a2, b1) for b1, b2 in pairs]
            for a1, a2 in pairs
        ]
    )
    kernel = kernel_from_spec({"type": "preference", "of": "linear", "lists": lists})
    inputs = examples([first + second for first, second in pairs], "pair")
    assert_allclose(kernel.gram(inputs), expected, atol=1e-12)
    assert_allclose(kernel.diag(inputs), expected.diagonal(), atol=1e-12)


def nested(depth):
    spec = "linear"
    for _ in range(depth):
        spec = {"type": "polynomial", "of": spec}
    return spec


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("hdga", "did you mean 'hdag'"),
        ({"max_size": 2}, "needs a type"),
        (["hdag"], "a name or an object"),
        ({"type": "hdag", "maxsize": 2}, "^/maxsize: unknown field"),
        ({"type": "hdag", "max_size": 0}, "^/max_size: "),
        ({"type": "hdag", "skip": float("nan")}, "^/skip: "),
        ({"type": "hdag", "map": "nothing"}, "^/map: unknown mapping"),
        ({"type": "sum", "terms": ["hdag", {"type": "rbf", "gamma": -1}]}, "^/terms/1/gamma: "),
        ({"type": "sum", "terms": ["hdag"], "weights": [1, 2]}, "^/weights: 2 weights for 1 terms"),
        ({"type": "sum", "terms": ["hdag"], "weights": [-1]}, "^/weights/0: "),
        ({"type": "product", "terms": []}, "^/terms: "),
        (nested(500), "levels deep"),
    ],
)
def test_bad_specs(spec, message):
    with pytest.raises(InputError, match=message):
        kernel_from_spec(spec)


def test_a_fault_in_a_view_names_its_example():
    inputs = [*examples([[0, 1], [2]]), {"views": {"v": [VECTORS[0], "text"]}}]
    for lists in ("aligned", "all"):
        with pytest.raises(InputError, match=r"^/rows/2: the linear kernel reads vectors"):
            LinearKernel(view="v", lists=lists).gram(inputs)
    with pytest.raises(InputError, match=r"^/rows/0: there is no view 'w'; this input has: 'v'"):
        LinearKernel(view="w").gram(inputs)


def test_a_power_that_overflows_is_an_error():
    with pytest.raises(LimitError, match="overflows"):
        (LinearKernel(normalize=False) ** 1000).gram(VECTORS)


def test_an_own_kernel_combines_trains_and_is_stored(tmp_path):
    kernel = CommonLetters() + 0.5 * HDAGKernel()
    assert kernel("ab", "bc") == pytest.approx(0.5)
    train(["aa", "ab", "yz", "zz"], [0, 0, 1, 1], kernel).save(tmp_path / "model")
    assert [p.label for p in Model.load(tmp_path / "model").classify(["ba", "zy"])] == [0, 1]


def test_an_own_kernel_cannot_take_a_built_in_name():
    with pytest.raises(TypeError, match="built-in"):

        class Impostor(Kernel):
            type: Literal["hdag"] = "hdag"


def test_the_examples_in_docstrings_run():
    modules = [import_module(found.name) for found in pkgutil.walk_packages(hdag_core.__path__, "hdag_core.")]
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.attempted for result in results) > 3
    assert not any(result.failed for result in results)
