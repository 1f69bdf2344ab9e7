"""What inputs may say, and what is refused where."""

import math
import pickle

import pytest
from hypothesis import given
from pydantic import ValidationError

from hdag_core import Graph, HDAGKernel, InputError, LinearKernel
from hdag_core.errors import pointer
from hdag_core.structures.inputs import parse_input
from tests.support.graphs import chain, graphs


def graph(*nodes, edges=()):
    return {"nodes": list(nodes), "edges": list(edges)}


A, B = {"id": "a"}, {"id": "b"}
REFUSED = [
    (graph(A, B, edges=[["a", "b"], ["b", "a"]]), "", "cycle: 'a' -> 'b' -> 'a'"),
    (graph(A, edges=[["a", "a"]]), "", "cycle: 'a' -> 'a'"),
    (graph(A | {"contains": ["a"]}), "", "cycle: 'a' -> 'a'"),
    (graph(A, B | {"contains": ["a"]}, edges=[["b", "a"]]), "", "cycle: 'a' -> 'b' -> 'a'"),
    (chain(900) | {"edges": [*chain(900)["edges"], [899, 0]]}, "", "(890 more)"),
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
    ({"views": {"q": ["a", {"tokens": [3]}]}}, "/views/q/1/tokens/0", "a label"),
]


@pytest.mark.parametrize(("value", "where", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_bad_input_is_refused_where_it_stands(value, where, message):
    with pytest.raises(InputError) as refusal:
        parse_input(value)
    assert pointer(refusal.value.location) == where
    assert message in refusal.value.detail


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


@given(graphs())
def test_a_graph_survives_its_json_form_and_pickling(value):
    parsed = Graph.model_validate(value)
    assert parse_input(parsed.to_json()) == parsed
    assert pickle.loads(pickle.dumps(parsed)).packed == parsed.packed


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
