"""Every change of a job's status.

    queued -> running -> succeeded | failed        queued | running -> cancelled
    running -> queued, when the attempt is lost

An *attempt* is one run of a job. Only the current attempt can change the job.
Transactions lock an owner, then a dataset, then its jobs, so that they cannot deadlock.
"""

from collections.abc import Collection
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import NamedTuple

import structlog
from pydantic import BaseModel
from sqlalchemy import ColumnElement, and_, select, update
from sqlalchemy.orm import Session

from semitones_engine.spec.errors import SemitonesError
from semitones_engine.spec.summary import Notice
from semitones_store import cell_tables, leftovers, outbox, quotas
from semitones_store.briefs import brief_of
from semitones_store.errors import ConflictError, InternalError, files_missing, stored
from semitones_store.files import size_of
from semitones_store.queue import queue_of
from semitones_store.records import (
    CELL_TABLE,
    EXPORT,
    INGEST,
    UNFINISHED,
    UNLISTED,
    DatasetRecord,
    Document,
    JobRecord,
    JobStatus,
    find,
    new_id,
    not_found,
    now,
)
from semitones_store.store import Store
from semitones_store.tracking import UNTRACKED, Tracking, repeated

MAX_ATTEMPTS = 3

log = structlog.get_logger()


class Outcome(BaseModel):
    """What a job that succeeded says of itself."""

    resolved: Document | None = None
    warnings: list[Notice] = []
    timings: dict[str, float] = {}
    versions: dict[str, str] = {}


class Attempt(NamedTuple):
    """All that names an attempt. A job's record does too, but may hold megabytes."""

    id: str
    dataset_id: str
    attempt: int


AnyAttempt = Attempt | JobRecord


class JobState(NamedTuple):
    status: JobStatus
    stage: str | None
    fraction: float


def draft(
    dataset: DatasetRecord,
    kind: str,
    *,
    request: Document,
    inputs: Document,
    quick: bool,
    n_bytes: int = 0,
    memory_bytes: int = 0,
    tracking: Tracking = UNTRACKED,
) -> JobRecord:
    """A job that is not stored yet."""
    return JobRecord(
        id=new_id("job"),
        owner=dataset.owner,
        dataset_id=dataset.id,
        kind=kind,
        request=request,
        inputs=inputs,
        quick=quick,
        n_bytes=n_bytes,
        memory_bytes=memory_bytes,
        reference_names={},
        brief=brief_of(request, None),
        **asdict(tracking),
    )


def submit(store: Store, job: JobRecord) -> JobRecord:
    """The job as stored, which is an earlier one if the request is a repeat."""
    with store.database.write(lock=job.owner) as session:
        if earlier := repeated(session, JobRecord, job.owner, job):
            return earlier
        find(session, DatasetRecord, job.owner, job.dataset_id, lock=True)
        quotas.admit(store, session, job.owner, job.n_bytes)
        session.add(job)
    wake_worker(store, job)
    return job


def wake_worker(store: Store, job: JobRecord) -> None:
    store.queue.wake(queue_of(job))
    log.info("job accepted", job=job.id, kind=job.kind, dataset=job.dataset_id)


def get(store: Store, owner: str, job_id: str) -> JobRecord:
    with store.database.read() as session:
        job = find(session, JobRecord, owner, job_id)
    if job.kind in UNLISTED:  # deleting the job that read a dataset would destroy its arrays
        raise not_found(JobRecord, job_id)
    return job


def get_succeeded(store: Store, owner: str, job_id: str) -> JobRecord:
    job = get(store, owner, job_id)
    if job.status in UNFINISHED:
        raise ConflictError(
            "job_not_finished",
            f"The job is still {job.status}. GET /v1/jobs/{job.id} with the header "
            "`Prefer: wait=60` answers when it ends.",
        )
    if job.status != "succeeded":
        cause = job.error["detail"] if job.error else "It was cancelled."
        raise ConflictError(f"job_{job.status}", f"The job has no results. {cause}")
    return job


def states(store: Store, ids: Collection[str]) -> dict[str, JobState]:
    """Of those jobs that still exist."""
    query = select(JobRecord.id, JobRecord.status, JobRecord.stage, JobRecord.fraction)
    with store.database.read() as session:
        rows = session.execute(query.where(JobRecord.id.in_(ids)))
        return {row.id: JobState(row.status, row.stage, row.fraction) for row in rows}


def succeeded_on(store: Store, dataset: DatasetRecord, kind: str) -> list[JobRecord]:
    """The dataset's jobs of this kind that have results, newest first."""
    found = select(JobRecord).filter_by(dataset_id=dataset.id, kind=kind, status="succeeded")
    with store.database.read() as session:
        return list(session.scalars(found.order_by(JobRecord.created_at.desc())))


def start(store: Store, session: Session, job_id: str, worker: str) -> JobRecord | None:
    """Start an attempt, unless the job has stopped waiting."""
    waiting = select(JobRecord).filter_by(id=job_id, status="queued")
    if job := session.scalar(waiting.with_for_update()):
        job.status, job.attempt, job.worker = "running", job.attempt + 1, worker
        job.started_at, job.lease_until = now(), lease_end(store)
    return job


def lease_end(store: Store) -> datetime:
    return now() + timedelta(seconds=store.settings.lease_seconds)


