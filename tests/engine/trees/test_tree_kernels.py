"""The tree, sequence and bag kernels against their naive versions and the peers' values."""

import gzip
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from hdag_core import Tokens, Tree, kernel_from_spec, train
from hdag_core.engine.batch import matrix
from tests.naive import trees as naive
from tests.support.outside import shared
from tests.support.trees import VECTORS, WORDS, decays, raw, similarities, trees


def assert_every_way(kernel, inputs, pair):
    """The Gram matrix, its tiles, a rectangle, the diagonal and both kinds of scorer."""
    expected = np.array([[pair(a, b) for b in inputs] for a in inputs], float)

    def check(found, wanted):
        np.testing.assert_allclose(found, wanted, rtol=1e-10, atol=1e-12 * (1 + np.abs(expected).max()))

    check(kernel.gram(inputs), expected)
    check(kernel.gram(inputs[1:], inputs[:2]), expected[1:, :2])
    check(kernel.diag(inputs), expected.diagonal())
    batch = kernel.read(inputs)
    tiles = batch.against(batch)
    for row in range(len(inputs)):
        check(tiles.compute(row, row + 1, row + 1)[0], expected[row, : row + 1])
    support = kernel.read(inputs[1:] * 3)  # repeated, so that folding pays for two outputs and not for 60
    for outputs in (2, 60):
        coefficients = np.random.default_rng(0).uniform(-1, 1, (support.size, outputs))
        check(support.scorer(coefficients)(batch), np.tile(expected[:, 1:], 3) @ coefficients)


def forests(*arguments, **options):
    return some.lists(trees(*arguments, **options), min_size=2, max_size=4)


@settings(max_examples=40)
@given(forests(), decays)
def test_st(inputs, decay):
    assert_every_way(raw("st", decay=decay), inputs, lambda a, b: naive.st(a, b, decay))


@given(forests(), decays, some.booleans(), some.sampled_from([None, "a"]))
def test_sst(inputs, decay, leaves, null_label):
    options = {"decay": decay, "leaves": leaves, "null_label": null_label}
    assert_every_way(raw("sst", **options), inputs, lambda a, b: naive.sst(a, b, **options))


@given(forests(leaves=WORDS), decays, some.booleans(), some.sampled_from([None, "dog"]), similarities)
def test_sst_with_similarity(inputs, decay, leaves, null_label, similarity):
    options = {"decay": decay, "leaves": leaves, "null_label": null_label}
    kernel = raw("sst", **options, similarity={"type": "vectors", "vectors": VECTORS, **similarity})
    sigma = naive.cosine_similarity(VECTORS, **similarity)
    assert_every_way(kernel, inputs, lambda a, b: naive.sst(a, b, **options, sigma=sigma))


ptk_options = some.fixed_dictionaries(
    {
        "decay": decays | some.just(1e-12),
        "mu": decays,
        "leaf_weight": some.sampled_from([1.0, 0.0, 0.2, 5.0]),
        "max_children": some.sampled_from([None, 1, 2, 3]),
    }
)


@settings(max_examples=150)
@given(forests(), ptk_options)
def test_ptk(inputs, options):
    assert_every_way(raw("ptk", **options), inputs, lambda a, b: naive.ptk(a, b, **options))


@given(forests(["a", *WORDS[:4]], WORDS), ptk_options, similarities)
def test_ptk_with_similarity(inputs, options, similarity):
    kernel = raw("ptk", **options, similarity={"type": "vectors", "vectors": VECTORS, **similarity})
    sigma = naive.cosine_similarity(VECTORS, **similarity)
    assert_every_way(kernel, inputs, lambda a, b: naive.ptk(a, b, **options, sigma=sigma))


@given(forests("abc", "abc"), decays, some.sampled_from([None, 2, 3, 4, 6]))
def test_dependency(inputs, decay, max_size):
    kernel = raw("dependency", decay=decay, max_size=max_size)
    assert_every_way(kernel, inputs, lambda a, b: naive.dependency(a, b, decay, max_size))


letters = some.sampled_from("abc")
tokens = letters | some.dictionaries(letters, some.sampled_from([0.0, 0.5, 2.0]))
token_lists = some.lists(
    some.lists(tokens, max_size=5).map(lambda listed: Tokens(tokens=listed)), min_size=2, max_size=3
)


