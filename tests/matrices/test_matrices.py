"""Matrices on disk and on a real Dask cluster, against those computed here in one piece."""

import errno
import io
import os
import shutil
import socket
import subprocess
import sys
import threading
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from hdag_core import ClusterError, HDAGKernel, InputError, train
from hdag_core.engine import tiles
from hdag_core.learning.methods import screening
from hdag_core.matrices import cluster as cluster_module
from hdag_core.matrices import comparison
from hdag_core.matrices.in_memory import gram, neighbors
from hdag_core.matrices.on_disk import write_gram
from hdag_core.runtime import running
from tests.support.cluster import ROOT, running_cluster
from tests.support.examples import SlowKernel, sentences

KERNEL = HDAGKernel(max_size=2)
TEXTS, LABELS = sentences(300)
SIDES = pytest.mark.parametrize("columns", [None, TEXTS[40:90]], ids=["square", "rectangle"])

pytestmark = pytest.mark.xdist_group("cluster")


def interrupt(path, columns=None, step="comparing"):
    def watch(now, done, total):
        if now == step and (step != "comparing" or (total == len(TEXTS) and done >= 100)):
            raise KeyboardInterrupt

    with running(watch=watch), pytest.raises(KeyboardInterrupt):
        write_gram(path, KERNEL, TEXTS, columns)


def test_the_caller_may_stop_before_any_band_is_computed(monkeypatch):
    def watch(step, done, total):
        if step == "comparing":
            raise KeyboardInterrupt

    starts = []
    monkeypatch.setattr(comparison.Comparison, "band", lambda _, start, stop: starts.append(start))
    with running(watch=watch), pytest.raises(KeyboardInterrupt):
        neighbors(KERNEL, TEXTS, top_k=1)
    assert not starts


def test_mirror_copies_the_lower_triangle():
    values = np.random.default_rng(0).random((11, 11))
    expected = np.tril(values) + np.tril(values, -1).T
    comparison.mirror(values, side=4)
    np.testing.assert_array_equal(values, expected)


@SIDES
@pytest.mark.parametrize("top_k", [3, 1000])
def test_neighbors_are_the_largest_cells(columns, top_k):
    kernel = HDAGKernel(max_size=1, normalize=False)  # whole numbers, so many ties
    whole = kernel.gram(TEXTS, columns)
    indexes, values = neighbors(kernel, TEXTS, columns, top_k=top_k)
    np.testing.assert_array_equal(indexes, np.argsort(-whole, kind="stable")[:, :top_k])
    np.testing.assert_array_equal(values, -np.sort(-whole)[:, :top_k])


@pytest.mark.parametrize(
    ("rows", "columns"), [(TEXTS, None), (TEXTS, TEXTS[:7]), ([], None), (TEXTS[:2], [])]
)
def test_the_file_holds_the_matrix_and_nothing_is_left_beside_it(tmp_path, monkeypatch, rows, columns):
    monkeypatch.setattr(tiles, "TILE_ROWS", 16)
    assert write_gram(tmp_path / "k.npy", KERNEL, rows, columns) == 0
    np.testing.assert_allclose(np.load(tmp_path / "k.npy"), KERNEL.gram(rows, columns), atol=1e-12)
    assert [path.name for path in tmp_path.iterdir()] == ["k.npy"]


@SIDES
def test_an_interrupted_matrix_resumes_and_the_old_file_stays_until_then(tmp_path, monkeypatch, columns):
    path, starts, band = tmp_path / "k.npy", [], comparison.Comparison.band
    path.write_bytes(b"old")
    interrupt(path, columns)
    assert path.read_bytes() == b"old"
    monkeypatch.setattr(comparison.Comparison, "band", lambda c, *run: starts.append(run[0]) or band(c, *run))
    assert 100 <= write_gram(path, KERNEL, TEXTS, columns) == min(starts) < 300
    np.testing.assert_allclose(np.load(path), KERNEL.gram(TEXTS, columns), atol=1e-12)


