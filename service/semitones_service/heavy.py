"""Answers that take long to make, kept off the threads that cheap requests need.

A route returns `HeavyResponse(work)` or `Download(chunks)`. Waiting for a turn costs no thread.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Generator, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing, suppress
from contextvars import copy_context
from typing import TypeVar
from weakref import WeakValueDictionary

import anyio
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

_THREADS = 3
_THREADS_PER_OWNER = 2
IDLE_SECONDS = 60
"""How long a client may take nothing of a download before it is cut off."""

Result = TypeVar("Result")


class Turns:
    """Queues that let a few through at a time. Each lasts for as long as someone is in it."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._queues: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    def of(self, key: Hashable) -> asyncio.Semaphore:
        return self._queues.setdefault(key, asyncio.Semaphore(self._at_once))


class HeavyThreads:
    """Owners take turns, and so do one owner's routes: 60 plots wait as one."""

    def __init__(self) -> None:
        self._routes = Turns(1)
        self._owners = Turns(_THREADS_PER_OWNER)
        # Always the same threads, since the allocators keep freed memory for each.
        self._threads = ThreadPoolExecutor(_THREADS, "heavy")

    async def run(self, scope: Scope, work: Callable[[], Result]) -> Result:
        owner = scope["state"]["owner"]
        async with self._routes.of((owner, scope["route"].name)), self._owners.of(owner):
            with anyio.CancelScope(shield=True):  # a thread cannot be stopped
                result = await asyncio.wrap_future(self._threads.submit(copy_context().run, work))
        return result


class HeavyResponse(Response):
    """The response that `work` returns when its turn has come. It may raise as a route does."""

    def __init__(self, work: Callable[[], Response]) -> None:
        super().__init__()
        self._work = work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop = asyncio.get_running_loop()

        def unless_abandoned() -> Response:
            asked = Request(scope, receive).is_disconnected()
            gone = asyncio.run_coroutine_threadsafe(asked, loop).result()
            return Response(status_code=499) if gone else self._work()

        response = await scope["app"].state.heavy.run(scope, unless_abandoned)
        await response(scope, receive, send)


class Download(Response):
    """A stream with a turn for each chunk. However it ends, `chunks` is closed at once."""

    def __init__(
        self, chunks: Generator[bytes], media_type: str, headers: Mapping[str, str]
    ) -> None:
        super().__init__(media_type=media_type)
        self._chunks = chunks
        self._given_headers = headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def in_turns() -> AsyncGenerator[bytes]:
            run = scope["app"].state.heavy.run
            while (chunk := await run(scope, lambda: next(self._chunks, None))) is not None:
                yield chunk

        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(IDLE_SECONDS):
                await send(message)

        with closing(self._chunks), suppress(TimeoutError):
            async with aclosing(in_turns()) as body:
                stream = StreamingResponse(body, 200, self._given_headers, self.media_type)
                await stream(scope, receive, send_in_time)
