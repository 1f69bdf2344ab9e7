"""Cutting a client off, for which ASGI has no message."""

import asyncio

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_ABORT = "abort_connection"


class Connection(HttpToolsProtocol):
    """Uvicorn only ever closes a connection, which keeps it and its buffer until the client has read that."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.app_state = {**self.app_state, _ABORT: transport.abort}  # each request's scope gets a copy


async def cut_off(scope: Scope) -> None:
    """Another server than `hdag serve` closes the connection itself, once the reply is left unfinished."""
    if abort := scope.get("state", {}).get(_ABORT):
        abort()
        await asyncio.sleep(0)  # so that uvicorn hears of it, and does not log the reply as our fault
