"""Which references repeat another, and which lie inside another."""

import numpy as np

from semitones_engine.spec.arrays import Int64s
from semitones_engine.stages.populations.sample import Sample

NONE = -1
_SAME = 0.65
"""The correlation of two memberships from which one reference stands for both."""
_HELD = 0.8
"""The share of a neighbourhood's membership that its parent holds."""
_LARGER = 1.5


def find_repeats(sample: Sample, kept: Int64s) -> Int64s:
    """For each reference, the distinct one that is most like it, or `NONE` if it is distinct.

    Those in `kept` are distinct. So is any other that repeats none with a sharper edge.
    """
    covariance = sample.overlaps - np.outer(sample.sizes, sample.sizes) / sample.weights.sum()
    spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
    correlation = covariance / np.outer(spread, spread)
    distinct = np.isin(np.arange(len(spread)), kept)
    for reference in np.argsort(-sample.sharpness, kind="stable"):
        distinct[reference] |= not (correlation[reference, distinct] >= _SAME).any()
    return np.where(distinct, NONE, np.where(distinct, correlation, -np.inf).argmax(axis=1))


def find_parents(sample: Sample, same_as: Int64s) -> Int64s:
    """For each reference, the smallest distinct one that holds it and is clearly larger."""
    sizes = sample.sizes
    holds = (sample.overlaps >= _HELD * sizes[:, None]) & (sizes >= _LARGER * sizes[:, None])
    holds &= same_as == NONE
    # What a reference repeats is no background for it.
    holds &= np.arange(len(sizes)) != same_as[:, None]
    return np.where(holds.any(axis=1), np.where(holds, sizes, np.inf).argmin(axis=1), NONE)
