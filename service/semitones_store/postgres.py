"""Connections to PostgreSQL that give up on a server which has stopped answering.

TCP's own timeouts do not help: the system of a frozen server still acknowledges every packet.
"""

import math
import time
from collections.abc import Callable, Generator
from typing import Any, TypeVar

import psycopg
from sqlalchemy import URL, Engine, create_engine, event

_PAUSE_SECONDS = 1.0
"""After a timeout, connecting fails at once for this long, which answers all who were waiting."""

Result = TypeVar("Result")


class _SilenceError(psycopg.OperationalError):
    pass


class _Connection(psycopg.Connection[Any]):
    silent_seconds: float = math.inf
    """It may be raised until the connection goes back to its pool."""
    on_silence: Callable[[], None]

    def wait(self, gen: Generator[Any, Any, Result], *args: Any, **kwargs: Any) -> Result:
        try:
            return super().wait(self._unless_silent(gen), *args, **kwargs)
        except _SilenceError:
            self.close()
            self.on_silence()
            raise

    def _unless_silent(self, steps: Generator[Any, Any, Result]) -> Generator[Any, Any, Result]:
        """Psycopg resumes `steps` ten times a second, and says whether the socket is ready."""
        heard_at, ready = time.monotonic(), None
        while True:
            try:
                ready = yield steps.send(ready)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            if ready:
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at > self.silent_seconds:
                raise _SilenceError(f"the server gave no answer for {self.silent_seconds} s")


def create_postgres_engine(url: URL, silent_seconds: int) -> Engine:
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_size=10,
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={"connect_timeout": silent_seconds},
    )
    paused_until = 0.0

    def pause() -> None:
        nonlocal paused_until
        paused_until = time.monotonic() + _PAUSE_SECONDS

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, args: Any, options: Any) -> _Connection:
        if time.monotonic() < paused_until:
            raise psycopg.OperationalError("the server gave no answer just now")
        try:
            connection = _Connection.connect(*args, **options)
        except psycopg.errors.ConnectionTimeout:
            pause()
            raise
        connection.silent_seconds, connection.on_silence = silent_seconds, pause
        return connection

    @event.listens_for(engine, "checkin")
    def limit_silence_again(connection: Any, _record: object) -> None:
        if connection is not None:
            connection.silent_seconds = silent_seconds

    return engine
