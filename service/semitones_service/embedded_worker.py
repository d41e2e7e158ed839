"""The worker that `semitones serve` runs beside the API."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog

from semitones_store import workers
from semitones_store.database import FAULTS
from semitones_store.store import Store

WORKER_COMMAND = [sys.executable, "-P", "-m", "semitones_worker"]
_RESTART_SECONDS = 1

log = structlog.get_logger()


@contextmanager
def embedded_worker(store: Store) -> Iterator[None]:
    """Keep a worker running. It holds one end of a pipe, and stops when the other end closes."""
    worker_id = f"embedded-{os.uname().nodename}"
    command = [*WORKER_COMMAND, "--attached", "--id", worker_id]
    environment = os.environ | {"SEMITONES_DATA_DIR": str(store.settings.data_dir)}
    their_end, our_end = os.pipe()
    stopping = threading.Event()

    def supervise() -> None:
        while True:
            # In a session of its own, so that Ctrl-C reaches the API alone.
            ended = subprocess.run(
                command, stdin=their_end, env=environment, start_new_session=True
            )
            if stopping.is_set():
                return
            log.warning("the worker ended; starting another", status=ended.returncode)
            with suppress(*FAULTS, OSError):
                workers.withdraw(store, worker_id)
            if stopping.wait(_RESTART_SECONDS):
                return

    workers.withdraw(store, worker_id)  # one that was killed could not do so itself
    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        os.close(our_end)
        supervisor.join()
        os.close(their_end)
