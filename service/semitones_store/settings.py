"""Settings, read from `SEMITONES_*` environment variables at an entry point and passed down."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, ByteSize, Field, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from semitones_engine.spec.read_options import ReadLimits


def _split(value: object) -> object:
    return value.lower().replace(",", " ").split() if isinstance(value, str) else value


Names = Annotated[frozenset[str], NoDecode, BeforeValidator(_split)]
"""Separated by commas."""


def _split_folders(value: object) -> object:
    folders = value.split(",") if isinstance(value, str) else None
    return value if folders is None else [folder.strip() for folder in folders if folder.strip()]


Folders = Annotated[
    tuple[Annotated[str, Field(pattern="^/")], ...], NoDecode, BeforeValidator(_split_folders)
]
"""Absolute, and separated by commas."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SEMITONES_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    data_dir: Path = Path("semitones-data")
    database_url: str | None = Field(default=None, repr=False)
    """By default an SQLite file in the data folder."""
    database_seconds: PositiveInt = 5
    """How long PostgreSQL may be silent before it counts as down."""
    broker_url: str | None = Field(default=None, repr=False)
    """By default message files in the data folder."""

    worker_slots: PositiveInt = 3
    """Jobs that a worker runs at once. It keeps one more slot for quick jobs alone."""
    job_threads: PositiveInt | None = None
    """By default every job may use every core."""
    job_seconds: PositiveFloat = 24 * 3600
    worker_memory: ByteSize | None = None
    """Private memory of a worker's jobs together; by default 80% of what the worker may use."""
    job_memory: ByteSize | None = None
    """Of one job; by default all of `worker_memory`."""
    lease_seconds: PositiveFloat = 30
    """How long a worker may be silent before its jobs go to another."""

    import_dirs: Folders = ()
    """Where `path` may read. `{owner}` in one stands for the caller's name."""

    limits: ReadLimits = ReadLimits()
    max_request_size: ByteSize = ByteSize(16 * 10**6)
    """Of any body that is not an upload."""
    max_result_rows: PositiveInt = 500_000_000
    owner_storage: ByteSize = ByteSize(10**12)
    owner_queued_jobs: PositiveInt = 1000
    dataset_cache: ByteSize = ByteSize(5 * 10**9)
    """Stages kept for each dataset."""
    expiry_days: Annotated[float, Field(gt=0, le=36500)] | None = None
    resumable_hours: Annotated[float, Field(gt=0, le=87600)] = 48

    allowed_hosts: Names = frozenset()
    """Names beside loopback's by which a service without keys may be called."""
    cors_origins: Names = frozenset()
    path_prefix: str = Field(default="", pattern=r"^(/[A-Za-z0-9._~-]+)*/?$")
    webhook_hosts: Names = frozenset()
    """Each is `HOST` or `HOST:PORT`."""

    log_format: Literal["text", "json"] | None = None
    """By default text on a terminal, and JSON elsewhere."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()
