from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from semitones_engine.spec.errors import LimitError
from semitones_service.dependencies import CurrentStore, Owner
from semitones_service.problems import problems
from semitones_service.results import h5ad
from semitones_service.results.models import ResultList, ResultTable
from semitones_service.results.source import ResultSource
from semitones_service.tables.query import TableQuery
from semitones_service.tables.responses import BINARY, table_response, table_routes
from semitones_service.waiting import Wait
from semitones_store import jobs
from semitones_store.errors import ConflictError, NotFoundError

router = APIRouter(prefix="/jobs/{job_id}/results", tags=["results"])


@router.get("", responses=problems(NotFoundError, ConflictError))
def list_results(job_id: str, request: Request, store: CurrentStore, owner: Owner) -> ResultList:
    """The tables of a job that succeeded."""
    results = store.results(jobs.get_succeeded(store, owner, job_id))
    return ResultList(
        tables=[
            ResultTable(
                url=str(request.url_for("get_result", job_id=job_id, table=name)), **dict(table)
            )
            for name, table in results.tables.items()
        ]
    )


@router.get(
    "/h5ad",
    response_class=Response,
    responses={200: {"description": "The file.", "content": {h5ad.MEDIA_TYPE: BINARY}}}
    | problems(NotFoundError, ConflictError, LimitError),
)
async def get_h5ad(job_id: str, store: CurrentStore, owner: Owner, wait: Wait) -> Response:
    """All the tables as an h5ad without `X`, to join onto your own by cell and feature name."""
    job = await run_in_threadpool(jobs.get_succeeded, store, owner, job_id)
    return h5ad.H5adResponse(store, job, wait)


@table_routes(router, "/{table}")
def get_result(
    job_id: str,
    table: Annotated[str, Path(examples=["markers"])],
    query: Annotated[TableQuery, Query()],
    request: Request,
    store: CurrentStore,
    owner: Owner,
) -> Response:
    """One table, such as `markers`, `scores`, `references`, `features` or `cells`."""
    job = jobs.get_succeeded(store, owner, job_id)
    source = ResultSource(job, store.results(job), table)
    return table_response(source, query, request)
