"""The tree kernels on trees that are wide, deep, many or empty, and with options that are wrong."""

from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array

from hdag_core import InputError, LimitError, Tree, kernel_from_spec
from hdag_core.engine.trees import batch as tree_batch
from hdag_core.kernels.similarities.inline import VectorSimilarity
from hdag_core.runtime import running
from tests.naive import trees as naive
from tests.support.trees import VECTORS, WORDS, comb, fan, raw

KINDS = ["st", "sst", "ptk", "dependency"]
SMOOTH = {"type": "vectors", "vectors": VECTORS}


def assert_self_kernel(kernel, tree, expected):
    assert kernel(tree, tree) == pytest.approx(expected, rel=1e-9)
    assert kernel.diag([tree, fan(2)])[0] == pytest.approx(expected, rel=1e-9)


def test_a_thousand_children():
    n, tree, decay, mu = 1000, fan(1000), 0.4, 0.4
    assert_self_kernel(raw("st"), tree, n * n * decay + decay ** (n + 1))
    assert_self_kernel(raw("sst"), tree, n * n * decay + decay * (1 + decay) ** n)
    assert_self_kernel(raw("dependency"), tree, n * n * decay * (2 + decay))

    # All children are alike, so S = Σ_p Δ^p · (the weight of all subsequences of length p)².
    leaf = mu * decay**2
    child = mu * (decay**2 + leaf)
    gaps = np.tril(decay ** np.abs(np.subtract.outer(range(n), range(n)) - 1.0), -1)
    ending, by_length = np.ones(n), []
    for length in range(1, n + 1):
        ending = ending * child**0.5 if length == 1 else gaps @ ending * child**0.5
        by_length.append(ending.sum() ** 2)
    for limit in (None, 5):
        expected = n * n * (leaf + child) + mu * (decay**2 + sum(by_length[:limit]))
        assert_self_kernel(raw("ptk", max_children=limit), tree, expected)


def test_two_thousand_levels():
    n, decay, mu = 2000, 0.4, 0.4
    chain = Tree(tree="(S " * n + "a" + ")" * n)
    heights = np.arange(1, n + 1)
    assert_self_kernel(raw("st"), chain, (decay**heights).sum())
    # Two nodes match down to where the lower one ends.
    lower, equal = np.minimum.outer(heights, heights), np.eye(n)
    depth = lower - 1 + equal
    assert_self_kernel(raw("sst"), chain, (decay * (1 - decay**depth) / (1 - decay)).sum())
    assert_self_kernel(raw("dependency"), chain, (decay * (1 - decay**depth) / (1 - decay)).sum())
    expected = (decay**2 * mu * (1 - mu ** (lower + equal)) / (1 - mu)).sum() + mu * decay**2
    assert_self_kernel(raw("ptk"), chain, expected)


@pytest.mark.parametrize("max_children", [None, 2])
def test_nodes_on_both_sides_of_the_width_where_the_method_changes(max_children):
    random = np.random.default_rng(0)
    wide = [Tree(tree=f"(S {' '.join(random.choice(list('abcd'), width))})") for width in (31, 32, 33, 80)]
    narrow = [Tree(tree="(S a b a)"), Tree(tree="(S (S c) d)")]
    kernel = raw("ptk", max_children=max_children)
    expected = [[naive.ptk(a, b, max_children=max_children) for b in narrow] for a in wide[:3]]
    np.testing.assert_allclose(kernel.gram(wide, narrow)[:3], expected)
    np.testing.assert_allclose(kernel.gram(narrow, wide), kernel.gram(wide, narrow).T)
    np.testing.assert_allclose(kernel.gram(wide, wide).diagonal(), kernel.diag(wide))


@pytest.mark.parametrize("kind", [*KINDS, "sst+", "ptk+"])
def test_many_trees_in_tiles_threads_and_pieces(kind, monkeypatch):
    monkeypatch.setattr(tree_batch, "COSINE_CELLS", 50)
    monkeypatch.setattr(tree_batch, "OWN_WORDS", 9)
    random, inputs = np.random.default_rng(1), []
    for size in random.integers(1, 12, 300):
        parents = [-1, *(random.integers(0, node) for node in range(1, size))]
        labels = [str(random.choice(list("ab") if node in parents else WORDS)) for node in range(size)]
        inputs.append(Tree.from_parents(labels, parents))
    kernel, pair = raw(kind.rstrip("+")), getattr(naive, kind.rstrip("+"))
    if kind.endswith("+"):
        kernel, pair = (
            raw(kind[:-1], similarity=SMOOTH),
            partial(pair, sigma=naive.cosine_similarity(VECTORS)),
        )
    gram = kernel.gram(inputs, workers=2)
    np.testing.assert_allclose(kernel.gram(inputs, inputs, workers=1), gram, atol=1e-12)
    np.testing.assert_allclose(kernel.diag(inputs), gram.diagonal(), atol=1e-12)
    for row, column in random.integers(0, 300, (200, 2)):
        assert gram[row, column] == pytest.approx(pair(inputs[row], inputs[column]))


