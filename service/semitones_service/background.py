"""What the API does beside answering: the sweeper's chores, and webhooks."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import pyarrow as pa
import structlog
from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool

from semitones_service.webhooks import Courier
from semitones_store.store import Store
from semitones_store.sweeper import CHORES, Chore

log = structlog.get_logger()


@asynccontextmanager
async def in_background(app: FastAPI) -> AsyncIterator[None]:
    store = app.state.store
    courier = Courier(store, app.state.metrics.webhooks)
    loops = [courier.run(), *(_repeat(chore, store) for chore in CHORES)]
    tasks = list(map(asyncio.create_task, loops))
    tasks.append(asyncio.create_task(run_in_threadpool(_settle_in)))
    yield
    for task in tasks:
        task.cancel()


def _settle_in() -> None:
    pa.array([0])  # Arrow imports pandas at its first array, which would hold up that request
    gc.freeze()  # a collection stops every thread, and need not visit the modules


async def _repeat(chore: Chore, store: Store) -> None:
    interrupted = True
    while True:
        try:
            if interrupted and chore.grace_seconds:
                await run_in_threadpool(store.database.ping)
                await asyncio.sleep(chore.grace_seconds)
            await run_in_threadpool(chore.run, store)
            interrupted = False
        except Exception as error:  # the sweeper must outlast any outage
            log.warning("sweep failed", chore=chore.run.__name__, error=str(error))
            interrupted = True
        await asyncio.sleep(chore.seconds)
