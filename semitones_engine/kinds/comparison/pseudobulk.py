"""Cells and counts summed for each sample and neighbourhood, weighted by membership.

A weighted sum varies less than a count of the same size. Multiplied by sum(w) / sum(w^2) it has the
mean and variance of a count, which is what the model expects.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from semitones_engine.kinds.comparison.options import MOST_BYTES_OF_SUMS
from semitones_engine.spec.arrays import Float32s, Float64s, Int64s
from semitones_engine.stages.matrix.sparse_products import weighted_sums
from semitones_engine.stages.scoring import Membership
from semitones_engine.storage.dataset import SparseMatrix

_MIN_MEMBERSHIP = 0.1
"""Below this a cell is left out: thousands of faint members would outweigh the few real ones."""


@dataclass(frozen=True)
class Sums:
    """One neighbourhood's counts."""

    counts: Float32s
    """Samples x features."""
    squares: Float32s
    """The same, of each cell's part squared."""
    cells: Float64s
    """Each sample's effective number of cells, by their parts in its total count."""

    def take(self, samples: Int64s, features: Int64s) -> "Sums":
        counts, squares = (a[samples].take(features, axis=1) for a in (self.counts, self.squares))
        return Sums(counts, squares, self.cells[samples])

    def sampling_variance(self) -> Float64s:
        """Per feature: the variance of the total that comes from which cells were sampled."""
        cells = self.cells.astype(np.float32)[:, None]
        spread = (cells * self.squares - self.counts**2) / np.maximum(cells - 1, 0.5)
        return np.asarray(spread.sum(axis=0, dtype=np.float64))


@dataclass(frozen=True)
class Pseudobulk:
    weights: sparse.csc_array
    """The dataset's cells x (reference, sample), scaled so that sums behave as counts."""
    cells: Float64s
    """References x samples: the sum of the memberships."""
    effective_cells: Float64s
    """References x samples: (sum p)^2 / sum p^2, where p is a cell's weight x its depth."""
    cell_counts: Float64s
    """`cells`, scaled so that they behave as counts."""

    @classmethod
    def of(
        cls, similarities: Float32s, rows: Int64s, depth: Float64s, sample: Int64s, n_samples: int
    ) -> "Pseudobulk":
        """`similarities` and `depth` are of the dataset's `rows`. `sample` is -1 for no sample."""
        membership = Membership.of(similarities)
        bar = (membership.low + _MIN_MEMBERSHIP * membership.span).astype(np.float32)
        member = (similarities > bar) & (sample[rows] >= 0)[:, None]
        cell, reference = np.nonzero(member)
        w = (similarities[member] - membership.low[reference]) / membership.span[reference]
        group, shape = reference * n_samples + sample[rows[cell]], (len(bar), n_samples)

        def total(values: Float64s) -> Float64s:
            return np.bincount(group, values, len(bar) * n_samples).astype(float).reshape(shape)

        cells, parts = total(w), w * depth[cell]
        to_counts = _ratio(total(parts), total(w * parts))
        weights = sparse.csc_array(
            ((w * to_counts.ravel()[group]).astype(np.float32), (rows[cell], group)),
            shape=(len(sample), cells.size),
        )
        cell_counts = cells * _ratio(cells.sum(axis=1), total(w * w).sum(axis=1))[:, None]
        effective_cells = _ratio(total(parts) ** 2, total(parts**2))
        return cls(weights, cells, effective_cells, cell_counts)

    def sums(
        self, entries: SparseMatrix, features: Int64s, references: Int64s
    ) -> Iterator[dict[int, Sums]]:
        """The sums of as many of `references` at a time as memory allows."""
        n_samples = self.cells.shape[1]
        at_once = max(MOST_BYTES_OF_SUMS // (8 * n_samples * len(features)), 1)
        for first in range(0, len(references), at_once):
            some = references[first : first + at_once]
            groups = (some[:, None] * n_samples + np.arange(n_samples)).ravel()
            weights = self.weights[:, groups].tocsr()
            yield self._by_reference(some, *weighted_sums(entries, weights, features))

    def _by_reference(self, some: Int64s, counts: Float32s, squares: Float32s) -> dict[int, Sums]:
        parts = zip(some, np.split(counts, len(some)), np.split(squares, len(some)), strict=True)
        return {int(r): Sums(y, y2, self.effective_cells[r]) for r, y, y2 in parts}


def _ratio(above: Float64s, below: Float64s) -> Float64s:
    return np.asarray(above / np.maximum(below, 1e-30))
