"""Making, changing and deleting datasets. The reading itself is a job."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from semitones_engine.spec.errors import OptionError, SemitonesError
from semitones_engine.spec.paths import common_name
from semitones_engine.spec.read_options import CellTableOptions, ReadOptions
from semitones_engine.storage import changes
from semitones_store import cell_tables, imports, jobs, leftovers, quotas
from semitones_store.errors import ConflictError
from semitones_store.files import Upload, remove
from semitones_store.records import (
    CELL_TABLE,
    INGEST,
    DatasetRecord,
    Document,
    JobRecord,
    UploadRecord,
    find,
    new_id,
)
from semitones_store.store import Store
from semitones_store.tracking import UNTRACKED, Tracking, repeated

QUICK_UPLOAD_BYTES = 100_000_000


def create(
    store: Store,
    owner: str,
    upload: Upload,
    *,
    name: str | None,
    options: ReadOptions,
    tracking: Tracking = UNTRACKED,
) -> DatasetRecord:
    """The dataset as stored, which is an earlier one if the request is a repeat."""
    dataset = DatasetRecord(
        id=new_id("ds"),
        owner=owner,
        name=name,
        sha256=upload.sha256,
        upload_bytes=upload.n_bytes,
        **asdict(tracking),
    )
    job = _start_reading(dataset, {"files": upload.names}, options, upload.n_bytes)
    with store.files.keeping(upload, job), store.database.write(lock=owner) as session:
        if earlier := repeated(session, DatasetRecord, owner, tracking):
            remove(store.files.dataset(dataset.id))
            return earlier
        if upload.resumable:
            session.delete(find(session, UploadRecord, owner, upload.resumable, lock=True))
        quotas.admit(store, session, owner, upload.n_bytes)
        session.add(dataset)
        session.flush()
        session.add(job)
    if upload.resumable:
        store.files.resumable(upload.resumable).unlink(missing_ok=True)
    jobs.wake_worker(store, job)
    return dataset


def join(
    store: Store,
    owner: str,
    part_ids: Sequence[str],
    *,
    name: str | None,
    options: ReadOptions,
    tracking: Tracking,
) -> DatasetRecord:
    """A dataset whose samples are these. It has its own copy of them."""
    if len(set(part_ids)) < max(len(part_ids), 2):
        raise OptionError("invalid_request", "Give `from` two or more datasets, each once.")
    parts = [find_ready(store, owner, part_id) for part_id in part_ids]
    with store.database.read() as session:
        sizes = select(JobRecord.n_bytes).where(JobRecord.id.in_(p.ingest_job for p in parts))
        n_bytes = sum(session.scalars(sizes))
    digests = sorted(part.sha256 for part in parts)
    dataset = DatasetRecord(
        id=new_id("ds"),
        owner=owner,
        name=name,
        sha256=hashlib.sha256("".join(digests).encode()).hexdigest() if all(digests) else "",
        upload_bytes=0,
        **asdict(tracking),
    )
    origin = {"parts": [{"name": part.name or part.id, "folder": part.folder} for part in parts]}
    return _submit(store, dataset, _start_reading(dataset, origin, options, n_bytes), tracking)


def import_paths(
    store: Store,
    owner: str,
    paths: Sequence[str],
    *,
    name: str | None,
    options: ReadOptions,
    tracking: Tracking,
) -> DatasetRecord:
    """A dataset from the server's own disks. The worker checks each file again as it opens it."""
    folders = imports.ImportFolders.of(store.settings, owner)
    found = [folders.find(path) for path in paths]
    name = name or "".join(filter(str.isprintable, common_name(found)))[:200]
    dataset = DatasetRecord(
        id=new_id("ds"), owner=owner, name=name, sha256="", upload_bytes=0, **asdict(tracking)
    )
    n_bytes = sum(path.stat().st_size for path in found if path.is_file())
    job = _start_reading(dataset, {"paths": list(paths)}, options, n_bytes)
    job.quick = job.quick and not any(path.is_dir() for path in found)  # Of a size not yet known.
    return _submit(store, dataset, job, tracking)


def _submit(
    store: Store, dataset: DatasetRecord, job: JobRecord, tracking: Tracking
) -> DatasetRecord:
    with store.database.write(lock=dataset.owner) as session:
        if earlier := repeated(session, DatasetRecord, dataset.owner, tracking):
            return earlier
        quotas.admit(store, session, dataset.owner, job.n_bytes)
        session.add(dataset)
        session.flush()
        session.add(job)
    jobs.wake_worker(store, job)
    return dataset


