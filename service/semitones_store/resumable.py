"""Uploads that arrive in parts. The size of the file says how far one is."""

import fcntl
import hashlib
import os
from datetime import datetime, timedelta

from sqlalchemy import select

from semitones_store import quotas
from semitones_store.arrivals import Arrival
from semitones_store.errors import ConflictError
from semitones_store.files import Upload
from semitones_store.records import UploadRecord, find, new_id, now
from semitones_store.store import Store


def create(store: Store, owner: str, n_bytes: int, tus_metadata: str | None) -> UploadRecord:
    store.files.check_room(n_bytes, store.settings.limits)
    upload = UploadRecord(id=new_id("upl"), owner=owner, n_bytes=n_bytes, tus_metadata=tus_metadata)
    with store.database.write(lock=owner) as session:
        quotas.admit(store, session, owner, n_bytes, queues=False)
        session.add(upload)
    store.files.resumable(upload.id).touch()
    return upload


def get(store: Store, owner: str, upload_id: str) -> UploadRecord:
    with store.database.read() as session:
        return find(session, UploadRecord, owner, upload_id)


def offset(store: Store, upload: UploadRecord) -> int:
    return store.files.resumable(upload.id).stat().st_size


def expires_at(store: Store, upload: UploadRecord) -> datetime:
    return upload.created_at + timedelta(hours=store.settings.resumable_hours)


def append(store: Store, upload: UploadRecord, at: int, data: bytes, *, sync: bool = False) -> None:
    """Locks for one block only, so that a connection that hangs cannot keep out its successor."""
    store.files.check_room(len(data), store.settings.limits)
    with store.files.resumable(upload.id).open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if (size := file.seek(0, os.SEEK_END)) != at:
            raise ConflictError(
                "offset_mismatch", f"The upload has {size} bytes, not {at}. Resume from there."
            )
        file.write(data)
        file.flush()
        if sync:
            os.fsync(file.fileno())


def take(store: Store, upload: UploadRecord, arrival: Arrival, name: str) -> Upload:
    """A complete upload as if it had been sent at once. It is linked, so a refusal keeps it."""
    if (size := offset(store, upload)) < upload.n_bytes:
        raise ConflictError(
            "upload_incomplete", f"The upload has {size} of its {upload.n_bytes} bytes. Resume it."
        )
    path = arrival.files / "0"
    path.hardlink_to(store.files.resumable(upload.id))
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        os.fsync(file.fileno())
    return Upload(arrival, [name], sha256, size, resumable=upload.id)


def delete(store: Store, owner: str, upload_id: str) -> None:
    with store.database.write() as session:
        session.delete(find(session, UploadRecord, owner, upload_id, lock=True))
    store.files.resumable(upload_id).unlink(missing_ok=True)


def expire(store: Store) -> None:
    """Also removes files whose record is gone, since no file outlives its time anyway."""
    oldest = now() - timedelta(hours=store.settings.resumable_hours)
    with store.database.read() as session:
        old = session.scalars(select(UploadRecord).where(UploadRecord.created_at < oldest)).all()
    for upload in old:
        delete(store, upload.owner, upload.id)
    for path in store.files.resumables.iterdir():
        if path.stat().st_mtime < oldest.timestamp():
            path.unlink(missing_ok=True)
