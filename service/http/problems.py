"""From any error to a problem document (RFC 9457)."""

import errno
import logging
from collections import abc
from collections.abc import Sequence
from http.client import responses
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.responses import Response

from hdag_core.errors import ClusterError, HDAGError, InputError, WorkerError, faults, pointer
from service.execution.refusals import NO_ROOM, Refusal
from service.http.replies import json_reply
from service.http.wording import with_fields
from service.storage.versions import NotStored

MEDIA_TYPE = "application/problem+json"
MOST_FAULTS = 20
LONGEST_TEXT = 1000  # a pointer can hold a user's key, which may be of any length
_WHERE_TO_LOOK = {
    "model": "; GET /models lists them, POST /models trains one",
    "collection": "; GET /collections lists them, POST /collections makes one",
}

log = logging.getLogger("hdag")


class Fault(BaseModel):
    pointer: str
    detail: str


class Problem(BaseModel):
    title: str
    status: int
    detail: str
    errors: list[Fault] = []


def problem(
    status: int, detail: str, headers: abc.Mapping[str, str] | None = None, errors: Sequence[InputError] = ()
) -> Response:
    document: dict[str, Any] = {
        "title": responses.get(status, "Error"),
        "status": status,
        "detail": _fit(with_fields(detail)),
    }
    if errors:
        document["errors"] = [
            {"pointer": _fit(pointer(error.location)), "detail": _fit(with_fields(error.detail))}
            for error in errors[:MOST_FAULTS]
        ]
    return json_reply(document, status, headers, MEDIA_TYPE)


def invalid(errors: Sequence[InputError]) -> Response:
    more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
    return problem(422, f"{errors[0]}{more}", errors=errors)


def problem_for(error: Exception) -> Response:
    match error:
        case Refusal():
            return problem(error.status, error.detail, error.headers)
        case NotStored():
            return problem(404, f"{error}{_WHERE_TO_LOOK.get(error.missing, '')}")
        case ValidationError():
            return invalid(faults(error))
        case InputError():
            return invalid([error])
        case ClusterError() | WorkerError():
            return problem(503, str(error))
        case HDAGError():
            return invalid([InputError(str(error))])
        case MemoryError():
            return problem(503, "the server ran out of memory; send less at once, or try again later")
        case OSError() if error.errno in NO_ROOM:
            log.error("the model folder's disk is full")
            return problem(507, "the model folder's disk is full, so nothing was stored; free some space")
        case OSError(errno=errno.EROFS | errno.EACCES | errno.EPERM):
            return problem(403, "the server may not change its model folder; make HDAG_MODEL_DIR writable")
    log.error("a request failed", exc_info=error)
    return problem(500, "the server failed; its log has the cause, under this reply's X-Request-ID")


def _fit(text: str) -> str:
    return text[:LONGEST_TEXT].encode(errors="backslashreplace").decode()
