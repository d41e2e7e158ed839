"""A backup of one moment, taken while the service runs, and its restoring.

A backup is itself a data folder: its records are in an SQLite file, whatever database they came
from, and beside it are exactly the files that they stand for. The file is put there last.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from semitones_engine.storage.folder import MANIFEST, sync_path
from semitones_store import checking, needs
from semitones_store.database import SQLITE_FILE, Database
from semitones_store.errors import SetupError
from semitones_store.files import Files
from semitones_store.records import (
    EXPORT,
    DatasetRecord,
    JobRecord,
    LeftoverRecord,
    Record,
    UploadRecord,
    WorkerRecord,
)
from semitones_store.store import Store

_PASSING = {record.__tablename__ for record in (LeftoverRecord, UploadRecord, WorkerRecord)}
_TABLES = [table for table in Record.metadata.sorted_tables if table.name not in _PASSING]
_ROWS_AT_ONCE = 50


def back_up(store: Store, folder: Path) -> None:
    store.require_used()
    if store.database.state() == "older":  # migrating it would take away the way back
        raise SetupError(
            "older_database",
            "The database is an earlier release's. Back it up with that release or your own tools.",
        )
    if folder.exists() and any(folder.iterdir()):
        raise SetupError("not_empty", f"{folder} is not empty. Give each backup a new folder.")
    copy = Files(folder)
    copy.create()
    with store.files.holding_removals(), tempfile.TemporaryDirectory(dir=folder) as draft:
        with _sqlite_in(store, Path(draft)) as records, records.write() as target:
            with store.database.snapshot() as source:
                _copy_records(source, target)
            target.execute(delete(JobRecord).filter_by(kind=EXPORT))
            stopped = {"status": "queued", "stage": None, "fraction": 0.0}
            target.execute(update(JobRecord).filter_by(status="running").values(stopped))
            _copy_files(target, store.files, copy)
            target.execute(update(DatasetRecord).values(cache_bytes=0))
        Path(draft, SQLITE_FILE).rename(folder / SQLITE_FILE)
    sync_path(folder)


def restore(store: Store, folder: Path) -> None:
    """Into a service that holds nothing. The backup is only read, and may be an older release's."""
    if not (folder / SQLITE_FILE).exists():
        raise SetupError(
            "not_a_backup", f"{folder} is no finished backup: it has no file {SQLITE_FILE}."
        )
    with store.database.write(lock="(restore)", slow=True) as target:
        if any(target.scalar(select(func.count()).select_from(table)) for table in _TABLES):
            raise SetupError(
                "not_empty", "The database holds keys or datasets. Restore into an empty one."
            )
        with tempfile.TemporaryDirectory(dir=store.files.root) as draft:
            for path in folder.glob(f"{SQLITE_FILE}*"):
                shutil.copyfile(path, Path(draft, path.name))
            with _sqlite_in(store, Path(draft)) as records, records.read() as source:
                _copy_files(source, Files(folder), store.files)
                _copy_records(source, target)
    checking.describe_datasets(store)


@contextmanager
def _sqlite_in(store: Store, folder: Path) -> Iterator[Database]:
    database = Database(
        store.settings.model_copy(update={"data_dir": folder, "database_url": None})
    )
    try:
        database.migrate()
        yield database
    finally:
        database.disconnect()  # which leaves everything in the one file


def _copy_records(source: Session, target: Session) -> None:
    for table in _TABLES:
        rows = source.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
        for some in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in some])


def _copy_files(records: Session, source: Files, target: Files) -> None:
    """What the source lacks is left for `check` to name."""
    for job in records.scalars(select(JobRecord).execution_options(yield_per=_ROWS_AT_ONCE)):
        folder = needs.output_in_place_of_upload(source, job) or needs.needed_folder(source, job)
        if folder and folder.exists():
            copy = target.root / folder.relative_to(source.root)
            _copy_folder(folder, copy)
            target.sync(copy)


def _copy_folder(source: Path, target: Path) -> None:
    """A dataset's parts are written before its manifest names them, so that is copied first."""
    target.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        shutil.copyfile(source / MANIFEST, target / MANIFEST)
    for path in source.iterdir():
        if path.name != MANIFEST and path.suffix != ".partial" and path.is_file():
            shutil.copyfile(path, target / path.name)
