"""The references as a tree, and a population for each cell, from the memberships alone."""

from dataclasses import dataclass, replace

import numpy as np

from semitones_engine.runtime.parallel import by_rows
from semitones_engine.spec.arrays import Bools, Float32s, Int64s
from semitones_engine.stages.populations import partition
from semitones_engine.stages.populations.hierarchy import NONE, find_parents, find_repeats
from semitones_engine.stages.populations.sample import Sample, Scale, sample_cells
from semitones_engine.stages.scoring import Membership

_MEMBER = 0.5
_SHARP = 0.9
"""The sharpness from which a small neighbourhood is a population, and no patch of a larger one."""
_SMALL = 0.6
"""Such a neighbourhood's greatest size, as a share of the group that it lies in."""
_FADING = 0.6
"""A splinter's greatest sharpness, as a share of the sharpest group's."""
_ILL_FITTING = 0.4
"""Or its greatest F1, as a share of the highest."""
_HELD = 0.3


@dataclass(frozen=True)
class Populations:
    """References are given by their positions, and `NONE` stands for none."""

    same_as: Int64s
    """For each reference, the distinct one that stands for it."""
    parent: Int64s
    """For each reference, the smallest one that holds it; distinct if the reference is."""
    common: Int64s
    """For each group of cells, the reference that fits it best."""
    rare: Int64s
    """The references that take their members out of a group, largest first."""
    pulls: Float32s
    """References x groups: how much a membership draws a cell to a group."""
    scale: Scale

    def of_cells(self, similarities: Float32s, has_markers: Bools) -> Int64s:
        """Each cell's population. A reference without markers describes no cell."""
        common = np.where(has_markers[self.common], self.common, NONE)
        span, pulls = self.scale.span, self.pulls / self.scale.span[:, None]

        def label(rows: Float32s) -> Int64s:
            excess = self.scale.excess(rows)
            labels = common[(excess @ pulls).argmax(axis=1)]
            for reference in self.rare[has_markers[self.rare]]:
                labels[excess[:, reference] > _MEMBER * span[reference]] = reference
            return np.asarray(labels)

        return by_rows(label, similarities)


def find_populations(
    similarities: Float32s, membership: Membership, *, eligible: Bools | None = None
) -> Populations:
    """`similarities` is cells x references. It is read once; the rest is done on a sample.

    Only `eligible` references, by default all, shape the populations.
    """
    scale = Scale.of(similarities, membership)
    whole = sample_cells(similarities, membership, scale)
    used = np.arange(len(scale.span)) if eligible is None else np.flatnonzero(eligible)
    sample = Sample(whole.memberships[:, used], whole.weights, whole.merits[used])
    group = partition.divide(sample)
    rare = _rare(sample, group)
    # What is left of a group without its rare populations may have a better fit than the whole.
    is_left = np.asarray((sample.memberships[:, rare] <= _MEMBER).all(axis=1))
    common = _best_fits(sample, group, is_left)
    kept = ~_splinters(sample, group, common)
    sums = partition.summed_memberships(sample, group)
    pulls = np.zeros((len(scale.span), kept.sum()), np.float32)
    pulls[used] = partition.attractions(sums, sample.sizes)[:, kept]
    common, rare = used[common[kept]], used[rare]
    same_as = find_repeats(whole, np.append(common, rare))
    return Populations(same_as, find_parents(whole, same_as), common, rare, pulls, scale)


def _best_fits(sample: Sample, group: Int64s, counted: Bools | bool = True) -> Int64s:
    """For each group, the reference with the highest F1 for its `counted` cells."""
    weights = (sample.weights * np.maximum(counted, 1e-6)).astype(np.float32)
    sums = partition.summed_memberships(replace(sample, weights=weights), group)
    f1 = 2 * sums / (np.bincount(group, weights)[:, None] + sample.sizes)
    return np.asarray((f1 * sample.merits).argmax(axis=1))


def _rare(sample: Sample, group: Int64s) -> Int64s:
    """Small neighbourhoods with a sharp edge, largest first. Modularity is blind to them."""
    host = partition.summed_memberships(sample, group).argmax(axis=0)
    is_small = sample.sizes <= _SMALL * np.bincount(group, sample.weights)[host]
    is_distinct = find_repeats(sample, _best_fits(sample, group)) == NONE
    rare = np.flatnonzero(is_small & is_distinct & (sample.sharpness >= _SHARP))
    return rare[np.argsort(-sample.sizes[rare], kind="stable")]


def _splinters(sample: Sample, group: Int64s, best_fits: Int64s) -> Bools:
    """Which groups are noise: no sharp neighbourhood fits them, and other populations hold them."""
    sums, n_members = (
        partition.summed_memberships(sample, group),
        np.bincount(group, sample.weights),
    )
    sharpness = sample.sharpness[best_fits]
    f1 = 2 * sums[:, best_fits].diagonal() / (n_members + sample.sizes[best_fits])
    is_weak = (sharpness < _FADING * sharpness.max()) | (f1 < _ILL_FITTING * f1.max())
    return np.asarray(is_weak & (sums[:, best_fits[~is_weak]].sum(axis=1) >= _HELD * n_members))
