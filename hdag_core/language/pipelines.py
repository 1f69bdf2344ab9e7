"""Parsing with spaCy."""

import gc
import math
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import orjson

from hdag_core.errors import InputError, LimitError, ResourceError, install_advice, quoted
from hdag_core.language.catalog import EXTRAS, Loaded, configured, optional_module
from hdag_core.runtime import announce, current, filled_spans, in_turn, report, run_all, running
from hdag_core.structures.parse import Parse
from hdag_core.structures.treebank import noun_chunks
from hdag_core.workers.pool import WORKER_BYTES, Workers

ENGLISH = "en_core_web_sm"

LOADING_SECONDS, LOADING_BYTES = 2.0, 200e6
SECONDS_A_TOKEN = 2.5e-4
BYTES_A_CHARACTER = 10e3  # of one batch
BATCH_CHARACTERS = 12_000
PARSED_HERE = 0.25  # seconds; longer work goes to workers, where it can be stopped and holds up no other
# spaCy keeps every string that it meets, so a long-lived process starts afresh now and then.
MOST_STRINGS, CHARACTERS_A_STRING = 200_000, 50
# spaCy takes the marks off a run of characters one by one, and reads the whole run again each time. So a run
# is one word if its length times its marks is past the first of these, or its length is past the second.
MOST_STEPS, LONGEST_RUN = 40_000, 2000

_MARK = re.compile(r"[^\w\s]|_")
_PARSERS = Workers("parsing")


def _is_one_word(run: str) -> bool:
    return len(run) > LONGEST_RUN or (
        len(run) ** 2 > MOST_STEPS and len(run) * len(_MARK.findall(run)) > MOST_STEPS
    )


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
        if isinstance(tokenizer := self.nlp.tokenizer, spacy.tokenizer.Tokenizer):
            own = tokenizer.token_match
            tokenizer.token_match = lambda run: _is_one_word(run) or (own and own(run))
        self.lock = threading.Lock()  # a pipeline writes to its vocabulary, and some tokenisers to more
        self.strings_met = 0.0  # a long one counts as several
        _version.cache_clear()  # it may have been installed since we last looked

    def parse(self, texts: Sequence[str], first_index: int) -> list[Parse]:
        with in_turn(self.lock, "parsing"):
            known = len(self.nlp.vocab.strings)
            docs = [self._tokenise(text, index) for index, text in enumerate(texts, first_index)]
            parses = list(map(_read, texts, self.nlp.pipe(docs, batch_size=len(docs))))
            if new := len(self.nlp.vocab.strings) - known:
                self.strings_met += max(new, sum(map(len, texts)) / CHARACTERS_A_STRING)
            return parses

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
    seconds, batches = sum(map(_seconds, texts)), filled_spans(lengths, BATCH_CHARACTERS)
    if seconds <= PARSED_HERE:
        announce("parsing", seconds, BYTES_A_CHARACTER * sum(lengths))
        parses = []
        for start, stop in batches:
            report("parsing", start, len(texts))
            parses += _parsed(source, texts[start:stop], start)
        return parses
    # A worker is worth its start only for work that takes longer than that.
    workers = min(current().threads, len(batches), math.ceil(seconds / LOADING_SECONDS))
    each = (
        WORKER_BYTES + LOADING_BYTES + BYTES_A_CHARACTER * min(sum(lengths), BATCH_CHARACTERS + max(lengths))
    )
    announce("parsing", seconds, workers * each + 100.0 * sum(lengths))
    with running(workers=workers):
        parts = run_all(
            "parsing", lambda run: _PARSERS.call(_parsed, source, texts[slice(*run)], run[0]), batches
        )
    return [parse for part in parts for parse in part]


def _parsed(source: str, texts: Sequence[str], first_index: int) -> list[Parse]:
    pipeline = _PIPELINES.get(source, lambda: Pipeline(source))
    parses = pipeline.parse(texts, first_index)
    if pipeline.strings_met > MOST_STRINGS:
        _PIPELINES.forget(source)
        del pipeline
        gc.collect()  # its parts refer to each other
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


def pipeline_stamp(name: str) -> str:
    """Its versions and the state of its files, since one that is trained again often keeps its version."""
    return f"{pipeline_versions(name)} {_files_of(_source(name))}"


@lru_cache(maxsize=256)
def _files_of(source: str) -> list[tuple[str, int, int]]:
    folders = [source]
    if not Path(source).is_dir():
        folders = []
        with suppress(ImportError, ValueError):  # loading it will say what is wrong
            folders = getattr(find_spec(source), "submodule_search_locations", None) or []
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.suffix != ".pyc")
    return sorted(
        (str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files if path.is_file()
    )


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
        return str(Path(named[name]).resolve()) if Path(named[name]).is_dir() else named[name]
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
    marks = sum(len(_MARK.findall(run)) for run in text.split() if not _is_one_word(run))
    return SECONDS_A_TOKEN * (1 + len(text) / 5 + marks)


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
