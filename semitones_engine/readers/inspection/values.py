"""Tells from a matrix's numbers what they are, so that nothing is logged twice or not at all."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semitones_engine.readers.inspection.logarithms import (
    LINEAR,
    LOGARITHMS,
    Scale,
    find_scale,
    is_normalised_between_logarithms,
)
from semitones_engine.readers.inspection.smoothing import is_smoothed
from semitones_engine.readers.inspection.survey import Survey
from semitones_engine.spec.arrays import Bools, Float64s, Int64s
from semitones_engine.spec.summary import ValueKind

SAMPLED_CELLS = 200
LARGEST_LOGGED = 30.0
"""The base-2 logarithm of a billion."""
LONGEST_LOGGED_TAIL = 10
"""Logarithms seldom reach this many times their median; counts do."""


@dataclass(frozen=True)
class Values:
    kind: ValueKind
    scale: Scale | None = None
    """Known only if the numbers prove it."""
    smoothed: bool = False
    logged_again: bool = False
    """Logged, normalised and logged again, which cannot be undone."""


def judge(found: Survey, among: Bools) -> Values:
    """What the values of these cells are."""
    records = found.cells[among]
    negative = bool(records["n_negative"].any())
    if not records["n_fractional"].any():
        binary = records["highest"].max(initial=0) <= 1
        return Values("scaled" if negative else "binary" if binary else "counts", LINEAR)

    _, distinct = np.unique(records["fingerprint"], return_index=True)
    cells = np.sort(np.flatnonzero(among)[distinct[:: -(-len(distinct) // SAMPLED_CELLS)]])
    smallest, totals = found.smallest[:, cells], found.cells["total"][cells]
    could_be_logged = records["highest"].max() <= LARGEST_LOGGED
    scale = None if negative else find_scale(smallest)
    if scale is not None and scale.bases and could_be_logged:
        return Values("logged", scale)
    if (
        could_be_logged
        and scale is None
        and not negative
        and is_normalised_between_logarithms(smallest)
    ):
        return Values("logged", logged_again=True)

    rows, features, values = found.sample(cells)
    smoothed = scale is None and is_smoothed(rows, features, values, logged=could_be_logged)
    if negative:
        return Values("scaled", smoothed=smoothed)
    if len(totals) > 1 and _spread(totals) < 1e-3:
        return Values("normalized", scale, smoothed)
    if could_be_logged and scale is None and (base := _base_of_equal_totals(rows, values)):
        return Values("logged", base, smoothed)
    # Corrected and estimated counts stay close to whole numbers; by chance a tenth would be.
    if np.mean((np.abs(values - np.rint(values)) < 0.05) & (values > 0.5)) > 0.5:
        return Values("counts", scale, smoothed)
    median, far = np.quantile(values, [0.5, 0.999])
    # Most of a cell's features have no more than a molecule or two.
    estimated = scale is None and 0.8 < median < 2.5
    sparse = len(values) < 0.7 * len(cells) * len(found.features)
    unlogged = _has_long_tail(median, far) or (estimated and sparse and _is_noisy(features, values))
    if could_be_logged and scale is None and (smoothed or not unlogged):
        return Values("logged", smoothed=smoothed)
    return Values("counts" if estimated else "normalized", scale, smoothed)


def _is_noisy(features: Int64s, values: Float64s) -> bool:
    """The highest counts vary at least as much as their mean; their logarithms far less."""
    highest = np.argsort(np.bincount(features, values))[-20:]
    own = (values[features == feature] for feature in highest)
    return bool(np.median([each.var() / each.mean() for each in own if len(each)]) > 0.7)


def _has_long_tail(median: float, far: float) -> bool:
    return far > min(LONGEST_LOGGED_TAIL * max(median, 0.8), math.log2(1e6))


def _base_of_equal_totals(rows: Int64s, values: Float64s) -> Scale | None:
    """Logged TPM shows no molecules, but only the right base gives all cells about one total."""
    if rows.max() < 2:
        return None
    spreads = {scale: _spread(np.bincount(rows, scale.undo(values))) for scale in LOGARITHMS}
    best, runner_up, _ = sorted(spreads, key=spreads.__getitem__)
    return best if spreads[best] < min(0.05, spreads[runner_up] / 3) else None


def _spread(totals: NDArray[Any]) -> float:
    return float(totals.std() / totals.mean())
