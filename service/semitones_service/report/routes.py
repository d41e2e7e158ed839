from contextlib import suppress
from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from pydantic import TypeAdapter

from semitones_engine.spec.errors import SemitonesError
from semitones_service.dependencies import CurrentStore, Owner
from semitones_service.heavy import HeavyResponse
from semitones_service.jobs.models import Job
from semitones_service.jobs.requests import AnyRequest
from semitones_service.jobs.submission import submit
from semitones_service.problems import problems
from semitones_service.report.document import POLICY, Heading, write_report
from semitones_service.views import coordinates
from semitones_service.views.job_view import JobView
from semitones_service.views.models import PlaceQuery
from semitones_service.views.places import arrange, drawable_among
from semitones_service.waiting import MAX_WAIT_SECONDS, Wait
from semitones_store import jobs
from semitones_store.errors import ConflictError, NotFoundError, UnavailableError
from semitones_store.records import UNFINISHED

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"])

_HEADERS = {
    "Content-Disposition": 'inline; filename="report.html"',
    "Content-Security-Policy": f"{POLICY}; sandbox allow-popups allow-popups-to-escape-sandbox",
    "X-Content-Type-Options": "nosniff",
}


@router.get(
    "/report", response_class=HTMLResponse, responses=problems(NotFoundError, ConflictError)
)
async def get_report(job_id: str, store: CurrentStore, owner: Owner, wait: Wait) -> Response:
    """One self-contained HTML file. If the dataset has no map, a `layout` job makes one first."""
    view = await run_in_threadpool(JobView, store, owner, job_id)
    layout = await run_in_threadpool(_start_layout, view)
    if layout:
        await replace(wait, seconds=wait.seconds or MAX_WAIT_SECONDS).until_ended(layout)
    return HeavyResponse(partial(_report, view, layout))


def _start_layout(view: JobView) -> str | None:
    """The job that makes the map, if one is needed and the owner's quota allows it."""
    view.results.table("cells")  # refuses a job that has nothing to report
    store, record, resolved = view.store, view.record, view.resolved
    if view.job.kind == "layout":
        return view.job.id
    if drawable_among(view.dataset.summary.embeddings, resolved):
        return None
    if made := coordinates.own_layout(store, record, resolved):
        return made
    request = TypeAdapter(AnyRequest).validate_python(coordinates.layout_request(resolved))
    with suppress(SemitonesError):
        return submit(store, view.job.owner, request, f"map of {view.job.id}").id
    return None


def _report(view: JobView, layout: str | None) -> Response:
    status = jobs.get(view.store, view.job.owner, layout).status if layout else None
    if status in UNFINISHED:
        raise UnavailableError("not_written", "No worker made the map in time. Try again.")
    query, findings = PlaceQuery(layout=layout if status == "succeeded" else None), view.findings
    found = None
    with suppress(ConflictError):  # The rest of a report is of use without a map.
        places = coordinates.find_places(
            view.store, view.record, query, dataset=view.dataset, resolved=view.resolved
        )
        found = arrange(places, findings.analysed, view.dataset.cells, view.resolved)
    heading = Heading(view.record.name or view.record.id, Job.of(view.job).model_dump(mode="json"))
    return HTMLResponse(write_report(findings, found, heading), headers=_HEADERS)
