"""The FastAPI application."""

from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from semitones_engine.spec.errors import OptionError
from semitones_service.access.body_limit import BodyLimit
from semitones_service.access.gate import Gate
from semitones_service.access.keyring import Keyring
from semitones_service.access.prefix import PathPrefix
from semitones_service.account import routes as account
from semitones_service.background import in_background
from semitones_service.datasets import routes as datasets
from semitones_service.health import routes as health
from semitones_service.health.metrics import Metrics
from semitones_service.health.observer import Observer
from semitones_service.heavy import HeavyThreads, Turns
from semitones_service.jobs import routes as jobs
from semitones_service.openapi import finish_document
from semitones_service.problems import ForbiddenError, UnauthorizedError, handle_errors, problems
from semitones_service.report import routes as report
from semitones_service.results import routes as results
from semitones_service.results.h5ad import EXPORTS_PER_OWNER
from semitones_service.uploads import routes as uploads
from semitones_service.uploads.method_override import MethodOverride
from semitones_service.views import routes as views
from semitones_service.waiting import Watcher
from semitones_service.web import routes as web
from semitones_store.errors import UnavailableError
from semitones_store.settings import Settings
from semitones_store.store import Store

_NOT_HTTP = {
    "description": "The HTTP server refused the request unread, as for a URL over 64 KiB.",
    "content": {"text/plain": {"schema": {"type": "string"}}},
}
_DESCRIPTION = """\
Finds marker genes and peaks in single-cell and spatial data, without clustering.

1. `POST /v1/datasets` with an h5ad file, or a 10x folder as an archive.
2. `POST /v1/jobs` with `{"kind": "testing", "dataset": "ds_..."}`.
3. `GET /v1/jobs/{job_id}/results/markers?top=10`.

Send `Prefer: wait=60` with the first two to get the answer when the work is done.
"""

# The gate checks the key. This puts it in the OpenAPI document.
_BEARER = HTTPBearer(
    scheme_name="key", description="An API key. Needed once any key exists.", auto_error=False
)


def create_app(store: Store) -> FastAPI:
    app = FastAPIOffline(
        title="SEMITONES",
        version=version("semitones-service"),
        description=_DESCRIPTION,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        lifespan=in_background,
    )
    app.state.store = store
    app.state.watcher = Watcher(store)
    app.state.heavy = HeavyThreads()
    app.state.exports = Turns(EXPORTS_PER_OWNER)
    app.state.keyring = Keyring(store)
    app.state.metrics = Metrics(store)
    handle_errors(app)
    _add_middleware(app, store.settings)

    v1 = APIRouter(
        prefix="/v1",
        dependencies=[Depends(_BEARER)],
        responses=problems(UnauthorizedError, ForbiddenError, OptionError, UnavailableError)
        | {400: _NOT_HTTP},
    )
    for resource in (datasets, jobs, results, report, views, uploads, account):
        v1.include_router(resource.router)
    app.include_router(v1)
    app.include_router(health.router)
    app.include_router(web.router)
    finish_document(app)
    return app


def _add_middleware(app: FastAPI, settings: Settings) -> None:
    """A request meets them from the last to the first."""
    app.add_middleware(BodyLimit, settings.max_request_size)
    app.add_middleware(Gate, app.state.keyring, settings)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["*"],
        )
    app.add_middleware(Observer, app.state.metrics)
    app.add_middleware(MethodOverride, f"/v1{uploads.router.prefix}")
    app.add_middleware(PathPrefix, settings.path_prefix)
