"""The shortcuts that only a Gram matrix takes, against the definition."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hdag_core import HDAGKernel
from hdag_core.engine.batch import matrix
from hdag_core.engine.features import shared
from hdag_core.engine.features.vectors import Features
from hdag_core.engine.hdag import batch as hdag_batch
from hdag_core.engine.hdag.merging import merged
from hdag_core.engine.listed import FeatureBatch
from hdag_core.structures.inputs import parse_inputs
from tests.naive import hdag as naive
from tests.support.graphs import HDAG_SETTINGS, graphs


def sentences(count, seed=0):
    """Words whose attributes come together, always or mostly, as a lemma and its tag do."""
    chance = random.Random(seed)

    def word(index):
        lemma = int(chance.paretovariate(0.6)) % 60
        attributes = {f"w{lemma}": 1, f"tag{lemma % 4}": chance.choice([0.3] * 9 + [0.5])}
        return {"id": index, "attributes": attributes | ({f"sense{lemma}": 0.7} if lemma % 2 else {})}

    def sentence(length):
        phrase = {"id": length, "attributes": ["NP"], "contains": [0, 1]}
        edges = [[index, index + 1] for index in range(length - 1)]
        return {"nodes": [*map(word, range(length)), phrase], "edges": edges}

    return [sentence(chance.randint(2, 5)) for _ in range(count)]


def assert_any_tile_is_right(tiles, expected):
    size = len(expected)
    for start, stop in (0, size), (0, 1), (3, 4), (5, 22), (17, size), (size - 1, size):
        for width in 1, start, stop, min(stop + 2, size), size:
            assert_allclose(tiles.compute(start, stop, width), expected[start:stop, :width], rtol=1e-9)


@settings(max_examples=200)
@given(st.lists(graphs(), min_size=2, max_size=4), HDAG_SETTINGS)
def test_merging_keeps_the_values_between_graphs(inputs, options):
    tables = HDAGKernel(**options).encode(parse_inputs(inputs)).tables
    lighter = hdag_batch.HDAGBatch(merged(tables), options["max_size"], options["relax"])
    between = ~np.eye(len(inputs), dtype=bool)
    assert_allclose(
        matrix(lighter, lighter)[between], np.array(naive.gram(inputs, **options))[between], rtol=1e-9
    )


def test_merging_leaves_fewer_attributes_than_are_shared():
    inputs = parse_inputs(sentences(20) * 2)
    tables = HDAGKernel().encode(inputs).tables
    assert len(merged(tables).attributes) < 0.9 * len(tables.attributes)


@pytest.mark.parametrize("merging", [False, True])
@pytest.mark.parametrize(
    ("route", "most_steps"),
    [("listed", 2e6), ("listed", 400), ("pairwise", 2e6)],
    ids=["all", "some", "none"],
)
def test_tiles_equal_brute_force_however_many_graphs_are_listed(monkeypatch, route, most_steps, merging):
    monkeypatch.setattr(hdag_batch, "MOST_STEPS", most_steps)
    monkeypatch.setattr(hdag_batch, "MERGED_FROM_STEPS", 0 if merging else np.inf)
    monkeypatch.setattr(shared, "BAND_ROWS", 8)
    inputs, options = sentences(41), {"max_size": 3, "skip": 0.5, "relax": True}
    batch, expected = (
        HDAGKernel(**options).encode(parse_inputs(inputs), route),
        np.array(naive.gram(inputs, **options)),
    )
    assert batch.listable.any() and batch.listable.all() == (most_steps == 2e6)
    assert batch._gains_by_merging() == (merging and route == "listed")
    assert_any_tile_is_right(batch.against(batch), expected)
    assert_allclose(matrix(batch, batch), expected, rtol=1e-9)


@pytest.mark.parametrize("rows", [23, 300])
def test_shared_features_equal_the_dense_product(monkeypatch, rows):
    monkeypatch.setattr(shared, "KEYS_A_TASK", shared.KEYS_A_BUCKET)
    chance = np.random.default_rng(rows)
    shares = np.geomspace(0.9, 0.001, 3000)  # from features that nearly all have, to those of one row
    dense = chance.uniform(0.1, 2, (rows, len(shares))) * (chance.random((rows, len(shares))) < shares)
    dense[[0, 7]] = 0
    keys, (_, columns) = chance.integers(1, 2**64, len(shares), np.uint64), dense.nonzero()
    offsets = np.r_[0, np.count_nonzero(dense, axis=1).cumsum()]
    batch = FeatureBatch(Features(offsets, keys[columns], dense[dense > 0]))
    assert_any_tile_is_right(batch.against(batch), dense @ dense.T)
