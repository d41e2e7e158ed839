"""API keys. Only their digests are stored; a key is random, so a fast hash is enough."""

import hashlib
import re
import secrets

from sqlalchemy import or_, select

from semitones_engine.spec.errors import OptionError
from semitones_store.errors import NotFoundError
from semitones_store.records import KeyRecord, new_id, now
from semitones_store.store import Store

CACHE_SECONDS = 0.5
"""How long an API goes by the keys that it last read."""


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create(store: Store, owner: str) -> str:
    if not re.fullmatch(r"\w[\w.@+ -]{0,99}", owner):
        raise OptionError(
            "invalid_owner", "A name has up to 100 letters, digits, spaces and any of _ . @ + -"
        )
    key = f"semitones_{secrets.token_hex(24)}"
    with store.database.write() as session:
        session.add(KeyRecord(id=new_id("key"), owner=owner, digest=digest(key)))
    return key


def listed(store: Store) -> list[KeyRecord]:
    """Revoked keys too: they stay, so that revoking the last one does not open the service."""
    with store.database.read() as session:
        return list(session.scalars(select(KeyRecord).order_by(KeyRecord.created_at)))


def revoke(store: Store, which: str) -> list[KeyRecord]:
    """Revoke a key, named by its id or by itself, or every key of an owner."""
    named = or_(KeyRecord.id == which, KeyRecord.owner == which, KeyRecord.digest == digest(which))
    with store.database.write() as session:
        found = list(session.scalars(select(KeyRecord).where(named)))
        for key in found:
            key.revoked_at = key.revoked_at or now()
    if not found:
        raise NotFoundError("key_not_found", "There is no such key. See `semitones keys list`.")
    return found
