"""Embeddings computed from the values: PCA for genes, LSI for peaks, and the paper's SVD."""

import math
from dataclasses import dataclass

import numpy as np

from semitones_engine.spec.arrays import Float32s, Float64s, Int64s
from semitones_engine.spec.errors import DataError
from semitones_engine.stages.matrix import transforms
from semitones_engine.stages.matrix.columns import Columns, columns_of
from semitones_engine.stages.matrix.lanes import LANES
from semitones_engine.stages.matrix.products import cell_sums, feature_sums
from semitones_engine.stages.matrix.slicing import take_cells

MIN_FEATURES = 6

_VARIABLE_FEATURES = 6000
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


def components(columns: Columns, method: str, n: int, *, seed: int) -> Float32s:
    """Cells x at most `n` components, from these features alone."""
    matrix = _weighted(columns, method)
    # LSI's first component follows sequencing depth.
    n_dropped = int(method == "lsi")
    fitted = matrix.sample(_FITTED_CELLS, seed) if columns.n_cells > _FITTED_CELLS else matrix
    diagonal = np.zeros(len(columns)) if method == "tfidf_svd" else fitted.squares()
    loadings, points = _fit(fitted, n + n_dropped, diagonal, seed)
    points = (points if fitted is matrix else matrix.times(loadings))[:, n_dropped:]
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

    def sample(self, n: int, seed: int) -> "_Weighted":
        kept, index = (
            np.random.default_rng(seed).permutation(self.columns.n_cells) < n,
            self.columns.index,
        )
        columns = columns_of(take_cells(self.columns.entries, kept, index))[index]
        return _Weighted(
            columns, self.by_feature, None if self.by_cell is None else self.by_cell[kept]
        )

    def squares(self) -> Float64s:
        """The diagonal of X'X. With weighted cells it takes a feature's values as equally large."""
        columns = self.columns
        if self.by_cell is None:
            return columns.n_cells * columns.variance * self.by_feature**2
        sums = (columns.variance + columns.mean**2) * columns.n_cells
        reach = feature_sums(
            columns.entries, self.by_cell[:, None] ** 2, features=columns.index, pattern=True
        )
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
    bins = np.array_split(np.argsort(columns.mean), np.clip(len(columns) // 50, 1, 100))
    trend = np.interp(
        columns.mean,
        [np.median(columns.mean[members]) for members in bins],
        [np.median(log_variance[members]) for members in bins],
    )
    # The variance of a feature seen in a handful of cells is mostly luck.
    return np.asarray((log_variance - trend) * np.sqrt(np.minimum(columns.detected, 100)))


def _fit(matrix: _Weighted, n: int, diagonal: Float64s, seed: int) -> tuple[Float64s, Float32s]:
    """The first `n` eigenvectors of X'X - `diagonal`, and the cells on them: subspace iteration.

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
    first = np.ascontiguousarray(axes[:, ::-1][:, :n])
    return basis @ first, sketch @ first.astype(np.float32)


def _centred(points: Float32s) -> Float32s:
    return np.asarray(points - points.mean(axis=0, dtype=np.float64).astype(np.float32))


def _orthonormal(tall: Float64s) -> Float64s:
    """A basis of the columns' span, from their small Gram matrix: far quicker than QR."""
    squares, axes = np.linalg.eigh(tall.T @ tall)
    return np.asarray(tall @ (axes / np.sqrt(np.maximum(squares, squares[-1] * 1e-14 + 1e-300))))
