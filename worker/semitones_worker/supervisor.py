"""The supervisor: forks the slots, renews their leases, and ends a job that must stop.

It runs no job itself, so native code that holds the GIL cannot stall it. It is warm before it
forks, so the slot that replaces a killed one is ready at once.
"""

import gc
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait

import psutil
import structlog

from semitones_engine.spec.errors import LimitError
from semitones_store import jobs, leftovers, workers
from semitones_store.database import FAULTS
from semitones_store.records import new_id
from semitones_store.scheduling import Claimant
from semitones_store.store import Store
from semitones_worker.memory import MemoryBudget
from semitones_worker.slot_process import SlotProcess

_TICK_SECONDS = 0.1
_RESTART_SECONDS = 1.0
_RENEWALS_PER_LEASE = 4
_PROGRESS_SHARE = 0.05
"""Of the time, at most, goes into recording a job's progress. SQLite rewrites its whole row."""

log = structlog.get_logger()


class Supervisor:
    def __init__(self, store: Store, worker_id: str) -> None:
        self._store = store
        self._id = worker_id
        self._renewal_seconds = store.settings.lease_seconds / _RENEWALS_PER_LEASE
        self._memory = MemoryBudget.of(store.settings)
        self._slots: list[SlotProcess] = []
        self._announced_at: float | None = None
        self._draining = self._stopping = False

    def run(self) -> None:
        signal.signal(signal.SIGTERM, self._drain)
        signal.signal(signal.SIGINT, self._stop)
        gc.freeze()  # so that a slot's collections neither visit nor copy what it inherits
        # A worker's id may be that of one which died, and whose jobs still pass for running.
        this_run = new_id("run")
        try:
            for quick_only in [False] * self._store.settings.worker_slots + [True]:
                self._fork(Claimant(this_run, self._memory.total, quick_only))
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
            self._keep_to_budget()
            self._announce()

    def _watch(self, slot: SlotProcess) -> None:
        slot.listen()
        if self._draining:
            slot.process.terminate()
        if not (attempt := slot.working_on):
            return
        slot.used_bytes = self._memory.used_by(slot.process.pid)
        slot.peak_bytes = max(slot.peak_bytes, slot.used_bytes)
        if error := self._limit_passed(slot):
            slot.kill()
            jobs.fail(self._store, attempt, error)
            log.warning("job stopped", job=attempt.id, code=error.code)
        elif not jobs.is_current(self._store, attempt):
            slot.listen()
            # Unless the slot has just ended the job itself, and may be on to the next.
            if slot.working_on == attempt:
                slot.kill()
        else:
            assert slot.state
            moved = (slot.state.stage, slot.state.fraction) != slot.recorded
            due = time.monotonic() - slot.renewed_at > self._renewal_seconds
            if due or (moved and time.monotonic() > slot.quiet_until):
                self._renew(slot)

    def _renew(self, slot: SlotProcess) -> None:
        state, began = slot.state, time.monotonic()
        assert state
        assert state.attempt
        jobs.renew(
            self._store,
            state.attempt,
            stage=state.stage,
            fraction=state.fraction,
            memory_bytes=max(state.memory_bytes, slot.peak_bytes),
        )
        slot.recorded, slot.renewed_at = (state.stage, state.fraction), time.monotonic()
        slot.quiet_until = began + (slot.renewed_at - began) / _PROGRESS_SHARE

    def _limit_passed(self, slot: SlotProcess) -> LimitError | None:
        seconds = self._store.settings.job_seconds
        if time.monotonic() - slot.claimed_at > seconds:
            return LimitError(
                "deadline_exceeded",
                f"The job ran for longer than the limit of {seconds:g} s (SEMITONES_JOB_SECONDS). "
                "Ask for fewer references or a subset of the cells.",
            )
        return self._memory.exceeded() if slot.used_bytes > self._memory.per_job else None

    def _keep_to_budget(self) -> None:
        """If estimates were too low, the newest job waits again, with what it was seen to need."""
        busy = [slot for slot in self._slots if slot.working_on and slot.process.is_alive()]
        if len(busy) < 2 or sum(slot.used_bytes for slot in busy) <= self._memory.total:
            return
        for slot in busy:
            self._renew(slot)
        newest = max(busy, key=lambda slot: slot.claimed_at)
        log.warning("out of memory; a job waits for the others to end")
        newest.kill()
        self._give_back(newest, lost=False)

    def _replace(self, slot: SlotProcess) -> None:
        slot.listen()
        self._give_back(slot, lost=True)
        if slot.state is None and time.monotonic() - slot.forked_at < _RESTART_SECONDS:
            return  # it could not even start, and another would fail as fast
        self._slots.remove(slot)
        slot.pipe.close()
        if not self._draining:
            self._fork(slot.claimant)

    def _give_back(self, slot: SlotProcess, *, lost: bool) -> None:
        if slot.state and (attempt := slot.state.attempt):
            jobs.release(self._store, attempt, lost=lost)
            leftovers.tidy(self._store, attempt.dataset_id, attempt.id)

    def _fork(self, claimant: Claimant) -> None:
        self._store.database.disconnect()  # a connection must not cross a fork
        self._slots.append(SlotProcess(self._store.settings, claimant, self._memory))

    def _announce(self) -> None:
        """While its slots are being replaced, a worker's last announcement holds."""
        last = self._announced_at
        if self._draining:
            if last is not None:
                workers.withdraw(self._store, self._id)
                self._announced_at = None
            return
        listening = any(slot.state and not slot.claimant.quick_only for slot in self._slots)
        pause = workers.PRESENCE_SECONDS / _RENEWALS_PER_LEASE
        if listening and (last is None or time.monotonic() - last > pause):
            workers.announce(self._store, self._id)
            self._announced_at = time.monotonic()
            if last is None:
                log.info("worker ready")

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
