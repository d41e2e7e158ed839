"""How the engine uses the machine: serial compiled kernels over fixed blocks on a thread pool.

Block bounds never depend on the number of threads, so neither does any result. Numba's own
threading is not used: it aborts a forked process, and its sums vary with the thread count.
"""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from semitones_engine.runtime.compile_cache import use_temporary_cache
from semitones_engine.runtime.machine import usable_cores
from semitones_engine.runtime.progress import pass_reporter
from semitones_engine.spec.arrays import Scalar

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

ROWS_PER_BLOCK = 4096
_SPILL_BYTES = 2**29


def kernel(function: Function) -> Function:
    """Compile a loop. It may reorder sums to use SIMD, but NaN and infinity keep their meaning."""
    compile_ = numba.njit(  # noqa: TID251
        nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
    )
    try:
        return cast("Function", compile_(function))
    except RuntimeError:  # numba found no folder that it can write to
        use_temporary_cache()
        return cast("Function", compile_(function))


@dataclass(frozen=True)
class _Runtime:
    threads: int | None = None
    scratch: Path | None = None
    depth: int = 0
    """Of blocks within blocks."""


_runtime: ContextVar[_Runtime | None] = ContextVar("runtime", default=None)


@contextmanager
def runtime(*, threads: int | None = None, scratch: Path | None = None) -> Iterator[None]:
    """Inside, `run_blocks` uses `threads`.

    `large_array` spills to the folder `scratch`, by default the system's temporary one.
    An argument left out keeps the enclosing value; threads default to the usable cores.
    """
    outer = _runtime.get() or _Runtime()
    token = _runtime.set(_Runtime(threads or outer.threads, scratch or outer.scratch, outer.depth))
    try:
        # BLAS splits sums by its thread count, so it gets one thread and blocks do the rest.
        with _native_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _runtime.reset(token)


def run_blocks(work: Callable[[int, int], Result], n: int, *, block: int) -> list[Result]:
    """Call `work(start, stop)` for each block of `range(n)` in parallel; results are in order.

    Blocks within a block run on its own thread, unless the outer ones leave threads idle.
    """
    current = _runtime.get() or _Runtime()
    starts = range(0, n, block)
    stops = [min(start + block, n) for start in starts]
    threads = current.threads or usable_cores()
    inner = _Runtime(threads if len(starts) < threads else 1, current.scratch, current.depth + 1)

    def on_pool(start: int, stop: int) -> Result:
        _runtime.set(inner)
        return work(start, stop)

    if threads > 1 and len(starts) > 1:
        done = _pool(threads, os.getpid(), current.depth).map(on_pool, starts, stops)
    else:
        done = map(work, starts, stops)
    results, report = [], pass_reporter()
    for result in done:
        results.append(result)
        report(len(results) / len(starts))
    return results


def run_each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each of a few large items, in parallel."""
    return run_blocks(lambda i, _: work(items[i]), len(items), block=1)


def by_rows(work: Callable[[NDArray[Any]], NDArray[Scalar]], rows: NDArray[Any]) -> NDArray[Scalar]:
    """`work(rows)`, for work that takes each row alone: in parallel, and within the cache."""
    example = work(rows[:1])
    result = np.empty((len(rows), *example.shape[1:]), example.dtype)

    def fill(first: int, last: int) -> None:
        result[first:last] = work(rows[first:last])

    run_blocks(fill, len(rows), block=ROWS_PER_BLOCK)
    return result


def large_array(n: int, dtype: type[Scalar]) -> NDArray[Scalar]:
    """An unset array that grows with the data. A big one is backed by a nameless file."""
    n_bytes = n * np.dtype(dtype).itemsize
    if n_bytes < _SPILL_BYTES:
        return np.empty(n, dtype)
    with tempfile.TemporaryFile(dir=(_runtime.get() or _Runtime()).scratch) as file:
        return mapped_array(file, n, dtype)


def mapped_array(
    file: IO[bytes], n: int, dtype: type[Scalar], *, start: int = 0
) -> NDArray[Scalar]:
    """Room for `n` items in an open file, from the item `start` on."""
    size = np.dtype(dtype).itemsize
    if hasattr(os, "posix_fallocate"):
        # A full disk is an OSError here, but a SIGBUS when a mapped page is first written.
        os.posix_fallocate(file.fileno(), start * size, n * size)
    return np.asarray(np.memmap(file, dtype, "r+", offset=start * size, shape=n))


@cache
def _pool(threads: int, process: int, depth: int) -> ThreadPoolExecutor:
    """Per process, as threads do not survive a fork; per depth, as a block waits for its own."""
    return ThreadPoolExecutor(threads, f"semitones-{process}-{depth}")


@cache
def _native_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, found only once loaded)

    return ThreadpoolController()
