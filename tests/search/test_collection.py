"""What a collection does, apart from the values that it finds."""

import json
import math
import threading

import numpy as np
import pytest

from hdag_core import Collection, InputError, LimitError, explain, kernel_from_spec
from hdag_core.engine.trees.index import SubtreeIndex
from hdag_core.language import embeddings, pipelines
from hdag_core.runtime import running
from hdag_core.search import duplicates, segments
from tests.naive.search import assert_best, assert_pairs
from tests.support.cluster import running_cluster
from tests.support.examples import sentences
from tests.support.kernels import examples_for
from tests.support.language import conllu, needs_english, needs_mini_lm  # noqa: F401


@pytest.fixture
def new(tmp_path):
    made = []
    yield lambda kernel=None: made.append(Collection.create(tmp_path / str(len(made)), kernel)) or made[-1]
    for collection in made:
        collection.close()


def ids(results):
    return [[hit.id for hit in hits] for hits in results]


def test_ids_come_back_as_given_and_a_replaced_item_keeps_its_place(new):
    collection = new()
    *given, fresh = collection.add(["a b"] * 4, [np.int64(7), "07", "é/x", None])
    assert given == [7, "07", "é/x"] and fresh in collection and "7" in collection and 8 not in collection
    collection.add(["a b"], ["7"], [{"new": True}])
    assert ids(collection.search(["a b"])) == [["7", "07", "é/x", fresh]]
    assert collection.get(7).data == {"new": True} and collection.get("07").data is None
    collection.remove([7, "7"])
    collection.add(["a b"], [7])
    assert ids(collection.search(ids=["07"], top_k=10**9)) == [["é/x", fresh, 7]]


def test_values_that_differ_only_by_rounding_are_ties_and_no_rounding_is_a_hit(new):
    collection, words = new("bag"), [f"w{n}" for n in range(23) for _ in range(n)]
    orders = [np.random.default_rng(seed).permutation(words).tolist() for seed in range(40)]
    collection.add([{"tokens": order} for order in orders], range(40))
    assert ids(collection.search([{"tokens": words[::3]}], top_k=40)) == [list(range(40))]
    assert len(collection.duplicates(1)) == 40 * 39 / 2
    vectors = new("linear")
    vectors.add([{"vector": [1, 2, 3]}, {"vector": [-1, 0, 0]}])
    assert vectors.search([{"vector": [3, 0, -1]}]) == [[]]


DEEP = json.loads('{"a":' * 70 + "1" + "}" * 70)


@pytest.mark.parametrize(
    ("arguments", "location", "words"),
    [
        ((["a", "b"], [1, "1"]), ("ids", 1), "twice"),
        ((["a", "b"], [1]), ("ids",), "1 for 2"),
        ((["a"], [True]), ("ids", 0), "integer"),
        ((["a"], [1.5]), ("ids", 0), "integer"),
        ((["a"], ["x\ny"]), ("ids", 0), "one line"),
        ((["a"], "x"), ("ids",), "a list"),
        (("a",), ("inputs",), "a list"),
        ((["a"] * 1500 + [{"vector": [1]}],), ("inputs", 1500), "reads graphs"),
        ((["a"] * 1500, None, [{}] * 1499 + [{"x": [math.nan]}]), ("data", 1499, "x", 0), "no JSON number"),
        ((["a"], None, [[1]]), ("data", 0), "an object"),
        ((["a"], None, [{1: 2}]), ("data", 0), "JSON"),
        ((["a"], None, [DEEP]), ("data", 0, *"a" * 64), "nested"),
    ],
)
def test_a_bad_batch_is_pointed_to_and_changes_nothing(new, arguments, location, words):
    collection = new()
    collection.add(["a"], [1])
    with pytest.raises(InputError, match=words) as caught:
        collection.add(*arguments)
    assert caught.value.location == location
    assert ids(collection.search(["a"])) == [[1]]
    assert collection.add(["a"], [2]) == [2] and ids(collection.search(["a"])) == [[1, 2]]


