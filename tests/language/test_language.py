"""Raw text through the real pipeline, WordNet and embedding model."""

import sys
import unicodedata
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import orjson
import pytest

from hdag_core import (
    InputError,
    LimitError,
    Model,
    ModelFileError,
    ResourceError,
    Text,
    kernel_from_spec,
    train,
)
from hdag_core.language import catalog, embeddings, pipelines
from hdag_core.language.analysis import analyse
from hdag_core.language.embeddings import MINI_LM, embed, embedder
from hdag_core.language.resources import available
from hdag_core.language.versions import ResourceVersionWarning, changed_resources
from hdag_core.language.word_vectors import word_vector_versions, word_vectors
from hdag_core.language.wordnet import wordnet
from hdag_core.mappings.base import MAPPINGS
from hdag_core.runtime import running
from hdag_core.structures.inputs import parse_input, parse_inputs
from tests.support.language import anchors_of, conllu, needs_english, needs_mini_lm  # noqa: F401

pytestmark = pytest.mark.usefixtures("english")

EXAMPLES = {
    "animal": ["Which dog barks loudest?", "What bird sings at night?", "Which horse won the race?"],
    "person": ["Which painter lived in Arles?", "What singer left the band?", "Which king built it?"],
}
TEXTS = [text for texts in EXAMPLES.values() for text in texts]
LABELS = [label for label, texts in EXAMPLES.items() for _ in texts]


@pytest.fixture
def parsed_texts(monkeypatch):
    """The batches that reach the real pipeline."""
    batches, parse = [], pipelines.Pipeline.parse

    def watched(self, texts, first):
        batches.append(list(texts))
        return parse(self, texts, first)

    monkeypatch.setattr(pipelines.Pipeline, "parse", watched)
    return batches


def test_a_parse_has_every_layer():
    (parse,) = analyse([Text(text="The old dogs lived in New York. They barked.")])
    assert parse.lemmas[:4] == ["the", "old", "dog", "live"]
    assert (parse.tags[2], parse.pos[2], parse.relations[2], parse.heads[2]) == ("NNS", "NOUN", "nsubj", 3)
    assert parse.entities == [(5, 7, "GPE")]
    assert parse.chunks == [(0, 3, 2), (5, 7, 6), (8, 9, 8)]
    assert parse.sentences == [0, 8]


def test_white_space_and_unicode_form_change_nothing():
    clean = "Zoë opened a café. She sold tea."
    typed = unicodedata.normalize("NFD", "  Zoë\topened  a\u00a0café.\r\nShe sold tea. \n")
    inputs = [
        parse_input({"text": text, "links": [{"source": text.index("She"), "target": text.index("Zo")}]})
        for text in (clean, typed)
    ]
    graphs = MAPPINGS.build("dependency-dag").apply(inputs)
    assert graphs[0] == graphs[1]
    assert ("0", "5", 1.0) in graphs[1].weighted_edges()
    text, spans = anchors_of(graphs[1])
    assert " ".join(text[start:end] for start, end in spans.values()) == "Zoë opened a café . She sold tea ."


@pytest.mark.parametrize("offset", [1, 3, 99])
def test_a_link_must_lead_to_a_word(offset):
    with pytest.raises(InputError, match=f"/links/0/target: no word is at character {offset}"):
        parse_input({"text": "a b", "links": [{"source": 0, "target": offset}]})


@pytest.mark.parametrize("mapping", ["hdag", "dependency-dag", "tokens", "grct", "lct", "loct"])
def test_odd_texts_are_mapped(mapping):
    texts = ["", " \n", "(", ") :: (", "\x00", "👩‍👩‍👧 <b>", "\u0301", "x" * 500]
    assert kernel_from_spec({"type": "hdag", "map": mapping}).diag(texts) == pytest.approx([0, 0] + [1] * 6)


