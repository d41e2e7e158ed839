import inspect
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from semitones_service.dependencies import CurrentStore, Owner
from semitones_service.heavy import HeavyResponse
from semitones_service.views.job_view import JobView
from semitones_service.views.plots.drawing import PlotQuery, render
from semitones_service.views.plots.registry import PLOTS, Plot

router = APIRouter(prefix="/jobs/{job_id}/plots")

_MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml"}
_CONTENT = {
    kind: {"schema": {"type": "string", "format": "binary"}} for kind in _MEDIA_TYPES.values()
}


def _add_route(name: str, draw: Plot) -> None:
    def plot(job_id: str, query: PlotQuery, store: CurrentStore, owner: Owner) -> Response:
        view = JobView(store, owner, job_id)
        picture = partial(render, lambda: draw(view, query), query.format)
        return HeavyResponse(lambda: Response(picture(), media_type=_MEDIA_TYPES[query.format]))

    model = inspect.signature(draw).parameters["query"].annotation
    plot.__annotations__["query"] = Annotated[model, Query()]
    router.add_api_route(
        f"/{name}",
        plot,
        name=f"plot_{name}",
        description=inspect.getdoc(draw),
        response_class=Response,
        responses={200: {"description": "The picture.", "content": _CONTENT}},
    )


for registered in PLOTS.items():
    _add_route(*registered)