@pytest.mark.parametrize("spec", [*KINDS, {"type": "ptk", "similarity": SMOOTH}])
def test_empty_trees_and_lists(spec):
    kernel, empty = kernel_from_spec(spec), Tree(tree="")
    assert kernel.gram([empty, empty]).tolist() == [[0, 0], [0, 0]]
    assert kernel(empty, fan(2)) == kernel(fan(2), empty) == 0
    assert kernel.gram([]).shape == (0, 0)
    assert kernel.diag([]).shape == (0,)
    assert not kernel.read([empty]).scorer(np.ones((1, 1)))(kernel.read([fan(2)])).any()


def test_overflow_is_an_error():
    for compute in (lambda k: k(fan(2000), fan(2000)), lambda k: k.diag([fan(2000)])):
        with pytest.raises(LimitError, match="overflows"):
            compute(raw("sst", decay=1))


def test_the_cost_is_announced_before_the_work():
    def refuse(cost):
        if cost.seconds > 1 or cost.memory > 1e9:
            raise LimitError("too much")

    with running(admit=refuse):
        assert raw("ptk")(comb(50), comb(50)) > 0
        for tree in (comb(50_000), fan(50_000)):
            with pytest.raises(LimitError, match="too much"):
                kernel_from_spec("ptk")(tree, tree)
            with pytest.raises(LimitError, match="too much"):
                raw("ptk")(tree, tree)


def between_words(similarity, words="abc"):
    return raw("sst", decay=1, similarity=similarity).gram([{"tree": f"(N {word})"} for word in words])


def test_a_valid_matrix_is_used_as_it_is():
    spec = {"type": "matrix", "labels": ["a", "b", "c"], "matrix": [[4, 1, 0], [1, 1, 0], [0, 0, 0]]}
    expected = [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]]
    np.testing.assert_allclose(between_words(spec), expected, atol=1e-14)
    np.testing.assert_allclose(between_words({**spec, "threshold": 0.5}), expected, atol=1e-14)
    np.testing.assert_allclose(between_words({**spec, "threshold": 0.51}), np.eye(3), atol=1e-14)
    assert raw("sst", similarity=spec).similarity.notes() == []


@pytest.mark.parametrize(
    "rows", [[[1, 0.9, 0], [0.9, 1, 0.9], [0, 0.9, 1]], [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]]]
)
def test_another_matrix_is_repaired_and_says_so(rows):
    spec, squared = {"type": "matrix", "labels": ["a", "b", "c"], "matrix": rows}, np.array(rows).T @ rows
    lengths = np.sqrt(squared.diagonal())
    np.testing.assert_allclose(between_words(spec), squared / np.outer(lengths, lengths))
    assert "MᵀM" in raw("sst", similarity=spec).similarity.notes()[0]


def test_sparse_and_huge_vectors_give_the_same_cosines():
    class Sparse(VectorSimilarity):
        def embed(self, labels):
            return csr_array(super().embed(labels))

    expected = between_words(SMOOTH, WORDS)
    huge = {word: [1e300 * number for number in vector] for word, vector in VECTORS.items()}
    np.testing.assert_allclose(between_words(Sparse(vectors=VECTORS), WORDS), expected)
    np.testing.assert_allclose(between_words({"type": "vectors", "vectors": huge}, WORDS), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decay": 0}, "/decay: .*greater than 0"),
        ({"max_children": 0}, "/max_children"),
        ({"similarity": "vector"}, "did you mean 'vectors'"),
        (
            {"similarity": {"type": "vectors", "vectors": {"a": [1], "b": [1, 2]}}},
            "/similarity/vectors/b: .*2 n",
        ),
        ({"similarity": {"type": "matrix", "labels": ["a"], "matrix": []}}, "0 rows for 1 labels"),
        ({"similarity": {"type": "matrix", "labels": ["a"], "matrix": [[1, 2]]}}, "/similarity/matrix/0"),
        ({"similarity": {"type": "matrix", "labels": ["a", "a"], "matrix": []}}, "'a' is listed 2 times"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        raw("ptk", **options)


@pytest.mark.parametrize("spec", [*KINDS, "sequence", "bag", {"type": "bag", "map": "tree-words"}])
def test_a_wrong_shape_is_named(spec):
    with pytest.raises(InputError, match=r"/rows/0: .* reads .*'vector'"):
        kernel_from_spec(spec).gram([{"vector": [1]}])
