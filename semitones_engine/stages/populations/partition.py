"""Cells divided into groups by the neighbourhoods that they share.

Two cells are linked by the sum, over neighbourhoods, of their memberships' product over the
neighbourhood's size. The groups raise the modularity of that graph. It is never formed: all that
is needed follows from each group's summed memberships.
"""

import numpy as np
from scipy import sparse

from semitones_engine.spec.arrays import Float32s, Float64s, Int64s
from semitones_engine.stages.merging import merge_closest
from semitones_engine.stages.populations.sample import Sample

_RESOLUTION = 1.5
_ALIKE = 0.75
"""The cosine of two groups' links from which they are one, however many cells that makes."""
_ROUNDS = 4


def divide(sample: Sample) -> Int64s:
    """A group for each sampled cell. Each reference starts one; groups merge and cells move."""
    group = (sample.memberships / np.sqrt(sample.sizes, dtype=np.float32)).argmax(axis=1)
    for round_ in range(_ROUNDS):
        group = np.unique(group, return_inverse=True)[1]
        if round_:
            group = _merged(summed_memberships(sample, group), sample.sizes)[group]
        pulls = attractions(summed_memberships(sample, group), sample.sizes)
        group = (sample.memberships @ pulls).argmax(axis=1)
    return np.unique(group, return_inverse=True)[1]


def summed_memberships(sample: Sample, group: Int64s) -> Float64s:
    """Groups x references."""
    members = sparse.csc_array((sample.weights, group, np.arange(len(group) + 1)))
    return np.asarray(members @ sample.memberships, np.float64)


def attractions(sums: Float64s, sizes: Float64s) -> Float32s:
    """References x groups. A cell's memberships times these: the modularity it adds to each."""
    expected = sums.sum(axis=1, keepdims=True) / sums.sum()
    return np.asarray((sums / sizes - _RESOLUTION * expected).T, np.float32)


def _merged(sums: Float64s, sizes: Float64s) -> Int64s:
    """Each group's new number, after joining the most closely linked pairs one by one."""
    return merge_closest((sums / sizes) @ sums.T + 1e-30, _closeness, above=1)


def _closeness(links: Float64s) -> Float64s:
    volume, within = links.sum(axis=1), np.sqrt(links.diagonal())
    over_chance = links / np.outer(volume, volume) * volume.sum() / _RESOLUTION
    return np.asarray(np.maximum(over_chance, links / np.outer(within, within) / _ALIKE))
