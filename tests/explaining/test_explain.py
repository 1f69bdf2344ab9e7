"""Explanations of similarities and of predictions."""

import json
import math
import random

import pytest
from hypothesis import given, settings

from hdag_core import HDAGKernel, InputError, evidence, explain, kernel_from_spec, strongest_features, train
from tests.naive import hdag as naive
from tests.support.graphs import HDAG_SETTINGS, chain, graphs, nest
from tests.support.kernels import KERNELS, examples_for
from tests.support.outside import ROOT

TABLE_1 = json.loads((ROOT / "tests/data/hdag-table1.json").read_text())
EVERYTHING = 10**6


def contributions(features):
    return {item.feature: item.contribution for item in features}


@pytest.mark.parametrize("case", TABLE_1["cases"], ids=["strict", "relaxed"])
def test_table_1_by_name(case):
    kernel = HDAGKernel(max_size=None, relax=case["relax"], normalize=False)
    explained = explain(TABLE_1["a"], TABLE_1["b"], kernel, top=100)
    assert contributions(explained.features) == case["shared_features"]
    assert (explained.value, explained.rest) == (case["raw"], 0)


@settings(max_examples=200)
@given(graphs(), graphs(), HDAG_SETTINGS)
def test_features_and_their_nodes_equal_brute_force(a, b, options):
    mine, theirs = naive.features(a, **options), naive.features(b, **options)
    expected = {
        name: value for name in mine.keys() & theirs.keys() if (value := mine[name][0] * theirs[name][0])
    }
    features = explain(a, b, HDAGKernel(normalize=False, **options), top=EVERYTHING).features
    assert contributions(features) == pytest.approx(expected, rel=1e-9)
    for item in features:
        assert set(item.nodes["a"]) == mine[item.feature][1]
        assert set(item.nodes["b"]) == theirs[item.feature][1]


@pytest.mark.parametrize("name", KERNELS)
def test_every_kernel_adds_up(name):
    kernel, (a, b, *_) = kernel_from_spec(KERNELS[name]), examples_for(name)
    kernel = kernel.fit([a, b])
    few, many = (explain(a, b, kernel, top) for top in (2, 5000))
    assert few.value == pytest.approx(kernel(a, b), rel=1e-9)
    assert sum(term.share for term in few.terms) == pytest.approx(few.value)
    assert sum(item.contribution for item in few.features) + few.rest == pytest.approx(few.value)
    sizes = [abs(item.contribution) for item in many.features]
    assert sizes == sorted(sizes, reverse=True)
    assert [abs(item.contribution) for item in few.features] == pytest.approx(sizes[:2])
    assert many.rest == pytest.approx(0, abs=1e-9)


def test_each_term_of_a_sum_reports_its_share():
    a = {"views": {"words": "who won", "numbers": {"vector": [1, 0]}}}
    b = {"views": {"words": "who lost", "numbers": {"vector": [0, 1]}}}
    terms = [{"type": "bag", "view": "words"}, {"type": "rbf", "view": "numbers"}]
    explained = explain(a, b, {"type": "sum", "terms": terms, "weights": [3, 2]})
    assert [(term.type, term.path, term.views["a"]) for term in explained.terms] == [
        ("bag", (0,), "words"),
        ("rbf", (1,), "numbers"),
    ]
    assert contributions(explained.features) == pytest.approx({"who": 1.5, "(rbf kernel)": 2 * math.exp(-2)})
    assert [item.term for item in explained.features] == [0, 1]


def test_long_lists_are_one_item():
    many = {"views": {"v": [f"a {number}" for number in range(9)]}}
    kernel = kernel_from_spec({"type": "bag", "view": "v", "lists": "all"})
    assert contributions(explain(many, many, kernel).features) == pytest.approx(
        {"(bag kernel)": kernel(many, many)}
    )


def test_spans_point_at_the_words_as_written():
    explained = explain("So WHO won?", "who, then, won", top=10)
    item = next(item for item in explained.features if item.feature == "who, won")
    words = {side: [explained.terms[0].texts[side][a:b] for a, b in item.spans[side]] for side in "ab"}
    assert words == {"a": ["WHO", "won"], "b": ["who", "won"]}


def test_odd_labels_are_quoted():
    tokens = {"tokens": ["a, b", "<c>", ""]}
    assert '"a, b", "<c>", ""' in contributions(explain(tokens, tokens).features)


