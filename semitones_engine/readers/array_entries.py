"""Streams the entries of dense and compressed arrays, whether they are NumPy's or HDF5's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semitones_engine.readers.source import Entries
from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.spec.errors import DataError

STEP = 1 << 20
"""Values read at a time."""


def dense_entries(array: Any) -> Iterator[Entries]:
    """Entries of a cells x features array, in tiles of whole chunks: none is inflated twice."""
    n_cells, n_features = array.shape
    chunk_height, chunk_width = getattr(array, "chunks", None) or (1, n_features)
    width = min(n_features, _whole_chunks(STEP // chunk_height, chunk_width))
    height = _whole_chunks(STEP // width, chunk_height)
    for top in range(0, n_cells, height):
        for left in range(0, n_features, width):
            tile = np.asarray(array[top : top + height, left : left + width])
            done = (top * n_features + len(tile) * (left + tile.shape[1])) / (n_cells * n_features)
            flat = tile.reshape(-1)
            for start in range(0, len(flat), STEP):
                places = start + np.flatnonzero(flat[start : start + STEP] != 0)
                rows, columns = np.divmod(places, tile.shape[1])
                cells, features = (rows + top).astype(np.int32), (columns + left).astype(np.int32)
                yield Entries(cells, features, _as_values(flat[places]), done)


def compressed_entries(
    name: str, indptr: Any, indices: Any, data: Any, *, shape: tuple[int, int], by_cell: bool
) -> Iterator[Entries]:
    """Entries of a cells x features matrix in CSR (`by_cell`) or CSC form, checked in full."""
    n_major, n_minor = shape if by_cell else shape[::-1]
    starts = _checked_starts(name, indptr, indices, data, n_major)
    total = int(starts[-1])
    parts = zip(_slices(indices, total), _slices(data, total), strict=True)
    for number, (minor, values) in enumerate(parts):
        start, stop = number * STEP, number * STEP + len(minor)
        if not (minor.min() >= 0 and minor.max() < n_minor):
            place = int(np.argmin((minor >= 0) & (minor < n_minor)))
            raise _damaged(
                name,
                f"entry {start + place:,} has index {minor[place]}, but there are "
                f"{n_minor:,} {'features' if by_cell else 'cells'}",
            )
        first, last = np.searchsorted(starts, [start, stop - 1], side="right") - 1
        lengths = np.diff(starts[first : last + 2].clip(start, stop))
        major = np.repeat(np.arange(first, last + 1, dtype=np.int32), lengths)
        minor = minor.astype(np.int32, copy=False)
        cells, features = (major, minor) if by_cell else (minor, major)
        yield Entries(cells, features, _as_values(values), stop / total)


def _checked_starts(name: str, indptr: Any, indices: Any, data: Any, n_major: int) -> Int64s:
    if any(array.ndim != 1 or array.dtype.kind not in "biuf" for array in (indptr, indices, data)):
        raise _damaged(name, "its arrays are not lists of real numbers")
    if indptr.shape[0] != n_major + 1:
        raise _damaged(
            name, f"`indptr` has {indptr.shape[0]:,} items and should have {n_major + 1:,}"
        )
    starts = np.asarray(indptr[:])
    if starts[0] != 0 or not (starts[1:] >= starts[:-1]).all():
        raise _damaged(name, "`indptr` does not rise from 0")
    if not starts[-1] == indices.shape[0] == data.shape[0]:
        raise _damaged(
            name,
            f"`indptr` ends at {starts[-1]}, with {indices.shape[0]:,} indices and "
            f"{data.shape[0]:,} values",
        )
    return starts.astype(np.int64)


def _slices(array: Any, total: int) -> Iterator[NDArray[Any]]:
    """Slices of STEP items. Chunks longer than that are read whole, so each is inflated once."""
    (chunk,) = getattr(array, "chunks", None) or (1,)
    span = STEP * -(-chunk // STEP)
    for start in range(0, total, span):
        part = array[start : start + span]
        for offset in range(0, len(part), STEP):
            yield part[offset : offset + STEP]


def _whole_chunks(wanted: int, chunk: int) -> int:
    return max(1, wanted // chunk) * chunk


def _as_values(values: NDArray[Any]) -> Float32s:
    # A value beyond single precision becomes infinite, which the summary reports.
    with np.errstate(over="ignore", invalid="ignore"):
        return values.astype(np.float32, copy=False)


def _damaged(name: str, cause: str) -> DataError:
    return DataError(
        "damaged_matrix", f"The sparse matrix {name!r} is damaged: {cause}. Write the file again."
    )
