"""Sessions on SQLite or PostgreSQL, and the migrations that run at every start."""

import errno
import fcntl
import math
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sqlalchemy import URL, create_engine, event, func, make_url, select, text
from sqlalchemy import exc as sql
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.orm import Session

from semitones_store.errors import SetupError
from semitones_store.settings import Settings

if TYPE_CHECKING:
    from alembic.config import Config

State = Literal["unused", "older", "current"]

MIGRATIONS = Path(__file__).with_name("migrations")
SQLITE_FILE = "semitones.db"
OUTAGES = (sql.OperationalError, sql.InterfaceError, sql.TimeoutError)
"""What a session raises while the database cannot be reached."""
FAULTS = (sql.SQLAlchemyError,)
"""All that a session can raise."""


class Database:
    def __init__(self, settings: Settings) -> None:
        default = URL.create("sqlite", database=str(settings.data_dir / SQLITE_FILE))
        url = _parse(settings.database_url) if settings.database_url else default
        self._writer_lock: Path | None = None
        if url.get_backend_name() == "sqlite":
            self._writer_lock = Path(f"{url.database}.lock")
            self.engine = create_engine(url, pool_size=10, max_overflow=-1, hide_parameters=True)
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "handle_error", _classify_sqlite_error)
        else:
            from semitones_store.postgres import create_postgres_engine

            self.engine = create_postgres_engine(url, settings.database_seconds)

    def read(self) -> Session:
        """A session to use in `with`. Its records stay readable afterwards."""
        return Session(self.engine)

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """A session that sees the whole database as it was at one moment."""
        with self.read() as session:
            if self._writer_lock:
                session.execute(text("BEGIN"))
            else:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield session

    @contextmanager
    def write(self, *, lock: str | None = None, slow: bool = False) -> Iterator[Session]:
        """One transaction, committed unless the block raises. Those with one `lock` take turns.

        The statements of a `slow` one, and its wait for the lock, may take any time.
        """
        with self._turn(), Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self._writer_lock:
                session.execute(text("BEGIN IMMEDIATE"))
            else:
                if slow:
                    driver: Any = session.connection().connection.driver_connection
                    driver.silent_seconds = math.inf
                if lock:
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

        config = _migrations()
        with self.write(lock="(migration)", slow=True) as session:
            _state_of(session)
            config.attributes["connection"] = session.connection()
            command.upgrade(config, "head")

    def state(self) -> State:
        with self.read() as session:
            return _state_of(session)

    def ping(self) -> None:
        with self.read() as session:
            session.execute(select(1))

    def disconnect(self) -> None:
        """Close idle connections. The next session opens a new one."""
        self.engine.dispose()


def _migrations() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _state_of(session: Session) -> State:
    from alembic.migration import MigrationContext
    from alembic.script import ScriptDirectory

    known = [each.revision for each in ScriptDirectory.from_config(_migrations()).walk_revisions()]
    revision = MigrationContext.configure(session.connection()).get_current_revision()
    if revision is None:
        return "unused"
    if revision not in known:
        raise SetupError(
            "newer_database",
            "The database was written by a newer release of SEMITONES. Upgrade this one.",
        )
    return "current" if revision == known[0] else "older"


def _parse(address: str) -> URL:
    with suppress(sql.ArgumentError, ValueError):
        if (url := make_url(address)).get_backend_name() in ("sqlite", "postgresql", "postgres"):
            return url
    raise SetupError(
        "invalid_setting",
        "SEMITONES_DATABASE_URL must look like postgresql://user:password@host/name.",
    )


def _classify_sqlite_error(context: ExceptionContext) -> None:
    """Python calls all of these operational, but waiting mends neither."""
    cause = context.original_exception
    match getattr(cause, "sqlite_errorcode", None):
        case sqlite3.SQLITE_FULL:
            raise OSError(errno.ENOSPC, "The database's disk is full")
        case sqlite3.SQLITE_ERROR:
            raise sql.ProgrammingError(context.statement, None, cause)


def _configure_sqlite(connection: Any, _record: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
