"""Counts over all owners, for those who watch the service."""

from dataclasses import dataclass

from sqlalchemy import func, select

from semitones_store.records import JobRecord, MessageRecord, now
from semitones_store.store import Store


@dataclass(frozen=True)
class Totals:
    jobs: dict[tuple[str, str], int]
    """By kind and status."""
    oldest_queued_seconds: float
    stored_bytes: int
    pending_webhooks: int


def totals(store: Store) -> Totals:
    groups = (JobRecord.kind, JobRecord.status)
    queued = select(func.min(JobRecord.created_at)).where(JobRecord.status == "queued")
    with store.database.read() as session:
        counts = session.execute(select(*groups, func.count()).group_by(*groups)).all()
        first = session.scalar(queued)
        return Totals(
            jobs={(kind, status): count for kind, status, count in counts},
            oldest_queued_seconds=(now() - first).total_seconds() if first else 0,
            stored_bytes=int(session.scalar(select(func.sum(JobRecord.n_bytes))) or 0),
            pending_webhooks=session.scalar(select(func.count(MessageRecord.id))) or 0,
        )
