"""The nodes' shares, against a count of occurrences."""

import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdag_core import LimitError, evidence, explain, kernel_from_spec, read_examples, train
from hdag_core.runtime import running
from tests.naive import shares as naive
from tests.support.examples import sentences
from tests.support.graphs import HDAG_SETTINGS, chain, graphs, nest, networks
from tests.support.outside import ROOT

ANY_SHAPE = st.sampled_from(
    [
        {"type": "bag"},
        {"type": "wl", "depth": 2, "decay": 0.5},
        {"type": "wl", "depth": 2, "decay": 0.5, "assignment": True},
        {"type": "shortest-path"},
        {"type": "shortest-path", "max_length": 1},
    ]
)


def check_against_naive(a, b, kernel):
    [term] = explain(a, b, kernel | {"normalize": False}, top=0, shares=True).terms
    assert term.shares["a"] == pytest.approx(naive.shares(a, b, **kernel), rel=1e-9)
    assert term.shares["b"] == pytest.approx(naive.shares(b, a, **kernel), rel=1e-9)


@settings(max_examples=200)
@given(graphs(), graphs(), HDAG_SETTINGS)
def test_hdag_shares_equal_the_count(a, b, options):
    check_against_naive(a, b, {"type": "hdag", **options})
    check_against_naive(a, a, {"type": "hdag", **options})


@settings(max_examples=150)
@given(networks(), networks(), ANY_SHAPE)
def test_the_other_kernels_shares_equal_the_count(a, b, kernel):
    check_against_naive(a, b, kernel)
    check_against_naive(a, a, kernel)


@pytest.mark.parametrize("kernel", ["hdag", "sequence"])
def test_shares_land_on_the_words(kernel):
    [term] = explain("x  y z", "x y", {"type": kernel, "normalize": False}, shares=True).terms
    assert term.shares == {"a": {"0": 1.5, "1": 1.5}, "b": {"0": 1.5, "1": 1.5}}
    assert term.spans["a"] == {"0": (0, 1), "1": (3, 4)}


def test_an_edge_label_gives_its_part_to_its_ends():
    nodes = [{"id": name} for name in "stu"]
    graph = {"nodes": nodes, "edges": [{"source": "s", "target": "t", "label": "of"}]}
    assert explain(graph, graph, shares=True).terms[0].shares["a"] == pytest.approx({"s": 0.5, "t": 0.5})


@pytest.mark.parametrize("relax", [True, False])
@pytest.mark.parametrize(("a", "b"), [(chain(600), chain(500, 7)), (nest(60, 3), nest(50, 4))])
def test_nothing_is_left_over_on_inputs_too_large_to_list(a, b, relax):
    why = explain(a, b, {"type": "hdag", "max_size": 4, "relax": relax}, top=0, shares=True)
    for own in why.terms[0].shares.values():
        assert math.fsum(own.values()) == pytest.approx(why.value, rel=1e-9) and why.value > 0


def test_only_terms_with_occurrences_have_shares_and_only_on_request():
    tree = {"tree": "(S (N a) (V b))"}
    kernel = {
        "type": "sum",
        "terms": ["sst", "bag", {"type": "polynomial", "of": "bag"}],
        "weights": [1, 3, 1],
    }
    first, second, third = explain(tree, tree, kernel, shares=True).terms
    assert first.shares is None and third.shares is None
    assert math.fsum(second.shares["b"].values()) == pytest.approx(3)
    assert [term.shares for term in explain(tree, tree, kernel).terms] == [None] * 3


@pytest.mark.parametrize("method", ["matrix", "linear", "nystrom", "screened"])
@pytest.mark.parametrize("kernel", ["hdag", "sequence", "bag", "wl", "shortest-path"])
def test_a_prediction_is_shared_out_with_nothing_left_over(kernel, method):
    model = train(*sentences(30), kernel_from_spec(kernel) + 2 * kernel_from_spec("bag"), method=method)
    for found in evidence(model, [*sentences(3, seed=1)[0], "", "unheard"], top=1, shares=True):
        parts = [part for term in found.terms for part in term.shares["input"].values()]
        assert math.fsum(parts) + found.bias == pytest.approx(found.score, abs=1e-9)


@settings(max_examples=25)
@given(st.lists(graphs(), min_size=4, max_size=4), HDAG_SETTINGS)
def test_a_table_of_weights_gives_the_shares_of_the_count(inputs, options):
    kernel = {"type": "hdag", **options}
    model = train(inputs, [0, 1, 1, 0], kernel | {"normalize": False}, method="linear")
    [found] = evidence(model, inputs[:1], top=10**6, shares=True)
    contributions = {item.feature: item.contribution for item in found.supporting + found.opposing}
    totals, expected = Counter(), Counter()
    listed = list(naive.occurrences(inputs[0], **kernel))
    for feature, weight, _ in listed:
        totals[feature] += weight
    for feature, weight, nodes in listed:
        for node in nodes if weight else ():
            expected[node] += contributions.get(feature, 0) * weight / totals[feature] / len(nodes)
    own = found.terms[0].shares["input"]
    assert {node: own.get(node, 0) for node in expected} == pytest.approx(dict(expected), abs=1e-9)


def test_support_graphs_give_the_weighted_sum_of_their_pairs():
    examples = read_examples(ROOT / "examples/questions.csv")
    model, asked = train([e.input for e in examples], [e.label for e in examples]), "Where is the old bridge?"
    [found], expected = evidence(model, [asked], shares=True), Counter()
    for support, weight in zip(
        model.support, model.coefficients[:, model.classes.index(found.label)], strict=True
    ):
        for node, part in explain(asked, support, top=0, shares=True).terms[0].shares["a"].items():
            expected[node] += weight * part
    assert found.terms[0].shares["input"] == pytest.approx(dict(expected))


def test_shares_past_the_budget_are_refused():
    def budget(cost):
        if "shares" in cost.step and cost.memory > 1e8:
            raise LimitError(cost.step)

    with running(admit=budget), pytest.raises(LimitError, match="shares"):
        explain(chain(3000), chain(3000), top=0, shares=True)
