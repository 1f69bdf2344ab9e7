"""Mappings and kernels for a question and its answer."""

import numpy as np
import pytest

from hdag_core import InputError, Model, kernel_from_spec, train
from hdag_core.mappings.base import MAPPINGS
from hdag_core.structures.inputs import parse_input
from tests.support.language import needs_english  # noqa: F401


def conllu(*words):
    """Each word is `form lemma UPOS XPOS head relation`, and perhaps an entity tag."""
    lines = []
    for number, word in enumerate(words, 1):
        form, lemma, upos, xpos, head, relation, *entity = word.split()
        misc = f"NER={entity[0]}" if entity else "_"
        lines.append("\t".join([str(number), form, lemma, upos, xpos, "_", head, relation, "_", misc]))
    return {"conllu": "\n".join(lines)}


QUESTION = conllu(
    "Who who PRON WP 2 nsubj",
    "wrote write VERB VBD 0 root",
    "the the DET DT 4 det",
    "play play NOUN NN 2 obj",
    "? ? PUNCT . 2 punct",
)
ANSWER = conllu(
    "The the DET DT 2 det",
    "plays play NOUN NNS 4 nsubj:pass",
    "were be AUX VBD 4 aux:pass",
    "written write VERB VBN 0 root",
    "by by ADP IN 6 case",
    "Ibsen Ibsen PROPN NNP 4 obl:agent B-PERSON",
    "in in ADP IN 8 case",
    "Rome Rome PROPN NNP 4 obl B-GPE",
)


def pair(question=QUESTION, answer=ANSWER, **others):
    return {"views": {"question": question, "answer": answer, **others}}


def mapped(spec, document):
    return MAPPINGS.build(spec).apply([parse_input(document)])[0]


def shared(document, **options):
    return mapped({"type": "shared", **options}, document).views


def test_chunks():
    assert mapped("chunks", QUESTION).tree == "(S (NP (WP who)) (VP (VBD write)) (NP (DT the) (NN play)))"


def test_roles_from_dependencies_undo_the_passive():
    assert mapped("dependency-pas", QUESTION).tree == "(ROOT (PAS (A0 who) (rel write) (A1 play)))"
    assert mapped("dependency-pas", ANSWER).tree == "(ROOT (PAS (A1 play) (rel write) (A0 ibsen) (AM rome)))"


def test_slots_are_filled_up_or_cut_off():
    four, two = (mapped({"type": "dependency-pas", "slots": slots}, QUESTION).tree for slots in (4, 2))
    assert four == "(ROOT (PAS (SLOT (A0 who)) (SLOT (rel write)) (SLOT (A1 play)) (SLOT null)))"
    assert two == "(ROOT (PAS (SLOT (A0 who)) (SLOT (rel write))))"


def test_roles_from_the_real_parser(english):
    tree = mapped("dependency-pas", "In Rome, the play was written by Ibsen.").tree
    assert tree == "(ROOT (PAS (AM rome) (A1 play) (rel write) (A0 ibsen)))"


def test_shared_content_words_and_their_chunks_are_marked():
    views = shared(pair(note="kept"))
    assert views["question"].tree == (
        "(S (NP (WP who)) (REL-VP (REL-VBD write)) (REL-NP (DT the) (REL-NN play)))"
    )
    assert views["answer"].tree == (
        "(S (REL-NP (DT the) (REL-NNS play)) (REL-VP (VBD be) (REL-VBN write))"
        " (PP (IN by)) (NP (NNP ibsen)) (PP (IN in)) (NP (NNP rome)))"
    )
    assert views["note"].text == "kept"


def test_focus_marks_only_entities_of_the_kind_asked_for():
    views = shared(pair(), each="dependency-pas", focus=True)
    assert views["question"].tree == "(ROOT (PAS (FOCUS-A0 who) (REL-rel write) (REL-A1 play)))"
    assert views["answer"].tree == "(ROOT (PAS (REL-A1 play) (REL-rel write) (FOCUS-A0 ibsen) (AM rome)))"
    where = {"conllu": QUESTION["conllu"].replace("Who\twho", "Where\twhere")}
    assert (
        "(A0 ibsen) (FOCUS-AM rome)" in shared(pair(where), each="dependency-pas", focus=True)["answer"].tree
    )


