from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from semitones_engine.spec import planning
from semitones_engine.spec.errors import LimitError, OptionError
from semitones_engine.spec.matrices import best_matrix
from semitones_engine.spec.read_options import CellTableOptions, ReadOptions
from semitones_service.datasets import intake
from semitones_service.datasets.models import (
    Dataset,
    DatasetList,
    DatasetQuery,
    FeatureQuery,
    RemovalQuery,
    UploadQuery,
)
from semitones_service.datasets.uploads import UPLOAD_BODY
from semitones_service.dependencies import CurrentStore, Owner
from semitones_service.idempotency import IdempotencyKey
from semitones_service.jobs.models import Job
from semitones_service.jobs.routes import answer_submitted
from semitones_service.listing import next_url
from semitones_service.naming import DatasetChange
from semitones_service.problems import MalformedError, problems
from semitones_service.tables.query import TableQuery
from semitones_service.tables.responses import table_response, table_routes
from semitones_service.tables.source import TableSource
from semitones_service.waiting import Wait, WaitTimeout, creating, mark_created
from semitones_store import datasets, jobs, listing, naming
from semitones_store.errors import BusyError, ConflictError, DiskFullError, NotFoundError
from semitones_store.records import DatasetRecord
from semitones_store.store import Store

router = APIRouter(prefix="/datasets", tags=["datasets"])

_START_PROBLEMS = problems(NotFoundError, ConflictError, BusyError, DiskFullError)
_UPLOAD_PROBLEMS = _START_PROBLEMS | problems(MalformedError, LimitError)


@router.post(
    "", status_code=202, responses=creating(Dataset) | _UPLOAD_PROBLEMS, openapi_extra=UPLOAD_BODY
)
async def create_dataset(
    query: Annotated[UploadQuery, Query()],
    request: Request,
    response: Response,
    store: CurrentStore,
    owner: Owner,
    wait: Wait,
    idempotency_key: IdempotencyKey = None,
) -> Dataset:
    """Upload one file or archive as the raw body, or several files as multipart.

    Formats are recognised by content. A worker reads the files once; jobs use what it stored.
    The matrices of several samples become one dataset with a `sample` column, as do the stored
    datasets in `from`.
    """
    record = await intake.new_dataset(request, store, owner, query, idempotency_key)
    return await _answer_started(record, request, response, store, wait)


@router.get("")
def list_datasets(
    query: Annotated[DatasetQuery, Query()], request: Request, store: CurrentStore, owner: Owner
) -> DatasetList:
    """Your datasets, newest first."""
    page = listing.datasets(store, owner, query.paging(), status=query.status)
    items = _documents(store, page.records)
    return DatasetList(items=items, total=page.total, next=next_url(request, page))


@router.get("/{dataset_id}", responses=problems(NotFoundError))
async def get_dataset(dataset_id: str, store: CurrentStore, owner: Owner, wait: Wait) -> Dataset:
    """What was read, or why nothing could be."""
    record, dataset = await run_in_threadpool(_load, store, owner, dataset_id)
    if wait.seconds and record.status == "processing":
        await wait.until_ended(record.ingest_job)
        _, dataset = await run_in_threadpool(_load, store, owner, dataset_id)
    return dataset


@router.patch("/{dataset_id}", responses=problems(MalformedError, NotFoundError, LimitError))
def update_dataset(
    dataset_id: str, change: DatasetChange, store: CurrentStore, owner: Owner
) -> Dataset:
    """Rename a dataset."""
    if "name" in change.model_fields_set:
        naming.rename(store, datasets.get(store, owner, dataset_id), change.name)
    return _load(store, owner, dataset_id)[1]


@router.delete("/{dataset_id}", status_code=204, responses=problems(NotFoundError))
def delete_dataset(dataset_id: str, store: CurrentStore, owner: Owner) -> None:
    """Delete a dataset, with its jobs and their results."""
    datasets.delete(store, owner, dataset_id)


