"""The cache of analyses on disk: what it saves, and that it never changes an answer."""

import multiprocessing
import sqlite3
import stat
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from hdag_core import ResourceError, Text, kernel_from_spec
from hdag_core.language import analysis, embeddings
from hdag_core.language.analysis import analyse
from hdag_core.language.disk_cache import FILE_NAME, DiskCache
from tests.support.command import hdag
from tests.support.language import needs_english, needs_mini_lm  # noqa: F401
from tests.support.outside import ROOT

TEXTS = ["Which dog barks loudest?", "Ann sailed to New York. She liked it.", "Où est le café ?", ""]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HDAG_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def analysed(monkeypatch, english):
    """The texts that reach the real pipeline or the real embedding model."""
    seen = []

    def watch(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda texts, *rest: seen.extend(texts) or real(texts, *rest))

    watch(analysis, "parse_texts")
    watch(embeddings, "embed_texts")
    return seen


def parses():
    return [parse.to_json() for parse in analyse([Text(text=text) for text in TEXTS])]


@pytest.mark.usefixtures("mini_lm")
def test_a_second_call_analyses_nothing_and_gives_the_same_values(folder, analysed):
    first = kernel_from_spec("english-embeddings").gram(TEXTS)
    assert sorted(analysed) == sorted(TEXTS * 2)
    analysed.clear()
    np.testing.assert_array_equal(kernel_from_spec("english-embeddings").gram(TEXTS), first)
    assert analysed == []
    assert stat.S_IMODE((folder / FILE_NAME).stat().st_mode) == 0o600


def test_another_version_of_the_pipeline_parses_again(folder, analysed, monkeypatch):
    parses()
    monkeypatch.setattr(analysis, "pipeline_stamp", lambda name: "retrained")
    parses()
    assert analysed == TEXTS * 2


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE analyses SET value = CAST(replace(value, 'dog', 'cat') AS BLOB)",
        "UPDATE analyses SET value = (SELECT value FROM analyses WHERE turn = 2) WHERE turn = 1",
        "UPDATE analyses SET value = NULL",
        "ALTER TABLE analyses RENAME value TO other",
        lambda content: content[:5000],
        lambda content: b"not a database" * 100,
    ],
    ids=["a changed word", "another text's", "no value", "another layout", "cut short", "foreign"],
)
def test_damage_changes_no_parse_and_heals(folder, analysed, damage):
    expected, path = parses(), folder / FILE_NAME
    if callable(damage):
        path.write_bytes(damage(path.read_bytes()))
    else:
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(damage)
    analysed.clear()
    assert parses() == expected and TEXTS[0] in analysed
    analysed.clear()
    assert parses() == expected and analysed == []


def test_a_folder_that_cannot_be_made_costs_only_a_warning(folder, analysed, caplog):
    folder.write_text("a file")
    assert parses() == parses()
    assert caplog.text.count("cannot keep analyses") == 1


def test_the_file_stays_within_its_bound_and_keeps_what_is_used(folder, monkeypatch):
    monkeypatch.setenv("HDAG_CACHE_BYTES", "300000")
    cache = DiskCache(folder, "resource", "1")
    cache.set_many({"used": 1, "unused": 2})
    for turn in range(60):
        cache.set_many({f"{turn} {index}": "x" * 1000 for index in range(20)})
        assert cache.get_many(["used"]) == {"used": 1}
        assert cache.path.stat().st_size <= 300_000
    assert list(cache.get_many(["unused", "59 0"])) == ["59 0"]


def test_a_bound_that_is_no_number_is_refused(folder, monkeypatch):
    monkeypatch.setenv("HDAG_CACHE_BYTES", "plenty")
    with pytest.raises(ResourceError, match="HDAG_CACHE_BYTES"):
        DiskCache(folder, "resource", "1")


def write_and_read(folder):
    cache, found = DiskCache(folder, "resource", "1"), {}
    for turn in range(100):
        texts = [str(number) for number in range(10 * turn, 10 * turn + 30)]
        cache.set_many({text: text * 100 for text in texts})
        found |= cache.get_many(texts)
    return found


def test_processes_share_it(folder):
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        for found in pool.map(write_and_read, [folder] * 3):
            assert len(found) > 500 and all(value == text * 100 for text, value in found.items())


def test_only_the_commands_use_the_users_folder(tmp_path, monkeypatch, analysed):
    monkeypatch.delenv("HDAG_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    train = ["train", ROOT / "examples/questions.csv", "--kernel", "english", "-o", tmp_path / "m.hdag"]
    parses()
    hdag(*train, "--no-cache")
    assert not (tmp_path / "home").exists()
    hdag(*train)
    assert (tmp_path / "home/hdag" / FILE_NAME).exists()
    analysed.clear()
    hdag(*train)
    assert analysed == []
    hdag(*train, "--no-cache")
    assert analysed
