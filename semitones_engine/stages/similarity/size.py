"""The size of a neighbourhood in cells, and the kernel width that gives a size."""

import numpy as np
import scipy

from semitones_engine.runtime.parallel import ROWS_PER_BLOCK, run_blocks
from semitones_engine.spec.arrays import Float64s, Floats
from semitones_engine.stages.embedding.distances import distances_to
from semitones_engine.stages.embedding.space import Space

_PROBES = 33
_RANKS = 300


def effective_cells(similarities: Floats) -> Float64s:
    """(sum s)^2 / sum s^2 per column: for a neighbourhood of ones and zeros, the number of ones."""

    def add(first: int, last: int) -> Float64s:
        rows = similarities[first:last].astype(np.float64)
        return np.array([rows.sum(axis=0), np.einsum("ij,ij->j", rows, rows)])

    sums, squares = np.sum(run_blocks(add, len(similarities), block=ROWS_PER_BLOCK), axis=0)
    return np.asarray(sums**2 / np.maximum(squares, 1e-300))


def gamma_for(space: Space, metric: str, size: int) -> float:
    """The gamma at which exp(-gamma x distance) gives a typical cell `size` effective cells."""
    points = np.asarray(space.coordinates, np.float64)
    probes = np.linspace(0, len(points) - 1, _PROBES).astype(np.int64)
    # Far cells matter little one by one, so they are pooled into ever wider ranges of rank.
    edges = np.unique(np.geomspace(1, len(points) + 1, _RANKS).round().astype(np.int64)) - 1
    counts = np.diff(edges)

    def profile(probe: int, _: int) -> Float64s:
        distances = distances_to(points, points[probes[probe]], metric)
        if space.batch is not None:
            distances[space.batch != space.batch[probes[probe]]] = np.inf
        return np.asarray(np.sort(distances)[edges[:-1] + counts // 2])

    distances = np.array(run_blocks(profile, _PROBES, block=1))
    unit = distances[np.isfinite(distances)].max() or 1.0

    def surplus(log_gamma: float) -> float:
        similarities = np.exp(-np.exp(log_gamma) * distances / unit)
        return float(np.median((similarities @ counts) ** 2 / (similarities**2 @ counts))) - size

    # Small batches, or many cells at one point, can put a size out of reach: take the nearest.
    widest, narrowest = 0.0, 30.0
    if surplus(widest) <= 0 or surplus(narrowest) >= 0:
        return float(np.exp(widest if surplus(widest) <= 0 else narrowest) / unit)
    return float(np.exp(scipy.optimize.brentq(surplus, widest, narrowest)) / unit)
