"""Removing files that nothing needs, also when the process that should have done so has died.

Only places that were noted are looked at. Comparing the whole data folder with the database would
empty the folder the first time that someone starts the service on the wrong database.
"""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from semitones_store import needs
from semitones_store.errors import NO_ROOM
from semitones_store.files import Files, remove
from semitones_store.records import DatasetRecord, JobRecord, LeftoverRecord, now
from semitones_store.results import open_results
from semitones_store.store import Store


def note(store: Store, session: Session, dataset_id: str, job_id: str | None = None) -> None:
    """Have the sweeper `tidy` here, once any attempt must have stopped writing."""
    due = now() + timedelta(seconds=store.settings.lease_seconds)
    session.add(LeftoverRecord(dataset_id=dataset_id, job_id=job_id, due_at=due))


def delete_with_files(store: Store, forget: Callable[[Session], bool], folder: Path) -> None:
    """Run a transaction that deletes a record and, if it says that it did, remove the folder."""
    doomed = False
    try:
        with store.database.write() as session, session.no_autoflush:
            doomed = forget(session)
    except OSError as error:
        if error.errno not in NO_ROOM or not doomed:
            raise
        # Deleting is how a full disk is mended, so the files go first and make room for the commit.
        _unmap_and_remove(store, folder)
        with store.database.write() as session:
            forget(session)
    if doomed:
        _unmap_and_remove(store, folder)


def _unmap_and_remove(store: Store, folder: Path) -> None:
    open_results.cache_clear()
    with store.files.removing() as allowed:
        if allowed:
            remove(folder)


def tidy(store: Store, dataset_id: str, job_id: str | None = None) -> None:
    """Remove what the records no longer need of a dataset's folder, or of one of its jobs'."""
    with store.database.read() as session:
        job = session.get(JobRecord, job_id) if job_id else None
        dataset = session.get(DatasetRecord, dataset_id)
    with store.files.removing() as allowed:
        for folder in _unneeded(store.files, dataset_id, dataset, job_id, job) if allowed else []:
            remove(folder)
    if dataset is None:
        return
    cached = store.files.trim_cache(dataset_id, store.settings.dataset_cache)
    if cached != dataset.cache_bytes:
        with store.database.write() as session:
            session.execute(
                update(DatasetRecord).filter_by(id=dataset_id).values(cache_bytes=cached)
            )


def _unneeded(
    files: Files,
    dataset_id: str,
    dataset: DatasetRecord | None,
    job_id: str | None,
    job: JobRecord | None,
) -> list[Path]:
    if dataset is None:
        return [files.dataset(dataset_id)]
    if job is None or job.status in ("failed", "cancelled"):
        return [files.jobs(dataset_id) / job_id] if job_id else []
    if job.status == "succeeded":
        others = [output for output in files.outputs(job) if output != files.output(job)]
        return [*others, files.job_upload(job), files.dataset_upload(dataset_id)]
    last_lost = job.attempt if job.status == "queued" else job.attempt - 1
    adoptable = needs.output_in_place_of_upload(files, job)
    return [out for out in files.outputs(job) if int(out.name) <= last_lost and out != adoptable]


def clear_noted(store: Store) -> None:
    with store.database.read() as session:
        due = select(LeftoverRecord).where(LeftoverRecord.due_at < now()).limit(1000)
        places = session.scalars(due).all()
    if not places:
        return
    with store.files.removing() as allowed:
        if not allowed:
            return
        for place in places:
            tidy(store, place.dataset_id, place.job_id)
    with store.database.write() as session:
        done = LeftoverRecord.id.in_(place.id for place in places)
        session.execute(delete(LeftoverRecord).where(done))


def clear_dead_uploads(store: Store) -> None:
    for arrival in store.files.abandoned_arrivals():
        if destination := arrival.destination():
            with store.database.write() as session:
                note(store, session, *destination)
            tidy(store, *destination)
        remove(arrival.folder)
