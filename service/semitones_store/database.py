"""Sessions on SQLite or PostgreSQL, and the migrations that run at every start."""

import errno
import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, create_engine, event, func, make_url, select, text
from sqlalchemy import exc as sql
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.orm import Session

from semitones_store.errors import SetupError
from semitones_store.settings import Settings

MIGRATIONS = Path(__file__).with_name("migrations")
OUTAGES = (sql.OperationalError, sql.InterfaceError, sql.TimeoutError)
"""What a session raises while the database cannot be reached."""
FAULTS = (sql.SQLAlchemyError,)
"""All that a session can raise."""


class Database:
    def __init__(self, settings: Settings) -> None:
        default = URL.create("sqlite", database=str(settings.data_dir / "semitones.db"))
        url = make_url(settings.database_url or default)
        self._writer_lock: Path | None = None
        if url.get_backend_name() == "sqlite":
            self._writer_lock = Path(f"{url.database}.lock")
            self.engine = create_engine(url, pool_size=10, max_overflow=-1, hide_parameters=True)
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "handle_error", _explain_full_disk)
        else:
            self.engine = create_engine(
                url.set(drivername="postgresql+psycopg"),
                pool_size=10,
                pool_pre_ping=True,
                hide_parameters=True,
                connect_args={"connect_timeout": 5, "tcp_user_timeout": 15_000},
            )

    def read(self) -> Session:
        """A session to use in `with`. Its records stay readable afterwards."""
        return Session(self.engine)

    @contextmanager
    def write(self, *, lock: str | None = None) -> Iterator[Session]:
        """One transaction, committed unless the block raises. Those with one `lock` take turns."""
        with self._turn(), Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self._writer_lock:
                session.execute(text("BEGIN IMMEDIATE"))
            elif lock:
                session.execute(select(func.pg_advisory_xact_lock(func.hashtext(lock))))
            yield session

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """SQLite's writers take turns: before 3.51.3 its WAL is not safe under several."""
        if self._writer_lock is None:
            yield
            return
        with self._writer_lock.open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def migrate(self) -> None:
        """Bring the tables up to date. Processes that start together take turns."""
        from alembic import command
        from alembic.config import Config
        from alembic.migration import MigrationContext
        from alembic.script import ScriptDirectory

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        with self.write(lock="(migration)") as session:
            connection = config.attributes["connection"] = session.connection()
            if set(MigrationContext.configure(connection).get_current_heads()) - known:
                raise SetupError(
                    "newer_database",
                    "The database was written by a newer release of SEMITONES. Upgrade this one.",
                )
            command.upgrade(config, "head")

    def ping(self) -> None:
        with self.read() as session:
            session.execute(select(1))

    def disconnect(self) -> None:
        """Close idle connections. The next session opens a new one."""
        self.engine.dispose()


def _explain_full_disk(context: ExceptionContext) -> None:
    if getattr(context.original_exception, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        raise OSError(errno.ENOSPC, "The database's disk is full")


def _configure_sqlite(connection: Any, _record: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
