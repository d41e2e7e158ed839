"""Dense matrices with a row for each cell or feature, and few columns."""

import numpy as np

from semitones_engine.runtime.parallel import ROWS_PER_BLOCK, kernel, large_array, run_blocks
from semitones_engine.spec.arrays import Float32s, Float64s, Floats, Int32s
from semitones_engine.stages.matrix.lanes import LANES


def aligned_zeros(n_rows: int, n_columns: int) -> Float32s:
    zeros = _unset(n_rows, n_columns)
    zeros[:] = 0
    return zeros


def _unset(n_rows: int, n_columns: int) -> Float32s:
    """Wide enough for `n_columns`, with rows that are whole cache lines."""
    width = -(-n_columns // LANES) * LANES
    buffer = large_array(n_rows * width + LANES, np.float32)
    offset = -buffer.ctypes.data // buffer.itemsize % LANES
    return buffer[offset : offset + n_rows * width].reshape(n_rows, width)


def aligned(dense: Floats, centred: bool = False) -> Float32s:
    """`dense` as aligned rows; copied only if it is not so already."""
    is_aligned = dense.ctypes.data % 64 == dense.shape[1] % LANES == 0 and dense.flags.c_contiguous
    if is_aligned and dense.dtype == np.float32 and dense.flags.writeable and not centred:
        return np.asarray(dense, np.float32)
    padded, width = _unset(*dense.shape), dense.shape[1]
    means = column_means(dense) if centred else np.zeros(width, np.float32)

    def copy(first: int, last: int) -> None:
        np.subtract(dense[first:last], means, out=padded[first:last, :width], casting="same_kind")
        padded[first:last, width:] = 0

    run_blocks(copy, len(dense), block=ROWS_PER_BLOCK)
    return padded


def column_means(dense: Floats) -> Float32s:
    def add(first: int, last: int) -> Float64s:
        return np.asarray(dense[first:last].sum(axis=0, dtype=np.float64))

    return np.asarray(
        sum(run_blocks(add, len(dense), block=ROWS_PER_BLOCK)) / len(dense), np.float32
    )


def gram(tall: Float32s) -> Float32s:
    """`tall.T @ tall`, on all threads."""
    parts = run_blocks(lambda a, b: tall[a:b].T @ tall[a:b], len(tall), block=len(tall) // 4 + 1)
    return np.asarray(sum(parts))


def orthonormal(tall: Float64s) -> Float64s:
    """A basis of the columns' span, from their small Gram matrix: far quicker than QR."""
    squares, axes = np.linalg.eigh(tall.T @ tall)
    return np.asarray(tall @ (axes / np.sqrt(np.maximum(squares, squares[-1] * 1e-14 + 1e-300))))


def mean_of_rows(dense: Floats, rows: Int32s) -> Float32s:
    """`dense[rows].mean(axis=1)` without the array in between."""
    table = np.ascontiguousarray(dense, np.float32)
    means = large_array(len(rows) * table.shape[1], np.float32).reshape(len(rows), -1)

    def fill(first: int, last: int) -> None:
        _mean_of_rows(table, np.ascontiguousarray(rows[first:last]), means[first:last])

    run_blocks(fill, len(rows), block=ROWS_PER_BLOCK)
    return means


@kernel
def _mean_of_rows(table: Float32s, rows: Int32s, means: Float32s) -> None:
    share = np.float32(1 / rows.shape[1])
    for i in range(len(rows)):
        mean = means[i]
        mean[:] = 0
        for row in rows[i]:
            for column in range(len(mean)):
                mean[column] += share * table[np.uint32(row), column]
