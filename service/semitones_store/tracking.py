"""What a client attaches to a dataset or job, and finding one that it has already made."""

from dataclasses import dataclass, field
from typing import TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from semitones_engine.spec.errors import OptionError
from semitones_store.records import TrackedRecord
from semitones_store.store import Store

Made = TypeVar("Made", bound=TrackedRecord)


@dataclass(frozen=True)
class Tracking:
    """The columns of a `TrackedRecord`."""

    labels: dict[str, str] = field(default_factory=dict)
    webhook: str | None = None
    idempotency_key: str | None = None
    fingerprint: str | None = None


UNTRACKED = Tracking()


def made_with(session: Session, table: type[Made], owner: str, key: str | None) -> Made | None:
    if key is None:
        return None
    return session.scalar(select(table).where(table.owner == owner, table.idempotency_key == key))


def repeated(
    session: Session, table: type[Made], owner: str, request: Tracking | TrackedRecord
) -> Made | None:
    """What the same request made when it was sent before with its idempotency key."""
    earlier = made_with(session, table, owner, request.idempotency_key)
    if earlier and earlier.fingerprint != request.fingerprint:
        raise OptionError(
            "idempotency_key_reused",
            f"Another request with this Idempotency-Key made {earlier.id}. Give each request a "
            "key of its own.",
        )
    return earlier


def find_repeat(store: Store, table: type[Made], owner: str, request: Tracking) -> Made | None:
    """`repeated`, for a caller that has no transaction."""
    with store.database.read() as session:
        return repeated(session, table, owner, request)
