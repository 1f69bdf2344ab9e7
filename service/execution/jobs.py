"""Work that outlasts its request.

A job is a folder beside the models, so any replica can answer for it and no Redis is needed. Its process
holds a file lock there, which the system frees if the process dies: an unfinished job with a free lock
has failed. A full disk may refuse the record that says so, but lets an empty file be renamed to tell of it.
"""

import contextvars
import logging
import secrets
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock, Timeout

from hdag_core.errors import LimitError
from hdag_core.files import written_atomically
from hdag_core.runtime import Cost
from service import metrics
from service.execution.admission import Capacity, Work
from service.execution.dispatch import Reply
from service.execution.refusals import NO_ROOM, Refusal, busy
from service.settings import Settings

ID_PATTERN = r"^[0-9a-f]{32}$"
UNFINISHED = ("queued", "running")
REPORT_SECONDS = 0.25
CANCELLED = 410, "the job was cancelled"
INTERRUPTED = 503, "the server stopped before the job had ended; send the request again"
UNRECORDED = (
    507,
    "the model folder's disk is full, so the job's outcome was not kept; free some space, and see whether "
    "the job stored anything before you send the request again",
)
DAMAGED = (
    422,
    "a file of the job is damaged, so its outcome is lost; delete the job, and send the request again",
)
RECORD_FIELDS = {"id", "route", "created", "state", "step", "progress", "changes_models"}
SPARE, DISK_FULL = "spare", "disk-full"  # the two names of the empty file

Record = dict[str, Any]

log = logging.getLogger("hdag")


def _write(folder: Path, record: Record) -> None:
    with written_atomically(folder / "job.json") as file:
        file.write(orjson.dumps(record))


def _write_last(folder: Path, record: Record) -> None:
    try:
        _write(folder, record)
    except OSError as error:
        if _is_full(error):
            (folder / SPARE).rename(folder / DISK_FULL)
            (folder / "result").unlink(missing_ok=True)
        raise


def _is_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in NO_ROOM


def _ended(record: Record, reply: Reply) -> Record:
    if reply.status_code < 400:
        headers = {name: value for name, value in reply.headers.items() if name != "content-length"}
        kept = {"status": reply.status_code, "headers": headers}
        outcome = {"reply": kept, "result_bytes": len(reply.body)}
        return {**record, "state": "finished", "progress": 1.0, "step": None, **outcome}
    state = "cancelled" if reply.status_code == CANCELLED[0] else "failed"
    return {**record, "state": state, "error": orjson.loads(reply.body)}


def _in_place_of_damaged(folder: Path) -> Record:
    """Unfinished, since a job that still runs will write its record again."""
    return {
        "id": folder.name,
        "route": "",
        "created": datetime.fromtimestamp(int(folder.stat().st_mtime), UTC),
        "state": "running",
        "step": None,
        "progress": 0.0,
        "changes_models": True,  # it may have, so only the full key may delete it
        "damaged": True,
    }


def _why_unfinished(folder: Path, record: Record) -> tuple[int, str]:
    if record.get("damaged"):
        return DAMAGED
    return UNRECORDED if (folder / DISK_FULL).exists() else INTERRUPTED


def _has_damaged_result(folder: Path, record: Record) -> bool:
    """Earlier releases did not record the length."""
    with suppress(FileNotFoundError):  # it is being removed
        return "result_bytes" in record and (folder / "result").stat().st_size != record["result_bytes"]
    return False


class JobWork(Work):
    """Waits where a request would be refused as busy, and tells its folder how far it is."""

    def __init__(self, capacity: Capacity, folder: Path, record: Record) -> None:
        super().__init__(capacity)
        self.folder, self.record = folder, record
        self._reported = 0.0

    @property
    def seconds_left(self) -> float:
        return self.started + self.limits.max_job_seconds - time.monotonic()

    def too_late(self) -> tuple[int, str]:
        return 504, f"the job was stopped after {self.limits.max_job_seconds:g} s (max_job_seconds); split it"

    def check_seconds(self, step: str, seconds: float) -> None:
        if seconds > self.limits.max_job_seconds:
            raise LimitError(
                f"{step} brings the work to about {seconds:,.4g} s, and the limit is "
                f"{self.limits.max_job_seconds:g} s (max_job_seconds); send fewer or smaller inputs"
            )

    def admit(self, cost: Cost) -> None:
        self.watch(cost.step, 0, 1)
        while True:
            try:
                return super().admit(cost)
            except Refusal as refusal:
                if refusal.status != 429:
                    raise
            self.watch("waiting for room", 0, 1)
            time.sleep(REPORT_SECONDS)

    def watch(self, step: str, done: int, total: int) -> None:
        if time.monotonic() > self._reported + REPORT_SECONDS:
            self._reported = time.monotonic()
            self.record.update(step=step, progress=done / max(total, 1))
            _write(self.folder, self.record)
            self.look_for_cancel()
        self.check()

    def commit(self) -> None:
        self.look_for_cancel()
        super().commit()

    def look_for_cancel(self) -> None:
        if (self.folder / "cancel").exists():
            self.stop(*CANCELLED)


