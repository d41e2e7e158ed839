"""Transforms of a sparse matrix's values. Zeros stay zeros, so the pattern is shared."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from semitones_engine.runtime.parallel import kernel, run_blocks
from semitones_engine.spec.arrays import Float32s, Float64s, Int32s, Int64s
from semitones_engine.spec.scales import LOGNORM_TOTAL
from semitones_engine.storage.dataset import SparseMatrix


def cell_totals(
    entries: SparseMatrix, features: Int64s, *, power: int = 1, weights: Float64s | None = None
) -> Float64s:
    """Each cell's sum over `features` of its finite values (`power` 1) or their squares (2).

    With `power` 0, the number of its positive values. `weights` holds a factor for each feature.
    """
    factors = np.ones(len(features)) if weights is None else weights

    def add(first: int, last: int) -> Float64s:
        totals = np.zeros(entries.n_cells)
        _add(
            entries.indptr,
            entries.indices,
            entries.values,
            features[first:last],
            factors[first:last],
            power,
            totals,
        )
        return totals

    # Each block holds a number per cell, so there are few of them.
    return sum(run_blocks(add, len(features), block=len(features) // 8 + 1), np.zeros(1))


@dataclass(frozen=True)
class Transform:
    """Each value x both factors, passed through `then(values, out)`."""

    by_cell: Float64s | float = 1
    by_feature: Float64s | float = 1
    then: Callable[[Float32s, Float32s], object] | None = None

    def fill(self, entries: SparseMatrix, values: Float32s) -> None:
        by_cell = np.full(entries.n_cells, self.by_cell, np.float32)
        by_feature = np.full(entries.n_features, self.by_feature, np.float32)

        def fill(first: int, last: int) -> None:
            _scale(
                entries.indptr, entries.indices, entries.values, first, last, by_cell, by_feature,
                values,
            )  # fmt: skip
            if self.then:
                # NumPy's own loops use SIMD for logarithms; numba's do not.
                filled_part = values[entries.indptr[first] : entries.indptr[last]]
                with np.errstate(invalid="ignore", divide="ignore"):
                    self.then(filled_part, filled_part)

        run_blocks(fill, entries.n_features, block=256)


def lognorm(totals: Float64s) -> Transform:
    """log(1 + value x 10,000 / the cell's total)."""
    return Transform(by_cell=LOGNORM_TOTAL * reciprocal(totals), then=np.log1p)


def binarize() -> Transform:
    """1 wherever a feature is detected. A value that is not finite stays so."""
    return Transform(then=lambda values, out: np.add(values * 0, 1, out=out))


def tfidf(entries: SparseMatrix, totals: Float64s) -> Transform:
    """value / the cell's total x log2(cells / cells in which the feature is detected)."""
    return Transform(by_cell=reciprocal(totals), by_feature=idf(entries))


def idf(entries: SparseMatrix) -> Float64s:
    """Each feature's inverse document frequency, in bits."""
    return np.log2(entries.n_cells / np.maximum(np.diff(entries.indptr), 1))


def reciprocal(totals: Float64s) -> Float64s:
    """1 / total, and 0 for an empty cell."""
    return np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)


@kernel
def _add(
    indptr: Int64s,
    indices: Int32s,
    values: Float32s,
    features: Int64s,
    factors: Float64s,
    power: int,
    totals: Float64s,
) -> None:
    for i, feature in enumerate(features):
        for k in range(np.uint64(indptr[feature]), np.uint64(indptr[feature + 1])):
            value = np.float64(values[k])
            if np.isfinite(value):
                term = value > 0 if power == 0 else value if power == 1 else value**2
                totals[np.uint32(indices[k])] += factors[i] * term


@kernel
def _scale(
    indptr: Int64s,
    indices: Int32s,
    values: Float32s,
    first: int,
    last: int,
    by_cell: Float32s,
    by_feature: Float32s,
    out: Float32s,
) -> None:
    for feature in range(first, last):
        factor = by_feature[feature]
        for k in range(np.uint64(indptr[feature]), np.uint64(indptr[feature + 1])):
            out[k] = values[k] * factor * by_cell[np.uint32(indices[k])]
