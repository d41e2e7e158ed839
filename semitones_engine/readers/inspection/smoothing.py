"""Notices values that were imputed: averaged over similar cells, or predicted by a model."""

import numpy as np

from semitones_engine.spec.arrays import Float64s, Int64s

MIN_CELLS = 50
MIN_FEATURES = 200
"""A small panel, as of antibodies, is chosen so that its features go together."""
MAX_FEATURES = 2000
MIN_DETECTED = 0.25
SURELY_ALIKE = 0.6
ALIKE = 0.3
"""Measured cells of very distinct types reach this too, but they keep their noise."""
LEAST_NOISE = 0.4
"""A feature's variance over its mean, as logarithms. Sampling molecules gives about 1."""


def is_smoothed(rows: Int64s, features: Int64s, values: Float64s, *, logged: bool) -> bool:
    """From the entries of some distinct cells. Measured cells differ mostly by their own noise."""
    n_cells = int(rows.max(initial=0)) + 1
    common = np.flatnonzero(np.bincount(features) >= MIN_DETECTED * n_cells)
    if n_cells < MIN_CELLS or len(common) < MIN_FEATURES:
        return False
    common = common[:: -(-len(common) // MAX_FEATURES)]
    used = np.isin(features, common)
    table = np.zeros((n_cells, len(common)))
    table[rows[used], np.searchsorted(common, features[used])] = values[used]
    if not logged:
        table = np.log1p(table.clip(min=0))
    quiet = np.mean(table.var(axis=0) < LEAST_NOISE * table.mean(axis=0)) > 0.5
    return _likeness(table) > (ALIKE if quiet else SURELY_ALIKE)


def _likeness(table: Float64s) -> float:
    """The median correlation of a cell with its most similar one, over standardised features."""
    # By feature and then by cell, so that a cell's depth is not taken for likeness.
    for axis in (0, 1):
        table = table - table.mean(axis, keepdims=True)
        table /= np.linalg.norm(table, axis=axis, keepdims=True).clip(min=1e-12)
    correlations = table @ table.T
    np.fill_diagonal(correlations, -1)
    return float(np.median(correlations.max(axis=1)))
