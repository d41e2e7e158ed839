"""A job's map as the page draws it. Plots draw the same."""

from base64 import b64encode
from collections.abc import Callable
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json

from semitones_service.dependencies import CurrentStore, Owner
from semitones_service.heavy import HeavyResponse
from semitones_service.views import coordinates
from semitones_service.views.colour_query import ColourQuery, find_colouring
from semitones_service.views.colouring import Colouring, Scale
from semitones_service.views.composition import CompositionQuery, Part, composition
from semitones_service.views.job_map import find_map
from semitones_service.views.job_view import JobView
from semitones_service.views.models import PlaceQuery
from semitones_service.views.places import JobMap, Slide, drawable_among
from semitones_service.views.search import Found, SearchRequest, search

router = APIRouter(prefix="/jobs/{job_id}")


def _view(job_id: str, store: CurrentStore, owner: Owner) -> JobView:
    return JobView(store, owner, job_id)


View = Annotated[JobView, Depends(_view)]


class Described(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class MapChoices(Described):
    embeddings: list[str]
    """Those in 2-D or 3-D. The first is the default; if there is none, the layout is."""
    layout: str | None
    """The `layout` job that has this job's cells, if one has succeeded."""
    layout_request: dict[str, Any]
    """The request that computes it."""


class CellMap(Described):
    dimensions: int
    positions: str
    """Base64 of little-endian float32, cells x dimensions. The map is centred, has y upwards and
    a longest side of 1. A cell that is not drawn has NaN."""
    spatial: bool
    slides: list[Slide]
    """In a tissue of several, which lie side by side."""

    @classmethod
    def of(cls, found: JobMap) -> Self:
        return cls(
            dimensions=found.positions.shape[1],
            positions=b64encode(found.positions.astype("<f4").tobytes()).decode(),
            spatial=found.spatial,
            slides=found.slides,
        )


class CellColours(Described):
    title: str
    shades: str
    """Base64 of little-endian uint16: each cell's position in `palette`."""
    palette: list[str]
    """The first colour is for cells without a value."""
    layers: list[int]
    """For each colour: cells of a higher layer are drawn on top."""
    missing: str
    """What the first colour stands for."""
    groups: list[str] | None
    """What each further colour stands for, unless they are the even steps of `scale`."""
    references: list[str] | None
    """The reference of each group, where the groups are references."""
    scale: Scale | None

    @classmethod
    def of(cls, found: Colouring) -> Self:
        shades = b64encode(found.shades.astype("<u2").tobytes()).decode()
        return cls(**vars(found) | {"shades": shades})


@router.get("/maps")
def list_maps(view: View) -> MapChoices:
    """The maps on which the job's cells can be drawn."""
    drawable = drawable_among(view.dataset.summary.embeddings, view.resolved)
    return MapChoices(
        embeddings=[embedding.name for embedding in drawable],
        layout=coordinates.own_layout(view.store, view.record, view.resolved),
        layout_request=coordinates.layout_request(view.resolved),
    )


@router.get("/map", response_model=CellMap)
def get_map(view: View, query: Annotated[PlaceQuery, Query()]) -> Response:
    """Where each of the job's cells is drawn."""
    return _heavy_json(lambda: CellMap.of(find_map(view, query)))


@router.get("/colours", response_model=CellColours)
def get_colours(view: View, query: Annotated[ColourQuery, Query()]) -> Response:
    """Each cell's colour, and the legend."""
    return _heavy_json(lambda: CellColours.of(find_colouring(view, query)))


@router.get("/composition", response_model=list[Part])
def get_composition(view: View, query: Annotated[CompositionQuery, Query()]) -> Response:
    """What one reference's neighbourhood is made of, by a cell column."""
    return _heavy_json(lambda: composition(view, query))


@router.post("/search", response_model=list[Found])
def search_features(view: View, body: SearchRequest) -> Response:
    """The features that each text names. It changes nothing."""
    return _heavy_json(lambda: search(view, body))


def _heavy_json(answer: Callable[[], object]) -> Response:
    return HeavyResponse(lambda: Response(to_json(answer()), media_type="application/json"))
