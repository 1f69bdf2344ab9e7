"""What holds for every kernel."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hdag_core import kernel_from_spec
from hdag_core.engine import batch as batches
from hdag_core.engine import tiles
from hdag_core.engine.features.vocabulary import Vocabulary
from hdag_core.kernels.base import KERNELS as REGISTRY
from hdag_core.runtime import running
from hdag_core.structures.inputs import parse_inputs
from tests.support.kernels import KERNELS, NOT_POSITIVE_SEMI_DEFINITE, examples_for

CLOSE = {"rtol": 1e-9, "atol": 1e-12}


@pytest.fixture(params=KERNELS)
def name(request):
    return request.param


@pytest.fixture
def kernel(name):
    return kernel_from_spec(KERNELS[name])


@pytest.fixture
def inputs(name):
    return examples_for(name)


def test_the_list_has_every_built_in_type():
    built_in = {name for name, cls in REGISTRY.classes.items() if cls.__module__.startswith("hdag_core")}
    assert built_in - {"auto"} <= {kernel_from_spec(spec).type for spec in KERNELS.values()}


def test_the_matrix_equals_the_single_pairs_either_way_round(kernel, inputs):
    pairs = np.array([[kernel(a, b) for b in inputs] for a in inputs])
    assert len(np.unique(pairs.round(6))) > 2  # or the laws below would hold for no good reason
    assert_allclose(pairs, pairs.T, **CLOSE)
    assert_allclose(kernel.gram(inputs), pairs, **CLOSE)
    assert_allclose(kernel.gram(inputs[:4], inputs[2:]), pairs[:4, 2:], **CLOSE)
    assert_allclose(kernel.diag(inputs), pairs.diagonal(), **CLOSE)


def test_the_matrix_is_symmetric_and_positive_semi_definite(name, kernel):
    gram = kernel.gram(examples_for(name, 60))
    assert_array_equal(gram, gram.T)
    assert (np.linalg.eigvalsh(gram)[0] > -1e-9) == (name not in NOT_POSITIVE_SEMI_DEFINITE)


def test_the_normalised_diagonal_is_one(kernel, inputs):
    normalised = kernel_from_spec({"type": "sum", "terms": [kernel], "normalize": True})
    nonzero = kernel.diag(inputs) > 0
    assert_array_equal(normalised.gram(inputs).diagonal(), nonzero)
    assert_array_equal([normalised(x, x) for x in inputs], nonzero)


def test_tiles_and_threads_change_nothing(name, kernel, monkeypatch):
    inputs = examples_for(name, 40)
    expected = kernel.gram(inputs, workers=1)
    monkeypatch.setattr(tiles, "TILE_ROWS", 7)
    assert_allclose(kernel.gram(inputs, workers=3), expected, **CLOSE)
    assert_allclose(kernel.gram(inputs[::-1], inputs, workers=3), expected[::-1], **CLOSE)


def test_scores_features_and_neighbours_agree_with_the_matrix(kernel, inputs):
    rows, columns = kernel.read_sides(inputs[:4], inputs)
    expected = kernel.gram(inputs[:4], inputs)
    coefficients = np.random.default_rng(0).normal(size=(len(inputs), 3))
    assert_allclose(columns.scorer(coefficients)(rows), expected @ coefficients, **CLOSE)
    indexes, values = batches.nearest(rows, columns, 3)
    assert_allclose(values, -np.sort(-expected)[:, :3], **CLOSE)
    assert_allclose(np.take_along_axis(expected, indexes, 1), values, **CLOSE)
    if (listed := columns.features()) is not None:
        vectors = listed.to_sparse(Vocabulary.of(listed.keys)).toarray()
        assert_allclose(vectors[:4] @ vectors.T, expected, **CLOSE)


class DictCache(dict):
    def get_many(self, keys):
        return [self.get(key) for key in keys]

    def lookup_seconds(self, count):
        return -1

    set_many = dict.update


def test_the_state_of_the_cache_changes_no_bit(kernel, inputs):
    expected, cache = kernel.gram(inputs), DictCache()
    with running(cache=cache):
        kernel.gram(inputs[2:5])
        assert_array_equal(kernel.gram(inputs), expected)  # partly filled
        assert_array_equal(kernel.gram(inputs), expected)  # full


def test_the_cache_is_used_and_keeps_settings_apart():
    inputs, cache = examples_for("hdag"), DictCache()
    small, large = (kernel_from_spec({"type": "hdag", "max_size": size}) for size in (1, 3))
    expected = large.gram(inputs, inputs)
    with running(cache=cache):
        small.gram(inputs)
        assert_array_equal(large.gram(inputs, inputs), expected)
        assert len(cache) == 2 * len(inputs)
        cache.update({key: 4 * value for key, value in cache.items()})
        assert_allclose(large.gram(inputs, inputs), expected / 4)


def backwards(value):
    """The same input, with its nodes, edges, names and views written in the other order."""
    if isinstance(value, list):
        return [backwards(item) for item in value]
    if isinstance(value, dict):
        return {k: backwards(v[::-1] if k in ("nodes", "edges") else v) for k, v in reversed(value.items())}
    return value


def test_the_written_order_changes_nothing(kernel, inputs):
    assert_allclose(kernel.gram(backwards(inputs), inputs), kernel.gram(inputs), **CLOSE)


def test_no_inputs_give_an_empty_matrix(kernel, inputs):
    shapes = kernel.gram([]).shape, kernel.gram(inputs, []).shape, kernel.gram([], inputs).shape
    assert shapes == ((0, 0), (len(inputs), 0), (0, len(inputs)))
    assert kernel.diag([]).shape == (0,)


def test_a_kernel_survives_json_and_pickling(kernel, inputs):
    for copy in (kernel_from_spec(json.loads(kernel.model_dump_json())), pickle.loads(pickle.dumps(kernel))):
        assert copy == kernel
        assert hash(copy) == hash(kernel)
        assert_array_equal(copy.gram(parse_inputs(inputs)), kernel.gram(inputs))
