"""Start a worker. SIGTERM lets its jobs finish; SIGINT puts them back in the queue."""

import argparse
import os
import signal
import sys
import threading

import structlog

from semitones_store.errors import SetupError
from semitones_store.logs import configure_logs
from semitones_store.records import new_id
from semitones_store.settings import Settings
from semitones_store.store import Store

log = structlog.get_logger("semitones_worker")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--id", default=new_id("worker"))
    parser.add_argument("--attached", action="store_true", help="stop when standard input closes")
    arguments = parser.parse_args()

    # Until the supervisor runs there is nothing to save, and a compiler can swallow an exception.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if arguments.attached:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        store = Store(Settings())
        configure_logs(store.settings)
        store.prepare()
    except SetupError as error:
        sys.exit(f"Error: {error}")

    log.info("warming up; the very first start compiles for up to a minute, and work queues")
    from semitones_engine.warmup import warm_up
    from semitones_worker.supervisor import Supervisor

    warm_up()
    Supervisor(store, arguments.id).run()
    os._exit(0)  # unloading the numerics would only delay the stop


def _stop_with_parent() -> None:
    """The pipe closes however the parent ends, SIGKILL included."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    main()
