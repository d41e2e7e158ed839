"""One attempt at a job: run it in a folder of its own, then record how it ended."""

import time
from collections.abc import Callable
from typing import TypeVar

import structlog

from semitones_engine.runtime.parallel import runtime
from semitones_engine.runtime.progress import Progress
from semitones_engine.spec.errors import SemitonesError
from semitones_engine.spec.versions import VERSIONS
from semitones_store import datasets, jobs, leftovers, needs, quotas
from semitones_store.database import OUTAGES
from semitones_store.errors import NO_ROOM, disk_full, internal_error
from semitones_store.files import remove, size_of
from semitones_store.records import EXPORT, JobRecord
from semitones_store.store import Store
from semitones_worker.memory import out_of_memory
from semitones_worker.runners import RUNNERS
from semitones_worker.runners.context import Context

_RETRY_SECONDS = 0.5

Result = TypeVar("Result")

log = structlog.get_logger()


def run(
    store: Store, attempt: JobRecord, *, progress: Progress, before_recording: Callable[[], None]
) -> None:
    with structlog.contextvars.bound_contextvars(job=attempt.id, kind=attempt.kind):
        log.info("job started", attempt=attempt.attempt)
        try:
            outcome = _produce(store, attempt, progress)
        except Exception as cause:
            before_recording()
            remove(store.files.output(attempt))  # on a full disk, recording needs the room
            if patiently(lambda: jobs.is_current(store, attempt)):
                error = _explain(cause)
                patiently(lambda: jobs.fail(store, attempt, error))
                log.info("job failed", code=error.code)
        else:
            before_recording()
            patiently(lambda: jobs.succeed(store, attempt, outcome))
            log.info("job done", seconds=outcome.timings["total"])
        patiently(lambda: leftovers.tidy(store, attempt.dataset_id, attempt.id))


def patiently(step: Callable[[], Result]) -> Result:
    """Repeat a step until the database is back or has room, so that no finished work is lost."""
    while True:
        try:
            return step()
        except (*OUTAGES, OSError) as error:
            if isinstance(error, OSError) and error.errno not in NO_ROOM:
                raise
            log.warning("waiting for the database", error=str(error))
            time.sleep(_RETRY_SECONDS)


def _produce(store: Store, attempt: JobRecord, progress: Progress) -> jobs.Outcome:
    started = time.perf_counter()
    dataset = patiently(lambda: datasets.get(store, attempt.owner, attempt.dataset_id))
    if store.files.free_bytes() < store.settings.limits.min_free_bytes:
        raise disk_full()
    context = Context(attempt, dataset, store.files, store.settings, progress)
    if needs.adopt_output(store.files, attempt):
        outcome = jobs.Outcome()
    else:
        remove(context.output)  # a restored folder may be newer than its database
        context.output.mkdir(parents=True)
        with runtime(threads=store.settings.job_threads):
            outcome = RUNNERS[attempt.kind](context)
    unforeseen = size_of(context.output) - attempt.n_bytes
    if unforeseen > 0 and attempt.kind != EXPORT:
        patiently(lambda: quotas.make_room(store, attempt.owner, unforeseen))
    store.files.sync(context.output)
    timings = outcome.timings | {"total": time.perf_counter() - started}
    outcome.timings = {stage: round(seconds, 4) for stage, seconds in timings.items()}
    outcome.versions = VERSIONS
    return outcome


def _explain(cause: Exception) -> SemitonesError:
    if isinstance(cause, SemitonesError):
        return cause
    if isinstance(cause, MemoryError):
        return out_of_memory("the worker could get")
    if isinstance(cause, OSError) and cause.errno in NO_ROOM:
        return disk_full()
    log.error("job crashed", exc_info=cause)
    return internal_error()