@pytest.mark.parametrize(
    ("options", "location"),
    [
        ({}, ("inputs",)),
        ({"inputs": ["a"], "ids": [1]}, ("inputs",)),
        ({"ids": [1, 2]}, ("ids", 1)),
        ({"inputs": ["a", {"vector": [1]}]}, ("inputs", 1)),
        ({"ids": [1], "top_k": 0}, ("top_k",)),
        ({"ids": [1], "min_value": math.nan}, ("min_value",)),
        ({"ids": [1], "where": {"n": {"is": 1}}}, ("where", "n")),
        ({"ids": [1], "where": {"n": [{"min": 1}]}}, ("where", "n")),
        ({"ids": [1], "where": {"n": {"min": 1, "max": "z"}}}, ("where", "n")),
        ({"ids": [1], "where": {"author": "Ann"}}, ("where", "author")),
        ({"ids": [1], "where": ["n"]}, ("where",)),
    ],
)
def test_a_bad_search_is_pointed_to(new, options, location):
    collection = new()
    collection.add(["a"], [1], [{"n": 1, "author": {"name": "Ann"}}])
    with pytest.raises(InputError) as caught:
        collection.search(**options)
    assert caught.value.location == location


def test_an_unknown_id_removes_nothing(new):
    collection = new()
    collection.add(["a"], [1])
    with pytest.raises(InputError, match="no item has the id 2"):
        collection.remove([1, 2])
    assert len(collection) == 1


VALUES = [1, 1.0, "1", True, " 2.5", None, ["x", 3], "2024-05-01", "cafe\u0301", -(2**60) - 1]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (1, [0, 1]),
        ("1", [2]),
        (True, [3]),
        (None, [5]),
        (["x", "1"], [2, 6]),
        ([], []),
        ("caf\u00e9", [8]),
        ({"min": 1, "max": 2.5}, [0, 1, 2, 4]),
        ({"min": "2.6"}, [6]),
        ({"max": str(-(2**60) - 1)}, [9]),
        ({"max": -(2**60) - 2}, []),
        ({"min": "2024-01-01", "max": "2024-12-31"}, [7]),
    ],
)
def test_filters(new, condition, expected):
    collection = new()
    collection.add(["a"] * 12, range(12), [*({"v": value} for value in VALUES), {}, None])
    assert ids(collection.search(["a"], where={"v": condition})) == [expected]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_vectors_of_another_length_are_refused_until_the_collection_is_empty(new, kernel, tmp_path):
    collection = new(kernel)
    collection.add([{"vector": []}, {"vector": [1, 2]}], [0, 1])
    for call in collection.add, collection.search:
        with pytest.raises(InputError, match="3 numbers meets one of 2"):
            call([{"vector": [1, 2, 3]}])
    with Collection.open(tmp_path / "0") as other:
        other.remove([0, 1])
        other.add([{"vector": [1, 2, 3]}], [2])
    assert ids(collection.search([{"vector": [1, 2, 3]}])) == [[2]]


def test_an_input_whose_value_overflows_is_refused(new):
    for kernel in (
        {"type": "linear", "normalize": False},
        {"type": "polynomial", "of": {"type": "linear", "normalize": False}},
    ):
        with pytest.raises(LimitError, match="overflows"):
            new(kernel).add([{"vector": [1e200]}])


def test_tfidf_learns_from_the_first_batch_that_is_stored(new, tmp_path):
    spec, first, later = {"type": "bag", "map": "tfidf"}, ["a b", "a c", "a d"], ["b b b", "b e"]
    collection = new(spec)
    with Collection.open(tmp_path / "0") as other:
        assert other.search(["a"]) == [[]] and collection.add([]) == []
        with pytest.raises(InputError):
            collection.add(["x", "y"], data=[{}, 1])
        collection.add(first, range(3))
        other.add(later, [3, 4])
        fitted = kernel_from_spec(spec).fit(first)
        assert other.kernel == fitted
        assert_best(other.search(["a b e"])[0], dict(enumerate(fitted.gram(["a b e"], first + later)[0])), 10)


def test_a_hit_is_explained_as_the_pair_is(new):
    collection = new()
    collection.add(["who wrote it", "who is it"], ["a", "b"])
    for hit in collection.search(["who wrote that"], explain=True, with_input=True)[0]:
        assert hit.explanation == explain("who wrote that", hit.input)
        assert hit.explanation.value == pytest.approx(hit.value)


