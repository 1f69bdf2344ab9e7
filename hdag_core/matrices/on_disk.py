"""A matrix written to a .npy file band by band, so that it can outgrow memory and outlive an interruption."""

import errno
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from xxhash import xxh3_128, xxh3_128_hexdigest

from hdag_core.errors import InputError
from hdag_core.files import sync_folder, written_atomically
from hdag_core.kernels.base import KernelLike
from hdag_core.kernels.self_kernels import VALUES_VERSION
from hdag_core.matrices.comparison import Comparison, mirror
from hdag_core.matrices.in_memory import gram
from hdag_core.runtime import with_workers
from hdag_core.structures.inputs import InputLike

CHECKPOINT_SECONDS = 5.0  # the most work that a kill or a power cut loses


def write_gram(
    path: str | PathLike[str],
    kernel: KernelLike,
    rows: Iterable[InputLike],
    columns: Iterable[InputLike] | None = None,
    *,
    restart: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
) -> int:
    """Write the matrix as a .npy file. Returns how many rows an interrupted call had already done.

    `path` appears only when it is whole. Until then the work is in PATH.partial and PATH.progress, which the
    same call takes up again. A call with another kernel or other inputs refuses them, unless `restart`.
    """
    comparison, target = Comparison.of(kernel, rows, columns), Path(path)
    if 0 in comparison.shape or (target.exists() and not target.is_file()):  # nothing that can be mapped
        values = gram(kernel, comparison.rows, comparison.columns, scheduler=scheduler, workers=workers)
        with written_atomically(target) as file:
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(values))
            file.write(values.reshape(-1).data)
        return 0
    draft = Draft(target.resolve(), comparison)
    with with_workers(workers), draft.locked():
        resumed = 0 if restart else draft.rows_done()
        draft.fill(resumed, scheduler)
        draft.publish()
    return resumed


class Draft:
    """An unfinished matrix, and the record of how many of its rows are safely on disk."""

    def __init__(self, target: Path, comparison: Comparison) -> None:
        self.target = target
        self.comparison = comparison
        self.partial = target.with_name(f"{target.name}.partial")
        self.progress = target.with_name(f"{target.name}.progress")
        self.identity = _identity(comparison)

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        if not self.target.parent.is_dir():  # the lock would make it
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self.target))
        lock = self.target.with_name(f"{self.target.name}.lock")
        try:
            held = FileLock(lock).acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"another process is writing {self.target}; wait, or name another file"
            ) from None
        with held:
            try:
                yield
            finally:
                # Windows cannot remove an open file, and there the lock removes its own once it is free.
                if os.name == "posix":
                    lock.unlink(missing_ok=True)

    def rows_done(self) -> int:
        if not (self.partial.exists() and self.progress.exists()):
            return 0
        remedy = "restart to discard it, or name another file"
        try:
            record = orjson.loads(self.progress.read_bytes())
            others = [part for part, digest in self.identity.items() if record[part] != digest]
            done, shape = record["done"], np.lib.format.open_memmap(self.partial, "r").shape
            whole = shape == self.comparison.shape and isinstance(done, int) and 0 <= done <= shape[0]
        except (ValueError, KeyError, TypeError):
            others, whole = [], False
        if others:
            raise InputError(f"{self.partial} was begun with different {' and '.join(others)}; {remedy}")
        if not whole:
            raise InputError(f"{self.partial} or its progress file is damaged; {remedy}")
        return int(done)

    def fill(self, first: int, scheduler: str | None) -> None:
        if not first:
            self._create()
        values = np.lib.format.open_memmap(self.partial, "r+")
        done, saved_at = first, time.monotonic()
        try:
            for start, stop, band in self.comparison.bands(first, scheduler):
                values[start:stop, : band.shape[1]] = band
                done = stop
                if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                    self._checkpoint(values, done)
                    saved_at = time.monotonic()
            if self.comparison.triangle:
                mirror(values)
        except BaseException:
            if done:
                self._checkpoint(values, done)
            else:
                del values  # Windows cannot remove a mapped file
                self.partial.unlink()
            raise
        values.flush()

    def publish(self) -> None:
        self.partial.replace(self.target)
        self.progress.unlink(missing_ok=True)
        sync_folder(self.target.parent)

    def _create(self) -> None:
        self.progress.unlink(missing_ok=True)
        self.partial.unlink(missing_ok=True)
        rows, columns = self.comparison.shape
        needed, free = 8 * rows * columns, shutil.disk_usage(self.target.parent).free
        if needed > free:
            found = f"the matrix needs {needed / 1e6:,.0f} MB, and the disk has {free / 1e6:,.0f} MB free"
            raise OSError(errno.ENOSPC, f"{found}; make room, or keep each row's top k", str(self.target))
        try:
            np.lib.format.open_memmap(self.partial, "w+", np.float64, (rows, columns))
            # A mapped page that finds the disk full kills the process, so take all the room now.
            if hasattr(os, "posix_fallocate"):
                with self.partial.open("r+b") as file:
                    os.posix_fallocate(file.fileno(), 0, self.partial.stat().st_size)
        except OSError as error:
            self.partial.unlink(missing_ok=True)
            error.filename = str(self.target)
            raise

    def _checkpoint(self, values: "np.memmap[Any, Any]", done: int) -> None:
        values.flush()  # first, so that the record never promises rows that the disk lacks
        with written_atomically(self.progress) as file:
            file.write(orjson.dumps({**self.identity, "done": done}))


def _identity(comparison: Comparison) -> dict[str, str]:
    """Digests of all that the values depend on, by the names that a message gives them."""
    kernel, inputs = comparison.kernel, xxh3_128()
    for side in (comparison.rows, comparison.columns or ()):
        inputs.update(" ".join([structure.digest for structure in side]).encode() + b"\n")
    settings = [VALUES_VERSION, kernel.model_dump(mode="json"), [part.resources() for part in kernel.walk()]]
    return {
        "inputs": inputs.hexdigest(),
        "kernel settings": xxh3_128_hexdigest(orjson.dumps(settings, option=orjson.OPT_SORT_KEYS)),
    }
