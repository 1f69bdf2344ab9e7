"""The collection's file. Run as a program, this kills writers: forking needs a process without threads."""

import errno
import itertools
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hdag_core import Collection, CollectionFileError, InputError
from hdag_core.engine.features.bounds import BoundedIndex
from hdag_core.search import segments, vectors
from hdag_core.search.copies import drafted
from hdag_core.search.database import FORMAT_VERSION
from tests.support.examples import sentences
from tests.support.language import needs_english  # noqa: F401
from tests.support.outside import ROOT

KILLS, BATCH = 50, 8
KEPT = ROOT / "tests/data/collections"
TEXTS = sentences(60)[0]


def write_until_killed(path, writer):
    segments.SAVED_FROM = 50  # so that kills also land in merges
    with Collection.open(path) as collection:
        for count in itertools.count():
            batch = f"{writer}x{count}"
            ids = [f"{batch}/{n}" for n in range(BATCH)]
            os.write(1, f"begun {batch}\n".encode())
            collection.add([f"{batch} w{n}" for n in range(BATCH + 1)], [*ids, "replaced"])
            os.write(1, f"added {batch}\n".encode())


def kill_writers(path):
    with Collection.create(path) as collection:
        collection.add(["warm", "up"], ["replaced", "first"])
    chance = random.Random(0)
    for first in range(0, KILLS, 2):
        writers = [os.fork() or write_until_killed(path, writer) for writer in (first, first + 1)]
        while not Path(f"{path}-wal").exists():
            time.sleep(0.001)
        time.sleep(chance.uniform(0.05, 0.25))
        for process in writers:
            os.kill(process, signal.SIGKILL)
            assert os.waitpid(process, 0)[1] == signal.SIGKILL


def test_kills_lose_nothing_acknowledged_and_tear_no_batch(tmp_path):
    command = [sys.executable, "-m", "tests.search.test_file", tmp_path / "c"]
    lines = [line.split() for line in subprocess.check_output(command, cwd=ROOT, text=True).splitlines()]
    begun, added = ({batch for said, batch in lines if said == word} for word in ("begun", "added"))
    assert len(added) > KILLS and len(begun - added) > KILLS / 2
    with Collection.open(tmp_path / "c") as collection:
        sizes = {}
        for batch, hits in zip(begun, collection.search(list(begun), top_k=99), strict=True):
            sizes[batch] = sum(hit.id.startswith(f"{batch}/") for hit in hits)
        assert {sizes[batch] for batch in added} == {BATCH} and set(sizes.values()) <= {0, BATCH}
        assert len(collection) == sum(sizes.values()) + 2


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "SAVED_FROM", 10)
    with Collection.create(tmp_path / "c") as collection:
        collection.add(TEXTS, range(60), [{"n": n} for n in range(60)])
    return tmp_path / "c"


def answers(path):
    with Collection.open(path) as collection:
        return collection.search(TEXTS[:5]), collection.duplicates(0.3), list(collection)


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_a_closed_collection_is_one_file_that_opens_without_listing_anything(path, monkeypatch):
    assert [file.name for file in path.parent.iterdir()] == ["c"]
    monkeypatch.delattr(BoundedIndex, "of")
    assert answers(path)[0][0][0].id == 0


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM segments",
        "DELETE FROM segments; DELETE FROM vectors WHERE serial % 2",
        "DROP TABLE segments; DROP TABLE vectors",
        "UPDATE segments SET arrays = zeroblob(length(arrays))",
        "UPDATE segments SET stop = 30",
        "UPDATE segments SET start = 5, arrays = 'text', size = NULL",
        "UPDATE vectors SET features = zeroblob(length(features))",
        "UPDATE vectors SET features = 7",
        "another engine",
    ],
)
def test_a_missing_or_damaged_index_is_built_again_and_saved(path, harm, monkeypatch):
    expected = answers(path)
    if harm == "another engine":
        monkeypatch.setattr(vectors, "INDEX_VERSION", -1)
        with monkeypatch.context() as patch, pytest.raises(AttributeError):
            patch.delattr(BoundedIndex, "of")
            answers(path)
    else:
        run_sql(path, harm)
    assert answers(path) == expected
    monkeypatch.delattr(BoundedIndex, "of")
    assert answers(path) == expected


