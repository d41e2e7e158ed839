"""A feature's values on a scale made for the eye."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.planning import find
from semitones_engine.spec.scales import LOGNORM_TOTAL, lognorm
from semitones_engine.spec.summary import DatasetSummary
from semitones_engine.storage.dataset import Matrix

DETECTED = "detected"
_ENTRIES_AT_ONCE = 2**22


def on_scale(
    values: Float32s, depth: Float32s, summary: DatasetSummary, matrix: Mapping[str, Any]
) -> tuple[Float32s, str]:
    """The values and their unit: counts are freed of depth and logged, unless binarised.

    `matrix` is that section of a job's `resolved`.
    """
    stored = find(matrix["source"], summary.matrices, "matrix").values_of(matrix["feature_type"])
    if matrix["transform"] == "binarize" or stored == "binary":
        return np.sign(np.abs(values)), DETECTED
    if stored == "counts":
        return lognorm(values, depth).astype(np.float32), f"log(1 + counts per {LOGNORM_TOTAL:,})"
    if stored == "normalized":
        return np.log1p(values), "log(1 + value)"
    return values, "value"


def type_totals(matrix: Matrix, feature_type: str) -> Float32s:
    """Each cell's sum over the features of one type, which is their depth."""
    entries = matrix.entries
    of_type = np.asarray(pc.equal(matrix.features["feature_type"], feature_type))
    edges = entries.indptr[np.flatnonzero(np.diff(of_type, prepend=False, append=False))]
    totals = np.zeros(entries.n_cells)
    for start, stop in edges.reshape(-1, 2):
        for first in range(start, stop, _ENTRIES_AT_ONCE):
            part = slice(first, min(first + _ENTRIES_AT_ONCE, stop))
            values = np.nan_to_num(entries.values[part], posinf=0, neginf=0)
            totals += np.bincount(entries.indices[part], values, entries.n_cells)
    return totals.astype(np.float32)
