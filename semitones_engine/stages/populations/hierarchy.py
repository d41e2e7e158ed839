"""Which references repeat another, and which lie inside another."""

import numpy as np

from semitones_engine.spec.arrays import Bools, Int64s
from semitones_engine.stages.populations.sample import Sample

NONE = -1
_SAME = 0.6
"""The correlation of two memberships from which one reference stands for both."""
_FADING = 0.72
"""Below this share of the sharpest population's sharpness, a neighbourhood has no edge."""
_LINEAGE = {"held": 0.8, "larger": 1.3}
_PARENT = {"held": 0.7, "larger": 1.6}
"""A parent must leave enough other cells for a contrast with them."""


def find_repeats(sample: Sample, populations: Int64s) -> Int64s:
    """For each reference, the distinct one that is most like it, or `NONE` if it is distinct.

    `populations` are distinct, and so is one reference for each set of them that lie in one: their
    lineage. Any other is distinct if it repeats none of these, and none with a sharper edge. One
    without an edge repeats whatever it lies in, as a mere patch of it.
    """
    covariance = sample.overlaps - np.outer(sample.sizes, sample.sizes) / sample.weights.sum()
    spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
    correlation = covariance / np.outer(spread, spread)
    distinct = np.isin(np.arange(len(spread)), populations)
    lies_in, lineages = _lies_in(sample, **_LINEAGE)[distinct], set()
    sharpest_first = np.argsort(-sample.sharpness, kind="stable")
    for reference in sharpest_first:
        held = tuple(np.flatnonzero(lies_in[:, reference]))
        distinct[reference] |= len(held) > 1 and held not in lineages
        lineages.add(held)
    fades = sample.sharpness < _FADING * sample.sharpness[populations].max()
    is_patch_of = _lies_in(sample, **_PARENT) & fades[:, None]
    for reference in sharpest_first:
        repeats = (correlation[reference] >= _SAME) | is_patch_of[reference]
        distinct[reference] |= not repeats[distinct].any()
    return np.where(distinct, NONE, np.where(distinct, correlation, -np.inf).argmax(axis=1))


def find_parents(sample: Sample, same_as: Int64s) -> Int64s:
    """For each reference, the smallest one that it lies in.

    The parent of a distinct one is distinct, so they form a tree. A repeat may lie in any other,
    which keeps the finer structure for contrasts.
    """
    distinct = same_as == NONE
    lies_in = _lies_in(sample, **_PARENT) & (distinct | ~distinct[:, None])
    # A type that makes up most of its lineage still belongs under it.
    orphans = distinct & ~lies_in.any(axis=1)
    lies_in[orphans] = _lies_in(sample, **_LINEAGE)[orphans] & distinct
    smallest = np.where(lies_in, sample.sizes, np.inf).argmin(axis=1)
    return np.where(lies_in.any(axis=1), smallest, NONE)


def _lies_in(sample: Sample, *, held: float, larger: float) -> Bools:
    """References x references: whether the second holds that share of the first, and is larger."""
    sizes = sample.sizes[:, None]
    return (sample.overlaps >= held * sizes) & (sample.sizes >= larger * sizes)
