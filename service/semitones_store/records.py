"""The database's tables. A change here needs a migration; a test compares the two."""

import re
import secrets
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, TypeVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    String,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from semitones_store.errors import NotFoundError, StoredError

Document = dict[str, Any]
DatasetStatus = Literal["processing", "ready", "failed"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[JobStatus, ...] = ("queued", "running")

INGEST = "ingest"
"""The kind of job that reads an upload. Clients see it only through its dataset."""
CELL_TABLE = "cell_table"
EXPORT = "export"
"""The kind of job that writes another's results as an h5ad, for one download."""
UNLISTED = (INGEST, EXPORT)

ID_PATTERN = "^[a-z]+_[0-9a-f]{24}$"


def now() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops a time's zone, so times are stored as UTC without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Record(DeclarativeBase):
    type_annotation_map: ClassVar = {datetime: UtcTime, Document: JSON, StoredError: JSON}


class OwnedRecord(Record):
    """Something that only its owner may see."""

    __abstract__ = True
    noun: ClassVar[str]

    id: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class TrackedRecord(OwnedRecord):
    """Work that a client has started."""

    __abstract__ = True

    name: Mapped[str | None]
    labels: Mapped[dict[str, str]] = mapped_column(JSON)
    webhook: Mapped[str | None]
    idempotency_key: Mapped[str | None]
    fingerprint: Mapped[str | None]
    """Of the request, to tell a repeat from another use of the key."""


class DatasetRecord(TrackedRecord):
    __tablename__ = "datasets"
    __table_args__ = (
        Index("datasets_by_owner", "owner", "created_at"),
        Index("datasets_by_key", "owner", "idempotency_key", unique=True),
    )
    noun = "dataset"

    status: Mapped[DatasetStatus] = mapped_column(String)
    error: Mapped[StoredError | None]
    sha256: Mapped[str]
    upload_bytes: Mapped[int] = mapped_column(BigInteger)
    ingest_job: Mapped[str]
    """The latest job to read the upload."""
    folder: Mapped[str | None]
    """Once ready: where its arrays are, relative to the data folder."""
    summary: Mapped[Document | None]
    cache_bytes: Mapped[int] = mapped_column(BigInteger, default=0)


class JobRecord(TrackedRecord):
    __tablename__ = "jobs"
    __table_args__ = (
        Index("jobs_by_owner", "owner", "created_at"),
        Index("jobs_by_key", "owner", "idempotency_key", unique=True),
        Index("jobs_by_usage", "owner", "status", "n_bytes"),
        Index("jobs_by_start", "owner", "started_at"),
        Index("jobs_by_kind", "kind", "status"),
    )
    noun = "job"

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), index=True
    )
    kind: Mapped[str]
    request: Mapped[Document]
    """As the client sent it."""
    inputs: Mapped[Document]
    """All that the runner needs: it never looks at another job."""
    quick: Mapped[bool]
    """Whether it may use the slots kept for quick jobs."""
    n_bytes: Mapped[int] = mapped_column(BigInteger)
    """Its share of the owner's storage: an estimate until it ends."""
    memory_bytes: Mapped[int] = mapped_column(BigInteger, server_default="0")
    """Its share of a worker's memory: the estimate, or more once it has been seen to use more."""
    reference_names: Mapped[dict[str, str]] = mapped_column(JSON, server_default="{}")
    """The user's own names for references, by cell name."""

    status: Mapped[JobStatus] = mapped_column(String, default="queued", index=True)
    attempt: Mapped[int] = mapped_column(default=0)
    lost_attempts: Mapped[int] = mapped_column(default=0)
    published_at: Mapped[datetime] = mapped_column(default=now)
    worker: Mapped[str | None]
    """The run of a worker that claimed the last attempt."""
    lease_until: Mapped[datetime | None]
    stage: Mapped[str | None]
    fraction: Mapped[float] = mapped_column(Double, default=0.0)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    error: Mapped[StoredError | None]
    outcome: Mapped[Document | None]
    """Once succeeded: an `Outcome`."""
    brief: Mapped[Document] = mapped_column(server_default="{}")
    """What lists show of `request` and `outcome`, which may hold megabytes."""


class WorkerRecord(Record):
    """A worker that is warm and listening."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    lease_until: Mapped[datetime]


class UploadRecord(OwnedRecord):
    """A resumable upload that is not a dataset yet."""

    __tablename__ = "uploads"
    noun = "upload"

    n_bytes: Mapped[int] = mapped_column(BigInteger)
    tus_metadata: Mapped[str | None]


class KeyRecord(OwnedRecord):
    __tablename__ = "api_keys"

    digest: Mapped[str]
    revoked_at: Mapped[datetime | None]


class MessageRecord(OwnedRecord):
    """A webhook message that has not been delivered yet."""

    __tablename__ = "outbox"

    url: Mapped[str]
    body: Mapped[str]
    tries: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(default=now, index=True)
    paused_until: Mapped[datetime | None]
    """Until when its receiver asked to be sent nothing."""


class WebhookSecretRecord(Record):
    __tablename__ = "webhook_secrets"

    owner: Mapped[str] = mapped_column(primary_key=True)
    secret: Mapped[str]


class LeftoverRecord(Record):
    """A place in the data folder that may hold files which nothing needs."""

    __tablename__ = "leftovers"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("left"))
    dataset_id: Mapped[str]
    job_id: Mapped[str | None]
    due_at: Mapped[datetime]


Owned = TypeVar("Owned", bound=OwnedRecord)


def find(
    session: Session, table: type[Owned], owner: str, id_: str, *, lock: bool = False
) -> Owned:
    """The owner's record. Someone else's looks the same as one that does not exist."""
    valid = re.fullmatch(ID_PATTERN, id_)
    record = session.get(table, id_, with_for_update=lock or None) if valid else None
    if record is None or record.owner != owner:
        raise not_found(table, id_)
    return record


def not_found(table: type[OwnedRecord], id_: str) -> NotFoundError:
    listed = issubclass(table, TrackedRecord)
    remedy = f"GET /v1/{table.__tablename__} lists yours." if listed else "Start a new one."
    return NotFoundError(
        f"{table.noun}_not_found", f"There is no {table.noun} {id_[:60]!r}. {remedy}"
    )
