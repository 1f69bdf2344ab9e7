"""wl, shortest-path and labelled edges under hdag, against their definitions and known values."""

import json
import random
from concurrent.futures import CancelledError

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hdag_core import (
    Collection,
    HDAGKernel,
    InputError,
    LimitError,
    Model,
    kernel_from_spec,
    read_examples,
    train,
)
from hdag_core.engine.graphs import colours, paths
from hdag_core.runtime import running
from hdag_core.structures.inputs import parse_inputs
from tests.naive import graphs as naive
from tests.naive import hdag as naive_hdag
from tests.support.graphs import HDAG_SETTINGS, chain, graphs, networks, ring
from tests.support.kernels import KERNELS, examples_for
from tests.support.outside import ROOT, shared

REFERENCE = json.loads((ROOT / "tests/data/graphs.json").read_text())
CLOSE = {"rtol": 1e-9, "atol": 1e-12}
ASSIGNMENT = {"type": "wl", "assignment": True}
GRAPH_KERNELS = ["wl", "wl with assignment", "wl with assignment on fractions", "shortest-path"]
WL_SETTINGS = st.fixed_dictionaries(
    {
        "depth": st.integers(0, 4),
        "decay": st.sampled_from([1, 0, 0.5, 2]),
        "assignment": st.booleans(),
        "edge_labels": st.booleans(),
    }
)


def raw(type, **options):
    return kernel_from_spec({"type": type, "normalize": False, **options})


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: str(case["kernel"]))
def test_the_reference_values(case):
    kernel, inputs = kernel_from_spec(case["kernel"]), REFERENCE["graphs"]
    assert_allclose(kernel.gram(inputs), case["matrix"], **CLOSE)
    assert_allclose(kernel.gram(inputs[:7], inputs), case["matrix"][:7], **CLOSE)


@pytest.mark.parametrize(
    ("kernel", "total"),
    [
        (raw("wl", depth=5, edge_labels=False), 10_152_522),
        (raw("wl", depth=5, edge_labels=False, assignment=True), 1_402_208),
        (raw("shortest-path"), 202_174_524),
    ],
)
def test_the_mutag_sums_are_those_of_grakel(kernel, total):
    molecules = read_examples(shared("data/molecules/MUTAG.zip"), format="tu")
    assert kernel.gram([example.input for example in molecules]).sum() == total


@given(st.lists(networks(), min_size=1, max_size=3), WL_SETTINGS)
def test_wl_equals_its_definition(inputs, options):
    expected = [[sum(naive.wl_parts(a, b, **options)) for b in inputs] for a in inputs]
    assert_allclose(raw("wl", **options).gram(inputs), expected, **CLOSE)
    assert_allclose(raw("wl", **options).diag(inputs), np.diagonal(expected), **CLOSE)


@given(st.lists(networks(), min_size=1, max_size=3), st.sampled_from([None, 1, 2]))
def test_shortest_path_equals_its_definition(inputs, max_length):
    expected = [[naive.shortest_path(a, b, max_length) for b in inputs] for a in inputs]
    assert_allclose(raw("shortest-path", max_length=max_length).gram(inputs), expected, **CLOSE)


def test_a_graph_with_more_paths_than_the_first_table_holds():
    shuffler = random.Random(0)
    nodes = [{"id": i, "attributes": shuffler.sample("abcdefghijklmnopqrst", 3)} for i in range(40)]
    graph = {"nodes": nodes, "edges": [shuffler.sample(range(40), 2) for _ in range(60)], "directed": False}
    inputs = [ring(5, "ab"), graph, ring(4, "abc")]
    assert len(naive.path_features(graph)) > 1000
    expected = [[naive.shortest_path(a, b) for b in inputs] for a in inputs]
    assert_array_equal(raw("shortest-path").gram(inputs), expected)


