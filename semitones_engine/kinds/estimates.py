"""What a job will take, told before it runs."""

from dataclasses import dataclass
from math import prod

from semitones_engine.spec.planning import find
from semitones_engine.spec.resolved import ResolvedOptions
from semitones_engine.spec.summary import DatasetSummary, MatrixSummary

_QUICK_ENTRIES = 20_000_000
_QUICK_PAIRS = 5_000_000

_BYTES_PER_CELL = 1000
_BYTES_PER_SIMILARITY = 12
_BYTES_PER_ROW = 80
_MOST_BYTES_OF_VALUES = 2**30
"""Beyond this, transformed values are mapped from disk."""


@dataclass(frozen=True)
class Estimate:
    """Upper estimates."""

    n_rows: int
    """In its result tables."""
    memory_bytes: int
    """Private memory, beyond that of an idle worker."""
    quick: bool
    """Whether it should take no more than seconds."""


def estimate(
    options: ResolvedOptions, summary: DatasetSummary, *, n_rows: int = 0, quick: bool = True
) -> Estimate:
    """Of a job with `n_rows` besides those of `cells`, whose own part is or is not `quick`."""
    matrix, n_cells = matrix_of(options, summary), summary.n_cells
    n_references = most_references(options, summary)
    return Estimate(
        n_rows=n_cells + n_rows,
        memory_bytes=n_cells * (_BYTES_PER_CELL + n_references * _BYTES_PER_SIMILARITY)
        + n_rows * _BYTES_PER_ROW
        + min(12 * matrix.n_entries, _MOST_BYTES_OF_VALUES),
        quick=quick
        and options.embedding.umap is None
        and matrix.n_entries <= _QUICK_ENTRIES
        and n_references * max(matrix.n_features, n_cells) <= _QUICK_PAIRS,
    )


def scored_rows(options: ResolvedOptions, summary: DatasetSummary) -> int:
    """The rows of `scores` and `features` together."""
    return (most_references(options, summary) + 1) * matrix_of(options, summary).n_features


def matrix_of(options: ResolvedOptions, summary: DatasetSummary) -> MatrixSummary:
    return find(options.matrix.source, summary.matrices, "matrix")


def most_references(options: ResolvedOptions, summary: DatasetSummary) -> int:
    selection, similarity = options.selection, options.similarity
    if similarity.source is not None:
        return find(similarity.source, summary.embeddings, "embedding").dimensions
    n = len(similarity.columns) or len(selection.cells) + len(selection.coordinates)
    if selection.grid:
        n = prod(side + 1 for side in selection.grid)
    return (n or selection.n_references) + len(selection.add)
