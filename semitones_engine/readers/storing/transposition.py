"""Turns entries in any order into the stored, feature-by-feature matrix: an external merge sort.

Runs of entries are sorted in memory and appended to a spill file. Then each range of features is
gathered from every run and appended to the result. All writes are sequential, and memory is that
of a few runs, whatever the size of the matrix.
"""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.overlap import map_ahead
from semitones_engine.readers.source import Entries
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s
from semitones_engine.storage.folder import MatrixFiles

RUN = 1 << 21
"""Entries sorted at a time: few enough to stay near the cache."""
GATHER = 1 << 22
"""Entries merged at a time: enough that each read from a run is a long one."""
READING = 0.8
"""The share of the time that goes to reading and sorting runs."""
ITEM = 4
"""Bytes in a start, a cell or a value of the spill file."""


@dataclass(frozen=True)
class _Run:
    """Where a run's three arrays begin in the spill file."""

    starts: int
    cells: int
    values: int


def write_entries(
    entries: Iterable[Entries],
    files: MatrixFiles,
    *,
    shape: tuple[int, int],
    budget: Budget,
    on_progress: Callable[[float], None],
) -> None:
    """Store a cells x features matrix sorted, with repeats summed and zeros dropped."""
    n_cells, n_features = shape
    with tempfile.TemporaryFile(dir=budget.scratch) as spill:
        runs = []
        counts = np.zeros(n_features, np.int64)
        for run, done in map_ahead(partial(_sort_run, shape), _batches(entries)):
            budget.check_disk(2 * ITEM * run.nnz)
            arrays = (run.indptr, run.indices, run.data)
            runs.append(_Run(*(_append(spill, array) for array in arrays)))
            counts += np.diff(run.indptr)
            on_progress(READING * done)
        spill.flush()
        budget.check_disk(2 * ITEM * int(counts.sum()))

        starts = np.zeros(n_features + 1, np.int64)
        ranges = list(_feature_ranges(counts)) if runs else []
        blocks = map_ahead(partial(_merge, spill.fileno(), runs, n_cells), ranges)
        with files.cells.open("wb") as cells, files.values.open("wb") as values:
            for (first, stop), block in zip(ranges, blocks, strict=True):
                _append(cells, block.indices)
                _append(values, block.data)
                starts[first + 1 : stop + 1] = starts[first] + block.indptr[1:].astype(np.int64)
                on_progress(READING + (1 - READING) * stop / n_features)
        files.starts.write_bytes(starts.data)


def _batches(entries: Iterable[Entries]) -> Iterator[list[Entries]]:
    batch, size = [], 0
    for part in entries:
        if len(part.values):
            batch.append(part)
            size += len(part.values)
        if size >= RUN:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _sort_run(shape: tuple[int, int], batch: list[Entries]) -> tuple[Any, float]:
    cells, features, values, done = zip(*batch, strict=True)
    run = _by_feature(
        np.concatenate(cells), np.concatenate(features), np.concatenate(values), shape
    )
    return run, done[-1]


def _by_feature(cells: Int32s, features: Int32s, values: Float32s, shape: tuple[int, int]) -> Any:
    """A counting sort, which keeps cells in order; only features that were not are sorted."""
    block = sparse.coo_array((values, (cells, features)), shape=shape).tocsc()
    if not block.data.all():
        block.eliminate_zeros()
    block.indptr = block.indptr.astype(np.int32, copy=False)
    block.indices = block.indices.astype(np.int32, copy=False)
    return block


def _feature_ranges(counts: Int64s) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of features with about GATHER entries each."""
    ends = np.cumsum(counts)
    first = 0
    while first < len(counts):
        full = ends[first] - counts[first] + GATHER
        stop = max(first + 1, int(np.searchsorted(ends, full, side="right")))
        yield first, stop
        first = stop


def _merge(spill: int, runs: list[_Run], n_cells: int, span: tuple[int, int]) -> Any:
    first, stop = span
    bounds = np.empty((len(runs), 2), np.int32)
    for run, pair in zip(runs, bounds, strict=True):
        _read_into(pair[:1], spill, run.starts + ITEM * first)
        _read_into(pair[1:], spill, run.starts + ITEM * stop)
    size = int(np.diff(bounds).sum())
    cells, features = np.empty(size, np.int32), np.empty(size, np.int32)
    values = np.empty(size, np.float32)
    starts = np.empty(stop - first + 1, np.int32)
    numbers = np.arange(stop - first, dtype=np.int32)
    filled = 0
    for run, (begin, end) in zip(runs, bounds.tolist(), strict=True):
        if end > begin:
            part = slice(filled, filled + end - begin)
            _read_into(starts, spill, run.starts + ITEM * first)
            _read_into(cells[part], spill, run.cells + ITEM * begin)
            _read_into(values[part], spill, run.values + ITEM * begin)
            features[part] = np.repeat(numbers, np.diff(starts))
            filled = part.stop
    return _by_feature(cells, features, values, (n_cells, stop - first))


def _append(file: IO[bytes], array: NDArray[Any]) -> int:
    offset = file.tell()
    file.write(array.data)
    return offset


def _read_into(array: NDArray[Any], descriptor: int, offset: int) -> None:
    if os.preadv(descriptor, [array.data], offset) != array.nbytes:
        raise OSError("The spill file is shorter than what was written to it.")
