"""Streaming a request's body to the data folder, in constant memory and written once."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, BinaryIO

from fastapi import Request
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect

from semitones_engine.spec.errors import DataError, LimitError, OptionError
from semitones_service.access.body_limit import STREAMED
from semitones_service.problems import MalformedError
from semitones_store import quotas
from semitones_store.arrivals import Arrival
from semitones_store.files import Upload
from semitones_store.store import Store

_BLOCK_BYTES = 4 * 2**20
_IDLE_SECONDS = 300
_FILE = {"type": "string", "format": "binary"}

UPLOAD_BODY: dict[str, Any] = {
    "requestBody": {
        "content": {
            "application/octet-stream": {"schema": _FILE},
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "properties": {"files": {"type": "array", "items": _FILE, "minItems": 1}},
                    "required": ["files"],
                }
            },
        },
    }
}
"""The OpenAPI description of a body that `receive` takes."""


@asynccontextmanager
async def receive(
    request: Request, store: Store, owner: str, *, name: str, spare: int
) -> AsyncIterator[Upload]:
    """The body as files; a raw one is called `name`. They are removed unless moved away.

    They count as the owner's storage from the start, and may pass its limit by `spare` bytes.
    """
    async with contextmanager_in_threadpool(store.files.arrival(owner)) as arrival:
        reserve = partial(quotas.reserve, store, owner, arrival, spare=spare)
        files = _Files(store, arrival, reserve)
        try:
            await run_in_threadpool(files.check_room, declared_bytes(request))
            media_type, parameters = parse_options_header(request.headers.get("content-type"))
            body: _Multipart | _Raw
            if media_type.lower() == b"multipart/form-data":
                body = _Multipart(files, parameters.get(b"boundary", b""))
            else:
                body = _Raw(files, name)
            await _write_beside_receiving(blocks(request), body.write)
            yield await run_in_threadpool(body.finish)
        except FormParserError as error:
            raise _malformed(str(error)) from error
        finally:
            files.close()


async def _write_beside_receiving(
    body: AsyncIterator[bytes], write: Callable[[bytes], object]
) -> None:
    """Each block is written while the next arrives. No write outlasts the call."""
    writing: asyncio.Future[object] = asyncio.create_task(asyncio.sleep(0))
    try:
        async for block in body:
            await writing
            writing = asyncio.create_task(run_in_threadpool(write, block))
    finally:
        await writing


def declared_bytes(request: Request) -> int:
    return int(request.headers.get("content-length", 0))


async def blocks(request: Request) -> AsyncIterator[bytes]:
    """The body in blocks worth a hop to a thread. One that breaks off ends in an error."""
    request.scope[STREAMED] = True
    chunks = request.stream()
    held: list[bytes] = []
    n_held = 0
    try:
        while chunk := await asyncio.wait_for(anext(chunks), _IDLE_SECONDS):
            held.append(chunk)
            if (n_held := n_held + len(chunk)) >= _BLOCK_BYTES:
                yield b"".join(held)
                held, n_held = [], 0
    except (ClientDisconnect, TimeoutError):
        yield b"".join(held)
        raise ClientDisconnect from None
    yield b"".join(held)


class _Files:
    """The files of one upload, written one after another under numbers."""

    def __init__(self, store: Store, arrival: Arrival, reserve: Callable[[int], None]) -> None:
        self._store = store
        self._arrival = arrival
        self._reserve = reserve
        self._reserved = 0
        self._limits = store.settings.limits
        self._digests: dict[str, Any] = {}
        self._name = ""
        self._file: BinaryIO | None = None
        self._n_bytes = 0

    def begin(self, name: str) -> None:
        if name in self._digests:
            raise OptionError(
                "duplicate_file",
                f"Two files are called {name!r}. Send them with their folders, or as an archive.",
            )
        if len(self._digests) >= self._limits.max_members:
            raise LimitError(
                "too_many_files", f"An upload may hold {self._limits.max_members} files at most."
            )
        self._file = (self._arrival.files / str(len(self._digests))).open("wb", buffering=2**16)
        self._name = name
        self._digests[name] = hashlib.sha256()

    def write(self, data: bytes | memoryview) -> None:
        assert self._file
        self.check_room(len(data))
        self._file.write(data)
        if len(data) >= _BLOCK_BYTES // 2 and hasattr(os, "posix_fadvise"):
            # Starts writing these pages to disk, so that the closing sync finds little left.
            start = self._file.tell() - len(data)
            os.posix_fadvise(self._file.fileno(), start, len(data), os.POSIX_FADV_DONTNEED)
        self._digests[self._name].update(data)
        self._n_bytes += len(data)

    def end(self) -> None:
        assert self._file
        with self._file as file:
            file.flush()
            os.fsync(file.fileno())

    def upload(self) -> Upload:
        if not self._n_bytes:
            raise DataError(
                "empty_upload", "The body is empty. Send a file (curl: -X POST -T FILE)."
            )
        digests = sorted(digest.hexdigest() for digest in self._digests.values())
        combined = hashlib.sha256("".join(digests).encode()).hexdigest()
        sha256 = digests[0] if len(digests) == 1 else combined
        return Upload(self._arrival, list(self._digests), sha256, self._n_bytes)

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # it flushes, and the disk may be full
                self._file.close()

    def check_room(self, n_bytes: int) -> None:
        self._store.files.check_room(n_bytes, self._limits, received=self._n_bytes)
        if (needed := self._n_bytes + n_bytes) > self._reserved:
            self._reserve(needed)
            self._reserved = needed


class _Raw:
    def __init__(self, files: _Files, name: str) -> None:
        files.begin(name)
        self._files = files
        self.write = files.write

    def finish(self) -> Upload:
        self._files.end()
        return self._files.upload()


class _Multipart:
    def __init__(self, files: _Files, boundary: bytes) -> None:
        if not boundary:
            raise _malformed("its Content-Type names no boundary")
        self._files = files
        self._header, self._value = bytearray(), bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._complete = False
        self.write = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": lambda data, start, end: files.write(memoryview(data)[start:end]),
                "on_part_end": files.end,
                "on_end": self._end,
            },
        ).write

    def finish(self) -> Upload:
        if not self._complete:
            raise _malformed("it ends before its closing boundary")
        return self._files.upload()

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            _, self._disposition = parse_options_header(bytes(self._value))
        self._header.clear()
        self._value.clear()

    def _begin_part(self) -> None:
        disposition, self._disposition = self._disposition, {}
        if b"filename" not in disposition:
            field = disposition.get(b"name", b"").decode(errors="replace")
            raise OptionError(
                "not_a_file",
                f"The part {field!r} is not a file. Options go in the query string, and each part "
                "needs a file name (curl: -F files=@FILE).",
            )
        self._files.begin(disposition[b"filename"].decode(errors="replace"))

    def _end(self) -> None:
        self._complete = True


def _malformed(cause: str) -> MalformedError:
    return MalformedError("malformed_multipart", f"The multipart body is malformed: {cause}.")
