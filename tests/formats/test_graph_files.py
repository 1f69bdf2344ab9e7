import io
import json
import zipfile

import networkx as nx
import pytest

from hdag_core import HDAGWarning, InputError, read_examples
from hdag_core.runtime import noting
from tests.support.outside import ROOT, shared

WATER = [("H", "O", "single"), ("H", "O", "single")]
TU = {
    "X_A.txt": "1, 2\n2, 1\n2, 3\n3, 2\n4, 5\n5, 4\n",
    "X_graph_indicator.txt": "1\n1\n1\n2\n2\n",
    "X_node_labels.txt": "7\n8\n7\n8\n8\n",
    "X_edge_labels.txt": "0\n0\n0\n0\n1\n1\n",
    "X_graph_labels.txt": "1\n-1\n",
}


def water(**own):
    graph = nx.Graph(**own)
    graph.add_nodes_from([(0, {"element": "H"}), (1, {"element": "O"}), (2, {"element": "H"})])
    graph.add_edges_from([(0, 1), (1, 2)], bond="single")
    return graph


def bonds(structure):
    """Each edge as the labels of its ends and its own."""
    graph = structure.as_graph()
    names = ["+".join(node.attributes) for node in graph.nodes]
    ends = [([names[a], names[b]], label) for a, b, label in graph.links()]
    return sorted((*(pair if graph.directed else sorted(pair)), label) for pair, label in ends)


def zipped(files, folder=""):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(folder + name, text)
    return content.getvalue()


def in_folder(files, folder):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder


def fault(source, task=None, **options):
    with pytest.raises(InputError) as refusal:
        read_examples(source.encode() if isinstance(source, str) else source, task, **options)
    return str(refusal.value)


WRITERS = {
    "graphml": lambda graph: "\n".join(nx.generate_graphml(graph)),
    "gml": lambda graph: "\n".join(nx.generate_gml(graph)),
    "links": lambda graph: json.dumps(nx.node_link_data(graph, edges="links"), indent=1),
    "edges": lambda graph: json.dumps(nx.node_link_data(graph, edges="edges")),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_what_networkx_writes_is_told_from_its_start_however_it_was_saved(write):
    saved = "\ufeff" + write(water(label="wet")).replace("\n", "\r\n")
    with noting():
        [example] = read_examples(saved.encode(), "classification")
    assert (bonds(example.input), example.label, example.input.directed) == (WATER, "wet", False)


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_several_properties_are_not_guessed_among(write):
    graph = water()
    nx.set_node_attributes(graph, 0, "charge")
    assert "--node-attributes" in fault(write(graph))
    [example] = read_examples(write(graph).encode(), node_attributes=("element", "charge"), edge_label="")
    assert bonds(example.input) == [("element=H+charge=0", "element=O+charge=0", None)] * 2


def test_every_graph_of_a_graphml_file_is_read_with_the_defaults_of_its_keys():
    text = """<graphml><key id="k" for="node" attr.name="kind" attr.type="string"><default>C</default></key>
    <graph edgedefault="directed"><node id="a"/><node id="b"><data key="k">O</data></node>
      <edge source="b" target="a"/></graph>
    <graph edgedefault="undirected"><node id="a"/><edge source="a" target="a"/></graph></graphml>"""
    found = [(bonds(example.input), example.line) for example in read_examples(text.encode())]
    assert found == [([("O", "C", None)], 2), ([("C", "C", None)], 4)]


@pytest.mark.parametrize(
    ("inside", "message"),
    [
        ('<node id="a"/><node id="a"/>', "two nodes have the id 'a'"),
        ('<node id="a"/><edge source="a" target="z"/>', "no node has the id 'z'"),
        ('<node id="a"><graph><node id="b"/></graph></node>', "holds a graph of its own"),
        ('<node id="a">', "not XML"),
        ('<node id="a"><data key="nowhere">1</data></node>', "no GraphML that can be read"),
    ],
)
def test_what_networkx_would_pass_over_in_graphml_is_refused(inside, message):
    assert message in fault(f'<graphml><graph edgedefault="directed">{inside}</graph></graphml>')


def test_xml_entities_are_refused():
    assert "entities" in fault('<!DOCTYPE g [<!ENTITY a "b">]><graphml/>', name="a.graphml")


def test_a_gml_label_is_compared_unless_it_is_only_a_name():
    text = 'graph [ node [ id 1 label "C" ] node [ id 2 label "O" ] edge [ source 1 target 2 ] ]'
    assert bonds(read_examples(text.encode())[0].input) == [("C", "O", None)]
    with pytest.warns(HDAGWarning, match="taken for their name"):
        read_examples(WRITERS["gml"](water()).encode())


def test_tu_is_read_from_a_folder_and_from_its_zip(tmp_path):
    for source in in_folder(TU, tmp_path), zipped(TU), zipped(TU | {".DS_Store": ""}, "X/"):
        first, second = read_examples(source, "classification", format="tu")
        assert (bonds(first.input), first.label) == ([("7", "8", "0")] * 2, "1")
        assert (bonds(second.input), second.label) == ([("8", "8", "1")], "-1")
        assert not first.input.directed


def test_tu_says_what_it_assumes_and_what_it_leaves():
    files = TU | {"X_A.txt": "1,2\n", "X_edge_labels.txt": "0\n", "X_node_attributes.txt": "0.5\n" * 5}
    with noting() as notes:
        assert read_examples(zipped(files), format="tu")[0].input.directed
    assert "graphs are directed" in notes[0] and "X_node_attributes.txt is not read" in notes[1]


def test_a_column_of_tu_graph_attributes_can_be_the_label():
    source = zipped(TU | {"X_graph_attributes.txt": "0.5, 3\n1.5, 4\n"})
    assert [e.label for e in read_examples(source, "regression", format="tu", label_column="2")] == [3, 4]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"X_A.txt": "0, 1\n"}, "'X_A.txt', line 1: expected the numbers of two nodes, counted from 1"),
        ({"X_A.txt": "1, 2\n\n3, 4\n"}, "line 3: the nodes 3 and 4 are in different graphs"),
        ({"X_A.txt": "1, 2\n2\n"}, "line 2: this line has 1 values"),
        ({"X_node_labels.txt": "1\n"}, "1 lines for 5 nodes"),
        ({"X_graph_indicator.txt": "1\n1\n1\n3\n3\n"}, "graph 2 has no nodes"),
        ({"Y_graph_indicator.txt": "1\n"}, "several data sets"),
    ],
)
def test_a_fault_in_tu_names_its_file_and_line(changed, message):
    assert message in fault(zipped(TU | changed), format="tu")


