"""Sentence embeddings by the real model."""

import warnings

import numpy as np
import orjson
import pytest

from hdag_core import (
    InputError,
    Model,
    ModelFileError,
    ResourceError,
    Text,
    kernel_from_spec,
    train,
)
from hdag_core.language import catalog, embeddings
from hdag_core.language.embeddings import MINI_LM, embed, embedder
from hdag_core.language.versions import ResourceVersionWarning
from hdag_core.mappings.base import MAPPINGS
from hdag_core.structures.inputs import parse_inputs
from tests.support.language import LABELS, TEXTS, conllu, needs_english, needs_mini_lm  # noqa: F401

pytestmark = pytest.mark.usefixtures("english")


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
