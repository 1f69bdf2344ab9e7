"""Work that is turned away or stopped, and the status that says why."""

import errno
from collections import abc

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
CLIENT_GONE = 499, "the client has gone"
SHUTTING_DOWN = 503, "the server stopped before the work had ended; send the request again"


class Refusal(Exception):
    """A request that gets another status than 422, which is that of every InputError."""

    def __init__(self, status: int, detail: str, headers: abc.Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status, self.detail, self.headers = status, detail, headers


def busy(detail: str, seconds: float) -> Refusal:
    wait = max(1, round(seconds))
    return Refusal(429, f"{detail}; try again in {wait} s", {"Retry-After": str(wait)})