@settings(max_examples=50)
@given(
    token_lists,
    some.sampled_from([1, 2, 3, None]),
    decays | some.just(0.0),
    some.sampled_from(["gaps", "span"]),
)
def test_sequence(inputs, max_size, decay, penalty):
    kernel = raw("sequence", max_size=max_size, decay=decay, penalty=penalty)

    def pair(a, b):
        return naive.sequence(a.attributes(), b.attributes(), max_size, decay, penalty)

    assert_every_way(kernel, inputs, pair)
    for route in ("listed", "pairwise"):
        batch = kernel.encode(inputs, route)
        np.testing.assert_allclose(matrix(batch, batch), [[pair(a, b) for b in inputs] for a in inputs])


@settings(max_examples=30)
@given(token_lists)
def test_bag(inputs):
    def pair(a, b):
        return sum(
            weight * theirs.get(label, 0.0) * (9 if label == "a" else 1)
            for mine in a.attributes()
            for theirs in b.attributes()
            for label, weight in mine.items()
        )

    assert_every_way(raw("bag", attribute_weights={"a": 3}), inputs, pair)


def test_bag_reads_every_shape():
    graph = {"nodes": [{"id": 1, "attributes": {"a": 2}, "weight": 1.5}, {"id": 2, "attributes": ["b", "a"]}]}
    rows = [graph, {"tree": "(a (b a))"}, {"tokens": ["b", ["a", "b"]]}, "A a a."]
    assert raw("bag").gram(rows, [{"tokens": [{"a": 1, "b": 10}]}]).ravel().tolist() == [14, 12, 21, 3]


@pytest.mark.parametrize("name", ["trees-svmlight-tk", "trees-kelp", "sequences"])
def test_the_peers_values(name):
    reference = json.loads(shared(f"reference/{name}.json").read_text())
    for case in reference["cases"]:
        expected = np.array(case["matrix"], float)
        trusted = ~np.isnan(expected)
        found = kernel_from_spec(case["kernel"]).gram(reference["inputs"])
        np.testing.assert_allclose(
            found[trusted],
            expected[trusted],
            rtol=reference["relative_tolerance"],
            err_msg=str(case["kernel"]),
        )


def test_kelps_smoothed_partial_trees():
    reference = json.loads(shared("reference/sptk-kelp.json").read_text())
    inputs = [Tree(tree=tree) for tree in reference["trees"]]
    for case in reference["cases"]:
        similarity = {"vectors": reference["vectors"], "threshold": case["threshold"], "same_tag": True}
        spec = {
            "type": "ptk",
            "decay": case["lam"],
            "mu": case["mu"],
            "leaf_weight": case["terminal_factor"],
            "max_children": case["max_subseq"],
            "similarity": {"type": "vectors", **similarity},
        }
        for normalize, name in ((False, "raw"), (True, "normalized")):
            found = kernel_from_spec({**spec, "normalize": normalize}).gram(inputs)
            np.testing.assert_allclose(found, case[name], rtol=1e-5)


def test_the_accuracy_of_svmlight_tk_on_trec():
    training, test = (
        [
            *map(
                json.loads,
                gzip.decompress(shared(f"data/trec-qc/{part}.grct.jsonl.gz").read_bytes()).splitlines(),
            )
        ]
        for part in ("train", "test")
    )
    model = train(
        [e["input"] for e in training], [e["label"] for e in training], {"type": "sst", "leaves": True}
    )
    answers = model.classify([example["input"] for example in test])
    right = sum(answer.label == example["label"] for answer, example in zip(answers, test, strict=True))
    assert abs(right - 0.916 * len(test)) <= 0.004 * len(test) + 1e-9


def test_svmlight_tks_partial_tree_values_have_mu_in_single_precision():
    cat, dog = ({"tree": f"(VP (V brought)(NP (D a)(N {word})))"} for word in ("cat", "dog"))
    found = raw("ptk", mu=float(np.float32(0.4))).gram([cat], [cat, dog])
    np.testing.assert_allclose(found, [[0.76006565, 0.65444526]], rtol=1e-8)
