"""The references as a tree, and a population for each cell, from the memberships alone."""

from dataclasses import dataclass, replace

import numpy as np

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Bools, Float32s, Int64s
from semitones_engine.stages.populations import partition
from semitones_engine.stages.populations.hierarchy import NONE, find_parents, find_repeats
from semitones_engine.stages.populations.sample import CELLS_PER_BLOCK, Sample, Scale, sample_cells
from semitones_engine.stages.scoring import Membership

_SHARP = 0.9
"""The sharpness from which a small neighbourhood is a population, and no patch of a larger one."""
_SMALL = 0.6
"""Such a neighbourhood's greatest size, as a share of the group that it lies in."""
_FADING = 0.6
"""A splinter's greatest sharpness, as a share of the sharpest group's."""
_HELD = 0.3


@dataclass(frozen=True)
class Populations:
    """Values are positions among the references, or `NONE`."""

    same_as: Int64s
    """For each reference, the distinct one that stands for it."""
    parent: Int64s
    """For each reference, the smallest distinct one that holds it."""
    of_cells: Int64s
    """For each cell, the distinct reference that best fits the cell's group."""


def find_populations(similarities: Float32s, membership: Membership) -> Populations:
    """`similarities` is cells x references. It is read twice; the rest is done on a sample."""
    scale = Scale.of(similarities, membership)
    sample = sample_cells(similarities, membership, scale)
    group = partition.divide(sample)
    rare = _rare(sample, group)
    # What is left of a group without its rare populations may have a better fit than the whole.
    is_left = ~(sample.memberships[:, rare] > 0.5).any(axis=1)
    best_fits = _best_fits(sample, group, is_left)
    sums = partition.summed_memberships(sample, group)
    kept = ~_splinters(sample, group, best_fits)
    best_fits = best_fits[kept]
    pulls = partition.attractions(sums, sample.sizes)[:, kept] / scale.span[:, None]

    def label(first: int, last: int) -> Int64s:
        excess = scale.excess(similarities[first:last])
        labels = best_fits[(excess @ pulls).argmax(axis=1)]
        for reference in rare:
            labels[excess[:, reference] > scale.span[reference] / 2] = reference
        return np.asarray(labels)

    of_cells = np.concatenate(run_blocks(label, len(similarities), block=CELLS_PER_BLOCK))
    same_as = find_repeats(sample, np.append(best_fits, rare))
    return Populations(same_as, find_parents(sample, same_as), of_cells)


def _best_fits(sample: Sample, group: Int64s, counted: Bools | bool = True) -> Int64s:
    """For each group, the reference with the highest F1 for its `counted` cells."""
    weights = (sample.weights * np.maximum(counted, 1e-6)).astype(np.float32)
    sums = partition.summed_memberships(replace(sample, weights=weights), group)
    return np.asarray((sums / (np.bincount(group, weights)[:, None] + sample.sizes)).argmax(axis=1))


def _rare(sample: Sample, group: Int64s) -> Int64s:
    """Small neighbourhoods with a sharp edge, largest first. Modularity is blind to them."""
    host = partition.summed_memberships(sample, group).argmax(axis=0)
    is_small = sample.sizes <= _SMALL * np.bincount(group, sample.weights)[host]
    is_distinct = find_repeats(sample, _best_fits(sample, group)) == NONE
    rare = np.flatnonzero(is_small & is_distinct & (sample.sharpness >= _SHARP))
    return rare[np.argsort(-sample.sizes[rare], kind="stable")]


def _splinters(sample: Sample, group: Int64s, best_fits: Int64s) -> Bools:
    """Which groups are patches of noise: their edge fades, and sharp populations hold them."""
    sharpness = sample.sharpness[best_fits]
    fades = sharpness < _FADING * sharpness.max()
    held = partition.summed_memberships(sample, group)[:, best_fits[~fades]].sum(axis=1)
    return np.asarray(fades & (held >= _HELD * np.bincount(group, sample.weights)))
