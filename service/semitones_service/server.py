"""Running the API on a socket."""

import ipaddress
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress

import uvicorn

from semitones_service.app import create_app
from semitones_service.embedded_worker import embedded_worker
from semitones_store.errors import SetupError
from semitones_store.logs import configure_logs
from semitones_store.settings import Settings
from semitones_store.store import Store

_GRACE_SECONDS = 5
_SWITCH_SECONDS = 0.0005
"""Beside heavy work, a cheap request waits this long for the GIL each time that it needs it."""


def serve(
    settings: Settings,
    host: str,
    port: int,
    *,
    with_worker: bool,
    on_listening: Callable[[str], None],
) -> None:
    """Serve until SIGINT or SIGTERM. `on_listening` is told the URL; port 0 takes a free one."""
    configure_logs(settings)
    sys.setswitchinterval(_SWITCH_SECONDS)
    store = Store(settings)
    store.prepare()
    app = create_app(store)
    if not app.state.keyring.read() and not _is_loopback(host):
        raise SetupError(
            "public_host",
            f"Anyone who can reach {host!r} could read and delete every dataset, so without API "
            "keys the service listens on loopback only. Run `semitones keys create NAME` first.",
        )
    with _listen(host, port) as listener:

        class Server(uvicorn.Server):
            async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
                app.state.watcher.close()
                await super().shutdown(sockets)

        config = uvicorn.Config(
            app, log_config=None, access_log=False, timeout_graceful_shutdown=_GRACE_SECONDS
        )
        # Uvicorn raises the signal again once it has stopped, and the worker must still be stopped.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), embedded_worker(store) if with_worker else nullcontext():
            name = f"[{host}]" if ":" in host else host
            on_listening(f"http://{name}:{listener.getsockname()[1]}")
            Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SetupError(
            "cannot_listen", f"Cannot listen: {error.strerror}. Choose another --port."
        ) from error


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
