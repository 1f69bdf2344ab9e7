"""What a client asks for in `Prefer` (RFC 7240) and `Accept` (RFC 9110). Each may come on several lines."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.request import parse_http_list

from starlette.requests import Request


class Acceptance(NamedTuple):
    weight: float  # 0 is a refusal
    by_name: bool  # and not only by a pattern such as */*


def prefers(request: Request, preference: str) -> bool:
    return any(
        name.partition("=")[0].strip() == preference
        for name, *_ in _members(request.headers.getlist("prefer"))
    )


def acceptance(request: Request, media_type: str) -> Acceptance:
    return _acceptance(tuple(request.headers.getlist("accept")), media_type)


@lru_cache(maxsize=32)  # clients send the same lines again and again
def _acceptance(lines: tuple[str, ...], media_type: str) -> Acceptance:
    weights = {name: _weight(parameters) for name, *parameters in _members(lines)}
    for name in media_type, f"{media_type.partition('/')[0]}/*", "*/*":
        if name in weights:
            return Acceptance(weights[name], name == media_type)
    return Acceptance(0.0, False)


def _members(lines: Sequence[str]) -> list[list[str]]:
    """Each member of the list, with its parameters after it."""
    members = [member for line in lines for member in parse_http_list(line.lower())]
    return [[part.strip() for part in member.split(";")] for member in members]


def _weight(parameters: list[str]) -> float:
    try:
        return next((float(part[2:]) for part in parameters if part.startswith("q=")), 1.0)
    except ValueError:
        return 1.0
