"""From the bytes on the wire to a JSON document, within the limits."""

import json
from dataclasses import dataclass
from itertools import count
from typing import Any

import orjson
from starlette.requests import Request

from hdag_core.runtime import Cost, announce, keep_going
from service.execution.admission import Work, size
from service.execution.refusals import CLIENT_GONE, Refusal

# Measured on graphs, from bytes to validated inputs.
SECONDS_A_VALUE, BYTES_A_VALUE = 1.5e-6, 200
# Brackets and line ends inside strings stand for the nodes of trees and the words of CoNLL-U.
VALUES_A_MARK = {b",": 1, b"[": 1, b"{": 2, b"(": 1, b"\\n": 4}
BRIEF_BYTES = 1 << 18  # orjson holds the GIL, for about a millisecond at this size
_objects = count()


def require_json(headers: dict[bytes, bytes]) -> None:
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise Refusal(415, "the body must be JSON; send the header Content-Type: application/json")
    if headers.get(b"content-encoding", b"identity") != b"identity":
        raise Refusal(415, "the body is compressed; send it as it is, without Content-Encoding")


def too_large(found: str, limit: int, setting: str) -> Refusal:
    return Refusal(
        413, f"the body has {found} bytes, and the limit is {limit:,} ({size(limit)}, {setting}); send less"
    )


@dataclass(slots=True)
class Sender:
    """The client of a request with a body. `setting` limits the body's length."""

    request: Request
    length: int
    setting: str

    async def body(self, work: Work | None) -> bytes:
        pieces, length = [], 0
        while True:
            message = await self.request.receive()
            if message["type"] == "http.disconnect":
                raise Refusal(*CLIENT_GONE)
            pieces.append(message.get("body", b""))
            length += len(pieces[-1])
            if work:
                if length > (limit := getattr(work.limits, self.setting)):
                    raise too_large(f"{length:,} or more", limit, self.setting)
                work.admit(Cost("receiving the body", 0.0, 2.0 * length))
            if not message.get("more_body"):
                return b"".join(pieces)

    async def gone(self) -> object:
        return await self.request.receive()  # after the body, only a disconnection can come


def _going_on(members: dict[str, Any]) -> dict[str, Any]:
    if not next(_objects) % 1024:
        keep_going("reading the body")
    return members


def parse_json(body: bytes) -> Any:
    if len(body) <= BRIEF_BYTES:
        try:
            return orjson.loads(body)
        except orjson.JSONDecodeError:
            pass  # the other parser lets NaN through, so that validation can point to it
    else:
        values = sum(weight * body.count(mark) for mark, weight in VALUES_A_MARK.items())
        announce("reading the body", SECONDS_A_VALUE * values, BYTES_A_VALUE * values + 4 * len(body))
    try:
        # At each call of the hook, other threads get their turn, and the work can be stopped.
        return json.loads(body.decode("utf-8-sig"), object_hook=_going_on)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError as error:
        cause = f"byte {error.start + 1} is not UTF-8"
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError:
        cause = "a number has thousands of digits"
    raise Refusal(400, f"the body is not JSON that can be read: {cause}")
