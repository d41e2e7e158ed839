"""A colour for each cell, and its legend. The page and the plots draw the same one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from semitones_engine.spec.arrays import Float32s, Int32s
from semitones_service.views import palette

_STEPS = 129
"""Odd, so that a scale around zero has a colour for it."""
_MOST_CODES = 20
_MOST_CLUSTERS = 100


class Scale(BaseModel):
    """The ends of a range of numbers, as a legend writes them."""

    low: float
    high: float
    low_text: str = Field(examples=["0"])
    high_text: str = Field(examples=["≥ 4.2"])
    unit: str

    def ranges(self, n: int) -> list[str]:
        """Names for n equal parts of it. The outer ones are open, as the scale's ends are."""
        cuts = [_written(x, self.high - self.low) for x in np.linspace(self.low, self.high, n + 1)]
        inner = [f"{start} to {end}" for start, end in pairwise(cuts[1:-1])]
        return [f"below {cuts[1]}", *inner, f"from {cuts[-2]}"]


@dataclass(frozen=True)
class Colouring:
    title: str
    shades: NDArray[np.uint16]
    """Each cell's position in `palette`. The first colour is for cells without a value."""
    palette: list[str]
    layers: list[int]
    """For each colour: cells of a higher layer are drawn on top."""
    missing: str = "no value"
    groups: list[str] | None = None
    """What each further colour stands for, unless they are the steps of `scale`."""
    references: list[str] | None = None
    """The reference of each group, where the groups are references."""
    scale: Scale | None = None


def plain(n_cells: int) -> Colouring:
    return Colouring("", np.ones(n_cells, np.uint16), [palette.GREY, palette.PLAIN], [0, 1])


def by_groups(
    title: str,
    levels: list[str],
    codes: Int32s,
    *,
    missing: str = "no value",
    colours: Sequence[str] = (),
) -> Colouring:
    """`codes` are positions in `levels`, or -1."""
    shown = [palette.GREY, *(colours or palette.group_colours(len(levels)))]
    layers = [0, *[1] * len(levels)]
    return Colouring(title, (codes + 1).astype(np.uint16), shown, layers, missing, groups=levels)


def by_amount(title: str, values: Float32s, unit: str, *, clip: bool = True) -> Colouring:
    """For what a cell has none or some of."""
    known = values[np.isfinite(values)]
    return _on_ramp(title, values, unit, palette.AMOUNT, *(_bulk if clip else _span)(known))


def by_change(title: str, values: Float32s, unit: str, *, missing: str = "not tested") -> Colouring:
    """For fold changes: blue below zero and red above. Changes under 1 stay pale."""
    reach = max(_bulk(np.abs(values[np.isfinite(values)]))[1], 1)
    layers = [1 + abs(step - _STEPS // 2) for step in range(_STEPS)]
    return _on_ramp(title, values, unit, palette.CHANGE, -reach, reach, layers, missing)


def by_numbers(title: str, values: NDArray[np.float64]) -> Colouring:
    """For a user's column, whose whole numbers may stand for clusters, batches or years."""
    known = np.isfinite(values)
    distinct = np.unique(values[known])
    if not _are_codes(distinct):
        return _on_ramp(title, values, "", palette.MEASURE, *_bulk(values[known]))
    codes = np.where(known, np.searchsorted(distinct, values), -1).astype(np.int32)
    return by_groups(title, [str(int(number)) for number in distinct], codes)


def _are_codes(distinct: NDArray[np.float64]) -> bool:
    if (distinct != np.round(distinct)).any():
        return False
    if len(distinct) <= _MOST_CODES:
        return True
    # Clusters are numbered from 0 or 1, with few gaps.
    from_start = abs(distinct[0]) <= 1 and distinct[-1] <= 1.2 * len(distinct)
    return len(distinct) <= _MOST_CLUSTERS and bool(from_start)


def _span(known: NDArray[np.floating]) -> tuple[float, float]:
    return (float(known.min()), float(known.max())) if len(known) else (0, 0)


def _bulk(known: NDArray[np.floating]) -> tuple[float, float]:
    """The range without a few extreme cells, which would leave all others one colour."""
    low = np.quantile(known, 0.01, method="lower") if len(known) else 0
    above = known[known > low]
    if not len(above):
        return _span(known)
    return float(low), float(np.quantile(above, 0.99, method="higher"))


def _on_ramp(
    title: str,
    values: NDArray[np.floating],
    unit: str,
    stops: Sequence[str],
    low: float,
    high: float,
    layers: Sequence[int] = range(1, _STEPS + 1),
    missing: str = "no value",
) -> Colouring:
    known = np.isfinite(values)
    shares = np.clip((values[known] - low) / (high - low or 1), 0, 1)
    shades = np.zeros(len(values), np.uint16)
    shades[known] = 1 + np.rint(shares * (_STEPS - 1))
    least, most = _span(values[known])
    scale = Scale(
        low=low,
        high=high,
        low_text="≤ " * (least < low) + _written(low, high - low),
        high_text="≥ " * (most > high) + _written(high, high - low),
        unit=unit,
    )
    colours = [palette.GREY, *palette.ramp(stops, _STEPS)]
    return Colouring(title, shades, colours, [0, *layers], missing, scale=scale)


def _written(number: float, span: float) -> str:
    """With the digits that tell the ends of a scale apart, and no comma in a year."""
    decimals = max(0, 2 - int(np.floor(np.log10(span or abs(number) or 1))))
    rounded = round(number, decimals) + 0.0
    return f"{rounded:,.15g}" if abs(rounded) >= 10_000 else f"{rounded:.15g}"
