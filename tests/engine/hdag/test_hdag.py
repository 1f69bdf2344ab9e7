"""Both routes of the HDAG kernel against its definition and the known values."""

import gzip
import json
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hdag_core import HDAGKernel, LimitError, kernel_from_spec, train
from hdag_core.engine.batch import matrix
from hdag_core.engine.hdag import batch as hdag_batch
from hdag_core.engine.hdag.listing import ENTRY, FEATURES, PARTS, list_entries
from hdag_core.engine.hdag.single import SingleGraphBatch
from hdag_core.engine.hdag.tables import graph_at
from hdag_core.runtime import running
from hdag_core.structures.inputs import parse_inputs
from tests.naive import hdag as naive
from tests.support.graphs import HDAG_SETTINGS, chain, graphs, nest, wide
from tests.support.outside import ROOT, shared

DATA = ROOT / "tests/data"
TABLE_1 = json.loads((DATA / "hdag-table1.json").read_text())
RANDOM = json.loads((DATA / "hdag-random.json").read_text())
ROUTES = ["listed", "pairwise", "cheapest"]


def assert_route_gives(expected, kernel, inputs, route):
    rows, columns = (kernel.encode(parse_inputs(inputs), route) for _ in range(2))
    assert_allclose(rows.diag, np.diagonal(expected), rtol=1e-9)
    assert_allclose(matrix(rows, rows), expected, rtol=1e-9)
    assert_allclose(matrix(rows, columns), expected, rtol=1e-9)
    assert_allclose(columns.scorer(np.eye(len(inputs)))(rows), expected, rtol=1e-9)


@settings(max_examples=300)
@given(st.lists(graphs(), min_size=2, max_size=3), HDAG_SETTINGS)
def test_routes_equal_brute_force(inputs, options):
    expected = naive.gram(inputs, **options)
    for route in ROUTES:
        assert_route_gives(expected, HDAGKernel(**options), inputs, route)


@settings(max_examples=300)
@given(st.lists(graphs(), min_size=2, max_size=3), HDAG_SETTINGS)
def test_a_single_graph_scores_as_by_brute_force(inputs, options):
    options = options | {"attribute_weights": {}}
    kernel, structures = HDAGKernel(**options), parse_inputs(inputs)
    single, expected = kernel.encode(structures[:1]), naive.gram(inputs, **options)[0]
    assert isinstance(single, SingleGraphBatch)
    scorer = kernel.encode(structures).scorer(np.eye(len(inputs)))
    assert_allclose(scorer(single)[0], expected, rtol=1e-9)
    assert_allclose(single.diag, expected[:1], rtol=1e-9)
    assert single.diag[0] == kernel.encode(structures).diag[0]


def test_a_single_graph_with_many_features_goes_the_usual_way():
    single = HDAGKernel(max_size=None, skip=1).encode(parse_inputs([chain(30, labels=1)]))
    assert isinstance(single, SingleGraphBatch) and single.features() is None
    assert single.diag[0] == pytest.approx(math.comb(60, 30) - 1, rel=1e-9)


@given(graphs(most_nodes=8), HDAG_SETTINGS)
def test_counts_are_the_room_that_listing_needs(graph, options):
    """Compiled code checks no bounds, so the listing runs here as Python, which does."""
    batch = HDAGKernel(**options).encode(parse_inputs([graph]))
    features, parts = (
        np.empty(int(batch.counts[0, kind]), ENTRY).view(np.recarray) for kind in (FEATURES, PARTS)
    )
    tables = [table.view(np.recarray) for table in graph_at(0, *batch.arrays)]
    with np.errstate(over="ignore", invalid="ignore"):
        assert list_entries(tables, batch.width, batch.step, batch.relax, features, parts) == len(features)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("case", RANDOM["cases"])
def test_reference_matrices(case, route):
    assert_route_gives(case["matrix"], kernel_from_spec(case["kernel"]), RANDOM["graphs"], route)


@pytest.mark.parametrize("case", TABLE_1["cases"], ids=["strict", "relaxed"])
def test_table_1_of_the_paper(case):
    options = {"max_size": None, "skip": TABLE_1["skip"], "relax": case["relax"]}
    a, b = naive.features(TABLE_1["a"], **options), naive.features(TABLE_1["b"], **options)
    assert {name: a[name][0] * b[name][0] for name in a.keys() & b.keys()} == case["shared_features"]
    for route in ROUTES:
        sides = (HDAGKernel(**options).encode(parse_inputs([TABLE_1[side]]), route) for side in "ab")
        assert matrix(*sides)[0, 0] == case["raw"]


def test_the_dense_block_and_several_tiles_equal_the_recursion():
    inputs = parse_inputs(RANDOM["graphs"] * 10)
    listed, pairwise = (HDAGKernel().encode(inputs, route) for route in ("listed", "pairwise"))
    assert listed.listed.index.block.size
    assert len(listed.listed.index.postings)
    expected = matrix(pairwise, pairwise)
    assert_allclose(matrix(listed, listed), expected, rtol=1e-9)
    assert_allclose(matrix(HDAGKernel().encode(inputs, "listed"), listed), expected, rtol=1e-9)