def read_again(store: Store, owner: str, dataset_id: str, options: ReadOptions) -> DatasetRecord:
    """Read the upload of a failed dataset with other options."""
    with store.database.write(lock=owner) as session:
        dataset = find(session, DatasetRecord, owner, dataset_id, lock=True)
        if dataset.status != "failed":
            raise ConflictError(
                "dataset_not_failed",
                f"The dataset is {dataset.status}, and only a failed one can be read again. "
                "Upload the file as a new dataset.",
            )
        quotas.admit(store, session, owner, 0)
        earlier = session.get_one(JobRecord, dataset.ingest_job)
        job = _start_reading(dataset, earlier.inputs, options, dataset.upload_bytes)
        job.quick = earlier.quick
        session.delete(earlier)
        session.add(job)
    jobs.wake_worker(store, job)
    return dataset


def add_cell_table(
    store: Store,
    dataset: DatasetRecord,
    upload: Upload,
    options: CellTableOptions,
    tracking: Tracking,
) -> JobRecord:
    given = options.model_dump(mode="json", exclude_unset=True)
    job = jobs.draft(
        dataset,
        CELL_TABLE,
        request=given,
        inputs={"options": given, "name": upload.names[0], "upload_bytes": upload.n_bytes},
        quick=upload.n_bytes <= QUICK_UPLOAD_BYTES,
        n_bytes=upload.n_bytes,
        tracking=tracking,
    )
    with store.files.keeping(upload, job):
        stored = jobs.submit(store, job)
        if stored is not job:
            remove(store.files.job(job))
    return stored


def remove_annotations(
    store: Store,
    dataset: DatasetRecord,
    *,
    columns: Sequence[str],
    embeddings: Sequence[str],
    tables: Sequence[str],
) -> None:
    """Take them from later jobs. `tables` are the ids of the jobs that added them."""
    refusal = None
    with store.database.write() as session:
        dataset = find(session, DatasetRecord, dataset.owner, dataset.id, lock=True)
        arrays = store.files.arrays(dataset)
        try:
            changes.remove(arrays, columns=columns, embeddings=embeddings, tables=tables)
        except SemitonesError as error:
            refusal = error
        # Also after a refusal: an earlier try may have changed the folder and not the record.
        cell_tables.describe(store, session, dataset)
    if refusal:
        raise refusal


def get(store: Store, owner: str, dataset_id: str) -> DatasetRecord:
    with store.database.read() as session:
        return find(session, DatasetRecord, owner, dataset_id)


def find_ready(store: Store, owner: str, dataset_id: str) -> DatasetRecord:
    dataset = get(store, owner, dataset_id)
    if dataset.error:
        raise ConflictError(
            "dataset_failed", f"The dataset could not be read. {dataset.error['detail']}"
        )
    if dataset.status != "ready":
        raise ConflictError(
            "dataset_not_ready",
            f"The dataset is still being read. GET /v1/datasets/{dataset.id} with the header "
            "`Prefer: wait=60` answers when it is ready.",
        )
    return dataset


def delete(
    store: Store, owner: str, dataset_id: str, *, only_if: ColumnElement[bool] | None = None
) -> None:
    """Delete a dataset with its jobs and their results."""

    def forget(session: Session) -> bool:
        dataset = find(session, DatasetRecord, owner, dataset_id, lock=True)
        this = select(DatasetRecord.id).filter_by(id=dataset_id)
        if only_if is not None and not session.scalar(this.where(only_if)):
            return False
        session.delete(dataset)
        leftovers.note(store, session, dataset_id)
        return True

    leftovers.delete_with_files(store, forget, store.files.dataset(dataset_id))


def _start_reading(
    dataset: DatasetRecord, origin: Document, options: ReadOptions, n_bytes: int
) -> JobRecord:
    """`origin` has the uploaded `files`, the `parts` to join, or the `paths` to import."""
    given = options.model_dump(mode="json", exclude_unset=True)
    job = jobs.draft(
        dataset,
        INGEST,
        request=given,
        inputs=origin | {"options": given},
        quick=n_bytes <= QUICK_UPLOAD_BYTES,
        n_bytes=n_bytes,
    )
    dataset.status, dataset.error, dataset.ingest_job = "processing", None, job.id
    return job
