"""Everything that one server process holds, from its start to its end."""

import asyncio
import gc
import logging
import threading
from collections.abc import Callable

from service.execution.admission import Capacity
from service.execution.dispatch import Dispatcher, Reply
from service.execution.jobs import Jobs
from service.execution.refusals import SHUTTING_DOWN
from service.settings import Settings
from service.storage.cache import LocalCache, RedisCache
from service.storage.collections import Collections
from service.storage.demo import install_demo, install_demo_collection
from service.storage.models import Models
from service.storage.versions import VersionedStore
from service.warm_up import warm_up

log = logging.getLogger("hdag")


class Service:
    def __init__(self, settings: Settings, failed: Callable[[Exception], Reply]) -> None:
        """`failed` makes the reply to an error."""
        self.settings = settings
        self.cache = (
            RedisCache(str(settings.redis_url), settings.cache_seconds)
            if settings.redis_url
            else LocalCache(settings.cache_seconds)
        )
        self.capacity = Capacity(settings)
        self.models = Models(VersionedStore(settings.model_dir), settings.max_model_memory_bytes)
        self.collections = Collections(settings)
        self.jobs = Jobs(settings, self.capacity, failed)
        self.dispatcher = Dispatcher(settings, self.capacity, self.cache, failed)
        self.has_demo = self.dispatcher.ready
        self.state = "starting"

    def start(self) -> None:
        arguments = (asyncio.get_running_loop(),)
        threading.Thread(target=self._prepare, args=arguments, name="warm-up", daemon=True).start()

    def drain(self) -> None:
        """Give running work its time to end, and then stop it."""
        self.state = "draining"
        asyncio.get_running_loop().call_later(self.settings.drain_seconds, self.interrupt)

    def interrupt(self) -> None:
        self.jobs.interrupted = True
        self.capacity.stop_all(*SHUTTING_DOWN)

    def _prepare(self, loop: asyncio.AbstractEventLoop) -> None:
        log.info("loading the engine; a first start compiles it, which takes up to a minute")
        try:
            try:
                install_demo(self.models)
                install_demo_collection(self.collections)
            finally:
                loop.call_soon_threadsafe(self.has_demo.set)
            self.jobs.remove_expired()
            warm_up()
        except Exception:
            log.exception("the warm-up failed")
            self.state = "broken"
            return
        gc.collect()
        gc.freeze()  # modules and compiled code stay for good, so no collection need visit them again
        if self.state == "starting":
            self.state = "ready"
            log.info("ready")
