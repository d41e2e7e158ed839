"""Embeddings computed from the values: PCA for genes, LSI for peaks, and the paper's SVD."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semitones_engine.runtime.parallel import by_rows
from semitones_engine.spec.arrays import Bools, Float32s, Float64s, Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.stages.matrix import transforms
from semitones_engine.stages.matrix.columns import Columns, columns_of
from semitones_engine.stages.matrix.dense import column_means, orthonormal
from semitones_engine.stages.matrix.lanes import LANES
from semitones_engine.stages.matrix.products import cell_sums, feature_sums, sums_with_pattern
from semitones_engine.stages.matrix.slicing import take_cells

MIN_FEATURES = 6

_VARIABLE_FEATURES = 6000
_ROUNDS_FROM_HINTS = 2
_FITTED_CELLS = 30_000
"""Of more cells a sample gives the axes. What is too rare for it is left to `stages.rare`."""


def informative_features(columns: Columns, method: str) -> Int64s:
    """The positions in `columns` that an embedding is built from, most informative first."""
    if len(columns) < MIN_FEATURES:
        raise DataError(
            "too_few_features",
            f"Computing an embedding needs at least {MIN_FEATURES} features that vary; there are "
            f"{len(columns)}. Name an embedding of the dataset in `embedding.source`.",
        )
    if method == "pca":
        return np.argsort(-_excess_variance(columns), kind="stable")[:_VARIABLE_FEATURES]
    # All peaks count: those of a rare population are among the least often detected.
    return np.argsort(-columns.detected, kind="stable")


@dataclass(frozen=True)
class Sample:
    """The cells that give the axes, and their values."""

    cells: Bools
    columns: Columns
    """Every feature of the matrix."""

    @classmethod
    def of(cls, columns: Columns, *, seed: int) -> "Sample | None":
        """None if all the cells do."""
        if columns.n_cells <= _FITTED_CELLS:
            return None
        kept = np.random.default_rng(seed).permutation(columns.n_cells) < _FITTED_CELLS
        return cls(kept, columns_of(take_cells(columns.entries, kept, columns.index)))


def components(
    columns: Columns,
    method: str,
    n: int,
    *,
    seed: int,
    sample: Sample | None = None,
    hints: Sequence[Float32s] = (),
) -> Float32s:
    """Cells x at most `n` components, from these features alone.

    `hints` are the components of parts of the features. From them, little is left to do.
    """
    matrix = _weighted(columns, method)
    fitted = matrix.within(sample) if sample else matrix
    # LSI's first component follows sequencing depth.
    n_dropped = int(method == "lsi")
    if hints:
        parts = [hint[sample.cells] if sample else hint for hint in hints]
        sketch = np.hstack([np.ones((len(parts[0]), n_dropped), np.float32), *parts])
        rounds = _ROUNDS_FROM_HINTS
    else:
        n_cells = fitted.columns.n_cells
        width = min(-(-(n + n_dropped + 10) // LANES) * LANES, len(columns), n_cells)
        sketch = np.random.default_rng(seed).standard_normal((n_cells, width), np.float32)
        # A weak component starts as one direction among all features, and each round multiplies it.
        rounds = max(4 + (method == "tfidf_svd"), round(math.log(len(columns))) - 4)
    diagonal = np.zeros(len(columns)) if method == "tfidf_svd" else fitted.squares()
    loadings, points = _fit(fitted, n + n_dropped, diagonal, sketch, rounds)
    points = (matrix.times(loadings) if sample else points)[:, n_dropped:]
    return points if method == "tfidf_svd" else _centred(points)


def _weighted(columns: Columns, method: str) -> "_Weighted":
    entries, index = columns.entries, columns.index
    if method == "pca":
        # Dividing by the root of the deviation lifts weak features without drowning in their noise.
        return _Weighted(columns, columns.variance**-0.25)
    idf = transforms.idf(entries)[index]
    if method == "tfidf_svd":
        lengths = transforms.cell_totals(entries, index)
    else:
        lengths = np.sqrt(transforms.cell_totals(entries, index, power=2, weights=idf**2))
    return _Weighted(columns, idf, transforms.reciprocal(lengths))


@dataclass(frozen=True)
class _Weighted:
    """The matrix X with features weighted, and cells either weighted or centred. Never formed."""

    columns: Columns
    by_feature: Float64s
    by_cell: Float64s | None = None

    def within(self, sample: Sample) -> "_Weighted":
        by_cell = None if self.by_cell is None else self.by_cell[sample.cells]
        return _Weighted(sample.columns[self.columns.index], self.by_feature, by_cell)

    def squares(self) -> Float64s:
        """The diagonal of X'X. With weighted cells it takes a feature's values as equally large."""
        columns = self.columns
        if self.by_cell is None:
            return columns.n_cells * columns.variance * self.by_feature**2
        sums = (columns.variance + columns.mean**2) * columns.n_cells
        weights = self.by_cell[:, None] ** 2
        _, reach = sums_with_pattern(columns.entries, weights, features=columns.index)
        return np.asarray(self.by_feature**2 * sums / np.maximum(columns.detected, 1) * reach[:, 0])

    def times(self, basis: Float64s) -> Float32s:
        """X @ basis, less the centring, which `transposed_times` does."""
        weighted = basis * self.by_feature[:, None]
        return self._by_cell(cell_sums(self.columns.entries, weighted, features=self.columns.index))

    def transposed_times(self, sketch: Float32s) -> Float64s:
        entries, index, centred = self.columns.entries, self.columns.index, self.by_cell is None
        sums = feature_sums(entries, self._by_cell(sketch), features=index, centred=centred)
        return sums * self.by_feature[:, None]

    def _by_cell(self, rows: Float32s) -> Float32s:
        return rows if self.by_cell is None else rows * self.by_cell[:, None].astype(np.float32)


def _excess_variance(columns: Columns) -> Float64s:
    """How far each feature's variance is above that of features with a like mean."""
    log_variance = np.log(columns.variance)
    n_bins = np.clip(len(columns) // 50, 1, 100)
    places = np.linspace(0, len(columns) - 1, len(columns) // n_bins * n_bins).round().astype(int)
    bins = np.argsort(columns.mean)[places].reshape(n_bins, -1)
    trend = np.interp(columns.mean, *np.median([columns.mean[bins], log_variance[bins]], axis=2))
    # The variance of a feature seen in a handful of cells is mostly luck.
    return np.asarray((log_variance - trend) * np.sqrt(np.minimum(columns.detected, 100)))


def _fit(
    matrix: _Weighted, n: int, diagonal: Float64s, sketch: Float32s, rounds: int
) -> tuple[Float64s, Float32s]:
    """The first `n` eigenvectors of X'X - `diagonal`, and the cells on them: subspace iteration.

    Without its diagonal only what features share counts, so that a noisy feature cannot take a
    component from a rare population.
    """
    basis = np.zeros((len(matrix.columns), sketch.shape[1]))
    for _ in range(rounds):
        basis = orthonormal(matrix.transposed_times(sketch) - diagonal[:, None] * basis)
        sketch = matrix.times(basis)
    if matrix.by_cell is None:
        sketch = _centred(sketch)
    axes = np.linalg.eigh(sketch.T @ sketch - basis.T @ (diagonal[:, None] * basis)).eigenvectors
    first = np.ascontiguousarray(axes[:, ::-1][:, :n])
    return basis @ first, sketch @ first.astype(np.float32)


def _centred(points: Float32s) -> Float32s:
    means = column_means(points)
    return by_rows(lambda rows: rows - means, points)
