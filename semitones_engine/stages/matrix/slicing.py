"""Copying some of the cells of a sparse matrix."""

import numpy as np

from semitones_engine.runtime.parallel import kernel, large_array, run_blocks
from semitones_engine.spec.arrays import Bools, Float32s, Int32s, Int64s
from semitones_engine.storage.dataset import SparseMatrix


def take_cells(entries: SparseMatrix, kept: Bools, features: Int64s | None = None) -> SparseMatrix:
    """The matrix of the `kept` cells, numbered anew; with `features`, the others are left empty."""
    if kept.all() and features is None:
        return entries
    chosen = np.arange(entries.n_features) if features is None else features
    new_cell = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    indptr = np.zeros(entries.n_features + 1, np.int64)

    def count(first: int, last: int) -> None:
        _count(entries.indptr, entries.indices, kept, chosen[first:last], indptr)

    run_blocks(count, len(chosen), block=512)
    np.cumsum(indptr, out=indptr)
    indices, values = large_array(indptr[-1], np.int32), large_array(indptr[-1], np.float32)

    def copy(first: int, last: int) -> None:
        _copy(
            entries.indptr, entries.indices, entries.values, new_cell, chosen[first:last], indptr,
            indices, values,
        )  # fmt: skip

    run_blocks(copy, len(chosen), block=512)
    return SparseMatrix(indptr, indices, values, int(kept.sum()))


@kernel
def _count(indptr: Int64s, indices: Int32s, kept: Bools, features: Int64s, counts: Int64s) -> None:
    for feature in features:
        n = 0
        for cell in indices[indptr[feature] : indptr[feature + 1]]:
            n += kept[np.uint32(cell)]
        counts[feature + 1] = n


@kernel
def _copy(
    indptr: Int64s,
    indices: Int32s,
    values: Float32s,
    new_cell: Int32s,
    features: Int64s,
    out_indptr: Int64s,
    out_indices: Int32s,
    out_values: Float32s,
) -> None:
    for feature in features:
        k, n, end = indptr[feature], out_indptr[feature], out_indptr[feature + 1]
        # Writing always and advancing only if kept saves a branch that cannot be predicted.
        while n < end:
            cell = new_cell[np.uint32(indices[np.uint64(k)])]
            out_indices[np.uint64(n)], out_values[np.uint64(n)] = cell, values[np.uint64(k)]
            n, k = n + (cell >= 0), k + 1
