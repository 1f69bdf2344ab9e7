"""Bodies and checks that the tests of the service share."""

import gzip
import json
import socket
from contextlib import contextmanager

from tests.support.outside import shared
from tests.support.servers import until

JSON = {"Content-Type": "application/json"}
ASYNC = {"Prefer": "respond-async"}


def training(name, word="good", **fields):
    """A model for which `word` is glad."""
    examples = [{"input": f"so {word}", "label": "glad"}, {"input": "so dull", "label": "sad"}]
    return {"name": name, "examples": examples, **fields}


def slow_gram():
    """A matrix of short tiles that takes over a minute. Tests stop it."""
    inputs = [{"tokens": [f"w{(i * j) % 7}" for j in range(50)]} for i in range(40)]
    kernel = {"type": "hdag", "max_size": 50, "skip": 0.1, "normalize": False}
    return {"rows": inputs * 10, "columns": inputs, "kernel": kernel}


def trec(part):
    with gzip.open(shared(f"data/trec-qc/{part}.graphs.jsonl.gz")) as file:
        return [json.loads(line) for line in file]


def problem(reply, status):
    """The reply's problem document."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    document = reply.json()
    assert document["status"] == status and document["title"] and document["detail"]
    return document


def fault(reply):
    """The pointer and detail of an invalid request's first fault."""
    first = problem(reply, 422)["errors"][0]
    return first["pointer"], first["detail"]


def job_when(client, job, *states):
    """The job's status once it is in one of the states."""
    last = (*states, "finished", "failed", "cancelled")
    status = until(lambda: (found := client.get(job).json())["state"] in last and found)
    assert status["state"] in states, status
    return status


@contextmanager
def unanswered(server, path, body, held_back=0):
    """A request whose client hangs up at the end of the block. Its last `held_back` bytes are not sent."""
    content = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(
            f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content[: len(content) - held_back]
        )
        yield connection
