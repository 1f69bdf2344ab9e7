"""Replies that are quick to make and, when large, do not hold up the event loop."""

import asyncio
import os
from collections import abc
from functools import partial
from pathlib import Path

import orjson
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

PIECE_BYTES = 1 << 20
HEADERS_ONLY = "hdag.headers_only"  # in the scope of a HEAD request, which routes see as GET


class Reply(Response):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self.body) <= PIECE_BYTES:
            await super().__call__(scope, receive, send)
            return
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        for start in range(0, len(self.body), PIECE_BYTES):
            piece = bytes(self.body[start : start + PIECE_BYTES])
            await send({"type": "http.response.body", "body": piece, "more_body": True})
            await asyncio.sleep(0)
        await send({"type": "http.response.body"})


def to_json(document: object) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def json_reply(
    document: object,
    status: int = 200,
    headers: abc.Mapping[str, str] | None = None,
    media_type: str = "application/json",
) -> Reply:
    return Reply(to_json(document), status, headers, media_type)


class FileReply(StreamingResponse):
    """The file is opened now, so the reply is whole even if another request deletes it."""

    def __init__(self, path: Path, status: int, headers: abc.Mapping[str, str]) -> None:
        self.file = path.open("rb")
        self.length = os.fstat(self.file.fileno()).st_size
        pieces = iter(partial(self.file.read, PIECE_BYTES), b"")
        super().__init__(pieces, status, {**headers, "content-length": str(self.length)})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self.file:
            if HEADERS_ONLY in scope:
                self.file.seek(0, os.SEEK_END)
            await super().__call__(scope, receive, send)
