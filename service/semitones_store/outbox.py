"""Webhook messages. One is stored in the transaction that ends its job, so none is lost."""

import base64
import json
import secrets
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import delete, select, tuple_, update
from sqlalchemy.orm import Session, aliased

from semitones_store.records import (
    UNFINISHED,
    DatasetRecord,
    JobRecord,
    MessageRecord,
    WebhookSecretRecord,
    new_id,
    now,
)
from semitones_store.store import Store

MAX_TRIES = 16
SEND_SECONDS = 15
_LONGEST_PAUSE_SECONDS = 12 * 3600


class Due(NamedTuple):
    id: str
    owner: str
    url: str


def announce(session: Session, ended: DatasetRecord | JobRecord) -> None:
    if ended.webhook is None:
        return
    error = ended.error and {"code": ended.error["code"], "detail": ended.error["detail"]}
    data = {"id": ended.id, "status": ended.status, "labels": ended.labels, "error": error}
    if isinstance(ended, JobRecord):
        data |= {"kind": ended.kind, "dataset": ended.dataset_id}
    event = {"type": f"{ended.noun}.{ended.status}", "timestamp": now().isoformat(), "data": data}
    session.add(
        MessageRecord(
            id=new_id("msg"), owner=ended.owner, url=ended.webhook, body=json.dumps(event)
        )
    )


def due(store: Store) -> list[Due]:
    """Oldest first, and none for a receiver that has asked for a pause."""
    other = aliased(MessageRecord)
    paused = select(other.owner, other.url).where(other.paused_until > now())
    messages = select(MessageRecord.id, MessageRecord.owner, MessageRecord.url).where(
        MessageRecord.due_at <= now(), tuple_(MessageRecord.owner, MessageRecord.url).not_in(paused)
    )
    with store.database.read() as session:
        return [Due(*row) for row in session.execute(messages.order_by(MessageRecord.due_at))]


def claim(store: Store, ids: list[str]) -> list[MessageRecord]:
    """Those that no one else has taken. Each is due again if its sender dies before `settle`."""
    still_due = select(MessageRecord).where(
        MessageRecord.id.in_(ids), MessageRecord.due_at <= now()
    )
    with store.database.write() as session:
        messages = list(session.scalars(still_due.with_for_update(skip_locked=True)))
        for message in messages:
            message.tries += 1
            message.due_at = now() + timedelta(seconds=2 * SEND_SECONDS)
    return messages


def settle(store: Store, message: MessageRecord) -> None:
    """It was delivered, or given up."""
    with store.database.write() as session:
        session.execute(delete(MessageRecord).filter_by(id=message.id))


def postpone(store: Store, message: MessageRecord, *, asked_seconds: float | None) -> None:
    """A pause that the receiver asked for holds for all of the owner's messages to it."""

    def after(seconds: float) -> datetime:
        return now() + timedelta(seconds=min(seconds, _LONGEST_PAUSE_SECONDS))

    with store.database.write() as session:
        if waiting := session.get(MessageRecord, message.id, with_for_update=True):
            waiting.due_at = after(max(3 ** (message.tries - 1), asked_seconds or 0))
            waiting.paused_until = after(asked_seconds) if asked_seconds else None


def unsubscribe(store: Store, message: MessageRecord) -> None:
    """The receiver is gone: nothing that its owner has already submitted is sent there."""
    owner, url = message.owner, message.url
    with store.database.write(lock=owner) as session:
        for table, unfinished in ((DatasetRecord, ["processing"]), (JobRecord, UNFINISHED)):
            subscribed = select(table.id).filter_by(owner=owner, webhook=url)
            # One that is locked is ending, and gets its own 410.
            idle = subscribed.where(table.status.in_(unfinished)).with_for_update(skip_locked=True)
            ids = session.scalars(idle).all()
            session.execute(update(table).where(table.id.in_(ids)).values(webhook=None))
        session.execute(delete(MessageRecord).filter_by(owner=owner, url=url))


def secret(store: Store, owner: str, *, replace: bool = False) -> str:
    """Each owner has their own, so that none can have messages signed for another's receiver."""
    with store.database.write(lock=owner) as session:
        record = session.get(WebhookSecretRecord, owner)
        if record is None or replace:
            fresh = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
            record = session.merge(WebhookSecretRecord(owner=owner, secret=fresh))
        return record.secret
