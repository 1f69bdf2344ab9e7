"""What the benchmarks of the service share."""

import socket
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import orjson

from benchmarks.common import trec
from tests.support.servers import RedisServer, Server

KERNEL = {"type": "hdag", "max_size": 2}


@contextmanager
def serving(redis=False, **options):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if redis:
            options["redis_url"] = stack.enter_context(RedisServer()).url
        yield stack.enter_context(Server(folder, **options))


def train_trec(server):
    examples = [{"input": example["input"], "label": example["label"]} for example in trec("train")]
    server.client.post(
        "/models", json={"name": "trec", "examples": examples, "kernel": KERNEL}
    ).raise_for_status()


def encoded(path, body=None):
    """A request as it goes over the wire. The body is JSON data, or its bytes."""
    if body is None:
        return f"GET {path} HTTP/1.1\r\nHost: x\r\n\r\n".encode()
    content = body if isinstance(body, bytes) else orjson.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content


def status_and_length(head):
    return int(head[9:12]), int(head.partition(b"content-length: ")[2].partition(b"\r")[0])


class Connection:
    """A keep-alive client that does next to nothing, so that its own time hides none of the server's."""

    def __init__(self, server):
        self.socket = socket.create_connection(("127.0.0.1", server.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def timed(self, request, expected=200):
        started = time.perf_counter()
        self.socket.sendall(request)
        received = self._more()
        while b"\r\n\r\n" not in received:
            received += self._more()
        head, _, body = received.partition(b"\r\n\r\n")
        status, length = status_and_length(head)
        while len(body) < length:
            body += self._more()
        seconds = time.perf_counter() - started
        assert status == expected, body
        return seconds

    def _more(self):
        piece = self.socket.recv(1 << 16)
        assert piece, "the server closed the connection"
        return piece
