"""The loops of the merge sort."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Float32s, Int32s


@kernel
def count_features(features: Int32s, counts: Int32s) -> None:
    for feature in features:
        counts[np.uint32(feature)] += 1


@kernel
def is_narrow(cells: Int32s, values: Float32s, first_cell: int) -> bool:
    """Whether 16 bits hold each value, and each cell counted from `first_cell`."""
    misfits = 0
    for k in range(len(cells)):
        value = values[k]
        fits = (value >= 0) & (value < 2**16) & (value == np.floor(value))
        misfits += not (fits & (np.uint32(cells[k] - first_cell) < 2**16))
    return misfits == 0


@kernel
def deal(
    cells: Int32s,
    features: Int32s,
    values: Float32s,
    cursors: Int32s,
    out_cells: NDArray[Any],
    out_values: NDArray[Any],
    first_cell: int,
) -> None:
    for k in range(len(cells)):
        feature = np.uint32(features[k])
        place = np.uint32(cursors[feature])
        out_cells[place], out_values[place] = cells[k] - first_cell, values[k]
        cursors[feature] += 1


@kernel
def append(
    indptr: Int32s,
    cells: NDArray[Any],
    values: NDArray[Any],
    first_cell: int,
    cursors: Int32s,
    out_cells: Int32s,
    out_values: Float32s,
) -> None:
    for feature in range(len(cursors)):
        source, target = np.uint64(indptr[feature]), np.uint64(cursors[feature])
        n = np.uint64(indptr[feature + 1] - indptr[feature])
        for k in range(n):
            out_cells[target + k] = cells[source + k] + first_cell
            out_values[target + k] = values[source + k]
        cursors[feature] += n


@kernel
def is_canonical(indptr: Int32s, cells: Int32s, values: Float32s) -> bool:
    """Whether each feature's cells ascend strictly, and no value is zero."""
    faults = 0
    for feature in range(len(indptr) - 1):
        own = cells[indptr[feature] : indptr[feature + 1]]
        for k in range(1, len(own)):
            faults += own[np.uint64(k)] <= own[np.uint64(k - 1)]
    for k in range(len(values)):
        faults += values[k] == 0
    return faults == 0
