"""Distances from a few cells to all."""

import numpy as np
import scipy

from semitones_engine.spec.arrays import Float64s, Floats


def distances_to(points: Floats, origin: Floats, metric: str = "sqeuclidean") -> Float64s:
    """Each point's distance to `origin`, in float64 and from differences, so ties are true ties."""
    return np.asarray(scipy.spatial.distance.cdist(origin[None], points, metric)[0])
