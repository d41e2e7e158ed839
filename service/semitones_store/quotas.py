"""What an owner uses, and the limits on it.

Every stored byte is on some job's account (`JobRecord.n_bytes`), on that of an upload which is
resumable or on its way, or in a stage cache. Caches count, but give way before any work
is refused.
"""

from dataclasses import dataclass
from typing import cast

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from semitones_engine.spec.errors import LimitError
from semitones_store.arrivals import Arrival
from semitones_store.errors import BusyError
from semitones_store.records import DatasetRecord, JobRecord, TrackedRecord, UploadRecord
from semitones_store.settings import Settings
from semitones_store.store import Store
from semitones_store.tracking import made_with

_ROW_BYTES = 60
"""About one row of a result table, with its share of the index."""


@dataclass(frozen=True)
class Usage:
    kept_bytes: int
    cache_bytes: int
    queued_jobs: int


def usage(store: Store, session: Session, owner: str) -> Usage:
    totals = (
        select(func.sum(JobRecord.n_bytes)).where(JobRecord.owner == owner),
        select(func.sum(UploadRecord.n_bytes)).where(UploadRecord.owner == owner),
        select(func.sum(DatasetRecord.cache_bytes)).where(DatasetRecord.owner == owner),
        select(func.count()).where(JobRecord.owner == owner, JobRecord.status == "queued"),
    )
    row = session.execute(select(*(total.scalar_subquery() for total in totals))).one()
    of_jobs, of_uploads, of_caches, queued = (int(total or 0) for total in row)
    return Usage(of_jobs + of_uploads + store.files.reserved_bytes(owner), of_caches, queued)


def usage_of(store: Store, owner: str) -> Usage:
    with store.database.read() as session:
        return usage(store, session, owner)


def admit(
    store: Store, session: Session, owner: str, n_bytes: int, *, queues: bool = True, spare: int = 0
) -> None:
    """Refuse work that is past a limit. The transaction must hold the owner's lock."""
    used = usage(store, session, owner)
    if queues:
        check_queue(store.settings, used)
    if used.kept_bytes + n_bytes > store.settings.owner_storage + spare and n_bytes > 0:
        raise _storage_limit(store.settings, used, n_bytes)
    if used.kept_bytes + used.cache_bytes + n_bytes > store.settings.owner_storage:
        cached = (DatasetRecord.owner == owner, DatasetRecord.cache_bytes > 0)
        for dataset in session.scalars(select(DatasetRecord).where(*cached).with_for_update()):
            dataset.cache_bytes = store.files.trim_cache(dataset.id, 0)


def make_room(store: Store, owner: str, n_bytes: int) -> None:
    """For output that is larger than its job's estimate."""
    with store.database.write(lock=owner) as session:
        admit(store, session, owner, n_bytes, queues=False)


def admit_upload(store: Store, table: type[TrackedRecord], owner: str, key: str | None) -> int:
    """Spares a client the sending of what would be refused at the end.

    Returns the bytes that it may send beyond its limit: a repeat is only compared, never kept.
    """
    with store.database.read() as session:
        earlier = made_with(session, table, owner, key)
        if earlier is None:
            check_queue(store.settings, usage(store, session, owner))
            return 0
    if isinstance(earlier, JobRecord):
        return int(earlier.inputs.get("upload_bytes", 0))
    return cast("DatasetRecord", earlier).upload_bytes


def reserve(store: Store, owner: str, arrival: Arrival, n_bytes: int, *, spare: int = 0) -> None:
    """Count an upload on its way as `n_bytes` of storage, or refuse it."""
    with store.database.write(lock=owner) as session:
        admit(store, session, owner, n_bytes - arrival.reserved_bytes(), queues=False, spare=spare)
        arrival.reservation.write_text(str(n_bytes))


def check_queue(settings: Settings, used: Usage) -> None:
    if used.queued_jobs >= settings.owner_queued_jobs:
        raise BusyError(
            "too_many_queued_jobs",
            f"You have reached the limit of {settings.owner_queued_jobs:,} queued jobs "
            "(SEMITONES_OWNER_QUEUED_JOBS). Try again when some have started, or cancel some.",
        )


def _storage_limit(settings: Settings, used: Usage, n_bytes: int) -> LimitError:
    return LimitError(
        "storage_limit",
        f"You store {used.kept_bytes:,} bytes, with unfinished uploads, and {n_bytes:,} more would "
        f"pass the limit of {settings.owner_storage:,} (SEMITONES_OWNER_STORAGE). Delete datasets "
        "or jobs.",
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