def test_it_resumes_after_an_interruption_in_mirroring(tmp_path):
    interrupt(tmp_path / "k.npy", step="mirroring")
    assert write_gram(tmp_path / "k.npy", KERNEL, TEXTS) == 300
    np.testing.assert_allclose(np.load(tmp_path / "k.npy"), KERNEL.gram(TEXTS), atol=1e-12)


def test_it_resumes_after_a_kill(tmp_path):
    program = f"""
import os, signal
from hdag_core.matrices import on_disk
from hdag_core.runtime import running
on_disk.CHECKPOINT_SECONDS = 0
def watch(step, done, total):
    if step == "comparing" and total == 300 and done >= 100:
        os.kill(os.getpid(), signal.SIGKILL)
with running(watch=watch):
    on_disk.write_gram({str(tmp_path / "k.npy")!r}, {KERNEL.model_dump()}, {TEXTS})
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == -9
    assert 100 <= write_gram(tmp_path / "k.npy", KERNEL, TEXTS) < 300
    np.testing.assert_allclose(np.load(tmp_path / "k.npy"), KERNEL.gram(TEXTS), atol=1e-12)


@pytest.mark.parametrize(
    ("kernel", "rows", "columns", "words"),
    [
        (HDAGKernel(max_size=2, skip=0.4), TEXTS, None, "different kernel"),
        (KERNEL, TEXTS[::-1], None, "different inputs"),
        (KERNEL, TEXTS, TEXTS, "different inputs"),
    ],
)
def test_other_work_does_not_resume_it_unless_told_to_restart(tmp_path, kernel, rows, columns, words):
    path = tmp_path / "k.npy"
    interrupt(path)
    before = (tmp_path / "k.npy.partial").read_bytes()
    with pytest.raises(InputError, match=words):
        write_gram(path, kernel, rows, columns)
    assert (tmp_path / "k.npy.partial").read_bytes() == before
    assert write_gram(path, kernel, rows, columns, restart=True) == 0
    np.testing.assert_allclose(np.load(path), kernel.gram(rows, columns), atol=1e-12)


@pytest.mark.parametrize(("suffix", "length"), [("partial", 5000), ("partial", 0), ("progress", 20)])
def test_a_damaged_draft_is_refused(tmp_path, suffix, length):
    interrupt(tmp_path / "k.npy")
    os.truncate(tmp_path / f"k.npy.{suffix}", length)
    with pytest.raises(InputError, match="damaged"):
        write_gram(tmp_path / "k.npy", KERNEL, TEXTS)


def test_a_second_writer_is_refused(tmp_path):
    refusals = []

    def watch(*_):
        with running(watch=None), pytest.raises(InputError, match="another process") as caught:
            write_gram(tmp_path / "k.npy", KERNEL, ["a"])
        refusals.append(caught)

    with running(watch=watch):
        write_gram(tmp_path / "k.npy", KERNEL, TEXTS[:5])
    assert refusals
    assert np.load(tmp_path / "k.npy").shape == (5, 5)


def test_a_bad_input_or_a_small_disk_leaves_nothing_behind(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="/rows/1"):
        write_gram(tmp_path / "k.npy", KERNEL, ["a", {"vector": [1]}])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(OSError, match="make room") as caught:
        write_gram(tmp_path / "k.npy", KERNEL, TEXTS)
    assert caught.value.errno == errno.ENOSPC
    assert not list(tmp_path.iterdir())


def test_a_pipe_gets_the_matrix(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=write_gram, args=(pipe, KERNEL, TEXTS[:5]))
    writer.start()
    np.testing.assert_array_equal(np.load(io.BytesIO(pipe.read_bytes())), KERNEL.gram(TEXTS[:5]))
    writer.join()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    KERNEL.gram(TEXTS)  # compiles once, for the workers too
    with running_cluster(tmp_path_factory.mktemp("dask"), workers=2) as started:
        yield started


@SIDES
def test_a_cluster_gives_the_local_results(cluster, tmp_path, columns):
    local = KERNEL.gram(TEXTS, columns)
    np.testing.assert_allclose(gram(KERNEL, TEXTS, columns, scheduler=cluster.address), local, atol=1e-12)
    _, values = neighbors(KERNEL, TEXTS, columns, top_k=4, scheduler=cluster.address)
    np.testing.assert_allclose(values, -np.sort(-local)[:, :4], atol=1e-12)
    interrupt(tmp_path / "k.npy", columns)
    assert write_gram(tmp_path / "k.npy", KERNEL, TEXTS, columns, scheduler=cluster.address) >= 100
    np.testing.assert_allclose(np.load(tmp_path / "k.npy"), local, atol=1e-12)


@pytest.mark.parametrize("method", ["matrix", "nystrom", "screened"])
def test_a_cluster_trains_the_local_model(cluster, tmp_path, monkeypatch, method):
    monkeypatch.setattr(screening, "FIRST_SAMPLE", 9)
    kernel, options = SlowKernel(log=str(tmp_path / "log")), {"method": method, "C": 0.1}
    model = train(TEXTS[:12], LABELS[:12], kernel, scheduler=cluster.address, **options)
    assert str(os.getpid()) not in (tmp_path / "log").read_text().split()
    local = train(TEXTS[:12], LABELS[:12], kernel, **options)
    np.testing.assert_allclose(model.scores(TEXTS[12:20]), local.scores(TEXTS[12:20]), atol=1e-9)


def test_each_worker_reads_the_inputs_once_and_forgets_them(cluster, tmp_path):
    gram(SlowKernel(log=str(tmp_path / "log")), TEXTS[:60], scheduler=cluster.address)
    readings = Counter(map(int, (tmp_path / "log").read_text().split()))
    assert readings == {process.pid: 1 for process in cluster.processes[1:] if process.poll() is None}
    with cluster.client() as client:
        assert not client.who_has()


def test_a_workers_error_names_the_input(cluster):
    with pytest.raises(InputError) as caught:
        gram(KERNEL, ["a"], ["b", {"vector": [1]}], scheduler=cluster.address)
    assert caught.value.location == ("columns", 1)


def test_a_worker_killed_midway_changes_nothing(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "BAND_SECONDS", 0.002)
    victim = cluster.processes[1]

    def watch(step, done, total):
        if step == "comparing" and 20 <= done < 60:
            victim.kill()

    with running(watch=watch):
        values = gram(SlowKernel(log=str(tmp_path / "log")), TEXTS[:100], scheduler=cluster.address)
    assert victim.poll() == -9
    words = [set(text.split()) for text in TEXTS[:100]]
    np.testing.assert_array_equal(values, [[len(a & b) for b in words] for a in words])


def test_a_cluster_that_loses_its_workers_or_its_scheduler_says_so(cluster, monkeypatch):
    """Last, as it ends the cluster."""
    monkeypatch.setattr(cluster_module, "WORKERLESS_SECONDS", 0.2)
    for worker in cluster.processes[1:]:
        worker.kill()
    with pytest.raises(ClusterError, match="no workers"):
        gram(KERNEL, TEXTS, scheduler=cluster.address)
    monkeypatch.setattr(cluster_module, "WORKERLESS_SECONDS", 60)
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 2)
    with (
        running(watch=lambda *_: cluster.processes[0].kill()),
        pytest.raises(ClusterError, match="cut off"),
    ):
        gram(KERNEL, TEXTS, scheduler=cluster.address)


def test_a_wrong_address_is_named(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="no Dask scheduler answers"):
            gram(KERNEL, ["a"], scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    for address in ("", "nonsense://127.0.0.1:1"):
        with pytest.raises(InputError, match="address"):
            gram(KERNEL, ["a"], scheduler=address)
