"""Word similarities from language resources."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field, StrictBool

from hdag_core.engine.arrays import Floats, offsets_of
from hdag_core.kernels.similarities.base import Similarity, lemma_and_tag
from hdag_core.language.catalog import ResourceName
from hdag_core.language.embeddings import MINI_LM
from hdag_core.language.word_vectors import word_vector_versions, word_vectors
from hdag_core.language.wordnet import wordnet, wordnet_versions
from hdag_core.runtime import announce
from hdag_core.structures.base import Fraction

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The parts of speech to try for a word's tag.
_PARTS = {"": "nvar", "n": "n", "v": "v", "j": "a", "a": "a", "r": "r"}


class LexicalSimilarity(Similarity):
    # Dependency trees have labels such as `root` and `case`, which are English words by accident.
    tagged_only: StrictBool = Field(default=False, description="Take only labels such as `dog::n` for words.")

    def as_words(self, labels: Sequence[str]) -> dict[int, tuple[str, str]]:
        """The lemma and tag of each label that is a word, by its place. `NP` and `VBZ` are no words."""
        return {
            place: (lemma, tag)
            for place, (lemma, tag) in enumerate(map(lemma_and_tag, labels))
            if tag or not (self.tagged_only or lemma.isupper())
        }


class WordNetSimilarity(LexicalSimilarity):
    """A word's vector is its commonest sense at 1, and each ancestor at `decay` times the one below."""

    type: Literal["wordnet"] = "wordnet"
    decay: Fraction = Field(default=0.8, description="The factor for each step up to a more general sense.")

    def embed(self, labels: Sequence[str]) -> "csr_array":
        from scipy.sparse import csr_array

        announce("looking up words", 1e-4 * len(labels), 500.0 * len(labels))
        database = wordnet()
        paths: list[tuple[int, ...]] = [()] * len(labels)
        for place, (lemma, tag) in self.as_words(labels).items():
            senses = (database.first_sense(lemma, part) for part in _PARTS.get(tag[:1].lower(), ""))
            paths[place] = next((sense.numbers[::-1] for sense in senses if sense), ())
        weights = np.array([self.decay**step for path in paths for step in range(len(path))])
        synsets = np.array([synset for path in paths for synset in path], np.int64)
        starts = offsets_of([len(path) for path in paths])
        return csr_array((weights, synsets, starts), shape=(len(labels), database.size))

    def resources(self) -> dict[str, str]:
        return wordnet_versions()


class WordVectorSimilarity(LexicalSimilarity):
    """The cosine of vectors from a named file or embedding model."""

    type: Literal["word-vectors"] = "word-vectors"
    name: ResourceName = Field(
        default=MINI_LM, description="A file of word vectors or an embedding model, by its name."
    )

    def embed(self, labels: Sequence[str]) -> Floats:
        words = self.as_words(labels)
        found = word_vectors([lemma for lemma, _ in words.values()], self.name)
        vectors = np.zeros((len(labels), found.shape[1]))
        vectors[list(words)] = found
        return vectors

    def resources(self) -> dict[str, str]:
        return word_vector_versions(self.name)
