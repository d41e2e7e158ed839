"""The names that owners give to their datasets, jobs and references."""

from collections.abc import Mapping

from semitones_store.records import JobRecord, TrackedRecord, find
from semitones_store.store import Store


def rename(store: Store, record: TrackedRecord, name: str | None) -> None:
    with store.database.write() as session:
        find(session, type(record), record.owner, record.id, lock=True).name = name


def name_references(store: Store, job: JobRecord, names: Mapping[str, str | None]) -> None:
    """Keys are cell names or numbers. None takes a name back, and other references keep theirs."""
    results = store.results(job)
    changes = {results.find_reference(key): name for key, name in names.items()}
    with store.database.write() as session:
        job = find(session, JobRecord, job.owner, job.id, lock=True)
        merged = job.reference_names | changes
        job.reference_names = {cell: name for cell, name in merged.items() if name is not None}
