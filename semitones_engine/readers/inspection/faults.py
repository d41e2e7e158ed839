"""What makes a matrix unfit for an analysis, although it can be read."""

import numpy as np
import pyarrow as pa

from semitones_engine.readers.inspection.logarithms import EXACT, LINEAR, ROUNDED, USUAL
from semitones_engine.readers.inspection.survey import STEP, Survey
from semitones_engine.readers.inspection.values import LARGEST_LOGGED, judge
from semitones_engine.readers.source import listing
from semitones_engine.spec.arrays import Bools
from semitones_engine.spec.summary import Notice

STRAY_SHARE = 0.01
"""Centring makes far more of the values negative than this."""
MIN_CELLS = 5
MIN_DETECTED = 10


def find_fault(name: str, found: Survey, cells: pa.Array, features: pa.Array) -> Notice | None:
    if n_negative := found.count("n_negative"):
        # Corrected logarithms may dip below zero here and there, and are sound.
        unlogged = not found.count("n_fractional") or found.cells["highest"].max() > LARGEST_LOGGED
        if n_negative > STRAY_SHARE * found.count("n_positive") or (
            n_negative > 1 and not unlogged
        ):
            return None
        cell, feature, value = _first_negative(found)
        return Notice(
            code="stray_negative_values",
            detail=f"{name!r} has the value {value:g} for the cell {cells[cell].as_py()!r} and the "
            f"feature {features[feature].as_py()!r}. Only {n_negative:,} of its values are below "
            "zero, so it is neither counts nor centred. Set them to 0, or read the files with "
            "`values` set to `scaled` to have all values scored as they are.",
        )
    if not found.count("n_fractional") or len(groups := _cells_by_scale(found)) < 2:
        return None
    described = (
        f"{group.sum():,} are {scale}, such as "
        f"{listing(cells.take(np.flatnonzero(group)[:3]).to_pylist())}"
        for scale, group in groups.items()
    )
    return Notice(
        code="mixed_scales",
        detail=f"The cells of {name!r} are on different scales, which would pass for biology: "
        f"{'; '.join(described)}. Send the counts of all cells, or send each part by itself.",
    )


def _first_negative(found: Survey) -> tuple[int, int, float]:
    matrix = found.matrix
    for start in range(0, len(matrix.values), STEP):
        part = matrix.values[start : start + STEP]
        places = start + np.flatnonzero((part < 0) & np.isfinite(part))
        features = np.searchsorted(matrix.indptr, places, side="right") - 1
        for at in np.flatnonzero(np.isin(features, found.features))[:1]:
            place = places[at]
            return int(matrix.indices[place]), int(features[at]), float(matrix.values[place])
    raise AssertionError("the survey counted a negative value")


def _cells_by_scale(found: Survey) -> dict[str, Bools]:
    """The groups of cells that are surely on one scale."""
    records, smallest = found.cells, found.smallest
    telling = np.isfinite(smallest[2]) & (records["n_positive"] >= MIN_DETECTED)
    misfits = np.array([scale.misfit(smallest) for scale in USUAL])
    sure = telling & (misfits < EXACT) & ((misfits < ROUNDED).sum(axis=0) == 1)
    groups = dict(zip(map(str, USUAL), sure, strict=True))
    groups[str(LINEAR)] |= telling & (records["n_fractional"] == 0)
    least = max(MIN_CELLS, 0.002 * telling.sum())
    groups = {scale: group for scale, group in groups.items() if group.sum() >= least}
    if list(groups) == [str(LINEAR)]:
        # Logarithms that show no molecules, as of TPM, are known only as a group.
        rest = telling & (misfits[0] > ROUNDED) & ~groups[str(LINEAR)]
        if rest.sum() >= max(least, 0.05 * telling.sum()) and judge(found, rest).kind == "logged":
            groups["logged"] = rest
    return groups
