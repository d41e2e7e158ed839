from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from semitones_engine.spec.errors import LimitError
from semitones_service.dependencies import CurrentStore, Owner
from semitones_service.idempotency import IdempotencyKey
from semitones_service.jobs.models import Job, JobList, JobQuery, ProgressEvent
from semitones_service.jobs.requests import JobBody
from semitones_service.jobs.submission import plan, submit
from semitones_service.listing import next_url
from semitones_service.naming import JobChange
from semitones_service.problems import MalformedError, problems
from semitones_service.waiting import Wait, WaitTimeout, creating, mark_created
from semitones_store import jobs, listing, naming
from semitones_store.errors import BusyError, ConflictError, DiskFullError, NotFoundError
from semitones_store.records import UNFINISHED, JobRecord
from semitones_store.store import Store

router = APIRouter(prefix="/jobs", tags=["jobs"])

_LARGE_REQUEST_BYTES = 50_000
"""Checking thousands of names against the dataset is heavy work."""


@router.post(
    "",
    status_code=202,
    responses=creating(Job)
    | problems(MalformedError, NotFoundError, ConflictError, LimitError, BusyError, DiskFullError),
)
async def create_job(
    body: JobBody,
    request: Request,
    response: Response,
    store: CurrentStore,
    owner: Owner,
    wait: Wait,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Start a job. The request is checked against the dataset at once."""
    large = len(await request.body()) > _LARGE_REQUEST_BYTES
    run = partial(request.app.state.heavy.run, request.scope) if large else run_in_threadpool
    record = await run(partial(submit, store, owner, body, idempotency_key))
    return await answer_submitted(record, request, response, store, wait)


@router.post("/plan", responses=problems(MalformedError, NotFoundError, ConflictError, LimitError))
def plan_job(body: JobBody, store: CurrentStore, owner: Owner) -> dict[str, Any]:
    """Check a request without running it, and give its settings with each `auto` filled in.

    What depends on the values, such as the number of cells left, may still differ in `resolved`.
    """
    return plan(store, owner, body)


@router.get("")
def list_jobs(
    query: Annotated[JobQuery, Query()], request: Request, store: CurrentStore, owner: Owner
) -> JobList:
    """Your jobs, newest first. Fields over 10 KB are left out, and named in `omitted`."""
    page = listing.jobs(
        store, owner, query.paging(), dataset=query.dataset, kind=query.kind, status=query.status
    )
    items = list(map(Job.in_brief, page.records))
    return JobList(items=items, total=page.total, next=next_url(request, page))


@router.get("/{job_id}", responses=problems(NotFoundError))
async def get_job(job_id: str, store: CurrentStore, owner: Owner, wait: Wait) -> Job:
    """A job's status and progress, and at the end its settings or its error."""
    record = await run_in_threadpool(jobs.get, store, owner, job_id)
    return Job.of(await _after_waiting(record, store, wait))


@router.patch(
    "/{job_id}", responses=problems(MalformedError, NotFoundError, ConflictError, LimitError)
)
def update_job(job_id: str, change: JobChange, store: CurrentStore, owner: Owner) -> Job:
    """Name a job, or its references. Tables, plots and exports then show those names."""
    job = jobs.get(store, owner, job_id)
    names = change.reference_names
    if names := dict.fromkeys(job.reference_names) if names is None else names:
        naming.name_references(store, jobs.get_succeeded(store, owner, job_id), names)
    if "name" in change.model_fields_set:
        naming.rename(store, job, change.name)
    return Job.of(jobs.get(store, owner, job_id))


def _find(job_id: str, store: CurrentStore, owner: Owner) -> JobRecord:
    return jobs.get(store, owner, job_id)


@router.get(
    "/{job_id}/events", response_class=EventSourceResponse, responses=problems(NotFoundError)
)
async def follow_job(
    job: Annotated[JobRecord, Depends(_find)], request: Request, store: CurrentStore
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: `progress` at each change, then `end` with the job.

    A stream without `end` means that the job was deleted or the server stopped.
    """
    async with aclosing(request.app.state.watcher.states(job.id)) as states:
        async for status, stage, fraction in states:
            progress = ProgressEvent(status=status, stage=stage, fraction=round(fraction, 3))
            yield ServerSentEvent(event="progress", data=progress)
    with suppress(NotFoundError):
        job = await run_in_threadpool(_find, job.id, store, job.owner)
        if job.status not in UNFINISHED:
            yield ServerSentEvent(event="end", data=Job.of(job))


@router.post("/{job_id}/cancel", responses=problems(NotFoundError, ConflictError))
def cancel_job(job_id: str, store: CurrentStore, owner: Owner) -> Job:
    """Stop a job that is queued or running."""
    return Job.of(jobs.cancel(store, jobs.get(store, owner, job_id)))


@router.delete("/{job_id}", status_code=204, responses=problems(NotFoundError))
def delete_job(job_id: str, store: CurrentStore, owner: Owner) -> None:
    """Delete a job and its results, stopping it if need be. Jobs made `from` it are kept."""
    jobs.delete(store, jobs.get(store, owner, job_id))


async def answer_submitted(
    record: JobRecord, request: Request, response: Response, store: Store, wait: WaitTimeout
) -> Job:
    record = await _after_waiting(record, store, wait)
    ended = record.status not in UNFINISHED
    mark_created(response, request.url_for("get_job", job_id=record.id), ended=ended)
    return Job.of(record)


async def _after_waiting(record: JobRecord, store: Store, wait: WaitTimeout) -> JobRecord:
    if not wait.seconds or record.status not in UNFINISHED:
        return record
    await wait.until_ended(record.id)
    return await run_in_threadpool(jobs.get, store, record.owner, record.id)
