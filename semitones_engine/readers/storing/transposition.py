"""Turns entries in any order into the stored, feature-by-feature matrix: an external merge sort.

Runs of entries are sorted by feature, and beyond the first few appended to a spill file. Then each
range of features is gathered from every run and appended to the result. All writes are sequential,
and memory is that of a few runs, whatever the size of the matrix.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, NamedTuple

import numpy as np
from scipy import sparse

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.overlap import map_ahead
from semitones_engine.readers.source import Entries
from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s, read_only
from semitones_engine.storage.folder import MatrixFiles

RUN = 1 << 20
"""Entries sorted at a time: few enough to stay near the cache."""
HELD = 16
"""Runs that are not spilled."""
GATHER = 1 << 21
"""Entries merged at a time: enough that each read from a run is a long one."""
READING = 0.7
"""The share of the time that goes to reading and sorting runs."""
ENTRY_BYTES = 8


class _Block(NamedTuple):
    """Entries feature by feature, as in `SparseMatrix` but with cells in any order."""

    indptr: Int32s
    cells: Int32s
    values: Float32s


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
        runs, spilled, counts = [], [], np.zeros(n_features, np.int64)
        for run, done in map_ahead(partial(_sorted_run, n_features), _batches(entries)):
            counts += np.diff(run.indptr)
            if len(runs) < HELD:
                runs.append(_Block(*map(read_only, run)))
            else:
                budget.check_disk(ENTRY_BYTES * len(run.cells))
                spill.writelines(array.data for array in run)
                spilled.append(len(run.cells))
            on_progress(READING * done)
        runs += _mapped(spill, spilled, n_features)
        budget.check_disk(ENTRY_BYTES * int(counts.sum()))

        indptr = np.zeros(n_features + 1, np.int64)
        ranges = list(_feature_ranges(counts)) if runs else []
        blocks = map_ahead(partial(_merged, runs, counts, n_cells), ranges)
        with files.cells.open("wb") as cells, files.values.open("wb") as values:
            for (first, stop), block in zip(ranges, blocks, strict=True):
                cells.write(block.cells.data)
                values.write(block.values.data)
                indptr[first + 1 : stop + 1] = indptr[first] + block.indptr[1:].astype(np.int64)
                on_progress(READING + (1 - READING) * stop / n_features)
        files.starts.write_bytes(indptr.data)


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


def _sorted_run(n_features: int, batch: list[Entries]) -> tuple[_Block, float]:
    """A counting sort, which keeps each feature's cells in the order that they came in."""
    parts = [[read_only(np.ascontiguousarray(array)) for array in part[:3]] for part in batch]
    counts = np.zeros(n_features, np.int32)
    for _, features, _ in parts:
        _count(features, counts)
    run = _room_for(counts)
    cursors = run.indptr[:-1].copy()
    for cells, features, values in parts:
        _deal(cells, features, values, cursors, run.cells, run.values)
    return run, batch[-1].done


def _room_for(counts: Int32s | Int64s) -> _Block:
    indptr = np.append(0, np.cumsum(counts)).astype(np.int32)
    return _Block(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32))


def _mapped(spill: IO[bytes], sizes: list[int], n_features: int) -> Iterator[_Block]:
    spill.flush()
    words = np.asarray(np.memmap(spill, np.int32, "r")) if sizes else np.empty(0, np.int32)
    for size in sizes:
        indptr, cells, values, words = np.split(words, np.cumsum([n_features + 1, size, size]))
        yield _Block(indptr, cells, values.view(np.float32))


def _feature_ranges(counts: Int64s) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of features with about GATHER entries each."""
    ends = np.cumsum(counts)
    first = 0
    while first < len(counts):
        full = ends[first] - counts[first] + GATHER
        stop = max(first + 1, int(np.searchsorted(ends, full, side="right")))
        yield first, stop
        first = stop


def _merged(runs: list[_Block], counts: Int64s, n_cells: int, span: tuple[int, int]) -> _Block:
    first, stop = span
    block = _room_for(counts[first:stop])
    cursors = block.indptr[:-1].copy()
    for run in runs:
        _append(run.indptr[first : stop + 1], run.cells, run.values, cursors, *block[1:])
    if _is_canonical(*block):
        return block
    mended = sparse.csc_array(block[::-1], (n_cells, stop - first))
    mended.sum_duplicates()
    mended.eliminate_zeros()
    return _Block(mended.indptr, mended.indices.astype(np.int32, copy=False), mended.data)


@kernel
def _count(features: Int32s, counts: Int32s) -> None:
    for feature in features:
        counts[np.uint32(feature)] += 1


@kernel
def _deal(
    cells: Int32s,
    features: Int32s,
    values: Float32s,
    cursors: Int32s,
    out_cells: Int32s,
    out_values: Float32s,
) -> None:
    for k in range(len(cells)):
        feature = np.uint32(features[k])
        place = np.uint32(cursors[feature])
        out_cells[place], out_values[place] = cells[k], values[k]
        cursors[feature] += 1


@kernel
def _append(
    indptr: Int32s,
    cells: Int32s,
    values: Float32s,
    cursors: Int32s,
    out_cells: Int32s,
    out_values: Float32s,
) -> None:
    for feature in range(len(cursors)):
        source, target = np.uint64(indptr[feature]), np.uint64(cursors[feature])
        n = np.uint64(indptr[feature + 1] - indptr[feature])
        for k in range(n):
            out_cells[target + k] = cells[source + k]
            out_values[target + k] = values[source + k]
        cursors[feature] += n


@kernel
def _is_canonical(indptr: Int32s, cells: Int32s, values: Float32s) -> bool:
    """Whether each feature's cells ascend strictly, and no value is zero."""
    faults = 0
    for feature in range(len(indptr) - 1):
        own = cells[indptr[feature] : indptr[feature + 1]]
        for k in range(1, len(own)):
            faults += own[np.uint64(k)] <= own[np.uint64(k - 1)]
    for k in range(len(values)):
        faults += values[k] == 0
    return faults == 0
