"""Products of a sparse matrix with dense ones. The sparse one is never centred or made dense."""

from collections.abc import Callable

import numpy as np

from semitones_engine.runtime.parallel import kernel, large_array, run_blocks
from semitones_engine.spec.arrays import Float32s, Floats, Int32s, Int64s
from semitones_engine.stages.matrix.lanes import LANES, MAX_WIDTH, gather_rows, scatter_row
from semitones_engine.storage.dataset import SparseMatrix

_TILE_BYTES = 2**19
"""So much of the dense matrix stays in a core's cache while a block of features visits it."""
_ENTRIES_PER_VISIT = 32
_ENTRIES_PER_BLOCK = 50_000


def feature_sums(
    entries: SparseMatrix,
    dense: Floats,
    *,
    features: Int64s | None = None,
    centred: bool = False,
    pattern: bool = False,
) -> Float32s:
    """X'D, features x columns, for X of cells x `features` and D of cells x columns.

    `centred` takes each column's mean from D first; `pattern` takes each stored value as 1.
    """
    chosen = np.arange(entries.n_features) if features is None else features
    return _by_panel(
        dense, lambda panel: _gathered(entries, chosen, _padded(panel, centred), pattern)
    )


def cell_sums(entries: SparseMatrix, dense: Floats, *, features: Int64s | None = None) -> Float32s:
    """XD, cells x columns, for X of cells x `features` and D of features x columns."""
    chosen = np.arange(entries.n_features) if features is None else features
    return _by_panel(dense, lambda panel: _scattered(entries, chosen, _padded(panel)))


def mean_of_rows(dense: Floats, rows: Int32s) -> Float32s:
    """`dense[rows].mean(axis=1)` without the array in between."""
    table = np.ascontiguousarray(dense, np.float32)
    means = large_array(len(rows) * table.shape[1], np.float32).reshape(len(rows), -1)

    def fill(first: int, last: int) -> None:
        _mean_of_rows(table, np.ascontiguousarray(rows[first:last]), means[first:last])

    run_blocks(fill, len(rows), block=4096)
    return means


def powers(matrix: SparseMatrix, dense: Float32s, times: Int64s) -> Float32s:
    """Each column of `dense`, multiplied so many `times` by the square `matrix`'s transpose.

    A thread takes a few columns all the way, so that they stay in its cache.
    """
    result, order = np.empty_like(dense), np.argsort(-times, kind="stable")

    def multiply(first: int, last: int) -> None:
        own, taken = order[first:last], 0
        current, spare = (aligned_zeros(len(dense), len(own)) for _ in range(2))
        current[:, : len(own)] = dense[:, own]
        for stop in np.unique(times[own]):
            for _ in range(stop - taken):
                _multiply(matrix.indptr, matrix.indices, matrix.values, current, spare)
                current, spare = spare, current
            done, taken = np.flatnonzero(times[own] == stop), stop
            result[:, own[done]] = current[:, done]

    run_blocks(multiply, len(order), block=LANES)
    return result


def _by_panel(dense: Floats, product: Callable[[Floats], Float32s]) -> Float32s:
    """The `product` of as many columns at a time as the registers hold, without its padding."""
    panels = [dense[:, i : i + MAX_WIDTH] for i in range(0, dense.shape[1], MAX_WIDTH)]
    sums = [product(panel)[:, : panel.shape[1]] for panel in panels]
    return np.hstack(sums) if len(sums) > 1 else np.ascontiguousarray(sums[0], np.float32)


def aligned_zeros(n_rows: int, n_columns: int) -> Float32s:
    zeros = _aligned(n_rows, n_columns)
    zeros[:] = 0
    return zeros


