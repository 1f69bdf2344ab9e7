"""The ASGI application."""

import asyncio
import gc
import pkgutil
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import import_module
from types import FrameType

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import Match

from hdag_core import InputError
from hdag_core.workers.pool import end_workers
from service.execution.dispatch import SWITCH_SECONDS
from service.http import routes
from service.http.middleware import Observed
from service.http.openapi import completed
from service.http.problems import invalid, problem, problem_for
from service.http.routes.status import version
from service.settings import Settings
from service.state import Service
from service.supervision import end_with_parent

DESCRIPTION = """Exact kernels and support vector machines for hierarchical graphs, trees and sentences.

Every example here runs as it stands. Errors are problem documents (RFC 9457)."""


def create_app() -> FastAPI:
    """The app for the settings in the environment."""
    app = FastAPIOffline(
        title="hdag",
        version=version(),
        description=DESCRIPTION,
        redoc_url=None,
        lifespan=_lifespan,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        exception_handlers={HTTPException: _no_route, RequestValidationError: _bad_parameter},
    )
    # Routes are tried in order, so the ones that are called most come first.
    names = [module.name for module in pkgutil.iter_modules(routes.__path__)]
    names.sort(key=lambda name: {"predictions": 0, "compare": 1, "status": 2}.get(name, 3))
    routers = [import_module(f"{routes.__name__}.{name}").router for name in names]
    app.router.routes[:0] = [route for router in routers for route in router.routes]
    app.add_middleware(Observed)
    app.state.service = Service(Settings(), problem_for)
    describe = app.openapi
    app.openapi = cache(lambda: completed(describe()))  # type: ignore[method-assign]
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service
    end_with_parent()
    sys.setswitchinterval(SWITCH_SECONDS)
    # Inputs are millions of small objects without cycles. By default, looking for cycles doubles their cost.
    gc.set_threshold(50_000, 20, 20)
    if threading.current_thread() is threading.main_thread():
        _drain_on_signals(service)
    service.start()
    yield
    await asyncio.to_thread(service.jobs.wait)
    service.collections.close()
    end_workers()


def _drain_on_signals(service: Service) -> None:
    """Uvicorn stops listening and waits for the requests; this starts the clock, for them and for jobs."""
    loop = asyncio.get_running_loop()
    uvicorns = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def handle(number: int, frame: FrameType | None) -> None:
        second_ctrl_c = number == signal.SIGINT and service.state == "draining"
        loop.call_soon_threadsafe(service.interrupt if second_ctrl_c else service.drain)
        if callable(handler := uvicorns[signal.Signals(number)]):
            handler(number, frame)

    for number in uvicorns:
        signal.signal(number, handle)


async def _no_route(request: Request, error: HTTPException) -> Response:
    if error.status_code == 405:
        matching = [route for route in request.app.routes if route.matches(request.scope)[0] != Match.NONE]
        methods = {method for route in matching for method in getattr(route, "methods", ["GET"])}
        allowed = ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))
        return problem(405, f"this route takes {allowed}", {"Allow": allowed})
    detail = "there is no such route; /docs lists them" if error.status_code == 404 else error.detail
    return problem(error.status_code, detail, error.headers)


async def _bad_parameter(_request: Request, error: RequestValidationError) -> Response:
    return invalid([InputError(line["msg"], tuple(line["loc"])) for line in error.errors()])
