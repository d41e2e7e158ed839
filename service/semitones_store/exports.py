"""Jobs that write a file for one download.

They are on no one's account, since an owner at the limit must be able to take results away.
"""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import select

from semitones_store import datasets, jobs
from semitones_store.errors import NotFoundError
from semitones_store.records import EXPORT, DatasetRecord, Document, JobRecord, find, now
from semitones_store.store import Store

_QUICK_ROWS = 5_000_000
_MEMORY_BYTES_PER_ROW = 100
_MEMORY_BYTES_PER_MEMBERSHIP = 16


def submit(store: Store, source: JobRecord, metadata: Document) -> JobRecord:
    results = store.results(source)
    results.table("cells")  # refuses a job that has nothing to write
    n_rows = sum(table.n_rows for table in results.tables.values())
    references = results.tables.get("references")
    n_memberships = results.tables["cells"].n_rows * (references.n_rows if references else 0)
    writer = jobs.draft(
        datasets.find_ready(store, source.owner, source.dataset_id),
        EXPORT,
        request={"kind": EXPORT, "from": source.id},
        inputs={
            "folder": store.files.relative_output(source),
            "metadata": metadata,
            "reference_names": source.reference_names,
        },
        quick=n_rows + n_memberships <= _QUICK_ROWS,
        memory_bytes=n_rows * _MEMORY_BYTES_PER_ROW + n_memberships * _MEMORY_BYTES_PER_MEMBERSHIP,
    )
    with store.database.write() as session:
        find(session, DatasetRecord, writer.owner, writer.dataset_id, lock=True)
        session.add(writer)
    jobs.wake_worker(store, writer)
    return writer


def written(store: Store, writer: JobRecord) -> JobRecord:
    """The job as it is now."""
    with store.database.read() as session:
        return find(session, JobRecord, writer.owner, writer.id)


def discard(store: Store, writer: JobRecord) -> None:
    with suppress(NotFoundError):
        jobs.delete(store, writer)


def discard_unclaimed(store: Store) -> None:
    """An API takes the file as soon as it is written, unless that API has died."""
    oldest = now() - timedelta(seconds=store.settings.lease_seconds)
    unclaimed = select(JobRecord).where(JobRecord.kind == EXPORT, JobRecord.finished_at < oldest)
    with store.database.read() as session:
        writers = session.scalars(unclaimed).all()
    for writer in writers:
        discard(store, writer)
