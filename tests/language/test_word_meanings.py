"""WordNet and word vectors, and the similarities of words that they give."""

import numpy as np
import orjson
import pytest

from hdag_core import (
    ResourceError,
    kernel_from_spec,
    train,
)
from hdag_core.language.word_vectors import word_vector_versions, word_vectors
from hdag_core.language.wordnet import wordnet
from tests.support.language import LABELS, TEXTS, needs_english, needs_mini_lm  # noqa: F401

pytestmark = pytest.mark.usefixtures("english")


def test_missing_wordnet_gives_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setenv("HDAG_WORDNET_DIR", str(tmp_path))
    with pytest.raises(ResourceError, match="apt-get install wordnet-base"):
        kernel_from_spec("english")("a", "b")


def test_wordnet_senses():
    sense = wordnet().first_sense
    assert sense("dog", "n").lexical_class == "noun.animal"
    assert sense("dog", "n").path[:2] == ("entity.n.01", "physical_entity.n.01")
    assert sense("Dogs", "n").path[-3:] == ("carnivore.n.01", "canine.n.02", "dog.n.01")
    assert sense("mice", "n") == sense("mouse", "n")
    assert sense("new york", "n").lexical_class == "noun.location"
    assert sense("ran", "v")[:2] == ("verb.motion", ("travel.v.01", "travel_rapidly.v.01", "run.v.01"))
    assert sense("huge", "a").path == ("large.a.01", "huge.a.01")
    assert [sense(word, "n") for word in ("", " ", "qzx", "犬")] == [None] * 4


@pytest.mark.parametrize(("part", "first", "last"), [("n", "'hood", "zyrian"), ("v", "aah", "zoom_in")])
def test_wordnet_finds_the_ends_of_its_index(part, first, last):
    assert wordnet().first_sense(first, part) and wordnet().first_sense(last, part)


@pytest.fixture
def vector_file(tmp_path, monkeypatch):
    monkeypatch.setenv("HDAG_WORD_VECTORS", orjson.dumps({"mine": str(tmp_path / "vectors.txt")}).decode())
    return tmp_path / "vectors.txt"


@pytest.mark.parametrize(
    "content",
    ["dog 3 4\nParis 0 2\n", "2 2\ndog 3 4 \nParis 0 2", "\ufeffdog\t3\t4\r\n\r\nParis\t0\t2e0\r\n"],
)
def test_word_vectors_from_a_file(vector_file, content):
    vector_file.write_bytes(content.encode())
    np.testing.assert_allclose(word_vectors(["Dog", "paris", "cat"], "mine"), [[0.6, 0.8], [0, 1], [0, 0]])
    assert list(word_vector_versions("mine")) == ["word_vectors:mine"]


@pytest.mark.parametrize("line", [b"dog 3", b"dog", b"dog 3 nan", b"dog 3,5 4", b"\xe9 1 2"])
def test_a_bad_word_vector_is_named_by_line(vector_file, line):
    vector_file.write_bytes(b"cat 1 2\n" + line)
    with pytest.raises(ResourceError, match="line 2: not a word with 2 numbers"):
        word_vectors(["dog"], "mine")


def alike(similarity, a, b, tag="X"):
    """Two words' similarity: all that sst finds in two pre-terminals."""
    kernel = kernel_from_spec({"type": "sst", "similarity": similarity})
    return kernel({"tree": f"({tag} {a})"}, {"tree": f"({tag} {b})"})


def test_wordnet_similarity_is_the_cosine_of_the_ancestors():
    dog, cat = (wordnet().first_sense(word, "n").path for word in ("dog", "cat"))
    assert alike({"type": "wordnet", "decay": 1}, "dog", "cats") == pytest.approx(
        len(set(dog) & set(cat)) / (len(dog) * len(cat)) ** 0.5
    )
    assert alike("wordnet", "car::n", "automobile::n") == pytest.approx(1)
    assert alike("wordnet", "dog::n", "cat::n") > 0.3 > alike("wordnet", "dog::n", "idea::n") > 0
    assert alike("wordnet", "dog::v", "cat::n") == alike("wordnet", "qzx", "dog") == 0
    assert alike("wordnet", "qzx", "qzx") == pytest.approx(1)


def test_labels_that_are_no_words_are_like_nothing_else():
    assert alike("wordnet", "DOG", "CAT") == 0
    assert (
        alike("wordnet", "root", "case")
        > 0
        == alike({"type": "wordnet", "tagged_only": True}, "root", "case")
    )


def test_word_vector_similarity_from_a_file(vector_file):
    vector_file.write_text("dog 3 4\ncat 0 2\n")
    assert alike({"type": "word-vectors", "name": "mine"}, "dog::n", "cat") == pytest.approx(0.8)
    with pytest.raises(ResourceError, match=r"no word vectors are named 'other'; choose from: .*mine"):
        alike({"type": "word-vectors", "name": "other"}, "dog", "cat")


@pytest.mark.usefixtures("mini_lm")
@pytest.mark.parametrize("source", ["wordnet", "word-vectors"])
def test_smoothed_trees_from_text_carry_over_to_new_words(source):
    similarity = {"type": source, "tagged_only": True, "same_tag": True}
    kernel = kernel_from_spec({"type": "ptk", "map": "lct", "similarity": similarity})
    assert np.linalg.eigvalsh(kernel.gram([*TEXTS, "", "?"])).min() > -1e-9
    assert kernel("The dog sleeps", "The cat sleeps") > kernel("The dog sleeps", "The law sleeps")
    assert any(
        name.startswith(("wordnet", "embeddings"))
        for name in train(TEXTS, LABELS, kernel).training["resources"]
    )
