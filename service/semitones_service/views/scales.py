"""A feature's values on a scale made for the eye."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from semitones_engine.spec.arrays import Float32s
from semitones_engine.spec.planning import find
from semitones_engine.spec.scales import lognorm
from semitones_engine.spec.summary import DatasetSummary

DETECTED = "detected"


def on_scale(
    values: Float32s, depth: Float32s, summary: DatasetSummary, matrix: Mapping[str, Any]
) -> tuple[Float32s, str]:
    """The values and their unit: counts are freed of depth and logged, unless binarised.

    `matrix` is that section of a job's `resolved`.
    """
    stored = find(matrix["source"], summary.matrices, "matrix").values
    if matrix["transform"] == "binarize" or stored == "binary":
        return np.sign(np.abs(values)), DETECTED
    if stored == "counts":
        return lognorm(values, depth).astype(np.float32), "log(1 + counts per 10,000)"
    if stored == "normalized":
        return np.log1p(values), "log(1 + value)"
    return values, "value"
