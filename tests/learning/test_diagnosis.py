import random

import pytest

from hdag_core import Model, evaluate, train
from hdag_core.runtime import noting
from tests.support.examples import sentences, vectors

LABELS = ["a", "b"] * 10


def large_tree(seed, depth=8):
    shuffler = random.Random(seed)

    def node(left):
        return f"({shuffler.choice('AB')} {node(left - 1)} {node(left - 1)})" if left else f"(W {seed})"

    return {"tree": node(depth)}


@pytest.mark.parametrize("method", ["matrix", "nystrom"])
def test_a_matrix_near_the_identity_names_the_option_to_change(method, tmp_path):
    with noting() as notes:
        model = train(list(map(large_tree, range(20))), LABELS, {"type": "sst", "decay": 1}, method=method)
    assert (
        len(notes) == 1 and "nearly the identity" in notes[0] and "lower `decay` of sst (now 1)" in notes[0]
    )
    model.save(tmp_path / "model")
    assert list(Model.load(tmp_path / "model").notes) == notes


def test_a_nearly_constant_matrix_is_said_once_in_cross_validation():
    with noting() as notes:
        evaluate(vectors([[n] for n in range(20)]), LABELS, {"type": "rbf", "gamma": 1e-9}, folds=2)
    assert len(notes) == 1 and "nearly constant" in notes[0] and "raise `gamma` of rbf" in notes[0]


def test_an_ordinary_matrix_gets_no_note():
    with noting() as notes:
        train(*sentences(60))
    assert notes == []
