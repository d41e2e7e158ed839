"""From selection options to reference cells."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.spec.arrays import Int64s
from semitones_engine.spec.errors import OptionError
from semitones_engine.spec.resolved import ResolvedSelection
from semitones_engine.stages.embedding.distances import distances_to
from semitones_engine.stages.embedding.kmeans import kmeans_centres
from semitones_engine.stages.embedding.neighbours import distinct_nearest
from semitones_engine.stages.embedding.space import Space
from semitones_engine.stages.selection import geometric
from semitones_engine.stages.selection.cover import cover

OPEN = 0
"""The number of steps of a reference whose size was not settled by its selection."""


@dataclass(frozen=True)
class References:
    cells: Int64s
    """Positions among the analysed cells, distinct and in the order chosen."""
    steps: Int64s
    """The length of each one's walk under the `graph` kernel, or `OPEN`."""

    @classmethod
    def of(cls, cells: Int64s) -> "References":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64)).followed_by(cells)

    def followed_by(self, cells: Int64s) -> "References":
        """These references, then those of `cells` that are new."""
        merged = np.array(list(dict.fromkeys([*self.cells, *cells])), np.int64)
        return References(
            merged, np.append(self.steps, [OPEN] * (len(merged) - len(self.cells))).astype(np.int64)
        )


def select(space: Space, options: ResolvedSelection, *, named: Int64s, seed: int) -> References:
    """The references of `options.method`. `named` holds `options.cells`, or `options.start`."""
    if options.method == "manual":
        at_points = [
            distances_to(space.coordinates, np.array(point)).argmin()
            for point in options.coordinates
        ]
        return References.of(np.array([*named, *at_points], np.int64))
    if options.method == "cover":
        return References(*cover(space, options.n_references, seed=seed))

    batch = np.zeros(len(space.points), np.int64) if space.batch is None else space.batch
    chosen = []
    for number, share in enumerate(_shares(np.bincount(batch), options.n_references)):
        members = np.flatnonzero(batch == number)
        start = next(map(int, np.flatnonzero(np.isin(members, named))), None)
        if share or options.grid:
            chosen.append(members[_within_batch(space, members, options, share, start, seed)])
    references = References.of(np.concatenate(chosen))
    if not len(references.cells):
        raise OptionError(
            "no_references",
            "No cell lies near a point of the grid. Raise `selection.min_distance`.",
        )
    return references


def _within_batch(
    space: Space, members: Int64s, options: ResolvedSelection, n: int, start: int | None, seed: int
) -> Int64s:
    if options.grid:
        points = space.coordinates[members]
        return geometric.grid(points, options.grid, min_distance=options.min_distance)
    if options.method == "dissimilar":
        return geometric.dissimilar(space.coordinates[members], n, start=start)
    if options.method == "farthest":
        return geometric.farthest(space.points[members], n, start=start)
    points = space.points[members]
    return distinct_nearest(kmeans_centres(points, n, seed=seed), points)


def _shares(sizes: Int64s, n: int) -> list[int]:
    """`n` references over batches in proportion to their sizes, each getting one if it can."""
    shares = np.zeros(len(sizes), np.int64)
    for _ in range(n):
        shares[np.argmax((shares < sizes) * sizes / (shares + 1e-9))] += 1
    return list(shares.tolist())
