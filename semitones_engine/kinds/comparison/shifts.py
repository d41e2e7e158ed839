"""Changes of abundance that only move cells about within one population.

Where a condition changes many features of a population, integration leaves its cells partly apart.
Some neighbourhoods in it then gain what others lose, though it has as many cells as before.
"""

import numpy as np

from semitones_engine.spec.arrays import Float64s, Int64s

_HELD = 0.8
"""The share of a neighbourhood that another must hold to enclose it."""


def shifted_within(direction: Int64s, overlap: Float64s) -> Int64s:
    """For each reference that changed: the smallest around it with gains and losses, or -1.

    `direction` is 1 for a significant gain, -1 for a loss and else 0. `overlap` is references x
    references: the sum over cells of the product of two memberships.
    """
    size = np.diag(overlap)
    inside = overlap >= _HELD * size[:, None]
    both = inside[direction > 0].any(axis=0) & inside[direction < 0].any(axis=0)
    around = inside & both & (direction != direction[:, None]) & (size > size[:, None])
    around[direction == 0] = False
    return np.where(around.any(axis=1), np.where(around, size, np.inf).argmin(axis=1), -1)
