"""Jobs, which `Prefer: respond-async` starts."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from service.execution.jobs import ID_PATTERN, UNFINISHED
from service.execution.refusals import Refusal
from service.http.dependencies import TheService
from service.http.keys import MAY_USE, authorize
from service.http.problems import MEDIA_TYPE
from service.http.replies import FileReply, json_reply
from service.http.schemas import JobStatus, job_status

router = APIRouter(tags=["Jobs"], dependencies=MAY_USE)

Id = Annotated[str, Path(pattern=ID_PATTERN)]


@router.get("/jobs/{id}", response_model=JobStatus)
def describe_job(id: Id, service: TheService) -> Response:
    """How far a job is."""
    return json_reply(job_status(service.jobs.read(id)))


@router.get("/jobs/{id}/result", responses={201: {"description": "A trained model"}})
def job_result(id: Id, service: TheService) -> Response:
    """What the request would have got without a job, an error included. 409 until the job has ended."""
    record = service.jobs.read(id)
    if record["state"] in UNFINISHED:
        raise Refusal(409, f"the job is still {record['state']}; ask again later", {"Retry-After": "1"})
    if "error" in record:
        return json_reply(record["error"], record["error"]["status"], media_type=MEDIA_TYPE)
    try:
        return FileReply(service.jobs.folder / id / "result", **record["reply"])
    except FileNotFoundError:
        raise Refusal(404, "the job has just been removed") from None


@router.delete(
    "/jobs/{id}",
    response_model=JobStatus,
    status_code=202,
    responses={204: {"description": "The job had ended, and is removed"}},
)
def delete_job(id: Id, request: Request, service: TheService) -> Response:
    """Cancel a job or, if it has ended, remove it and its result."""
    record = service.jobs.read(id)
    authorize(request, change=record["changes_models"])
    if record["state"] not in UNFINISHED:
        service.jobs.remove(id)
        return Response(status_code=204)
    service.jobs.cancel(id)
    return json_reply(job_status(service.jobs.read(id)), 202)
