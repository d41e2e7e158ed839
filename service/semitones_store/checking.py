"""Comparing the database with the data folder. It is right while the service runs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from semitones_store import cell_tables, jobs, needs
from semitones_store.errors import SetupError
from semitones_store.files import Files
from semitones_store.records import INGEST, DatasetRecord, JobRecord, LeftoverRecord, now
from semitones_store.store import Store


@dataclass(frozen=True)
class Missing:
    """Files that a record stands for are not there, or do not open."""

    job: jobs.Attempt
    subject: str
    folder: Path


@dataclass(frozen=True)
class Findings:
    n_datasets: int
    n_jobs: int
    missing: list[Missing]
    left_over: list[Path]
    """Folders that no record stands for, and that the sweeper will not remove."""
    related: bool
    """False if the two have datasets but none in common."""

    @property
    def is_clean(self) -> bool:
        return not self.missing and not self.left_over


def check(store: Store) -> Findings:
    files = store.files
    with files.holding_removals():
        # In this order, a folder that is being made is known by its arrival or by its record.
        folders = [*files.datasets.iterdir(), *files.datasets.glob("*/jobs/*")]
        known = {id_ for arrival in files.arrivals() for id_ in arrival.destination()}
        with store.database.snapshot() as session:
            datasets = set(session.scalars(select(DatasetRecord.id)))
            job_ids = set(session.scalars(select(JobRecord.id)))
            doomed = set(session.execute(select(LeftoverRecord.dataset_id, LeftoverRecord.job_id)))
            missing = list(_missing(files, session))
    known |= datasets | job_ids | {job_id or dataset_id for dataset_id, job_id in doomed}
    left_over = [
        folder
        for folder in folders
        if folder.name not in known
        and (folder.parent == files.datasets or folder.parents[1].name in datasets)
    ]
    related = not (datasets or folders) or any(folder.name in datasets for folder in folders)
    return Findings(
        len(datasets), len(job_ids) - len(datasets), missing, sorted(left_over), related
    )


def _missing(files: Files, session: Session) -> Iterator[Missing]:
    for job in session.scalars(select(JobRecord).execution_options(yield_per=20)):
        if (folder := needs.needed_folder(files, job)) and not needs.is_whole(files, job):
            subject = f"dataset {job.dataset_id}" if job.kind == INGEST else f"job {job.id}"
            attempt = jobs.Attempt(job.id, job.dataset_id, job.attempt)
            yield Missing(attempt, f"{subject} of {job.owner}", folder)


def describe_datasets(store: Store) -> None:
    """Cell columns may have come or gone between the copying of a record and of its folder."""
    with store.database.read() as session:
        ready = session.scalars(select(DatasetRecord.id).filter_by(status="ready")).all()
    for dataset_id in ready:
        with suppress(FileNotFoundError, ValueError), store.database.write() as session:
            if dataset := session.get(DatasetRecord, dataset_id, with_for_update=True):
                cell_tables.describe(store, session, dataset)


def repair(store: Store, findings: Findings) -> Path:
    """Fail what has lost its files, and move aside what is left over. Returns where that went."""
    if not findings.related:
        raise SetupError(
            "unrelated_folder",
            "The database and the data folder have no dataset in common, so nothing was changed. "
            "Check SEMITONES_DATABASE_URL and SEMITONES_DATA_DIR, and that the disk is mounted.",
        )
    aside = store.files.root / "set-aside" / f"{now():%Y%m%dT%H%M%S.%f}"
    for folder in [*findings.left_over, *(lost.folder for lost in findings.missing)]:
        if folder.exists():
            target = aside / folder.relative_to(store.files.root)
            target.parent.mkdir(parents=True, exist_ok=True)
            folder.rename(target)
    for lost in findings.missing:
        jobs.fail_for_missing_files(store, lost.job)
    return aside