def renew(
    store: Store, attempt: AnyAttempt, *, stage: str | None, fraction: float, memory_bytes: int
) -> None:
    """Extend the attempt's lease, and record how far it is and how much memory it needs."""
    values = {"stage": stage, "fraction": fraction, "memory_bytes": memory_bytes}
    with store.database.write() as session:
        current = update(JobRecord).where(_is_current(attempt))
        session.execute(current.values(lease_until=lease_end(store), **values))


def is_current(store: Store, attempt: AnyAttempt) -> bool:
    """False once the job is cancelled, deleted, ended or given to another attempt."""
    with store.database.read() as session:
        return session.scalar(select(JobRecord.id).where(_is_current(attempt))) is not None


def succeed(store: Store, attempt: AnyAttempt, outcome: Outcome) -> None:
    with store.database.write() as session:
        if job := _lock(session, attempt):
            if job.kind == CELL_TABLE and (error := cell_tables.attach(store, session, job)):
                _end(store, session, job, "failed", error)
                return
            job.outcome = outcome.model_dump(mode="json")
            job.brief = brief_of(job.request, job.outcome)
            job.fraction = 1.0
            job.n_bytes = 0 if job.kind == EXPORT else size_of(store.files.output(job))
            _end(store, session, job, "succeeded")


def fail(store: Store, attempt: AnyAttempt, error: SemitonesError) -> None:
    with store.database.write() as session:
        if job := _lock(session, attempt):
            _end(store, session, job, "failed", error)


def fail_for_missing_files(store: Store, lost: Attempt) -> None:
    """The one change to a job that has ended. A dataset that it read fails too, with its queue."""
    failed = {"status": "failed", "error": stored(files_missing()), "n_bytes": 0}
    with store.database.write() as session:
        dataset = session.get(DatasetRecord, lost.dataset_id, with_for_update=True)
        which: ColumnElement[bool] = JobRecord.id == lost.id
        if dataset and dataset.ingest_job == lost.id:
            dataset.status, dataset.error = "failed", stored(files_missing())
            dataset.folder = dataset.summary = None
            which |= and_(JobRecord.dataset_id == dataset.id, JobRecord.status.in_(UNFINISHED))
        session.execute(update(JobRecord).where(which).values(finished_at=now(), **failed))


def release(store: Store, attempt: AnyAttempt, *, lost: bool) -> None:
    """Queue the job again. An attempt that was `lost`, not stopped on purpose, counts."""
    with store.database.write() as session:
        job = _lock(session, attempt)
        if job is None:
            return
        job.lost_attempts += lost
        if job.lost_attempts >= MAX_ATTEMPTS:
            detail = (
                f"The job's process died in each of {MAX_ATTEMPTS} attempts, most likely for lack "
                "of memory. Ask for less, or use a larger machine."
            )
            _end(store, session, job, "failed", InternalError("worker_lost", detail))
            return
        job.status, job.stage, job.fraction, job.published_at = "queued", None, 0.0, now()
    log.info("job queued again", job=job.id, lost=lost)
    store.queue.wake(queue_of(job))


def cancel(store: Store, job: JobRecord) -> JobRecord:
    """Cancelling twice is harmless. A running job's supervisor sees the change and ends it."""
    with store.database.write() as session:
        find(session, DatasetRecord, job.owner, job.dataset_id, lock=True)
        job = find(session, JobRecord, job.owner, job.id, lock=True)
        if job.status in UNFINISHED:
            _end(store, session, job, "cancelled")
        elif job.status != "cancelled":
            raise ConflictError(
                "job_finished", f"The job has already {job.status}. DELETE removes it."
            )
    return job


def delete(store: Store, job: JobRecord) -> None:
    def forget(session: Session) -> bool:
        session.delete(find(session, JobRecord, job.owner, job.id, lock=True))
        leftovers.note(store, session, job.dataset_id, job.id)
        return True

    leftovers.delete_with_files(store, forget, store.files.job(job))


def _is_current(attempt: AnyAttempt) -> ColumnElement[bool]:
    return and_(
        JobRecord.id == attempt.id,
        JobRecord.attempt == attempt.attempt,
        JobRecord.status == "running",
    )


def _lock(session: Session, attempt: AnyAttempt) -> JobRecord | None:
    session.get(DatasetRecord, attempt.dataset_id, with_for_update=True)
    return session.scalar(select(JobRecord).where(_is_current(attempt)).with_for_update())


def _end(
    store: Store,
    session: Session,
    job: JobRecord,
    status: JobStatus,
    error: SemitonesError | None = None,
) -> None:
    """Every job ends here, once, in the same transaction as what that means for its dataset."""
    job.status, job.finished_at, job.stage = status, now(), None
    job.error = stored(error) if error else None
    if status != "succeeded" and not (job.kind == INGEST and "files" in job.inputs):
        job.n_bytes = 0  # only a failed dataset keeps its upload
    leftovers.note(store, session, job.dataset_id, job.id)
    outbox.announce(session, job)
    if job.kind not in (INGEST, CELL_TABLE):
        return
    dataset = session.get_one(DatasetRecord, job.dataset_id)
    if job.kind == INGEST:
        dataset.status, dataset.error = "failed", job.error
        if status == "succeeded":
            dataset.status = "ready"
            dataset.folder = store.files.relative_output(job)
        outbox.announce(session, dataset)
    elif status != "succeeded":
        cell_tables.withdraw(store, dataset, job)
    if dataset.folder:
        cell_tables.describe(store, session, dataset)
