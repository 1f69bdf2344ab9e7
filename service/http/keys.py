"""Bearer keys."""

from hmac import compare_digest

from fastapi import Request, Security
from fastapi.security import HTTPBearer

from service.execution.refusals import Refusal


def authorize(request: Request, change: bool = False) -> None:
    """Refuse a request without a key, or one that would `change` what is stored without the full key."""
    settings = request.app.state.service.settings
    if not (settings.api_key or settings.read_only_api_key):
        return
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    given = key.strip().encode() if scheme.lower() == "bearer" else b""
    if settings.api_key and compare_digest(given, settings.api_key.encode()):
        return
    if not (settings.read_only_api_key and compare_digest(given, settings.read_only_api_key.encode())):
        cause = "the API key is wrong" if given else "this server needs an API key"
        remedy = "send it in the header Authorization: Bearer KEY"
        raise Refusal(401, f"{cause}; {remedy}", {"WWW-Authenticate": "Bearer"})
    if change:
        raise Refusal(403, "this key may use models and collections but not change them; use the full key")


_IN_THE_DOCS = Security(HTTPBearer(auto_error=False, description="Needed if the server has HDAG_API_KEY."))


async def _may_use(request: Request) -> None:
    authorize(request)


async def _may_change(request: Request) -> None:
    authorize(request, change=True)


MAY_USE = [_IN_THE_DOCS, Security(_may_use)]
MAY_CHANGE = [_IN_THE_DOCS, Security(_may_change)]
