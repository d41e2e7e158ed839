"""tus 1.0.0: the core protocol, with creation, expiration and termination."""

from email.utils import format_datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from semitones_engine.spec.errors import LimitError
from semitones_service.datasets.uploads import blocks, declared_bytes
from semitones_service.dependencies import CurrentStore, Owner
from semitones_service.problems import MalformedError, Refusal, described, problems
from semitones_store import resumable
from semitones_store.errors import ConflictError, DiskFullError, NotFoundError
from semitones_store.records import UploadRecord
from semitones_store.store import Store

VERSION = "1.0.0"
_PART_TYPE = "application/offset+octet-stream"

ByteCount = Annotated[int, Header(ge=0, lt=2**53)]


async def _check_version(
    request: Request, tus_resumable: Annotated[str, Header(examples=[VERSION])] = VERSION
) -> None:
    request.state.error_headers = {"Tus-Resumable": VERSION}
    if tus_resumable != VERSION and request.method != "OPTIONS":
        detail = f"Send `Tus-Resumable: {VERSION}`."
        raise Refusal(412, "unsupported_tus_version", detail, {"Tus-Version": VERSION})


def _find(upload_id: str, store: CurrentStore, owner: Owner) -> UploadRecord:
    return resumable.get(store, owner, upload_id)


FoundUpload = Annotated[UploadRecord, Depends(_find)]

router = APIRouter(
    prefix="/uploads",
    tags=["uploads"],
    dependencies=[Depends(_check_version)],
    responses=described(412, "`Tus-Resumable` names another version."),
    default_response_class=Response,
)


@router.options("", status_code=204)
async def describe_uploads(store: CurrentStore) -> Response:
    """The version, extensions and largest size of tus uploads."""
    headers = {
        "Tus-Resumable": VERSION,
        "Tus-Version": VERSION,
        "Tus-Extension": "creation,expiration,termination",
        "Tus-Max-Size": str(store.settings.limits.max_bytes),
    }
    return Response(status_code=204, headers=headers)


@router.post("", status_code=201, responses=problems(LimitError, DiskFullError))
def create_upload(
    upload_length: ByteCount,
    request: Request,
    store: CurrentStore,
    owner: Owner,
    upload_metadata: Annotated[str, Header(max_length=4096, pattern="^[ -~]*$")] = "",
) -> Response:
    """Start a resumable upload at `Location`. When it is whole, `POST /v1/datasets?upload=ID`."""
    upload = resumable.create(store, owner, upload_length, upload_metadata or None)
    location = request.url_for("append_to_upload", upload_id=upload.id).path
    return Response(status_code=201, headers=_state(store, upload, 0) | {"Location": location})


@router.head("/{upload_id}", responses=problems(NotFoundError))
def inspect_upload(upload: FoundUpload, store: CurrentStore) -> Response:
    """`Upload-Offset` says how many bytes have arrived."""
    headers = {"Upload-Length": str(upload.n_bytes), "Cache-Control": "no-store"}
    if upload.tus_metadata:
        headers["Upload-Metadata"] = upload.tus_metadata
    return Response(headers=headers | _state(store, upload, resumable.offset(store, upload)))


@router.patch(
    "/{upload_id}",
    status_code=204,
    responses=problems(MalformedError, NotFoundError, ConflictError, LimitError, DiskFullError)
    | described(415, f"The body is not `{_PART_TYPE}`."),
)
async def append_to_upload(
    upload: FoundUpload, upload_offset: ByteCount, request: Request, store: CurrentStore
) -> Response:
    """Send bytes from `Upload-Offset` on, as a body of type `application/offset+octet-stream`.

    What arrives is kept, even if the connection breaks.
    """
    if request.headers.get("content-type") != _PART_TYPE:
        raise Refusal(415, "unsupported_media_type", f"Send `Content-Type: {_PART_TYPE}`.")
    offset = upload_offset
    await run_in_threadpool(resumable.append, store, upload, offset, b"")
    _check_end(upload, offset + declared_bytes(request))
    async for block in blocks(request):
        _check_end(upload, offset + len(block))
        await run_in_threadpool(resumable.append, store, upload, offset, block)
        offset += len(block)
    await run_in_threadpool(resumable.append, store, upload, offset, b"", sync=True)
    return Response(status_code=204, headers=_state(store, upload, offset))


@router.delete("/{upload_id}", status_code=204, responses=problems(NotFoundError))
def delete_upload(upload_id: str, store: CurrentStore, owner: Owner) -> Response:
    """Give up an upload, and free its room."""
    resumable.delete(store, owner, upload_id)
    return Response(status_code=204, headers={"Tus-Resumable": VERSION})


def _state(store: Store, upload: UploadRecord, offset: int) -> dict[str, str]:
    expires = format_datetime(resumable.expires_at(store, upload), usegmt=True)
    return {"Tus-Resumable": VERSION, "Upload-Offset": str(offset), "Upload-Expires": expires}


def _check_end(upload: UploadRecord, end: int) -> None:
    if end > upload.n_bytes:
        raise LimitError(
            "past_upload_length", f"The bytes run past the Upload-Length of {upload.n_bytes}."
        )