def test_english_generalises_through_wordnet():
    model = train(TEXTS, LABELS, "english")
    found = model.classify(["Which cat sleeps most?", "Which poet sleeps most?"])
    assert [prediction.label for prediction in found] == ["animal", "person"]
    assert set(model.training["resources"]) == {"spacy", "pipeline:en_core_web_sm", "wordnet"}


def test_text_is_parsed_once_however_many_terms_read_it(parsed_texts, tmp_path):
    terms = ["english", {"type": "hdag", "map": "grct"}, {"type": "hdag", "map": ["tokens", "tfidf"]}]
    model = train(TEXTS * 2, LABELS * 2, {"type": "sum", "terms": terms})
    assert parsed_texts == [TEXTS]
    model.save(tmp_path / "model")
    scores = Model.load(tmp_path / "model").scores(["A new text"])
    assert parsed_texts == [TEXTS, ["A new text"]]
    np.testing.assert_allclose(scores, model.scores(["A new text"]))


def test_threads_share_a_pipeline():
    texts = [f"Thread {number} sent {number * 7} letters to Oslo." for number in range(24)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda text: analyse([Text(text=text)])[0], texts))
    assert together == analyse(parse_inputs(texts))


def test_parsing_can_be_refused_and_stopped(parsed_texts, monkeypatch):
    def refuse(cost):
        raise LimitError(cost.step)

    def stop(step, done, total):
        if done:
            raise TimeoutError

    with running(admit=refuse), pytest.raises(LimitError, match="parsing"):
        analyse(parse_inputs(TEXTS))
    assert not parsed_texts
    monkeypatch.setattr(pipelines, "BATCH_CHARACTERS", 50)
    with running(watch=stop), pytest.raises(TimeoutError):
        analyse(parse_inputs(TEXTS))
    assert parsed_texts == [TEXTS[:2]]


@pytest.mark.parametrize(
    "run", ["=" * 20_000, "!" * 300, "\N{GRINNING FACE}" * 5000, "(a" * 900, "a'" * 9000, "x" * 3000], ids=len
)
def test_a_long_run_of_marks_is_one_word(run):
    [parse] = analyse([Text(text=f"It isn't {run} here!!!")])
    assert parse.words == ["It", "is", "n't", run, "here", "!", "!", "!"]


def test_workers_parse_as_this_process_does(monkeypatch):
    monkeypatch.setattr(pipelines, "BATCH_CHARACTERS", 100)
    here = analyse(parse_inputs(TEXTS))
    monkeypatch.setattr(pipelines, "PARSED_HERE", 0)
    monkeypatch.delattr(pipelines.Pipeline, "parse")
    assert analyse(parse_inputs(TEXTS)) == here


def test_a_text_past_the_pipelines_limit_is_named():
    with pytest.raises(LimitError, match=r"/2: the text has 1,000,001 characters"):
        analyse(parse_inputs(["a", "a", "b" * 1_000_001]))


def test_a_pipeline_that_has_met_many_strings_starts_afresh(monkeypatch):
    monkeypatch.setattr(pipelines, "MOST_STRINGS", 0)
    analyse([Text(text="Zzqv wrote to Xxkj.")])
    monkeypatch.undo()
    steps = []
    with running(admit=lambda cost: steps.append(cost.step)):
        assert analyse([Text(text="Dogs bark")])[0].words == ["Dogs", "bark"]
    assert steps == ["parsing", "loading the pipeline"]


@pytest.mark.parametrize(
    "damage",
    [
        {"heads": [1, 0, 1]},
        {"heads": [1, 9, -1]},
        {"heads": [1, -2, -1]},
        {"lemmas": ["a"]},
        {"tags": [1, 2, 3]},
        {"ends": [3, 8, 99]},
        {"starts": [0, 8, 9]},
        {"sentences": []},
        {"sentences": [0, 3]},
        {"entities": [[0, 2, "A"], [1, 3, "B"]]},
        {"chunks": [[0, 2, 2]]},
        {"links": [[0, 99, "x"]]},
    ],
)
def test_a_damaged_analysis_is_refused(damage):
    source, whole, damaged = (Text(text="Old dogs bark") for _ in range(3))
    (parse,) = analyse([source])
    ((resource, stored),) = orjson.loads(orjson.dumps(source.analyses)).items()
    whole.analyses[resource], damaged.analyses[resource] = stored, stored | damage
    assert analyse([whole]) == [parse]
    with pytest.raises(ModelFileError, match="stored analysis of a text is damaged"):
        analyse([damaged])


