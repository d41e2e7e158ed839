"""A slot: a process that runs one job at a time, and reports to its supervisor."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import NoReturn

import pyarrow as pa

from semitones_engine.runtime.machine import usable_cores
from semitones_store import scheduling
from semitones_store.jobs import Attempt
from semitones_store.queue import QUICK, SLOW, TASK, queue_of
from semitones_store.records import JobRecord
from semitones_store.scheduling import Claimant
from semitones_store.settings import Settings
from semitones_store.store import Store
from semitones_worker import attempts
from semitones_worker.memory import MemoryBudget

_REPORT_SECONDS = 0.1
_MOST_IDLE_BYTES = 300 * 10**6
"""A slot that holds more after a job makes way for a fresh one."""


@dataclass(frozen=True)
class SlotState:
    """What a slot is doing. Its first state says that it is listening."""

    attempt: Attempt | None = None
    memory_bytes: int = 0
    """Set aside for the attempt."""
    stage: str | None = None
    fraction: float = 0.0
    recording: bool = False
    """The work is over, and the slot is about to end the job itself."""


class Slot:
    def __init__(
        self, settings: Settings, claimant: Claimant, memory: MemoryBudget, supervisor: Connection
    ) -> None:
        self._store = Store(settings)
        self._claimant = claimant
        self._memory = memory
        self._supervisor = supervisor
        self._busy = self._draining = False
        self._reported_at = 0.0

    def serve(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, self._drain)
        threading.Thread(target=_exit_with_supervisor, daemon=True).start()
        pa.set_cpu_count(self._store.settings.job_threads or usable_cores())
        celery = self._store.queue.celery

        @celery.task(name=TASK, shared=False)
        def wake(queue: str) -> None:
            self._run_waiting_jobs(queue)

        celery.set_current()
        celery.WorkController(
            hostname=f"slot-{os.getpid()}@%h",
            pool_cls="solo",
            concurrency=1,
            queues=[QUICK] if self._claimant.quick_only else [QUICK, SLOW],
            without_heartbeat=True,
            without_gossip=True,
            without_mingle=True,
            ready_callback=lambda _consumer: self._supervisor.send(SlotState()),
        ).start()

    def _run_waiting_jobs(self, woken_for: str | None) -> None:
        self._busy = True
        try:
            while not self._draining and (job := attempts.patiently(self._claim)):
                if woken_for in (QUICK, SLOW) and woken_for != queue_of(job):
                    self._store.queue.wake(woken_for)  # that job still needs a slot
                woken_for = None
                self._run(job)
                gc.collect()  # closes the job's files, which may be deleted
                if self._memory.used_by(os.getpid()) > _MOST_IDLE_BYTES:
                    self._draining = True
        finally:
            self._busy = False
            if self._draining:
                _exit()

    def _claim(self) -> JobRecord | None:
        return scheduling.claim_next(self._store, self._claimant)

    def _run(self, job: JobRecord) -> None:
        state = SlotState(Attempt(job.id, job.dataset_id, job.attempt), job.memory_bytes)

        def report(stage: str, fraction: float) -> None:
            if time.monotonic() - self._reported_at > _REPORT_SECONDS:
                self._reported_at = time.monotonic()
                self._supervisor.send(replace(state, stage=stage, fraction=fraction))

        self._supervisor.send(state)
        try:
            attempts.run(
                self._store,
                job,
                progress=report,
                before_recording=lambda: self._supervisor.send(replace(state, recording=True)),
            )
        finally:
            self._supervisor.send(SlotState())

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
