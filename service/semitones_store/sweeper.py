"""Chores, such as recovering jobs whose worker or message is gone. Any process may run them."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import func, select

from semitones_store import expiry, exports, jobs, leftovers, resumable
from semitones_store.queue import QUICK, SLOW
from semitones_store.records import JobRecord, now
from semitones_store.results import open_results
from semitones_store.store import Store

_OVERDUE = timedelta(seconds=1)
_MOST_WAKE_UPS = 16


def release_expired(store: Store) -> None:
    expired = select(JobRecord.id, JobRecord.dataset_id, JobRecord.attempt).where(
        JobRecord.status == "running", JobRecord.lease_until < now()
    )
    with store.database.read() as session:
        attempts = [jobs.Attempt(*row) for row in session.execute(expired)]
    for attempt in attempts:
        jobs.release(store, attempt, lost=True)
        leftovers.tidy(store, attempt.dataset_id, attempt.id)


def wake_for_waiting(store: Store) -> None:
    """For jobs whose message was lost, or came when no worker had the memory for them."""
    overdue = (JobRecord.status == "queued", JobRecord.published_at < now() - _OVERDUE)
    counts = select(JobRecord.quick, func.count()).where(*overdue).group_by(JobRecord.quick)
    with store.database.read() as session:
        waiting = {QUICK if quick else SLOW: count for quick, count in session.execute(counts)}
    if not waiting or not (lengths := store.queue.lengths()):
        return
    for queue, count in waiting.items():
        for _ in range(0 if lengths[queue] else min(count, _MOST_WAKE_UPS)):
            if not store.queue.wake(queue):
                return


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
    Chore(wake_for_waiting),
    Chore(unmap_results),
    Chore(leftovers.clear_noted, seconds=2),
    Chore(leftovers.clear_dead_uploads),
    Chore(exports.discard_unclaimed, seconds=2, grace_seconds=3),
    Chore(resumable.expire, seconds=5),
    Chore(expiry.expire, seconds=5),
)