def test_other_versions_than_in_training_are_told(tmp_path):
    model = train(TEXTS, LABELS, "english")
    assert changed_resources(model.kernel, model.training["resources"]) == []
    older = model.training["resources"] | {"pipeline:en_core_web_sm": "2.0.0"}
    replace(model, training={**model.training, "resources": older}).save(tmp_path / "model")
    with pytest.warns(ResourceVersionWarning, match=r"trained with pipeline:en_core_web_sm '2\.0\.0'"):
        Model.load(tmp_path / "model")


def through(pipeline):
    return kernel_from_spec({"type": "hdag", "map": {"type": "hdag", "pipeline": pipeline}})


@pytest.mark.parametrize("name", ["xx_no_such_model", "this"])
def test_a_missing_pipeline_gives_its_install_command_and_imports_nothing(name):
    with pytest.raises(ResourceError, match=f"run: python -m spacy download {name}$"):
        through(name)("a", "b")
    assert name not in sys.modules
    assert through(name)({"conllu": conllu("a/X/0/root")}, {"conllu": conllu("a/X/0/root")}) == pytest.approx(
        1
    )


def test_only_the_environment_can_name_a_folder(tmp_path, monkeypatch):
    import spacy

    spacy.blank("de", meta={"version": "1.2.3"}).to_disk(tmp_path / "mine")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="/map/pipeline"):
        through(str(tmp_path / "mine"))
    with pytest.raises(ResourceError, match="'mine' is not installed"):
        through("mine")("a", "b")
    monkeypatch.setenv("HDAG_PIPELINES", orjson.dumps({"mine": str(tmp_path / "mine")}).decode())
    assert through("mine")("Guten Tag", "guten tag") == pytest.approx(1)
    assert through("mine").map[0].resources()["pipeline:mine"] == "1.2.3"
    assert "mine" in available()["pipelines"]
    with pytest.raises(InputError, match="choose a pipeline with a parser"):
        MAPPINGS.build({"type": "grct", "pipeline": "mine"}).apply([Text(text="Guten Tag")])
    monkeypatch.setenv("HDAG_PIPELINES", "mine=/somewhere")
    with pytest.raises(ResourceError, match="HDAG_PIPELINES must be a JSON object"):
        through("mine")("a", "b")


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


