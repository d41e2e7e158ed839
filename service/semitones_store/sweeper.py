"""Chores, such as recovering jobs whose worker or message is gone. Any process may run them."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import select, update

from semitones_store import expiry, exports, jobs, leftovers, resumable
from semitones_store.queue import queue_of
from semitones_store.records import JobRecord, now
from semitones_store.results import open_results
from semitones_store.store import Store

# While a queue has messages, a job's own may be among them, so it is repeated only rarely.
_PATIENCE_IF_EMPTY = timedelta(seconds=2)
_PATIENCE_IF_BUSY = timedelta(minutes=10)


def release_expired(store: Store) -> None:
    with store.database.read() as session:
        expired = session.scalars(
            select(JobRecord).where(JobRecord.status == "running", JobRecord.lease_until < now())
        ).all()
    for attempt in expired:
        jobs.release(store, attempt, lost=True)
        leftovers.tidy(store, attempt.dataset_id, attempt.id)


def republish(store: Store) -> None:
    with store.database.read() as session:
        waiting = session.scalars(
            select(JobRecord)
            .where(JobRecord.status == "queued")
            .where(JobRecord.published_at < now() - _PATIENCE_IF_EMPTY)
            .order_by(JobRecord.created_at)
        ).all()
    if not waiting or not (lengths := store.queue.lengths()):
        return
    for job in waiting:
        if lengths[queue_of(job)] and job.published_at > now() - _PATIENCE_IF_BUSY:
            continue
        if not store.queue.publish(job):
            return
        with store.database.write() as session:
            session.execute(
                update(JobRecord).where(JobRecord.id == job.id).values(published_at=now())
            )


def unmap_results(_store: Store) -> None:
    """A mapped file keeps its disk space, even after another process has deleted it."""
    open_results.cache_clear()


class Chore(NamedTuple):
    run: Callable[[Store], None]
    seconds: float = 1
    """The pause between runs."""
    grace_seconds: float = 0
    """After a start or a failure, how long the database must have been back before it runs."""


CHORES = (
    # No lease can be renewed while the database is down, so workers get time to catch up.
    Chore(release_expired, grace_seconds=3),
    Chore(republish),
    Chore(unmap_results),
    Chore(leftovers.clear_noted, seconds=2),
    Chore(leftovers.clear_dead_uploads),
    Chore(exports.discard_unclaimed, seconds=2, grace_seconds=3),
    Chore(resumable.expire, seconds=5),
    Chore(expiry.expire, seconds=5),
)
