"""A running service, and how times and memory are taken."""

import itertools
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil

from tests.client import Api, expect
from tests.stacks import SEMITONES, Stack, environment

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
LONG_WAIT = {"Prefer": "wait=3600"}

fresh_seeds = itertools.count(1)
"""A job with a new seed shares no cached stage with an earlier one."""


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def warm_median(work: Callable[[], object], repeats: int = 5) -> float:
    work()
    return median(seconds(work) for _ in range(repeats))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="semitones-bench-") as folder:
        yield Path(folder)


@contextmanager
def service() -> Iterator[Stack]:
    """`semitones serve` on an empty data folder, ready for jobs."""
    with scratch() as folder:
        stack = Stack(folder)
        stack.api.timeout = 3600
        try:
            yield stack.start()
        finally:
            stack.close()


def upload(api: Api, path: Path) -> str:
    """The id of the ready dataset. The file is streamed, as curl would."""
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(2**20), b"")
        dataset = expect(api.post("/v1/datasets", content=chunks, headers=LONG_WAIT), 201)
    assert dataset["status"] == "ready", dataset["error"]
    return dataset["id"]


def markers(api: Api, dataset: str, **request: object) -> dict:
    """Run a `testing` job from nothing, fetch its top markers and return the job."""
    body = {"kind": "testing", "dataset": dataset, "seed": next(fresh_seeds), **request}
    job = expect(api.post("/v1/jobs", json=body, headers=LONG_WAIT), 201)
    assert job["status"] == "succeeded", job["error"]
    assert api.rows(job, "markers", top=10)
    return job


def run_command(request: dict, *files: Path) -> None:
    """With no server: starting, reading, the job, its tables and its report."""
    settings = [f"--set={name}={json.dumps(value)}" for name, value in request.items()]
    with scratch() as out:
        command = [*SEMITONES, "run", *files, *settings, "-o", out]
        subprocess.run(command, env=environment(), capture_output=True, check=True)


@contextmanager
def peak_memory(pid: int, *, private: bool) -> Iterator[list[int]]:
    """Holds the peak resident bytes of any process under `pid`; `private` leaves out files."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        parent = psutil.Process(pid)
        processes = [parent, *parent.children(recursive=True)]
        while not done.wait(0.02):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    memory = process.memory_info()
                    peak[0] = max(peak[0], memory.rss - (memory.shared if private else 0))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
