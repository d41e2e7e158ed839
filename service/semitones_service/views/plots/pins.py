"""References on a map, with numbers that do not cover each other."""

from typing import TYPE_CHECKING

import numpy as np

from semitones_engine.spec.arrays import Float32s, Float64s
from semitones_service.views.palette import INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NUMBERED = 200
_TAG = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
_LEADER = {"arrowstyle": "-", "color": INK, "linewidth": 0.4, "shrinkA": 0, "shrinkB": 2}
_TAG_POINTS = np.array([15, 10])
"""The room that a number of three digits needs."""
_OFFSETS = np.array(
    [
        (radius * np.cos(angle), radius * np.sin(angle))
        for radius in range(11, 200, 8)
        for angle in np.pi / 4 + np.linspace(0, 2 * np.pi, radius, endpoint=False)
    ]
)
"""Where a number may go, in points from its reference, nearest first."""


def draw_pins(axes: "Axes", places: Float32s, numbers: list[int]) -> None:
    """The axes' limits must be final, since room is measured on paper."""
    x, y = places.T
    axes.scatter(x, y, s=22, facecolors="none", edgecolors=INK, linewidths=0.7)
    if len(numbers) > _MOST_NUMBERED:
        return
    axes.apply_aspect()
    on_paper = axes.transData.transform(places) * 72 / axes.figure.dpi
    for number, place, offset in zip(numbers, places, _free_offsets(on_paper), strict=True):
        axes.annotate(
            str(number),
            tuple(place),
            tuple(offset),
            textcoords="offset points",
            arrowprops=_LEADER,
            bbox=_TAG,
            size=6.5,
            ha="center",
            va="center",
        )


def _free_offsets(pins: Float64s) -> list[Float64s]:
    """For each pin, the nearest offset that is clear of all pins and of the numbers so far."""
    offsets: list[Float64s] = []
    taken = pins
    room = np.tile(_TAG_POINTS / 2 + 2, (len(pins), 1))
    for pin in pins:
        clear = (o for o in _OFFSETS if (np.abs(taken - (pin + o)) >= room).any(axis=1).all())
        offsets.append(next(clear, _OFFSETS[-1]))
        taken, room = np.vstack([taken, pin + offsets[-1]]), np.vstack([room, _TAG_POINTS])
    return offsets
