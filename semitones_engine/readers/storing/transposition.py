"""Turns entries in any order into the stored, feature-by-feature matrix: an external merge sort.

Runs of entries are sorted by feature and set aside, band of features by band. Then each band is
gathered from every run into the result, and its room is given back. Memory is that of a few runs,
and disk little more than the result, whatever the size of the matrix.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from semitones_engine.readers.budget import Budget
from semitones_engine.readers.overlap import map_ahead
from semitones_engine.readers.source import Entries
from semitones_engine.readers.storing import sorting
from semitones_engine.runtime.parallel import mapped_array
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s, Scalar, read_only
from semitones_engine.storage.folder import MatrixFiles

RUN = 1 << 20
"""Entries sorted at a time: few enough to stay near the cache."""
HELD_BYTES = 2**29
"""Of runs in memory; later ones go to files."""
BANDS = 8
GATHER = 1 << 21
"""Entries merged at a time: enough that each read from a run is a long one."""
READING = 0.6
"""The share of the time that goes to reading and sorting runs."""
ITEM_BYTES = 4


class _Block(NamedTuple):
    """Entries feature by feature, as in `SparseMatrix` but with cells in any order."""

    indptr: Int32s
    cells: Int32s
    values: Float32s


class _Run(NamedTuple):
    """As `_Block`. Counts of adjacent cells, the usual case, take 16 bits where those take 32."""

    indptr: Int32s
    cells: NDArray[Any]
    values: NDArray[Any]
    first_cell: int
    """To be added to `cells`."""


class _Band:
    """What every run has of the features from `first` to `stop`."""

    def __init__(self, first: int, stop: int, spill: IO[bytes]) -> None:
        self.first, self.stop, self._spill = first, stop, spill
        self._held: list[_Run] = []
        self._spilled: list[tuple[list[tuple[np.dtype[Any], int, int]], int]] = []

    def add(self, run: _Run, *, hold: bool) -> None:
        indptr = run.indptr[self.first : self.stop + 1]
        own = slice(indptr[0], indptr[-1])
        arrays = (indptr - indptr[0], run.cells[own], run.values[own])
        if hold:
            indptr, cells, values = map(_plain, arrays)
            self._held.append(_Run(indptr, cells, values, run.first_cell))
        elif own.stop > own.start:
            self._spilled.append((list(map(self._write, arrays)), run.first_cell))

    def take(self) -> list[_Run]:
        """The runs. Their file goes when they do."""
        runs, self._held = self._held, []
        with self._spill as file:
            file.flush()
            mapped = np.memmap(file, np.uint8, "r") if self._spilled else b""
        for places, first_cell in self._spilled:
            indptr, cells, values = (np.frombuffer(mapped, *place) for place in places)
            runs.append(_Run(indptr, cells, values, first_cell))
        return runs

    def _write(self, array: NDArray[Any]) -> tuple[np.dtype[Any], int, int]:
        offset = self._spill.tell()
        self._spill.write(array.data)
        return array.dtype, len(array), offset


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
    with ExitStack() as stack:
        bands = [
            _Band(first, stop, stack.enter_context(tempfile.TemporaryFile(dir=budget.scratch)))
            for first, stop in pairwise(np.unique(np.linspace(0, n_features, BANDS + 1, dtype=int)))
        ]
        counts, n_bytes = np.zeros(n_features, np.int64), 0
        for run, done in map_ahead(partial(_sorted_run, n_features), _batches(entries)):
            budget.check_disk(2 * ITEM_BYTES * len(run.cells))
            counts += np.diff(run.indptr)
            n_bytes += run.indptr.nbytes + run.cells.nbytes + run.values.nbytes
            for band in bands:
                band.add(run, hold=n_bytes <= HELD_BYTES)
            on_progress(READING * done)

        outputs = [stack.enter_context(path.open("w+b")) for path in (files.cells, files.values)]
        written = 0
        for band in bands:
            own = counts[band.first : band.stop]
            budget.check_disk(2 * ITEM_BYTES * int(own.sum()))
            own[:] = _write_band(band.take(), own, n_cells, outputs, written)
            written += int(own.sum())
            on_progress(READING + (1 - READING) * band.stop / n_features)
        for output in outputs:
            output.truncate(ITEM_BYTES * written)
    files.starts.write_bytes(np.append(0, np.cumsum(counts)).data)


def _write_band(
    runs: list[_Run], counts: Int64s, n_cells: int, outputs: Sequence[IO[bytes]], start: int
) -> Int64s:
    """Merge the runs into the files from the entry `start` on. Gives the counts that are left."""
    if not counts.any():
        return counts
    places, left = np.append(0, np.cumsum(counts)), counts.copy()
    cells = mapped_array(outputs[0], places[-1], np.int32, start=start)
    values = mapped_array(outputs[1], places[-1], np.float32, start=start)

    def merge(span: tuple[int, int]) -> _Block:
        first, stop = span
        own = slice(places[first], places[stop])
        block = _Block(
            (places[first : stop + 1] - own.start).astype(np.int32), cells[own], values[own]
        )
        cursors = block.indptr[:-1].copy()
        for run in runs:
            sorting.append(run.indptr[first : stop + 1], *run[1:], cursors, *block[1:])
        return block if sorting.is_canonical(*block) else _mended(block, n_cells)

    end, spans = 0, list(_feature_ranges(counts))
    for (first, stop), block in zip(spans, map_ahead(merge, spans), strict=True):
        left[first:stop], size = np.diff(block.indptr), len(block.cells)
        if end + size != places[stop]:  # Repeats or zeros have gone, here or before.
            cells[end : end + size], values[end : end + size] = block.cells, block.values
        end += size
    return left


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


def _sorted_run(n_features: int, batch: list[Entries]) -> tuple[_Run, float]:
    """A counting sort, which keeps each feature's cells in the order that they came in."""
    parts = [(_plain(part.cells), _plain(part.features), _plain(part.values)) for part in batch]
    counts = np.zeros(n_features, np.int32)
    for _, features, _ in parts:
        sorting.count_features(features, counts)
    indptr = np.append(0, np.cumsum(counts)).astype(np.int32)
    first_cell = int(parts[0][0][0])
    narrow = all(sorting.is_narrow(cells, values, first_cell) for cells, _, values in parts)
    kinds = (np.uint16, np.uint16) if narrow else (np.int32, np.float32)
    run = _Run(indptr, np.empty(indptr[-1], kinds[0]), np.empty(indptr[-1], kinds[1]), first_cell)
    cursors = indptr[:-1].copy()
    for part in parts:
        sorting.deal(*part, cursors, *run[1:])
    return run, batch[-1].done


def _plain(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """In the one layout that the kernels are compiled for."""
    return read_only(np.ascontiguousarray(array))


def _feature_ranges(counts: Int64s) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of features with about GATHER entries each."""
    ends = np.cumsum(counts)
    first = 0
    while first < len(counts):
        full = ends[first] - counts[first] + GATHER
        stop = max(first + 1, int(np.searchsorted(ends, full, side="right")))
        yield first, stop
        first = stop


def _mended(block: _Block, n_cells: int) -> _Block:
    mended = sparse.csc_array(block[::-1], (n_cells, len(block.indptr) - 1), copy=True)
    mended.sum_duplicates()
    mended.eliminate_zeros()
    if mended.nnz == len(block.cells):
        block.cells[:], block.values[:] = mended.indices, mended.data
    return _Block(mended.indptr, mended.indices, mended.data)
