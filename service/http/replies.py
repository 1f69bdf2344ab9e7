"""Replies that are quick to make and, when large, neither hold up the event loop nor escape the limits."""

import asyncio
import logging
import os
from collections import abc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from time import perf_counter

import orjson
from starlette.responses import Response, StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from service.http.connections import cut_off

SMALL_BYTES = 1 << 16  # what the server buffers for any connection
PIECE_BYTES = 1 << 20
# In a request's scope.
STARTED = "hdag.started"  # by perf_counter
HEADERS_ONLY = "hdag.headers_only"  # for HEAD, which routes see as GET

log = logging.getLogger("hdag")


class Reply(Response):
    tells_of_change = False  # then it is neither refused nor too late, since the change has been made

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self.body) <= SMALL_BYTES:
            await super().__call__(scope, receive, send)
            return
        try:
            async with _within_limits(scope, len(self.body), self.tells_of_change) as timeout:
                if not self.tells_of_change:
                    _set(timeout, _deadline_seconds(scope) - (perf_counter() - scope[STARTED]))
                await self._send_in_pieces(send)
        finally:
            self.body = b""  # it is no longer counted, and a traceback may still hold this object

    async def _send_in_pieces(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        for start in range(0, len(self.body), PIECE_BYTES):
            piece = bytes(self.body[start : start + PIECE_BYTES])
            await send({"type": "http.response.body", "body": piece, "more_body": True})
            await asyncio.sleep(0)
        await send({"type": "http.response.body"})  # waits until the last piece has left the buffer


class FileReply(StreamingResponse):
    """The file is opened now, so the reply is whole even if another request deletes it.

    Little of it is in memory at once, so the deadline is for each piece, and a large file can take longer.
    """

    def __init__(self, path: Path, status: int, headers: abc.Mapping[str, str]) -> None:
        self.file = path.open("rb")
        self.length = os.fstat(self.file.fileno()).st_size
        pieces = iter(partial(self.file.read, PIECE_BYTES), b"")
        super().__init__(pieces, status, {**headers, "content-length": str(self.length)})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self.file:
            if HEADERS_ONLY in scope:
                self.file.seek(0, os.SEEK_END)
            if self.length <= SMALL_BYTES:
                await super().__call__(scope, receive, send)
                return
            # One piece is in the connection's buffer while the next one waits.
            async with _within_limits(scope, min(self.length, 2 * PIECE_BYTES)) as timeout:

                async def send_in_time(message: Message) -> None:
                    await send(message)
                    if not timeout.expired():
                        _set(timeout, _deadline_seconds(scope))

                await super().__call__(scope, receive, send_in_time)


def to_json(document: object) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def json_reply(
    document: object,
    status: int = 200,
    headers: abc.Mapping[str, str] | None = None,
    media_type: str = "application/json",
) -> Reply:
    return Reply(to_json(document), status, headers, media_type)


@asynccontextmanager
async def _within_limits(scope: Scope, memory: int, always: bool = False) -> AsyncIterator[asyncio.Timeout]:
    """Count the memory while the reply is sent, and cut the client off if that takes too long."""
    with scope["app"].state.service.capacity.sending(memory, always):
        try:
            async with asyncio.timeout(_deadline_seconds(scope)) as timeout:
                yield timeout
        except TimeoutError:
            log.warning("a client had not read its reply by the deadline, and was cut off")
            await cut_off(scope)


def _deadline_seconds(scope: Scope) -> float:
    return float(scope["app"].state.service.settings.deadline_seconds)


def _set(timeout: asyncio.Timeout, seconds: float) -> None:
    timeout.reschedule(asyncio.get_running_loop().time() + seconds)
