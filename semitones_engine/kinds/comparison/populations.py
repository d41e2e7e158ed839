"""A neighbourhood's change of abundance counts only if its population changes the same way.

Where a condition changes many features of a population, integration leaves its cells partly apart.
Some neighbourhoods in it then gain what others lose, though it has as many cells as before.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from semitones_engine.kinds.comparison.abundance import Abundance, abundance_of, likeness, votes_of
from semitones_engine.kinds.comparison.count_model import Effects
from semitones_engine.kinds.comparison.design import Design
from semitones_engine.runtime.parallel import ROWS_PER_BLOCK, run_blocks
from semitones_engine.spec.arrays import Bools, Float32s, Float64s, Floats, Int64s
from semitones_engine.stages.populations.populations import Populations

_ALIKE = 0.8
"""The correlation of two populations' scores from which they may be two states of one."""
_LINKED = 0.4
"""Or the cosine of their links through shared neighbourhoods."""
_CHANGED = 0.01
"""The p-value below which a neighbourhood's gain may be another's loss."""


@dataclass(frozen=True)
class Census:
    """Every cell counted once, in its population."""

    counts: Float64s
    """Samples x populations."""
    held: Float64s
    """Populations x references: the sum of the memberships."""

    @classmethod
    def of(
        cls, populations: Populations, similarities: Float32s, sample: Int64s, n_samples: int
    ) -> "Census":
        """`sample` is that of each row of `similarities`, or -1."""
        labels = populations.of_cells(similarities, np.ones(similarities.shape[1], np.bool_))
        names, population = np.unique(labels, return_inverse=True)
        members = _indicators(population, len(names))

        def held(first: int, last: int) -> Float32s:
            return np.asarray(
                members[:, first:last] @ populations.scale.excess(similarities[first:last])
            )

        counts = np.zeros((n_samples, len(names)))
        np.add.at(counts, (sample[sample >= 0], population[sample >= 0]), 1)
        blocks = run_blocks(held, len(sample), block=ROWS_PER_BLOCK)
        return cls(counts, np.sum(blocks, axis=0, dtype=np.float64))

    @property
    def home(self) -> Int64s:
        """For each reference, the population that holds most of it."""
        return np.asarray(self.held.argmax(axis=0))

    @property
    def parts(self) -> Float64s:
        """Populations x references: the share of each neighbourhood that lies in each."""
        return np.asarray(self.held / np.maximum(self.held.sum(axis=0), 1e-30))

    def kin(self, scores: Floats) -> Bools:
        """Populations x populations: whether they have the same markers, or no edge between."""
        links = self.parts @ self.parts.T
        linked = links >= _LINKED * np.sqrt(np.outer(links.diagonal(), links.diagonal()))
        return np.asarray(linked | (likeness(self.parts @ scores) >= _ALIKE))

    def joined(self, pairs: Bools) -> "Census":
        n_groups, group = connected_components(pairs, directed=False)
        members = _indicators(group, n_groups)
        return Census(self.counts @ members.T, members @ self.held)


def population_effects(found: Abundance, census: Census, design: Design, scores: Floats) -> Effects:
    """For each reference, the change of the population that holds it.

    The condition itself may have split a population in two. So kin are counted together if one
    holds a neighbourhood that gains, and the other one that loses.
    """
    own, kin = found.effects, census.kin(scores)
    direction = np.sign(own.log2_fold_change) * (own.p_value < _CHANGED)
    change, p = np.empty((2, *direction.shape))
    for level, signs in enumerate(direction):
        gains, loses = (np.isin(range(len(kin)), census.home[signs == sign]) for sign in (1, -1))
        whole = census.joined(kin & np.outer(gains, loses))
        counts, votes = whole.counts[design.samples], votes_of(whole.parts @ scores)
        effects = abundance_of(counts, design, counts.sum(axis=1), votes).effects
        change[level] = effects.log2_fold_change[level, whole.home]
        p[level] = effects.p_value[level, whole.home]
    return Effects(change, p)


def _indicators(group: Int64s, n_groups: int) -> sparse.csc_array:
    """Groups x members."""
    ones, n = np.ones(len(group), np.float32), len(group)
    return sparse.csc_array((ones, group, np.arange(n + 1)), shape=(n_groups, n))