@pytest.mark.usefixtures("mini_lm")
class TestEmbeddings:
    def test_cosines_are_those_of_sentence_transformers(self):
        # The figures in the quickstart of Sentence Transformers, for the same model.
        texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
        gram = kernel_from_spec({"type": "linear", "map": "embedding"}).gram(texts)
        assert gram[np.triu_indices(3, 1)] == pytest.approx([0.6660, 0.1046, 0.1411], abs=1e-3)

    def test_a_vector_does_not_depend_on_its_batch(self):
        alone = [embedder(MINI_LM).embed([text])[0] for text in TEXTS]
        np.testing.assert_allclose(embedder(MINI_LM).embed(TEXTS), alone, atol=1e-6)

    def test_the_end_of_a_long_text_counts_and_an_empty_one_is_zero(self):
        start = "one two " * 130
        pets, banks, empty = embedder(MINI_LM).embed([start + "dog cat " * 60, start + "tax loan " * 60, " "])
        assert pets @ banks < 0.95
        assert not empty.any()

    @pytest.mark.parametrize(
        "options",
        [{}, {"window": 256}, {"window": 16, "pooling": "first", "prefix": "query: "}, {"pooling": "last"}],
    )
    @pytest.mark.parametrize("in_workers", [False, True])
    def test_windows_pooling_and_prefix(self, options, in_workers, monkeypatch):
        """Against the tokeniser's own windows, one at a time."""
        from tokenizers import Tokenizer

        tokenizer, lead = (
            Tokenizer.from_file(str(embeddings._files(MINI_LM)[1])),
            [23032, 1024] * ("prefix" in options),
        )
        tokenizer.no_padding()
        tokenizer.enable_truncation(options.get("window", 128) - len(lead))
        text, total = Text(text=" ".join(TEXTS * 8)), 0
        whole = tokenizer.encode(text.text)
        for window in whole, *whole.overflowing:
            ids = np.array([window.ids[:1] + lead + window.ids[1:]])
            given = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
            [vectors] = embedder(MINI_LM).session.run(None, given)[0]
            total += len(vectors) * {"first": vectors[0], "last": vectors[-1]}.get(
                options.get("pooling"), vectors.mean(0)
            )
        embed([text], MINI_LM, embeddings.Style(window=9))  # another style's vector must not be taken
        monkeypatch.setattr(embeddings, "EMBEDDED_HERE", 1e-9 if in_workers else 99)
        [mapped] = MAPPINGS.build({"type": "embedding", **options}).apply([text])
        assert whole.overflowing
        np.testing.assert_allclose(mapped.vector, total / np.linalg.norm(total), atol=1e-5)

    def test_a_window_past_the_models_is_refused(self):
        with pytest.raises(InputError, match="smaller window"):
            embedder(MINI_LM).embed(["dog " * 600], embeddings.Style(window=1000))

    def test_conllu_is_embedded_as_its_text(self):
        vectors = embed(
            parse_inputs([{"conllu": conllu("Dogs/X/0/root bark/X/0/root")}, "Dogs bark"]), MINI_LM
        )
        np.testing.assert_array_equal(*vectors)

    def test_the_preset_is_stored_with_its_embeddings(self, tmp_path):
        model = train(TEXTS, LABELS, "english-embeddings")
        model.save(tmp_path / "model")
        with warnings.catch_warnings(action="error", category=ResourceVersionWarning):
            loaded = Model.load(tmp_path / "model")
        assert f"embeddings:{MINI_LM}" in loaded.training["resources"]
        assert all(f"embeddings:{MINI_LM}" in text.analyses for text in loaded.support)
        np.testing.assert_allclose(loaded.scores(["Which cat?"]), model.scores(["Which cat?"]))

    @pytest.mark.parametrize("stored", [7, "", "not base64!", "AAA=", "AADAfw=="])
    def test_a_damaged_embedding_is_refused(self, stored):
        text = Text(text="a")
        text.analyses[f"embeddings:{MINI_LM}"] = stored
        with pytest.raises(ModelFileError, match="damaged"):
            embed([text], MINI_LM)

    def test_a_missing_model_gives_its_install_command(self, tmp_path, monkeypatch):
        monkeypatch.setattr(embeddings, "_EMBEDDERS", catalog.Loaded())
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        with pytest.raises(ResourceError, match=r"run: hf download Xenova/all-MiniLM-L6-v2 onnx/model\.onnx"):
            embed([Text(text="a")], MINI_LM)
        with pytest.raises(ResourceError, match="no embedding model is named 'other'"):
            embed([Text(text="a")], "other")

    def test_a_model_in_a_named_folder(self, monkeypatch):
        from huggingface_hub import try_to_load_from_cache

        folder = try_to_load_from_cache("Xenova/all-MiniLM-L6-v2", "tokenizer.json").removesuffix(
            "tokenizer.json"
        )
        monkeypatch.setenv("HDAG_EMBEDDINGS", orjson.dumps({"mine": folder}).decode())
        np.testing.assert_array_equal(embed([Text(text="a")], "mine"), embed([Text(text="a")], MINI_LM))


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
