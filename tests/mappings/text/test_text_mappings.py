"""The mappings on CoNLL-U, where the parse is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from hdag_core import Graph, InputError, Model, kernel_from_spec, train
from hdag_core.mappings.base import MAPPINGS
from hdag_core.structures.inputs import parse_input, parse_inputs
from tests.support.language import anchors_of, conllu

MAYOR = (
    "The/DET/4/det New/PROPN/3/compound/NER=B-LOC York/PROPN/4/compound/NER=I-LOC mayor/NOUN/5/nsubj "
    "spoke/VERB/0/root ./PUNCT/5/punct"
)
SHE = "She/PRON/2/nsubj left/VERB/0/root"


def mapped(mapping, *sentences, **fields):
    return MAPPINGS.build(mapping).apply([parse_input({"conllu": conllu(*sentences), **fields})])[0]


def edges(graph):
    return {f"{source}>{target}": weight for source, target, weight in graph.weighted_edges()}


def covered(structure):
    text, spans = anchors_of(structure)
    return {node: text[start:end] for node, (start, end) in spans.items()}


def test_words_sit_in_entities_in_chunks():
    nodes = {node.id: node for node in mapped("hdag", MAYOR).nodes}
    assert nodes["3"].attributes == {"lemma:mayor": 1.0, "tag:NOUN": 0.3}
    assert (nodes["entity1"].attributes, nodes["entity1"].contains) == ({"entity:LOC": 0.5}, ("1", "2"))
    assert nodes["chunk0"].contains == ("0", "entity1", "3")
    assert nodes["chunk0"].attributes == {"NP": 0.3, "head:lemma:mayor": 0.7, "head:tag:NOUN": 0.21}


@pytest.mark.parametrize(
    ("mapping", "expected"),
    [
        ({"type": "hdag"}, "start>chunk0 0>entity1 1>2 entity1>3 chunk0>4 4>5"),
        ({"type": "hdag", "edges": "dependencies"}, "start>chunk0 0>3 1>2 entity1>3 chunk0>4 4>5"),
        ({"type": "hdag", "edges": "both"}, "start>chunk0 0>entity1 0>3 1>2 entity1>3 chunk0>4 4>5"),
        ({"type": "hdag", "chunks": 0, "entities": 0, "start": False}, "0>1 1>2 2>3 3>4 4>5"),
        ({"type": "dependency-dag"}, "start>0 0>3 1>2 2>3 3>4 4>5"),
        ({"type": "dependency-dag", "direction": "down"}, "start>4 4>3 4>5 3>0 3>2 2>1"),
        ({"type": "dependency-dag", "direction": "up", "start": False}, "3>4 5>4 0>3 2>3 1>2"),
    ],
)
def test_edges(mapping, expected):
    assert edges(mapped(mapping, MAYOR)) == dict.fromkeys(expected.split(), 1.0)


def test_edges_are_weighted_by_relation():
    weights = {"nmod": 0.8, "nsubj:pass": 0.6, "nsubj": 0.1, "punct": 0, "*": 0.2}
    sentence = "my/X/2/nmod:poss dog/X/4/nsubj:pass was/X/4/aux fed/X/0/root ./X/4/punct"
    graph = mapped({"type": "dependency-dag", "edge_weights": weights, "start": False}, sentence)
    assert edges(graph) == {"0>1": 0.8, "1>3": 0.6, "2>3": 0.2}


def test_sentences_make_one_graph_with_the_links_between_them():
    links = [{"source": [2, 1], "target": [1, 4]}]
    weights = {"coreference": 0.9, "sentence": 0.4, "*": 0}
    graph = mapped({"type": "hdag", "edge_weights": weights}, MAYOR, SHE, links=links)
    assert edges(graph) == {"chunk0>chunk6": 0.9, "5>chunk6": 0.4}
    graph = mapped({"type": "dependency-dag", "edge_weights": weights}, MAYOR, SHE, links=links)
    assert edges(graph) == {"3>6": 0.9, "4>7": 0.4}


def test_a_chunk_never_cuts_an_entity():
    bank = "the/DET/2/det Bank/PROPN/0/root/NER=B-ORG of/ADP/4/case/NER=I-ORG Japan/PROPN/2/nmod/NER=I-ORG"
    containers = {node.id: node.contains for node in mapped("hdag", bank).nodes if node.contains}
    assert containers == {"entity1": ("1", "2", "3"), "chunk0": ("0", "entity1")}


def test_tokens_take_the_attributes_asked_for():
    kinds = {"word": 1, "pos": 0.5, "relation": 0.4, "shape": 0.3, "entity": 0.2, "lemma": 0}
    tokens = mapped({"type": "tokens", "attributes": kinds}, MAYOR).attributes()
    assert tokens[2] == {
        "word:york": 1,
        "pos:PROPN": 0.5,
        "relation:compound": 0.4,
        "shape:title": 0.3,
        "entity:LOC": 0.2,
    }
    assert tokens[4] == {"word:spoke": 1, "pos:VERB": 0.5, "relation:root": 0.4}


@pytest.mark.parametrize(
    ("mapping", "expected"),
    [
        ("grct", "(root (nsubj (amod (ADJ old::j)) (NOUN dogs::n)) (VERB eat::v) (obj (NOUN meat::n)))"),
        (
            "lct",
            "(eat::v (dogs::n (old::j (ADJ) (amod)) (NOUN) (nsubj)) (meat::n (NOUN) (obj)) (VERB) (root))",
        ),
        ("loct", "(eat::v (dogs::n old::j) (meat::n))"),
        ({"type": "loct", "label": "word", "punctuation": True}, "(eat (dogs old) (meat) (-RRB-))"),
    ],
)
def test_trees(mapping, expected):
    sentence = "Old/ADJ/2/amod dogs/NOUN/3/nsubj eat/VERB/0/root meat/NOUN/3/obj )/PUNCT/3/punct"
    assert mapped(mapping, sentence).tree == expected


def test_nodes_lead_back_to_their_words():
    words = covered(mapped("hdag", MAYOR))
    assert (words["2"], words["entity1"], words["chunk0"]) == ("York", "New York", "The New York mayor")
    assert "start" not in words
    tree = mapped("grct", MAYOR, SHE)
    words = covered(tree)
    assert tree.labels[0] == "ROOT" and "0" not in words
    assert [words[str(leaf)] for leaf in tree.leaves()] == [
        "The",
        "New",
        "York",
        "mayor",
        "spoke",
        "She",
        "left",
    ]
    assert covered(parse_input("İyi  ki, नमस्ते")) == {"0": "İyi", "1": "ki", "2": ",", "3": "नमस्ते"}
    assert anchors_of(parse_input({"tokens": ["a"]})) is None


@st.composite
def parsed_inputs(draw):
    """Any forest, crossing arcs included, with entities and links that respect nothing."""
    sentences, places = [], []
    for sentence in range(1, draw(st.integers(1, 3)) + 1):
        order = draw(st.permutations(range(1, draw(st.integers(1, 8)) + 1)))
        heads = {word: draw(st.sampled_from([0, *order[:at]])) for at, word in enumerate(order)}
        words = []
        for word in sorted(order):
            pos = draw(st.sampled_from(["NOUN", "ADJ", "_"]))
            relation = draw(st.sampled_from(["amod", "compound", "punct", "case", "obj", "_"]))
            entity = draw(st.sampled_from(["O", "B-X", "I-X", "I-X"]))
            words.append(f"w{sentence}{word}/{pos}/{heads[word]}/{relation}/NER={entity}")
            places.append([sentence, word])
        sentences.append(" ".join(words))
    link = st.fixed_dictionaries({"source": st.sampled_from(places), "target": st.sampled_from(places)})
    return parse_input({"conllu": conllu(*sentences), "links": draw(st.lists(link, max_size=4))}), len(places)


@given(parsed_inputs())
def test_every_parse_gives_a_valid_graph_and_a_whole_tree(case):
    structure, count = case
    for mapping in [
        *({"type": "hdag", "edges": kind} for kind in ("order", "dependencies", "both")),
        *({"type": "dependency-dag", "direction": way} for way in ("rightward", "down", "up")),
    ]:
        (graph,) = MAPPINGS.build(mapping).apply([structure])
        assert Graph.model_validate(graph.to_json()).digest == graph.digest
        assert sum(node.id.isdigit() for node in graph.nodes) == count
        members = [member for node in graph.nodes for member in node.contains]
        assert len(members) == len(set(members))
    for shape in ("grct", "lct", "loct"):
        (tree,) = MAPPINGS.build({"type": shape, "label": "word", "punctuation": True}).apply([structure])
        words = covered(tree)
        found = [(label, words[str(node)]) for node, label in enumerate(tree.labels) if label[0] == "w"]
        assert len(found) == count and all(label == word for label, word in found)


def test_a_deep_parse_does_not_recurse():
    chain = " ".join(f"w/NOUN/{word}/compound" for word in range(3000))
    assert len(mapped("loct", chain).labels) == 3000
    assert len(mapped({"type": "hdag", "edges": "both"}, chain).nodes) == 3002


def test_another_shape_is_named():
    with pytest.raises(InputError, match=r"/rows/1: the grct mapping reads text and CoNLL-U, .* 'tree'"):
        kernel_from_spec({"type": "hdag", "map": "grct"}).gram([{"conllu": ""}, {"tree": "(a b)"}])


TEXTS = ["the dog bit the man", "the cat slept", "a dog slept", "the man fed a cat"]
TFIDF = {"type": "hdag", "max_size": 1, "map": "tfidf"}


def test_tfidf_is_scikit_learns():
    vectors = TfidfVectorizer(token_pattern=r"\w+").fit_transform(TEXTS)
    np.testing.assert_allclose(
        kernel_from_spec(TFIDF).fit(TEXTS).gram(TEXTS), (vectors @ vectors.T).toarray()
    )


def test_tfidf_is_learned_in_training_and_stored(tmp_path):
    model = train(TEXTS, ["a", "b", "b", "a"], TFIDF)
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    (mapping,) = loaded.kernel.map
    assert mapping.weights["the"] < mapping.weights["dog"] < mapping.weights["bit"] < mapping.unseen
    np.testing.assert_allclose(loaded.scores(["a new dog"]), model.scores(["a new dog"]))


def test_tfidf_changes_nothing_but_attribute_weights():
    tfidf = MAPPINGS.build({"type": "tfidf", "weights": {"a": 2}, "unseen": 3})
    box = {"id": "c", "weight": 0.5, "skip": 0.1, "contains": ["x"], "contains_weight": 0.2}

    def graph(a, b):
        nodes = [{"id": "x", "attributes": {"a": a, "b": b}}, box, {"id": "y"}]
        return {"nodes": nodes, "edges": [{"source": "c", "target": "y", "weight": 0.3}]}

    inputs = parse_inputs([graph(0.5, 1), {"vector": {"a": -1}}])
    assert tfidf.apply(inputs) == parse_inputs([graph(1, 3), {"vector": {"a": -2}}])
    assert covered(tfidf.apply([mapped("hdag", MAYOR)])[0]) == covered(mapped("hdag", MAYOR))
    assert covered(tfidf.apply([parse_input("A b")])[0]) == {"0": "A", "1": "b"}


def test_tfidf_that_has_not_learned_says_so():
    with pytest.raises(InputError, match="tfidf learns its weights from training inputs"):
        kernel_from_spec(TFIDF)("a", "b")
