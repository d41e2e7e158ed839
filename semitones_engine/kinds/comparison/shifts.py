"""Changes of abundance that only move cells about within one population.

Where a condition changes many features of a population, integration leaves its cells partly apart.
Some neighbourhoods in it then gain what others lose, though it has as many cells as before.
"""

import numpy as np

from semitones_engine.spec.arrays import Int64s


def shifted_within(direction: Int64s, parent: Int64s) -> Int64s:
    """For each reference that changed: its nearest ancestor that holds gains and losses, or -1.

    `direction` is 1 for a significant gain, -1 for a loss and else 0. `parent` is -1 for none.
    """
    ancestors = {int(one): _ancestors(int(one), parent) for one in np.flatnonzero(direction)}
    holding = {(ancestor, direction[one]) for one, line in ancestors.items() for ancestor in line}
    found = np.full(len(parent), -1)
    for one, line in ancestors.items():
        own = direction[one]
        found[one] = next((a for a in line if direction[a] != own and (a, -own) in holding), -1)
    return found


def _ancestors(reference: int, parent: Int64s) -> list[int]:
    line = []
    while (reference := int(parent[reference])) >= 0:
        line.append(reference)
    return line
