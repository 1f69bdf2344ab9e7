"""Stored collections, opened on demand and held within a memory bound.

Each file that a name has had is a version of its own, so no process takes a new file for an old one.
"""

import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from cachetools import LRUCache

from hdag_core import Collection, CollectionFileError, Item, Kernel, LimitError
from hdag_core.runtime import announce
from hdag_core.search.collection import Guard, Usage
from hdag_core.search.copies import checked_items
from hdag_core.search.database import Database, read_setting, remove_file
from hdag_core.search.index import stored_kernel
from service import metrics
from service.execution.admission import size
from service.execution.refusals import Refusal
from service.resources import missing_resources
from service.settings import Settings
from service.storage.versions import NotStored, Summary, VersionedStore

SMALLEST = 4 << 20  # what SQLite keeps for an open file

Commit = Callable[[], None]
Identity = tuple[str, int, int]  # name, version and inode: an operator may restore a folder


class Collections:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = VersionedStore(settings.model_dir / ".collections", "collection", "collection")
        limit = settings.max_collection_memory_bytes
        # One that is dropped closes when its last request has ended.
        self._open: LRUCache[Identity, Collection] = LRUCache(
            limit, lambda held: min(SMALLEST + held.memory, limit)
        )
        self._lock = threading.Lock()

    @contextmanager
    def using(self, name: str) -> Iterator[Collection]:
        identity = None
        try:
            identity, collection = self._newest(name)
            try:
                yield collection
            finally:
                self._weigh(identity, collection)
        except FileNotFoundError:
            self.store.find(name)
            raise Refusal(
                409, f"the collection {name!r} was replaced meanwhile; send the request again"
            ) from None
        finally:
            self._forget(name, but=identity)

    @contextmanager
    def searching(self, name: str) -> Iterator[Collection]:
        with self.using(name) as collection:
            collection.prepare()
            self._check_memory(collection.memory)
            yield collection

    def summary(self, name: str) -> Summary:
        with self.using(name) as collection:
            usage, kernel, notes = collection.usage(), collection.kernel, collection.notes()
        notes += missing_resources(kernel)
        summary = {
            "name": name,
            "kernel": kernel.brief_json(),
            "items": usage.items,
            "bytes": usage.bytes,
        }
        return summary | ({"notes": notes} if notes else {})

    def summaries(self) -> Iterator[Summary]:
        for name in self.store.names():
            try:
                yield self.summary(name)
            except (NotStored, Refusal):  # deleted or replaced meanwhile
                continue
            except CollectionFileError as error:
                yield {"name": name, "kernel": None, "items": None, "bytes": None, "notes": [str(error)]}

    def guard(self, commit: Commit) -> Guard:
        """For a write that adds items."""

        def check(usage: Usage) -> None:
            if usage.items > (most := self.settings.max_collection_items):
                found = f"the collection would have {usage.items:,} items, and the limit is {most:,}"
                raise LimitError(f"{found} (max_collection_items); remove some, or start another")
            if usage.bytes > (most := self.settings.max_collection_bytes):
                found = f"the collection's file would take {size(usage.bytes)}, and the limit is {size(most)}"
                raise LimitError(f"{found} (max_collection_bytes); use fewer items or a lower max_size")
            self._check_memory(usage.memory)
            commit()

        return check

    def create(
        self,
        name: str,
        kernel: Kernel,
        batches: Iterable[Sequence[Item]],
        commit: Commit,
        resources: object = None,
        **conditions: bool,
    ) -> bool:
        """Build it aside, and put it in place of any other. False if a condition for the store fails."""
        with self.draft() as draft:
            with Collection.create(draft, kernel) as collection:
                collection.write(batches, guard=self.guard(lambda: None))
                collection.settle(resources)
            commit()
            stored = self.store.add(name, draft, {}, **conditions)
        for version in self.store.versions(name)[:-1] if stored else ():
            with suppress(NotStored):
                self.store.delete(name, version)
        return stored is not None

    def upload(self, name: str, content: bytes, check: Callable[[Item], None], commit: Commit) -> None:
        """Only the kernel and the items are taken from the file, and they are checked as new ones are."""

        def checked(batches: Iterable[Sequence[Item]]) -> Iterator[Sequence[Item]]:
            for items in batches:
                for item in items:
                    check(item)
                yield items

        announce("reading the file", 2e-9 * len(content))
        with self.draft() as draft:
            draft.write_bytes(content)
            with closing(Database.open(draft, frozen=True)) as file, file.reading() as connection:
                kernel, resources = stored_kernel(connection), read_setting(connection, "resources")
                self.create(name, kernel, checked(checked_items(connection)), commit, resources)

    def delete(self, name: str) -> None:
        self.store.delete(name)
        self._forget(name)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A name for a file that is gone after the block, unless it was moved."""
        self.store.folder.mkdir(parents=True, exist_ok=True)
        oldest = time.time() - max(self.settings.max_job_seconds, self.settings.deadline_seconds)
        for left in self.store.folder.glob(".*.partial*"):  # by a process that was killed
            with suppress(FileNotFoundError):
                if left.stat().st_mtime < oldest:
                    left.unlink()
        draft = self.store.folder / f".{secrets.token_hex(8)}.partial"
        try:
            yield draft
        finally:
            remove_file(draft)

    def close(self) -> None:
        """So that a stopped server leaves each collection as one file."""
        with self._lock:
            while self._open:
                self._open.popitem()[1].close()

    def _newest(self, name: str) -> tuple[Identity, Collection]:
        tried: list[int] = []
        while True:
            try:
                version, state = self.store.find(name)
                return (identity := (name, version, state.st_ino)), self._opened(identity)
            except (NotStored, FileNotFoundError):
                listed = self.store.versions(name)
                if not listed or listed == tried:
                    raise
                tried = listed  # it may have been replaced just now

    def _opened(self, identity: Identity) -> Collection:
        with self._lock:
            if identity in self._open:
                return self._open[identity]
        collection = Collection(Database.open(Path(self.store.path(*identity[:2]))))
        metrics.COLLECTION_LOADS.inc()
        with self._lock:
            opened: Collection = self._open.setdefault(identity, collection)
            return opened

    def _weigh(self, identity: Identity, collection: Collection) -> None:
        with self._lock:
            if self._open.get(identity) is collection:
                del self._open[identity]
                if collection.memory <= self._open.maxsize:
                    self._open[identity] = collection

    def _forget(self, name: str, but: Identity | None = None) -> None:
        """Let go of a name's earlier files, which the disk keeps for as long as they are open."""
        with self._lock:
            for identity in [held for held in self._open if held[0] == name and held != but]:
                del self._open[identity]
            metrics.COLLECTION_BYTES.set(self._open.currsize)

    def _check_memory(self, memory: float) -> None:
        if memory > (most := self.settings.max_collection_memory_bytes):
            found = f"the open collection needs {size(memory)}, and the limit is {size(most)}"
            raise LimitError(f"{found} (max_collection_memory_bytes); use fewer items or a lower max_size")
