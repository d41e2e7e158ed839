from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from semitones_engine.spec.arrays import Float32s, Int32s
from semitones_service.dependencies import CurrentStore, Owner
from semitones_service.heavy import HeavyResponse
from semitones_service.problems import problems
from semitones_service.views import map_routes
from semitones_service.views.columns import groups_in, numbers_in
from semitones_service.views.coordinates import find_places
from semitones_service.views.job_view import JobView
from semitones_service.views.models import CoordinateQuery, Groups
from semitones_service.views.plots import routes as plots
from semitones_store import datasets
from semitones_store.errors import ConflictError, NotFoundError

router = APIRouter(tags=["views"], responses=problems(NotFoundError, ConflictError))

Column = Annotated[str, Query(description="A column's name.", examples=["group"])]

_BYTES = "application/octet-stream"


def _floats_route(**headers: str) -> dict[str, Any]:
    answer = {
        "description": "Little-endian float32 in the order of the cells. NaN is missing.",
        "content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}},
        "headers": {
            name: {"description": meaning, "schema": {"type": "string"}}
            for name, meaning in headers.items()
        },
    }
    return {"response_class": Response, "responses": {200: answer}}


@router.get("/datasets/{dataset_id}/coordinates", **_floats_route())
def get_coordinates(
    dataset_id: str, query: Annotated[CoordinateQuery, Query()], store: CurrentStore, owner: Owner
) -> Response:
    """Each cell's x and y, and z if asked for."""
    record = datasets.find_ready(store, owner, dataset_id)
    places = partial(find_places, store, record, query, dimensions=query.dimensions)
    return HeavyResponse(lambda: _floats(places().coordinates))


@router.get("/datasets/{dataset_id}/values", **_floats_route())
def get_column_values(
    dataset_id: str, column: Column, store: CurrentStore, owner: Owner
) -> Response:
    """A numeric cell column."""
    dataset = store.dataset(datasets.find_ready(store, owner, dataset_id))
    return _floats(numbers_in(dataset.cells, column))


@router.get("/datasets/{dataset_id}/groups", response_model=Groups)
def get_column_groups(
    dataset_id: str, column: Column, store: CurrentStore, owner: Owner
) -> Response:
    """A cell column as groups."""
    dataset = store.dataset(datasets.find_ready(store, owner, dataset_id))
    return HeavyResponse(lambda: _groups(*groups_in(dataset.cells, column)))


@router.get("/jobs/{job_id}/values", **_floats_route(Unit="The scale that the values are on."))
def get_feature_values(
    job_id: str,
    feature: Annotated[str, Query(description="Its id or name.", examples=["CD79A"])],
    store: CurrentStore,
    owner: Owner,
) -> Response:
    """A feature, set or module of the job. Counts are normalised and logged, or binarised."""

    def answer() -> Response:
        found = JobView(store, owner, job_id).feature(feature)
        return _floats(found.values, {"Unit": found.unit})

    return HeavyResponse(answer)


@router.get("/jobs/{job_id}/similarities", **_floats_route())
def get_similarities(
    job_id: str,
    reference: Annotated[str, Query(description="Its cell name.", examples=["AAACATTGAGCTAC"])],
    store: CurrentStore,
    owner: Owner,
) -> Response:
    """One reference's neighbourhood: 0 for the least similar cell, 1 for the most, in 255 steps."""
    return _floats(JobView(store, owner, job_id).similarities(reference))


@router.get("/jobs/{job_id}/groups", response_model=Groups)
def get_result_groups(job_id: str, column: Column, store: CurrentStore, owner: Owner) -> Response:
    """A column of the job's `cells` table as groups, such as `label` or `nearest_reference`."""
    return HeavyResponse(lambda: _groups(*groups_in(JobView(store, owner, job_id).cells, column)))


router.include_router(map_routes.router)
router.include_router(plots.router)


def _floats(values: Float32s, headers: dict[str, str] | None = None) -> Response:
    return Response(values.astype("<f4").tobytes(), headers=headers, media_type=_BYTES)


def _groups(levels: list[str], codes: Int32s) -> Response:
    document = Groups.model_construct(levels=levels, codes=codes.tolist())
    return Response(document.model_dump_json(), media_type="application/json")
