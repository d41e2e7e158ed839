"""The cores and memory that this process may use, also under a container's or a job's cgroup."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

_ROOT = Path("/")


def usable_cores(root: Path = _ROOT) -> int:
    """Threads beyond a CPU quota would only be throttled."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min([cores, *_cpu_quotas(root)])


def usable_memory(root: Path = _ROOT) -> int:
    """In bytes."""
    files = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = [limit for group in _cgroups(root, "memory") for limit in _numbers(group, *files)]
    return min([psutil.virtual_memory().total, *limits])


@cache
def _cpu_quotas(root: Path) -> list[int]:
    """In cores."""
    files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    found = (_numbers(group, *files) for group in _cgroups(root, "cpu"))
    return [math.ceil(numbers[0] / numbers[1]) for numbers in found if len(numbers) == 2]


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """This process's cgroups of version 1 and 2, and those above them, whose limits hold too.

    A container may see only its own cgroup, mounted at the top.
    """
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
                for group in (own, *own.parents):
                    yield root / "sys/fs/cgroup" / controllers / group


def _numbers(group: Path, *names: str) -> list[int]:
    """Those in the files that exist. `max` and -1, which mean no limit, are left out."""
    words = []
    for name in names:
        with suppress(OSError):
            words += (group / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]