def test_too_many_pairs_are_refused(new):
    collection = new()
    collection.add(["a"] * 30)
    assert len(collection.duplicates(0.9, max_pairs=435)) == 435
    with pytest.raises(LimitError, match="higher min_value"):
        collection.duplicates(0.9, max_pairs=434)


def test_duplicates_on_a_cluster(new, tmp_path, monkeypatch):
    monkeypatch.setattr(duplicates, "BLOCK_INPUTS", 70)
    with running_cluster(tmp_path, workers=1) as cluster:
        for kernel, inputs in ("hdag", sentences(100)[0]), ("sst", examples_for("sst", 100)):
            collection = new(kernel)
            collection.add(inputs, range(100))
            pairs = collection.duplicates(0.3, scheduler=cluster.address)
            assert pairs
            assert_pairs(pairs, range(100), kernel_from_spec(kernel).gram(inputs), 0.3)


@pytest.mark.usefixtures("english", "mini_lm")
@pytest.mark.parametrize("kernel", ["english-embeddings", {"type": "ptk", "map": "grct"}])
def test_text_is_analysed_once_when_it_is_added(new, kernel, tmp_path, monkeypatch):
    inputs = [
        "Who wrote Hamlet?",
        "Where is Weimar?",
        {"conllu": conllu("Who/PRON/2/nsubj wrote/VERB/0/root")},
    ]
    expected, collection = kernel_from_spec(kernel).gram(inputs), new(kernel)
    collection.add(inputs, range(3))
    collection.copy(tmp_path / "copy")
    monkeypatch.delattr(pipelines.Pipeline, "parse")
    monkeypatch.delattr(embeddings.Embedder, "embed")
    with Collection.open(tmp_path / "copy") as copy:
        assert_best(copy.search(ids=[0], explain=True)[0], {1: expected[0, 1], 2: expected[0, 2]}, 10)


def test_the_subtrees_are_kept_between_calls(new, monkeypatch):
    collection, trees = new("sst"), examples_for("sst", 30)
    collection.add(trees)
    monkeypatch.delattr(SubtreeIndex, "__init__")
    assert collection.search(trees[:1])[0][0].value == 1


def test_nothing_stored_or_found_depends_on_a_cache(new):
    class Wrong:
        def get_many(self, keys):
            return [9.0] * len(keys)

    with running(cache=Wrong()):
        collection = new()
        collection.add(["a b"])
        assert collection.search(["a b"])[0][0].value == 1


def test_single_adds_leave_few_segments_and_rebuild_little(new, monkeypatch):
    collection, build, rebuilt = new(), segments.build, []
    monkeypatch.setattr(
        segments, "build", lambda *given: rebuilt.append(given[3] - given[2]) or build(*given)
    )
    for text in sentences(300)[0]:
        collection.add([text])
    assert len(collection._index.latest.alive) <= 9 and sum(rebuilt) < 300 * 12


def test_searches_see_whole_batches_during_writes_and_merges(new, monkeypatch):
    monkeypatch.setattr(segments, "SAVED_FROM", 20)
    collection, seen = new(), set()

    def write(rounds):
        for round in rounds:
            collection.add([f"a b{round}"] * 6, range(6), [{"round": round, "all": 1}] * 6)
            collection.add([f"other {round}"])

    write([0])
    writers = [threading.Thread(target=write, args=(range(first, 120, 2),)) for first in (1, 2)]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        [hits] = collection.search(["a"], where={"all": 1})
        assert [hit.id for hit in hits] == list(range(6))
        [round] = {hit.data["round"] for hit in hits}
        seen.add(round)
    assert len(seen) > 5 and len(collection) == 126


def test_a_search_goes_on_while_a_write_is_under_way(new):
    collection, found = new(), []
    collection.add(["a"], [1])

    def watch(step, done, total):
        if step == "adding items" and done:
            with running(watch=None):
                found.extend(ids(collection.search(["a"])))

    with running(watch=watch):
        collection.add(["a"] * 1100)
    assert found == [[1]]
