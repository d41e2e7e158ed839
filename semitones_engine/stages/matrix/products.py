"""Products of a sparse matrix with dense ones. The sparse one is never centred or made dense."""

from collections.abc import Callable

import numpy as np

from semitones_engine.runtime.parallel import kernel, run_blocks
from semitones_engine.spec.arrays import Float32s, Floats, Int32s, Int64s
from semitones_engine.stages.matrix.dense import aligned, aligned_zeros
from semitones_engine.stages.matrix.lanes import (
    LANES,
    MAX_WIDTH,
    gather_rows,
    gather_twice,
    scatter_row,
)
from semitones_engine.storage.dataset import SparseMatrix

_TILE_BYTES = 2**19
"""So much of the dense matrix stays in a core's cache while a block of features visits it."""
_ENTRIES_PER_VISIT = 32
_ENTRIES_PER_BLOCK = 50_000
WALKED_TOGETHER = 3 * LANES


def feature_sums(
    entries: SparseMatrix, dense: Floats, *, features: Int64s | None = None, centred: bool = False
) -> Float32s:
    """X'D, features x columns, for X of cells x `features` and D of cells x columns.

    `centred` takes each column's mean from D first.
    """
    chosen = np.arange(entries.n_features) if features is None else features
    return _by_panel(dense, lambda panel: _gathered(entries, chosen, aligned(panel, centred), 1)[0])


def sums_with_pattern(
    entries: SparseMatrix, dense: Floats, *, features: Int64s, centred: bool = False
) -> Float32s:
    """`feature_sums`, and from the same pass those for X with each stored value taken as 1."""
    return _by_panel(dense, lambda panel: _gathered(entries, features, aligned(panel, centred), 2))


def cell_sums(entries: SparseMatrix, dense: Floats, *, features: Int64s | None = None) -> Float32s:
    """XD, cells x columns, for X of cells x `features` and D of features x columns."""
    chosen = np.arange(entries.n_features) if features is None else features
    return _by_panel(dense, lambda panel: _scattered(entries, chosen, aligned(panel)))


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

    # Wide blocks are quicker by the column, but all of a block goes as far as its farthest.
    run_blocks(multiply, len(order), block=LANES if np.ptp(times) else WALKED_TOGETHER)
    return result


def _by_panel(dense: Floats, product: Callable[[Floats], Float32s]) -> Float32s:
    """The `product` of as many columns at a time as the registers hold, without its padding."""
    panels = [dense[:, i : i + MAX_WIDTH] for i in range(0, dense.shape[1], MAX_WIDTH)]
    sums = [product(panel)[..., : panel.shape[1]] for panel in panels]
    return np.concatenate(sums, axis=-1) if len(sums) > 1 else sums[0]


def _scattered(entries: SparseMatrix, features: Int64s, rows: Float32s) -> Float32s:
    out = aligned_zeros(entries.n_cells, rows.shape[1])

    def scatter(first: int, last: int) -> None:
        _scatter(entries.indptr, entries.indices, entries.values, features, rows, first, last, out)

    run_blocks(scatter, entries.n_cells, block=_TILE_BYTES // out[0].nbytes)
    return out


def _gathered(entries: SparseMatrix, features: Int64s, rows: Float32s, n_sums: int) -> Float32s:
    # Each feature visits each tile, so a very sparse matrix gets tiles that are worth the visit.
    cells_per_entry = len(rows) * entries.n_features // max(len(entries.values), 1)
    tile = max(_TILE_BYTES // rows[0].nbytes, _ENTRIES_PER_VISIT * cells_per_entry)
    tile = min(tile, len(rows))
    out = aligned_zeros(len(features), n_sums * rows.shape[1])

    def gather(first: int, last: int) -> None:
        _gather(
            entries.indptr, entries.indices, entries.values, features[first:last], rows, tile,
            out[first:last],
        )  # fmt: skip

    block = max(512, _ENTRIES_PER_BLOCK * entries.n_features // max(len(entries.values), 1))
    run_blocks(gather, len(features), block=block)
    return out.reshape(len(features), n_sums, rows.shape[1]).transpose(1, 0, 2)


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
    sums: Float32s,
) -> None:
    cursors = indptr[features]
    for tile_end in range(tile, len(rows) + tile, tile):
        for i, feature in enumerate(features):
            rest = slice(cursors[i], indptr[feature + 1])
            if sums.shape[1] > rows.shape[1]:
                cursors[i] += gather_twice(indices[rest], values[rest], rows, sums[i], tile_end)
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
