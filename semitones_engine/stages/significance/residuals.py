"""Neighbourhoods with the design taken out, and how what is left is spread in each stratum."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.runtime.parallel import kernel, run_blocks
from semitones_engine.spec.arrays import Float32s, Float64s, Floats, Int64s
from semitones_engine.stages.matrix.dense import aligned_zeros
from semitones_engine.stages.matrix.lanes import LANES
from semitones_engine.stages.significance import cumulants
from semitones_engine.stages.significance.design import Design

_NOTHING_LEFT = 1e-5
"""Residuals below this share of the similarities' span are rounding: the design explains it all."""
_BLUR = 0.002
"""Similarities count as known only to this share of their span. Otherwise a stratum where one is
flat would make markers of its faintest ripples."""


@dataclass(frozen=True)
class Residuals:
    values: Float32s
    """Cells x references, padded for the sparse products."""
    scale: Float64s
    """For each reference, the factor that brings its values into [-1, 1]; 0 if nothing is left."""
    tables: Float64s
    """References x strata x nodes x 4: the cumulant generating function of the scaled values."""
    moments: Float64s
    """Strata x 4 x references: their exact variance, and the tables' second to fourth cumulants."""
    blur: Float64s
    """For each reference, the variance of `_BLUR` once scaled."""


def residuals_of(similarities: Floats, design: Design) -> Residuals:
    n_cells, n = similarities.shape
    given = np.ascontiguousarray(similarities, np.float32)
    out = Residuals(
        aligned_zeros(n_cells, n),
        np.zeros(n),
        np.empty((n, design.n_strata, len(cumulants.NODES), 4)),
        np.zeros((design.n_strata, 4, n)),
        np.zeros(n),
    )

    def fill(first: int, last: int) -> None:
        own = slice(first, last)
        low, high, squares, span = _subtract_fit(
            given, design.stratum, design.basis, design.n_strata, first, last, out.values
        )
        reach = np.maximum(-low, high).max(axis=0)
        scale = np.divide(1, reach, out=out.scale[own], where=reach > _NOTHING_LEFT * span + 1e-30)
        out.blur[own] = (_BLUR * span * scale) ** 2
        out.moments[:, 0, own] = squares * scale**2 / design.sizes[:, None]
        out.moments[:, 1:, own] = cumulants.tabulate(
            out.values, design.stratum, first, low, high, scale, out.tables[own]
        )

    run_blocks(fill, n, block=LANES)
    return out


@kernel
def _subtract_fit(
    given: Float32s,
    stratum: Int64s,
    basis: Float64s,
    n_strata: int,
    first: int,
    last: int,
    out: Float32s,
) -> tuple[Float32s, Float32s, Float64s, Float32s]:
    """Fill these columns. Gives strata x columns: least, most and sum of squares; and each span."""
    width = last - first
    fit = np.zeros((n_strata, basis.shape[1], width))
    least, most = given[0, first:last].copy(), given[0, first:last].copy()
    for cell in range(len(given)):
        row, own = given[cell, first:last], fit[stratum[cell]]
        for j in range(width):
            least[j] = row[j] if row[j] < least[j] else least[j]
            most[j] = row[j] if row[j] > most[j] else most[j]
        for term in range(len(own)):
            weight = basis[cell, term]
            for j in range(width):
                own[term, j] += weight * row[j]
    low, high = np.zeros((n_strata, width), np.float32), np.zeros((n_strata, width), np.float32)
    squares, left = np.zeros((n_strata, width)), np.empty(width)
    for cell in range(len(given)):
        h, row, target = stratum[cell], given[cell, first:last], out[cell, first:last]
        for j in range(width):
            left[j] = row[j]
        for term in range(basis.shape[1]):
            weight = basis[cell, term]
            for j in range(width):
                left[j] -= weight * fit[h, term, j]
        for j in range(width):
            target[j] = value = np.float32(left[j])
            low[h, j] = value if value < low[h, j] else low[h, j]
            high[h, j] = value if value > high[h, j] else high[h, j]
            squares[h, j] += left[j] * left[j]
    return low, high, squares, most - least