@pytest.mark.parametrize("graph", [chain(400), nest(400)], ids=["chain", "nest"])
def test_too_many_features_leave_a_rest(graph):
    kernel = HDAGKernel(max_size=None)
    explained = explain(graph, graph, kernel, top=5)
    assert len(explained.features) == 5
    assert explained.rest > 0
    assert explained.value == pytest.approx(1)


def test_a_deep_feature_is_written_without_recursion():
    graph = nest(1200)
    graph["nodes"] = [
        node if node["id"] in (0, 1199) else node | {"attributes": []} for node in graph["nodes"]
    ]
    features = contributions(explain(graph, graph, HDAGKernel(relax=False)).features)
    assert "w49" + "<" * 1199 + "w0" + ">" * 1199 in features


def test_errors_name_their_argument():
    with pytest.raises(InputError, match=r"^/b: "):
        explain("a", {"vector": [1]})
    with pytest.raises(InputError, match=r"^/top: "):
        explain("a", "b", top=-1)


def questions():
    shuffler = random.Random(0)
    fillers = ["is", "was", "the", "a", "old", "new", "king", "town", "song"]
    labels = ["who", "where", "when"] * 12
    return [" ".join([label, *shuffler.sample(fillers, 4)]) for label in labels], labels


@pytest.mark.parametrize("method", ["matrix", "linear", "nystrom"])
def test_evidence_is_the_brute_force_weight_of_each_feature(method):
    inputs, labels = questions()
    model = train(inputs, labels, HDAGKernel(max_size=2), method=method)
    (found,) = evidence(model, ["where is the old king"], top=EVERYTHING)
    (prediction,) = model.classify(["where is the old king"])
    assert (found.label, found.score) == ("where", prediction.scores["where"])
    assert found.supporting[0].feature == "where"
    assert found.rest == pytest.approx(0, abs=1e-9)
    assert bool(found.neighbors) == (method != "linear")
    if method != "linear":

        def unit(text):
            listed = naive.features(text.as_tokens().as_graph().to_json(), max_size=2)
            norm = math.hypot(*(weight for weight, _ in listed.values()))
            return {name: weight / norm for name, (weight, _) in listed.items()}

        support = [unit(text) for text in model.support]
        column = model.coefficients[:, model.classes.index("where")]
        expected = {
            name: value * sum(c * other.get(name, 0) for c, other in zip(column, support, strict=True))
            for name, value in unit(found.terms[0].inputs["input"]).items()
        }
        given = dict.fromkeys(expected, 0) | contributions(found.supporting + found.opposing)
        assert given == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("method", ["matrix", "linear", "nystrom"])
def test_each_class_has_its_own_word_as_its_strongest_feature(method):
    model = train(*questions(), HDAGKernel(max_size=2) + kernel_from_spec("bag"), method=method)
    strongest = strongest_features(model, top=3)
    assert {label: found[0].feature for label, found in strongest.items()} == {c: c for c in model.classes}
    assert {len(found) for found in strongest.values()} == {3}


def test_neighbors_are_the_nearest_support_examples():
    inputs, labels = questions()
    model = train(inputs, labels)
    (found,) = evidence(model, [model.support[4]])
    assert (found.neighbors[0].input, found.neighbors[0].label) == (model.support[4], model.support_labels[4])
    row = sorted(model.kernel.gram([model.support[4]], model.support)[0], reverse=True)
    assert [neighbor.similarity for neighbor in found.neighbors] == pytest.approx(row[:3])


@pytest.mark.parametrize("method", ["matrix", "nystrom"])
@pytest.mark.parametrize("name", KERNELS)
def test_every_kernels_evidence_adds_up(name, method):
    inputs = examples_for(name)
    model = train(
        inputs[1:], [index % 2 for index in range(len(inputs) - 1)], KERNELS[name], C=1, method=method
    )
    (found,) = evidence(model, inputs[:1], top=5000)
    assert sum(term.share for term in found.terms) + found.bias == pytest.approx(found.score, abs=1e-7)
    assert found.rest == pytest.approx(0, abs=1e-7)
    assert all(item.contribution > 0 for item in found.supporting)
    assert all(item.contribution < 0 for item in found.opposing)
    assert set(strongest_features(model, top=2)) == {0, 1}
