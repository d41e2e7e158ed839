"""A dataset's cell tables. Each function runs while the dataset's record is locked."""

from sqlalchemy.orm import Session

from semitones_engine.spec.errors import SemitonesError
from semitones_engine.storage import changes
from semitones_engine.storage.folder import read_manifest
from semitones_store.files import size_of
from semitones_store.records import DatasetRecord, JobRecord
from semitones_store.store import Store


def attach(store: Store, session: Session, job: JobRecord) -> SemitonesError | None:
    """Add what the job has staged, as it ends; or say why it must fail."""
    dataset = session.get_one(DatasetRecord, job.dataset_id)
    try:
        changes.attach(store.files.arrays(dataset), store.files.staged_table(job), job.id)
    except SemitonesError as error:
        return error
    return None


def withdraw(store: Store, dataset: DatasetRecord, job: JobRecord) -> None:
    """An attempt may have died between adding its table and recording that."""
    arrays = store.files.arrays(dataset)
    if job.id in read_manifest(arrays).tables:
        changes.remove(arrays, tables=[job.id])


def describe(store: Store, session: Session, dataset: DatasetRecord) -> None:
    """Make the record say what the folder holds."""
    arrays = store.files.arrays(dataset)
    dataset.summary = read_manifest(arrays).summary.model_dump(mode="json")
    session.get_one(JobRecord, dataset.ingest_job).n_bytes = size_of(arrays)
