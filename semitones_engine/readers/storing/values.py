"""Tells from a matrix's numbers what they are, so that nothing is logged twice."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.spec.arrays import Float64s, Int32s, Int64s
from semitones_engine.spec.summary import ValueKind
from semitones_engine.storage.dataset import SparseMatrix

STEP = 1 << 18
SAMPLED_CELLS = 200
LARGEST_LOGGED = 30.0
"""The base-2 logarithm of a billion."""


@dataclass(frozen=True)
class Survey:
    kind: ValueKind
    whole: bool
    """Whether every finite value is a whole number."""
    n_not_finite: int
    n_empty_cells: int


def survey(matrix: SparseMatrix) -> Survey:
    lowest, highest, whole, n_not_finite = np.inf, -np.inf, True, 0
    detected = np.zeros(matrix.n_cells, bool)
    for start in range(0, len(matrix.values), STEP):
        values = matrix.values[start : start + STEP]
        finite = np.isfinite(values)
        if not finite.all():
            n_not_finite += int((~finite).sum())
            values = values[finite]
        lowest, highest = values.min(initial=lowest), values.max(initial=highest)
        whole = whole and bool((values == np.rint(values)).all())
        if not detected.all():
            detected[matrix.indices[start : start + STEP]] = True

    kind: ValueKind
    if lowest < 0:
        kind = "scaled"
    elif whole:
        kind = "binary" if lowest == highest == 1 else "counts"
    else:
        kind = _fractional_kind(*_sample(matrix, np.flatnonzero(detected)), float(highest))
    return Survey(kind, whole, n_not_finite, int((~detected).sum()))


def _sample(matrix: SparseMatrix, candidates: Int64s) -> tuple[Int32s, Float64s]:
    """The finite entries of some evenly spread cells."""
    sampled = np.zeros(matrix.n_cells, bool)
    sampled[candidates[:: -(-len(candidates) // SAMPLED_CELLS)]] = True
    places = np.concatenate(
        [
            start + np.flatnonzero(sampled[matrix.indices[start : start + STEP]])
            for start in range(0, len(matrix.indices), STEP)
        ]
    )
    places = places[np.isfinite(matrix.values[places])]
    return matrix.indices[places], matrix.values[places].astype(np.float64)


def _fractional_kind(cells: Int32s, values: Float64s, highest: float) -> ValueKind:
    if not len(values):
        return "normalized" if highest > LARGEST_LOGGED else "logged"
    order = np.lexsort((values, cells))
    by_cell = np.split(values[order], np.flatnonzero(np.diff(cells[order])) + 1)
    # A cell's two smallest values nearly always stand for one molecule and two, so they show the
    # scale even after features were dropped.
    smallest = [distinct[:2] for cell in by_cell if len(distinct := np.unique(cell)) > 1]
    one, two = np.reshape(smallest, (-1, 2)).T
    totals = np.array([cell.sum() for cell in by_cell])

    if len(totals) > 1 and totals.std() < 1e-3 * totals.mean():
        return "normalized"
    could_be_logged = highest <= LARGEST_LOGGED and not _doubles(one, two)
    if could_be_logged and any(_doubles(b**one - 1, b**two - 1) for b in (np.e, 2.0, 10.0)):
        return "logged"
    # Corrected and estimated counts stay close to whole numbers; by chance a tenth would be.
    if np.mean((np.abs(values - np.rint(values)) < 0.05) & (values > 0.5)) > 0.5:
        return "counts"
    return "logged" if could_be_logged else "normalized"


def _doubles(one: Float64s, two: Float64s) -> bool:
    return bool(np.sum(np.abs(two - 2 * one) < 2e-3 * one) > len(one) / 2)