def test_an_archive_or_a_folder_needs_its_format(tmp_path):
    assert "--format tu" in fault(zipped(TU), name="X.zip")
    assert "say what it holds with --format" in fault(in_folder(TU, tmp_path))
    assert "damaged or cut short" in fault(zipped(TU)[:-30], format="tu")


@pytest.mark.parametrize(("name", "graphs", "nodes"), [("MUTAG", 188, 3371), ("AIDS", 2000, 31385)])
def test_the_public_molecules_have_their_published_sizes(name, graphs, nodes):
    with noting():
        examples = read_examples(shared(f"data/molecules/{name}.zip"), "classification", format="tu")
    assert (len(examples), sum(len(example.input.nodes) for example in examples)) == (graphs, nodes)


def test_subfolders_are_labels_and_other_files_are_noted(tmp_path):
    files = {
        "loops/a.py": "for x in y: pass\n",
        "calls/b.java": "class B { int x = f(); }",
        "README.md": "Hi",
    }
    for source in in_folder(files, tmp_path), zipped(files, "project/"):
        with pytest.warns(HDAGWarning, match="passed over 1 files of other kinds, such as 'README.md'"):
            examples = read_examples(source, "classification", format="code")
        found = [(example.file, example.label, example.input.language) for example in examples]
        assert found == [("calls/b.java", "calls", "java"), ("loops/a.py", "loops", "python")]


def test_a_fault_in_a_folder_names_its_file():
    assert "'b.py', line 1, column 1: the byte 0xFF" in fault(
        zipped({"a.py": "x", "b.py": b"\xff"}), format="code"
    )


def test_amr_comments_give_labels_and_lines():
    text = (ROOT / "examples/meanings.amr").read_text()
    examples = read_examples(text.encode(), "classification", label_column="id")
    assert [(example.label, example.line) for example in examples[:2]] == [
        ("wants-to-go", 3),
        ("who-wants", 9),
    ]
    assert bonds(examples[0].input) == bonds(examples[1].input)


def test_a_missing_bracket_spoils_only_its_own_amr_graph():
    faults = []
    text = "(a / x :ARG0 (b / y)\n\n(c / z :mod (d / w))\n"
    [example] = read_examples(text.encode(), name="a.amr", on_invalid=faults.extend)
    assert bonds(example.input) == [("z", "w", "mod")]
    assert "line 1, column 1: this bracket is never closed" in str(faults[0])


def test_a_kelp_graph():
    [example] = read_examples(b"1 |BG:g| 1 C&&2 O%%1 2&&2 1 |EG|", text_column="g")
    assert bonds(example.input) == [("C", "O", None), ("O", "C", None)]
    assert "column 15: expected a node's id and its label" in fault("1 |BG:g| 1 C&&2%%1 2 |EG|")


@pytest.mark.parametrize("prose", ["graph theory is fun", "(a / b) is a fraction", "def f(x): return x"])
def test_text_that_only_resembles_a_format_stays_text(prose):
    with noting():
        assert read_examples(f"{prose}\nand more".encode())[0].input.text == prose


@pytest.mark.parametrize("depth", [201, 600, 100_000])
def test_nesting_past_the_limit_is_refused(depth):
    tree = '{"tree": ' + '{"label": "a", "children": [' * depth + '"b"' + "]}" * depth + "}"
    assert "nested" in fault(tree, format="jsonl")
    assert "nested" in fault("(a / b :x " * depth + ")" * depth, format="penman")
    assert "deeply" in fault("graph [ " + "a [ " * 10 * depth + "] " * 10 * depth + "]", format="gml")
