"""Which job starts next.

Owners take turns: first the one with the fewest jobs running, then the one whose last start is
longest ago. Each owner's jobs start in the order they came. A job starts only if its memory fits
beside the others on the worker, or if it has the worker to itself.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session, aliased

from semitones_store import jobs
from semitones_store.records import JobRecord
from semitones_store.store import Store

_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Claimant:
    """A free slot."""

    worker: str
    memory_bytes: int
    """The budget of its whole worker."""
    quick_only: bool = False


class _Place(NamedTuple):
    """The head of an owner's quick or slow jobs."""

    owner: str
    quick: bool


def claim_next(store: Store, slot: Claimant) -> JobRecord | None:
    """Start an attempt at the job whose turn it is, if there is one that this slot can run now."""
    with store.database.read() as session:
        if _choose(session, slot) is None:
            return None
    with store.database.write(lock="(claims)") as session:
        while job_id := _choose(session, slot):
            if attempt := jobs.start(store, session, job_id, slot.worker):
                return attempt
    return None


def _choose(session: Session, slot: Claimant) -> str | None:
    running = session.execute(
        select(JobRecord.owner, JobRecord.worker, JobRecord.quick, JobRecord.memory_bytes).where(
            JobRecord.status == "running"
        )
    ).all()
    here = [job for job in running if job.worker == slot.worker]
    slow_here = [job for job in here if not job.quick]

    def fits(n_bytes: int, beside: list[int]) -> bool:
        return not beside or n_bytes + sum(beside) <= slot.memory_bytes

    quick_only = slot.quick_only
    for place in _line(session, Counter(job.owner for job in running)):
        first = select(JobRecord.id, JobRecord.memory_bytes).filter_by(
            status="queued", **place._asdict()
        )
        job = session.execute(first.order_by(JobRecord.created_at).limit(1)).first()
        if job is None:
            continue
        if fits(job.memory_bytes, [other.memory_bytes for other in here]):
            if place.quick or not quick_only:
                return str(job.id)
        elif fits(job.memory_bytes, [other.memory_bytes for other in slow_here]):
            return None  # it has room in seconds, unless others keep slipping past it
        else:
            quick_only = True  # these will be gone when it has room
    return None


def _line(session: Session, n_running: Counter[str]) -> list[_Place]:
    started = aliased(JobRecord)
    last_start = select(func.max(started.started_at)).where(started.owner == JobRecord.owner)
    heads = session.execute(
        select(
            JobRecord.owner,
            JobRecord.quick,
            last_start.scalar_subquery().label("last_start"),
            func.min(JobRecord.created_at).label("oldest"),
        )
        .where(JobRecord.status == "queued")
        .group_by(JobRecord.owner, JobRecord.quick)
    )
    line = sorted(
        heads, key=lambda head: (n_running[head.owner], head.last_start or _NEVER, head.oldest)
    )
    return [_Place(head.owner, head.quick) for head in line]
