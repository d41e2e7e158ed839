"""From selection options to reference cells."""

from dataclasses import dataclass

import numpy as np

from semitones_engine.spec.arrays import Float32s, Int64s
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
SHAPES = ("walk", "round", "rare")
WALK, ROUND, RARE = range(len(SHAPES))
_SMALLEST_DISC = 5
_OVERLAP = 1.4
"""Discs overlap, so that a patch between two of them lies mostly in one."""


@dataclass(frozen=True)
class References:
    cells: Int64s
    """Positions among the analysed cells, distinct and in the order chosen."""
    shapes: Int64s
    """Of each one's neighbourhood under the `graph` kernel: an index into `SHAPES`."""
    sizes: Int64s
    """A walk's steps or `OPEN`; the cells of the other shapes."""
    members: Int64s
    """The cells of the rare groups, one after another."""

    @classmethod
    def of(cls, cells: Int64s, shape: int = WALK, sizes: Int64s | int = OPEN) -> "References":
        cells = np.asarray(cells, np.int64)
        sizes, none = np.broadcast_to(sizes, len(cells)).astype(np.int64), np.empty(0, np.int64)
        return cls(none, none, none, none).followed_by(
            cls(cells, np.full(len(cells), shape), sizes, none)
        )

    @classmethod
    def of_groups(cls, groups: list[Int64s], taken: Int64s) -> "References":
        """Each group stands on its most typical cell that is no reference yet."""
        chosen: dict[int, Int64s] = {}
        for group in groups:
            if len(free := group[~np.isin(group, [*taken, *chosen])]):
                chosen[free[0]] = group
        sizes = np.array(list(map(len, chosen.values())), np.int64)
        members = np.concatenate([np.empty(0, np.int64), *chosen.values()])
        return cls(np.array(list(chosen), np.int64), np.full(len(sizes), RARE), sizes, members)

    def followed_by(self, others: "References") -> "References":
        """These references, then those of `others` that are new."""
        cells, shapes, sizes, members = (
            np.append(own, more)
            for own, more in zip(vars(self).values(), vars(others).values(), strict=True)
        )
        first = np.sort(np.unique(cells, return_index=True)[1])
        return References(cells[first], shapes[first], sizes[first], members)


def select(space: Space, options: ResolvedSelection, *, named: Int64s, seed: int) -> References:
    """The references of `options.method`. `named` holds `options.cells`, or `options.start`."""
    if options.method == "manual":
        at_points = [
            distances_to(space.coordinates, np.array(point)).argmin()
            for point in options.coordinates
        ]
        return References.of(np.array([*named, *at_points], np.int64))
    if options.method == "cover":
        cells, steps = cover(space, options.n_references, seed=seed)
        return References.of(cells, WALK, steps)

    chosen = []
    shares = _shares(np.array(list(map(len, space.batches))), options.n_references)
    for members, share in zip(space.batches, shares, strict=True):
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


def tile(positions: Space, n: int, *, taken: Int64s, seed: int) -> References:
    """`n` round neighbourhoods: most tile the tissue finely, and the others tile it coarsely."""
    references, n_cells = References.of(taken[:0]), len(positions.points)
    for count in (n - n // 5, n // 5):
        free = [np.setdiff1d(cells, [*taken, *references.cells]) for cells in positions.batches]
        for cells, share in zip(free, _shares(np.array(list(map(len, free))), count), strict=True):
            if share:
                chosen = cells[_central(positions.points[cells], share, seed)]
                size = max(round(_OVERLAP * n_cells / count), _SMALLEST_DISC)
                references = references.followed_by(References.of(chosen, ROUND, size))
    return references


def _central(points: Float32s, n: int, seed: int) -> Int64s:
    return distinct_nearest(kmeans_centres(points, n, seed=seed), points)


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
    return _central(space.points[members], n, seed)


def _shares(sizes: Int64s, n: int) -> list[int]:
    """`n` references over batches in proportion to their sizes, each getting one if it can."""
    shares = np.zeros(len(sizes), np.int64)
    for _ in range(n):
        shares[np.argmax((shares < sizes) * sizes / (shares + 1e-9))] += 1
    return list(shares.tolist())
