"""Random small trees, over so few labels that they share much."""

from hypothesis import strategies as some

from hdag_core import Tree, kernel_from_spec

WORDS = ["cat::n", "dog", "dog::n", "run::v", "cat::v", "nothing", "unknown::n"]
VECTORS = {
    "cat::n": [1.0, 0.5, 0.0],
    "cat": [0.3, 0.1, 2.0],
    "dog": [2.0, 0.4, 0.3],
    "run::v": [-1.0, 0.7, 0.5],
    "nothing": [0.0, 0.0, 0.0],
}

decays = some.sampled_from([0.4, 0.75, 1.0])
similarities = some.fixed_dictionaries(
    {"threshold": some.sampled_from([None, 0.3]), "same_tag": some.booleans()}
)


@some.composite
def trees(draw, inner="ab", leaves="ab", most=10):
    parents = [
        draw(some.integers(0, node - 1)) if node else -1 for node in range(draw(some.integers(0, most)))
    ]
    labels = [draw(some.sampled_from(inner if node in parents else leaves)) for node in range(len(parents))]
    return Tree.from_parents(labels, parents)


def fan(width):
    return Tree(tree="(S " + "(A a)" * width + ")")


def comb(depth):
    return Tree(tree="(S (A a) " * depth + ")" * depth)


def raw(kind, **options):
    return kernel_from_spec({"type": kind, "normalize": False, **options})
