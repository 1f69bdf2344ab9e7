"""Bracket notation, as `Tree` and the engine each read it."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as some

from hdag_core import InputError, Tree, kernel_from_spec
from hdag_core.engine.trees.forest import Forest
from hdag_core.structures.inputs import parse_input
from hdag_core.structures.tree import _parse, empty_labels_allowed
from tests.support.trees import comb, trees


@pytest.mark.parametrize(
    "text",
    ["(S (A a) (B b))", "(S(A(a))(B(b)))", "( (S (A a) (B b)) )", " ( S\r\n\t(A  a)\n(B (b) ) )\n"],
)
def test_ways_to_write_one_tree(text):
    tree = Tree(tree=text)
    assert (tree.labels, tree.parents) == (["S", "A", "a", "B", "b"], [-1, 0, 1, 0, 3])
    assert kernel_from_spec("ptk")(tree, {"tree": "(S (A a) (B b))"}) == pytest.approx(1)


def test_labels_are_compared_after_nfc():
    assert kernel_from_spec("sst")({"tree": "(N caf\u00e9)"}, {"tree": "(N cafe\u0301)"}) == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (NP (D a) (N cat (V sat)))", "line 1, column 14: this bracket is probably never closed"),
        ("(S (A a)\n (B b", "line 2, column 2: this bracket is never closed"),
        ("(S (A a)))", "line 1, column 10: this bracket closes nothing"),
        ("(A a) (B b)", "line 1, column 7: text follows the end"),
        ("S (A a)", "line 1, column 1: a tree starts with a bracket"),
    ],
)
def test_a_fault_is_located(text, message):
    with pytest.raises(InputError, match=f"/tree: {message}"):
        parse_input({"tree": text})


pieces = some.sampled_from(["(", "(", ")", ")", " ", "\n", "a", "é", "\u00a0", "\0", "longer-than-8"])
bodies = some.lists(pieces, max_size=12).map("".join)


@settings(max_examples=400)
@given(bodies | bodies.map("({})".format) | bodies.map("(({}))".format))
@example("(" + "()a" * 100 + ")")
@example("( () )")
def test_the_quick_check_and_the_engine_agree_with_the_parser(text):
    try:
        labels, parents = _parse(text)
    except InputError:
        with pytest.raises(InputError):
            parse_input({"tree": text})
        return
    if "" in labels:
        with pytest.raises(InputError, match="has no label"):
            parse_input({"tree": text})
    else:
        parse_input({"tree": text})
    with empty_labels_allowed():  # as they are in stored models
        forest = Forest([Tree(tree=text).tree] * 2)
    assert [forest.names[name] for name in forest.name_of] == labels * 2
    assert forest.parents.tolist() == parents + [p + len(parents) if p >= 0 else p for p in parents]


@given(trees(["a", "b"], ["a", ""]))
def test_a_tree_is_written_and_read_again(tree):
    assert Tree.from_parents(tree.labels, tree.parents) == tree


def test_brackets_and_spaces_in_a_label_are_replaced():
    assert Tree.from_parents(["N", "f(x) y"], [-1, 0]).labels == ["N", "f-LRB-x-RRB-\u00a0y"]


def test_depth_is_no_limit():
    tree = comb(5000)
    assert Tree.from_parents(tree.labels, tree.parents).parents == tree.parents