class Jobs:
    def __init__(self, settings: Settings, capacity: Capacity, failed: Callable[[Exception], Reply]) -> None:
        self.folder = settings.model_dir / ".jobs"
        self._settings, self._capacity, self._failed = settings, capacity, failed
        self._room = threading.Semaphore(settings.max_jobs)
        self._thread = ThreadPoolExecutor(1, "job")  # one job at a time: it uses every core
        self.interrupted = False

    def submit(self, run: Callable[[Work], Reply], route: str, changes_models: bool) -> Record:
        if not self._room.acquire(blocking=False):
            raise busy(f"{self._settings.max_jobs} jobs are running or waiting (max_jobs)", 10)
        folder = self.folder / secrets.token_hex(16)
        record = {
            "id": folder.name,
            "route": route,
            "created": datetime.now(UTC).replace(microsecond=0),
            "state": "queued",
            "step": None,
            "progress": 0.0,
            "changes_models": changes_models,
        }
        alive = FileLock(folder / "lock", thread_local=False)
        try:
            self.remove_expired()
            folder.mkdir(parents=True)
            alive.acquire()
            (folder / SPARE).touch()
            _write(folder, record)
        except OSError:
            alive.release()
            self._room.release()
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self._thread.submit(contextvars.copy_context().run, self._run, run, folder, dict(record), alive)
        return record

    def read(self, identity: str) -> Record:
        folder = self.folder / identity
        record = self._record(folder)
        if record["state"] in UNFINISHED:
            # In a read-only folder the lock cannot be tried, and the record stands.
            with suppress(Timeout, OSError), FileLock(folder / "lock", timeout=0):
                record = self._record(folder)  # it may have ended just now
                if record["state"] in UNFINISHED:
                    record = _ended(record, self._failed(Refusal(*_why_unfinished(folder, record))))
                    with suppress(OSError):
                        _write(folder, record)
        if record["state"] == "queued" and (folder / "cancel").exists():
            return _ended(record, self._failed(Refusal(*CANCELLED)))
        if _has_damaged_result(folder, record):
            return _ended(record, self._failed(Refusal(*DAMAGED)))
        return record

    def cancel(self, identity: str) -> None:
        (self.folder / identity / "cancel").touch()

    def remove(self, identity: str) -> None:
        with suppress(FileNotFoundError):  # another request is removing it
            shutil.rmtree(self.folder / identity)

    def remove_expired(self) -> None:
        oldest = time.time() - self._settings.job_retention_seconds
        for folder in self.folder.glob("*"):
            with suppress(OSError, Timeout):
                if folder.stat().st_mtime < oldest:
                    with FileLock(folder / "lock", timeout=0):
                        pass  # it has ended; Windows would not remove the lock while it is held
                    self.remove(folder.name)

    def wait(self) -> None:
        """Until every job has ended."""
        self._thread.shutdown()

    def _record(self, folder: Path) -> Record:
        try:
            record: Record = orjson.loads((folder / "job.json").read_bytes())
        except FileNotFoundError:
            kept = f"{self._settings.job_retention_seconds:g} s"
            raise Refusal(404, f"there is no such job; a job is kept for {kept} after its end") from None
        except orjson.JSONDecodeError:
            return _in_place_of_damaged(folder)
        return (
            record
            if isinstance(record, dict) and record.keys() >= RECORD_FIELDS
            else _in_place_of_damaged(folder)
        )

    def _run(self, run: Callable[[Work], Reply], folder: Path, record: Record, alive: FileLock) -> None:
        work = JobWork(self._capacity, folder, record)
        try:
            # Running first, then the look: a job that was reported as cancelled in the queue never starts.
            record["state"] = "running"
            _write(folder, record)
            work.look_for_cancel()
            if self.interrupted:
                work.stop(*INTERRUPTED)
            self._capacity.open(work, counted=False)
            reply = run(work)
            if reply.status_code < 400:
                with written_atomically(folder / "result") as file:
                    file.write(reply.body)
        except Exception as error:
            # The usual reply to a full disk says that nothing was stored.
            reply = self._failed(Refusal(*UNRECORDED) if work.committed and _is_full(error) else error)
        record = _ended(record, reply)
        metrics.JOBS.labels(record["state"]).inc()
        log.info("job", extra={"fields": {"job": record["id"], "state": record["state"]}})
        self._room.release()
        with suppress(OSError):  # then the free lock tells that it failed
            _write_last(folder, record)
        alive.release()
