"""Sentence embeddings through ONNX Runtime: a transformer's pooled token vectors, at unit length."""

import base64
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hdag_core.errors import InputError, ResourceError, install_advice, quoted
from hdag_core.language.analysis import analysed_once, texts_of
from hdag_core.language.catalog import Loaded, configured, fingerprint, optional_module
from hdag_core.runtime import announce, current, run_all, spans
from hdag_core.structures.base import Structure
from hdag_core.workers.pool import WORKER_BYTES, Workers

Embeddings = NDArray[np.float32]
Item = TypeVar("Item")
Result = TypeVar("Result")

MINI_LM, MULTILINGUAL = "all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"
# Found in the Hugging Face cache, once the user has fetched them.
REPOSITORIES = {MINI_LM: "Xenova/all-MiniLM-L6-v2", MULTILINGUAL: f"Xenova/{MULTILINGUAL}"}
FILES = ("onnx/model.onnx", "tokenizer.json")

SECONDS_A_CHARACTER, LOADING_SECONDS = 8e-5, 1.0
WINDOW = 256  # tokens, where the tokeniser states no limit
BATCH_TOKENS = 512
EMBEDDED_HERE = 2.0  # seconds; longer work goes to workers
TEXTS_A_CALL = 512

_ENCODERS = Workers("embedding")

Pooling = Literal["mean", "first", "last"]


class Style(NamedTuple):
    """How an encoder is meant to be used."""

    window: int | None = None
    pooling: Pooling = "mean"
    prefix: str = ""


PLAIN = Style()


class _Tokenised(NamedTuple):
    windows: list[list[int]]  # each has the tokeniser's marks, and the prefix
    skipped: int  # the tokens in front of the text's own, in each window
    offsets: list[tuple[int, int]]  # of the text's own tokens, counted from the start of the prefix


