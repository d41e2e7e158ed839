"""Waiting on jobs, without a thread or a database connection per client.

One task looks up all the watched jobs in one query, and only while someone waits.
"""

import asyncio
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel
from starlette.datastructures import URL

from semitones_store import jobs
from semitones_store.database import FAULTS
from semitones_store.jobs import JobState
from semitones_store.records import UNFINISHED
from semitones_store.store import Store

MAX_WAIT_SECONDS = 3600
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+)', re.IGNORECASE)


class Watcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._listeners: dict[asyncio.Queue[JobState | None], str] = {}
        self._poller: asyncio.Task[None] | None = None
        self._joined_at = 0.0
        self._joined = asyncio.Event()
        self._closed = False

    async def states(self, job_id: str) -> AsyncGenerator[JobState]:
        """The job's state at each change, until it ends, is deleted, or the server stops."""
        updates: asyncio.Queue[JobState | None] = asyncio.Queue(maxsize=1)
        self._listeners[updates] = job_id
        self._joined_at = time.monotonic()
        self._joined.set()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            last = None
            while not self._closed and (state := await updates.get()):
                if state != last:
                    yield (last := state)
                if state.status not in UNFINISHED:
                    return
        finally:
            del self._listeners[updates]

    def close(self) -> None:
        """Let every waiting client go, so that the server can stop."""
        self._closed = True
        for updates in self._listeners:
            _offer(updates, None)

    async def _poll(self) -> None:
        while listeners := dict(self._listeners):
            self._joined.clear()
            with suppress(*FAULTS):  # waiting outlasts a database restart
                states = await run_in_threadpool(jobs.states, self._store, set(listeners.values()))
                for updates, job_id in listeners.items():
                    _offer(updates, states.get(job_id))
            await asyncio.sleep(0.005)
            # The pause grows with the wait, and so adds about 1% to it.
            with suppress(TimeoutError):
                async with asyncio.timeout(min((time.monotonic() - self._joined_at) / 50, 0.1)):
                    await self._joined.wait()


def _offer(updates: asyncio.Queue[JobState | None], state: JobState | None) -> None:
    """Only the latest state matters to a listener that lags."""
    if updates.full():
        updates.get_nowait()
    updates.put_nowait(state)


@dataclass(frozen=True)
class WaitTimeout:
    """How long the client said it would wait."""

    watcher: Watcher
    seconds: float

    async def until_ended(self, job_id: str) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self.seconds), aclosing(self.watcher.states(job_id)) as seen:
                async for _ in seen:
                    pass


async def _wait_timeout(
    request: Request,
    prefer: Annotated[
        str,
        Header(
            description="`wait=N` holds the answer until the work ends, for at most N seconds.",
            examples=["wait=60"],
        ),
    ] = "",
) -> WaitTimeout:
    asked = _WAIT.search(",".join(request.headers.getlist("prefer")))
    seconds = min(float(asked[1]), MAX_WAIT_SECONDS) if asked else 0
    return WaitTimeout(request.app.state.watcher, seconds)


Wait = Annotated[WaitTimeout, Depends(_wait_timeout)]


def creating(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI `responses` of a route that starts work."""
    headers = {"Location": {"description": "Where to follow it.", "schema": {"type": "string"}}}
    meanings = {
        201: "The work ended within `Prefer: wait`. `status` says whether it went well.",
        202: "The work goes on.",
    }
    return {
        status: {"model": model, "description": meaning, "headers": headers}
        for status, meaning in meanings.items()
    }


def mark_created(response: Response, location: URL, *, ended: bool) -> None:
    response.status_code = 201 if ended else 202
    response.headers["Location"] = location.path
