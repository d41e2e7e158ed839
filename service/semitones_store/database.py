"""Sessions on SQLite or PostgreSQL, and the migrations that run at every start."""

import errno
import fcntl
import math
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, create_engine, event, func, make_url, select, text
from sqlalchemy import exc as sql
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.orm import Session

from semitones_store.errors import SetupError
from semitones_store.settings import Settings

MIGRATIONS = Path(__file__).with_name("migrations")
SQLITE_FILE = "semitones.db"
OUTAGES = (sql.OperationalError, sql.InterfaceError, sql.TimeoutError)
"""What a session raises while the database cannot be reached."""
FAULTS = (sql.SQLAlchemyError,)
"""All that a session can raise."""

_GRANT = "Let its user make and change tables: GRANT ALL ON SCHEMA public TO NAME."
_REMEDIES = {"42501": _GRANT, "3F000": _GRANT}
"""By SQLSTATE: insufficient privilege, and no schema to create in."""
_GENERAL_REMEDY = "Check SEMITONES_DATABASE_URL and SEMITONES_DATA_DIR."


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
        from alembic.config import Config
        from alembic.migration import MigrationContext
        from alembic.script import ScriptDirectory

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        with self.write(lock="(migration)", slow=True) as session:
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


@contextmanager
def explaining_faults() -> Iterator[None]:
    """For a command, where a fault of the database or the data folder is the operator's to mend."""
    try:
        yield
    except OSError as error:
        raise SetupError("no_data_folder", f"Cannot use the data folder: {error}") from error
    except FAULTS as error:
        cause = getattr(error, "orig", None) or error
        remedy = _REMEDIES.get(getattr(cause, "sqlstate", None) or "", _GENERAL_REMEDY)
        first_line = str(cause).partition("\n")[0].rstrip(".")
        detail = f"Cannot use the database: {first_line}. {remedy}"
        raise SetupError("no_database", detail) from error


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
