"""Errors as RFC 9457 problem documents. This is the only place that knows their status numbers."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Self

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path

from semitones_engine.spec.errors import DataError, LimitError, OptionError, SemitonesError
from semitones_store.database import OUTAGES
from semitones_store.errors import (
    NO_ROOM,
    BusyError,
    ConflictError,
    DiskFullError,
    InternalError,
    NotFoundError,
    StoredError,
    UnavailableError,
    disk_full,
    internal_error,
    restored,
)

MEDIA_TYPE = "application/problem+json"
_MAX_FAULTS = 10

log = structlog.get_logger()


class MalformedError(SemitonesError):
    """The request's body cannot be taken apart."""


class UnauthorizedError(SemitonesError):
    """The request has no valid key."""


class ForbiddenError(SemitonesError):
    """The request may come from a web page that its user did not mean to let in."""


class Refusal(HTTPException):
    """A problem that is HTTP's own. It also passes through FastAPI's reading of a body."""

    def __init__(
        self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, detail, headers)
        self.code = code


class NotAcceptableError(SemitonesError):
    """None of the media types asked for can be given."""


FAMILIES: dict[type[SemitonesError], tuple[int, str]] = {
    MalformedError: (400, "The body is malformed."),
    UnauthorizedError: (401, "A valid API key is needed."),
    ForbiddenError: (403, "Without keys, a foreign `Host` or `Origin` is refused."),
    NotFoundError: (404, "There is no such thing."),
    NotAcceptableError: (406, "No format matches `Accept`."),
    ConflictError: (409, "The dataset or job is not in a state that allows this."),
    LimitError: (413, "The input is past a stated limit."),
    OptionError: (422, "The request is invalid, or does not fit the data."),
    DataError: (422, "The data cannot be read or analysed."),
    BusyError: (429, "Too many of your jobs are queued."),
    InternalError: (500, "The service is at fault."),
    UnavailableError: (503, "A part of the service is down. Try again later."),
    DiskFullError: (507, "The server's disk is full."),
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "2"},
}


class Problem(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "title": "Unprocessable Entity",
                    "status": 422,
                    "code": "unknown_embedding",
                    "detail": "The dataset has no embedding 'X_tsne'. It has: 'X_umap'.",
                }
            ]
        }
    )

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="The cause and the remedy, for people.")

    @classmethod
    def of(cls, error: StoredError) -> Self:
        return cls.raised_as(restored(error))

    @classmethod
    def raised_as(cls, error: SemitonesError) -> Self:
        statuses = (status for type_, (status, _) in FAMILIES.items() if isinstance(error, type_))
        return cls.with_status(next(statuses, 422), error.code, error.detail)

    @classmethod
    def with_status(cls, status: int, code: str, detail: str) -> Self:
        # An error may quote a client's text, which may hold half of a surrogate pair.
        detail = detail.encode(errors="replace").decode()
        return cls(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)

    def response(self, headers: Mapping[str, str] | None = None) -> Response:
        headers = {**_HEADERS.get(self.status, {}), **(headers or {})}
        return Response(self.model_dump_json(), self.status, headers, MEDIA_TYPE)


def problems(*families: type[SemitonesError]) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI `responses` of a route that can raise these."""
    responses: dict[int | str, dict[str, Any]] = {}
    for family in families:
        responses |= described(*FAMILIES[family])
    return responses


def described(status: int, meaning: str) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": meaning, "content": content}}


def handle_errors(app: FastAPI) -> None:
    expected = (SemitonesError, Refusal, RequestValidationError, ClientDisconnect, OSError)
    for family in (*expected, *OUTAGES, Exception):
        app.add_exception_handler(family, respond)
    app.add_exception_handler(HTTPException, _respond_to_routing)


async def respond(request: Request, cause: Exception) -> Response:
    """A route whose protocol wants headers on errors too puts them in `state.error_headers`."""
    headers = getattr(request.state, "error_headers", {})
    if isinstance(cause, Refusal):
        problem = Problem.with_status(cause.status_code, cause.code, cause.detail)
        return problem.response({**headers, **(cause.headers or {})})
    return Problem.raised_as(_explain(request, cause)).response(headers)


async def _respond_to_routing(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = HTTPStatus(error.status_code).name.lower()
    detail = f"{request.method} {request.url.path}: {error.detail}. /docs describes the routes."
    headers = dict(error.headers or {})
    if "Allow" in headers:
        headers["Allow"] = _allowed_methods(request) or headers["Allow"]
    return Problem.with_status(error.status_code, code, detail).response(headers)


def _allowed_methods(request: Request) -> str:
    """The router names only those of the first route that has this path."""
    path = request.url.path.removeprefix(request.scope.get("root_path", ""))
    for template, operations in request.app.openapi()["paths"].items():
        if compile_path(template)[0].match(path):
            return ", ".join(sorted(operations)).upper()
    return ""


def _explain(request: Request, cause: Exception) -> SemitonesError:
    match cause:
        case SemitonesError():
            return cause
        case RequestValidationError():
            return _invalid(request, cause)
        case ClientDisconnect():
            return MalformedError("incomplete_upload", "The connection closed before the end.")
        case _ if isinstance(cause, OUTAGES):
            log.warning("database unavailable", error=str(cause))
            return UnavailableError("database_unavailable", "The database is down. Try again soon.")
        case OSError() if cause.errno in NO_ROOM:
            return disk_full()
        case FileNotFoundError():
            log.warning("file is gone", path=request.url.path, error=str(cause))
            return NotFoundError("files_gone", "Its files have been deleted.")
        case OSError():  # the server logs the others itself
            log.error("request failed", path=request.url.path, exc_info=cause)
    return internal_error()


def _invalid(request: Request, error: RequestValidationError) -> OptionError:
    if isinstance(error.body, bytes):
        detail = "The body must be sent with the header `Content-Type: application/json`."
        return OptionError("invalid_request", detail)
    faults: dict[str, list[str]] = {}
    for fault in error.errors():
        if fault["type"] == "union_tag_not_found":
            return OptionError("invalid_request", '`kind` is missing, such as "kind": "testing".')
        # After `body` comes the job's kind; the members of a union are named as types.
        has_kind = fault["loc"][0] == "body" and request.method == "POST"
        steps = fault["loc"][2:] if has_kind else fault["loc"][1:]
        named = [str(step) for step in steps if not _is_union_member(step)]
        faults.setdefault(".".join(named) or "body", []).append(fault["msg"])
    listed = [f"`{place}`: {', or '.join(messages)}." for place, messages in faults.items()]
    return OptionError("invalid_request", " ".join(listed[:_MAX_FAULTS]))


def _is_union_member(step: object) -> bool:
    name = str(step).removeprefix("constrained-")
    return "[" in name or name in ("bool", "int", "float", "str")
