"""From a request with files to stored work, with the checks that come before and after the body."""

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from semitones_engine.spec.errors import DataError, OptionError
from semitones_engine.spec.read_options import CellTableOptions
from semitones_service.datasets.models import UploadQuery
from semitones_service.datasets.uploads import declared_bytes, receive
from semitones_service.idempotency import fingerprint
from semitones_service.labels import split_labels
from semitones_service.webhooks import allowed_url
from semitones_store import datasets, quotas, resumable
from semitones_store.files import Upload
from semitones_store.records import DatasetRecord, JobRecord
from semitones_store.store import Store
from semitones_store.tracking import Tracking, find_repeat


async def new_dataset(
    request: Request, store: Store, owner: str, query: UploadQuery, key: str | None
) -> DatasetRecord:
    if query.webhook:
        allowed_url(str(query.webhook), store.settings)
    origins = (query.upload is not None, query.from_, query.path, declared_bytes(request))
    if sum(map(bool, origins)) > 1:
        raise OptionError(
            "invalid_request", "Give only one of a body, `upload`, `from` and `path`."
        )
    if query.upload is not None:
        return await run_in_threadpool(_from_resumable, store, owner, query, key)
    if query.from_ or query.path:
        return await run_in_threadpool(_from_server, store, owner, query, key)
    spare = await run_in_threadpool(quotas.admit_upload, store, DatasetRecord, owner, key)
    async with receive(request, store, owner, name=query.name or "upload", spare=spare) as upload:
        tracking = _tracking(query, key, upload.sha256)
        return await run_in_threadpool(_create, store, owner, upload, query, tracking)


async def new_cell_table(
    request: Request,
    store: Store,
    dataset: DatasetRecord,
    options: CellTableOptions,
    key: str | None,
) -> JobRecord:
    spare = await run_in_threadpool(quotas.admit_upload, store, JobRecord, dataset.owner, key)
    async with receive(request, store, dataset.owner, name="table", spare=spare) as upload:
        if len(upload.names) > 1:
            raise OptionError("several_tables", "Send one table in each request.")
        asked = fingerprint(dataset.id, options.model_dump(mode="json"), upload.sha256)
        tracking = Tracking(idempotency_key=key, fingerprint=asked)
        return await run_in_threadpool(
            datasets.add_cell_table, store, dataset, upload, options, tracking
        )


def _from_resumable(store: Store, owner: str, query: UploadQuery, key: str | None) -> DatasetRecord:
    assert query.upload is not None
    tracking = _tracking(query, key, query.upload)
    if earlier := find_repeat(store, DatasetRecord, owner, tracking):
        return earlier
    record = resumable.get(store, owner, query.upload)
    with store.files.arrival() as arrival:
        upload = resumable.take(store, record, arrival, query.name or "upload")
        return _create(store, owner, upload, query, tracking)


def _from_server(store: Store, owner: str, query: UploadQuery, key: str | None) -> DatasetRecord:
    if query.sha256:
        raise OptionError("invalid_request", "`sha256` checks an upload. Leave it out.")
    tracking = _tracking(query, key, "")
    if earlier := find_repeat(store, DatasetRecord, owner, tracking):
        return earlier
    make = datasets.join if query.from_ else datasets.import_paths
    origin, options = query.from_ or query.path, query.read_options()
    return make(store, owner, origin, name=query.name, options=options, tracking=tracking)


def _tracking(query: UploadQuery, key: str | None, content: str) -> Tracking:
    asked = query.model_dump(mode="json", exclude_unset=True)
    labels = dict(split_labels(query.label))
    if len(labels) < len(query.label):
        raise OptionError("invalid_request", "`label`: a name is given twice.")
    return Tracking(labels, asked.get("webhook"), key, fingerprint(asked, content))


def _create(
    store: Store, owner: str, upload: Upload, query: UploadQuery, tracking: Tracking
) -> DatasetRecord:
    if query.sha256 and query.sha256.lower() != upload.sha256:
        raise DataError(
            "checksum_mismatch",
            f"What arrived has the SHA-256 {upload.sha256}, not {query.sha256}. Send it again.",
        )
    options = query.read_options()
    return datasets.create(
        store, owner, upload, name=query.name, options=options, tracking=tracking
    )
