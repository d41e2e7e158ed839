"""A job's cells as the page and the plots lay them out."""

from semitones_service.views.coordinates import find_places
from semitones_service.views.job_view import JobView
from semitones_service.views.models import PlaceQuery
from semitones_service.views.places import JobMap, arrange


def find_map(view: JobView, query: PlaceQuery) -> JobMap:
    places = find_places(
        view.store,
        view.record,
        query,
        dataset=view.dataset,
        resolved=view.resolved,
        dimensions=None,
    )
    return arrange(places, view.analysed, view.dataset.cells, view.resolved)
