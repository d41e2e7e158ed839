"""Refuses two matrices of the same cells, which would pass for replicates."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse

from semitones_engine.readers.samples.cells import written_names
from semitones_engine.readers.samples.matrices import entries_of
from semitones_engine.readers.samples.part import ONE_ALONE, Part
from semitones_engine.spec.arrays import Bools, Float64s
from semitones_engine.spec.errors import DataError
from semitones_engine.storage.dataset import SparseMatrix

LEAST_CELLS = 30
SAME_DEPTHS = 0.98
"""Correlation of the logged totals. Slides share barcodes too, but not the depth of each."""


def check_distinct_cells(
    parts: Sequence[Part], matrices: Sequence[SparseMatrix], shared: Sequence[Bools]
) -> None:
    """`shared` marks, for each matrix, the features that all samples have."""
    names = [written_names(part.dataset) for part in parts]
    encoded = pa.concat_arrays(names).dictionary_encode()
    sizes = np.array([len(own) for own in names])
    starts = np.concatenate([[0], np.cumsum(sizes)])
    codes = np.asarray(encoded.indices)
    holds = sparse.csr_array((np.ones(len(codes)), codes, starts))
    overlaps = sparse.triu(holds @ holds.T, 1).tocoo()
    enough = np.maximum(np.minimum(sizes[overlaps.row], sizes[overlaps.col]) / 2, LEAST_CELLS)
    pairs = np.column_stack([overlaps.row, overlaps.col])[overlaps.data >= enough]
    depths = {n: _logged_totals(matrices[n], shared[n]) for n in np.unique(pairs)}
    for one, other in pairs:
        own, others = (codes[starts[n] : starts[n + 1]] for n in (one, other))
        _, here, there = np.intersect1d(own, others, return_indices=True)
        if _alike(depths[one][here], depths[other][there]):
            raise DataError(
                "same_cells",
                f"{parts[one].name!r} and {parts[other].name!r} hold the same cells: "
                f"{len(here):,} names match, and so do their totals. The second is no sample of "
                f"its own. {ONE_ALONE}.",
            )


def _logged_totals(matrix: SparseMatrix, features: Bools) -> Float64s:
    totals = np.zeros(matrix.n_cells)
    for entries in entries_of(matrix):
        counted = features[entries.features] & np.isfinite(entries.values)
        totals += np.bincount(entries.cells, np.where(counted, entries.values, 0), len(totals))
    return np.log1p(np.abs(totals))


def _alike(one: Float64s, other: Float64s) -> bool:
    if min(one.std(), other.std()) < 1e-3:  # Normalised totals tell nothing.
        return False
    return bool(np.corrcoef(one, other)[0, 1] > SAME_DEPTHS)