@settings(max_examples=40)
@given(networks(), st.randoms(use_true_random=False))
def test_renumbering_the_nodes_changes_nothing(graph, shuffler):
    new = shuffler.sample(range(100), len(graph["nodes"]))
    nodes = [
        n | {"id": new[n["id"]], "contains": [new[m] for m in n.get("contains", [])]} for n in graph["nodes"]
    ]
    edges = [e | {"source": new[e["source"]], "target": new[e["target"]]} for e in graph["edges"]]
    other = graph | {"nodes": shuffler.sample(nodes, len(nodes)), "edges": shuffler.sample(edges, len(edges))}
    for kernel in raw("wl"), raw("wl", assignment=True), raw("shortest-path"):
        assert_allclose(kernel.gram([graph, other]), np.full((2, 2), kernel(graph, graph)), **CLOSE)


@pytest.mark.parametrize("type", ["wl", "shortest-path"])
def test_trees_and_tokens_are_read_as_their_edges(type):
    nodes = [{"id": i, "attributes": [label]} for i, label in enumerate("SAaBb")]
    tree = {"nodes": nodes, "edges": [[0, 1], [1, 2], [0, 3], [3, 4]]}
    kernel, brackets = kernel_from_spec(type), {"tree": "(S (A a) (B b))"}
    assert kernel(tree, brackets) == kernel(chain(4), {"tokens": ["w0", "w1", "w2", "w3"]}) == 1
    assert kernel(chain(2), "W0 w1") == 1
    weighed = kernel_from_spec({"type": type, "map": {"type": "tfidf", "weights": {"a": 3}}})
    assert weighed(tree, brackets) == 1
    with pytest.raises(InputError, match=f"the {type} kernel reads graphs"):
        kernel(tree, {"vector": [1]})


@pytest.mark.parametrize("name", GRAPH_KERNELS)
def test_cutting_the_work_into_runs_changes_no_bit(name, monkeypatch):
    kernel, inputs = kernel_from_spec(KERNELS[name]), examples_for(name, 20)
    expected = kernel.gram(inputs)
    monkeypatch.setattr(colours, "TILE_SECONDS", 1e-6)
    assert_array_equal(kernel.gram(inputs, workers=2), expected)


def test_the_keys_that_stored_models_depend_on():
    graph = {"nodes": [{"id": 1, "attributes": ["a"]}, {"id": 2, "attributes": ["b"], "contains": [1]}]}
    inputs = parse_inputs([graph | {"edges": [{"source": 2, "target": 1, "label": "x"}]}, ring(3)])
    kernels = raw("wl", depth=1), raw("wl", depth=1, assignment=True), raw("shortest-path")
    digests = [int(np.bitwise_xor.reduce(k.read(inputs).features().keys)) for k in kernels]
    assert digests == [13555082311365237602, 7445448617096293363, 17236976604169083045]


def test_weights_too_large_to_list_still_meet():
    a, b = ({"nodes": [{"id": 0, "attributes": ["a"], "weight": weight}]} for weight in (1e12, 3))
    kernel = raw("wl", depth=1, assignment=True)
    assert kernel.read(parse_inputs([a])).features() is None
    assert kernel.gram([a, b]).tolist() == [[2e12, 6], [6, 6]]


@pytest.mark.parametrize("kernel", [raw("wl"), raw("wl", assignment=True), raw("shortest-path")])
def test_an_overflow_is_refused(kernel):
    graph = {"nodes": [{"id": i, "attributes": {"a": 1e308}} for i in (0, 1)], "edges": [[0, 1]]}
    with pytest.raises(LimitError, match="overflows"):
        kernel(graph, graph)


def test_a_model_of_whole_weights_scores_fractions_exactly():
    whole, fractions = examples_for("wl with assignment"), examples_for("wl with assignment", 3)
    for graph in fractions:
        graph["nodes"][0]["weight"] = 0.3
    kernel, coefficients = kernel_from_spec(ASSIGNMENT), np.arange(9.0)[:, None]
    rows, columns = kernel.read_sides(fractions, whole)
    assert_allclose(columns.scorer(coefficients)(rows), kernel.gram(fractions, whole) @ coefficients)


