"""What inputs may say, and what is refused where."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from pydantic import ValidationError

from hdag_core import Graph, HDAGKernel, InputError, LinearKernel
from hdag_core.errors import pointer
from hdag_core.structures.inputs import parse_input
from tests.support.graphs import chain, graphs, networks


def graph(*nodes, edges=()):
    return {"nodes": list(nodes), "edges": list(edges)}


A, B = {"id": "a"}, {"id": "b"}
REFUSED = [
    (graph(A | {"contains": ["a"]}), "", "cycle: 'a' -> 'a'"),
    (
        graph(A | {"contains": ["b"]}, B | {"contains": ["a"]}) | {"directed": False},
        "",
        "`contains` has a cycle",
    ),
    (graph(A, edges=[["a", "z"]]) | {"directed": False}, "/edges/0", "no node has the id 'z'"),
    (graph(A, A, edges=[["a", "a"]]) | {"directed": False}, "/nodes/1/id", "also that of node 0"),
    (
        graph(A | {"contains": ["z"]}, edges=[["a", "a"]]) | {"directed": False},
        "/nodes/0/contains/0",
        "no node",
    ),
    (
        graph(A, B, edges=[["a", "b"], {"source": "b", "target": "a", "weight": 2}]) | {"directed": False},
        "/edges/1",
        "two weights",
    ),
    (graph(A, edges=[{"source": "a", "target": "a", "label": 1.5}]), "/edges/0/label", "a label"),
    (graph() | {"directed": "no"}, "/directed", "boolean"),
    (graph(A | {"data": {"x": [math.nan]}}), "/nodes/0/data/x/0", "no JSON number"),
    (graph(A | {"data": object()}), "/nodes/0/data", "cannot be stored as JSON"),
    (graph(A | {"attributes": [True]}), "/nodes/0/attributes/0", "or an integer"),
    (graph(A, edges=[["a", "z"]]), "/edges/0", "no node has the id 'z'"),
    (graph(A, B | {"contains": ["a", "z"]}), "/nodes/1/contains/1", "no node has the id 'z'"),
    (graph({"id": 1}, {"id": "1"}), "/nodes/1/id", "also that of node 0"),
    (graph(A, B, edges=[["a", "b"], {"source": "a", "target": "b", "weight": 2}]), "/edges/1", "two weights"),
    (graph(A, B, edges=[["a", "b", 2]]), "/edges/0", "at most 2"),
    (graph(A, edges=["a"]), "/edges/0", "[source, target]"),
    (graph({"id": 1.5}), "/nodes/0/id", "a string or an integer"),
    (graph({"id": True}), "/nodes/0/id", "a string or an integer"),
    (graph({}), "/nodes/0/id", "required"),
    (graph(A | {"weight": math.nan}), "/nodes/0/weight", "finite"),
    (graph(A | {"weight": "2"}), "/nodes/0/weight", "number"),
    (graph(A | {"skip": 1.5}), "/nodes/0/skip", "less than or equal to 1"),
    (graph(A | {"attributes": {"x/y": -1}}), "/nodes/0/attributes/x~1y", "greater than or equal to 0"),
    (graph(A | {"attributes": {"<s>": -1}}), "/nodes/0/attributes/<s>", "greater than or equal to 0"),
    (graph(A | {"attributes": "word"}), "/nodes/0/attributes", "a list of labels"),
    (graph(A | {"attributes": ["\ud800"]}), "/nodes/0/attributes/0", "valid string"),
    (graph(A | {"attributes": {"\u00e9": 1, "e\u0301": 2}}), "/nodes/0/attributes", "two Unicode forms"),
    (graph(A | {"contains": "b"}, B), "/nodes/0/contains", "list"),
    (graph(A | {"label": "x"}), "/nodes/0/label", "unknown field"),
    (graph() | {"text": "x"}, "/text", "unknown field"),
    ({"edges": []}, "", "one of: nodes"),
    (3, "", "a string, or an object"),
    ({"vector": [1, math.inf]}, "/vector/1", "finite"),
    ({"views": {"q": ["a", {"tokens": [3.5]}]}}, "/views/q/1/tokens/0", "a label"),
]


@pytest.mark.parametrize(("value", "where", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_bad_input_is_refused_where_it_stands(value, where, message):
    with pytest.raises(InputError) as refusal:
        parse_input(value)
    assert pointer(refusal.value.location) == where
    assert message in refusal.value.detail


WITHOUT_ORDER = [
    (graph(A, B, edges=[["a", "b"], ["b", "a"]]), "cycle: 'a' -> 'b' -> 'a'"),
    (graph(A, edges=[{"source": "a", "target": "a", "label": "x"}]), "cycle: 'a' -> 'a'"),
    (graph(A, B | {"contains": ["a"]}, edges=[["b", "a"]]), "cycle: 'a' -> 'b' -> 'a'"),
    (chain(900) | {"edges": [*chain(900)["edges"], [899, 0]]}, "(890 more)"),
    (graph(A, B, edges=[["a", "b"]]) | {"directed": False}, "undirected"),
]


@pytest.mark.parametrize(("value", "message"), WITHOUT_ORDER, ids=[case[1] for case in WITHOUT_ORDER])
def test_hdag_refuses_a_graph_without_an_order_and_names_the_kernels_that_read_it(value, message):
    with pytest.raises(InputError) as refusal:
        HDAGKernel()("a", parse_input(value))
    assert pointer(refusal.value.location) == "/b"
    assert message in refusal.value.detail and "wl or shortest-path" in refusal.value.detail


@pytest.mark.parametrize("kind", [int, np.int64, np.uint8])
def test_an_integer_is_its_decimal_string(kind):
    def written(of):
        nodes = [
            {"id": of(1), "attributes": [of(6)]},
            {"id": of(2), "attributes": {of(7): 2}, "contains": [of(1)]},
        ]
        return graph(*nodes, edges=[{"source": of(1), "target": of(2), "label": of(3)}, [of(2), of(1)]])

    assert parse_input(written(kind)).to_json() == parse_input(written(str)).to_json()
    assert parse_input({"tokens": [kind(1), [kind(2)]]}) == parse_input({"tokens": ["1", ["2"]]})


def test_edges_may_be_an_array():
    nodes = [{"id": 0}, {"id": 1}]
    assert Graph(nodes=nodes, edges=np.array([[0, 1]])) == Graph(nodes=nodes, edges=[[0, 1]])


def test_the_digest_tells_apart_whatever_a_kernel_does():
    edge = {"source": "a", "target": "b"}
    variants = [
        graph(A, B, edges=[edge]),
        graph(A | {"weight": 2}, B, edges=[edge]),
        graph(A, B, edges=[edge | {"label": "x"}]),
        graph(A, B, edges=[edge | {"label": "y"}]),
        graph(A, B, edges=[edge]) | {"directed": False},
    ]
    assert len({parse_input(variant).digest for variant in variants}) == len(variants)


def test_a_fault_in_a_call_names_its_argument():
    with pytest.raises(InputError, match=r"^/columns/1/nodes/0/id: "):
        HDAGKernel().gram(["a"], ["b", graph({})])
    with pytest.raises(InputError, match=r"^/b: the hdag kernel reads graphs.*'vector'"):
        HDAGKernel()("a", {"vector": [1]})
    with pytest.raises(InputError, match="put it in a list"):
        HDAGKernel().gram("one sentence")


def test_repeats_count_once_and_labels_are_compared_after_nfc():
    clean = graph({"id": 1, "attributes": ["\u00e9"]}, {"id": 2, "contains": [1]}, {"id": 3}, edges=[[2, 3]])
    messy = graph(
        {"id": "1", "attributes": ["e\u0301", "\u00e9"]},
        {"id": 2, "contains": [1, "1"]},
        {"id": 3},
        edges=[[2, 3], {"source": "2", "target": "3"}],
    )
    assert parse_input(messy).digest == parse_input(clean).digest


def test_labels_are_case_sensitive():
    assert HDAGKernel()({"tokens": ["A"]}, {"tokens": ["a"]}) == 0


@given(graphs() | networks())
def test_a_graph_survives_its_json_form_and_pickling(value):
    parsed = Graph.model_validate(value)
    assert parse_input(parsed.to_json()) == parsed
    assert pickle.loads(pickle.dumps(parsed)).packed_network == parsed.packed_network


@given(graphs())
def test_the_written_order_changes_no_bit(value):
    backwards = {key: items[::-1] for key, items in value.items()}
    assert parse_input(backwards).digest == parse_input(value).digest


def test_inputs_are_immutable():
    with pytest.raises(ValidationError, match="frozen"):
        Graph(nodes=[]).nodes = ()


@pytest.mark.parametrize("other", [[1, 2, 3], {"0": 1}])
def test_vectors_of_different_forms_do_not_meet(other):
    for call in (lambda *both: LinearKernel().gram(both), LinearKernel()):
        with pytest.raises(InputError, match="one form and length"):
            call({"vector": [1, 2]}, {"vector": other})
