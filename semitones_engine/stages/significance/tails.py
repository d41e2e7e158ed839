"""What a test returns."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from semitones_engine.spec.arrays import Float32s, Floats


@dataclass(frozen=True)
class Tails:
    """Both references x features."""

    z: Float32s
    neg_log10_p: Float32s
    """Two-sided, and always finite."""


def normal_tail(deviates: Floats) -> Float32s:
    """-log10 of the two-sided p-value of standard normal deviates."""
    log_p = np.log(2) + log_ndtr(-np.abs(deviates, dtype=np.float64))
    return np.asarray(np.abs(log_p) / np.log(10), np.float32)
