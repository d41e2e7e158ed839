"""Copying some of the cells of a sparse matrix."""

import numpy as np

from semitones_engine.runtime.parallel import kernel, large_array, run_blocks
from semitones_engine.spec.arrays import Bools, Float32s, Int32s, Int64s
from semitones_engine.storage.dataset import SparseMatrix


def take_cells(entries: SparseMatrix, kept: Bools) -> SparseMatrix:
    """The matrix of the `kept` cells, numbered anew. With all kept, nothing is copied."""
    if kept.all():
        return entries
    new_cell = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    indptr = np.zeros(entries.n_features + 1, np.int64)

    def count(first: int, last: int) -> None:
        _count(entries.indptr, entries.indices, new_cell, first, last, indptr)

    run_blocks(count, entries.n_features, block=512)
    np.cumsum(indptr, out=indptr)
    indices, values = large_array(indptr[-1], np.int32), large_array(indptr[-1], np.float32)

    def copy(first: int, last: int) -> None:
        source = slice(entries.indptr[first], entries.indptr[last])
        target = slice(indptr[first], indptr[last])
        _copy(
            entries.indices[source],
            entries.values[source],
            new_cell,
            indices[target],
            values[target],
        )

    run_blocks(copy, entries.n_features, block=512)
    return SparseMatrix(indptr, indices, values, int(kept.sum()))


@kernel
def _count(
    indptr: Int64s, indices: Int32s, new_cell: Int32s, first: int, last: int, counts: Int64s
) -> None:
    for feature in range(first, last):
        for cell in indices[indptr[feature] : indptr[feature + 1]]:
            counts[feature + 1] += new_cell[cell] >= 0


@kernel
def _copy(
    indices: Int32s, values: Float32s, new_cell: Int32s, out_indices: Int32s, out_values: Float32s
) -> None:
    n = 0
    for k in range(len(indices)):
        if new_cell[indices[k]] >= 0:
            out_indices[n] = new_cell[indices[k]]
            out_values[n] = values[k]
            n += 1
