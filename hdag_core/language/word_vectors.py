"""Word vectors: from a text file that the operator names, or from an embedding model."""

import mmap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hdag_core.errors import ResourceError, quoted
from hdag_core.language.catalog import Loaded, configured, fingerprint
from hdag_core.language.embeddings import (
    REPOSITORIES,
    Embeddings,
    embed_texts,
    embedder,
    embedding_versions,
    is_embedding_name,
)
from hdag_core.runtime import announce
from hdag_core.structures.base import nfc

MOST_WORDS = 100_000  # that an embedding model remembers
_LAYOUT = "each line holds a word and its numbers in UTF-8 text, as GloVe, fastText and word2vec write them"


class VectorFile:
    """Only the words are read at first. A word's numbers are read when it is asked for."""

    def __init__(self, path: Path) -> None:
        announce("reading word vectors", 3e-9 * path.stat().st_size, 0.2 * path.stat().st_size)
        self.path = path
        self.places: dict[str, tuple[int, int, int]] = {}  # the line's number, and where its numbers lie
        self.width = 0
        with path.open("rb") as file:
            self.content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        for number, line in enumerate(iter(self.content.readline, b""), 1):
            fields = line.removeprefix(b"\xef\xbb\xbf").split(None, 1)
            is_header = number == 1 and len(fields) == 2 and all(f.strip().isdigit() for f in fields)
            if fields and not is_header:
                if len(fields) < 2:
                    raise self._fault(number)
                self.width = self.width or len(fields[1].split())
                end = self.content.tell()
                try:
                    word = nfc(fields[0].decode())
                except UnicodeDecodeError:
                    raise self._fault(number) from None
                self.places.setdefault(word, (number, end - len(fields[1]), end))
        if not self.places:
            raise self._fault(1)
        # Lemmas come in lower case, and some files know only "Paris".
        for word, place in list(self.places.items()):
            self.places.setdefault(word.lower(), place)

    def vectors(self, words: Sequence[str]) -> Embeddings:
        vectors = np.zeros((len(words), self.width), np.float32)
        for row, word in zip(vectors, words, strict=True):
            if place := self.places.get(word) or self.places.get(word.lower()):
                number, start, end = place
                try:
                    values = [float(value) for value in self.content[start:end].split()]
                except ValueError:
                    raise self._fault(number) from None
                if len(values) != self.width or not all(abs(value) < 1e18 for value in values):
                    raise self._fault(number)
                row[:] = values
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
        return vectors

    def _fault(self, line: int) -> ResourceError:
        return ResourceError(
            f"{self.path}, line {line}: not a word with {self.width or 'its'} numbers; {_LAYOUT}"
        )


_FILES: Loaded[VectorFile] = Loaded()
_VERSIONS: Loaded[str] = Loaded()


def word_vectors(words: Sequence[str], name: str) -> Embeddings:
    """A unit vector for each word, or zeros for a word that the file lacks."""
    named = configured("HDAG_WORD_VECTORS")
    if name in named:
        try:
            file = _FILES.get(named[name], lambda: VectorFile(Path(named[name])))
        except (OSError, ValueError) as error:
            message = f"HDAG_WORD_VECTORS puts {quoted(name)} in {named[name]}, which cannot be read"
            raise ResourceError(f"{message} ({error}); correct the path") from None
        return file.vectors(words)
    if is_embedding_name(name):
        return _embedded(words, name)
    raise ResourceError(
        f"no word vectors are named {quoted(name)}; choose from: "
        f"{', '.join(sorted({*named, *REPOSITORIES, *configured('HDAG_EMBEDDINGS')}))}, or name their "
        "file in HDAG_WORD_VECTORS"
    )


def _embedded(words: Sequence[str], name: str) -> Embeddings:
    """Each word as a sentence of its own. Words come again and again, so they are kept."""
    model = embedder(name)
    if len(model.words) > MOST_WORDS:
        model.words = {}
    known = model.words
    if new := [word for word in dict.fromkeys(words) if word not in known]:
        known.update(zip(new, embed_texts(new, name), strict=True))
    return np.array([known[word] for word in words], np.float32).reshape(len(words), model.width)


def word_vector_versions(name: str) -> dict[str, str]:
    path = configured("HDAG_WORD_VECTORS").get(name)
    if path is None:
        return embedding_versions(name)
    try:
        return {f"word_vectors:{name}": _VERSIONS.get(path, lambda: fingerprint(Path(path)))}
    except OSError:
        return {}
