"""What an owner uses, and the limits on it.

Every stored byte is on some job's account (`JobRecord.n_bytes`), on a resumable upload's, or in a
stage cache. Caches count, but give way before any work is refused.
"""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from semitones_engine.spec.errors import LimitError
from semitones_store.errors import BusyError
from semitones_store.records import DatasetRecord, JobRecord, UploadRecord
from semitones_store.settings import Settings
from semitones_store.store import Store

_ROW_BYTES = 60
"""About one row of a result table, with its share of the index."""


@dataclass(frozen=True)
class Usage:
    kept_bytes: int
    cache_bytes: int
    queued_jobs: int


def usage(session: Session, owner: str) -> Usage:
    totals = (
        select(func.sum(JobRecord.n_bytes)).where(JobRecord.owner == owner),
        select(func.sum(UploadRecord.n_bytes)).where(UploadRecord.owner == owner),
        select(func.sum(DatasetRecord.cache_bytes)).where(DatasetRecord.owner == owner),
        select(func.count()).where(JobRecord.owner == owner, JobRecord.status == "queued"),
    )
    row = session.execute(select(*(total.scalar_subquery() for total in totals))).one()
    of_jobs, of_uploads, of_caches, queued = (int(total or 0) for total in row)
    return Usage(of_jobs + of_uploads, of_caches, queued)


def admit(store: Store, session: Session, owner: str, n_bytes: int, *, queues: bool = True) -> None:
    """Refuse work that is past a limit. The transaction must hold the owner's lock."""
    used = usage(session, owner)
    if queues:
        check_queue(store.settings, used)
    check_storage(store.settings, used, n_bytes)
    if used.kept_bytes + used.cache_bytes + n_bytes > store.settings.owner_storage:
        cached = (DatasetRecord.owner == owner, DatasetRecord.cache_bytes > 0)
        for dataset in session.scalars(select(DatasetRecord).where(*cached).with_for_update()):
            dataset.cache_bytes = store.files.trim_cache(dataset.id, 0)


def check_queue(settings: Settings, used: Usage) -> None:
    if used.queued_jobs >= settings.owner_queued_jobs:
        raise BusyError(
            "too_many_queued_jobs",
            f"You have reached the limit of {settings.owner_queued_jobs:,} queued jobs "
            "(SEMITONES_OWNER_QUEUED_JOBS). Try again when some have started, or cancel some.",
        )


def check_storage(settings: Settings, used: Usage, n_bytes: int) -> None:
    if n_bytes > 0 and used.kept_bytes + n_bytes > settings.owner_storage:
        raise LimitError(
            "storage_limit",
            f"You store {used.kept_bytes:,} bytes, and {n_bytes:,} more would pass the limit of "
            f"{settings.owner_storage:,} (SEMITONES_OWNER_STORAGE). Delete datasets or jobs.",
        )


def result_bytes(settings: Settings, n_rows: int) -> int:
    """The bytes to set aside for a result, unless it is too large to start."""
    if n_rows > settings.max_result_rows:
        raise LimitError(
            "result_too_large",
            f"The result could have {n_rows:,} rows; the limit is {settings.max_result_rows:,} "
            "(SEMITONES_MAX_RESULT_ROWS). Ask for fewer references or features.",
        )
    return n_rows * _ROW_BYTES
