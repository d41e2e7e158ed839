"""Embeddings computed from the values: PCA for genes, LSI for peaks, and the paper's SVD."""

import math
from dataclasses import dataclass

import numpy as np

from semitones_engine.spec.arrays import Float32s, Float64s, Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.stages.matrix import transforms
from semitones_engine.stages.matrix.columns import Columns
from semitones_engine.stages.matrix.lanes import LANES
from semitones_engine.stages.matrix.products import cell_sums, feature_sums

MIN_FEATURES = 6

_VARIABLE_FEATURES = 6000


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


def components(columns: Columns, method: str, n: int, *, seed: int) -> Float32s:
    """Cells x at most `n` components, from these features alone."""
    entries, index = columns.entries, columns.index
    if method == "pca":
        # Dividing by the root of the deviation lifts weak features without drowning in their noise.
        weights = columns.variance**-0.25
        diagonal = columns.n_cells * columns.variance * weights**2
        return _project(_Weighted(columns, weights), n, diagonal, seed)
    idf = transforms.idf(entries)[index]
    if method == "tfidf_svd":
        by_cell = transforms.reciprocal(transforms.cell_totals(entries, index))
        return _project(_Weighted(columns, idf, by_cell), n, np.zeros(len(index)), seed)
    lengths = np.sqrt(transforms.cell_totals(entries, index, power=2, weights=idf**2))
    by_cell = transforms.reciprocal(lengths)
    # Exact for binary values; for others it takes a feature's values as equally large.
    mean_square = (columns.variance + columns.mean**2) * columns.n_cells / columns.detected
    reach = feature_sums(entries, by_cell[:, None] ** 2, features=index, pattern=True)[:, 0]
    diagonal = idf**2 * mean_square * reach
    # The first component follows sequencing depth.
    lsi = _project(_Weighted(columns, idf, by_cell), n + 1, diagonal, seed)[:, 1:]
    return _centred(lsi)


@dataclass(frozen=True)
class _Weighted:
    """The matrix X with features weighted, and cells either weighted or centred. Never formed."""

    columns: Columns
    by_feature: Float64s
    by_cell: Float64s | None = None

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
    bins = np.array_split(np.argsort(columns.mean), np.clip(len(columns) // 50, 1, 100))
    trend = np.interp(
        columns.mean,
        [np.median(columns.mean[members]) for members in bins],
        [np.median(log_variance[members]) for members in bins],
    )
    # The variance of a feature seen in a handful of cells is mostly luck.
    return np.asarray((log_variance - trend) * np.sqrt(np.minimum(columns.detected, 100)))


def _project(matrix: _Weighted, n: int, diagonal: Float64s, seed: int) -> Float32s:
    """Cells on the first `n` eigenvectors of X'X - `diagonal`, by randomised subspace iteration.

    Without its diagonal only what features share counts, so that a noisy feature cannot take a
    component from a rare population.
    """
    n_cells, n_features = matrix.columns.n_cells, len(matrix.columns)
    width = min(-(-(n + 10) // LANES) * LANES, n_features, n_cells)
    sketch = np.random.default_rng(seed).standard_normal((n_cells, width), np.float32)
    basis = np.zeros((n_features, width))
    # A weak component starts as one direction among all features, and each round multiplies it.
    for _ in range(max(5, round(math.log(n_features)) - 4)):
        basis = _orthonormal(matrix.transposed_times(sketch) - diagonal[:, None] * basis)
        sketch = matrix.times(basis)
    if matrix.by_cell is None:
        sketch = _centred(sketch)
    axes = np.linalg.eigh(sketch.T @ sketch - basis.T @ (diagonal[:, None] * basis)).eigenvectors
    return np.asarray(sketch @ axes[:, ::-1][:, :n].astype(np.float32))


def _centred(points: Float32s) -> Float32s:
    return np.asarray(points - points.mean(axis=0, dtype=np.float64).astype(np.float32))


def _orthonormal(tall: Float64s) -> Float64s:
    """A basis of the columns' span, from their small Gram matrix: far quicker than QR."""
    squares, axes = np.linalg.eigh(tall.T @ tall)
    return np.asarray(tall @ (axes / np.sqrt(np.maximum(squares, squares[-1] * 1e-14 + 1e-300))))
