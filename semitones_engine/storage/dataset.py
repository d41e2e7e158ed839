"""A dataset as the analysis sees it, whether its arrays are in memory or mapped from disk."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from semitones_engine.spec.arrays import Float32s, Float64s, Int32s, Int64s, read_only
from semitones_engine.spec.summary import DatasetSummary


@dataclass(frozen=True)
class SparseMatrix:
    """Cells x features, stored feature by feature (CSC).

    Feature f has `values[indptr[f]:indptr[f + 1]]` in the cells `indices[indptr[f]:indptr[f + 1]]`.
    Kernels do not check bounds: indices are in range and strictly ascending within a feature, and
    no stored value is zero. A value may be NaN or infinite.
    """

    indptr: Int64s
    indices: Int32s
    values: Float32s
    n_cells: int

    def __post_init__(self) -> None:
        for name in ("indptr", "indices", "values"):
            object.__setattr__(self, name, read_only(getattr(self, name)))

    @property
    def n_features(self) -> int:
        return len(self.indptr) - 1


@dataclass(frozen=True)
class Matrix:
    """One of a dataset's matrices, with its own features: `raw` may have more than `X`."""

    entries: SparseMatrix
    features: pa.Table
    """Text columns `feature` (unique), `feature_name` and `feature_type`, none with nulls."""


@dataclass(frozen=True)
class Dataset:
    """The keys of `matrices` and `embeddings`, and the cell columns, are those in `summary`."""

    summary: DatasetSummary
    cells: pa.Table
    """The unique text column `cell`, then cell columns (text dictionary, bool or number)."""
    matrices: Mapping[str, Matrix]
    embeddings: Mapping[str, Float64s]
    """Cells x dimensions. A cell without coordinates has NaN."""
    n_removed: int = 0
    """Columns and embeddings that it once had. Until this grows, every name keeps its meaning."""
