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

    def weaker(self, other: "Tails") -> "Tails":
        """Of each pair the test with the larger p-value, and nothing where they point two ways."""
        agree = self.z * other.z > 0
        z = np.where(other.neg_log10_p < self.neg_log10_p, other.z, self.z)
        return Tails(np.where(agree, z, 0), np.minimum(self.neg_log10_p, other.neg_log10_p) * agree)


def normal_tail(deviates: Floats) -> Float32s:
    """-log10 of the two-sided p-value of standard normal deviates."""
    log_p = np.log(2) + log_ndtr(-np.abs(deviates, dtype=np.float64))
    return np.asarray(np.abs(log_p) / np.log(10), np.float32)
