"""A slot: a process that takes one job at a time from the broker, and reports to its supervisor."""

import multiprocessing
import os
import signal
import threading
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import NoReturn

from semitones_store import jobs
from semitones_store.queue import TASK
from semitones_store.records import JobRecord
from semitones_store.settings import Settings
from semitones_store.store import Store
from semitones_worker import attempts

_REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class SlotState:
    """What a slot is doing. Its first report says that it is listening."""

    attempt: JobRecord | None = None
    stage: str | None = None
    fraction: float = 0.0
    recording: bool = False
    """The work is over, and the slot is about to end the job itself."""


class Slot:
    def __init__(self, settings: Settings, queues: list[str], supervisor: Connection) -> None:
        self._store = Store(settings)
        self._queues = queues
        self._supervisor = supervisor
        self._busy = self._draining = False
        self._reported_at = 0.0

    def serve(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, self._drain)
        threading.Thread(target=_exit_with_supervisor, daemon=True).start()
        celery = self._store.queue.celery

        @celery.task(name=TASK, shared=False)
        def run_job(job_id: str) -> None:
            self._run(job_id)

        celery.set_current()
        celery.WorkController(
            hostname=f"slot-{os.getpid()}@%h",
            pool_cls="solo",
            concurrency=1,
            queues=self._queues,
            without_heartbeat=True,
            without_gossip=True,
            without_mingle=True,
            ready_callback=lambda _consumer: self._supervisor.send(SlotState()),
        ).start()

    def _run(self, job_id: str) -> None:
        self._busy = True
        try:
            if attempt := attempts.patiently(lambda: jobs.claim(self._store, job_id)):
                self._supervisor.send(SlotState(attempt))
                attempts.run(
                    self._store,
                    attempt,
                    progress=lambda stage, fraction: self._report(
                        SlotState(attempt, stage, fraction)
                    ),
                    before_recording=lambda: self._supervisor.send(
                        SlotState(attempt, recording=True)
                    ),
                )
        finally:
            self._supervisor.send(SlotState())
            self._busy = False
            if self._draining:
                _exit()

    def _report(self, report: SlotState) -> None:
        if time.monotonic() - self._reported_at > _REPORT_SECONDS:
            self._reported_at = time.monotonic()
            self._supervisor.send(report)

    def _drain(self, *_signal: object) -> None:
        self._draining = True
        if not self._busy:
            _exit()


def _exit_with_supervisor() -> None:
    supervisor = multiprocessing.parent_process()
    assert supervisor
    supervisor.join()
    _exit()


def _exit() -> NoReturn:
    """There is nothing to hand back to the broker: a lost or repeated message is harmless."""
    os._exit(0)
