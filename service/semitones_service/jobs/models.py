from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from semitones_engine.spec.summary import Notice
from semitones_service.listing import Listing, ListQuery
from semitones_service.problems import Problem
from semitones_store.jobs import JobState
from semitones_store.records import ID_PATTERN, Document, JobRecord, JobStatus


class JobQuery(ListQuery):
    dataset: str | None = Field(default=None, pattern=ID_PATTERN)
    kind: str | None = Field(default=None, pattern="^[a-z_]+$")
    status: JobStatus | None = None


class Progress(BaseModel):
    stage: str | None = Field(description="What is being done now.", examples=["scoring"])
    fraction: float = Field(description="The share of the work that is done, from 0 to 1.")

    @classmethod
    def of(cls, record: JobRecord | JobState) -> Self:
        return cls(stage=record.stage, fraction=round(record.fraction, 3))


class Job(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    id: str = Field(examples=["job_9b3d5e7f1a2c4068d0e2f4a6"])
    kind: str = Field(examples=["testing"])
    dataset: str
    name: str | None
    labels: dict[str, str]
    reference_names: dict[str, str]
    """Your own names for references, by cell name."""
    status: JobStatus
    progress: Progress
    error: Problem | None
    warnings: list[Notice] = []
    request: dict[str, Any]
    """As sent."""
    resolved: dict[str, Any] | None = None
    """The request with every `auto` replaced by what was used. Posting it repeats the result."""
    timings: dict[str, float] = {}
    """Seconds spent in each stage."""
    versions: dict[str, str] = {}
    omitted: list[str] = []
    """In a list, the fields that were too large to show, such as `request.sets`."""
    attempts: int
    """More than 1 if a worker stopped or died while running it."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, record: JobRecord) -> Self:
        return cls._with(record, {"request": record.request, **(record.outcome or {})})

    @classmethod
    def in_brief(cls, record: JobRecord) -> Self:
        return cls._with(record, record.brief)

    @classmethod
    def _with(cls, record: JobRecord, documents: Document) -> Self:
        return cls(
            id=record.id,
            name=record.name,
            reference_names=record.reference_names,
            kind=record.kind,
            dataset=record.dataset_id,
            labels=record.labels,
            status=record.status,
            progress=Progress.of(record),
            error=Problem.of(record.error) if record.error else None,
            attempts=record.attempt,
            created_at=record.created_at,
            started_at=record.started_at,
            finished_at=record.finished_at,
            **documents,
        )


class ProgressEvent(Progress):
    status: JobStatus


class JobList(Listing):
    items: list[Job]