@pytest.mark.parametrize("name", GRAPH_KERNELS)
@pytest.mark.parametrize("method", ["matrix", "linear", "nystrom", "screened"])
def test_every_method_trains_a_model_that_survives_its_file(name, method, tmp_path):
    inputs = examples_for(name, 30)
    values = kernel_from_spec(KERNELS[name]).gram(inputs[:1], inputs)[0]
    labels = (values > np.median(values)).astype(int).tolist()
    if method == "linear" and "fractions" in name:
        with pytest.raises(InputError, match="choose the method auto"):
            train(inputs, labels, KERNELS[name], method=method)
        return
    model = train(inputs, labels, KERNELS[name], method=method, C=100)
    assert (
        np.mean([found.label == label for found, label in zip(model.classify(inputs), labels, strict=True)])
        > 0.9
    )
    model.save(tmp_path / "model.hdag")
    assert_allclose(Model.load(tmp_path / "model.hdag").scores(inputs), model.scores(inputs), **CLOSE)


@pytest.mark.parametrize("name", GRAPH_KERNELS)
def test_a_collection_finds_what_the_matrix_has(name, tmp_path):
    inputs = examples_for(name, 20)
    inputs[3]["nodes"][0]["weight"] = 0.5  # so that, under assignment, only some can be listed
    gram = kernel_from_spec(KERNELS[name]).gram(inputs)
    with Collection.create(tmp_path / "items", KERNELS[name]) as collection:
        collection.add(inputs, range(20))
    with Collection.open(tmp_path / "items") as collection:
        found = [[hit.value for hit in hits] for hits in collection.search(inputs, top_k=2)]
        assert_allclose(found, -np.sort(-gram)[:, :2], **CLOSE)
        floor = np.quantile(gram, 0.8) + 1e-6
        assert len(collection.duplicates(floor)) == (np.triu(gram, 1) >= floor).sum() > 0


def test_the_work_of_wl_is_announced_in_proportion_to_the_edges():
    def seconds(graph):
        costs = []
        with running(admit=costs.append):
            assert raw("wl").diag([graph])[0] == 4 * len(graph["nodes"]) ** 2
        return sum(cost.seconds for cost in costs)

    assert seconds(ring(20_000)) == pytest.approx(10 * seconds(ring(2000)))


def test_shortest_path_refuses_a_large_graph_from_an_estimate():
    inputs, steps = parse_inputs([ring(3), ring(20_000)]), []
    with (
        running(watch=lambda step, *_: steps.append(step)),
        pytest.raises(LimitError, match=r"^/rows/1: .*set max_length"),
    ):
        raw("shortest-path").gram(inputs)
    assert "finding shortest paths" not in steps
    assert raw("shortest-path", max_length=3).diag(inputs)[1] == 3 * 40_000**2


def test_shortest_path_refuses_too_many_features(monkeypatch):
    monkeypatch.setattr(paths, "MOST_FEATURES", 100)
    with pytest.raises(LimitError, match=r"^/rows/1: .*over 100 different paths; lower max_length"):
        raw("shortest-path", max_length=20).gram([chain(3), chain(40)])


def test_the_search_for_paths_reads_the_stop_flag():
    with running(stop=np.ones(1, np.uint8)), pytest.raises(CancelledError):
        raw("shortest-path").encode(parse_inputs([ring(5)]))


@st.composite
def labelled_graphs(draw):
    graph = draw(graphs(most_nodes=4))
    labels = st.lists(
        st.sampled_from([{}, {"label": "x"}, {"label": "a"}]), min_size=1, max_size=2, unique_by=str
    )
    return graph | {"edges": [edge | label for edge in graph["edges"] for label in draw(labels)]}


@settings(max_examples=60)
@given(labelled_graphs(), labelled_graphs(), HDAG_SETTINGS, st.sampled_from([0.3, 0, 1]))
def test_hdag_reads_a_labelled_edge_as_a_node(a, b, options, weight):
    options["max_size"] = min(options["max_size"] or 3, 3)
    expected = naive_hdag.gram([naive.with_edge_nodes(graph, weight) for graph in (a, b)], **options)[0][1]
    assert raw("hdag", edge_label_weight=weight, **options)(a, b) == pytest.approx(expected)


@settings(max_examples=40)
@given(graphs())
def test_labels_that_weigh_nothing_change_nothing_even_inside_containers(graph):
    labelled = graph | {"edges": [edge | {"label": "x"} for edge in graph["edges"]]}
    kernel = HDAGKernel(edge_label_weight=0, normalize=False)
    assert kernel(labelled, labelled) == pytest.approx(kernel(graph, graph))
