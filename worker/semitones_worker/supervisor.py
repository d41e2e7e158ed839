"""The supervisor: forks the slots, renews their leases, and ends a job that must stop.

It runs no job itself, so native code that holds the GIL cannot stall it. It is warm before it
forks, so the slot that replaces a killed one is ready at once.
"""

import multiprocessing
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait

import psutil
import structlog
from pydantic import ByteSize

from semitones_engine.spec.errors import LimitError
from semitones_store import jobs, leftovers, workers
from semitones_store.database import FAULTS
from semitones_store.queue import QUICK, SLOW
from semitones_store.settings import Settings
from semitones_store.store import Store
from semitones_worker.attempts import out_of_memory
from semitones_worker.slot import Slot, SlotState

_TICK_SECONDS = 0.1
_RESTART_SECONDS = 1.0
_RENEWALS_PER_LEASE = 4

log = structlog.get_logger()


class SlotProcess:
    """A slot as its supervisor sees it."""

    def __init__(self, settings: Settings, queues: list[str]) -> None:
        self.queues = queues
        self.pipe, writer = multiprocessing.Pipe(duplex=False)
        self.process = multiprocessing.get_context("fork").Process(
            target=_serve, args=(settings, queues, writer)
        )
        self.process.start()
        writer.close()
        self.report: SlotState | None = None
        self.recorded: tuple[str | None, float] = (None, 0.0)
        self.forked_at = self.claimed_at = self.renewed_at = time.monotonic()

    def listen(self) -> None:
        with suppress(EOFError, OSError):
            while self.pipe.poll():
                earlier, self.report = self.report, self.pipe.recv()
                if not (earlier and earlier.attempt):
                    self.claimed_at = self.renewed_at = time.monotonic()
                    self.recorded = (None, 0.0)

    def private_bytes(self) -> int:
        """Mapped files are left out: the system can drop their pages."""
        memory = psutil.Process(self.process.pid).memory_info()
        return int(memory.rss - getattr(memory, "shared", 0))

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self.listen()


def _serve(settings: Settings, queues: list[str], supervisor: Connection) -> None:
    Slot(settings, queues, supervisor).serve()


class Supervisor:
    def __init__(self, store: Store, worker_id: str) -> None:
        self._store = store
        self._id = worker_id
        self._renewal_seconds = store.settings.lease_seconds / _RENEWALS_PER_LEASE
        self._memory = store.settings.job_memory or ByteSize(psutil.virtual_memory().total * 0.8)
        self._slots: list[SlotProcess] = []
        self._announced_at: float | None = None
        self._draining = self._stopping = False

    def run(self) -> None:
        signal.signal(signal.SIGTERM, self._drain)
        signal.signal(signal.SIGINT, self._stop)
        try:
            for queues in [[QUICK, SLOW]] * self._store.settings.worker_slots + [[QUICK]]:
                self._fork(queues)
            while self._slots and not self._stopping:
                self._tick()
        finally:
            for slot in self._slots:
                slot.kill()
            with _surviving_outage():
                workers.withdraw(self._store, self._id)
                for slot in self._slots:
                    self._give_back(slot, lost=False)

    def _tick(self) -> None:
        alive = [slot.pipe for slot in self._slots if slot.process.is_alive()]
        wait(alive, _TICK_SECONDS)
        for slot in list(self._slots):
            with _surviving_outage():
                if slot.process.is_alive():
                    self._watch(slot)
                else:
                    self._replace(slot)
        with _surviving_outage():
            self._announce()

    def _watch(self, slot: SlotProcess) -> None:
        slot.listen()
        if self._draining:
            slot.process.terminate()
        report = slot.report
        if not report or not report.attempt or report.recording:
            return
        if error := self._limit_passed(slot):
            slot.kill()
            jobs.fail(self._store, report.attempt, error)
            log.warning("job stopped", job=report.attempt.id, code=error.code)
        elif not jobs.is_current(self._store, report.attempt):
            slot.listen()
            # Unless the slot has just ended the job itself, and may be on to the next.
            if slot.report is report:
                slot.kill()
        else:
            progress = (report.stage, report.fraction)
            due = time.monotonic() - slot.renewed_at > self._renewal_seconds
            if due or progress != slot.recorded:
                jobs.renew(
                    self._store, report.attempt, stage=report.stage, fraction=report.fraction
                )
                slot.recorded, slot.renewed_at = progress, time.monotonic()

    def _limit_passed(self, slot: SlotProcess) -> LimitError | None:
        seconds = self._store.settings.job_seconds
        if time.monotonic() - slot.claimed_at > seconds:
            return LimitError(
                "deadline_exceeded",
                f"The job ran for longer than the limit of {seconds:g} s (SEMITONES_JOB_SECONDS). "
                "Ask for fewer references or a subset of the cells.",
            )
        if slot.private_bytes() > self._memory:
            size = self._memory.human_readable(decimal=True)
            return out_of_memory(f"the limit of {size} (SEMITONES_JOB_MEMORY)")
        return None

    def _replace(self, slot: SlotProcess) -> None:
        slot.listen()
        self._give_back(slot, lost=True)
        if slot.report is None and time.monotonic() - slot.forked_at < _RESTART_SECONDS:
            return  # it could not even start, and another would fail as fast
        self._slots.remove(slot)
        slot.pipe.close()
        if not self._draining:
            self._fork(slot.queues)

    def _give_back(self, slot: SlotProcess, *, lost: bool) -> None:
        if slot.report and (attempt := slot.report.attempt):
            jobs.release(self._store, attempt, lost=lost)
            leftovers.tidy(self._store, attempt.dataset_id, attempt.id)

    def _fork(self, queues: list[str]) -> None:
        self._store.database.disconnect()  # a connection must not cross a fork
        self._slots.append(SlotProcess(self._store.settings, queues))

    def _announce(self) -> None:
        ready = not self._draining and any(s.report and SLOW in s.queues for s in self._slots)
        last = self._announced_at
        pause = workers.PRESENCE_SECONDS / _RENEWALS_PER_LEASE
        if ready and (last is None or time.monotonic() - last > pause):
            workers.announce(self._store, self._id)
            self._announced_at = time.monotonic()
            if last is None:
                log.info("worker ready")
        elif not ready and last is not None:
            workers.withdraw(self._store, self._id)
            self._announced_at = None

    def _drain(self, *_signal: object) -> None:
        self._draining = True

    def _stop(self, *_signal: object) -> None:
        self._stopping = True


@contextmanager
def _surviving_outage() -> Iterator[None]:
    """Jobs keep running while the database or the disk fails; the next tick tries again."""
    try:
        yield
    except (*FAULTS, OSError, psutil.Error) as error:
        log.warning("supervisor will try again", error=str(error))
        time.sleep(_RESTART_SECONDS)
