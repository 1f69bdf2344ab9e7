"""Parsing with spaCy."""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

import orjson

from hdag_core.errors import InputError, LimitError, ResourceError, install_advice, quoted
from hdag_core.language.catalog import EXTRAS, Loaded, configured, optional_module
from hdag_core.runtime import announce, report
from hdag_core.structures.parse import Parse
from hdag_core.structures.treebank import noun_chunks

ENGLISH = "en_core_web_sm"

LOADING_SECONDS, LOADING_BYTES = 2.0, 200e6
SECONDS_A_TOKEN, SECONDS_A_STEP = 2.5e-4, 1.4e-7
BYTES_A_CHARACTER = 10e3  # of one batch
BATCH_CHARACTERS = 12_000
# spaCy keeps every string that it meets, so a long-lived server starts afresh now and then.
MOST_STRINGS = 2_000_000

_MARK = re.compile(r"[^\w\s]|_")


class Pipeline:
    def __init__(self, source: str) -> None:
        announce("loading the pipeline", LOADING_SECONDS, LOADING_BYTES)
        spacy = optional_module("spacy", "text")
        try:
            self.nlp = spacy.load(source)
        except (OSError, ImportError, ValueError) as error:
            raise ResourceError(
                f"spaCy cannot load the pipeline {source}: {str(error).strip()[:400]}"
            ) from None
        self.lock = threading.Lock()  # a pipeline writes to its vocabulary, and some tokenisers to more
        self.first_strings = len(self.nlp.vocab.strings)
        _version.cache_clear()  # it may have been installed since we last looked

    def parse(self, texts: Sequence[str], first_index: int) -> list[Parse]:
        with self.lock:
            docs = [self._tokenise(text, index) for index, text in enumerate(texts, first_index)]
            return list(map(_read, texts, self.nlp.pipe(docs, batch_size=len(docs))))

    def _tokenise(self, text: str, index: int) -> Any:
        if len(text) > self.nlp.max_length:
            limit = f"the text has {len(text):,} characters, and the pipeline reads {self.nlp.max_length:,}"
            raise LimitError(f"{limit}; split it", (index,))
        try:
            # spaCy would take any other white space for a word, and parse around it.
            return self.nlp.make_doc(" ".join(text.split()))
        except Exception as error:  # a tokeniser has limits and errors of its own, as Sudachi does
            raise InputError(f"the pipeline cannot read this text: {str(error)[:200]}", (index,)) from None


_PIPELINES: Loaded[Pipeline] = Loaded()


def parse_texts(texts: Sequence[str], name: str) -> list[Parse]:
    """The parses of texts in NFC. An InputError's location is a text's index."""
    source = _source(name)
    lengths = [len(text) + 10 for text in texts]
    at_once = min(sum(lengths), BATCH_CHARACTERS + max(lengths, default=0))
    announce("parsing", sum(map(_seconds, texts)), BYTES_A_CHARACTER * at_once + 100.0 * sum(lengths))
    pipeline = _PIPELINES.get(source, lambda: Pipeline(source))
    parses: list[Parse] = []
    for start, stop in _batches(lengths):
        report("parsing", start, len(texts))
        parses += pipeline.parse(texts[start:stop], start)
    report("parsing", len(texts), len(texts))
    if len(pipeline.nlp.vocab.strings) > pipeline.first_strings + MOST_STRINGS:
        _PIPELINES.forget(source)
    return parses


def pipeline_names() -> list[str]:
    return sorted({*_installed(), *configured("HDAG_PIPELINES")})


def pipeline_versions(name: str) -> dict[str, str]:
    """Of spaCy and the pipeline. Empty where they are missing, since CoNLL-U needs neither."""
    found = {
        "spacy": _version("spacy"),
        f"pipeline:{name}": _version(configured("HDAG_PIPELINES").get(name), name),
    }
    return found if all(found.values()) else {}


@lru_cache(maxsize=256)
def _version(source: str | None, name: str = "") -> str:
    """Of a package or a folder or, with no source, of the installed pipeline of that name."""
    try:
        if source is None:
            return _installed().get(name, "")
        if name and Path(source).is_dir():
            return str(orjson.loads(Path(source, "meta.json").read_bytes())["version"])
        return metadata.version(source)
    except (metadata.PackageNotFoundError, OSError, ValueError, KeyError):
        return ""


def _installed() -> dict[str, str]:
    """The packages that declare themselves spaCy pipelines, and their versions."""
    points = metadata.entry_points(group="spacy_models")
    return {point.name: point.dist.version for point in points if point.dist}


def _source(name: str) -> str:
    named = configured("HDAG_PIPELINES")
    if name in named:
        return named[name]
    if _version(None, name) or name in _installed():
        return name
    command = (
        f"pip install ginza {name}" if name.startswith("ja_ginza") else f"python -m spacy download {name}"
    )
    if not _version("spacy"):
        command = f"pip install {EXTRAS['text']} && {command}"
    known = f" (there are: {', '.join(pipeline_names())})" if pipeline_names() else ""
    raise ResourceError(
        f"the spaCy pipeline {quoted(name)} is not installed, nor named in HDAG_PIPELINES{known}; "
        + install_advice(command)
    )


def _seconds(text: str) -> float:
    # spaCy takes the marks off a run of characters one by one, and reads the whole run again each time.
    steps = sum(len(run) * len(_MARK.findall(run)) for run in text.split() if len(run) > 50)
    return SECONDS_A_TOKEN * (1 + len(text) / 5 + len(_MARK.findall(text))) + SECONDS_A_STEP * steps


def _batches(lengths: Sequence[int]) -> Iterator[tuple[int, int]]:
    start = filled = 0
    for stop, length in enumerate(lengths, 1):
        filled += length
        if filled >= BATCH_CHARACTERS or stop == len(lengths):
            yield start, stop
            start, filled = stop, 0


def _read(text: str, doc: Any) -> Parse:
    tokens = list(doc)
    starts = [token.idx for token in tokens]
    ends = [token.idx + len(token) for token in tokens]
    if " ".join(text.split()) != text:
        places = [at for run in re.finditer(r"\S+", text) for at in range(run.start(), run.end() + 1)]
        starts, ends = [places[start] for start in starts], [places[end - 1] + 1 for end in ends]
    words = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    pos = [token.pos_ for token in tokens]
    heads = [-1 if (head := token.head.i) == word else head for word, token in enumerate(tokens)]
    parsed = doc.has_annotation("DEP")
    relations = [
        "" if not parsed else "root" if head < 0 else token.dep_ or "dep"
        for token, head in zip(tokens, heads, strict=True)
    ]
    if parsed and doc.noun_chunks_iterator:
        chunks = _apart([(chunk.start, chunk.end, chunk.root.i) for chunk in doc.noun_chunks])
    else:
        chunks = noun_chunks(pos, heads, relations)
    return Parse(
        text=text,
        words=words,
        starts=starts,
        ends=ends,
        lemmas=[(token.lemma_ or word).lower() for token, word in zip(tokens, words, strict=True)],
        pos=pos,
        tags=[token.tag_ or token.pos_ for token in tokens],
        heads=heads,
        relations=relations,
        sentences=[word for word, token in enumerate(tokens) if not word or token.is_sent_start],
        entities=[(entity.start, entity.end, entity.label_) for entity in doc.ents],
        chunks=chunks,
    )


def _apart(chunks: list[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
    """In some languages spaCy's chunks overlap. The earlier one stays."""
    kept: list[tuple[int, int, int]] = []
    for chunk in sorted(chunks):
        if not kept or kept[-1][1] <= chunk[0]:
            kept.append(chunk)
    return kept
