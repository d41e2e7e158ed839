"""Several features made into one, cell by cell."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import numpy as np

from semitones_engine.kinds.feature_sets.spec import Combine
from semitones_engine.runtime.parallel import kernel, large_array, run_blocks
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s
from semitones_engine.storage.dataset import SparseMatrix

_WAYS = get_args(Combine)
_MIN, _MAX, _MEDIAN, _PRODUCT, _MEAN = map(_WAYS.index, ("min", "max", "median", "product", "mean"))
_AT_ONCE = 64


def combine(entries: SparseMatrix, sets: Sequence[Int64s], way: Combine) -> SparseMatrix:
    """Cells x sets. Each set lists features of `entries`; an empty one is 0 everywhere."""
    detected = np.diff(entries.indptr)
    room = sum(min(int(detected[members].sum()), entries.n_cells) for members in sets)
    indices, values = large_array(room, np.int32), large_array(room, np.float32)
    indptr = [0]

    def one(some: Sequence[Int64s], number: int, _: int) -> tuple[Int32s, Float32s]:
        return (_combine_two if len(some[number]) == 2 else _combine)(
            entries.indptr, entries.indices, entries.values, entries.n_cells, some[number],
            _WAYS.index(way),
        )  # fmt: skip

    for first in range(0, len(sets), _AT_ONCE):
        some = sets[first : first + _AT_ONCE]
        for own_cells, own_values in run_blocks(partial(one, some), len(some), block=1):
            indptr.append(indptr[-1] + len(own_cells))
            indices[indptr[-2] : indptr[-1]], values[indptr[-2] : indptr[-1]] = (
                own_cells,
                own_values,
            )
    end = indptr[-1]
    return SparseMatrix(np.array(indptr, np.int64), indices[:end], values[:end], entries.n_cells)


@kernel
def _combine(
    indptr: Int64s, indices: Int32s, values: Float32s, n_cells: int, members: Int64s, way: int
) -> tuple[Int32s, Float32s]:
    ends, by_cell = _sorted_by_cell(indptr, indices, values, n_cells, members)
    out_indices, out_values = np.empty(n_cells, np.int32), np.empty(n_cells, np.float32)
    n = begin = 0
    for cell in range(n_cells):
        if ends[cell] > begin:
            out_indices[n] = cell
            out_values[n] = _reduce(by_cell, begin, ends[cell], len(members), way)
            n += out_values[n] != 0
        begin = ends[cell]
    return out_indices[:n], out_values[:n]


@kernel
def _combine_two(
    indptr: Int64s, indices: Int32s, values: Float32s, n_cells: int, members: Int64s, way: int
) -> tuple[Int32s, Float32s]:
    """By a merge, which visits no cell that has neither: co-enrichment has thousands of pairs."""
    (i, j), (i_end, j_end) = indptr[members], indptr[members + 1]
    room, last, n = i_end - i + j_end - j, len(values) - 1, 0
    out_indices, out_values = np.empty(room, np.int32), np.empty(room, np.float32)
    both, zero = np.empty(2, np.float32), np.float32(0)
    while i < i_end or j < j_end:
        here, there = np.uint64(min(i, last)), np.uint64(min(j, last))
        first, second = (
            indices[here] + n_cells * (i == i_end),
            indices[there] + n_cells * (j == j_end),
        )
        x, y = values[here], values[there]
        both[0], both[1] = x if first <= second else zero, y if second <= first else zero
        out_indices[n], out_values[n] = min(first, second), _reduce(both, 0, 2, 2, way)
        n, i, j = n + (out_values[n] != 0), i + (first <= second), j + (second <= first)
    return out_indices[:n], out_values[:n]


@kernel
def _sorted_by_cell(
    indptr: Int64s, indices: Int32s, values: Float32s, n_cells: int, members: Int64s
) -> tuple[Int64s, Float32s]:
    """The members' stored values, cell after cell, and where each cell's end."""
    cursors = np.zeros(n_cells + 1, np.int64)
    for feature in members:
        for k in range(indptr[feature], indptr[feature + 1]):
            cursors[indices[k] + 1] += 1
    for cell in range(n_cells):
        cursors[cell + 1] += cursors[cell]
    by_cell = np.empty(cursors[n_cells], np.float32)
    for feature in members:
        for k in range(indptr[feature], indptr[feature + 1]):
            by_cell[cursors[indices[k]]] = values[k]
            cursors[indices[k]] += 1
    return cursors, by_cell


@kernel
def _reduce(stored: Float32s, begin: int, end: int, size: int, way: int) -> float:
    """Of `size` values, which are `stored[begin:end]` and zeros."""
    zeros = size - (end - begin)
    if way == _MEDIAN:
        own = stored[begin:end]
        return (nth_smallest(own, zeros, (size - 1) // 2) + nth_smallest(own, zeros, size // 2)) / 2
    low = high = 0.0 if zeros else np.float64(stored[begin])
    total, product = 0.0, 0.0 if zeros else 1.0
    for k in range(begin, end):
        low, high = min(low, stored[k]), max(high, stored[k])
        total, product = total + stored[k], product * stored[k]
    if way in (_MIN, _MAX):
        return low if way == _MIN else high
    if way in (_MEAN, _PRODUCT):
        return total / size if way == _MEAN else product
    return 1.0


@kernel
def nth_smallest(stored: Float32s, zeros: int, n: int) -> float:
    """Counting from 0. Hoare's selection, which reorders `stored`.

    `np.partition` would allocate a copy for every cell.
    """
    negative = 0
    for value in stored:
        negative += value < 0
    if n >= negative:
        if n < negative + zeros:
            return 0.0
        n -= zeros
    first, last = 0, len(stored) - 1
    while first < last:
        pivot, i, j = stored[n], first, last
        while i <= j:
            while stored[i] < pivot:
                i += 1
            while stored[j] > pivot:
                j -= 1
            if i <= j:
                stored[i], stored[j] = stored[j], stored[i]
                i, j = i + 1, j - 1
        first, last = i if j < n else first, j if n < i else last
    return float(np.float64(stored[n]))
