from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, HttpUrl

from semitones_engine.spec.options import Options
from semitones_engine.spec.read_options import ReadOptions
from semitones_engine.spec.summary import ColumnSummary, EmbeddingSummary, MatrixSummary, Notice
from semitones_service.jobs.models import Progress
from semitones_service.labels import LabelPairs
from semitones_service.listing import Listing, ListQuery
from semitones_service.problems import Problem
from semitones_service.tables.query import TableQuery
from semitones_store.jobs import JobState
from semitones_store.records import DatasetRecord, DatasetStatus


class UploadQuery(ReadOptions):
    name: str | None = Field(default=None, max_length=200, pattern=r"^[^\x00-\x1f]*$")
    """What to call the dataset."""
    label: LabelPairs = Field(default=[])
    """`NAME=VALUE`, such as a sample's id; repeatable. Lists can be filtered by them."""
    webhook: HttpUrl | None = None
    """Where to post a signed message when reading ends. The operator must allow its host."""
    sha256: str | None = Field(default=None, pattern="^[0-9a-fA-F]{64}$")
    """The upload is refused unless this is its checksum, as the dataset's `sha256` defines it."""
    upload: str | None = None
    """The id of a complete resumable upload, to read in place of a body."""
    from_: list[str] = Field(default=[], alias="from", max_length=1000)
    """Datasets to join, in place of a body; repeatable. Each one's `name` is its sample."""
    path: list[Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=4096)]] = Field(
        default=[], max_length=1000
    )
    """A file or folder in one of the server's import folders, in place of a body; repeatable."""

    def read_options(self) -> ReadOptions:
        given = self.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True)
        return ReadOptions.model_validate(given)


class DatasetQuery(ListQuery):
    status: DatasetStatus | None = None


class RemovalQuery(Options):
    column: list[str] = Field(default=[])
    """A cell column to remove; repeatable."""
    embedding: list[str] = Field(default=[])
    """An embedding to remove; repeatable."""
    table: list[str] = Field(default=[])
    """The id of the job that added a table, to remove all that it added; repeatable."""


class FeatureQuery(TableQuery):
    matrix: str | None = None
    """Whose features: `X`, `raw` or `layers/NAME`. By default, the matrix that jobs take."""


class Dataset(BaseModel):
    """An upload and, once it is `ready`, what was read from it."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    id: str = Field(examples=["ds_4f1c0b7e9a2d48c6b3e5a701"])
    name: str | None
    labels: dict[str, str]
    status: DatasetStatus
    progress: Progress | None
    """While it is `processing`."""
    error: Problem | None
    n_cells: int | None = None
    n_features: int | None = None
    matrices: list[MatrixSummary] = []
    embeddings: list[EmbeddingSummary] = []
    cell_columns: list[ColumnSummary] = []
    feature_types: dict[str, int] = {}
    warnings: list[Notice] = []
    """Each thing that was left out or assumed."""
    sha256: str | None
    """Of the file sent; for several, or for joined datasets, of their hexadecimal digests, sorted
    and joined. Null for what was read by `path`."""
    upload_bytes: int
    created_at: datetime

    @classmethod
    def of(cls, record: DatasetRecord, ingest: JobState | None) -> Self:
        return cls(
            id=record.id,
            name=record.name,
            labels=record.labels,
            status=record.status,
            progress=Progress.of(ingest) if ingest else None,
            error=Problem.of(record.error) if record.error else None,
            sha256=record.sha256 or None,
            upload_bytes=record.upload_bytes,
            created_at=record.created_at,
            **record.summary or {},
        )


class DatasetList(Listing):
    items: list[Dataset]
