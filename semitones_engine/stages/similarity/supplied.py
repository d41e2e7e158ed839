"""The `supplied` kernel: similarities that came with the dataset."""

import numpy as np

from semitones_engine.spec.arrays import Float32s, Int64s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.planning import require_references
from semitones_engine.spec.resolved import ResolvedSimilarity
from semitones_engine.stages.matrix.cell_columns import numbers_of
from semitones_engine.stages.matrix.preparation import Prepared
from semitones_engine.storage.dataset import Dataset


def supplied_similarities(
    dataset: Dataset, prepared: Prepared, options: ResolvedSimilarity
) -> Float32s:
    """Analysed cells x references."""
    if options.source is not None:
        values = dataset.embeddings[options.source][prepared.cell_index]
    else:
        values = np.column_stack([numbers_of(prepared.cell_column(c)) for c in options.columns])
    if not np.isfinite(values).all():
        raise OptionError(
            "invalid_option",
            "A cell has no value in `similarity.columns`. Leave it out with `subset.where`.",
        )
    require_references(values.shape[1], len(values))
    return values.astype(np.float32)


def distinct_peaks(similarities: Float32s) -> Int64s:
    """For each column, the most similar cell that stands for no earlier column."""
    free = np.ones(len(similarities), np.bool_)
    peaks = []
    for column in similarities.T:
        peaks.append(np.where(free, column, -np.inf).argmax())
        free[peaks[-1]] = False
    return np.array(peaks, np.int64)
