"""The explanations of the tree kernels, against a listing of every match."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from hdag_core import Tree
from hdag_core.explaining.fragments import Fragments, has_fragments
from hdag_core.explaining.substructures import Wanted
from hdag_core.kernels.naming.fragments import SubtreeShapes
from tests.naive.fragments import shared_fragments
from tests.naive.trees import cosine_similarity
from tests.support.trees import VECTORS, WORDS, comb, decays, fan, raw, similarities, trees

ONE, ALL = np.ones(1), 100_000
CAT = Tree(tree="(VP (V brought) (NP (D a) (N cat)))")
DOG = Tree(tree="(VP (V brought) (NP (D a) (N dog)))")
OPTIONS = {
    "st": {},
    "sst": {"leaves": some.booleans(), "null_label": some.sampled_from([None, "a", "dog"])},
    "ptk": {
        "leaf_weight": some.sampled_from([1.0, 0.2, 3.0]),
        "max_children": some.sampled_from([None, 1, 2]),
    },
    "dependency": {"max_size": some.sampled_from([None, 2, 3])},
}


@pytest.mark.parametrize("kind", [*OPTIONS, "sst+", "ptk+"])
@settings(max_examples=80)
@given(data=some.data())
def test_every_fragment_is_listed_with_its_exact_part_and_nodes(kind, data):
    kind, smooth = kind.rstrip("+"), kind.endswith("+")
    options = data.draw(some.fixed_dictionaries({"decay": decays, **OPTIONS[kind]}))
    spec, sigma, labels = dict(options), None, ("ab", "ab")
    if smooth:
        similarity = data.draw(similarities)
        spec["similarity"] = {"type": "vectors", "vectors": VECTORS, **similarity}
        sigma, labels = cosine_similarity(VECTORS, **similarity), (["a", "dog"], WORDS)
    kernel, a = raw(kind, **spec), data.draw(trees(*labels, most=8))
    b, c = data.draw(some.just(a) | trees(*labels, most=8)), data.draw(trees(*labels, most=8))

    expected = shared_fragments(kind, a, b, sigma=sigma, **options)
    found = Fragments(kernel, [b]).shared(a, ONE, Wanted(ALL))
    assert sorted(item.feature for item in found) == sorted(expected)
    for item in found:
        contribution, mine, theirs = expected[item.feature]
        assert item.contribution == pytest.approx(contribution, rel=1e-9)
        assert (set(map(int, item.nodes)), set(map(int, item.other_nodes))) == (mine, theirs)
    assert sum(item.contribution for item in found) == pytest.approx(kernel(a, b), rel=1e-9)

    signed = Counter({text: 2 * part for text, (part, *_) in expected.items()})
    signed.subtract(
        {text: 3.1 * v[0] for text, v in shared_fragments(kind, a, c, sigma=sigma, **options).items()}
    )
    parts = sorted(signed.values())
    wanted = [part for part in parts[:2] if part < 0] + [part for part in parts[-2:] if part > 0]
    best = Fragments(kernel, [b, c]).shared(a, np.array([2, -3.1]), Wanted(2))
    assert sorted(item.contribution for item in best) == pytest.approx(wanted)
    assert all(item.contribution == pytest.approx(signed[item.feature]) for item in best)
    assert best == sorted(best, key=lambda item: -abs(item.contribution))


def test_fragments_read_as_brackets():
    found = Fragments(raw("sst", decay=1), [DOG]).shared(CAT, ONE, Wanted(ALL))
    assert len(found) == 10
    assert {item.feature: item.nodes for item in found}["(NP (D a) (N))"] == ["3", "4", "5", "6"]
    odd = Tree(tree='(, ")')
    assert Fragments(raw("st"), [odd]).shared(odd, ONE, Wanted(1))[0].feature == '("," "\\"")'


@pytest.mark.parametrize("kind", OPTIONS)
def test_the_strongest_fragments_are_the_heaviest_weights(kind):
    kernel = raw(kind)
    # Of a tree with itself, a fragment's part is the square of its weighted count.
    weights = Counter()
    for tree, coefficient in ((CAT, 2.0), (DOG, -1.5)):
        for text, (part, *_) in shared_fragments(kind, tree, tree, decay=0.4).items():
            weights[text] += coefficient * part**0.5
    found = Fragments(kernel, [CAT, DOG]).strongest(np.array([2.0, -1.5]), Wanted(4))
    assert [weight for _, weight in found] == pytest.approx([weight for _, weight in weights.most_common(4)])
    assert all(weight == pytest.approx(weights[text]) for text, weight in found)
    assert Fragments(kernel, [CAT, DOG]).strongest(-np.ones(2), Wanted(4)) == []


def test_subtree_features_name_every_key():
    kernel, tree = raw("st"), Tree(tree="(S (A a) (B b) (A a))")
    named = SubtreeShapes(kernel.matching([tree])).described()
    assert set(named) == set(kernel.encode([tree]).features().keys.tolist())
    assert ("(A a)", ["1", "2", "5", "6"]) in named.values()
    assert has_fragments(kernel)
    assert not has_fragments(raw("bag"))


@pytest.mark.parametrize("kind", OPTIONS)
@pytest.mark.parametrize("tree", [fan(1000), comb(2000)], ids=["wide", "deep"])
def test_the_search_ends_on_huge_trees(kind, tree):
    kernel = raw(kind, decay=0.2)
    found = Fragments(kernel, [tree]).shared(tree, ONE, Wanted(5))
    assert 0 < sum(item.contribution for item in found) <= kernel(tree, tree) * (1 + 1e-9)
