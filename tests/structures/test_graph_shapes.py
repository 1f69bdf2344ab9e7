"""networkx's graphs, PENMAN, source code and nested trees as inputs."""

import sys
from typing import get_args

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from hdag_core import Graph, HDAGWarning, InputError, ResourceError, explain, kernel_from_spec
from hdag_core.errors import pointer
from hdag_core.sklearn import KernelClassifier
from hdag_core.structures.inputs import parse_input
from hdag_core.structures.syntax import Language
from tests.support.graphs import networks

WL = kernel_from_spec("wl")


def labelled(graph, label):
    nx.set_node_attributes(graph, np.int64(label), "label")
    return graph


def python(code):
    return {"code": code, "language": "python"}


@given(networks())
def test_a_graph_comes_back_from_networkx(document):
    graph = parse_input(document)
    assert Graph.from_networkx(graph.to_networkx()).packed_network == graph.packed_network


def test_the_properties_that_are_not_compared_become_data():
    given = nx.DiGraph([((0, 0), "b", {"bond": 2, "weight": 0.5})])
    given.add_node((0, 0), element="C", place=np.array([0.5, 1]))
    assert Graph.from_networkx(given, attributes=["element"], edge_label="bond").to_json() == {
        "nodes": [{"id": "(0, 0)", "attributes": ["C"], "data": {"place": [0.5, 1]}}, {"id": "b"}],
        "edges": [{"source": "(0, 0)", "target": "b", "weight": 0.5, "label": "2"}],
    }
    with pytest.raises(InputError, match="no property 'elemnt'; they have: 'element', 'place'"):
        Graph.from_networkx(given, attributes=["elemnt"])


def test_networkx_graphs_go_straight_to_kernels_and_estimators():
    rings, stars = ([labelled(make(n), 6) for n in range(4, 9)] for make in (nx.cycle_graph, nx.star_graph))
    assert WL(rings[0], rings[1]) == pytest.approx(1)
    fitted = KernelClassifier("wl").fit(rings[:4] + stars[:4], ["ring"] * 4 + ["star"] * 4)
    assert fitted.predict([rings[4], stars[3]]).tolist() == ["ring", "star"]
    with pytest.raises(InputError, match="put it in a list"):
        WL.gram(rings[0])


def test_what_networkx_has_and_no_kernel_reads_is_noted():
    doubled = labelled(nx.MultiGraph([(0, 1), (0, 1)]), 1)
    with pytest.warns(HDAGWarning, match="parallel edges"):
        WL(doubled, doubled)
    measured = nx.path_graph(2)
    nx.set_node_attributes(measured, 0.5, "mass")
    with pytest.warns(HDAGWarning, match="'mass' hold no strings or integers"):
        WL(measured, measured)


def test_penman_has_concepts_roles_and_constants():
    graph = parse_input(
        {"penman": '(b / boy :ARG0-of (w / want-01 :polarity -) :name "Al \\"B\\"")'}
    ).as_graph()
    names = [next(iter(node.attributes)) for node in graph.nodes]
    assert {(names[a], label, names[b]) for a, b, label in graph.links()} == {
        ("want-01", "ARG0", "boy"),
        ("want-01", "polarity", "-"),
        ("boy", "name", 'Al "B"'),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is no graph"),
        ("(a / b) (c / d)", "column 9: a second graph"),
        ("(a / b)) :x c", "outside any graph"),
        ("(a / b :ARG0)", "has no value"),
        ("(a / b :x (a / c))", "stands for 'b' and 'c'"),
        ("(a / b\n c d)", "line 2: this is not PENMAN"),
    ],
)
def test_bad_penman_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_input({"penman": text})


def test_comments_and_layout_are_no_part_of_code():
    assert WL(python("x = f(1, 'a')"), python('# why\r\nx=f(\r\n 1,\r\n "a",\r\n)  # so')) == pytest.approx(1)


def test_the_syntax_mapping_drops_names_or_literals():
    def alike(other, **options):
        kernel = kernel_from_spec({"type": "wl", "map": {"type": "syntax", **options}})
        return kernel(python("total = 0"), python(other)) == pytest.approx(1)

    assert not alike("count = 0") and alike("count = 0", names=False)
    assert not alike("total = 7", names=False) and alike("total = 7", literals=False)
    assert not alike("total += 0", names=False, literals=False)


@pytest.mark.parametrize("language", get_args(Language))
def test_every_language_has_its_grammar(language):
    comment = " # c" if language == "python" else " // c"
    labels = parse_input({"code": "a = b;" + comment, "language": language}).weighted_attributes()
    assert ("b", 1.0) in labels and not any("c" in label.split() for label, _ in labels)


def test_an_explanation_gives_the_places_in_the_code_by_characters():
    why = explain(python("\né = 'é'; wanted"), python("wanted"), {"type": "wl", "depth": 0})
    [feature] = [feature for feature in why.features if feature.feature == "wanted"]
    assert list(feature.data["a"].values()) == [{"line": 2, "column": 10, "end_line": 2, "end_column": 16}]


def test_code_that_does_not_parse_is_noted():
    with pytest.warns(HDAGWarning, match="line 2"):
        WL(python("x = 1\ndef (:"), python("x = 1"))


def test_a_missing_library_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(ResourceError, match="pip install networkx"):
        Graph(nodes=[]).to_networkx()


def test_a_nested_tree_is_the_bracketed_one():
    nested = {"label": "S", "children": [{"label": "N", "children": ["Paul"]}, {"label": 7, "children": []}]}
    assert parse_input({"tree": nested}).digest == parse_input({"tree": "(S (N Paul) (7))"}).digest


def test_a_nested_trees_labels_may_hold_spaces_and_brackets():
    tree = parse_input({"tree": {"label": "a (b)", "children": ["c d"]}})
    assert parse_input(tree.to_json()).weighted_attributes() == tree.weighted_attributes()
    assert len(tree.weighted_attributes()) == 2


def test_a_fault_in_a_nested_tree_is_located():
    with pytest.raises(InputError) as refusal:
        parse_input({"tree": {"label": "S", "children": ["a", {"label": "b", "kids": []}]}})
    assert pointer(refusal.value.location) == "/tree/children/1/kids"


def test_a_tree_in_a_string_is_read_as_prose_with_a_note():
    with pytest.warns(HDAGWarning, match="looks like a bracketed tree"):
        WL("(S (N Paul) (V talks))", "Paul")
    with pytest.warns(HDAGWarning, match="looks like PENMAN"):
        WL("(w / want-01 :ARG0 (b / boy))", "boy")


def test_tfidf_before_a_tree_kernel_is_blamed_and_not_the_input():
    trees = [{"tree": "(S (N Paul))"}] * 2
    with pytest.raises(InputError, match="take tfidf out of `map`"):
        kernel_from_spec({"type": "ptk", "map": "tfidf"})
    with pytest.raises(InputError, match="cannot follow the mapping tfidf"):
        kernel_from_spec({"type": "sum", "terms": ["ptk"], "map": "tfidf"}).fit(trees).gram(trees)
