"""Stored models, loaded on demand and held within a memory bound."""

import io
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from weakref import WeakValueDictionary

from cachetools import LRUCache

from hdag_core import LimitError, Model, ModelFileError, kernel_from_spec
from hdag_core.language.versions import changed_resources
from hdag_core.learning.model import read_model
from hdag_core.learning.model_file import write_model
from hdag_core.runtime import Cost, MemoryTally, current, running
from service import metrics
from service.execution.admission import size
from service.execution.dispatch import is_predictable, leave_event_loop
from service.resources import missing_resources
from service.storage.versions import DamagedSummary, Summary, VersionedStore

SMALLEST_MODEL = 1 << 16
_UNKNOWN: Summary = {"task": "", "classes": [], "kernel": {}, "examples": None, "support": 0, "training": {}}

log = logging.getLogger("hdag")

FileIdentity = tuple[str, int, int]  # name, version and time of writing: an operator may restore a folder


@dataclass(frozen=True)
class LoadedModel:
    model: Model
    memory: float
    predictable: bool


class Models:
    def __init__(self, store: VersionedStore, memory: int) -> None:
        self.store = store
        self._loaded: LRUCache[FileIdentity, LoadedModel] = LRUCache(memory, lambda loaded: loaded.memory)
        self._loading: WeakValueDictionary[FileIdentity, threading.Semaphore] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, name: str, version: int | None = None) -> tuple[Model, int]:
        """The model and its version, or else its default one."""
        version, state = self.store.find(name, version)
        identity = name, version, state.st_mtime_ns
        with self._lock:
            loaded = self._loaded.get(identity)
        if loaded is None or not loaded.predictable:
            leave_event_loop()
        return (loaded or self._load(identity)).model, version

    def add(
        self,
        name: str,
        model: Model,
        commit: Callable[[], None],
        only_first: bool = False,
        promote: bool = True,
    ) -> Summary | None:
        """Store the model once its file has been shown to load, so that every stored model can be served."""
        file = io.BytesIO()
        write_model(model, file)
        loaded = self._open(file)
        summary, missing = _summary_of(model), missing_resources(model.kernel)
        commit()
        if stored := self.store.add(name, file.getvalue(), summary, only_first, promote=promote):
            version, state = self.store.find(name, stored["version"])
            self._keep((name, version, state.st_mtime_ns), loaded)
        return stored and _with_notes(stored | {"default": self.store.default(name)}, missing)

    def summary(self, name: str, version: int | None = None) -> Summary:
        version, _ = self.store.find(name, version)
        try:
            summary = self.store.summary(name, version)
        except DamagedSummary:
            summary = self._summary_from_file(name, version)
        summary["default"] = self.store.default(name)
        if not summary["training"].get("resources"):  # then there is no need to build the kernel
            return summary
        try:
            kernel = kernel_from_spec(summary["kernel"])
        except ValueError:  # such as that of a plugin which this server does not have
            return summary
        return _with_notes(summary, missing_resources(kernel))

    def delete(self, name: str, version: int | None) -> None:
        self.store.delete(name, version)
        with self._lock:
            for identity in list(self._loaded):
                if identity[0] == name and version in (None, identity[1]):
                    del self._loaded[identity]
            metrics.MODEL_BYTES.set(self._loaded.currsize)

    def _summary_from_file(self, name: str, version: int) -> Summary:
        log.warning("a model's summary is damaged, and is made again from its file")
        try:
            with Path(self.store.path(name, version)).open("rb") as file:
                return self.store.mend(name, version, _summary_of(read_model(file)))
        except FileNotFoundError:
            raise self.store.unknown(name, version) from None
        except ModelFileError as error:
            return self.store.mend(name, version, {**_UNKNOWN, "notes": [str(error)]}, keep=False)

    def _load(self, identity: FileIdentity) -> LoadedModel:
        with self._lock:
            turn = self._loading.setdefault(identity, threading.Semaphore())
        with turn:  # many requests for one model read it once
            with self._lock:
                if loaded := self._loaded.get(identity):
                    return loaded
            try:
                with Path(self.store.path(*identity[:2])).open("rb") as file:
                    loaded = self._open(file)
            except FileNotFoundError:
                raise self.store.unknown(*identity[:2]) from None
            metrics.MODEL_LOADS.inc()
            self._keep(identity, loaded)
            return loaded

    def _open(self, file: IO[bytes]) -> LoadedModel:
        """A model's size is taken to be all the memory that was announced while it was prepared."""
        memory, admit_request = MemoryTally(), current().admit

        def admit(cost: Cost) -> None:
            memory.add(cost)
            if SMALLEST_MODEL + memory.total > self._loaded.maxsize:
                raise LimitError(
                    f"the model needs {size(SMALLEST_MODEL + memory.total)} or more, and the limit is "
                    f"{size(self._loaded.maxsize)} (max_model_memory_bytes); use fewer examples or a lower "
                    "max_size"
                )
            if admit_request:
                admit_request(cost)

        with running(admit=admit, cache=None):  # what is kept must not depend on a cache
            model = read_model(file)
            model.prepare()
        if changes := changed_resources(model.kernel, model.training.get("resources")):
            log.warning("%d language resources have changed since a model was trained", len(changes))
        return LoadedModel(model, SMALLEST_MODEL + memory.total, is_predictable(model.kernel))

    def _keep(self, identity: FileIdentity, loaded: LoadedModel) -> None:
        with self._lock:
            self._loaded[identity] = loaded
            metrics.MODEL_BYTES.set(self._loaded.currsize)


def _summary_of(model: Model) -> Summary:
    training = dict(model.training)
    quality = training.pop("quality", None)
    summary = {
        "task": model.task,
        "classes": model.classes,
        # What `auto` learns of runs of characters takes megabytes.
        "kernel": model.kernel.brief_json() if "auto" in training else model.kernel.model_dump(mode="json"),
        "examples": training.get("examples"),
        "support": len(model.support),
        "training": training,
        **({"quality": quality} if isinstance(quality, dict) else {}),
    }
    return _with_notes(summary, model.kernel.all_notes() + model.notes)


def _with_notes(summary: Summary, notes: list[str]) -> Summary:
    return {**summary, "notes": [*summary.get("notes", ()), *notes]} if notes else summary
