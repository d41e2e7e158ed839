"""Features of a sparse matrix together with their moments: what scoring and testing take."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.runtime.parallel import kernel, run_blocks
from semitones_engine.spec.arrays import Bools, Float32s, Float64s, Int64s
from semitones_engine.storage.dataset import SparseMatrix

_ROUNDING = 1e-6
"""A spread below this share of the mean is float32 rounding, not variation."""


@dataclass(frozen=True)
class Columns:
    """The features `index` of `entries`. The other arrays hold one number for each of them."""

    entries: SparseMatrix
    index: Int64s
    mean: Float64s
    variance: Float64s
    """Of the population: divided by the number of cells."""

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, which: Bools | Int64s) -> "Columns":
        return Columns(self.entries, self.index[which], self.mean[which], self.variance[which])

    @property
    def n_cells(self) -> int:
        return self.entries.n_cells

    @property
    def detected(self) -> Int64s:
        """The number of cells in which each feature is not zero."""
        return np.diff(self.entries.indptr)[self.index]

    @property
    def varies(self) -> Bools:
        """Which features are finite and not constant, and so have a score."""
        return np.isfinite(self.variance) & (self.variance > (_ROUNDING * self.mean) ** 2)


def columns_of(entries: SparseMatrix) -> Columns:
    """Every feature of `entries`, with its mean and variance over all cells, zeros included."""
    mean, variance = np.empty(entries.n_features), np.empty(entries.n_features)

    def measure(first: int, last: int) -> None:
        _moments(entries.indptr, entries.values, entries.n_cells, first, last, mean, variance)

    run_blocks(measure, entries.n_features, block=1024)
    return Columns(entries, np.arange(entries.n_features), mean, variance)


@kernel
def _moments(
    indptr: Int64s,
    values: Float32s,
    n_cells: int,
    first: int,
    last: int,
    means: Float64s,
    variances: Float64s,
) -> None:
    for feature in range(first, last):
        stored = values[indptr[feature] : indptr[feature + 1]]
        total = 0.0
        for k in range(len(stored)):
            total += stored[k]
        mean = total / n_cells
        # A second pass, because the mean square less the squared mean cancels.
        squares = (n_cells - len(stored)) * mean**2
        for k in range(len(stored)):
            squares += (stored[k] - mean) ** 2
        means[feature], variances[feature] = mean, squares / n_cells