def _aligned(n_rows: int, n_columns: int) -> Float32s:
    """Wide enough for `n_columns`, with rows that are whole cache lines."""
    width = -(-n_columns // LANES) * LANES
    buffer = large_array(n_rows * width + LANES, np.float32)
    offset = -buffer.ctypes.data // buffer.itemsize % LANES
    return buffer[offset : offset + n_rows * width].reshape(n_rows, width)


def _padded(dense: Floats, centred: bool = False) -> Float32s:
    """`dense` as aligned rows; copied only if it is not so already."""
    aligned = dense.ctypes.data % 64 == dense.shape[1] % LANES == 0 and dense.flags.c_contiguous
    if aligned and dense.dtype == np.float32 and dense.flags.writeable and not centred:
        return np.asarray(dense, np.float32)
    padded, width = _aligned(*dense.shape), dense.shape[1]
    means = np.zeros(width, np.float32)
    if centred:
        sums = run_blocks(
            lambda a, b: dense[a:b].sum(axis=0, dtype=np.float64), len(dense), block=8192
        )
        means[:] = np.sum(sums, axis=0) / len(dense)

    def copy(first: int, last: int) -> None:
        np.subtract(dense[first:last], means, out=padded[first:last, :width], casting="same_kind")
        padded[first:last, width:] = 0

    run_blocks(copy, len(dense), block=8192)
    return padded


def _scattered(entries: SparseMatrix, features: Int64s, rows: Float32s) -> Float32s:
    out = aligned_zeros(entries.n_cells, rows.shape[1])

    def scatter(first: int, last: int) -> None:
        _scatter(entries.indptr, entries.indices, entries.values, features, rows, first, last, out)

    run_blocks(scatter, entries.n_cells, block=_TILE_BYTES // out[0].nbytes)
    return out


def _gathered(entries: SparseMatrix, features: Int64s, rows: Float32s, pattern: bool) -> Float32s:
    # Each feature visits each tile, so a very sparse matrix gets tiles that are worth the visit.
    cells_per_entry = len(rows) * entries.n_features // max(len(entries.values), 1)
    tile = max(_TILE_BYTES // rows[0].nbytes, _ENTRIES_PER_VISIT * cells_per_entry)
    tile = min(tile, len(rows))
    out = aligned_zeros(len(features), rows.shape[1])

    def gather(first: int, last: int) -> None:
        _gather(
            entries.indptr, entries.indices, entries.values, features[first:last], rows, tile,
            pattern, out[first:last],
        )  # fmt: skip

    block = max(512, _ENTRIES_PER_BLOCK * entries.n_features // max(len(entries.values), 1))
    run_blocks(gather, len(features), block=block)
    return out


@kernel
def _mean_of_rows(table: Float32s, rows: Int32s, means: Float32s) -> None:
    share = np.float32(1 / rows.shape[1])
    for i in range(len(rows)):
        mean = means[i]
        mean[:] = 0
        for row in rows[i]:
            for column in range(len(mean)):
                mean[column] += share * table[np.uint32(row), column]


@kernel
def _multiply(
    indptr: Int64s, indices: Int32s, values: Float32s, rows: Float32s, out: Float32s
) -> None:
    out[:] = 0
    for i in range(len(out)):
        own = slice(indptr[i], indptr[i + 1])
        gather_rows(indices[own], values[own], rows, out[i], len(rows))


@kernel
def _gather(
    indptr: Int64s,
    indices: Int32s,
    values: Float32s,
    features: Int64s,
    rows: Float32s,
    tile: int,
    pattern: bool,
    sums: Float32s,
) -> None:
    ones = np.ones(tile * pattern, np.float32)
    cursors = indptr[features]
    for tile_end in range(tile, len(rows) + tile, tile):
        for i, feature in enumerate(features):
            rest = slice(cursors[i], indptr[feature + 1])
            if pattern:
                cursors[i] += gather_rows(indices[rest], ones, rows, sums[i], tile_end)
            else:
                cursors[i] += gather_rows(indices[rest], values[rest], rows, sums[i], tile_end)


@kernel
def _scatter(
    indptr: Int64s,
    indices: Int32s,
    values: Float32s,
    features: Int64s,
    rows: Float32s,
    first: int,
    last: int,
    out: Float32s,
) -> None:
    for i, feature in enumerate(features):
        begin, end = indptr[feature], indptr[feature + 1]
        begin += np.searchsorted(indices[begin:end], first)
        scatter_row(indices[begin:end], values[begin:end], out, rows[i], last)