@router.post("/{dataset_id}/read", status_code=202, responses=creating(Dataset) | _START_PROBLEMS)
async def read_dataset_again(
    dataset_id: str,
    options: Annotated[ReadOptions, Query()],
    request: Request,
    response: Response,
    store: CurrentStore,
    owner: Owner,
    wait: Wait,
) -> Dataset:
    """Read a failed upload again without sending it again. These options replace the earlier."""
    record = await run_in_threadpool(datasets.read_again, store, owner, dataset_id, options)
    return await _answer_started(record, request, response, store, wait)


@router.post(
    "/{dataset_id}/cells",
    status_code=202,
    responses=creating(Job) | _UPLOAD_PROBLEMS,
    openapi_extra=UPLOAD_BODY,
)
async def add_cell_table(
    dataset_id: str,
    options: Annotated[CellTableOptions, Query()],
    request: Request,
    response: Response,
    store: CurrentStore,
    owner: Owner,
    wait: Wait,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Add coordinates or annotations from a CSV, TSV, Parquet or Excel table.

    It has a row per cell, or a row per sample. The answer is the job that reads it. Nothing in the
    dataset is replaced, so finished jobs keep their meaning.
    """
    dataset = await run_in_threadpool(datasets.find_ready, store, owner, dataset_id)
    job = await intake.new_cell_table(request, store, dataset, options, idempotency_key)
    return await answer_submitted(job, request, response, store, wait)


@table_routes(router, "/{dataset_id}/cells")
def get_cells(
    dataset_id: str,
    query: Annotated[TableQuery, Query()],
    request: Request,
    store: CurrentStore,
    owner: Owner,
) -> Response:
    """The cells' names and columns."""
    dataset = store.dataset(datasets.find_ready(store, owner, dataset_id))
    return table_response(TableSource("cells", dataset.cells), query, request)


@table_routes(router, "/{dataset_id}/features")
def get_features(
    dataset_id: str,
    query: Annotated[FeatureQuery, Query()],
    request: Request,
    store: CurrentStore,
    owner: Owner,
) -> Response:
    """The features' ids, names and types."""
    dataset = store.dataset(datasets.find_ready(store, owner, dataset_id))
    matrices = dataset.summary.matrices
    matrix = planning.find(query.matrix or best_matrix(matrices).name, matrices, "matrix")
    features = dataset.matrices[matrix.name].features
    return table_response(TableSource("features", features), query, request)


@router.delete(
    "/{dataset_id}/cells", status_code=204, responses=problems(NotFoundError, ConflictError)
)
def remove_cell_annotations(
    dataset_id: str, query: Annotated[RemovalQuery, Query()], store: CurrentStore, owner: Owner
) -> None:
    """Remove cell columns, embeddings or added tables. Earlier jobs keep what they used."""
    dataset = datasets.find_ready(store, owner, dataset_id)
    if not (query.column or query.embedding or query.table):
        raise OptionError("invalid_request", "Name a `column`, an `embedding` or a `table`.")
    datasets.remove_annotations(
        store, dataset, columns=query.column, embeddings=query.embedding, tables=query.table
    )


async def _answer_started(
    record: DatasetRecord, request: Request, response: Response, store: Store, wait: WaitTimeout
) -> Dataset:
    if wait.seconds:
        await wait.until_ended(record.ingest_job)
    _, dataset = await run_in_threadpool(_load, store, record.owner, record.id)
    ended = bool(wait.seconds) and dataset.status != "processing"
    mark_created(response, request.url_for("get_dataset", dataset_id=record.id), ended=ended)
    return dataset


def _load(store: Store, owner: str, dataset_id: str) -> tuple[DatasetRecord, Dataset]:
    record = datasets.get(store, owner, dataset_id)
    return record, _documents(store, [record])[0]


def _documents(store: Store, records: list[DatasetRecord]) -> list[Dataset]:
    reading = [record.ingest_job for record in records if record.status == "processing"]
    states = jobs.states(store, reading) if reading else {}
    return [Dataset.of(record, states.get(record.ingest_job)) for record in records]
