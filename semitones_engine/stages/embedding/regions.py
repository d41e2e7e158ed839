"""Near neighbours of very many points, each sought only in its own region of the space."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.runtime.parallel import run_blocks
from semitones_engine.spec.arrays import Float32s, Int32s, Int64s
from semitones_engine.stages.embedding.kmeans import kmeans_centres
from semitones_engine.stages.embedding.neighbours import nearest

N_REGIONS = 64
_FEW = 6000
"""Up to so many points are one region. Of more, so many place the regions."""


@dataclass(frozen=True)
class Regions:
    points: Float32s
    centres: Float32s
    of_points: Int32s

    @classmethod
    def of(cls, points: Float32s, *, seed: int) -> "Regions":
        if len(points) <= _FEW:
            return cls(points, points[:1], np.zeros(len(points), np.int32))
        some = np.random.default_rng(seed).choice(len(points), _FEW, replace=False)
        centres = kmeans_centres(points[some], N_REGIONS, seed=seed)
        return cls(points, centres, nearest(points, centres, 1)[:, 0])

    def of_some(self, which: Int64s) -> "Regions":
        return Regions(self.points[which], self.centres, self.of_points[which])

    def nearest(self, targets: Float32s, k: int, *, reach: int = 8) -> Int32s:
        """For each point, `k` targets that are the nearest or almost so, nearest first.

        A target is offered to its `reach` nearest regions, as a neighbour may lie over a border.
        """
        if len(self.centres) == 1:
            return nearest(self.points, targets, k)
        offered = np.zeros((N_REGIONS, len(targets)), np.bool_)
        offered[nearest(targets, self.centres, reach).T, np.arange(len(targets))] = True
        np.put_along_axis(offered, nearest(self.centres, targets, 4 * k), True, axis=1)
        found = np.empty((len(self.points), k), np.int32)
        by_region = np.argsort(self.of_points.astype(np.uint8), kind="stable")
        ends = np.cumsum(np.bincount(self.of_points, minlength=N_REGIONS))
        members = np.split(by_region, ends[:-1])

        def search(region: int, _: int) -> None:
            own, candidates = members[region], np.flatnonzero(offered[region])
            found[own] = candidates[nearest(self.points[own], targets[candidates], k)]

        run_blocks(search, N_REGIONS, block=1)
        return found
