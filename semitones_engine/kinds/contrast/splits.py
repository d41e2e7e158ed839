"""A contrast as the cells that take part in it, and how far each is on the first side."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from semitones_engine.spec.arrays import Bools, Float32s, Int64s
from semitones_engine.stages.populations.sample import Scale
from semitones_engine.stages.scoring import Membership

TAKES_PART = 0.25
"""The membership from which a cell is in a contrast."""


@dataclass(frozen=True)
class Split:
    cells: Bools
    """Which of the analysed cells take part. No other is looked at."""
    shares: Float32s
    """Those cells x contrasts: 1 on the first side, 0 on the second, or in between."""

    @classmethod
    def of(cls, parts: Float32s, whole: Float32s) -> "Split":
        """From the cells' memberships of each first side, and of both sides together."""
        cells = whole >= TAKES_PART
        return cls(cells, np.minimum(parts[cells] / whole[cells, None], 1))


Splitter: TypeAlias = Callable[[Float32s], Split]
"""Takes cells x memberships, so that the same contrast can be made with features held out."""


def memberships(similarities: Float32s) -> Float32s:
    """From 0 for the background to 1 for the most similar cell, as parents are found."""
    scale = Scale.of(similarities, Membership.of(similarities))
    excess = scale.excess(similarities)
    return np.divide(excess, scale.span, out=excess)


def within(children: Int64s, parent: int, members: Float32s) -> Split:
    """Each of the `children` against the rest of the `parent`."""
    return Split.of(members[:, children], members[:, parent])


def between(inner: int | None, members: Float32s) -> Split:
    """The first column against the second. Cells in both belong to the `inner` one, if any."""
    sides = apart(inner, members)
    return Split.of(sides[:, :1], sides.sum(axis=1))


def apart(inner: int | None, members: Float32s) -> Float32s:
    if inner is None:
        return members
    sides = members.copy()
    sides[:, 1 - inner] = np.maximum(members[:, 1 - inner] - members[:, inner], 0)
    return sides