def test_tokens_and_graphs_get_an_attribute():
    tokens = shared(pair(), each="tokens")["question"].attributes()
    assert ["REL" in token for token in tokens] == [False, True, False, True, False]
    graph = shared(pair(), each="hdag")["question"]
    assert {node.id for node in graph.nodes if "REL" in node.attributes} == {"1", "3", "chunk2"}
    assert graph.edges == mapped("hdag", QUESTION).edges


def test_supplied_trees_lists_and_tokens_are_marked_as_they_are():
    forest = [{"tree": "(S (NP (DT The) (NN Dog)) (VP (VBZ barks)))"}, {"tree": "(PAS (rel sleep))"}]
    tokens = {"tokens": [["the", "DT"], "dogs", "sleep", "well"]}
    views = shared({"views": {"a": forest, "b": tokens}}, between=["a", "b"])
    assert [tree.tree for tree in views["a"]] == [
        "(S (REL-NP (DT The) (REL-NN Dog)) (VP (VBZ barks)))",
        "(PAS (REL-rel sleep))",
    ]
    assert ["REL" in token for token in views["b"].attributes()] == [False, True, True, False]


def test_each_pair_of_a_batch_gets_its_own_marks():
    question = parse_input(QUESTION)
    pairs = [parse_input(pair(question, answer)) for answer in (ANSWER, {"tokens": []}, {"tokens": ["play"]})]
    marked = MAPPINGS.build("shared").apply(pairs)
    assert [views.views["question"].tree.count("REL") for views in marked] == [4, 0, 2]


def test_pair_similarity_is_the_product_of_the_similarities_within_the_pairs():
    texts = [(f"a b {n % 7}", f"a {n % 5} c {n % 3}") for n in range(300)]
    within = np.array([kernel_from_spec("sequence")(*sides) for sides in texts])
    gram = kernel_from_spec({"type": "pair-similarity", "of": "sequence"}).gram([pair(*t) for t in texts])
    assert len(set(within.round(9))) > 2
    np.testing.assert_allclose(gram, np.outer(within, within))


def test_pair_similarity_fits_its_kernel_on_the_distinct_texts():
    of = kernel_from_spec({"type": "bag", "map": "tfidf"})
    fitted = kernel_from_spec({"type": "pair-similarity", "of": of}).fit([pair("a b", "a"), pair("a b", "c")])
    assert fitted.of == of.fit(["a b", "a", "c"])


@pytest.mark.parametrize(
    "spec", [{"type": "pair-similarity", "of": "bag"}, {"type": "sum", "map": "shared", "terms": ["bag"]}]
)
@pytest.mark.parametrize(
    ("bad", "says"),
    [
        ({"views": {"question": {"tokens": []}}}, "there is no view 'answer'; this input has: 'question'"),
        ({"tokens": []}, "reads the views 'question' and 'answer'"),
        (pair({"tokens": []}, {"vector": [1]}), "shape 'vector'"),
    ],
)
def test_a_fault_is_named_with_its_example(spec, bad, says):
    good = pair({"tokens": ["a"]}, {"tokens": ["b"]})
    with pytest.raises(InputError, match=says) as caught:
        kernel_from_spec(spec).gram([good] * 300 + [bad])
    assert caught.value.location == ("rows", 300)


def test_each_must_analyse_text():
    with pytest.raises(InputError, match="/map/each: the paf mapping does not analyse text"):
        kernel_from_spec({"type": "sst", "map": {"type": "shared", "each": "paf"}})


@pytest.mark.parametrize("task", ["classification", "ranking"])
def test_the_preset_learns_to_rank_answers_about_new_things(english, task, tmp_path):
    facts = [("Ibsen", "wrote", "play"), ("Monet", "painted", "pond"), ("Bell", "invented", "telephone")]
    inputs, labels, groups = [], [], []
    for name, verb, thing in facts:
        for answer, label in [
            (f"John {name} {verb} the {thing}.", 1),
            (f"Everyone likes the {thing}.", 0),
            (f"John {name} ate the soup.", 0),
        ]:
            inputs.append(pair(f"Who {verb} the {thing}?", answer))
            labels.append(label)
            groups.append(name)
    train(inputs, labels, "answers", task=task, groups=groups).save(tmp_path / "model")
    candidates = ["The tower is tall.", "It rained all day.", "Gustave Eiffel built the tower."]
    assert Model.load(tmp_path / "model").rank("Who built the tower?", candidates)[0].index == 2
