"""The colours of the page and of every plot."""

from collections.abc import Sequence

import numpy as np

INK = "#1d2733"
GREY = "#d5dae1"
PLAIN = "#a9bbd3"
"""Cells that are coloured by nothing."""

AMOUNT = (GREY, "#f6b26b", "#e4572e", "#a4133c", "#3c0a45")
"""From none to much."""
MEASURE = ("#fde725", "#5ec962", "#21918c", "#3b528b", "#440154")
"""For any numbers. It holds no grey, which is left for the missing ones."""
CHANGE = ("#17458f", "#5b9bd5", "#f0e9dc", "#e8805c", "#a4133c")
"""From a fall, through no change, to a rise."""

_DISTINCT = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#17becf"),
    *("#bcbd22", "#393b79", "#f2c80f", "#00695c", "#7fb2f0", "#ffbb78", "#98df8a", "#ff9896"),
    *("#c5b0d5", "#c49c94", "#ad1457", "#637939"),
)
_ROUNDS = (("#000000", 0), ("#000000", 0.35), ("#ffffff", 0.3), ("#000000", 0.6), ("#808080", 0.5))
"""Past the distinct colours, each round is mixed with this much of another."""


def group_colours(n: int) -> list[str]:
    """The first hundred all differ."""
    places = (divmod(i, len(_DISTINCT)) for i in range(n))
    return [_mixed(_DISTINCT[i], *_ROUNDS[lap % len(_ROUNDS)]) for lap, i in places]


def ramp(stops: Sequence[str], steps: int) -> list[str]:
    """Evenly spaced colours from the first stop to the last."""
    alongs = np.linspace(0, len(stops) - 1, steps)
    starts = np.minimum(alongs.astype(int), len(stops) - 2)
    return [_mixed(stops[i], stops[i + 1], x - i) for i, x in zip(starts, alongs, strict=True)]


def _mixed(colour: str, other: str, share: float) -> str:
    pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(own + share * (added - own)) for own, added in pairs).hex()
