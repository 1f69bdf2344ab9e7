"""The proposition input and its mappings."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdag_core import InputError, Tree, kernel_from_spec
from hdag_core.mappings.base import MAPPINGS
from hdag_core.roles.candidates import candidate_spans
from hdag_core.structures.inputs import parse_input, parse_inputs
from hdag_core.structures.proposition import Proposition
from tests.naive import tailoring

PAUL = "(S (N Paul) (VP (V delivers) (NP (D a) (N talk)) (PP (IN in) (NP (JJ formal) (N style)))))"
ROLES = [[0, 1, "A0"], [2, 4, "A1"], [4, 7, "AM"]]


def paul(**changes):
    return {"proposition": {"tree": PAUL, "predicate": 1, "arguments": ROLES, "target": 1} | changes}


def mapped(spec, document):
    return MAPPINGS.build(spec).apply([parse_input(document)])[0]


def features(tree, predicate, span, **options):
    vector = mapped({"type": "role-features", **options}, Proposition.of(tree, predicate, [span], 0)).vector
    assert set(vector.values()) == {1}
    return dict(name.split("=", 1) for name in vector)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("paf", "(VP (V delivers) (NP (D a) (N talk)))"),
        ({"type": "paf", "mark": "node"}, "(VP (V delivers) (NP-B (D a) (N talk)))"),
        ({"type": "paf", "mark": "subtree"}, "(VP (V delivers) (NP-B (D-B a) (N-B talk)))"),
        ({"type": "paf", "mark": "roles"}, "(VP (V delivers) (NP-A1 (D a) (N talk)))"),
        ("scf", "(S (N) (VP (V delivers) (NP) (PP)))"),
        ({"type": "scf", "mark": "node"}, "(S (N) (VP (V delivers) (NP-B) (PP)))"),
        ({"type": "scf", "mark": "roles"}, "(S (N-A0) (VP (V delivers) (NP-A1) (PP-AM)))"),
        ("mst", PAUL),
        ({"type": "mst", "mark": "node"}, PAUL.replace("(NP (D", "(NP-B (D")),
        ({"type": "mst", "mark": "subtree"}, PAUL.replace("(NP (D a) (N", "(NP-B (D-B a) (N-B")),
        ("pas", "(PAS (A0 Paul) (rel delivers) (A1 talk) (AM in))"),
        (
            {"type": "pas", "slots": 6},
            "(PAS (SLOT (A0 Paul)) (SLOT (rel delivers)) (SLOT (A1 talk)) (SLOT (AM in))"
            " (SLOT null) (SLOT null))",
        ),
    ],
)
def test_each_mapping_of_the_running_example(spec, expected):
    assert mapped(spec, paul()).tree == expected
    assert mapped(spec, paul(arguments=ROLES[::-1])).tree == expected


def test_paf_leaves_out_what_lies_between():
    assert mapped("paf", paul(target=0)).tree == "(S (N Paul) (VP (V delivers)))"
    assert mapped("paf", paul(target=2)).tree == "(VP (V delivers) (PP (IN in) (NP (JJ formal) (N style))))"


def test_a_predicate_without_arguments_maps_to_itself():
    assert mapped("mst", paul(arguments=[], target=None)).tree == "(V delivers)"


@st.composite
def propositions(draw):
    leaves = st.sampled_from(["(N a)", "(V b)", "(, c)"])
    phrase = st.builds(
        lambda label, parts: f"({label} {' '.join(parts)})",
        st.sampled_from(["S", "NP", "VP"]),
        st.lists(st.recursive(leaves, _phrases, max_leaves=6), min_size=2, max_size=4),
    )
    tree = draw(phrase)
    sentence = Proposition.of(tree, 0).proposition.sentence
    predicate = draw(st.integers(0, len(sentence.leaves) - 1))
    spans, taken = [], {predicate}
    for span in draw(st.permutations(sorted(sentence.node_of))):
        if len(spans) < 3 and taken.isdisjoint(range(*span)):
            spans.append(span)
            taken.update(range(*span))
    return Proposition.of(tree, predicate, spans, draw(st.integers(0, len(spans) - 1)))


def _phrases(parts):
    return st.lists(parts, min_size=1, max_size=3).map(lambda chosen: f"(XP {' '.join(chosen)})")


@given(propositions(), st.sampled_from(["paf", "scf", "mst"]), st.sampled_from([None, "node", "subtree"]))
def test_tailoring_follows_its_definition(proposition, kind, mark):
    ours = mapped({"type": kind, "mark": mark}, proposition)
    naive = Tree(tree=tailoring.tailored(proposition.to_json()["proposition"], kind, mark))
    assert (ours.labels, ours.parents) == (naive.labels, naive.parents)


@given(propositions())
def test_candidates_and_the_predicate_cover_each_token_but_punctuation_once(proposition):
    whole = proposition.proposition
    covered = [whole.predicate] + [token for span in candidate_spans(whole) for token in range(*span)]
    assert len(covered) == len(set(covered))
    assert {whole.sentence.tag(t) for t in range(len(whole.sentence.leaves)) if t not in covered} <= {","}


def test_the_standard_flat_features():
    assert features(PAUL, 1, (0, 1)) == {
        "phrase": "N",
        "predicate": "deliver",
        "head": "paul",
        "path": "V↑VP↑S↓N",
        "position": "before",
        "voice": "active",
    }


def test_the_extended_flat_features():
    extended = features(PAUL, 1, (4, 7), extended=True)
    assert dict(extended.items() - features(PAUL, 1, (4, 7)).items()) == {
        "predicate-tag": "V",
        "frame": "V NP PP",
        "head-tag": "IN",
        "content": "styl",
        "content-tag": "N",
        "first": "in",
        "last": "style",
        "left": "NP",
        "right": "",
    }


@pytest.mark.parametrize(
    ("phrase", "head"),
    [
        ("(NP-SBJ-1 (DT the) (JJ old) (NN dog) (, ,))", "dog"),
        ("(NP (NP (DT a) (NN cup)) (PP (IN of) (NP (NN tea))))", "cup"),
        ("(NP (NP (NNP Ann) (POS 's)) (NN cat))", "cat"),
        ("(PP (RB just) (IN before) (NP (NN noon)))", "before"),
        ("(S (NP (PRP it)) (VP (VBD rained) (ADVP (RB hard))))", "rained"),
        ("(SBAR (IN because) (S (NP (PRP it)) (VP (VBD rained))))", "because"),
        ("(ADJP (RB very) (JJ proud) (PP (IN of) (NP (PRP it))))", "proud"),
        ("(UNKNOWN (X one) (X two) (. .))", "two"),
    ],
)
def test_head_words(phrase, head):
    tree = f"(VP (VB see) {phrase})"
    assert features(tree, 0, (1, len(Tree(tree=tree).leaves())))["head"] == head


@pytest.mark.parametrize(
    ("verbs", "predicate", "voice"),
    [
        ("(VP (VBD was) (VP (VBN seen)))", 2, "passive"),
        ("(VP (VBZ has) (VP (VBN seen)))", 2, "active"),
        ("(VP (VBZ has) (VP (VBN been) (RB often) (VP (VBN seen))))", 4, "passive"),
        ("(VP (VBP ’ve) (VP (VP (VBN come)) (CC and) (VP (VBN seen))))", 4, "active"),
        ("(VP (VBN seen))", 1, "passive"),
        ("(VP (VBD was) (VP (VBG seeing)))", 2, "active"),
    ],
)
def test_voice(verbs, predicate, voice):
    assert features(f"(S (NP (PRP it)) {verbs})", predicate, (0, 1))["voice"] == voice


@pytest.mark.parametrize(
    "forms",
    ["try tries tried trying", "stop stopped stops", "Love loves loved loving", "pass passes", "is were"],
)
def test_a_predicates_forms_are_one_feature(forms):
    assert len({features(f"(S (N it) (V {form}))", 1, (0, 1))["predicate"] for form in forms.split()}) == 1


@pytest.mark.parametrize(
    ("changes", "where", "says"),
    [
        (
            {"arguments": [[0, 1], [4, 8]]},
            "arguments/1",
            "[4, 8) lies outside the sentence, which has 7 tokens",
        ),
        ({"arguments": [[-1, 1], [2, 4]]}, "arguments/0", "outside the sentence"),
        ({"arguments": [[0, 1], [3, 3]]}, "arguments/1", "is empty"),
        ({"arguments": [[0, 1], [5, 7], [3, 5]]}, "arguments/2", "'talk in', is no constituent"),
        ({"arguments": [[4, 7], [5, 7]]}, "arguments/1", "[5, 7) overlaps [4, 7)"),
        ({"arguments": [[2, 4], [2, 4]]}, "arguments/1", "overlaps"),
        ({"arguments": [[0, 1], [1, 7]]}, "arguments/1", "overlaps the predicate"),
        ({"arguments": [[0, 1], [2]]}, "arguments/1", "[start, end] or [start, end, role]"),
        ({"arguments": [[0, 1], [2, True]]}, "arguments/1/1", "integer"),
        ({"predicate": 7}, "predicate", "the tree has 7 tokens"),
        ({"predicate": -1}, "predicate", "count its leaves from 0"),
        ({"target": 3}, "target", "there are 3 arguments"),
        ({"tree": PAUL[:-1]}, "tree", "never closed"),
        ({"roles": []}, "roles", "unknown field"),
    ],
)
def test_a_fault_is_named_with_its_example(changes, where, says):
    with pytest.raises(InputError) as caught:
        parse_inputs([paul(), paul(**changes)])
    assert str(caught.value).startswith(f"/1/proposition/{where}: ")
    assert says in caught.value.detail


@pytest.mark.parametrize(
    ("spec", "document", "says"),
    [
        ("paf", paul(target=None), "/rows/0/proposition/target: the paf mapping describes one argument"),
        ({"type": "mst", "mark": "node"}, paul(target=None), "has no target"),
        ("pas", paul(arguments=[[0, 1, "A0"], [2, 4]]), "/arguments/1: the pas mapping needs the role"),
        ({"type": "pas", "slots": 3}, paul(), "need 4 slots"),
        ("scf", {"tree": PAUL}, "the scf mapping reads propositions"),
    ],
)
def test_a_mapping_says_what_it_lacks(spec, document, says):
    with pytest.raises(InputError, match=says):
        kernel_from_spec({"type": "hdag", "map": spec}).gram([document])


def test_the_json_form_comes_back_and_one_sentence_is_parsed_once():
    document = paul(arguments=[[0, 1], [2, 4, "A1"]])
    first, second = parse_inputs([document, paul()])
    assert first.to_json() == document
    assert first == parse_input(document) != second
    assert first.proposition.sentence is second.proposition.sentence


def test_depth_is_no_obstacle():
    depth = 20_000
    tree = f"(S {'(NP (D a) ' * depth}(N x){')' * depth} {'(VP ' * depth}(V y){')' * depth})"
    deep = Proposition.of(tree, depth + 1, [(0, depth + 1, "A0")], 0)
    assert mapped("pas", deep).tree == "(PAS (A0 x) (rel y))"
    assert mapped("paf", deep).labels == Tree(tree=tree).labels
