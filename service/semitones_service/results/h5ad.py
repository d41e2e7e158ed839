"""A job's results as an h5ad. A worker writes it, in a job that lasts as long as the request."""

import os
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from semitones_service.heavy import Download
from semitones_service.results.source import metadata_of
from semitones_service.waiting import MAX_WAIT_SECONDS, WaitTimeout
from semitones_store import exports
from semitones_store.errors import UnavailableError, restored
from semitones_store.records import JobRecord
from semitones_store.store import Store

MEDIA_TYPE = "application/x-hdf5"
EXPORTS_PER_OWNER = 2
"""At a time, since their files are on no one's account. Further requests wait."""

_CHUNK_BYTES = 2**20


class H5adResponse(Response):
    def __init__(self, store: Store, source: JobRecord, wait: WaitTimeout) -> None:
        super().__init__()
        self._store, self._source = store, source
        self._wait = replace(wait, seconds=wait.seconds or MAX_WAIT_SECONDS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with scope["app"].state.exports.of(self._source.owner):
            if await Request(scope, receive).is_disconnected():
                return await Response(status_code=499)(scope, receive, send)
            with await self._write() as file:
                headers = {
                    "Content-Disposition": 'attachment; filename="results.h5ad"',
                    "Content-Length": str(os.fstat(file.fileno()).st_size),
                }
                chunks = (chunk for chunk in iter(partial(file.read, _CHUNK_BYTES), b""))
                return await Download(chunks, MEDIA_TYPE, headers)(scope, receive, send)

    async def _write(self) -> BinaryIO:
        """The open file outlives the deletion of its job."""
        store, source = self._store, self._source
        writer = await run_in_threadpool(exports.submit, store, source, metadata_of(source))
        try:
            await self._wait.until_ended(writer.id)
            return await run_in_threadpool(_open, store, writer)
        finally:
            await run_in_threadpool(exports.discard, store, writer)


def _open(store: Store, writer: JobRecord) -> BinaryIO:
    writer = exports.written(store, writer)
    if writer.error:
        raise restored(writer.error)
    if writer.status != "succeeded":
        raise UnavailableError("not_written", "No worker wrote the file in time. Try again.")
    return store.files.export(writer).open("rb")