def test_graphs_too_large_to_list_meet_the_listed_ones_by_recursion(monkeypatch):
    monkeypatch.setattr(hdag_batch, "MOST_STEPS", 150)
    case = next(case for case in RANDOM["cases"] if case["kernel"]["max_size"] == 3)
    kernel = kernel_from_spec(case["kernel"])
    assert 0 < kernel.encode(parse_inputs(RANDOM["graphs"])).listable.sum() < len(RANDOM["graphs"])
    assert_route_gives(case["matrix"], kernel, RANDOM["graphs"], "listed")


def steps_taken(kernel, inputs):
    costs = []
    with running(admit=costs.append):
        kernel.gram(inputs)
    return {cost.step for cost in costs}


def test_the_estimate_picks_the_route():
    assert "indexing" in steps_taken(HDAGKernel(max_size=2), [chain(12)] * 200)
    assert "indexing" not in steps_taken(HDAGKernel(max_size=None), [chain(40)] * 20)


@pytest.mark.parametrize("value", ["a b c", {"tokens": ["a"]}, {"tree": "(A a)"}])
def test_building_graphs_can_be_refused_beforehand(value):
    assert "building nodes" in steps_taken(HDAGKernel(), [value])


@pytest.mark.parametrize("kernel", ["sequence", "bag"])
def test_splitting_text_can_be_refused_beforehand(kernel):
    assert "building nodes" in steps_taken(kernel_from_spec(kernel), ["a b c"])


def test_a_long_chain_has_the_value_worked_out_by_hand():
    kernel = HDAGKernel(max_size=3, skip=1, normalize=False)
    graph = chain(5000, labels=1)
    assert kernel(graph, graph) == pytest.approx(
        sum(math.comb(5000, size) ** 2 for size in (1, 2, 3)), rel=1e-9
    )


def test_a_deep_nest_has_the_value_worked_out_by_hand():
    kernel = HDAGKernel(max_size=3, skip=1, normalize=False)
    graph = nest(5000, labels=1)
    assert kernel(graph, graph) == pytest.approx(
        sum(math.comb(5000, size) ** 2 for size in (1, 2, 3)), rel=1e-9
    )


@pytest.mark.parametrize("graph", [chain(5000), nest(5000), wide(2500)], ids=["chain", "nest", "wide"])
def test_five_thousand_nodes_need_under_two_gigabytes(graph):
    def admit(cost):
        if cost.step == "comparing":
            raise StopIteration(cost.memory)

    with pytest.raises(StopIteration) as estimate, running(admit=admit):
        HDAGKernel(normalize=False)(graph, graph)
    assert estimate.value.value < 2e9


def test_the_memory_estimate_is_what_the_recursion_takes():
    kernel, (graph,) = HDAGKernel(normalize=False), parse_inputs([wide(300)])
    kernel(graph, graph)  # so that the compiler's memory is not counted
    costs = []
    tracemalloc.start()
    with running(admit=costs.append):
        kernel(graph, graph)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak == pytest.approx(max(cost.memory for cost in costs), rel=0.1)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(
    "graph",
    [chain(1500, labels=1), {"nodes": [{"id": 1, "attributes": {"a": 1e200}}]}],
    ids=["many features", "large weight"],
)
def test_overflow_names_the_remedy(graph, normalize):
    with pytest.raises(LimitError, match=r"overflows.*lower the weights"):
        HDAGKernel(max_size=None, skip=1, normalize=normalize)(graph, graph)


def test_an_overflowing_self_kernel_is_no_silent_zero():
    with pytest.raises(LimitError, match="overflows"):
        HDAGKernel()({"tokens": [{"a": 1e200}]}, {"tokens": ["a"]})


def test_an_underflowing_self_kernel_is_no_silent_zero():
    with pytest.raises(LimitError, match="underflows"):
        HDAGKernel()({"tokens": [{"a": 1e-200}]}, {"tokens": ["a"]})


def test_large_self_kernels_normalise_without_overflow():
    graph = {"tokens": [{"a": 1e120}]}
    assert HDAGKernel()(graph, graph) == pytest.approx(1)


def test_trees_tokens_and_text_are_read_as_graphs():
    words = chain(3) | {"nodes": [{"id": i, "attributes": [w]} for i, w in enumerate(["who", "won", "?"])]}
    assert HDAGKernel().gram(["Who won?", {"tokens": ["who", ["won"], {"?": 1}]}], [words]) == pytest.approx(
        1
    )
    phrase = {"nodes": [*words["nodes"], {"id": "s", "attributes": ["S"], "contains": [0, 1, 2]}]}
    assert HDAGKernel()({"tree": "(S who won ?)"}, words | phrase) == pytest.approx(1)


def test_trec_figures():
    def read(name):
        with gzip.open(shared(f"data/trec-qc/{name}.graphs.jsonl.gz")) as file:
            lines = [json.loads(line) for line in file]
        return parse_inputs(line["input"] for line in lines), lines

    (inputs, lines), (test_inputs, test_lines) = read("train"), read("test")
    kernel = HDAGKernel(max_size=2)
    gram = kernel.gram(inputs)
    assert gram[0, 1] == pytest.approx(0.0713555832645, rel=1e-11)
    assert gram.sum() == pytest.approx(3_657_633.22527, rel=1e-11)
    predictions = train(inputs, [line["fine"] for line in lines], kernel).classify(test_inputs)
    assert (
        sum(p.label == line["fine"] for p, line in zip(predictions, test_lines, strict=True)) == 432
    )  # 86.4%
