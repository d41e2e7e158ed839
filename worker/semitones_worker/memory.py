"""A worker's one budget of memory, and how much of it a process uses."""

from dataclasses import dataclass
from typing import Self

import psutil
from pydantic import ByteSize

from semitones_engine.runtime.machine import usable_memory
from semitones_engine.spec.errors import LimitError
from semitones_store.settings import Settings

_SHARE = 0.8


@dataclass(frozen=True)
class MemoryBudget:
    total: int
    per_job: int
    at_rest: int
    """What a slot shares with its supervisor from the start."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        default = max(int(usable_memory() * _SHARE), settings.job_memory or 0)
        total = settings.worker_memory or default
        return cls(total, min(settings.job_memory or total, total), _private_bytes(None))

    def used_by(self, pid: int | None) -> int:
        return max(_private_bytes(pid) - self.at_rest, 0)

    def exceeded(self) -> LimitError:
        size = ByteSize(self.per_job).human_readable(decimal=True)
        settings = "SEMITONES_JOB_MEMORY, SEMITONES_WORKER_MEMORY"
        return out_of_memory(f"the limit of {size} ({settings})")


def out_of_memory(limit: str) -> LimitError:
    return LimitError(
        "memory_limit",
        f"The job needed more memory than {limit}. Ask for fewer references or a subset of the "
        "cells, or use a larger machine.",
    )


def _private_bytes(pid: int | None) -> int:
    """Mapped files are left out: the system can drop their pages."""
    memory = psutil.Process(pid).memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))
