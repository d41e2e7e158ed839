"""A slot as its supervisor sees it."""

import multiprocessing
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from semitones_store.jobs import Attempt
from semitones_store.scheduling import Claimant
from semitones_store.settings import Settings
from semitones_worker.memory import MemoryBudget
from semitones_worker.slot import Slot, SlotState


class SlotProcess:
    def __init__(self, settings: Settings, claimant: Claimant, memory: MemoryBudget) -> None:
        self.claimant = claimant
        self.pipe, writer = multiprocessing.Pipe(duplex=False)
        self.process = multiprocessing.get_context("fork").Process(
            target=_serve, args=(settings, claimant, memory, writer)
        )
        self.process.start()
        writer.close()
        self.state: SlotState | None = None
        self.forked_at = time.monotonic()
        self._begin()

    @property
    def working_on(self) -> Attempt | None:
        return self.state.attempt if self.state and not self.state.recording else None

    def listen(self) -> None:
        with suppress(EOFError, OSError):
            while self.pipe.poll():
                earlier, self.state = self.state, self.pipe.recv()
                if not (earlier and earlier.attempt):
                    self._begin()

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self.listen()

    def _begin(self) -> None:
        self.claimed_at = self.renewed_at = self.quiet_until = time.monotonic()
        self.recorded: tuple[str | None, float] = (None, 0.0)
        self.used_bytes = self.peak_bytes = 0


def _serve(
    settings: Settings, claimant: Claimant, memory: MemoryBudget, supervisor: Connection
) -> None:
    Slot(settings, claimant, memory, supervisor).serve()