class Embedder:
    def __init__(self, model: Path, tokenizer: Path) -> None:
        announce("loading the embedding model", LOADING_SECONDS, 2.0 * model.stat().st_size)
        onnxruntime = optional_module("onnxruntime", "embeddings")
        tokenizers = optional_module("tokenizers", "embeddings")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # our own threads take a batch each
        options.log_severity_level = 4  # its errors reach us as exceptions
        try:
            self.session = onnxruntime.InferenceSession(str(model), options, ["CPUExecutionProvider"])
            self.tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer))
        except Exception as error:  # neither library has a class for its errors
            message = f"the embedding model in {tokenizer.parent} cannot be loaded: {str(error)[:300]}"
            raise ResourceError(f"{message}; fetch it again") from None
        self.tokenizer.no_padding()
        self.window = (self.tokenizer.truncation or {}).get("max_length", WINDOW)
        self.tokenizer.no_truncation()
        self.input_names = [given.name for given in self.session.get_inputs()]
        self.words: dict[str, Embeddings] = {}  # for word_vectors
        sample = self.tokenizer.encode("a")
        own = [at for at, special in enumerate(sample.special_tokens_mask) if not special]
        self.opening, self.closing = sample.ids[: own[0]], sample.ids[own[-1] + 1 :]
        self.width = self._token_sums([sample.ids], "mean").shape[1]

    def _tokenised(self, text: str, style: Style) -> _Tokenised:
        encoded, lead = (
            self.tokenizer.encode(part, add_special_tokens=False)
            for part in (style.prefix + text, style.prefix.rstrip())
        )
        ids = encoded.ids
        lead = lead.ids if ids[: len(lead)] == lead.ids else []
        room = (style.window or self.window) - len(self.opening + lead + self.closing)
        if room < 1:
            raise InputError("the prefix fills the embedding's window; shorten it, or widen the window")
        starts = range(len(lead), max(len(ids), len(lead) + 1), room) if text.strip() else ()
        windows = [self.opening + lead + ids[start : start + room] + self.closing for start in starts]
        return _Tokenised(windows, len(self.opening + lead), encoded.offsets[len(lead) :])

    def _read(
        self, texts: Sequence[_Tokenised], read: Callable[[list[list[int]]], Embeddings]
    ) -> list[list[Embeddings]]:
        """For each text, what `read` gives for each of its windows."""
        # Windows of one length need no padding, so a text's vector does not depend on its company.
        by_length: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for index, text in enumerate(texts):
            for number, window in enumerate(text.windows):
                by_length[len(window)].append((index, number))
        batches = [
            places[start:stop]
            for length, places in by_length.items()
            if length
            for start, stop in spans(len(places), max(BATCH_TOKENS // length, 1))
        ]
        results = run_all("embedding", lambda batch: read([texts[i].windows[n] for i, n in batch]), batches)
        found: list[dict[int, Embeddings]] = [{} for _ in texts]
        for batch, result in zip(batches, results, strict=True):
            for (index, number), part in zip(batch, result, strict=True):
                found[index][number] = part
        return [[parts[number] for number in sorted(parts)] for parts in found]

    def embed(self, texts: Sequence[str], style: Style = PLAIN) -> Embeddings:
        """A long text is read in windows, and an empty one is the zero vector."""
        tokenised = [self._tokenised(text, style) for text in texts]
        sums = np.zeros((len(texts), self.width), np.float32)
        for index, parts in enumerate(
            self._read(tokenised, partial(self._token_sums, pooling=style.pooling))
        ):
            sums[index] = sum(parts)
        sums /= np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)
        return sums

    def token_vectors(
        self, texts: Sequence[str], style: Style
    ) -> Iterator[tuple[NDArray[np.int64], Embeddings]]:
        """For each text, where its tokens start and end, and their vectors."""
        tokenised = [self._tokenised(text, style) for text in texts]
        for text, parts in zip(tokenised, self._read(tokenised, self._output), strict=True):
            if parts and parts[0].ndim < 2:
                raise InputError(
                    "this embedding model gives one vector a text, and none for its words; choose another"
                )
            own = [part[text.skipped : len(part) - len(self.closing)] for part in parts]
            vectors = np.concatenate([np.zeros((0, self.width), np.float32), *own])
            yield np.array(text.offsets[: len(vectors)], np.int64).reshape(-1, 2) - len(style.prefix), vectors

    def _output(self, windows: list[list[int]]) -> Embeddings:
        ids = np.array(windows, np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        given = {name: known.get(name) for name in self.input_names}
        try:
            return np.asarray(self.session.run(None, given)[0])
        except Exception as error:
            found = f"the embedding model cannot read {ids.shape[1]} tokens at once ({str(error)[:200]})"
            raise InputError(f"{found}; give it a smaller window") from None

    def _token_sums(self, windows: list[list[int]], pooling: Pooling) -> Embeddings:
        """Each window's pooled vector times its length."""
        output = self._output(windows)
        if output.ndim < 3:  # some models pool themselves
            return output
        if pooling == "mean":
            return np.asarray(output.sum(axis=1))
        return np.asarray(output.shape[1] * output[:, 0 if pooling == "first" else -1])


_EMBEDDERS: Loaded[Embedder] = Loaded()
_VERSIONS: Loaded[str] = Loaded()


def embedder(name: str) -> Embedder:
    return _EMBEDDERS.get(_key(name), lambda: Embedder(*_files(name)))


def embed_texts(texts: Sequence[str], name: str, style: Style = PLAIN) -> Embeddings:
    return np.concatenate(encoded(name, Embedder.embed, texts, sum(map(len, texts)), style))


def encoded(
    name: str,
    work: Callable[[Embedder, Sequence[Item], Style], Result],
    items: Sequence[Item],
    characters: int,
    style: Style,
) -> list[Result]:
    """What `work` gives for each run of the items: here if it is brief, and otherwise in workers."""
    characters += (10 + len(style.prefix)) * len(items)
    seconds, memory = SECONDS_A_CHARACTER * characters, 100.0 * characters + 12e3 * len(items)
    if seconds <= EMBEDDED_HERE:
        announce("embedding", seconds, memory)
        return [work(embedder(name), items, style)]
    model, tokenizer = (path.absolute() for path in _files(name))
    runs = spans(len(items), max(1, min(TEXTS_A_CALL, int(len(items) * EMBEDDED_HERE / seconds))))
    workers = min(current().threads, len(runs))
    announce("embedding", seconds, memory + workers * (WORKER_BYTES + 2.0 * model.stat().st_size))
    return run_all(
        "embedding",
        lambda run: _ENCODERS.call(_encoded, model, tokenizer, work, items[slice(*run)], style),
        runs,
    )


def _encoded(model: Path, tokenizer: Path, work: Callable[..., Result], *arguments: Any) -> Result:
    return work(_EMBEDDERS.get((model, tokenizer), lambda: Embedder(model, tokenizer)), *arguments)


def embed(inputs: Sequence[Structure], name: str, style: Style = PLAIN) -> list[Embeddings]:
    """The vector of each text or CoNLL-U input."""
    resource = f"embeddings:{name}" + ("" if style == PLAIN else ":{}:{}:{}".format(*style))
    texts = texts_of(inputs, "the embedding mapping")
    vectors = analysed_once(
        dict(enumerate(texts)),
        resource,
        lambda: model_version(name),
        lambda new: list(embed_texts(new, name, style)),
        _to_json,
        _from_json,
    )
    return list(vectors.values())


def embedding_names() -> list[str]:
    """Of the models that are on this machine."""
    found = []
    for name in sorted({*REPOSITORIES, *configured("HDAG_EMBEDDINGS")}):
        with suppress(ResourceError):
            _files(name)
            found.append(name)
    return found


def is_embedding_name(name: str) -> bool:
    return name in REPOSITORIES or name in configured("HDAG_EMBEDDINGS")


def embedding_versions(name: str) -> dict[str, str]:
    try:
        return {f"embeddings:{name}": model_version(name)}
    except ResourceError:
        return {}


def model_version(name: str) -> str:
    return _VERSIONS.get(_key(name), lambda: fingerprint(*_files(name)))


def _key(name: str) -> tuple[str, str | None]:
    return name, configured("HDAG_EMBEDDINGS").get(name)


def _files(name: str) -> tuple[Path, Path]:
    """The model and its tokeniser."""
    named = configured("HDAG_EMBEDDINGS")
    if name in named:
        folder = Path(named[name])
        model = folder / "model.onnx" if (folder / "model.onnx").is_file() else folder / FILES[0]
        if not (model.is_file() and (folder / FILES[1]).is_file()):
            raise ResourceError(
                f"HDAG_EMBEDDINGS puts {quoted(name)} in {folder}, which must hold tokenizer.json, and "
                "model.onnx or onnx/model.onnx; correct the folder"
            )
        return model, folder / FILES[1]
    if name not in REPOSITORIES:
        raise ResourceError(
            f"no embedding model is named {quoted(name)}; choose from: "
            f"{', '.join(sorted({*REPOSITORIES, *named}))}, or name its folder in HDAG_EMBEDDINGS"
        )
    command = f"hf download {REPOSITORIES[name]} {' '.join(FILES)}"
    try:
        hub = optional_module("huggingface_hub", "embeddings")
    except ResourceError as error:
        raise ResourceError(f"{error} && {command}") from None
    model, tokenizer = (hub.try_to_load_from_cache(REPOSITORIES[name], file) for file in FILES)
    if not (isinstance(model, str) and isinstance(tokenizer, str)):
        raise ResourceError(
            f"the embedding model {quoted(name)} is not on this machine; {install_advice(command)}"
        )
    return Path(model), Path(tokenizer)


def _to_json(vector: Embeddings) -> str:
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()


def _from_json(_text: str, stored: Any) -> Embeddings:
    if not isinstance(stored, str):
        raise ValueError("its embedding is no string")
    vector = np.frombuffer(base64.b64decode(stored, validate=True), "<f4")
    if not (len(vector) and (np.abs(vector) <= 1.001).all()):
        raise ValueError("its embedding is no unit vector")
    return vector.astype(np.float32)
