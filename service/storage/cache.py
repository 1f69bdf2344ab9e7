"""Self-kernel caches. Neither ever raises, and a miss costs only the time to compute the value."""

import logging
import struct
import threading
import time
from collections import abc
from collections.abc import Sequence

from cachetools import TTLCache
from redis import ResponseError
from xxhash import xxh3_64_digest

from hdag_core.runtime import spans
from service import metrics
from service.redis_client import PREFIX, PROBE_KEYS, client_for

PROBE_SECONDS = 1.0
KEYS_AT_ONCE = 2000
LOCAL_ENTRIES = 100_000  # about 35 MB
_DOUBLE = struct.Struct("<d")

log = logging.getLogger("hdag")


def _counted(values: list[float | None]) -> list[float | None]:
    misses = values.count(None)
    metrics.CACHE.labels("hit").inc(len(values) - misses)
    metrics.CACHE.labels("miss").inc(misses)
    return values


class LocalCache:
    shared = False
    state = "in-process"

    def __init__(self, seconds: int) -> None:
        self._values: TTLCache[str, float] = TTLCache(LOCAL_ENTRIES, seconds)
        self._lock = threading.Lock()

    def get_many(self, keys: Sequence[str]) -> list[float | None]:
        with self._lock:
            return _counted([self._values.get(key) for key in keys])

    def set_many(self, values: abc.Mapping[str, float]) -> None:
        with self._lock:
            self._values.update(values)


class RedisCache:
    """After one failure requests leave Redis alone, until a thread of its own finds it answering again."""

    def __init__(self, url: str, seconds: int) -> None:
        self._redis = client_for(url)
        self._seconds = seconds
        self._down = threading.Lock()  # held for as long as Redis is

    @property
    def shared(self) -> bool:
        return not self._down.locked()

    @property
    def state(self) -> str:
        return "redis" if self.shared else "redis-unreachable"

    def get_many(self, keys: Sequence[str]) -> list[float | None]:
        values: list[float | None] = [None] * len(keys)
        try:
            for start, stop in spans(len(keys), KEYS_AT_ONCE) if self.shared else ():
                found = self._redis.mget([PREFIX + key for key in keys[start:stop]])
                values[start:stop] = map(_unpack, keys[start:stop], found)
        except Exception as error:  # a bad option that only a connection shows can cause any error
            self._failed(error)
        return _counted(values)

    def set_many(self, values: abc.Mapping[str, float]) -> None:
        items = list(values.items())
        try:
            for start, stop in spans(len(items), KEYS_AT_ONCE) if self.shared else ():
                batch = self._redis.pipeline(transaction=False)
                for key, value in items[start:stop]:
                    batch.set(PREFIX + key, _pack(key, value), ex=self._seconds)
                batch.execute()
        except ResponseError:  # full or read-only: it answers at once, and what it holds is still of use
            metrics.CACHE_ERRORS.inc()
        except Exception as error:
            self._failed(error)

    def _failed(self, error: Exception) -> None:
        metrics.CACHE_ERRORS.inc()
        if self._down.acquire(blocking=False):
            log.warning("Redis does not answer (%s); going on without it", type(error).__name__)
            threading.Thread(target=self._wait_for_redis, name="redis-probe", daemon=True).start()

    def _wait_for_redis(self) -> None:
        time.sleep(PROBE_SECONDS)
        while not self._answers():
            time.sleep(PROBE_SECONDS)
        self._down.release()
        log.info("Redis answers again")

    def _answers(self) -> bool:
        # A read and a write, since a Redis that is failing over answers one and holds the other.
        probe = self._redis.pipeline(transaction=False)
        probe.mget(PROBE_KEYS)
        probe.set(PREFIX, b"", ex=1)
        try:
            return not isinstance(probe.execute(raise_on_error=False)[0], Exception)
        except Exception:
            return False


def _pack(key: str, value: float) -> bytes:
    """With a checksum, so that bytes that are damaged, or are not ours, or are another key's, are a miss."""
    number = _DOUBLE.pack(value)
    return number + xxh3_64_digest(key.encode() + number)


def _unpack(key: str, stored: object) -> float | None:
    if not isinstance(stored, bytes) or len(stored) < _DOUBLE.size:
        return None
    value: float = _DOUBLE.unpack_from(stored)[0]
    return value if stored == _pack(key, value) else None
