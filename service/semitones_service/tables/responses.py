"""From a table and a query to a response in the format asked for."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response
from pydantic import BaseModel, Field

from semitones_service.heavy import Download, HeavyResponse
from semitones_service.problems import NotAcceptableError, problems
from semitones_service.tables.formats import FORMATS
from semitones_service.tables.formats.export import Export, PeakOptions
from semitones_service.tables.negotiation import negotiate
from semitones_service.tables.query import TableQuery
from semitones_service.tables.selection import Selection, signed_column
from semitones_service.tables.source import TableSource
from semitones_store.errors import ConflictError, NotFoundError

_SMALL_BYTES = 2**20


class Rows(BaseModel):
    rows: list[dict[str, Any]] = Field(
        examples=[[{"reference": "AAACATTGAGCTAC", "feature_name": "CD79A", "rank": 1}]]
    )
    total: int = Field(description="Matching rows on all pages.")
    next: str | None = Field(description="The URL of the next page.")


BINARY = {"schema": {"type": "string", "format": "binary"}}
_FILES = {format_.media_type: BINARY for format_ in FORMATS.values() if not format_.page_rows}

_PROBLEMS = problems(NotFoundError, NotAcceptableError, ConflictError)
_RESPONSES = {200: {"description": "The matching rows.", "content": _FILES}} | _PROBLEMS


def _extension(extension: Annotated[str, Path(json_schema_extra={"enum": [*FORMATS]})]) -> None:
    """Declares the parameter, which `table_response` reads."""


def table_routes(router: APIRouter, path: str) -> Callable[[Callable[..., Response]], None]:
    """Serves `get_NAME`, which returns `table_response`, also as `download_NAME` at `path.csv`.

    A generated client has one type of answer for each route: rows for one, a file for the other.
    """

    def register(endpoint: Callable[..., Response]) -> None:
        router.get(
            path + ".{extension}",
            name=endpoint.__name__.replace("get_", "download_"),
            dependencies=[Depends(_extension)],
            response_class=Response,
            responses=_RESPONSES,
        )(endpoint)
        router.get(path, response_model=Rows, responses=_RESPONSES)(endpoint)

    return register


def table_response(source: TableSource, query: TableQuery, request: Request) -> Response:
    asked = request.path_params.get("extension", query.format)
    name = negotiate(asked, request.headers.get("accept", ""))
    format_ = FORMATS[name]
    if format_.signless and not query.direction and signed_column(source.table):
        query = query.model_copy(update={"direction": "positive"})
    selection = Selection(
        source, query, limit=query.limit or format_.page_rows, batch_values=format_.batch_values
    )

    def paging() -> tuple[int, str | None]:
        if selection.stop >= selection.total:
            return selection.total, None
        return selection.total, str(request.url.include_query_params(offset=selection.stop))

    peaks = PeakOptions(query.peak_base, query.contigs == "chromosomes")
    chunks = format_.encode(Export(source, selection.schema, selection.batches(), paging, peaks))
    headers = {"Vary": "Accept"}
    if not format_.page_rows:
        headers["Content-Disposition"] = f'attachment; filename="{source.name}.{name}"'
    answer = partial(_answer, chunks, format_.media_type, headers)
    return answer() if selection.is_light else HeavyResponse(answer)


def _answer(chunks: Iterator[bytes], media_type: str, headers: dict[str, str]) -> Response:
    """Starting lets an encoder's refusal become a problem, and spares small answers a stream."""
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) > _SMALL_BYTES:
            return Download((chunk for chunk in chain([start], chunks)), media_type, headers)
    return Response(start, 200, headers, media_type)
