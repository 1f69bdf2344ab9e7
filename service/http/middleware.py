"""What every request passes through: an id, a log line, metrics, and a last catch of errors."""

import logging
import random
import re
from functools import cache
from time import perf_counter

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import logs, metrics
from service.http.problems import problem_for
from service.http.replies import HEADERS_ONLY, STARTED

_PLAIN_ID = re.compile(rb"[A-Za-z0-9._-]{1,64}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}

log = logging.getLogger("hdag")


class Observed:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started, status = perf_counter(), 0
        identity = dict(scope["headers"]).get(b"x-request-id", b"")
        if not _PLAIN_ID.fullmatch(identity):
            identity = b"%016x" % random.getrandbits(64)
        logs.request_id.set(identity.decode())
        method, scope[STARTED] = scope["method"], started
        if method == "HEAD":  # the server keeps its own scope, and so sends no body
            scope = {**scope, "method": "GET", HEADERS_ONLY: True}

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = (b"x-request-id", identity), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            await self.app(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise
            await problem_for(error)(scope, receive, send_with_id)
        finally:
            _record(scope, method, status, perf_counter() - started)


def _record(scope: Scope, method: str, status: int, seconds: float) -> None:
    # The route's pattern, since the path itself is the user's text.
    route = getattr(scope.get("route"), "path", "other")
    method = method if method in _METHODS else "other"
    count, duration = _series(method, route, status)
    count.inc()
    duration.observe(seconds)
    if log.isEnabledFor(logging.INFO):
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 6)}
        log.info("request", extra={"fields": fields})


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return metrics.REQUESTS.labels(method, route, status), metrics.DURATION.labels(method, route)
