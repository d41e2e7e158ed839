"""k-means centres, for spreading references and landmarks over an embedding."""

import numpy as np
from scipy import sparse

from semitones_engine.runtime.parallel import kernel
from semitones_engine.spec.arrays import Float32s, Float64s, Floats, Int64s
from semitones_engine.stages.embedding.neighbours import nearest

_ROUNDS = 8
_SAMPLE = 20_000
_FARTHEST_EVERY = 4
"""Every so many seeds, the farthest point is taken: chance alone can miss a rare population."""


def kmeans_centres(points: Float32s, n: int, *, seed: int) -> Float32s:
    """`n` centres: k-means++ seeding, then Lloyd's rounds, on a sample if there are many points."""
    rng = np.random.default_rng(seed)
    if len(points) > _SAMPLE:
        points = points[rng.choice(len(points), _SAMPLE, replace=False)]
    centres = points[_seeds(np.ascontiguousarray(points.T, np.float32), rng.random(n))]
    for _ in range(_ROUNDS):
        sums, sizes = group_sums(points, nearest(points, centres, 1)[:, 0].astype(np.int64), n)
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return centres


def group_sums(rows: Floats, group: Int64s, n_groups: int) -> tuple[Floats, Int64s]:
    """Each group's sum of rows, and its size."""
    members = sparse.csc_array(
        (np.ones(len(rows), rows.dtype), group, np.arange(len(rows) + 1)), (n_groups, len(rows))
    )
    return members @ rows, np.bincount(group, minlength=n_groups)


@kernel
def _seeds(by_axis: Float32s, chances: Float64s) -> Int64s:
    """A point for each of `chances`, drawn by its squared distance from the earlier ones."""
    n_points = by_axis.shape[1]
    gaps, to_latest = np.full(n_points, np.inf, np.float32), np.empty(n_points, np.float32)
    seeds = np.full(len(chances), int(chances[0] * n_points))
    for number in range(1, len(seeds)):
        to_latest[:] = 0
        for axis in range(len(by_axis)):
            latest = by_axis[axis, seeds[number - 1]]
            for i in range(n_points):
                to_latest[i] += (by_axis[axis, i] - latest) ** 2
        total = 0.0
        for i in range(n_points):
            gaps[i] = min(gaps[i], to_latest[i])
            total += gaps[i]
        if number % _FARTHEST_EVERY:
            left, drawn = chances[number] * total - gaps[0], 0
            while left > 0 and drawn < n_points - 1:
                drawn += 1
                left -= gaps[drawn]
            seeds[number] = drawn
        else:
            seeds[number] = gaps.argmax()
    return seeds
