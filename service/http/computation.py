"""Routes that take a body and compute: where they run, and under which limits.

FastAPI would read and validate the body on the event loop, where a large one holds up every other request.
So it only describes these routes, and this module runs them.
"""

from collections import abc
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, TypeVar, cast, get_type_hints

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel

from hdag_core.errors import InputError
from hdag_core.runtime import noting, running
from hdag_core.specs import Spec
from service.execution.admission import Work
from service.execution.dispatch import is_predictable, leave_event_loop
from service.http import bodies
from service.http.keys import MAY_USE, authorize
from service.http.preferences import prefers
from service.http.replies import Reply, json_reply
from service.http.schemas import JobStatus, job_status, with_notes
from service.state import Service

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
    notes: list[str] = field(default_factory=list)  # the library's so far; a reply of JSON data gets them

    def use(self, *specs: Spec) -> None:
        """Call before using a kernel or a mapping that came in the request."""
        if not self.work and not all(map(is_predictable, specs)):
            leave_event_loop()

    def commit(self) -> None:
        assert self.work, "a route that changes models never runs on the event loop"
        self.work.commit()


TheCall = Annotated[Call, Depends(lambda: None)]  # so that FastAPI leaves it out of the schema
NoBody = Annotated[bytes, Depends(lambda: None)]


@dataclass(frozen=True)
class Computation:
    endpoint: Callable[[Any, Call], Any]
    path: str
    body: type[BaseModel] | None  # None: the bytes of an uploaded file, or no body
    changes_models: bool
    may_be_job: bool
    may_wait: bool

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
        as_job = self.may_be_job and b"prefer" in headers and prefers(request, "respond-async")
        needs_thread = as_job or self.changes_models or self.may_wait
        step = partial(self._submit if as_job else self._answer, request)
        return cast(
            Response,
            await service.dispatcher.answer(bodies.Sender(request, length, setting), step, needs_thread),
        )

    def _validated(self, content: bytes, service: Service) -> Any:
        if not self.body:
            return content
        document = bodies.parse_json(content)
        if not isinstance(document, dict):
            fields = ", ".join(self.body.model_fields)
            raise InputError(f"the body must be a JSON object; its fields are: {fields}")
        limits = service.settings if len(content) > service.settings.unchecked_bytes else None
        return self.body.model_validate(document, context=limits)

    def _answer(self, request: Request, content: bytes, work: Work | None) -> Response:
        service: Service = request.app.state.service
        with noting() as notes:
            body, call = self._validated(content, service), Call(service, request, work, notes)
            with (
                running(cache=None) if self.changes_models else nullcontext()
            ):  # no cache may affect what is stored
                reply = self.endpoint(body, call)
        response = reply if isinstance(reply, Response) else json_reply(with_notes(notes, reply))
        if self.changes_models and isinstance(response, Reply):
            response.tells_of_change = True
        return response

    def _submit(self, request: Request, content: bytes, work: Work | None) -> Response:
        """A faulty body is refused now. The job keeps only its bytes, which take far less room."""
        service: Service = request.app.state.service
        self._validated(content, service)
        Call(service, request, work).commit()
        run = partial(service.dispatcher.run, partial(self._answer, request), content)
        record = service.jobs.submit(run, self.path, self.changes_models)
        headers = {"Location": f"/jobs/{record['id']}", "Preference-Applied": "respond-async"}
        return json_reply(job_status(record), 202, headers)


def computation(
    router: APIRouter,
    path: str,
    reply: type[BaseModel] | None,
    *,
    method: str = "POST",
    changes_models: bool = False,
    may_be_job: bool = False,
    may_wait: bool = False,
    in_path: abc.Mapping[str, Any] = {},
    in_query: abc.Mapping[str, Any] = {},
    **openapi: Any,
) -> Callable[[Endpoint], Endpoint]:
    """Add a route, `def name(body: SomeBody, call: TheCall)`, which returns JSON data or a Response.

    It may be started twice (see `dispatch`), unless it `changes_models` or collections, or `may_wait` for a
    disk. `reply`, the schemas of what is `in_path` or `in_query`, and the other arguments are for OpenAPI.
    """

    def add(endpoint: Endpoint) -> Endpoint:
        body = get_type_hints(endpoint)["body"]
        schema = body if isinstance(body, type) and issubclass(body, BaseModel) else None
        runner = Computation(endpoint, path, schema, changes_models, may_be_job, may_wait)

        class ComputedRoute(APIRoute):
            def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
                return runner.handle

        parameters = [
            {"name": name, "in": "path", "required": True, "schema": of} for name, of in in_path.items()
        ]
        parameters += [{"name": name, "in": "query", "schema": of} for name, of in in_query.items()]
        if may_be_job:
            openapi.setdefault("responses", {})[202] = {"model": JobStatus, "description": "A job"}
            parameters.append(_PREFER)
        router.add_api_route(
            path,
            endpoint,
            methods=[method],
            response_model=reply,
            dependencies=MAY_USE,
            openapi_extra={"parameters": parameters} if parameters else None,
            route_class_override=ComputedRoute,
            **openapi,
        )
        return endpoint

    return add