def test_index_arrays_that_would_mislead_compiled_code_are_refused(path):
    with Collection.open(path) as collection:
        collection.prepare()
        [segment] = collection._index.latest.alive
    for place, array in enumerate(arrays := segment.listed.arrays()):
        longer = np.concatenate([array, np.zeros((1, *array.shape[1:]), array.dtype)])
        with pytest.raises(ValueError, match="do not agree"):
            BoundedIndex.from_arrays([*arrays[:place], longer, *arrays[place + 1 :]])
    with pytest.raises(ValueError, match="do not agree"):
        BoundedIndex.from_arrays([*arrays[:3], arrays[3] + np.uint16(1), *arrays[4:]])


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        ("PRAGMA application_id = 5", "another program"),
        (f"PRAGMA user_version = {FORMAT_VERSION + 1}", "upgrade hdag"),
        ("CREATE TRIGGER t AFTER INSERT ON items BEGIN DELETE FROM inputs; END", "tables"),
        ("ALTER TABLE items RENAME TO real; CREATE VIEW items AS SELECT * FROM real", "tables"),
        ("DROP TABLE inputs", "tables"),
        ("DELETE FROM counters", "counters"),
        ("DELETE FROM items WHERE serial = 3", "number of items"),
        ("DELETE FROM inputs WHERE serial = 3", "missing"),
        ("UPDATE items SET data = CAST('{}' AS BLOB)", "checksum"),
        ("UPDATE inputs SET input = CAST(replace(input, 'who', 'how') AS BLOB)", "checksum"),
        ("UPDATE settings SET value = CAST(replace(value, '3', '2') AS BLOB)", "kernel"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(path, harm, words):
    run_sql(path, harm)
    with pytest.raises(CollectionFileError, match=words):
        answers(path)


def test_cut_and_garbled_files_are_refused_or_answer_rightly(path):
    expected, content, chance, refused = answers(path), path.read_bytes(), random.Random(0), 0
    for trial in range(60):
        at = chance.randrange(len(content))
        garbled = content[:at] + chance.randbytes(300) + content[at + 300 :]
        (copy := path.with_name(f"{trial}")).write_bytes(
            garbled if trial % 6 else content[: at * trial // 60]
        )
        try:
            assert answers(copy) == expected
        except CollectionFileError:
            refused += 1
    assert 10 <= refused < 60


def test_an_existing_file_is_not_overwritten_and_a_missing_one_not_made(path):
    with pytest.raises(FileExistsError):
        Collection.create(path)
    with pytest.raises(FileNotFoundError):
        Collection.open(path.with_name("none"))
    with Collection.open(path) as collection:
        assert len(collection) == 60
        with pytest.raises(FileExistsError):
            collection.copy(path)
    with pytest.raises(InputError, match="closed"):
        len(collection)
    assert [file.name for file in path.parent.iterdir()] == ["c"]


def test_a_name_that_is_taken_meanwhile_is_not_overwritten(tmp_path):
    with pytest.raises(FileExistsError), drafted(tmp_path / "c") as draft:
        Collection.create(draft).close()
        (tmp_path / "c").write_text("another's")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["another's"]


def test_a_plain_copy_of_an_open_file_has_its_writes(path):
    with Collection.open(path) as collection:
        collection.add(["more"])
        subprocess.check_call(["cp", path, path.with_name("copy")])
    assert len(answers(path.with_name("copy"))[2]) == 61


def test_a_reader_that_may_not_write_leaves_no_files_and_sees_later_writes(path, monkeypatch):
    """The tests may run as root, whom no permission stops."""

    def as_another_user(call):
        with monkeypatch.context() as patch:
            patch.setattr(os, "access", lambda *_: False)
            return call()

    reader = as_another_user(lambda: Collection.open(path))
    assert (
        as_another_user(lambda: reader.search(TEXTS[:1]))[0][0].id == 0
        and len(list(path.parent.iterdir())) == 1
    )
    with pytest.raises(PermissionError):
        as_another_user(lambda: reader.add(["a"]))
    with Collection.open(path) as writer:
        writer.remove([0])
        writer.add(TEXTS * 5, range(100, 400))
    assert as_another_user(lambda: reader.search(TEXTS[:1]))[0][0].id == 100


def test_a_full_disk_leaves_the_collection_as_it_was(path):
    expected, limits = answers(path), resource.getrlimit(resource.RLIMIT_FSIZE)
    with Collection.open(path) as collection:
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size, limits[1]))
        try:
            with pytest.raises(OSError, match="full") as caught:
                collection.add(sentences(2000)[0], range(2000))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert caught.value.errno == errno.ENOSPC and answers(path) == expected
        collection.add(["more"])
        assert len(collection) == 61


@pytest.mark.usefixtures("english")
@pytest.mark.filterwarnings("ignore::hdag_core.ResourceVersionWarning")
@pytest.mark.parametrize("file", sorted(KEPT.glob("*.collection")), ids=lambda file: file.stem)
def test_a_kept_file_opens_whole(file, tmp_path):
    """Each was written by the first commit that had its format version. None may ever be written anew."""
    expected = json.loads(file.with_suffix(".json").read_text())
    with Collection.open(shutil.copy(file, tmp_path)) as collection:
        assert [[item.id, item.input.to_json(), item.data] for item in collection] == expected["items"]
        for hits, kept in zip(collection.search(ids=expected["queries"]), expected["hits"], strict=True):
            assert [hit.id for hit in hits] == list(kept[0])
            assert [hit.value for hit in hits] == pytest.approx(kept[1])
        collection.add([next(iter(collection)).input], ["new"])
        assert len(collection) == len(expected["items"]) + 1


def test_the_current_format_has_a_kept_file():
    assert list(KEPT.glob(f"*-{FORMAT_VERSION}.collection"))


if __name__ == "__main__":
    kill_writers(Path(sys.argv[1]))
