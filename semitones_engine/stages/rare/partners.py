"""For a cell, the few that share most of its extreme features."""

import numpy as np
from scipy import sparse

from semitones_engine.runtime.parallel import kernel, run_blocks
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s

Lists = tuple[Int32s, Int32s, Float32s]
"""The `indptr`, `indices` and `data` of a sparse matrix."""


def partners_of(
    by_feature: sparse.csc_array, by_cell: sparse.csr_array, cells: Int64s, k: int
) -> tuple[Int32s, Float32s]:
    """Cells x `k` others, the most alike first, and their cosines. -1 where there are no more."""
    lists = [
        (m.indptr.astype(np.int32), m.indices.astype(np.int32, copy=False), m.data)
        for m in (by_feature, by_cell)
    ]
    found, cosines = np.full((len(cells), k), -1, np.int32), np.zeros((len(cells), k), np.float32)

    def search(first: int, last: int) -> None:
        _search(lists[0], lists[1], cells[first:last], found[first:last], cosines[first:last])

    run_blocks(search, len(cells), block=len(cells) // 8 + 1)
    return found, cosines


@kernel
def _search(
    by_feature: Lists, by_cell: Lists, seeds: Int64s, found: Int32s, best: Float32s
) -> None:
    (feature_starts, cells, weights), (cell_starts, features, own) = by_feature, by_cell
    shared = np.zeros(len(cell_starts) - 1, np.float32)
    met = np.empty(len(shared) + 1, np.uint32)
    for i, seed in enumerate(seeds):
        n_met = 0
        for k in range(cell_starts[seed], cell_starts[seed + 1]):
            first, last = feature_starts[features[k]], feature_starts[features[k] + 1]
            for at in range(np.uint64(first), np.uint64(last)):
                cell = np.uint32(cells[at])
                met[np.uint64(n_met)] = cell
                n_met += shared[cell] == 0
                shared[cell] += own[k] * weights[at] + np.float32(1e-9)
        shared[seed], bar = 0, np.float32(0)
        for cell in met[:n_met]:
            if shared[cell] > bar:
                place = best.shape[1] - 1
                while place and best[i, place - 1] < shared[cell]:
                    best[i, place], found[i, place] = best[i, place - 1], found[i, place - 1]
                    place -= 1
                best[i, place], found[i, place] = shared[cell], cell
                bar = best[i, -1]
            shared[cell] = 0
