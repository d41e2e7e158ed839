"""Near neighbours of very many points, each sought only in its own region of the space."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.spec.arrays import Float32s, Int32s
from semitones_engine.stages.embedding.kmeans import kmeans_centres
from semitones_engine.stages.embedding.neighbours import nearest

N_REGIONS = 64
_REACH = 3
"""A target is sought in so many of its nearest regions, as a neighbour may lie over a border."""


@dataclass(frozen=True)
class Regions:
    points: Float32s
    centres: Float32s
    of_points: Int32s

    @classmethod
    def of(cls, points: Float32s, *, seed: int) -> "Regions":
        centres = kmeans_centres(points, N_REGIONS, seed=seed)
        return cls(points, centres, nearest(points, centres, 1)[:, 0])

    def nearest(self, targets: Float32s, k: int) -> Int32s:
        """For each point, `k` targets that are the nearest or almost so, nearest first."""
        offered = np.zeros((N_REGIONS, len(targets)), np.bool_)
        offered[nearest(targets, self.centres, _REACH).T, np.arange(len(targets))] = True
        np.put_along_axis(offered, nearest(self.centres, targets, 4 * k), True, axis=1)
        found = np.empty((len(self.points), k), np.int32)
        by_region = np.argsort(self.of_points.astype(np.uint8), kind="stable")
        ends = np.cumsum(np.bincount(self.of_points, minlength=N_REGIONS))
        for own, is_offered in zip(np.split(by_region, ends[:-1]), offered, strict=True):
            candidates = np.flatnonzero(is_offered)
            found[own] = candidates[nearest(self.points[own], targets[candidates], k)]
        return found
