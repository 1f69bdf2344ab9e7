"""Routes that take a body and compute: where they run, and under which limits.

FastAPI would read and validate the body on the event loop, where a large one holds up every other request.
So it only describes these routes, and this module runs them.
"""

import asyncio
import contextvars
import gc
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypeVar, get_type_hints

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel

from hdag_core.errors import InputError
from hdag_core.runtime import running
from hdag_core.specs import Spec
from service.execution import event_loop
from service.execution.admission import LARGE_SECONDS, Work
from service.http import bodies
from service.http.keys import MAY_USE, authorize
from service.http.problems import Refusal, problem_for
from service.http.replies import json_reply
from service.http.schemas import JobStatus, job_status
from service.state import SHUTTING_DOWN, Service

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": "`respond-async` gives 202 and a job.",
    "schema": {"type": "string"},
}


@dataclass(slots=True)
class Call:
    """What a route gets beside its body."""

    service: Service
    request: Request
    work: Work | None  # None on the event loop

    def use(self, *specs: Spec) -> None:
        """Call before using a kernel or a mapping that came in the request."""
        if not self.work and not all(map(event_loop.is_predictable, specs)):
            event_loop.leave_event_loop()

    def commit(self) -> None:
        assert self.work, "a route that changes models never runs on the event loop"
        self.work.commit()


TheCall = Annotated[Call, Depends(lambda: None)]  # so that FastAPI leaves it out of the schema


@dataclass(frozen=True)
class Computation:
    endpoint: Callable[[Any, Call], Any]
    path: str
    body: type[BaseModel] | None  # None: the bytes of an uploaded file
    changes_models: bool
    may_be_job: bool
    shares_self_kernels: bool

    async def handle(self, request: Request) -> Response:
        service: Service = request.app.state.service
        authorize(request, self.changes_models)
        headers = dict(request.scope["headers"])  # quicker than request.headers, which searches each time
        if self.body:
            bodies.require_json(headers)
        setting = "max_body_bytes" if self.body else "max_upload_bytes"
        length = int(headers.get(b"content-length", -1))
        if length > (limit := getattr(service.settings, setting)):
            raise bodies.too_large(f"{length:,}", limit, setting)
        as_job = self.may_be_job and b"respond-async" in headers.get(b"prefer", b"").lower()
        needs_thread = as_job or self.changes_models or (self.shares_self_kernels and service.cache.shared)
        if needs_thread or not service.has_demo.is_set() or not 0 <= length <= event_loop.MOST_BODY_BYTES:
            return await self._in_thread(service, request, setting, None, as_job)
        content = await bodies.receive(request)
        try:
            with running(admit=event_loop.Trial(), workers=1):
                return self._answer(content, Call(service, request, None))
        except event_loop.NeedsThread:
            pass
        return await self._in_thread(service, request, setting, content, as_job)

    async def _in_thread(
        self, service: Service, request: Request, setting: str, content: bytes | None, as_job: bool
    ) -> Response:
        work = Work(service.capacity)
        service.capacity.open(work)
        try:
            async with asyncio.timeout(service.settings.deadline_seconds):
                if content is None:
                    content = await bodies.receive(request, partial(bodies.admit_length, work, setting))
                await service.has_demo.wait()
        except BaseException as error:
            service.capacity.close(work)
            if isinstance(error, TimeoutError):
                raise Refusal(*work.too_late()) from None
            raise
        step = self._submit if as_job else self._answer
        run = partial(_run, step, content, Call(service, request, work))
        answer = asyncio.wrap_future(service.threads.submit(contextvars.copy_context().run, run))
        return await _unless_stopped(answer, request, work)

    def _validated(self, content: bytes, service: Service) -> Any:
        if not self.body:
            return content
        document = bodies.parse_json(content)
        if not isinstance(document, dict):
            fields = ", ".join(self.body.model_fields)
            raise InputError(f"the body must be a JSON object; its fields are: {fields}")
        limits = service.settings if len(content) > service.unchecked_bytes else None
        return self.body.model_validate(document, context=limits)

    def _answer(self, content: bytes, call: Call) -> Response:
        reply = self.endpoint(self._validated(content, call.service), call)
        return reply if isinstance(reply, Response) else json_reply(reply)

    def _submit(self, content: bytes, call: Call) -> Response:
        """A faulty body is refused now. The job keeps only its bytes, which take far less room."""
        self._validated(content, call.service)
        call.commit()

        def run(work: Work) -> Response:
            return _run(self._answer, content, Call(call.service, call.request, work))

        record = call.service.jobs.submit(run, self.path, self.changes_models)
        headers = {"Location": f"/jobs/{record['id']}", "Preference-Applied": "respond-async"}
        return json_reply(job_status(record), 202, headers)


def _run(step: Callable[[bytes, Call], Response], content: bytes, call: Call) -> Response:
    """In a thread. An error becomes a reply here, so that its traceback lets go of the arrays at once."""
    assert call.work
    try:
        with call.service.running(call.work):
            call.work.check()
            return step(content, call)
    except Exception as error:
        return problem_for(error)
    finally:
        if call.work.seconds > LARGE_SECONDS:
            gc.collect(1)  # a cycle may hold arrays, whose size the collector does not see
        call.service.capacity.close(call.work)


async def _unless_stopped(answer: "asyncio.Future[Response]", request: Request, work: Work) -> Response:
    """The answer, or at once a refusal at the deadline, when the client has gone, or at shutdown."""
    gone = asyncio.ensure_future(request.receive())  # after the body, only a disconnection can come
    either: list[asyncio.Future[Any]] = [answer, gone]
    try:
        await asyncio.wait(either, timeout=work.seconds_left, return_when=asyncio.FIRST_COMPLETED)
        cause = bodies.CLIENT_GONE if gone.done() else work.too_late()
    except asyncio.CancelledError:
        cause = SHUTTING_DOWN
    finally:
        gone.cancel()
    if not answer.done():
        work.stop(*cause)
        if work.stopped:
            raise Refusal(*work.stopped)
    return await answer


def computation(
    router: APIRouter,
    path: str,
    reply: type[BaseModel],
    *,
    method: str = "POST",
    changes_models: bool = False,
    may_be_job: bool = False,
    shares_self_kernels: bool = False,
    **openapi: Any,
) -> Callable[[Endpoint], Endpoint]:
    """Add a route, `def name(body: SomeBody, call: TheCall)`, which returns JSON data or a Response.

    It may be started twice (see `event_loop`), unless it `changes_models`. With `shares_self_kernels` even a
    tiny request goes through Redis. `reply` and the other arguments are for the OpenAPI document.
    """

    def add(endpoint: Endpoint) -> Endpoint:
        body = get_type_hints(endpoint)["body"]
        schema = None if body is bytes else body
        runner = Computation(endpoint, path, schema, changes_models, may_be_job, shares_self_kernels)

        class ComputedRoute(APIRoute):
            def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
                return runner.handle

        if may_be_job:
            openapi.setdefault("responses", {})[202] = {"model": JobStatus, "description": "A job"}
            openapi["openapi_extra"] = {"parameters": [_PREFER]}
        router.add_api_route(
            path,
            endpoint,
            methods=[method],
            response_model=reply,
            dependencies=MAY_USE,
            route_class_override=ComputedRoute,
            **openapi,
        )
        return endpoint

    return add
