"""Self-kernel caches. Neither ever raises, and a miss costs only the time to compute the value."""

import logging
import struct
import threading
import time
from collections.abc import Iterable, Sequence
from queue import Full, Queue

from cachetools import TTLCache
from redis import ResponseError
from xxhash import xxh3_64_digest

from hdag_core.runtime import spans
from service import metrics
from service.redis_client import PREFIX, PROBE_KEYS, client_for

PROBE_SECONDS = 1.0
KEY_SECONDS = 2e-5  # mostly for the input's digest
ROUND_TRIP_SECONDS = 5e-4
GATHERING_SECONDS = 0.05  # so that many requests' values go in one round trip
MOST_WAITING = 5000  # calls whose values are yet to be written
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
    state = "in-process"

    def __init__(self, seconds: int) -> None:
        self._values: TTLCache[str, float] = TTLCache(LOCAL_ENTRIES, seconds)
        self._lock = threading.Lock()

    def lookup_seconds(self, count: int) -> float:
        return 0.0  # a value that is computed needs its key too, to be stored

    def get_many(self, keys: Sequence[str]) -> list[float | None]:
        with self._lock:
            return _counted([self._values.get(key) for key in keys])

    def set_many(self, entries: Iterable[tuple[str, float]]) -> None:
        with self._lock:
            self._values.update(entries)


class RedisCache:
    """No request waits for a write. After one failure none reads either, until Redis answers again."""

    def __init__(self, url: str, seconds: int) -> None:
        self._redis = client_for(url)
        self._seconds = seconds
        self._down = threading.Lock()  # held for as long as Redis is
        self._waiting: Queue[Iterable[tuple[str, float]]] = Queue(MOST_WAITING)
        threading.Thread(target=self._write_behind, name="redis-writer", daemon=True).start()

    @property
    def shared(self) -> bool:
        return not self._down.locked()

    @property
    def state(self) -> str:
        return "redis" if self.shared else "redis-unreachable"

    def lookup_seconds(self, count: int) -> float:
        return ROUND_TRIP_SECONDS + KEY_SECONDS * count

    def get_many(self, keys: Sequence[str]) -> list[float | None]:
        values: list[float | None] = [None] * len(keys)
        try:
            for start, stop in spans(len(keys), KEYS_AT_ONCE) if self.shared else ():
                found = self._redis.mget([PREFIX + key for key in keys[start:stop]])
                values[start:stop] = map(_unpack, keys[start:stop], found)
        except Exception as error:  # a bad option that only a connection shows can cause any error
            self._failed(error)
        return _counted(values)

    def set_many(self, entries: Iterable[tuple[str, float]]) -> None:
        try:
            if self.shared:
                self._waiting.put_nowait(entries)
        except Full:
            metrics.CACHE_ERRORS.inc()

    def _write_behind(self) -> None:
        while True:
            calls = [self._waiting.get()]
            time.sleep(GATHERING_SECONDS)
            calls += [self._waiting.get() for _ in range(self._waiting.qsize())]
            self._write(calls)
            calls.clear()  # they hold the requests' inputs

    def _write(self, calls: list[Iterable[tuple[str, float]]]) -> None:
        try:
            items = list({key: value for entries in calls for key, value in entries}.items())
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
