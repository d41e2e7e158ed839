"""The one pass over a stored matrix that every rule about its numbers draws on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semitones_engine.runtime.parallel import kernel, run_blocks
from semitones_engine.spec.arrays import Bools, Float32s, Float64s, Int32s, Int64s
from semitones_engine.storage.dataset import SparseMatrix

PER_CELL = np.dtype(
    [
        ("total", np.float64),
        ("fingerprint", np.uint64),
        ("first", np.float32),
        ("second", np.float32),
        ("third", np.float32),
        ("highest", np.float32),
        ("n_positive", np.int32),
        ("n_negative", np.int32),
        ("n_fractional", np.int32),
        ("n_not_finite", np.int32),
    ]
)
"""`first` to `third` are the smallest distinct positive values, or infinite if there are fewer."""
MIX = np.uint64(0x9E3779B97F4A7C15)
MIN_BLOCK = 5120
STEP = 1 << 18


@dataclass(frozen=True)
class Survey:
    """Of some of a matrix's features. Values that are not finite are counted, and no more."""

    matrix: SparseMatrix
    features: Int64s
    cells: NDArray[np.void]
    """A `PER_CELL` record for each cell."""

    def count(self, field: str) -> int:
        return int(self.cells[field].sum())

    @property
    def detected(self) -> Bools:
        return np.asarray(self.cells["n_positive"] + self.cells["n_negative"] > 0)

    @property
    def smallest(self) -> Float64s:
        """3 x cells."""
        return np.array([self.cells[name] for name in ("first", "second", "third")], np.float64)

    def sample(self, cells: Int64s) -> tuple[Int64s, Int64s, Float64s]:
        """The finite entries of these ascending cells: place in `cells`, feature and value."""
        matrix = self.matrix
        wanted = np.zeros(matrix.n_cells, bool)
        wanted[cells] = True
        places = np.concatenate(
            [
                start + np.flatnonzero(wanted[matrix.indices[start : start + STEP]])
                for start in range(0, len(matrix.indices), STEP)
            ]
        )
        features = np.searchsorted(matrix.indptr, places, side="right") - 1
        kept = np.isfinite(matrix.values[places]) & np.isin(features, self.features)
        rows = np.searchsorted(cells, matrix.indices[places[kept]])
        return rows, features[kept], matrix.values[places[kept]].astype(np.float64)


def survey(matrix: SparseMatrix, features: Int64s) -> Survey:
    cells = np.zeros(matrix.n_cells, PER_CELL)
    cells["first"] = cells["second"] = cells["third"] = np.inf
    arrays = (matrix.indptr, matrix.indices, matrix.values, matrix.values.view(np.uint32))
    run_blocks(
        lambda start, stop: _tally(*arrays, features, start, stop, cells),
        matrix.n_cells,
        block=max(MIN_BLOCK, matrix.n_cells // 8 + 1),
    )
    return Survey(matrix, features, cells)


@kernel
def _tally(
    indptr: Int64s,
    indices: Int32s,
    values: Float32s,
    bits: NDArray[np.uint32],
    features: Int64s,
    start: int,
    stop: int,
    cells: NDArray[np.void],
) -> None:
    cursors = indptr[features]
    for i, feature in enumerate(features):
        cursors[i] += np.searchsorted(indices[indptr[feature] : indptr[feature + 1]], start)
    # A tile's records stay in the core's cache while all the features visit it.
    for tile in range(start, stop, MIN_BLOCK):
        _tally_tile(
            indptr, indices, values, bits, features, cursors, min(tile + MIN_BLOCK, stop), cells
        )


@kernel
def _tally_tile(
    indptr: Int64s,
    indices: Int32s,
    values: Float32s,
    bits: NDArray[np.uint32],
    features: Int64s,
    cursors: Int64s,
    stop: int,
    cells: NDArray[np.void],
) -> None:
    for i, feature in enumerate(features):
        begin, end = cursors[i], min(indptr[feature + 1], cursors[i] + MIN_BLOCK)
        salt = np.uint64(feature) << np.uint64(32)
        cursors[i] = end
        for k in range(np.uint64(begin), np.uint64(end)):
            if indices[k] >= stop:
                cursors[i] = k
                break
            cell, value = cells[np.uint32(indices[k])], values[k]
            if not np.isfinite(value):
                cell["n_not_finite"] += 1
                continue
            mixed = (salt | np.uint64(bits[k])) * MIX
            cell["fingerprint"] += (mixed ^ (mixed >> np.uint64(29))) * MIX
            cell["total"] += value
            cell["n_fractional"] += value != np.floor(value)
            if value < 0:
                cell["n_negative"] += 1
                continue
            cell["n_positive"] += 1
            cell["highest"] = max(cell["highest"], value)
            # One branch that is seldom taken, in place of three that are a toss-up.
            apart = min(abs(value - cell["first"]), abs(value - cell["second"]))
            if min(apart, cell["third"] - value) > 0:
                cell["third"] = max(value, cell["second"])
                cell["second"] = min(max(value, cell["first"]), cell["second"])
                cell["first"] = min(value, cell["first"])
