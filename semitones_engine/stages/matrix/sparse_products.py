"""The product of a sparse matrix with sparse weights on its cells."""

import numpy as np
from scipy import sparse

from semitones_engine.runtime.parallel import kernel, run_blocks
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s
from semitones_engine.storage.dataset import SparseMatrix

_TILE = 8192
"""So many cells' weights stay in a core's cache while a block of features visits them."""


def weighted_sums(
    entries: SparseMatrix, weights: sparse.csr_array, features: Int64s
) -> tuple[Float32s, Float32s]:
    """sum(w x) and sum((w x)^2), each groups x `features`, for `weights` of cells x groups.

    It takes one pass over the matrix, however many groups there are.
    """
    starts, groups = weights.indptr.astype(np.int64), weights.indices.astype(np.int32)
    shares = weights.data.astype(np.float32)
    out = np.empty((2, weights.shape[1], len(features)), np.float32)

    def add(first: int, last: int) -> None:
        sums = np.zeros((last - first, weights.shape[1], 2), np.float32)
        _add(
            entries.indptr, entries.indices, entries.values, features[first:last],
            starts, groups, shares, sums,
        )  # fmt: skip
        out[:, :, first:last] = sums.T

    run_blocks(add, len(features), block=128)
    return out[0], out[1]


@kernel
def _add(
    indptr: Int64s,
    indices: Int32s,
    values: Float32s,
    features: Int64s,
    starts: Int64s,
    groups: Int32s,
    shares: Float32s,
    sums: Float32s,
) -> None:
    cursors = indptr[features]
    for tile_end in range(_TILE, len(starts) + _TILE, _TILE):
        for i, feature in enumerate(features):
            k, end, row = cursors[i], indptr[feature + 1], sums[i]
            while k < end and indices[k] < tile_end:
                cell, value = np.uint32(indices[k]), np.float32(values[k])
                for j in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
                    group, term = np.uint32(groups[j]), value * shares[j]
                    row[group, 0] += term
                    row[group, 1] += term * term
                k += 1
            cursors[i] = k
