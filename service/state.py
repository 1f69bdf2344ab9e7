"""Everything that one server process holds, from its start to its end."""

import asyncio
import gc
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Annotated, Any

from fastapi import Depends, Request

from hdag_core.runtime import running
from service.execution.admission import Capacity, Work
from service.execution.jobs import Jobs
from service.http.sizes import shortest_excess
from service.settings import Settings
from service.storage.cache import LocalCache, RedisCache
from service.storage.demo import install_demo
from service.storage.models import Models
from service.storage.versions import ModelStore
from service.warm_up import warm_up

SMALL_REQUEST_THREADS = 8
SHUTTING_DOWN = 503, "the server stopped before the work had ended; send the request again"

log = logging.getLogger("hdag")


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.unchecked_bytes = shortest_excess(settings)
        self.cache = (
            RedisCache(str(settings.redis_url), settings.cache_seconds)
            if settings.redis_url
            else LocalCache(settings.cache_seconds)
        )
        self.capacity = Capacity(settings)
        self.models = Models(ModelStore(settings.model_dir), settings.max_model_memory_bytes)
        self.jobs = Jobs(settings, self.capacity)
        # Large requests can never take the last threads.
        self.threads = ThreadPoolExecutor(settings.max_large_requests + SMALL_REQUEST_THREADS, "request")
        self.has_demo = asyncio.Event()
        self.state = "starting"

    def running(self, work: Work) -> AbstractContextManager[Any]:
        return running(admit=work.admit, watch=work.watch, cache=self.cache, workers=self.settings.threads)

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


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _service_with_demo(request: Request) -> Service:
    service = await _service(request)
    await service.has_demo.wait()
    return service


TheService = Annotated[Service, Depends(_service)]
TheServiceWithDemo = Annotated[Service, Depends(_service_with_demo)]
