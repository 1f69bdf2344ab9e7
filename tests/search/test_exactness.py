"""A collection's answers are those of `gram`, sorted."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdag_core import Collection, kernel_from_spec
from hdag_core.engine.features import bounds
from hdag_core.engine.hdag import batch as hdag_batch
from hdag_core.search import duplicates, items, segments, vectors
from tests.naive.search import assert_best, assert_pairs
from tests.support.examples import sentences
from tests.support.kernels import KERNELS, examples_for

POOL = 24
IDS, INPUTS = st.integers(0, 15), st.integers(0, POOL - 1)
DATA = st.fixed_dictionaries({"kind": st.sampled_from("abc"), "year": st.sampled_from([1, "2", 3.5, None])})
FILTERS = [
    (None, lambda data: True),
    ({"kind": "a"}, lambda data: data["kind"] == "a"),
    ({"kind": ["b", "c"]}, lambda data: data["kind"] != "a"),
    (
        {"year": {"min": 2}, "kind": ["a", "b"]},
        lambda data: data["year"] in ("2", 3.5) and data["kind"] != "c",
    ),
]
STEPS = st.one_of(
    st.tuples(st.just("add"), st.dictionaries(IDS, st.tuples(INPUTS, DATA), min_size=1, max_size=8)),
    st.tuples(st.just("remove"), st.sets(IDS, max_size=6)),
    st.tuples(st.just("reopen"), st.booleans()),
)
QUESTIONS = st.tuples(INPUTS, st.integers(1, 8), st.sampled_from(FILTERS), st.sampled_from([None, 0.25, 0.7]))


@pytest.fixture
def tiny_segments(monkeypatch):
    """So that a short history fills, saves, merges and purges segments."""
    for module, name, value in [
        (segments, "MOST_ITEMS", 7),
        (segments, "SAVED_FROM", 10),
        (bounds, "DENSE_FROM", 3),
        (bounds, "DENSE_SHARE", 0.5),
        (items, "KEPT_REMOVALS", 3),
        (duplicates, "BLOCK_INPUTS", 6),
        (duplicates, "BLOCK_ENTRIES", 80),
    ]:
        monkeypatch.setattr(module, name, value)


def follow(spec, inputs, history):
    """One handle writes and another reads, as two processes would."""
    gram, held = kernel_from_spec(spec).gram(inputs), {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "c")
        handles = [Collection.create(path, spec), Collection.open(path)]
        for (step, argument), (query, top_k, (where, allows), least) in history:
            if step == "add":
                numbers, data = zip(*argument.values(), strict=True)
                handles[0].add([inputs[number] for number in numbers], list(argument), data)
                held |= argument
            elif step == "remove":
                handles[0].remove([str(id) for id in argument if held.pop(id, None)])
            else:
                handles[argument].close()
                handles[argument] = Collection.open(path)
                handles.reverse()
            allowed = {id: number for id, (number, data) in held.items() if allows(data)}
            for handle in handles:
                [hits] = handle.search([inputs[query]], top_k=top_k, where=where, min_value=least)
                assert_best(hits, {id: gram[query, number] for id, number in allowed.items()}, top_k, least)
                assert [hit.data for hit in hits] == [held[hit.id][1] for hit in hits]
            for own, (row, _) in list(held.items())[:1]:
                [hits] = handles[1].search(ids=[own], top_k=top_k, where=where)
                assert_best(hits, {id: gram[row, n] for id, n in allowed.items() if id != own}, top_k)
            chosen = list(allowed.values())
            pairs = handles[1].duplicates(least or 0.5, where=where)
            assert_pairs(pairs, list(allowed), gram[np.ix_(chosen, chosen)], least or 0.5)
        assert [item.id for item in handles[1]] == list(held) and len(handles[0]) == len(held)
        for handle in handles:
            handle.close()


HISTORIES = st.lists(st.tuples(STEPS, QUESTIONS), min_size=4, max_size=10)


@pytest.mark.usefixtures("tiny_segments")
@pytest.mark.parametrize("name", KERNELS)
@settings(max_examples=6)
@given(history=HISTORIES)
def test_any_history_gives_the_matrixs_answers(name, history):
    first = {id: (id, {"kind": "abc"[id % 3], "year": 3.5}) for id in range(12)}
    follow(KERNELS[name], examples_for(name, POOL), [(("add", first), history[0][1]), *history])


@pytest.mark.usefixtures("tiny_segments")
@pytest.mark.parametrize(
    ("module", "limit", "value"), [(vectors, "MOST_FEATURES", 30), (hdag_batch, "MOST_STEPS", 80)]
)
@settings(max_examples=15)
@given(history=HISTORIES)
def test_inputs_with_too_many_features_mix_with_the_others(module, limit, value, history, monkeypatch):
    monkeypatch.setattr(module, limit, value)
    texts = [" ".join("abcdefgh"[(i * j) % 8] for j in range(1, 3 + i % 9)) for i in range(POOL)]
    follow("hdag", texts, history)


def vectors_of(rows):
    return [{"vector": row} for row in rows.tolist()]


def named(rows):
    return [{"vector": {str(at): value for at, value in enumerate(row) if value}} for row in rows.tolist()]


DRAW = np.random.default_rng(0)
SKEWED = DRAW.normal(size=(700, 200)) * (DRAW.random((700, 200)) < 1 / np.arange(1, 201) ** 0.7)
RAW = {"type": "linear", "normalize": False}
LARGER = {
    "sentences": ("hdag", sentences(700)[0], 0.35),
    "many ties": ({"type": "bag", "normalize": False}, sentences(700)[0], 5),
    "embeddings": ("linear", vectors_of(DRAW.normal(size=(700, 24)) + 0.3), 0.6),
    "signs": ("linear", named(SKEWED), 0.6),
    "huge": (RAW, named(SKEWED * 1e120), 6e240),
    "tiny": (RAW, named(SKEWED * 1e-120), 6e-240),
    "all magnitudes": (RAW, named(abs(SKEWED) * 10.0 ** DRAW.integers(-60, 1, (700, 1))), 1e-3),
}


@pytest.mark.parametrize(("spec", "inputs", "least"), LARGER.values(), ids=LARGER)
def test_the_bounds_lose_no_hit_and_the_prefixes_no_pair(spec, inputs, least, tmp_path, monkeypatch):
    monkeypatch.setattr(duplicates, "CELL_SECONDS", 1.0)  # prune, however little that saves
    gram = kernel_from_spec(spec).gram(inputs)
    with Collection.create(tmp_path / "c", spec) as collection:
        collection.add(inputs[50:], range(50, 700))
        for top_k in 1, 10, 1000:
            for row, hits in enumerate(collection.search(inputs[:60], top_k=top_k)):
                assert_best(hits, dict(enumerate(gram[row, 50:], 50)), top_k)
        pairs = collection.duplicates(least)
        assert 5 < len(pairs) < 30_000
        assert_pairs(pairs, range(50, 700), gram[50:, 50:], least)


def test_a_search_scores_few_items_exactly(tmp_path, monkeypatch):
    texts, read, scored = sentences(3000)[0], vectors.Vectors.read, []
    with Collection.create(tmp_path / "c") as collection:
        collection.add(texts)
        monkeypatch.setattr(vectors.Vectors, "read", lambda *given: scored.extend(given[2]) or read(*given))
        collection.search(sentences(20, seed=1)[0])
    assert 20 * 10 <= len(scored) < 20 * 100
